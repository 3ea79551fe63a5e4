//! Averaging a value of every superpixel over those that are likely the same thing: along the flow, across a frame,
//! and wherever its colours recur.

use nalgebra::Vector2;

use super::mosaic::{Mosaic, Superpixel};
use super::words::{COLOUR, Word};

/// What a frame passes on to the next: the average spans about four frames each way.
const KEPT_A_FRAME: f32 = 0.75;
/// How far a thing's mean colour drifts between two frames' superpixels.
const DRIFT_OF_COLOUR: f32 = 20.0;
/// Neighbours further apart in colour than this are different things.
const EDGE_OF_COLOUR: f32 = 12.0;
/// All of a superpixel's neighbours together, if they are like it, beside itself.
const NEIGHBOURS_WEIGHT: f32 = 4.0;

/// A value for each superpixel of each frame.
pub(super) type Field = Vec<Vec<f32>>;

/// A sum of weighted values, and the sum of their weights.
type Sum = Vector2<f32>;

fn mean(sum: Sum) -> f32 {
    (sum.x / sum.y.max(f32::MIN_POSITIVE)).max(0.0)
}

fn likeness(a: &Superpixel, b: &Superpixel, reach: f32) -> f32 {
    (-(a.colour_apart(b) / reach).powi(2)).exp()
}

/// The mean along each superpixel's track, with each frame counting by its weight.
pub(super) fn along_flow(mosaics: &[Mosaic], values: &Field, weights: &[f32]) -> Field {
    let own = |frame: usize, number: usize| Sum::new(values[frame][number], 1.0) * weights[frame];
    let links = |frame: usize| {
        let (now, before) = (&mosaics[frame], &mosaics[frame - 1]);
        let contacts = now.origins.iter().enumerate().flat_map(|(number, all)| all.iter().map(move |it| (number, it)));
        contacts.map(|(number, it)| {
            let alike = likeness(&now.superpixels[number], &before.superpixels[it.other], DRIFT_OF_COLOUR);
            (number, it.other, KEPT_A_FRAME * it.share * alike)
        })
    };
    let mut past = Vec::from_iter(values.iter().map(|values| vec![Sum::zeros(); values.len()]));
    let mut future = past.clone();
    for frame in 1..mosaics.len() {
        for (number, origin, weight) in links(frame) {
            let passed = past[frame - 1][origin] + own(frame - 1, origin);
            past[frame][number] += passed * weight;
        }
    }
    for frame in (1..mosaics.len()).rev() {
        // Where several come from one, they share its vote.
        let mut claims = vec![0.0f32; values[frame - 1].len()];
        mosaics[frame].origins.iter().flatten().for_each(|it| claims[it.other] += it.share);
        for (number, origin, weight) in links(frame) {
            let passed = future[frame][number] + own(frame, number);
            future[frame - 1][origin] += passed * (weight / claims[origin].max(1.0));
        }
    }
    let averaged = |frame: usize| {
        (0..values[frame].len()).map(|n| mean(past[frame][n] + own(frame, n) + future[frame][n])).collect()
    };
    (0..values.len()).map(averaged).collect()
}

/// The mean with each superpixel's neighbours, up to edges of colour.
pub(super) fn across_frame(mosaic: &Mosaic, values: &[f32]) -> Vec<f32> {
    let averaged = |(number, own): (usize, &Superpixel)| {
        let around = mosaic.neighbours[number].iter().map(|it| {
            Sum::new(values[it.other], 1.0) * (it.share * likeness(own, &mosaic.superpixels[it.other], EDGE_OF_COLOUR))
        });
        mean(Sum::new(values[number], 1.0) + around.sum::<Sum>() * NEIGHBOURS_WEIGHT)
    };
    mosaic.superpixels.iter().enumerate().map(averaged).collect()
}

/// The mean that each superpixel's colours have anywhere in the frames within `reach` of its own.
pub(super) fn by_colour(mosaics: &[Mosaic], values: &Field, weights: &[f32], reach: usize) -> Field {
    fn colours(words: &[Word]) -> impl Iterator<Item = (usize, f32)> {
        words.iter().map(|word| (usize::from(word.index), word.count)).filter(|(index, _)| COLOUR.contains(index))
    }
    let mut sums = vec![vec![Sum::zeros(); COLOUR.end]; mosaics.len()];
    for (frame, sums) in sums.iter_mut().enumerate() {
        for (words, &value) in mosaics[frame].words.iter().zip(&values[frame]) {
            colours(words).for_each(|(colour, count)| sums[colour] += Sum::new(value, 1.0) * (count * weights[frame]));
        }
    }
    let averaged = |(frame, mosaic): (usize, &Mosaic)| {
        let near = &sums[frame.saturating_sub(reach)..(frame + reach + 1).min(sums.len())];
        let means = Vec::from_iter(COLOUR.map(|colour| mean(near.iter().map(|sums| sums[colour]).sum())));
        let of = |words| mean(colours(words).map(|(colour, count)| Sum::new(means[colour], 1.0) * count).sum());
        mosaic.words.iter().map(of).collect()
    };
    mosaics.iter().enumerate().map(averaged).collect()
}
