//! The features of a region's 3D points.

use nalgebra::{Matrix3, Vector3};

use super::descriptor::{add_softly, normalised, percentiles};
use super::{Region, Scene};
use crate::image::{Spot, around};

type Point = Vector3<f32>;

/// Fewer depth readings than this give no size.
const MIN_POINTS: usize = 16;
/// A box leaves out this share of the points at each end, which are often the background's.
const STRAY_SHARE: f32 = 0.02;
/// The paper's objects, like ours, fit in a shape distribution of this length.
const LONGEST_SPAN_M: f32 = 0.3;
/// Each point is paired with this many others for the shape distribution.
const PARTNERS: usize = 4;
/// Spin images are made about this many points, from a quarter of the others.
const SPIN_POINTS: usize = 32;
/// Below the sensor's resolution, so that a flat thing's thickness has a logarithm.
const LEAST_LENGTH_M: f32 = 0.002;

/// A sample of a region's surface, in the camera's frame.
pub(super) struct Surface {
    spots: Vec<Spot>,
    points: Vec<Point>,
    /// The points' mean.
    pub centre: Point,
    /// The area that the region covers, across the line of sight.
    pub silhouette_m2: f32,
}

impl Surface {
    /// `None` where too few of `sample` have depth.
    pub fn of(sample: &[Spot], region: &Region, scene: &Scene) -> Option<Self> {
        let mut depths: Vec<f32> = sample.iter().filter_map(|&[x, y]| scene.depth_m(x, y)).collect();
        let [near_m, depth_m, far_m] =
            (depths.len() >= MIN_POINTS).then(|| percentiles(&mut depths, [0.2, 0.5, 0.8]))?;
        let pixel_m = depth_m / scene.rays.focal_px;
        // A reading far from the rest belongs to the background.
        let reach_m = 1.5 * (far_m - near_m) + 0.2 * (region.area() as f32).sqrt() * pixel_m;
        let lifted = sample.iter().filter_map(|&[x, y]| Some(([x, y], scene.point(x, y)?)));
        let (spots, points): (Vec<Spot>, Vec<Point>) =
            lifted.filter(|(_, point)| (point.z - depth_m).abs() <= reach_m).unzip();
        let centre = points.iter().sum::<Point>() / points.len() as f32;
        let silhouette_m2 = region.area() as f32 * pixel_m * pixel_m;
        (points.len() >= MIN_POINTS / 2).then_some(Self { spots, points, centre, silhouette_m2 })
    }

    /// The sides of the box along the principal axes, longest first.
    pub fn box_m(&self) -> [f32; 3] {
        let scatter: Matrix3<f32> =
            self.points.iter().map(|point| point - self.centre).map(|arm| arm * arm.transpose()).sum();
        let axes = scatter
            .cast::<f64>()
            .try_symmetric_eigen(1e-9, 100)
            .map_or(Matrix3::identity(), |eigen| eigen.eigenvectors.cast());
        let mut sides = [0, 1, 2].map(|axis| {
            let mut along: Vec<f32> = self.points.iter().map(|point| point.dot(&axes.column(axis))).collect();
            let [low, high] = percentiles(&mut along, [STRAY_SHARE, 1.0 - STRAY_SHARE]);
            high - low
        });
        sides.sort_by(|a, b| b.total_cmp(a));
        sides
    }

    /// The distances between pairs of points, which a golden-ratio sequence spreads evenly.
    pub fn spans_m(&self) -> Vec<f32> {
        let count = self.points.len();
        let partner =
            |pair: usize| ((u64::from((pair as u32).wrapping_mul(0x9e37_79b9)) * count as u64) >> 32) as usize;
        (0..count * PARTNERS).map(|pair| (self.points[pair / PARTNERS] - self.points[partner(pair)]).norm()).collect()
    }

    /// The mean spin image: how far other points lie from a point's normal (5 bins) and along it (10 bins), in units
    /// of the `typical_span_m`.
    pub fn spin_image(&self, region: &Region, scene: &Scene, typical_span_m: f32) -> [f32; 50] {
        let reach_px = ((region.area() as f32).sqrt() / 8.0).max(2.0) as usize;
        let per_m = typical_span_m.max(LEAST_LENGTH_M).recip();
        let mut image = [[0.0; 10]; 5];
        for (&spot, origin) in self.spots.iter().zip(&self.points).step_by(self.points.len().div_ceil(SPIN_POINTS)) {
            let Some(normal) = normal_at(spot, reach_px, region, scene) else { continue };
            for arm in self.points.iter().step_by(4).map(|point| (point - origin) * per_m) {
                let along = arm.dot(&normal);
                let across = (arm.norm_squared() - along * along).max(0.0).sqrt();
                add_softly(&mut image[((across * 2.5) as usize).min(4)], (along + 1.5) / 2.5, 1.0);
            }
        }
        normalised(std::array::from_fn(|bin| image[bin / 10][bin % 10]))
    }
}

/// Osada's shape distribution: the histogram of `spans_m`.
pub(super) fn span_histogram(spans_m: &[f32]) -> [f32; 50] {
    let mut histogram = [0.0; 50];
    spans_m.iter().for_each(|span_m| add_softly(&mut histogram, span_m / LONGEST_SPAN_M, 1.0));
    normalised(histogram)
}

/// A length as a logarithm, so that a tenth more means the same on a lamp as on a drum.
pub(super) fn log_length(length_m: f32) -> f32 {
    (length_m + LEAST_LENGTH_M).ln()
}

/// The surface's normal, towards the camera.
fn normal_at(spot: Spot, reach_px: usize, region: &Region, scene: &Scene) -> Option<Point> {
    let point =
        |[x, y]: Spot| region.contains(x, y).then(|| scene.point(x, y)).flatten().or(scene.point(spot[0], spot[1]));
    let [left, right, up, down] = around(spot, reach_px).map(point);
    (down? - up?).cross(&(right? - left?)).try_normalize(1e-12)
}
