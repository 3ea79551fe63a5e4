//! A region's size, shape and colour as numbers: the paper's 179, and those that do better.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::colour::{Colours, gradients};
use super::shape::{Surface, log_length, span_histogram};
use super::{Region, Scene};
use crate::geometry::Point;
use crate::image::{Spot, around};

/// More pixels than this make the percentiles no steadier, so a region of any size costs the same.
const SAMPLE_PIXELS: usize = 500;

/// A group of a descriptor's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The sides of the box along the principal axes.
    BoxSize,
    /// The mean spin image.
    SpinImage,
    /// A histogram of the gradients' directions.
    Gradients,
    /// Mean red, green and blue.
    MeanColour,
    /// A histogram of the distances between points.
    ShapeDistribution,
    /// A histogram over red, green and blue.
    ColourHistogram,
    /// Logarithms of the box's sides, of the silhouette's size and of percentiles of the distances between points.
    LogSize,
    /// The same, relative to the median distance.
    Proportions,
    /// A soft histogram of hue.
    Hue,
    /// A soft histogram of saturation.
    Saturation,
    /// Percentiles of the logarithm of brightness.
    Brightness,
    /// Percentiles of two opponent colours relative to the brightness, and the mean hue.
    Tint,
    /// The spread of brightness and of tint, and the strength of the gradients.
    Contrast,
}

impl Feature {
    /// In the order in which a descriptor holds them. The first six are the paper's.
    pub const ALL: [Self; 13] = [
        Self::BoxSize,
        Self::SpinImage,
        Self::Gradients,
        Self::MeanColour,
        Self::ShapeDistribution,
        Self::ColourHistogram,
        Self::LogSize,
        Self::Proportions,
        Self::Hue,
        Self::Saturation,
        Self::Brightness,
        Self::Tint,
        Self::Contrast,
    ];
    const ENDS: [usize; 13] = [3, 53, 62, 65, 115, 179, 187, 194, 218, 226, 231, 243, 252];

    pub(super) fn range(self) -> Range<usize> {
        (self as usize).checked_sub(1).map_or(0, |before| Self::ENDS[before])..Self::ENDS[self as usize]
    }
}

pub(super) const DESCRIPTOR_LEN: usize = Feature::ENDS[Feature::ALL.len() - 1];

/// What a region looks like, whatever its pose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Descriptor(pub(super) Vec<f32>);

impl Descriptor {
    /// The descriptor of `region`, and its centre in the camera's frame. `None` where it has next to no depth.
    pub fn of(region: &Region, scene: &Scene) -> Option<(Self, Point)> {
        let inner = inner_sample(region);
        let surface = Surface::of(&sample(region.spots(), region.area()), region, scene)?;
        let (box_m, mut spans_m) = (surface.box_m(), surface.spans_m());
        let span_histogram = span_histogram(&spans_m);
        let [short, typical, long, longest] = percentiles(&mut spans_m, [0.2, 0.5, 0.8, 0.97]);
        let log_sizes =
            [typical, short, long, longest, box_m[0], box_m[1], box_m[2], surface.silhouette_m2.sqrt()].map(log_length);
        let colours = Colours(inner.iter().map(|&[x, y]| scene.colour.row(y)[x].map(f32::from)).collect());
        let [brightness, red_green, blue_yellow] = colours.percentiles();
        let (directions, strengths) =
            gradients(scene.colour, &inner, ((region.area() as f32).sqrt() / 24.0).max(1.0) as usize);
        let spreads =
            [brightness, red_green, blue_yellow].map(|[least, _, middle, _, most]| [middle - least, most - middle]);
        let values = [
            &box_m[..],
            &surface.spin_image(region, scene, typical),
            &directions,
            &colours.mean(),
            &span_histogram,
            &colours.rgb_histogram(),
            &log_sizes,
            &log_sizes.map(|size| size - log_sizes[0])[1..],
            &colours.hue_histogram(),
            &colours.saturation_histogram(),
            &brightness,
            &red_green,
            &blue_yellow,
            &colours.mean_hue(),
            spreads.as_flattened(),
            &strengths,
        ];
        Some((Self(values.concat()), surface.centre.cast().into()))
    }

    /// The sides of the box along the principal axes of what was seen, longest first.
    pub fn size_m(&self) -> [f64; 3] {
        std::array::from_fn(|side| self.0[Feature::BoxSize.range()][side].into())
    }

    /// Moves `share` of the way to `other`.
    pub(super) fn blend(&mut self, other: &Self, share: f32) {
        self.0.iter_mut().zip(&other.0).for_each(|(value, other)| *value += share * (other - *value));
    }

    pub(super) fn is_sound(&self) -> bool {
        self.0.len() == DESCRIPTOR_LEN && self.0.iter().all(|value| value.is_finite())
    }
}

fn sample(spots: impl Iterator<Item = Spot>, count: usize) -> Vec<Spot> {
    spots.step_by(count.div_ceil(SAMPLE_PIXELS).max(1)).collect()
}

/// A sample away from the outline, where colours mix with the background's, unless the region is all outline.
fn inner_sample(region: &Region) -> Vec<Spot> {
    let margin_px = ((region.area() as f32).sqrt() / 16.0).max(1.0) as usize;
    let all = sample(region.spots(), region.area());
    let is_inner = |spot: &Spot| around(*spot, margin_px).iter().all(|&[x, y]| region.contains(x, y));
    let inner: Vec<Spot> = all.iter().copied().filter(is_inner).collect();
    if inner.len() >= all.len() / 3 { inner } else { all }
}

/// The values that each of the ascending `shares` of `values` lie below. Reorders `values`, which must not be empty.
pub(super) fn percentiles<const N: usize>(values: &mut [f32], shares: [f32; N]) -> [f32; N] {
    let mut sorted = 0;
    shares.map(|share| {
        let rank = ((values.len() as f32 * share) as usize).min(values.len() - 1);
        let value = *values[sorted..].select_nth_unstable_by(rank - sorted, f32::total_cmp).1;
        sorted = rank;
        value
    })
}

/// Shares `weight` between the two bins nearest to `place`, which runs from 0 to 1 over the histogram.
pub(super) fn add_softly<const N: usize>(histogram: &mut [f32; N], place: f32, weight: f32) {
    let at = (place * N as f32 - 0.5).clamp(0.0, (N - 1) as f32);
    let bin = (at as usize).min(N - 2);
    histogram[bin] += weight * (1.0 - (at - bin as f32));
    histogram[bin + 1] += weight * (at - bin as f32);
}

/// [`add_softly`] for a histogram of angles, with `turns` from -1 to 1.
pub(super) fn add_round<const N: usize>(histogram: &mut [f32; N], turns: f32, weight: f32) {
    let at = (turns + 1.0) * N as f32;
    let bin = at as usize;
    histogram[bin % N] += weight * (1.0 - (at - bin as f32));
    histogram[(bin + 1) % N] += weight * (at - bin as f32);
}

/// Scaled to sum to one, unless empty.
pub(super) fn normalised<const N: usize>(histogram: [f32; N]) -> [f32; N] {
    let sum = histogram.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    histogram.map(|weight| weight / sum)
}
