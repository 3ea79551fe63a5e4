//! What tells a whole object from a scrap of background. No cue depends on size or colour, so that what is learnt
//! from mugs on a bench holds for lamps on a panel.

use super::outline::Palette;
use super::segment::OFF_PLANE;
use super::{Region, Relief, Scene};
use crate::image::{Spot, around};

pub(super) const CUE_COUNT: usize = 8;
/// Past the pixels in which an edge mixes its two sides.
const LOOK_OUT_PX: usize = 3;
/// A step in depth that is a real edge, in standard deviations.
const EDGE_NOISES: f32 = 4.0;

/// What lies just outside a point of the outline.
enum Beyond {
    Border,
    /// Something nearer, which hides part of the region.
    Occluder,
    /// More of the same surface: the region was cut from it.
    Continuation,
    /// A plane, something further off, or a shadow in the depth.
    Clear,
}

pub(super) fn cues(region: &Region, scene: &Scene, relief: &Relief) -> [f32; CUE_COUNT] {
    let colour = |[x, y]: Spot| scene.colour.get(x, y);
    let (mut beyond, mut outside, mut contrast) = ([0.0f32; 4], Vec::new(), 0.0);
    for spot in region.spots() {
        for (side, [x, y]) in around(spot, 1).into_iter().enumerate() {
            if !region.contains(x, y) {
                let (out, within) = (around(spot, LOOK_OUT_PX)[side], around(spot, 1)[side ^ 1]);
                beyond[Beyond::of(spot, out, relief) as usize] += 1.0;
                outside.extend(colour(out));
                contrast += colour(out).zip(colour(within)).map_or(0.0, |(a, b)| f32::from(differ(a, b)));
            }
        }
    }
    let (outline, area) = (beyond.iter().sum::<f32>(), region.area() as f32);
    let is_behind = |&[x, y]: &Spot| relief.nearness.row(y)[x] > 0.0 && relief.height.row(y)[x] < -OFF_PLANE;
    let rect = region.rect();
    [
        beyond[Beyond::Border as usize] / outline,
        beyond[Beyond::Occluder as usize] / outline,
        beyond[Beyond::Continuation as usize] / outline,
        beyond[Beyond::Clear as usize] / outline,
        contrast / outline,
        Palette::of(region.spots().filter_map(colour)).likeness(&Palette::of(outside.into_iter())),
        region.spots().filter(is_behind).count() as f32 / area,
        (rect.width.min(rect.height) / rect.width.max(rect.height)) as f32,
    ]
}

/// Whether two colours differ by more than a camera's noise and gentle shading.
fn differ(a: [u8; 3], b: [u8; 3]) -> bool {
    (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 16)
}

impl Beyond {
    fn of([x, y]: Spot, [out_x, out_y]: Spot, relief: &Relief) -> Self {
        let Some(there) = relief.nearness.get(out_x, out_y) else { return Self::Border };
        let here = relief.nearness.row(y)[x];
        let step = (there - here) / relief.noise;
        if here == 0.0 || there == 0.0 || step < -EDGE_NOISES {
            Self::Clear
        } else if step > EDGE_NOISES {
            Self::Occluder
        } else if relief.height.row(out_y)[out_x].abs() > OFF_PLANE {
            Self::Continuation
        } else {
            Self::Clear
        }
    }
}
