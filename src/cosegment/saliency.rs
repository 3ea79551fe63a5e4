//! How much each superpixel stands out from the background: by moving on its own or, where nothing clearly does, by
//! a colour that the picture's border lacks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::mosaic::{Mosaic, Motion, Superpixel};
use super::smoothing::{Field, across_frame, along_flow, by_colour};
use crate::geometry::quantile;

/// Slower than this against the background, motion may be parallax or an error of the flow.
const CLEAR_SPEED_PX: f32 = 1.0;
/// A shift that removes this share of the camera's mismatch is beyond doubt.
const CLEAR_GAIN: f32 = 0.4;
/// Trust in a frame's motion falls by a factor of e when this share of its border moves: then the camera's motion is
/// wrong, or the background is water.
const RESTLESS_BORDER: f32 = 0.05;
/// Never quite none, so that a shot of such frames still has an average.
const MIN_TRUST: f32 = 1e-4;
/// With this much trusted motion in a shot, motion and colour count alike. One thing that clearly moves gives 0.4.
const EVEN_MOTION: f32 = 0.1;
/// A colour with this share of its superpixels at the border is likelier the background's. A seventh of all are.
const COMMON_AT_BORDER: f32 = 0.04;
/// A smaller step of colour between neighbours is shading.
const SHADING_STEP: f32 = 4.0;
/// People film what they care about near the middle: saliency falls by so many factors of e to the middle of an edge.
const OFF_CENTRE: f32 = 1.5;
/// How much a rare colour adds to motion, which counts one in the middle.
const RARE_AND_MOVING: f32 = 0.5;
/// Frames each way over which a colour is taken to mean the same thing.
const COLOUR_REACH: usize = 20;
/// Rounds of averaging with neighbours, which fill the blank middle of a thing.
const FILLING_ROUNDS: usize = 3;
/// Peaks below these are noise, and aren't stretched: of motion, of the sum of steps in colour, of rarity, and of the
/// result.
const NOISE: Noise = Noise { motion: 0.1, steps: 10.0, rarity: 0.05, saliency: 0.2 };

struct Noise {
    motion: f32,
    steps: f32,
    rarity: f32,
    saliency: f32,
}

pub(super) struct Saliency {
    /// From 0 to 1, for every superpixel of every frame.
    pub values: Field,
    /// From 0 where they come of motion, to 1 where they come of colour.
    pub colour_share: f32,
}

pub(super) fn saliency(mosaics: &[Mosaic]) -> Saliency {
    let mut moving = field(mosaics, moves);
    let trusts = Vec::from_iter(mosaics.iter().zip(&moving).map(|(mosaic, moving)| trust(mosaic, moving)));
    let rare = rare_colours(mosaics);
    for ((mosaic, moving), rare) in mosaics.iter().zip(&mut moving).zip(&rare) {
        for ((superpixel, moving), rare) in mosaic.superpixels.iter().zip(moving).zip(rare) {
            *moving *= (centrality(mosaic, superpixel) + RARE_AND_MOVING * rare) / (1.0 + RARE_AND_MOVING);
        }
    }
    let mut values = along_flow(mosaics, &moving, &trusts);
    let motion =
        values.iter().zip(&trusts).map(|(values, trust)| trust * peak(values)).sum::<f32>() / values.len() as f32;
    let colour_share = 1.0 / (1.0 + (motion / EVEN_MOTION).powi(4));
    for (values, rare) in values.iter_mut().zip(along_flow(mosaics, &rare, &vec![1.0; mosaics.len()])) {
        stretch(values, NOISE.motion);
        values.iter_mut().zip(rare).for_each(|(value, rare)| *value += colour_share * (rare - *value));
    }
    let usual = by_colour(mosaics, &values, &trusts, COLOUR_REACH);
    for ((mosaic, values), usual) in mosaics.iter().zip(&mut values).zip(usual) {
        values.iter_mut().zip(usual).for_each(|(value, usual)| *value = (*value * usual).sqrt());
        (0..FILLING_ROUNDS).for_each(|_| *values = across_frame(mosaic, values));
        stretch(values, NOISE.saliency);
    }
    Saliency { values, colour_share }
}

fn field(mosaics: &[Mosaic], value: impl Fn(&Superpixel) -> f32) -> Field {
    mosaics.iter().map(|mosaic| mosaic.superpixels.iter().map(&value).collect()).collect()
}

/// How sure it is that a superpixel moves on its own, both into its frame and out of it.
fn moves(superpixel: &Superpixel) -> f32 {
    let sureness = |motion: &Motion| {
        let speed = motion.own.norm_squared();
        speed / (speed + CLEAR_SPEED_PX.powi(2)) * (motion.gain / CLEAR_GAIN).min(1.0)
    };
    superpixel.motion.iter().flatten().map(sureness).reduce(f32::min).unwrap_or(0.0)
}

fn trust(mosaic: &Mosaic, moving: &[f32]) -> f32 {
    let border = || mosaic.superpixels.iter().zip(moving).filter(|(it, _)| it.is_at_border).map(|(_, moving)| moving);
    (-border().sum::<f32>() / border().count().max(1) as f32 / RESTLESS_BORDER).exp() + MIN_TRUST
}

fn centrality(mosaic: &Mosaic, superpixel: &Superpixel) -> f32 {
    let off = |along: f32, length: usize| (2.0 * along / length as f32 - 1.0).powi(2);
    (-OFF_CENTRE * (off(superpixel.centre.x, mosaic.map.width()) + off(superpixel.centre.y, mosaic.map.height()))).exp()
}

/// High for a colour that is seldom at the border, inside an edge, near the middle.
fn rare_colours(mosaics: &[Mosaic]) -> Field {
    let at_border = field(mosaics, |superpixel| superpixel.is_at_border.into());
    let mut values = by_colour(mosaics, &at_border, &vec![1.0; mosaics.len()], mosaics.len());
    for (mosaic, values) in mosaics.iter().zip(&mut values) {
        let mut enclosed = from_border(mosaic);
        stretch(&mut enclosed, NOISE.steps);
        for ((superpixel, value), enclosed) in mosaic.superpixels.iter().zip(values.iter_mut()).zip(enclosed) {
            *value = (-*value / COMMON_AT_BORDER).exp() * enclosed * centrality(mosaic, superpixel);
        }
        stretch(values, NOISE.rarity);
    }
    values
}

/// What the smallest thing of interest reaches: it covers a fiftieth of the picture.
fn peak(values: &[f32]) -> f32 {
    quantile(&mut Vec::from_iter(values.iter().copied().map(f64::from)), 0.98).unwrap_or(0.0) as f32
}

/// Scales the peak to one, unless it is below `noise`.
fn stretch(values: &mut [f32], noise: f32) {
    let peak = peak(values).max(noise);
    values.iter_mut().for_each(|value| *value = (*value / peak).min(1.0));
}

/// The least sum of steps in colour from the picture's border to each superpixel.
fn from_border(mosaic: &Mosaic) -> Vec<f32> {
    let all = &mosaic.superpixels;
    let mut distances = Vec::from_iter(all.iter().map(|it| if it.is_at_border { 0.0 } else { f32::MAX }));
    // The bits of floats that aren't negative sort as the floats do.
    let border = (0..all.len()).filter(|&n| all[n].is_at_border);
    let mut queue = BinaryHeap::from_iter(border.map(|n| Reverse((distances[n].to_bits(), n))));
    while let Some(Reverse((bits, from))) = queue.pop() {
        if bits != distances[from].to_bits() {
            continue;
        }
        for to in mosaic.neighbours[from].iter().map(|contact| contact.other) {
            let distance = distances[from] + (all[from].colour_apart(&all[to]) - SHADING_STEP).max(0.0);
            if distance < distances[to] {
                distances[to] = distance;
                queue.push(Reverse((distance.to_bits(), to)));
            }
        }
    }
    distances
}
