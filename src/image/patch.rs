//! Small pieces of an image, warped to another viewpoint and found again to a fraction of a pixel.

use fearless_simd::{Level, dispatch, f32x8, i32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;
use nalgebra::{Matrix2, Vector2};

use super::GreyImage;
use crate::geometry::Pixel;

/// A template's rows and columns: one vector of floats.
const SIDE: usize = 8;
/// With the rim that its gradients need.
pub(super) const RIMMED: usize = SIDE + 2;
/// Room for a template at any angle.
const CUTOUT_SIDE: usize = 16;
const MAX_STEPS: usize = 6;
/// Convergence is fast enough that the error left after so small a step is below the noise.
const SETTLED_PX: f32 = 0.1;
/// Beyond this the template no longer overlaps most of where it started.
const MAX_TRAVEL_PX: f32 = 4.0;

/// The pixels round a point, kept after their image is gone.
#[derive(Clone, Debug)]
pub struct Cutout {
    pixels: [u8; CUTOUT_SIDE * CUTOUT_SIDE],
    centre: [f32; 2],
}

/// Where a [`Cutout`] was found.
#[derive(Clone, Copy, Debug)]
pub struct PatchMatch {
    /// The place of its centre.
    pub pixel: Pixel,
    /// Normalised cross-correlation: 1 for the same picture under any gain and offset.
    pub correlation: f64,
    /// The uncertainty of `pixel`, in square pixels, were the mismatch white noise. Long along an edge.
    pub covariance: Matrix2<f64>,
}

impl Default for Cutout {
    fn default() -> Self {
        Self { pixels: [0; _], centre: [0.0; 2] }
    }
}

impl Cutout {
    /// How far from an image's edge a centre must lie for it to be matched.
    pub const MARGIN_PX: f64 = 4.5;

    /// Copies the pixels round `centre`, repeating the edge of `image`, which must not be empty.
    pub fn around(image: &GreyImage, centre: &Pixel) -> Self {
        let corner = centre.map(|along| along.floor() as isize - (CUTOUT_SIDE as isize / 2 - 1));
        let within = |start: isize, step: usize, count: usize| {
            start.saturating_add_unsigned(step).clamp(0, count as isize - 1) as usize
        };
        let mut pixels = [0; _];
        for (y, out) in pixels.chunks_exact_mut(CUTOUT_SIDE).enumerate() {
            let row = image.row(within(corner.y, y, image.height()));
            match usize::try_from(corner.x).ok().and_then(|left| row.get(left..left + CUTOUT_SIDE)) {
                Some(run) => out.copy_from_slice(run),
                None => out.iter_mut().enumerate().for_each(|(x, out)| *out = row[within(corner.x, x, row.len())]),
            }
        }
        Self { pixels, centre: [(centre.x - corner.x as f64) as f32, (centre.y - corner.y as f64) as f32] }
    }

    /// Slides the middle 8×8 pixels over `image` from `start` until they fit (inverse-compositional
    /// Lucas-Kanade, blind to gain and offset). `cutout_from_image` maps small steps in the image to
    /// steps in the cutout. `None` if the patch is flat, wanders off or leaves the image.
    pub fn find(
        &self,
        simd: Level,
        cutout_from_image: &Matrix2<f32>,
        image: &GreyImage,
        start: &Pixel,
    ) -> Option<PatchMatch> {
        dispatch!(simd, simd => find(simd, self, cutout_from_image, image, start))
    }

    /// The rimmed template, row after row, padded to whole vectors.
    #[inline(always)]
    pub(super) fn warped<S: Simd>(&self, simd: S, warp: &Matrix2<f32>) -> [f32; PADDED] {
        const LAST: f32 = CUTOUT_SIDE as f32 - 1.001;
        let mut out = [0.0; PADDED];
        for at in (0..PADDED).step_by(8) {
            let across = f32x8::from_slice(simd, &OFFSETS[0][at..at + 8]);
            let down = f32x8::from_slice(simd, &OFFSETS[1][at..at + 8]);
            let x = across.mul_add(warp.m11, down.mul_add(warp.m12, self.centre[0])).max(0.0).min(LAST);
            let y = across.mul_add(warp.m21, down.mul_add(warp.m22, self.centre[1])).max(0.0).min(LAST);
            let (column, row): (i32x8<S>, i32x8<S>) = (x.to_int(), y.to_int());
            let index = (row * CUTOUT_SIDE as i32 + column).to_array();
            // Whole words go straight into a vector's lanes. One starts with the upper pair, and one ends with the lower.
            let (mut uppers, mut lowers) = ([0; 8], [0; 8]);
            for lane in 0..8 {
                let run = &self.pixels[(index[lane] as usize).min(self.pixels.len() - CUTOUT_SIDE - 2)..];
                let word = |at: usize| u32::from_le_bytes(run[at..at + 4].try_into().expect("four bytes"));
                (uppers[lane], lowers[lane]) = (word(0), word(CUTOUT_SIDE - 2));
            }
            let (uppers, lowers) = (u32x8::load_array(simd, uppers), u32x8::load_array(simd, lowers));
            let (right, below) = (x - column.to_float::<f32x8<S>>(), y - row.to_float::<f32x8<S>>());
            let upper = blend(low_byte(uppers), low_byte(uppers >> 8), right);
            let lower = blend(low_byte(lowers >> 16), low_byte(lowers >> 24), right);
            blend(upper, lower, below).store_slice(&mut out[at..at + 8]);
        }
        out
    }
}

const PADDED: usize = (RIMMED * RIMMED).next_multiple_of(8);
/// Each rimmed template pixel's column and row, from the centre.
pub(super) const OFFSETS: [[f32; PADDED]; 2] = {
    let (mut offsets, mut n) = ([[0.0; PADDED]; 2], 0);
    while n < RIMMED * RIMMED {
        (offsets[0][n], offsets[1][n]) = ((n % RIMMED) as f32 - 4.5, (n / RIMMED) as f32 - 4.5);
        n += 1;
    }
    offsets
};

#[inline(always)]
fn low_byte<S: Simd>(words: u32x8<S>) -> f32x8<S> {
    (words & 0xff).cast_signed().to_float()
}

#[inline(always)]
fn blend<S: Simd>(from: f32x8<S>, to: f32x8<S>, share: f32x8<S>) -> f32x8<S> {
    (to - from).mul_add(share, from)
}

/// A template's worth of values.
#[derive(Clone, Copy)]
struct Block<S: Simd>([f32x8<S>; SIDE]);

impl<S: Simd> Block<S> {
    #[inline(always)]
    fn within_rim(simd: S, rimmed: &[f32; PADDED], x: usize, y: usize) -> Self {
        let mut rows = [f32x8::splat(simd, 0.0); SIDE];
        for (n, row) in rows.iter_mut().enumerate() {
            *row = f32x8::from_slice(simd, &rimmed[(y + n) * RIMMED + x..][..SIDE]);
        }
        Self(rows)
    }

    /// The bilinear samples round `centre`, or `None` if they aren't all inside `image`.
    #[inline(always)]
    fn sample(simd: S, image: &GreyImage, centre: Vector2<f32>) -> Option<Self> {
        let (x, y) = (centre.x - 3.5, centre.y - 3.5);
        let (left, top) = (x as usize, y as usize);
        if !(x >= 0.0
            && y >= 0.0
            && left < image.width().saturating_sub(SIDE)
            && top < image.height().saturating_sub(SIDE))
        {
            return None;
        }
        let (right, below) = (f32x8::splat(simd, x - left as f32), f32x8::splat(simd, y - top as f32));
        let mut rows = [right; SIDE];
        let mut upper = right;
        for n in 0..=SIDE {
            let run = &image.pixels()[(top + n) * image.width() + left..][..=SIDE];
            let lower = blend(widened(simd, run), widened(simd, &run[1..]), right);
            if n > 0 {
                rows[n - 1] = blend(upper, lower, below);
            }
            upper = lower;
        }
        Some(Self(rows))
    }

    #[inline(always)]
    fn dot(&self, other: &Self) -> f32 {
        let mut sum = self.0[0] * other.0[0];
        for n in 1..SIDE {
            sum = self.0[n].mul_add(other.0[n], sum);
        }
        sum.reduce_sum()
    }

    #[inline(always)]
    fn centred(mut self) -> Self {
        let mut sum = self.0[0];
        for n in 1..SIDE {
            sum += self.0[n];
        }
        let mean = sum.reduce_sum() / (SIDE * SIDE) as f32;
        for row in &mut self.0 {
            *row -= mean;
        }
        self
    }

    #[inline(always)]
    fn less(mut self, other: &Self, times: f32) -> Self {
        for n in 0..SIDE {
            self.0[n] = other.0[n].mul_add(-times, self.0[n]);
        }
        self
    }
}

/// The first eight of `bytes`.
#[inline(always)]
pub(super) fn widened<S: Simd>(simd: S, bytes: &[u8]) -> f32x8<S> {
    let mut words = [0; 8];
    for (word, &byte) in words.iter_mut().zip(&bytes[..8]) {
        *word = i32::from(byte);
    }
    i32x8::load_array(simd, words).to_float()
}

#[simd]
fn find<S: Simd>(
    simd: S,
    cutout: &Cutout,
    warp: &Matrix2<f32>,
    image: &GreyImage,
    start: &Pixel,
) -> Option<PatchMatch> {
    // Asks for every cache line at once, where the warp would wait for each in turn.
    std::hint::black_box([0, 64, 128, 192, 255].map(|at| cutout.pixels[at]));
    // Hidden from the compiler, which would piece the overlapping rows together lane by lane rather than load them.
    let rimmed = cutout.warped(simd, warp);
    let rimmed = std::hint::black_box(&rimmed);
    let template = Block::within_rim(simd, rimmed, 1, 1).centred();
    let energy = template.dot(&template);
    // Twice the gradients, less whatever a change of gain or offset could mimic.
    let across = Block::within_rim(simd, rimmed, 2, 1).less(&Block::within_rim(simd, rimmed, 0, 1), 1.0).centred();
    let down = Block::within_rim(simd, rimmed, 1, 2).less(&Block::within_rim(simd, rimmed, 1, 0), 1.0).centred();
    let across = across.less(&template, across.dot(&template) / energy);
    let down = down.less(&template, down.dot(&template) / energy);
    let (xx, xy, yy) = (across.dot(&across), across.dot(&down), down.dot(&down));
    // A little damping keeps a patch from racing along an edge.
    let damping = 0.005 * (xx + yy);
    let inverse = Matrix2::new(xx + damping, xy, xy, yy + damping).try_inverse()?;

    let start = start.coords.cast::<f32>();
    let (mut centre, mut last_step) = (start, Vector2::zeros());
    for steps in 1..=MAX_STEPS {
        let seen = Block::sample(simd, image, centre)?;
        // The template and the gradients have no mean, so they needn't wait for this one to be found.
        let (pull, centred) = (Vector2::new(seen.dot(&across), seen.dot(&down)), seen.centred());
        let gain = (centred.dot(&centred) / energy).sqrt();
        // A step that turns back has overshot: on fine texture, central differences understate the slope.
        let full_step = inverse * pull * (-2.0 / gain);
        let step = if full_step.dot(&last_step) < 0.0 { full_step * 0.7 } else { full_step };
        last_step = step;
        centre += step;
        if !((centre - start).norm_squared()).le(&MAX_TRAVEL_PX.powi(2)) {
            return None;
        }
        if step.norm_squared() < SETTLED_PX.powi(2) || steps == MAX_STEPS {
            let correlation = centred.dot(&template) / (gain * energy);
            // Rounding to whole grey levels is the least noise there can be.
            let noise = (2.0 * energy * (1.0 - correlation) / (SIDE * SIDE - 4) as f32).max(0.1);
            let covariance = inverse * (4.0 * noise) + step * step.transpose() * 0.25;
            return Some(PatchMatch {
                pixel: centre.cast().into(),
                correlation: correlation.into(),
                covariance: covariance.cast(),
            });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn blobs(at: Vector2<f64>) -> f64 {
        128.0 + 50.0 * (0.55 * at.x + 0.1 * at.y).sin() + 50.0 * (0.6 * at.y - 0.2 * at.x + 1.0).sin()
    }

    fn picture(brightness: impl Fn(Vector2<f64>) -> f64) -> GreyImage {
        GreyImage::from_fn(40, 40, |x, y| brightness(Vector2::new(x as f64, y as f64)).round() as u8)
    }

    proptest! {
        #[test]
        fn finds_a_turned_scaled_and_dimmed_patch(
            x in 19.0..21.0, y in 19.0..21.0, angle in -3.0..3.0, scale in 0.8..1.1, gain in 0.4..1.0,
        ) {
            let (origin, truth) = (Pixel::new(17.3, 22.6), Pixel::new(x, y));
            let warp: Matrix2<f64> = nalgebra::Rotation2::new(angle).matrix() * scale;
            let seen = picture(|at| 20.0 + gain * blobs(origin.coords + warp * (at - truth.coords)));
            let cutout = Cutout::around(&picture(blobs), &origin);
            let found = cutout.find(Level::new(), &warp.cast(), &seen, &Pixel::new(20.0, 20.0)).unwrap();
            prop_assert!((found.pixel - truth).norm() < 0.08 && found.correlation > 0.99, "{found:?}");
        }

        #[test]
        fn the_vector_warp_matches_a_plain_one(warp in prop::array::uniform4(-2.0..2.0f32), x in -3.0..45.0) {
            let (cutout, warp) = (Cutout::around(&picture(blobs), &Pixel::new(x, 9.4)), Matrix2::from_row_slice(&warp));
            let fast = dispatch!(Level::new(), simd => cutout.warped(simd, &warp));
            for n in 0..RIMMED * RIMMED {
                let at = Vector2::from(cutout.centre) + warp * Vector2::new(OFFSETS[0][n], OFFSETS[1][n]);
                let nearness = |along: f32, index: usize| (1.0 - (along.clamp(0.0, 14.999) - index as f32).abs()).max(0.0);
                let plain: f32 = (0..256).map(|k| f32::from(cutout.pixels[k]) * nearness(at.x, k % 16) * nearness(at.y, k / 16)).sum();
                prop_assert!((fast[n] - plain).abs() < 0.01);
            }
        }
    }

    #[test]
    fn nothing_is_found_in_or_with_a_flat_picture_or_off_the_edge() {
        let (flat, textured, middle) = (picture(|_| 90.0), picture(blobs), Pixel::new(20.0, 20.0));
        let find = |from, within, start| {
            Cutout::around(from, &middle).find(Level::new(), &Matrix2::identity(), within, &start)
        };
        assert!(find(&flat, &textured, middle).is_none() && find(&textured, &flat, middle).is_none());
        assert!(find(&textured, &textured, Pixel::new(37.0, 20.0)).is_none());
        assert!(find(&textured, &textured, Pixel::new(f64::NAN, 1e30)).is_none());
    }
}
