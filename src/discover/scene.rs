//! One RGB-D picture, as the stages of discovery read it.

use nalgebra::Vector3;

use crate::geometry::Pixel;
use crate::image::{ColourImage, DepthImage, Image};
use crate::sensor::Camera;

/// A lens bends too little between so many knots to matter, and undistorting every pixel would delay the first overlay.
const KNOTS_ACROSS: usize = 160;

/// The direction of every pixel of a camera, as x and y at z = 1.
#[derive(Clone, Debug)]
pub struct Rays {
    pub(super) directions: Image<[f32; 2]>,
    pub(super) focal_px: f32,
}

impl Rays {
    /// Undistorts a grid, and interpolates between its knots.
    pub fn of(camera: &Camera) -> Self {
        let (width, height) = (camera.width(), camera.height());
        let step = width.div_ceil(KNOTS_ACROSS);
        let knot =
            |x: usize, y: usize| camera.ray(&Pixel::new((x * step) as f64, (y * step) as f64)).xy().cast::<f32>();
        let knots = Image::from_fn(width.div_ceil(step) + 1, height.div_ceil(step) + 1, knot);
        let (mut directions, share) = (Image::new(width, height), (step as f32).recip());
        for y in 0..height {
            let (above, below) = (knots.row(y / step), knots.row(y / step + 1));
            let on_row = |knot: usize| above[knot].lerp(&below[knot], (y % step) as f32 * share);
            for (knot, run) in directions.row_mut(y).chunks_mut(step).enumerate() {
                let (left, right) = (on_row(knot), on_row(knot + 1));
                for (x, direction) in run.iter_mut().enumerate() {
                    *direction = (left + (right - left) * (x as f32 * share)).into();
                }
            }
        }
        Self { directions, focal_px: camera.focal_px() as f32 }
    }
}

/// Colour, depth and rays of one size.
#[derive(Clone, Copy, Debug)]
pub struct Scene<'a> {
    pub(super) colour: &'a ColourImage,
    pub(super) depth: &'a DepthImage,
    pub(super) rays: &'a Rays,
}

impl<'a> Scene<'a> {
    /// `None` unless all three have the same size, as for a frame without depth.
    pub fn new(colour: &'a ColourImage, depth: &'a DepthImage, rays: &'a Rays) -> Option<Self> {
        let size = [rays.directions.width(), rays.directions.height()];
        let agree = [colour.width(), colour.height()] == size && [depth.units.width(), depth.units.height()] == size;
        agree.then_some(Self { colour, depth, rays })
    }

    pub(super) fn width(&self) -> usize {
        self.colour.width()
    }

    pub(super) fn height(&self) -> usize {
        self.colour.height()
    }

    pub(super) fn depth_m(&self, x: usize, y: usize) -> Option<f32> {
        self.depth.depth_m(x, y).map(|depth_m| depth_m as f32)
    }

    pub(super) fn point(&self, x: usize, y: usize) -> Option<Vector3<f32>> {
        let [ray_x, ray_y] = self.rays.directions.get(x, y)?;
        Some(Vector3::new(ray_x, ray_y, 1.0) * self.depth_m(x, y)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Point;
    use crate::sensor::{Intrinsics, Lens};

    #[test]
    fn every_ray_projects_back_onto_its_pixel() {
        for lens in [Lens::plumb_bob([-0.283, 0.074, 2e-4, 2e-5, 0.0]), Lens::Equidistant { k: [0.0; 4] }] {
            let (focal_px, centre_px) = ([460.0, 455.0], [325.0, 236.0]);
            let camera = Camera::new(Intrinsics { width: 642, height: 481, focal_px, centre_px, lens }).unwrap();
            let rays = Rays::of(&camera);
            for (x, y) in (0..481).flat_map(|y| (0..642).map(move |x| (x, y))) {
                let [across, down] = rays.directions.row(y)[x].map(f64::from);
                let back = camera.project(&Point::new(across, down, 1.0)).unwrap();
                assert!((back - Pixel::new(x as f64, y as f64)).norm() < 0.05, "{back} isn't at {x}, {y}");
            }
        }
    }
}
