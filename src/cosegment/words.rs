//! What a superpixel shows, as a bag of words: its pixels' colours, their texture, and how much it stands out.

use std::ops::Range;

use crate::image::{brightness, tint};

const BRIGHTNESS_BINS: usize = 6;
const TINT_BINS: usize = 7;
/// Steps between a pixel's neighbours, in grey levels, each about twice the last.
const SLOPE_EDGES: [u32; 5] = [4, 9, 20, 45, 100];
const DIRECTIONS: usize = 3;
/// Beside one colour word. Texture changes with blur and distance.
const TEXTURE_WEIGHT: f32 = 0.5;
/// A black car and a white one are more alike than the black one and the road.
const SALIENCY_WEIGHT: f32 = 3.0;
/// What moves as one is one thing in any colours, but what stands out by its colour is told from others by it. So its
/// colour counts this many times more, which also lets small parts pay for a class.
const RARE_COLOUR_WEIGHT: f32 = 4.0;
/// Below the first a superpixel is all background, and above the second all thing.
const SALIENCY_SPAN: (f32, f32) = (0.2, 0.6);

pub(super) const COLOUR: Range<usize> = 0..BRIGHTNESS_BINS * TINT_BINS * TINT_BINS;
pub(super) const TEXTURE: Range<usize> = COLOUR.end..COLOUR.end + (SLOPE_EDGES.len() + 1) * DIRECTIONS;
/// Two words: part of the background, and standing out from it.
pub(super) const SALIENCY: Range<usize> = TEXTURE.end..TEXTURE.end + 2;
/// A class has a distribution over each of these.
pub(super) const VOCABULARIES: [Range<usize>; 3] = [COLOUR, TEXTURE, SALIENCY];

/// A word, and how many times it counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub index: u16,
    pub count: f32,
}

/// Bins of tint are narrow near grey, where most of the world's colours lie.
pub(super) fn colour_word(pixel: [u8; 3]) -> usize {
    const TINT_EDGES: [f32; TINT_BINS - 1] = [-0.4, -0.17, -0.05, 0.05, 0.17, 0.4];
    const BRIGHTNESS_EDGES: [f32; BRIGHTNESS_BINS - 1] = [50.0, 80.0, 120.0, 165.0, 215.0];
    let bin = |edges: &[f32], value: f32| edges.iter().filter(|&&edge| value > edge).count();
    let colour = pixel.map(f32::from);
    let tint = tint(&colour);
    (bin(&BRIGHTNESS_EDGES, brightness(&colour)) * TINT_BINS + bin(&TINT_EDGES, tint.x)) * TINT_BINS
        + bin(&TINT_EDGES, tint.y)
}

/// From the steps in grey across and down a pixel: how steep, and whether upright, level or slanting.
pub(super) fn texture_word(across: u8, down: u8) -> usize {
    let (across, down) = (u32::from(across), u32::from(down));
    let slope = SLOPE_EDGES.iter().filter(|&&edge| across + down > edge).count();
    let direction = if slope == 0 { 0 } else { usize::from(across > 2 * down) + 2 * usize::from(down > 2 * across) };
    TEXTURE.start + slope * DIRECTIONS + direction
}

/// The bag of a superpixel with the colour and texture words `looks`, and a `saliency` from 0 to 1 of which
/// `colour_share` comes of colour.
pub(super) fn bag(looks: &[Word], saliency: f32, colour_share: f32) -> impl Iterator<Item = Word> {
    let (background, thing) = SALIENCY_SPAN;
    let stands_out = ((saliency - background) / (thing - background)).clamp(0.0, 1.0);
    let colour_weight = 1.0 + RARE_COLOUR_WEIGHT * colour_share * stands_out;
    let weight = move |word: &Word| if COLOUR.contains(&word.index.into()) { colour_weight } else { TEXTURE_WEIGHT };
    let salient = [1.0 - stands_out, stands_out].into_iter().zip(SALIENCY.start as u16..);
    let looks = looks.iter().map(move |word| Word { count: word.count * weight(word), ..*word });
    looks.chain(salient.map(|(share, index)| Word { index, count: share * SALIENCY_WEIGHT }))
}
