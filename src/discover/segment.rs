//! Cuts what stands off the planes into regions, by 3D connectivity.

use super::fittings::fittings;
use super::outline::redraw;
use super::region::{MIN_PIXELS, bounds};
use super::touching::{join, split};
use super::{Region, Relief, Scene};
use crate::image::{Image, Spot, flood};

/// The working range, unless the user gives another. Beyond it a consumer sensor's noise hides small things.
pub const DEFAULT_RANGE_M: f64 = 2.0;
/// In standard deviations: a pixel further than this from every plane is part of something.
pub(super) const OFF_PLANE: f32 = 3.0;
/// Noise alone makes blobs just past [`OFF_PLANE`], but a tenth of such a blob never gets this far.
const CLEARLY_OFF_PLANE: f32 = 4.5;
/// Neighbours are one surface up to this step in depth, plus the noise. The paper's 4 cm would join a
/// handwheel to its valve.
const STEP_M: f32 = 0.012;
/// Anything longer is structure, such as a pipe run or a shelf.
const MAX_SIDE_M: f32 = 0.6;
/// A thing that meets the picture's border along this share of its width goes on beyond it.
const MAX_BORDER_SHARE: f32 = 0.15;
/// The largest this many regions of a picture are kept, which bounds the work on it.
pub const MAX_REGIONS: usize = 128;

/// The candidate objects within `range_m`. No two share a pixel.
pub fn segment(scene: &Scene, relief: &Relief, range_m: f64) -> Vec<Region> {
    let is_whole = |core: &Vec<Spot>| is_whole(core, scene, relief);
    let (mut loose, structures): (Vec<_>, Vec<_>) = connected(relief, range_m).into_iter().partition(is_whole);
    let mut taken = Image::new(scene.width(), scene.height());
    let mut cores: Vec<_> =
        structures.iter().flat_map(|structure| fittings(structure, scene, relief, &mut taken)).collect();
    cores.retain(is_whole);
    loose.iter_mut().for_each(|core| core.retain(|&[x, y]| !taken.row(y)[x]));
    loose.retain(|core| core.len() >= MIN_PIXELS / 2);
    cores.extend(loose.into_iter().flat_map(|core| split(core, scene, relief)));
    cores.sort_by_key(|core| std::cmp::Reverse(core.len()));
    cores.truncate(MAX_REGIONS);
    taken.pixels_mut().fill(false);
    join(cores, scene, relief).iter().filter_map(|core| Region::of(&redraw(core, scene, relief, &mut taken))).collect()
}

fn connected(relief: &Relief, range_m: f64) -> Vec<Vec<Spot>> {
    let (width, height, least_nearness) = (relief.height.width(), relief.height.height(), range_m.recip() as f32);
    let mut free = Image::new(width, height);
    for ((free, nearness), height) in
        free.pixels_mut().iter_mut().zip(relief.nearness.pixels()).zip(relief.height.pixels())
    {
        *free = (*nearness > least_nearness) & (height.abs() > OFF_PLANE);
    }
    let nearness = |[x, y]: Spot| relief.nearness.row(y)[x];
    let (mut cores, mut spots) = (Vec::new(), Vec::new());
    for y in 0..height {
        let mut x = 0;
        while let Some(skipped) = free.row(y)[x..].iter().position(|&free| free) {
            x += skipped;
            free.row_mut(y)[x] = false;
            spots.clear();
            spots.push([x, y]);
            flood(&mut spots, |from, to @ [x, y]| {
                let joins = free.get(x, y) == Some(true) && relief.is_continuous(nearness(from), nearness(to), STEP_M);
                if joins {
                    free.row_mut(y)[x] = false;
                }
                joins
            });
            let clearly_off = spots.iter().filter(|&&[x, y]| relief.height.row(y)[x].abs() > CLEARLY_OFF_PLANE);
            if spots.len() >= MIN_PIXELS / 2 && clearly_off.count() > spots.len() / 10 {
                cores.push(spots.clone());
            }
        }
    }
    cores
}

/// Whether `core` could be all of an object: not a piece of structure, and not cut off by the picture's border.
fn is_whole(core: &[Spot], scene: &Scene, relief: &Relief) -> bool {
    let [[left, top], [right, bottom]] = bounds(core);
    let (width, height) = ((right + 1 - left) as f32, (bottom + 1 - top) as f32);
    let on_border =
        core.iter().filter(|&&[x, y]| x == 0 || y == 0 || x + 1 == scene.width() || y + 1 == scene.height());
    width.max(height) * relief.pixel_m(core, scene) < MAX_SIDE_M
        && (on_border.count() as f32) < MAX_BORDER_SHARE * (core.len() as f32).sqrt()
}
