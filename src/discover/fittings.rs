//! Picks painted fittings off the structure that carries them: handwheels and levers off a run of pipes. Depth joins
//! them to it, but their colour doesn't.

use nalgebra::Vector2;

use super::descriptor::percentiles;
use super::region::MIN_PIXELS;
use super::segment::OFF_PLANE;
use super::{Relief, Scene};
use crate::image::{Image, Spot, flood, tint};

/// A fitting's tint is this far from the structure's: more than dirt and coloured light explain.
const STRIKING_TINT: f32 = 0.35;
/// One coat of paint stays this close to its mean tint, in light and in shade.
const SAME_TINT: f32 = 0.25;
/// The paper's step between neighbours. Colour does the separating here.
const STEP_M: f32 = 0.04;
/// Enough pixels to find the structure's usual tint.
const SAMPLE_PIXELS: usize = 200;

/// The patches of striking colour that start on `structure`, which are then marked in `taken`.
pub(super) fn fittings(structure: &[Spot], scene: &Scene, relief: &Relief, taken: &mut Image<bool>) -> Vec<Vec<Spot>> {
    let tint = |[x, y]: Spot| tint(&scene.colour.row(y)[x].map(f32::from));
    let sample = structure.iter().step_by(structure.len().div_ceil(SAMPLE_PIXELS));
    let usual = Vector2::from_fn(|axis, _| {
        percentiles(&mut sample.clone().map(|&spot| tint(spot)[axis]).collect::<Vec<_>>(), [0.5])[0]
    });
    let is_striking =
        |tint: Vector2<f32>, margin: f32| (tint - usual).norm_squared() > (margin * STRIKING_TINT).powi(2);
    let mut found = Vec::new();
    // A seed must be more striking than the rest, or it would be a blend at an edge. Any fitting holds many seeds.
    for &seed in structure.iter().step_by(4).filter(|&&seed| is_striking(tint(seed), 1.3)) {
        if std::mem::replace(&mut taken.row_mut(seed[1])[seed[0]], true) {
            continue;
        }
        let (mut spots, mut mean, mut count) = (vec![seed], tint(seed), 1.0);
        flood(&mut spots, |from, to @ [x, y]| {
            if taken.get(x, y) != Some(false) {
                return false;
            }
            let (here, there, tint) = (relief.nearness.row(from[1])[from[0]], relief.nearness.row(y)[x], tint(to));
            let joins = relief.height.row(y)[x].abs() > OFF_PLANE
                && relief.is_continuous(here, there, STEP_M)
                && is_striking(tint, 1.0)
                && (tint - mean).norm_squared() < SAME_TINT.powi(2);
            if joins {
                count += 1.0;
                mean += (tint - mean) / count;
                taken.row_mut(y)[x] = true;
            }
            joins
        });
        if spots.len() >= MIN_PIXELS {
            found.push(spots);
        }
    }
    found
}
