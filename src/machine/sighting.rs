//! Lifts one image's detections into the world.

use super::{Class, Estimate, depth_sigma_m};
use crate::detect::Detection;
use crate::geometry::{Isometry, Pixel, median};
use crate::image::{DepthImage, Rect};
use crate::sensor::Camera;

/// Weaker detections are mostly clutter.
const MIN_SCORE: f32 = 0.12;
/// A box's size is a sure guide to its range only above this score.
const SURE_SCORE: f32 = 0.5;

/// What tells how far away things are.
#[derive(Clone, Copy, Debug)]
pub enum Ranges<'a> {
    /// The frame's depth, which may be empty. The world is in metres.
    Depth(&'a DepthImage),
    /// The tracker's landmarks with their depths, in a world of unknown unit.
    Landmarks(&'a [(Pixel, f64)]),
}

impl Ranges<'_> {
    /// The depth of the centre of the part in `rect`, in the world's unit.
    fn centre_depth(&self, rect: &Rect, class: &Class, units_per_metre: f64) -> Option<f64> {
        let surface = match self {
            Self::Depth(depth) => depth.foreground_m(rect),
            Self::Landmarks(landmarks) => {
                let around = rect.scaled(1.4);
                landmarks.iter().filter(|(pixel, _)| around.contains(pixel)).map(|&(_, depth)| depth).reduce(f64::min)
            }
        };
        Some(surface? + class.centre_depth_m * units_per_metre)
    }
}

/// The world's unit, as far as it is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gauge {
    pub units_per_metre: f64,
    /// The standard deviation of its logarithm.
    pub sigma: f64,
    /// The share of a step by which the tracker may be out.
    pub drift: f64,
    /// The share of a range by which the map may change between looks. One camera facing a flat panel
    /// can have its tilt wrong, and then only the layout's own shape gives the right one.
    pub warp: f64,
    /// The share of their leeway by which names may stray between two looks and still be shown.
    /// With depth that is noise; without, it is an error that goes on growing.
    pub max_stray: f64,
}

impl Gauge {
    /// Two depth cameras agree on a length to about 2%.
    const METRIC: Self = Self { units_per_metre: 1.0, sigma: 0.02, drift: 0.015, warp: 0.0, max_stray: 0.6 };
    /// Sizes of boxes tell less, and one camera measures its steps less well.
    const MONOCULAR: Self = Self { units_per_metre: 1.0, sigma: 0.08, drift: 0.08, warp: 0.05, max_stray: 0.33 };

    /// A locked layout measures the world better than boxes' sizes do.
    pub fn pulled_to(self, fitted: f64) -> Self {
        Self { units_per_metre: (self.units_per_metre * fitted).sqrt(), ..self }
    }

    /// The gauge after one more image. Without depth, the parts' known sizes give their ranges in
    /// metres, and the landmarks on them give the same ranges in the world's unit.
    pub fn updated(earlier: Option<Self>, image: &Detected) -> Option<Self> {
        if matches!(image.ranges, Ranges::Depth(_)) {
            return Some(Self::METRIC);
        }
        let sure = || image.classified().filter(|(detection, _)| detection.score >= SURE_SCORE);
        let ratio = |(detection, class): (&Detection, &Class)| {
            Some(image.ranges.centre_depth(&detection.rect, class, 0.0)? / image.depth_by_size_m(detection, class))
        };
        let mut ratios: Vec<_> = sure().filter_map(ratio).collect();
        let measured = median(&mut ratios).filter(|_| ratios.len() >= 3);
        let units_per_metre = match (earlier.map(|gauge| gauge.units_per_metre), measured) {
            (Some(earlier), Some(measured)) => earlier * (measured / earlier).powf(0.3),
            (Some(only), None) | (None, Some(only)) => only,
            // Until there is parallax, the tracker takes what it sees to be one unit away.
            (None, None) => median(
                &mut sure().map(|(detection, class)| image.depth_by_size_m(detection, class)).collect::<Vec<_>>(),
            )?
            .recip(),
        };
        Some(Self { units_per_metre, ..Self::MONOCULAR })
    }
}

/// One detection, in the world.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub class: usize,
    pub estimate: Estimate,
    pub score: f64,
}

/// One image's detections, with what is needed to make sense of them.
pub(super) struct Detected<'a> {
    pub detections: &'a [Detection],
    pub ranges: Ranges<'a>,
    pub classes: &'a [Class],
    pub camera: &'a Camera,
}

impl Detected<'_> {
    pub fn sightings(&self, world_from_camera: &Isometry, gauge: Gauge) -> Vec<Sighting> {
        let lift = |(detection, class): (&Detection, &Class)| {
            let (depth_m, along_m, trust) = self.range(detection, class, gauge);
            let rect = &detection.rect;
            let cut_off = 1.0 - rect.shared_area(&self.camera.bounds()) / rect.area().max(1.0);
            let across_m = (0.05 + 0.3 * cut_off) * class.size_m + depth_m / self.camera.focal_px();
            let [depth, across, along] = [depth_m, across_m, along_m].map(|metres| metres * gauge.units_per_metre);
            let in_camera = Estimate::sighted((self.camera.ray(&rect.centre()) * depth).into(), across, along);
            Sighting {
                class: detection.class,
                estimate: in_camera.moved(world_from_camera),
                score: f64::from(detection.score) * trust,
            }
        };
        self.classified().map(lift).collect()
    }

    /// A depth, its standard deviation, and a factor for the score. The box's size stands in where
    /// the measured range is missing or belongs to something else.
    fn range(&self, detection: &Detection, class: &Class, gauge: Gauge) -> (f64, f64, f64) {
        let (by_size_m, size_sigma) = (self.depth_by_size_m(detection, class), class.size_spread.hypot(0.08));
        let measured_m = self
            .ranges
            .centre_depth(&detection.rect, class, gauge.units_per_metre)
            .map(|depth| depth / gauge.units_per_metre);
        let agrees = |depth_m: f64, sigmas: f64| (depth_m / by_size_m).ln().abs() < sigmas * size_sigma;
        match (measured_m, self.ranges) {
            (Some(depth_m), Ranges::Depth(_)) if agrees(depth_m, 4.0) => {
                (depth_m, depth_sigma_m(class.size_m, depth_m), 1.0)
            }
            (Some(_), Ranges::Depth(_)) => (by_size_m, by_size_m * size_sigma * 1.5, 0.5),
            (Some(depth_m), Ranges::Landmarks(_)) if agrees(depth_m, 2.0) => {
                (depth_m, 0.5 * class.size_m + 0.06 * depth_m, 1.0)
            }
            _ => (by_size_m, by_size_m * size_sigma * 1.5, 1.0),
        }
    }

    fn depth_by_size_m(&self, detection: &Detection, class: &Class) -> f64 {
        class.size_m * self.camera.focal_px() / detection.rect.size().max(1.0)
    }

    fn classified(&self) -> impl Iterator<Item = (&Detection, &Class)> {
        let usable = self.detections.iter().filter(|detection| detection.score >= MIN_SCORE);
        usable.filter_map(|detection| Some((detection, self.classes.get(detection.class)?)))
    }
}
