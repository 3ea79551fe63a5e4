//! Which unit the headset names. Two units of a type have the same tags, so only one is ever named at a time,
//! and a job stays with the one that it began on.

use super::messages::OpenJob;
use crate::geometry::Pixel;
use crate::image::Rect;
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
    job: Option<OpenJob>,
    /// Whether a second unit of the job's type has been seen since the wearer last vouched for theirs.
    has_twin: bool,
}

impl Attention {
    pub fn new(middle: Pixel) -> Self {
        Self { middle, attended: None, job: None, has_twin: false }
    }

    /// An index into the overlay's machines.
    pub fn choose(&mut self, overlay: &Overlay, job: Option<OpenJob>) -> Option<usize> {
        let is_vouched_for = std::mem::replace(&mut self.job, job) != job;
        let chosen = match job {
            None => self.faced(overlay, |machine| machine.rect.is_some() || overlay.candidates.is_empty()),
            Some(OpenJob { pack, .. }) if is_vouched_for => {
                // Parts still in doubt may be those of the unit that the wearer means.
                let is_meant = |machine: &ShownMachine| {
                    machine.pack == pack && machine.rect.is_some() && overlay.candidates.is_empty()
                };
                let faced = self.faced(overlay, is_meant);
                (self.attended, self.has_twin) = (None, false);
                faced
            }
            Some(OpenJob { pack, .. }) => self.of_job(overlay, pack),
        };
        self.attended = chosen.map(|index| key(&overlay.machines[index])).or(self.attended);
        let fellows = overlay.machines.iter().filter(|machine| job.is_some_and(|job| job.pack == machine.pack));
        self.has_twin |= self.attended.is_some() && fellows.count() > 1;
        chosen
    }

    fn faced(&self, overlay: &Overlay, is_eligible: impl Fn(&ShownMachine) -> bool) -> Option<usize> {
        let distance_px = |machine: &ShownMachine| {
            let bonus_px = if Some(key(machine)) == self.attended { 2.0 * HYSTERESIS * self.middle.x } else { 0.0 };
            let beyond =
                |rect: Rect| (self.middle - rect.centre()).abs() - nalgebra::vector![rect.width, rect.height] / 2.0;
            machine.rect.map_or(1e6, |rect| beyond(rect).map(|px| px.max(0.0)).norm()) - bonus_px
        };
        let eligible = overlay.machines.iter().enumerate().filter(|(_, machine)| is_eligible(machine));
        eligible.min_by(|a, b| distance_px(a.1).total_cmp(&distance_px(b.1))).map(|(index, _)| index)
    }

    /// The same unit as before or, once that is lost, the one in view if there is no sign of any other.
    fn of_job(&self, overlay: &Overlay, pack: usize) -> Option<usize> {
        let of_type = || overlay.machines.iter().enumerate().filter(|(_, machine)| machine.pack == pack);
        let same = of_type().find(|(_, machine)| Some(key(machine)) == self.attended);
        let mut in_view = of_type().filter(|(_, machine)| machine.rect.is_some());
        let only =
            in_view.next().filter(|_| in_view.next().is_none() && !self.has_twin && overlay.candidates.is_empty());
        same.or(only).map(|(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    fn job(asset_checks: usize) -> Option<OpenJob> {
        Some(OpenJob { number: 1, pack: 0, asset_checks })
    }

    fn attention() -> Attention {
        Attention::new(Pixel::new(320.0, 240.0))
    }

    #[test]
    fn without_a_job_the_unit_faced_is_named() {
        let mut attention = attention();
        let mut faced = |left, right| attention.choose(&seeing(&[(0, 1, left), (1, 1, right)]), None);
        assert_eq!([faced(150.0, 400.0), faced(90.0, 340.0), faced(0.0, 250.0)], [Some(0), Some(0), Some(1)]);
    }

    #[test]
    fn a_job_that_has_seen_a_twin_moves_to_no_other_unit_until_the_wearer_vouches_for_it() {
        let mut attention = attention();
        assert_eq!(attention.choose(&seeing(&[(0, 1, 150.0), (0, 2, 400.0)]), job(0)), Some(0));
        assert_eq!(attention.choose(&seeing(&[(0, 1, 0.0), (0, 2, 250.0)]), job(0)), Some(0));
        assert_eq!(attention.choose(&seeing(&[(0, 2, 250.0)]), job(0)), None);
        assert_eq!(attention.choose(&seeing(&[(0, 3, 250.0)]), job(0)), None);
        assert_eq!(attention.choose(&seeing(&[(0, 4, 0.0), (0, 3, 250.0)]), job(1)), Some(1));
    }

    #[test]
    fn a_job_takes_neither_the_unit_just_left_nor_another_type_and_finds_a_lone_unit_again() {
        let (mut attention, mut left_behind) = (attention(), seeing(&[(0, 1, 150.0)]));
        attention.choose(&left_behind, None);
        left_behind.machines[0].rect = None;
        assert_eq!([job(0); 2].map(|job| attention.choose(&left_behind, job)), [None; 2]);
        assert_eq!(attention.choose(&seeing(&[(1, 1, 150.0)]), job(0)), None);
        assert_eq!(attention.choose(&seeing(&[(1, 1, 150.0), (0, 4, 400.0)]), job(0)), Some(1));
        assert_eq!(attention.choose(&seeing(&[(0, 5, 400.0)]), job(0)), Some(0));
    }
}
