//! Corrects connectivity where it is known to fail: it joins things that touch, and it parts a mug's inside from its
//! outside. Creases tell the first apart, and colour or hollowness puts the second together.

use super::descriptor::percentiles;
use super::outline::Palette;
use super::region::bounds;
use super::{Region, Relief, Scene};
use crate::image::{Image, Spot, around, flood};

/// A crease is measured between points this far to either side of it.
const ARM_M: f32 = 0.01;
/// In arms: a right-angled crease bends by one to two.
const CREASE_BEND: f32 = 0.5;
/// A bend must also beat this many standard deviations of one reading.
const CREASE_NOISES: f32 = 7.0;
/// A piece stands alone if it shows this much surface: a matchbox's face. A smaller one is a knob or a handle.
const MIN_PIECE_M2: f32 = 0.002;
/// Pieces with this share of their colours in common are one object.
const SAME_PALETTE: f32 = 0.4;
/// Across half its width, a hollow surface typically bends by this share of that width.
const HOLLOW_BEND: f32 = 0.03;
/// A vessel's far wall is within this many widths of its near one, each being only half of what is seen.
const VESSEL_WIDTHS: f32 = 2.5;
/// Depth has holes this wide along an edge.
const GAP_PX: usize = 4;

/// `core`, cut along its concave creases.
pub(super) fn split(core: Vec<Spot>, scene: &Scene, relief: &Relief) -> Vec<Vec<Spot>> {
    let pixel_m = relief.pixel_m(&core, scene);
    let least_pixels = (MIN_PIECE_M2 / (pixel_m * pixel_m)) as usize;
    if core.len() < 2 * least_pixels {
        return vec![core];
    }
    let [[left, top], [right, bottom]] = bounds(&core);
    let mut free = Image::new(right + 1 - left, bottom + 1 - top);
    let arm_px = ((ARM_M / pixel_m) as usize).max(2);
    let (creases, smooth): (Vec<Spot>, Vec<Spot>) = core.iter().partition(|&&spot| is_crease(spot, arm_px, relief));
    let release =
        |free: &mut Image<bool>, spots: &[Spot]| spots.iter().for_each(|[x, y]| free.row_mut(y - top)[x - left] = true);
    let take = |free: &mut Image<bool>, [x, y]: Spot| {
        free.get(x.wrapping_sub(left), y.wrapping_sub(top)) == Some(true)
            && std::mem::take(&mut free.row_mut(y - top)[x - left])
    };
    release(&mut free, &smooth);
    let (mut pieces, mut scraps) = (Vec::new(), creases);
    for &seed in &smooth {
        if take(&mut free, seed) {
            let mut piece = vec![seed];
            flood(&mut piece, |_, to| take(&mut free, to));
            if piece.len() >= least_pixels { pieces.push(piece) } else { scraps.append(&mut piece) }
        }
    }
    if pieces.len() < 2 {
        return vec![core];
    }
    // Every piece grows a pixel at a time, so each scrap goes to the nearest.
    release(&mut free, &scraps);
    let mut grown = vec![0; pieces.len()];
    while pieces.iter().zip(&grown).any(|(piece, &grown)| grown < piece.len()) {
        for (piece, grown) in pieces.iter_mut().zip(&mut grown) {
            let front = piece[std::mem::replace(grown, piece.len())..].iter().flat_map(|&spot| around(spot, 1));
            let reached: Vec<Spot> = front.filter(|&spot| take(&mut free, spot)).collect();
            piece.extend(reached);
        }
    }
    pieces
}

/// Whether the surface bends away at `spot`, or may do so in a hole of the depth.
fn is_crease(spot: Spot, arm_px: usize, relief: &Relief) -> bool {
    let middle = relief.nearness.row(spot[1])[spot[0]];
    let ends @ [left, right, up, down] = around(spot, arm_px).map(|[x, y]| relief.nearness.get(x, y).unwrap_or(0.0));
    let least_bend = (CREASE_NOISES * relief.noise).max(CREASE_BEND * ARM_M * middle * middle);
    ends.contains(&0.0) || (left + right).max(up + down) - 2.0 * middle > least_bend
}

/// A core, as [`join`] judges it.
struct Piece {
    spots: Vec<Spot>,
    palette: Palette,
    depth_m: f32,
    width_m: f32,
    is_hollow: bool,
}

impl Piece {
    fn of(spots: Vec<Spot>, scene: &Scene, relief: &Relief) -> Self {
        let (pixel_m, width_px) = (relief.pixel_m(&spots, scene), (spots.len() as f32).sqrt());
        let (depth_m, width_m) = (pixel_m * scene.rays.focal_px, pixel_m * width_px);
        let is_hollow = Region::of(&spots).is_some_and(|region| {
            let nearness = |[x, y]: Spot| region.contains(x, y).then(|| relief.nearness.row(y)[x]);
            let bend = |&spot: &Spot| {
                let [left, right, ..] = around(spot, (width_px / 4.0) as usize).map(nearness);
                Some((left? + right? - 2.0 * nearness(spot)?) * depth_m * depth_m)
            };
            let mut bends_m: Vec<f32> = spots.iter().step_by(spots.len().div_ceil(100)).filter_map(bend).collect();
            bends_m.len() > 10 && percentiles(&mut bends_m, [0.5])[0] > HOLLOW_BEND * width_m
        });
        let palette = Palette::of(spots.iter().map(|&[x, y]| scene.colour.row(y)[x]));
        Self { spots, palette, depth_m, width_m, is_hollow }
    }

    /// Whether the smaller `piece`, which has `contacts` of its pixels near this one, is part of the same object.
    fn takes(&self, piece: &Self, contacts: usize) -> bool {
        let farther = if self.depth_m > piece.depth_m { self } else { piece };
        let apart_m = (self.depth_m - piece.depth_m).abs();
        // Two things in a row meet along less than a side.
        contacts as f32 > 0.5 * GAP_PX as f32 * (piece.spots.len() as f32).sqrt()
            && if farther.is_hollow {
                apart_m < VESSEL_WIDTHS * self.width_m
            } else {
                apart_m < self.width_m && self.palette.likeness(&piece.palette) > SAME_PALETTE
            }
    }
}

/// Joins each of `cores`, which come largest first, to a larger one that it adjoins, if they share their colours or the
/// farther is hollow, as the inside of a vessel is.
pub(super) fn join(cores: Vec<Vec<Spot>>, scene: &Scene, relief: &Relief) -> Vec<Vec<Spot>> {
    let mut owners: Image<u8> = Image::new(scene.width(), scene.height());
    let mut wholes: Vec<Piece> = Vec::new();
    for mut piece in cores.into_iter().map(|core| Piece::of(core, scene, relief)) {
        let mut contacts = vec![0; wholes.len() + 1];
        for [x, y] in piece.spots.iter().flat_map(|&spot| around(spot, GAP_PX)) {
            contacts[usize::from(owners.get(x, y).unwrap_or(0))] += 1;
        }
        let taker = wholes.iter().zip(&contacts[1..]).position(|(whole, &contacts)| whole.takes(&piece, contacts));
        piece.spots.iter().for_each(|&[x, y]| owners.row_mut(y)[x] = taker.unwrap_or(wholes.len()) as u8 + 1);
        match taker {
            Some(whole) => wholes[whole].spots.append(&mut piece.spots),
            None => wholes.push(piece),
        }
    }
    wholes.into_iter().map(|whole| whole.spots).collect()
}
