//! How people look at the machine: the prior that rules out fits upside down or from behind.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::geometry::{Isometry, Rotation, Vector};

/// Degrees beyond what teaching saw that cost nothing, and the standard deviation from there on.
/// One walk-round shows few of the ways that people crouch and lean, but heads seldom roll far.
const ROLL_DEG: [f64; 2] = [20.0, 6.0];
const PITCH_DEG: [f64; 2] = [30.0, 10.0];
const BEARING_DEG: [f64; 2] = [40.0, 10.0];
/// Machines stand upright, but a walking wearer's accelerometer leans.
const GRAVITY_DEG: [f64; 2] = [15.0, 5.0];

/// The camera's attitudes during teaching, in the machine's frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewpointPrior {
    up: Vector,
    /// Whether an IMU measured `up`. Otherwise it was guessed from how the head was held.
    pub up_is_gravity: bool,
    roll_rad: RangeInclusive<f64>,
    pitch_rad: RangeInclusive<f64>,
    /// Optical axes, no two within a few degrees.
    gazes: Vec<Vector>,
    /// The nearest and farthest that a part was clearly seen from.
    pub distance_m: RangeInclusive<f64>,
}

impl Default for ViewpointPrior {
    fn default() -> Self {
        Self {
            up: Vector::z(),
            up_is_gravity: false,
            roll_rad: 0.0..=0.0,
            pitch_rad: 0.0..=0.0,
            gazes: Vec::new(),
            distance_m: 0.0..=0.0,
        }
    }
}

impl ViewpointPrior {
    /// The prior of cameras that had the machine in view. `up` is in the machine's frame.
    pub fn learn(up: Vector, machine_from_cameras: &[Isometry], distance_m: RangeInclusive<f64>) -> Self {
        let tilts: Vec<_> = machine_from_cameras.iter().map(|pose| tilt(&up, &pose.rotation)).collect();
        let span = |axis: usize| {
            let angles = tilts.iter().map(|tilt| tilt[axis]);
            angles.clone().reduce(f64::min).unwrap_or(0.0)..=angles.reduce(f64::max).unwrap_or(0.0)
        };
        let gazes = distinct_directions(machine_from_cameras.iter().map(|pose| pose * Vector::z()));
        Self { up, up_is_gravity: false, roll_rad: span(0), pitch_rad: span(1), gazes, distance_m }
    }

    /// Adds the views of `other`, whose frame `turn` takes to this one's.
    pub fn widen(&mut self, other: &Self, turn: &Rotation) {
        let both = |a: &RangeInclusive<f64>, b: &RangeInclusive<f64>| a.start().min(*b.start())..=a.end().max(*b.end());
        self.roll_rad = both(&self.roll_rad, &other.roll_rad);
        self.pitch_rad = both(&self.pitch_rad, &other.pitch_rad);
        self.distance_m = both(&self.distance_m, &other.distance_m);
        self.gazes = distinct_directions(self.gazes.iter().copied().chain(other.gazes.iter().map(|gaze| turn * gaze)));
    }

    /// Which way is up in the machine's frame, of unit length.
    pub fn up(&self) -> Vector {
        self.up
    }

    pub(super) fn is_sound(&self) -> bool {
        let is_span = |span: &&RangeInclusive<f64>| (span.end() - span.start()).is_finite();
        is_unit(&self.up) && self.gazes.iter().all(is_unit) && [&self.roll_rad, &self.pitch_rad].iter().all(is_span)
    }

    /// The energy of seeing the machine so, in nats: zero near anything that teaching saw.
    /// `up_in_camera` is the IMU's, if there is one.
    pub(super) fn energy(&self, machine_from_camera: &Rotation, up_in_camera: Option<Vector>) -> f64 {
        let beyond = |span: &RangeInclusive<f64>, angle: f64| (span.start() - angle).max(angle - span.end());
        let cost = |excess_rad: f64, [free, sigma]: [f64; 2]| {
            0.5 * ((excess_rad.to_degrees() - free).max(0.0) / sigma).powi(2)
        };
        let [roll, pitch] = tilt(&self.up, machine_from_camera);
        let gaze = machine_from_camera * Vector::z();
        let nearest_gaze = self.gazes.iter().map(|taught| taught.dot(&gaze)).fold(-1.0, f64::max);
        let lean =
            up_in_camera.filter(|_| self.up_is_gravity).map_or(0.0, |up| self.up.angle(&(machine_from_camera * up)));
        cost(lean, GRAVITY_DEG)
            + cost(beyond(&self.roll_rad, roll), ROLL_DEG)
            + cost(beyond(&self.pitch_rad, pitch), PITCH_DEG)
            + cost(nearest_gaze.min(1.0).acos(), BEARING_DEG)
    }
}

pub(super) fn is_unit(direction: &Vector) -> bool {
    (direction.norm() - 1.0).abs() < 1e-6
}

/// Roll and pitch. Roll fades out towards looking straight down, where it means nothing.
fn tilt(up: &Vector, machine_from_camera: &Rotation) -> [f64; 2] {
    let up_in_camera = machine_from_camera.inverse() * up;
    [up_in_camera.x.atan2(-up_in_camera.y) * up_in_camera.xy().norm(), up_in_camera.z.clamp(-1.0, 1.0).asin()]
}

/// Those of the unit `directions` that are at least 8° from every earlier one.
pub(crate) fn distinct_directions(directions: impl Iterator<Item = Vector>) -> Vec<Vector> {
    let mut kept: Vec<Vector> = Vec::new();
    for direction in directions {
        if kept.iter().all(|earlier| earlier.dot(&direction) < 0.99) {
            kept.push(direction);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_PI_2, PI};

    use super::*;

    #[test]
    fn a_new_stance_is_free_but_upside_down_and_behind_are_not() {
        let level = Isometry::rotation(Vector::x() * -FRAC_PI_2);
        let prior = ViewpointPrior::learn(Vector::z(), &[level], 0.5..=1.0);
        let turned = |axis_angle: Vector| prior.energy(&(level.rotation * Rotation::new(axis_angle)), None);
        assert_eq!(turned(Vector::new(0.3, 0.4, 0.1)), 0.0);
        assert!(turned(Vector::z() * PI) > 50.0 && turned(Vector::y() * PI) > 50.0);
    }

    #[test]
    fn gravity_tells_a_tilted_head_from_a_tilted_machine() {
        let level = Isometry::rotation(Vector::x() * -FRAC_PI_2);
        let prior = ViewpointPrior { up_is_gravity: true, ..ViewpointPrior::learn(Vector::z(), &[level], 0.5..=1.0) };
        let looking_down = level.rotation * Rotation::new(Vector::x() * -0.5);
        assert_eq!(prior.energy(&looking_down, Some(looking_down.inverse() * Vector::z())), 0.0);
        assert!(prior.energy(&looking_down, Some(-Vector::y())) > 3.0);
    }
}
