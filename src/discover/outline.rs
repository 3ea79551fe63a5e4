//! Redraws a region's outline with colour. Depth alone loses an object's foot in the plane's noise, has holes at
//! grazing angles, and spills over edges.

use super::region::bounds;
use super::segment::OFF_PLANE;
use super::{Relief, Scene};
use crate::image::{Image, Spot, flood};

/// How far an outline may move outwards, as a share of the region's size, and at least in pixels.
const REACH_SHARE: f32 = 0.25;
const MIN_REACH_PX: usize = 5;
/// Colour's log-odds are held to this: a histogram of a few hundred pixels proves no more.
const MAX_COLOUR_EVIDENCE: f32 = 3.0;
/// Depth's log-odds run from a pixel on a plane to one well off it. Either can be outvoted by colour.
const DEPTH_EVIDENCE: [f32; 2] = [-1.5, 2.0];
/// Depth is undecided at this many standard deviations above a plane.
const EVEN_HEIGHT: f32 = 2.0;
/// Holes in depth are as often an object's shadow as its flank.
const HOLE_EVIDENCE: f32 = -0.7;

const BRIGHTNESS_BINS: usize = 8;
const TINT_BINS: usize = 16;

/// A histogram of colours, coarse in brightness and fine in tint.
pub(super) struct Palette([f32; BRIGHTNESS_BINS * TINT_BINS * TINT_BINS]);

impl Palette {
    pub fn of(colours: impl Iterator<Item = [u8; 3]>) -> Self {
        let (mut shares, mut count) = ([0.0; _], 0.0f32);
        for colour in colours {
            shares[Self::bin(colour)] += 1.0;
            count += 1.0;
        }
        Self(shares.map(|share| share / count.max(1.0)))
    }

    /// The share of colours that the two have in common.
    pub fn likeness(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| a.min(*b)).sum()
    }

    fn bin(colour: [u8; 3]) -> usize {
        let [red, green, blue] = colour.map(i32::from);
        let tint = |difference: i32| ((difference + 96) / 12).clamp(0, TINT_BINS as i32 - 1) as usize;
        let brightness = (red + 2 * green + blue) as usize * BRIGHTNESS_BINS / 1024;
        (brightness * TINT_BINS + tint(red - green)) * TINT_BINS + tint(blue - (red + green) / 2)
    }

    /// For each bin, the log-odds that a colour comes from this palette and not from `other`.
    fn log_odds(&self, other: &Self) -> Vec<f32> {
        const UNSEEN: f32 = 0.0005;
        let odds = |(a, b): (&f32, &f32)| if a == b { 0.0 } else { ((a + UNSEEN) / (b + UNSEEN)).ln() };
        self.0.iter().zip(&other.0).map(|pair| odds(pair).clamp(-MAX_COLOUR_EVIDENCE, MAX_COLOUR_EVIDENCE)).collect()
    }
}

/// The pixels of the object whose depth gave `core`, which are then marked in `taken`.
pub(super) fn redraw(core: &[Spot], scene: &Scene, relief: &Relief, taken: &mut Image<bool>) -> Vec<Spot> {
    let reach = MIN_REACH_PX.max((REACH_SHARE * (core.len() as f32).sqrt()) as usize);
    let [least, most] = bounds(core);
    let [left, top] = least.map(|at| at.saturating_sub(reach));
    let (right, bottom) = (scene.width().min(most[0] + reach + 1), scene.height().min(most[1] + reach + 1));
    let mut in_core = Image::new(right - left, bottom - top);
    for [x, y] in core {
        in_core.row_mut(y - top)[x - left] = true;
    }
    let evidence = weigh(core, &in_core, [left, top], scene, relief);
    let mut claim = |[x, y]: Spot| {
        let (column, row) = (x.wrapping_sub(left), y.wrapping_sub(top));
        let Some(in_core) = in_core.get(column, row) else { return false };
        let is_another_surface =
            !in_core && relief.nearness.row(y)[x] > 0.0 && relief.height.row(y)[x].abs() > OFF_PLANE;
        let belongs = !taken.row(y)[x] && !is_another_surface && neighbourhood_sum(&evidence, column, row) > 0.0;
        taken.row_mut(y)[x] |= belongs;
        belongs
    };
    let mut spots: Vec<Spot> = core.iter().copied().filter(|&spot| claim(spot)).collect();
    flood(&mut spots, |_, to| claim(to));
    spots
}

/// The log-odds that each pixel of the window at `corner` is the object's.
fn weigh(core: &[Spot], in_core: &Image<bool>, [left, top]: Spot, scene: &Scene, relief: &Relief) -> Image<f32> {
    let window = (0..in_core.height()).flat_map(|y| (0..in_core.width()).map(move |x| [x, y]));
    let surround = window.filter(|&[x, y]| !in_core.row(y)[x]).map(|[x, y]| [left + x, top + y]);
    let surround = surround.filter(|&[x, y]| relief.nearness.row(y)[x] > 0.0);
    let colour = |[x, y]: Spot| scene.colour.row(y)[x];
    let by_colour = Palette::of(core.iter().copied().map(colour)).log_odds(&Palette::of(surround.map(colour)));
    let mut evidence = Image::new(in_core.width(), in_core.height());
    for row in 0..in_core.height() {
        for (column, evidence) in evidence.row_mut(row).iter_mut().enumerate() {
            let (x, y) = (left + column, top + row);
            let height = relief.height.row(y)[x];
            let by_depth = match (in_core.row(row)[column], relief.nearness.row(y)[x] > 0.0) {
                (_, false) => HOLE_EVIDENCE,
                (true, _) => height.abs() - EVEN_HEIGHT,
                (false, _) if height > OFF_PLANE => 0.0,
                (false, _) => height - EVEN_HEIGHT,
            };
            *evidence = by_colour[Palette::bin(colour([x, y]))] + by_depth.clamp(DEPTH_EVIDENCE[0], DEPTH_EVIDENCE[1]);
        }
    }
    evidence
}

fn neighbourhood_sum(image: &Image<f32>, x: usize, y: usize) -> f32 {
    let columns = x.saturating_sub(1)..image.width().min(x + 2);
    (y.saturating_sub(1)..image.height().min(y + 2)).flat_map(|y| &image.row(y)[columns.clone()]).sum()
}
