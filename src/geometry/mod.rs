//! Transforms, robust estimation and least squares.
//!
//! A transform is named `a_from_b` and takes points in frame `b` to frame `a`, so that a correct
//! product reads `a_from_b * b_from_c`. Minimal solvers, RANSAC and refinement by
//! normal equations are separate pieces, and none of them allocates.

mod align;
mod least_squares;
mod plane;
mod ransac;
mod three_point;

pub use align::{Scale, align_points};
#[cfg(test)]
pub(crate) use least_squares::assert_jacobian;
pub(crate) use least_squares::{NormalEquations, add_outer, huber_weight};
pub use plane::Plane;
pub(crate) use ransac::{Consensus, ransac};
pub(crate) use three_point::pose_from_three;

/// A rigid transform.
pub type Isometry = nalgebra::Isometry3<f64>;
/// A rigid transform with a uniform scale.
pub type Similarity = nalgebra::Similarity3<f64>;
/// A rotation.
pub type Rotation = nalgebra::UnitQuaternion<f64>;
/// A position in space.
pub type Point = nalgebra::Point3<f64>;
/// A displacement or direction in space.
pub type Vector = nalgebra::Vector3<f64>;
/// A position in an image, with the first pixel's centre at (0, 0).
pub type Pixel = nalgebra::Point2<f64>;

/// The upper median, or `None` for no values. Reorders `values`.
pub fn median(values: &mut [f64]) -> Option<f64> {
    quantile(values, 0.5)
}

/// The value that `share` of `values` lie below, or `None` for no values. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = ((values.len() as f64 * share) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// A pose as files and messages have it: x, y, z, qx, qy, qz, qw.
pub(crate) fn pose_numbers(pose: &Isometry) -> [f64; 7] {
    let (position, turn) = (pose.translation, pose.rotation);
    [position.x, position.y, position.z, turn.i, turn.j, turn.k, turn.w]
}
