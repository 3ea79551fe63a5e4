//! Comparing a run's names with those of a run that is trusted.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::pipeline::{Overlay, ShownPart, State};
use crate::sensor::Stamp;

/// Time to lock, to suffer a fault and to recover from it.
const MIN_LENGTH_S: f64 = 4.0;
/// A fault starts this far through the recording.
const FAULT_START: f64 = 0.4;
const FAULT_S: f64 = 1.0;
/// Two runs differ about parts at the picture's edge, so this share of the names counts as all of them.
const RECOVERED_SHARE: f64 = 0.9;
/// Boxes that overlap by more than this are on the same part.
const SAME_PLACE: f64 = 0.5;

/// The overlays of a good run.
pub struct Reference {
    overlays: BTreeMap<Stamp, Overlay>,
    fault_window: Range<Stamp>,
}

impl Reference {
    /// Fails if they span too short a time for the trials.
    pub fn new(overlays: Vec<Overlay>) -> Result<Self, String> {
        let overlays = BTreeMap::from_iter(overlays.into_iter().map(|overlay| (as_filed(overlay.stamp), overlay)));
        // A camera that was slow to start leaves `lost` overlays whose stamps are no frame's.
        let tracked = || overlays.values().filter(|overlay| overlay.state != State::Lost);
        let [first_s, last_s] =
            [tracked().next(), tracked().next_back()].map(|overlay| overlay.map_or(0.0, |it| it.stamp.seconds()));
        let length_s = last_s - first_s;
        if length_s < MIN_LENGTH_S {
            return Err(format!("spans {length_s:.1} s, and qualifying needs {MIN_LENGTH_S} s; record for longer"));
        }
        let start_s = first_s + FAULT_START * length_s;
        Ok(Self { overlays, fault_window: Stamp::from_seconds(start_s)..Stamp::from_seconds(start_s + FAULT_S) })
    }

    /// Whether any frame names a part.
    pub fn has_names(&self) -> bool {
        self.overlays.values().any(|overlay| !overlay.parts.is_empty())
    }

    pub(super) fn fault_window(&self) -> Range<Stamp> {
        self.fault_window.clone()
    }
}

/// An overlay file keeps whole microseconds.
fn as_filed(stamp: Stamp) -> Stamp {
    Stamp::from_seconds(stamp.seconds())
}

/// How a run differs from the reference.
pub(super) struct Comparison<'a> {
    reference: &'a Reference,
    wants_names: bool,
    fault_end: Stamp,
    /// The first frame after the fault in which the reference has something to recover.
    first_chance: Option<Stamp>,
    expected: usize,
    shown: usize,
    /// Frames that the reference has too.
    pub frames: u64,
    /// Names that the reference puts elsewhere, or whose place it gives to another.
    pub wrong: usize,
    pub recovery_s: Option<f64>,
}

impl<'a> Comparison<'a> {
    pub fn new(reference: &'a Reference, fault_end: Stamp) -> Self {
        let wants_names = reference.overlays.range(fault_end..).any(|(_, overlay)| !overlay.parts.is_empty());
        Self {
            reference,
            wants_names,
            fault_end,
            first_chance: None,
            expected: 0,
            shown: 0,
            frames: 0,
            wrong: 0,
            recovery_s: None,
        }
    }

    /// Judges the overlay of the frame that was recorded at `stamp`.
    pub fn add(&mut self, stamp: Stamp, overlay: &Overlay) {
        let Some(expected) = self.reference.overlays.get(&as_filed(stamp)) else { return };
        let verdicts = overlay.parts.iter().filter_map(|part| is_right(part, &expected.parts));
        let (right, judged) = verdicts.fold((0, 0), |(right, all), is_right| (right + usize::from(is_right), all + 1));
        self.frames += 1;
        self.expected += expected.parts.len();
        self.shown += right;
        self.wrong += judged - right;

        let is_chance = if self.wants_names { !expected.parts.is_empty() } else { expected.state != State::Lost };
        if stamp >= self.fault_end && is_chance && self.recovery_s.is_none() {
            let first_chance = *self.first_chance.get_or_insert(stamp);
            if overlay.state != State::Lost && right as f64 >= RECOVERED_SHARE * expected.parts.len() as f64 {
                self.recovery_s = Some(stamp.seconds_since(first_chance));
            }
        }
    }

    /// The share of the reference's names that were shown in their place.
    pub fn shown_share(&self) -> f64 {
        self.shown as f64 / self.expected.max(1) as f64
    }

    pub fn could_recover(&self) -> bool {
        self.first_chance.is_some()
    }
}

/// `None` where the reference has no opinion.
fn is_right(part: &ShownPart, expected: &[ShownPart]) -> Option<bool> {
    match expected.iter().find(|own| own.id == part.id) {
        Some(own) => Some(own.rect.contains(&part.rect.centre())),
        None => expected.iter().any(|other| other.rect.overlap(&part.rect) > SAME_PLACE).then_some(false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Point;
    use crate::machine::Status;

    /// A rail of breakers 20 pixels wide, with `ids` from the left.
    fn rail(time_s: u8, ids: &[&str]) -> Overlay {
        let parts = ids.iter().zip(0..).map(|(&id, slot)| ShownPart {
            machine: 0,
            id: id.into(),
            class: "breaker".into(),
            rect: [f64::from(20 * slot), 0.0, 20.0, 60.0].into(),
            centre_in_camera: Point::origin(),
            status: Status::Present,
        });
        Overlay { stamp: Stamp::from_seconds(time_s.into()), parts: parts.collect(), ..Overlay::default() }
    }

    #[test]
    fn a_slip_by_one_pitch_is_wrong_and_a_gap_delays_recovery() {
        let reference = Reference::new((0..=5).map(|time_s| rail(time_s, &["Q1", "Q2"])).collect()).unwrap();
        let mut comparison = Comparison::new(&reference, reference.fault_window().end);
        for overlay in [rail(0, &["Q1", "Q2", "Q3"]), rail(1, &["Q2", "Q3"]), rail(3, &[]), rail(5, &["Q1", "Q2"])] {
            comparison.add(overlay.stamp, &overlay);
        }
        assert_eq!((comparison.wrong, comparison.shown_share(), comparison.recovery_s), (2, 0.5, Some(2.0)));
        assert!(Reference::new(vec![rail(0, &[]), rail(3, &[])]).is_err());
    }
}
