//! The features of a region's colours.

use std::f32::consts::{PI, TAU};

use nalgebra::Vector2;

use super::descriptor::{add_round, add_softly, normalised, percentiles};
use crate::image::{ColourImage, Spot, around, brightness, tint};

/// Together these tell a thing's main colour from its label or its highlight.
const SHARES: [f32; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
/// Below this saturation, hue is more the light's than the thing's.
const FULL_HUE_SATURATION: f32 = 0.3;

/// A sample of a region's pixels.
pub(super) struct Colours(pub Vec<[f32; 3]>);

impl Colours {
    /// From 0 to 1.
    pub fn mean(&self) -> [f32; 3] {
        [0, 1, 2].map(|channel| self.0.iter().map(|colour| colour[channel]).sum::<f32>() / (255 * self.0.len()) as f32)
    }

    /// Four bins a channel.
    pub fn rgb_histogram(&self) -> [f32; 64] {
        let mut histogram = [0.0; 64];
        for colour in &self.0 {
            let [red, green, blue] = colour.map(|level| level as usize / 64);
            histogram[16 * red + 4 * green + blue] += 1.0;
        }
        normalised(histogram)
    }

    /// Each pixel counts by how colourful it is, so a grey thing's histogram is nearly empty.
    pub fn hue_histogram(&self) -> [f32; 24] {
        let mut histogram = [0.0; 24];
        for colour @ [red, green, blue] in &self.0 {
            let hue = (3f32.sqrt() * (green - blue)).atan2(2.0 * red - green - blue);
            add_round(&mut histogram, hue / TAU, (saturation(colour) / FULL_HUE_SATURATION).min(1.0).powi(2));
        }
        histogram.map(|weight| weight / self.0.len() as f32)
    }

    pub fn saturation_histogram(&self) -> [f32; 8] {
        let mut histogram = [0.0; 8];
        self.0.iter().for_each(|colour| add_softly(&mut histogram, saturation(colour), 1.0));
        normalised(histogram)
    }

    /// Percentiles of the logarithm of brightness, and of each axis of [`tint`].
    pub fn percentiles(&self) -> [[f32; 5]; 3] {
        let of = |value: fn(&[f32; 3]) -> f32| percentiles(&mut self.0.iter().map(value).collect::<Vec<_>>(), SHARES);
        [of(brightness).map(f32::ln), of(|colour| tint(colour).x), of(|colour| tint(colour).y)]
    }

    /// The mean direction of the tints, which is as long as they are strong and alike.
    pub fn mean_hue(&self) -> [f32; 2] {
        let directions = self.0.iter().map(tint).map(|tint| tint / tint.norm().max(FULL_HUE_SATURATION));
        (directions.sum::<Vector2<f32>>() / self.0.len() as f32).into()
    }
}

/// The histogram of the gradients' directions, in the channel that changes most at each of `spots`; and percentiles
/// of the logarithm of their strength relative to the brightness.
pub(super) fn gradients(image: &ColourImage, spots: &[Spot], reach_px: usize) -> ([f32; 9], [f32; 3]) {
    let (mut histogram, mut strengths) = ([0.0; 9], Vec::with_capacity(spots.len()));
    for &spot in spots {
        let middle = image.row(spot[1])[spot[0]];
        let [left, right, up, down] =
            around(spot, reach_px).map(|[x, y]| image.get(x, y).unwrap_or(middle).map(f32::from));
        let slopes = [0, 1, 2].map(|channel| [right[channel] - left[channel], down[channel] - up[channel]]);
        let squared = |[x, y]: [f32; 2]| x * x + y * y;
        let slope =
            slopes.into_iter().fold([0.0; 2], |best, slope| if squared(slope) > squared(best) { slope } else { best });
        let strength = squared(slope).sqrt();
        add_round(&mut histogram, slope[1].atan2(slope[0]) / PI, strength);
        strengths.push((strength + 4.0) / brightness(&middle.map(f32::from)));
    }
    (normalised(histogram), percentiles(&mut strengths, [0.25, 0.5, 0.85]).map(f32::ln))
}

fn saturation(colour @ [red, green, blue]: &[f32; 3]) -> f32 {
    let (most, least) = (red.max(*green).max(*blue), red.min(*green).min(*blue));
    (most - least) / brightness(colour)
}
