//! How fit a picture is to teach from.

use crate::image::ColourImage;

/// Pictures are judged on about this many rows and as many columns.
const LINES: usize = 60;
/// An edge is a change of this many grey levels, well above noise, within [`EDGE_PX`] pixels.
const MIN_EDGE: u8 = 40;
const EDGE_PX: usize = 7;
/// Fewer edges than this say nothing of blur.
const MIN_EDGES: usize = 50;
/// A sensor clips at about this level.
const CLIPPED: u8 = 250;

pub(super) struct Quality {
    /// The share of an edge's rise that its steepest pixel takes, along the more blurred axis: about 0.6 in a crisp
    /// picture, and 0.2 in a smeared one.
    pub sharpness: f64,
    /// The share of the picture's middle that is burnt out.
    pub clipped_share: f64,
    /// The mean grey level there.
    pub brightness: f64,
}

impl Quality {
    pub fn of(image: &ColourImage) -> Self {
        let (width, height) = (image.width(), image.height());
        let every = |length: usize| (0..length).step_by((length / LINES).max(1));
        let rows = every(height).map(|y| image.row(y).iter().map(|pixel| pixel[1]).collect());
        let columns = every(width).map(|x| (0..height).map(|y| image.row(y)[x][1]).collect());
        let middle = |length: usize| every(length).filter(move |along| (length / 6..length * 5 / 6).contains(along));
        let pixels: Vec<_> = middle(height).flat_map(|y| middle(width).map(move |x| image.row(y)[x])).collect();
        let mean = |value: fn(&[u8; 3]) -> f64| pixels.iter().map(value).sum::<f64>() / pixels.len().max(1) as f64;
        Self {
            sharpness: steepness(rows).min(steepness(columns)),
            clipped_share: mean(|pixel| pixel.iter().all(|&level| level >= CLIPPED).into()),
            brightness: mean(|pixel| pixel.iter().copied().max().unwrap_or(0).into()),
        }
    }
}

fn steepness(lines: impl Iterator<Item = Vec<u8>>) -> f64 {
    let (mut steepest, mut rise, mut edges) = (0u64, 0u64, 0);
    for line in lines {
        for window in line.windows(EDGE_PX) {
            let change = window[0].abs_diff(window[EDGE_PX - 1]);
            if change >= MIN_EDGE {
                let step = window.windows(2).map(|pair| pair[0].abs_diff(pair[1])).max().unwrap_or(0);
                (steepest, rise, edges) = (steepest + u64::from(step.min(change)), rise + u64::from(change), edges + 1);
            }
        }
    }
    if edges < MIN_EDGES { 0.5 } else { steepest as f64 / rise as f64 }
}
