//! What one pass of the detector could have seen: the source of evidence *against* a fit.

use super::sighting::Gauge;
use super::{Part, Ranges, Shape};
use crate::geometry::{Isometry, Point, Similarity};
use crate::image::{DepthImage, Image, Rect};
use crate::sensor::Camera;

/// The detector can't be relied on for a smaller box.
pub(super) const MIN_SIZE_PX: f64 = 11.0;
/// Nor for a part seen from further than this from any direction that it was taught from.
const FAMILIAR_DEG: f64 = 25.0;
/// Enough columns to tell whether a part is covered.
const DEPTH_COLUMNS: usize = 160;

/// Whether a look should have found a part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sight {
    /// Out of the picture, too small or at a strange angle: finding nothing says nothing.
    Poor,
    /// Something is in front of its box.
    Covered,
    /// It should have been found in this box.
    Plain(Rect),
}

impl Part {
    /// Its box, if it is in the picture at a size and from a side that the detector can be relied on for.
    pub(crate) fn findable_box(
        &self,
        camera: &Camera,
        camera_from_machine: &Similarity,
        eye_in_machine: &Point,
    ) -> Option<Rect> {
        camera.project(&(camera_from_machine * self.shape.centre)).filter(|pixel| {
            camera.bounds().contains(pixel) && self.was_taught_near(eye_in_machine, FAMILIAR_DEG.to_radians())
        })?;
        self.shape.project(camera, camera_from_machine).filter(|rect| rect.size() >= MIN_SIZE_PX)
    }
}

/// The view that one detector pass had.
#[derive(Clone, Debug)]
pub(super) struct Look {
    pub world_from_camera: Isometry,
    pub gauge: Gauge,
    coarse_depth: DepthImage,
    stride_px: usize,
}

impl Look {
    pub fn new(world_from_camera: Isometry, ranges: Ranges, gauge: Gauge) -> Self {
        let depth = match ranges {
            Ranges::Depth(depth) => depth,
            Ranges::Landmarks(_) => &DepthImage::default(),
        };
        let stride_px = depth.units.width().div_ceil(DEPTH_COLUMNS).max(1);
        let units = Image::from_fn(depth.units.width() / stride_px, depth.units.height() / stride_px, |x, y| {
            depth.units.row(y * stride_px + stride_px / 2)[x * stride_px + stride_px / 2]
        });
        Self {
            world_from_camera,
            gauge,
            coarse_depth: DepthImage { units, metres_per_unit: depth.metres_per_unit },
            stride_px,
        }
    }

    /// Whether it can tell that something is covered.
    pub fn has_depth(&self) -> bool {
        self.coarse_depth.units.width() > 0
    }

    /// How each part appears in this look, if the machine is at `world_from_machine`.
    pub fn sights<'a>(
        &'a self,
        camera: &'a Camera,
        world_from_machine: &Similarity,
    ) -> impl Fn(&Part) -> Sight + use<'a> {
        let camera_from_machine = self.world_from_camera.inverse() * world_from_machine;
        let eye_in_machine = camera_from_machine.inverse().isometry.translation.vector.into();
        move |part| {
            let depth_m = (camera_from_machine * part.shape.centre).z;
            let rect = part.findable_box(camera, &camera_from_machine, &eye_in_machine);
            rect.map_or(Sight::Poor, |rect| self.sight_of(camera, rect, depth_m, part.shape.half_extent_m.norm()))
        }
    }

    /// How a thing of `radius_m` appears in `rect`, with its centre at `depth_m`.
    pub fn sight_of(&self, camera: &Camera, rect: Rect, depth_m: f64, radius_m: f64) -> Sight {
        let coarse = Rect::from(<[f64; 4]>::from(rect).map(|value| value / self.stride_px as f64));
        if rect.size() < MIN_SIZE_PX || rect.shared_area(&camera.bounds()) < 0.95 * rect.area() {
            Sight::Poor
        } else if nearer_share(&self.coarse_depth, &coarse, depth_m, radius_m) > 0.15 {
            Sight::Covered
        } else {
            Sight::Plain(rect)
        }
    }
}

/// The share of `rect`, the box of `shape` at `depth_m`, in which `depth` shows something else in front.
pub(crate) fn covered_share(depth: &DepthImage, rect: &Rect, depth_m: f64, shape: &Shape) -> f64 {
    nearer_share(depth, rect, depth_m, shape.half_extent_m.norm())
}

fn nearer_share(depth: &DepthImage, rect: &Rect, depth_m: f64, radius_m: f64) -> f64 {
    // Allows for the part's own panel seen at a slant, and for the sensor's noise.
    let front_m = depth_m - 1.3 * radius_m - 0.02 * depth_m * depth_m.max(1.0);
    let nearer =
        rect.scaled(0.9).grid(4).filter(|pixel| depth.depth_m_at(pixel).is_some_and(|seen_m| seen_m < front_m));
    nearer.count() as f64 / 16.0
}
