//! Which unit the headset names. Two units of a type have the same tags, so only one is ever named at a time,
//! and a job stays with the one that it began on.

use std::collections::HashSet;

use super::messages::JobView;
use crate::geometry::Pixel;
use crate::pipeline::{Overlay, ShownMachine};

/// Another unit must be this much nearer to the middle of the picture to take the names, as a share of its width.
const HYSTERESIS: f64 = 0.1;

/// A pack, and a unit's number.
type Key = (usize, u32);

fn key(machine: &ShownMachine) -> Key {
    (machine.pack, machine.unit)
}

pub(super) struct Attention {
    middle: Pixel,
    attended: Option<Key>,
    job_number: Option<u32>,
    /// Units seen at the same time as the job's own, which therefore aren't it.
    bystanders: HashSet<Key>,
}

impl Attention {
    pub fn new(middle: Pixel) -> Self {
        Self { middle, attended: None, job_number: None, bystanders: HashSet::new() }
    }

    /// An index into the overlay's machines.
    pub fn choose(&mut self, overlay: &Overlay, job: &JobView) -> Option<usize> {
        let job_number = job.open.map(|open| open.number);
        if std::mem::replace(&mut self.job_number, job_number) != job_number || job.names_hidden {
            self.bystanders.clear();
        }
        // "Wrong part" may mean the wrong unit.
        self.attended.take_if(|_| job.names_hidden);
        let chosen = job.open.map_or_else(|| self.faced(overlay), |open| self.of_job(overlay, open.pack))?;
        self.attended = Some(key(&overlay.machines[chosen]));
        if job.open.is_some() {
            self.bystanders.extend(overlay.machines.iter().map(key).filter(|other| Some(*other) != self.attended));
        }
        Some(chosen)
    }

    fn faced(&self, overlay: &Overlay) -> Option<usize> {
        let distance_px = |machine: &ShownMachine| {
            let bonus_px = if Some(key(machine)) == self.attended { 2.0 * HYSTERESIS * self.middle.x } else { 0.0 };
            let Some(rect) = machine.rect else { return overlay.candidates.is_empty().then_some(1e6 - bonus_px) };
            let beyond = (self.middle - rect.centre()).abs() - nalgebra::vector![rect.width, rect.height] / 2.0;
            Some(beyond.map(|px| px.max(0.0)).norm() - bonus_px)
        };
        let distances = overlay.machines.iter().enumerate().filter_map(|(n, machine)| Some((n, distance_px(machine)?)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// The same unit as before or, once that is lost, the only one in view that it could be.
    fn of_job(&self, overlay: &Overlay, pack: usize) -> Option<usize> {
        let of_type = || overlay.machines.iter().enumerate().filter(|(_, machine)| machine.pack == pack);
        let mut possible =
            of_type().filter(|(_, machine)| machine.rect.is_some() && !self.bystanders.contains(&key(machine)));
        let same = of_type().find(|(_, machine)| Some(key(machine)) == self.attended);
        same.or(possible.next().filter(|_| possible.next().is_none())).map(|(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::super::messages::OpenJob;
    use super::*;
    use crate::image::Rect;

    /// Units by pack, number and left edge.
    fn seeing(units: &[(usize, u32, f64)]) -> Overlay {
        let shown = |&(pack, unit, x): &(usize, u32, f64)| ShownMachine {
            pack,
            unit,
            rect: Some(Rect::from([x, 100.0, 200.0, 200.0])),
            ..ShownMachine::default()
        };
        Overlay { machines: units.iter().map(shown).collect(), ..Overlay::default() }
    }

    fn working(names_hidden: bool) -> JobView {
        JobView { open: Some(OpenJob { number: 1, pack: 0 }), names_hidden, ..JobView::none() }
    }

    #[test]
    fn without_a_job_the_unit_faced_is_named() {
        let mut attention = Attention::new(Pixel::new(320.0, 240.0));
        let mut faced = |left, right| attention.choose(&seeing(&[(0, 1, left), (1, 1, right)]), &JobView::none());
        assert_eq!([faced(150.0, 400.0), faced(90.0, 340.0), faced(0.0, 250.0)], [Some(0), Some(0), Some(1)]);
    }

    #[test]
    fn a_job_never_moves_to_the_unit_next_door_unless_the_wearer_objects() {
        let mut attention = Attention::new(Pixel::new(320.0, 240.0));
        assert_eq!(attention.choose(&seeing(&[(0, 1, 150.0), (0, 2, 400.0)]), &JobView::none()), Some(0));
        assert_eq!(attention.choose(&seeing(&[(0, 1, 0.0), (0, 2, 250.0)]), &working(false)), Some(0));
        assert_eq!(attention.choose(&seeing(&[(0, 2, 250.0)]), &working(false)), None);
        attention.choose(&seeing(&[(0, 2, 250.0)]), &working(true));
        assert_eq!(attention.choose(&seeing(&[(0, 2, 250.0)]), &working(false)), Some(0));
    }

    #[test]
    fn a_job_that_has_lost_its_unit_does_not_guess_between_two_or_take_another_type() {
        let mut attention = Attention::new(Pixel::new(320.0, 240.0));
        assert_eq!(attention.choose(&seeing(&[(0, 3, 150.0), (0, 4, 400.0)]), &working(false)), None);
        assert_eq!(attention.choose(&seeing(&[(1, 1, 150.0)]), &working(false)), None);
        assert_eq!(attention.choose(&seeing(&[(1, 1, 150.0), (0, 4, 400.0)]), &working(false)), Some(1));
    }
}
