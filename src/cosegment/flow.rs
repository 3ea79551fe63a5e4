//! Optical flow on a grid of patches, coarse to fine, and the share of it that is the camera's.

use fearless_simd::Level;
use nalgebra::{Matrix2, Matrix3, Matrix3x2, SMatrix, SVector, Vector2, Vector3, matrix};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;

use crate::geometry::{Consensus, NormalEquations, Pixel, ransac};
use crate::image::{Cutout, GreyImage, Image, Pyramid};

/// The coarsest level follows a tenth of the picture's width a frame.
pub(super) const LEVELS: usize = 5;
/// Patches are eight pixels wide, so they overlap a little.
const SPACING_PX: usize = 6;
const PATCH_PX: usize = 8;
/// Below this a patch has found something else.
const MIN_CORRELATION: f64 = 0.75;
/// With fewer patches found, the pictures are unrelated or blank.
const MIN_FOUND_SHARE: f64 = 0.04;
/// Flow this near the camera's is the background's.
const CAMERA_TOLERANCE_PX: f64 = 1.0;
/// Enough to fit eight numbers, however many are wrong.
const CAMERA_SAMPLES: usize = 600;

/// A displacement in pixels.
pub(super) type Shift = Vector2<f32>;

#[derive(Clone, Copy, Default)]
struct Patch {
    shift: Shift,
    /// Otherwise the shift is only its neighbours' best.
    is_found: bool,
}

/// How the content of one picture has moved in another.
pub(super) struct Flow {
    patches: Image<Patch>,
    camera: CameraFlow,
}

impl Flow {
    /// `None` if the pictures have nothing to follow in common.
    pub fn between(from: &Pyramid, to: &Pyramid) -> Option<Self> {
        let size = |pyramid: &Pyramid| (pyramid.level(0).width(), pyramid.level(0).height());
        if size(from) != size(to) {
            return None;
        }
        let patches =
            (0..LEVELS).rev().fold(Image::default(), |coarser, at| refine(&coarser, from.level(at), to.level(at)));
        let camera = CameraFlow::fit(&patches, from.level(0))?;
        Some(Self { patches, camera })
    }

    /// The shifts of the nine patches round `place`.
    pub fn near(&self, place: Vector2<f32>) -> impl Iterator<Item = Shift> {
        let [column, row] = [place.x, place.y].map(|along| along as usize / SPACING_PX);
        let patch = move |n: usize| self.patches.get((column + n % 3).wrapping_sub(1), (row + n / 3).wrapping_sub(1));
        (0..9).filter_map(patch).map(|patch| patch.shift)
    }

    /// The shift that the camera's own motion gives the background at `place`.
    pub fn of_camera(&self, place: Vector2<f32>) -> Shift {
        self.camera.at(place.cast()).cast()
    }
}

/// The corner of a patch, which stays inside a picture of `length` pixels.
fn corner(cell: usize, length: usize) -> usize {
    (cell * SPACING_PX).saturating_sub(1).min(length - PATCH_PX)
}

fn centre(column: usize, row: usize, image: &GreyImage) -> Pixel {
    Pixel::new(corner(column, image.width()) as f64 + 3.5, corner(row, image.height()) as f64 + 3.5)
}

/// Starts each patch from the best of its coarser and earlier neighbours, so that the edges of moving things stay sharp.
fn refine(coarser: &Image<Patch>, from: &GreyImage, to: &GreyImage) -> Image<Patch> {
    if from.width().min(from.height()) < PATCH_PX {
        return Image::default();
    }
    let mut patches = Image::<Patch>::new(from.width().div_ceil(SPACING_PX), from.height().div_ceil(SPACING_PX));
    let simd = Level::new();
    for row in 0..patches.height() {
        for column in 0..patches.width() {
            let beside = |cell: usize| (cell / 2 + 2 * (cell % 2)).wrapping_sub(1);
            let above = [(column / 2, row / 2), (beside(column), row / 2), (column / 2, beside(row))];
            let above = above.into_iter().filter_map(|(x, y)| coarser.get(x, y)).map(|patch| 2.0 * patch.shift);
            let earlier = [patches.get(column.wrapping_sub(1), row), patches.get(column, row.wrapping_sub(1))];
            // A thing that the camera follows stands still, however fast its surroundings pass.
            let starts = above.chain(earlier.into_iter().flatten().map(|patch| patch.shift)).chain([Shift::zeros()]);
            let corner = [corner(column, from.width()), corner(row, from.height())];
            let start = starts.min_by_key(|&shift| mismatch(from, to, corner, shift)).unwrap_or_default();
            let centre = centre(column, row, from);
            let found = Cutout::around(from, &centre).find(simd, &Matrix2::identity(), to, &(centre + start.cast()));
            patches.row_mut(row)[column] = match found.filter(|found| found.correlation > MIN_CORRELATION) {
                Some(found) => Patch { shift: (found.pixel - centre).cast(), is_found: true },
                None => Patch { shift: start, is_found: false },
            };
        }
    }
    patches
}

/// The sum of absolute differences at the nearest whole shift that stays in the picture.
fn mismatch(from: &GreyImage, to: &GreyImage, [left, top]: [usize; 2], shift: Shift) -> u32 {
    let moved = |start: usize, by: f32, length: usize| ((start as f32 + by + 0.5) as usize).min(length - PATCH_PX);
    let (x, y) = (moved(left, shift.x, to.width()), moved(top, shift.y, to.height()));
    let row = |n: usize| {
        let pairs = from.row(top + n)[left..][..PATCH_PX].iter().zip(&to.row(y + n)[x..][..PATCH_PX]);
        pairs.map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>()
    };
    (0..PATCH_PX).map(row).sum()
}

/// The flow of a plane, or of any scene under a turning camera: affine, and two terms of perspective.
struct CameraFlow {
    terms: SVector<f64, 8>,
}

impl CameraFlow {
    /// Places are divided by this, to keep the terms of one size.
    const UNIT_PX: f64 = 200.0;

    fn fit(patches: &Image<Patch>, image: &GreyImage) -> Option<Self> {
        let found = patches.pixels().iter().enumerate().filter(|(_, patch)| patch.is_found);
        let place = |n: usize| centre(n % patches.width(), n / patches.width(), image).coords;
        let found = Vec::from_iter(found.map(|(n, patch)| (place(n), patch.shift.cast::<f64>())));
        if found.is_empty() || (found.len() as f64) < MIN_FOUND_SHARE * patches.pixels().len() as f64 {
            return None;
        }
        let found = Vec::from_iter(found.iter().copied().step_by(found.len().div_ceil(CAMERA_SAMPLES)));
        let affine = |sample: [usize; 3]| {
            let places = sample.map(|n| Vector3::new(1.0, found[n].0.x / Self::UNIT_PX, found[n].0.y / Self::UNIT_PX));
            let shifts = Matrix3x2::from_rows(&sample.map(|n| found[n].1.transpose()));
            let terms = Matrix3::from_columns(&places).transpose().try_inverse()? * shifts;
            Some(Self { terms: SVector::from_iterator(terms.iter().copied().chain([0.0; 2])) })
        };
        let judge = |camera: &Self| {
            Consensus::of(found.iter().map(|(place, shift)| (camera.at(*place) - shift).norm()), CAMERA_TOLERANCE_PX)
        };
        let (mut camera, _) = ransac(&mut Pcg32::seed_from_u64(0), found.len(), 100, affine, judge)?;
        for _ in 0..4 {
            let mut equations = NormalEquations::default();
            for (place, shift) in &found {
                let error = camera.at(*place) - shift;
                let weight = (1.0 + error.norm_squared() / CAMERA_TOLERANCE_PX.powi(2)).powi(-2);
                equations.add(&Self::basis(*place), &error, weight);
            }
            camera.terms += equations.solve().unwrap_or_default();
        }
        Some(camera)
    }

    fn basis(place: Vector2<f64>) -> SMatrix<f64, 2, 8> {
        let (x, y) = (place.x / Self::UNIT_PX, place.y / Self::UNIT_PX);
        matrix![1.0, x, y, 0.0, 0.0, 0.0, x * x, x * y; 0.0, 0.0, 0.0, 1.0, x, y, x * y, y * y]
    }

    fn at(&self, place: Vector2<f64>) -> Vector2<f64> {
        Self::basis(place) * self.terms
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::image::ColourImage;

    /// Blotches of several sizes, at any real place.
    fn pattern(seed: u64) -> impl Fn(Vector2<f32>) -> u8 {
        let mut rng = Pcg32::seed_from_u64(seed);
        let mut wave = |n: i32| Vector2::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * 0.9f32.powi(n);
        let waves = Vec::from_iter((0..30).map(&mut wave));
        move |at| {
            (128.0 + 9.0 * waves.iter().zip(0u8..).map(|(wave, n)| (wave.dot(&at) + f32::from(n)).sin()).sum::<f32>())
                as u8
        }
    }

    fn pyramid(level: impl Fn(Vector2<f32>) -> u8) -> Pyramid {
        let mut pyramid = Pyramid::new(0, 0, LEVELS);
        pyramid.build(&ColourImage::from_fn(240, 160, |x, y| [level(Vector2::new(x as f32, y as f32)); 3]));
        pyramid
    }

    #[test]
    fn a_moving_thing_is_told_from_a_panning_and_zooming_camera() {
        let (wall, thing) = (pattern(1), pattern(2));
        let (middle, own, pan) = (Vector2::new(120.0, 80.0), Shift::new(-4.5, 2.0), Shift::new(11.3, -3.6));
        let frame = |time: f32| {
            pyramid(|at| match at - middle - own * time {
                on_thing if on_thing.norm() < 35.0 => thing(on_thing),
                _ => wall((at - pan * time) / (1.0 + 0.02 * time)),
            })
        };
        let flow = Flow::between(&frame(0.0), &frame(1.0)).unwrap();
        assert!(flow.near(middle).all(|shift| (shift - own).norm() < 0.3));
        for place in [middle, Vector2::new(20.0, 140.0), Vector2::new(200.0, 20.0)] {
            assert!((flow.of_camera(place) - pan - 0.02 * place).norm() < 0.2, "{}", flow.of_camera(place));
        }
    }

    #[test]
    fn blank_pictures_have_no_flow() {
        assert!(Flow::between(&pyramid(|_| 90), &pyramid(|_| 90)).is_none());
    }
}
