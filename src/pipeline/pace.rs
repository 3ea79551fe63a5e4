//! How often the detector looks: seldom once the parts are named, and seldomer still while nothing changes.

use crate::geometry::Isometry;
use crate::sensor::Stamp;
use crate::slam::Pose;

/// Once locked, tracking with depth carries the names and the detector only checks them.
const LOCKED_PERIOD_S: f64 = 0.19;
/// Another look from the same place at the same scene adds little. It still notices a hand or a removal.
const IDLE_PERIOD_S: f64 = 0.59;
/// Long enough for the looks that earn a lock, or that call a part missing.
const CALM_AFTER_S: f64 = 1.5;
/// A head held still sways less than this. Without depth, the scene is about one unit away.
const STILL_UNITS: f64 = 0.02;
const STILL_DEG: f64 = 2.0;

#[derive(Default)]
pub(super) struct Pace {
    /// Where the camera was, and when, at the last movement or change of verdict.
    stirred: Option<(Isometry, Stamp)>,
}

impl Pace {
    /// Notes that something has changed, so that looks come at the full rate for a while.
    pub fn stir(&mut self) {
        self.stirred = None;
    }

    /// The time that should pass between looks, for a camera at `pose`.
    pub fn period_s(&mut self, now: Stamp, pose: &Pose, names_shown: bool) -> f64 {
        self.stirred.take_if(|(before, _)| {
            let change = before.inv_mul(&pose.world_from_camera);
            change.translation.vector.norm() > STILL_UNITS || change.rotation.angle().to_degrees() > STILL_DEG
        });
        let (_, since) = self.stirred.get_or_insert((pose.world_from_camera, now));
        match now.seconds_since(*since) {
            CALM_AFTER_S.. => IDLE_PERIOD_S,
            _ if names_shown && pose.in_metres => LOCKED_PERIOD_S,
            _ => 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_idle_down_while_still_and_resume_at_a_movement_or_a_change() {
        let at = |x| Pose { world_from_camera: Isometry::translation(x, 0.0, 0.0), in_metres: true, ..Pose::default() };
        let mut pace = Pace::default();
        let period = |pace: &mut Pace, time_s, x| pace.period_s(Stamp::from_seconds(time_s), &at(x), true);
        assert_eq!([period(&mut pace, 0.0, 0.0), period(&mut pace, 2.0, 0.01)], [LOCKED_PERIOD_S, IDLE_PERIOD_S]);
        assert_eq!([period(&mut pace, 2.1, 0.03), period(&mut pace, 4.0, 0.03)], [LOCKED_PERIOD_S, IDLE_PERIOD_S]);
        pace.stir();
        assert_eq!(pace.period_s(Stamp::from_seconds(4.1), &at(0.03), false), 0.0);
    }
}
