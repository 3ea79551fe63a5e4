//! Finds the large planes, and how far each pixel stands off them.
//!
//! All of it is done in inverse depth, where a plane is linear in the ray and a stereo or structured-light sensor's
//! noise is the same at every range. That noise is measured in each picture, so the tolerance is two millimetres on
//! a panel at arm's length and a centimetre on a bench across the room.

use nalgebra::{Matrix3, Vector3};
use rand_core::Rng;

use super::Scene;
use crate::geometry::{Consensus, Vector, median, ransac};
use crate::image::{Image, Spot};

/// Planes are fitted to a grid with this many columns.
const GRID_COLUMNS: usize = 64;
/// In 1/m. No sensor is better, but a quantised one can seem so.
const MIN_NOISE: f64 = 0.001;
/// In standard deviations of the noise.
const INLIER_NOISES: f64 = 3.0;
/// A bench, a floor, three walls and a shelf.
const MAX_PLANES: usize = 6;
/// Enough to find a plane that holds a third of the points left.
const RANSAC_ROUNDS: usize = 100;
/// Fewer grid points than this fix no plane.
const MIN_SUPPORT: usize = 40;
/// Larger than the face of a carton, which is an object.
const MIN_AREA_M2: f64 = 0.12;
/// What fills this share of the picture is background however small it is: a panel from close by.
const BACKDROP_SHARE: f64 = 0.3;
/// The relief of a pixel in a picture that has no plane.
const FAR_OFF: f32 = 1000.0;

/// How each pixel lies relative to the large planes.
#[derive(Clone, Debug, Default)]
pub struct Relief {
    /// Inverse depth in 1/m, or zero without a reading.
    pub(super) nearness: Image<f32>,
    /// The distance in front of the closest plane, in standard deviations of that plane's noise.
    pub(super) height: Image<f32>,
    /// The standard deviation of `nearness`.
    pub(super) noise: f32,
}

/// A ray at z = 1, and the inverse depth along it.
type Sample = (Vector, f64);

/// The plane on which inverse depth is `slope · ray`.
struct Backdrop {
    slope: Vector,
    noise: f64,
}

impl Relief {
    /// Becomes the relief of `scene`, in the storage it already has.
    pub fn measure(&mut self, scene: &Scene, rng: &mut impl Rng) {
        self.nearness.reshape(scene.width(), scene.height());
        let units_per_m = scene.depth.metres_per_unit.recip() as f32;
        for (nearness, &units) in self.nearness.pixels_mut().iter_mut().zip(scene.depth.units.pixels()) {
            *nearness = if units == 0 { 0.0 } else { units_per_m / f32::from(units) };
        }
        let step = scene.width().div_ceil(GRID_COLUMNS);
        let (samples, noise) = self.flat_samples(scene, step);
        self.noise = noise as f32;
        self.height.reshape(scene.width(), scene.height());
        self.height.pixels_mut().fill(FAR_OFF);
        let cell_rad = step as f64 / f64::from(scene.rays.focal_px);
        let cell_count = scene.width() * scene.height() / (step * step);
        for plane in large_planes(samples, noise, cell_rad, cell_count, rng) {
            self.lower_to(&plane, scene);
        }
    }

    /// Whether two neighbours' nearness differs by no more than `step_m` and the noise.
    pub(super) fn is_continuous(&self, here: f32, there: f32, step_m: f32) -> bool {
        (here - there).abs() < INLIER_NOISES as f32 * self.noise + step_m * here * there
    }

    /// The width of a pixel at the mean distance of `spots`, which all have depth.
    pub(super) fn pixel_m(&self, spots: &[Spot], scene: &Scene) -> f32 {
        spots.len() as f32 / (spots.iter().map(|&[x, y]| self.nearness.row(y)[x]).sum::<f32>() * scene.rays.focal_px)
    }

    /// The grid points at which the surface is flat, and the sensor's noise.
    fn flat_samples(&self, scene: &Scene, step: usize) -> (Vec<Sample>, f64) {
        let at = |x: usize, y: usize| self.nearness.get(x, y).filter(|&nearness| nearness > 0.0).map(f64::from);
        let bends_at = |x: usize, y: usize| {
            let (middle, [ray_x, ray_y]) = (at(x, y)?, scene.rays.directions.get(x, y)?);
            let across = at(x - step, y)? + at(x + step, y)? - 2.0 * middle;
            let down = at(x, y - step)? + at(x, y + step)? - 2.0 * middle;
            // A second difference has six times the variance of its terms.
            let bends = [across, down].map(|bend| bend.abs() / 6f64.sqrt());
            Some(((Vector::new(ray_x.into(), ray_y.into(), 1.0), middle), bends))
        };
        let grid =
            (step..scene.height()).step_by(step).flat_map(|y| (step..scene.width()).step_by(step).map(move |x| (x, y)));
        let bent: Vec<(Sample, [f64; 2])> = grid.filter_map(|(x, y)| bends_at(x, y)).collect();
        let mut bends: Vec<f64> = bent.iter().flat_map(|(_, bends)| *bends).collect();
        let noise = (1.48 * median(&mut bends).unwrap_or(0.0)).max(MIN_NOISE);
        let flat = bent.iter().filter(|(_, [across, down])| across.max(*down) < INLIER_NOISES * noise);
        (flat.map(|(sample, _)| *sample).collect(), noise)
    }

    fn lower_to(&mut self, plane: &Backdrop, scene: &Scene) {
        let (slope, per_noise) = (plane.slope.cast::<f32>(), plane.noise.recip() as f32);
        let pixels = self.nearness.pixels().iter().zip(scene.rays.directions.pixels());
        for (height, (nearness, [x, y])) in self.height.pixels_mut().iter_mut().zip(pixels) {
            let above = (nearness - (slope.x * x + slope.y * y + slope.z)) * per_noise;
            *height = if above.abs() < height.abs() { above } else { *height };
        }
    }
}

fn large_planes(
    mut samples: Vec<Sample>,
    noise: f64,
    cell_rad: f64,
    cell_count: usize,
    rng: &mut impl Rng,
) -> Vec<Backdrop> {
    let mut planes = Vec::new();
    for _ in 0..MAX_PLANES {
        let Some(plane) = dominant(&samples, noise, rng) else { break };
        let on: Vec<Sample> = samples.extract_if(.., |sample| plane.holds(sample)).collect();
        if on.len() < MIN_SUPPORT {
            break;
        }
        // A cell at depth z covers z³ / d of a plane that passes at distance d from the camera.
        let area_m2 =
            cell_rad.powi(2) * plane.slope.norm() * on.iter().map(|(_, nearness)| nearness.powi(-3)).sum::<f64>();
        if area_m2 > MIN_AREA_M2 || on.len() as f64 > BACKDROP_SHARE * cell_count as f64 {
            planes.push(plane);
        }
    }
    planes
}

fn dominant(samples: &[Sample], noise: f64, rng: &mut impl Rng) -> Option<Backdrop> {
    let through = |picks: [usize; 3]| Backdrop::fit(picks.iter().map(|&pick| &samples[pick]), noise);
    let judge =
        |plane: &Backdrop| Consensus::of(samples.iter().map(|sample| plane.error(sample)), INLIER_NOISES * noise);
    let (mut plane, _) = ransac(rng, samples.len(), RANSAC_ROUNDS, through, judge)?;
    for _ in 0..3 {
        plane = Backdrop::fit(samples.iter().filter(|sample| plane.holds(sample)), plane.noise)?;
        // A real sensor also bends a plane slightly, which widens its tolerance.
        let mut errors: Vec<f64> =
            samples.iter().filter(|sample| plane.holds(sample)).map(|sample| plane.error(sample).abs()).collect();
        plane.noise = (1.48 * median(&mut errors)?).clamp(MIN_NOISE, 2.0 * noise);
    }
    Some(plane)
}

impl Backdrop {
    fn fit<'a>(samples: impl Iterator<Item = &'a Sample>, noise: f64) -> Option<Self> {
        let (mut normal, mut right) = (Matrix3::zeros(), Vector3::zeros());
        for (ray, nearness) in samples {
            normal += ray * ray.transpose();
            right += ray * *nearness;
        }
        Some(Self { slope: normal.try_inverse()? * right, noise })
    }

    fn error(&self, (ray, nearness): &Sample) -> f64 {
        nearness - self.slope.dot(ray)
    }

    fn holds(&self, sample: &Sample) -> bool {
        self.error(sample).abs() < INLIER_NOISES * self.noise
    }
}
