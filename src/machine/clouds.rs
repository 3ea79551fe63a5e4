//! Detections lifted to 3D and gathered over time, one cloud for each thing seen.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::look::{Look, Sight};
use super::sighting::{Gauge, Sighting};
use super::{Class, Estimate};
use crate::geometry::{Isometry, Point};
use crate::image::Rect;
use crate::sensor::Camera;

/// Several times the parts that fit in one view.
const MAX_CLOUDS: usize = 1024;
/// A weaker detection may add to a cloud but not start one.
const SEED_SCORE: f64 = 0.25;
/// χ² with three degrees of freedom: a sighting this far from a cloud is something else.
const JOIN_GATE: f64 = 12.0;
/// Each look that could have seen a cloud leaves this share of the earlier ones' weight.
const MEMORY: f64 = 0.85;

/// The sightings of one thing, summed up.
#[derive(Clone, Debug)]
pub(super) struct Cloud<Anchor> {
    pub class: usize,
    pub estimate: Estimate,
    /// What the last sighting's pose hung on.
    pub anchor: Anchor,
    hits: f64,
    chances: f64,
}

impl<Anchor> Cloud<Anchor> {
    /// From 0 to 1: its mean score in the looks that could have seen it, less while those are few.
    pub fn strength(&self) -> f64 {
        self.hits / (self.chances + 0.4)
    }

    fn count(&mut self, score: f64) {
        self.hits = self.hits * MEMORY + score;
        self.chances = self.chances * MEMORY + 1.0;
    }

    fn is_plain_in(&self, look: &Look, camera: &Camera, class: &Class, searched: Option<&[Rect]>) -> bool {
        let centre =
            look.world_from_camera.inverse_transform_point(&self.estimate.position) / look.gauge.units_per_metre;
        let side_px = class.size_m * camera.focal_px() / centre.z;
        camera.project(&centre).is_some_and(|pixel| {
            matches!(
                look.sight_of(camera, Rect::around(pixel, side_px, side_px), centre.z, class.size_m),
                Sight::Plain(_)
            ) && searched.is_none_or(|rects| rects.iter().any(|rect| rect.contains(&pixel)))
        })
    }

    /// Allows for the drift of a tracker that moved from `before` to `after`, so that the newest
    /// sightings count most.
    pub fn age(&mut self, before: &Isometry, after: &Isometry, gauge: Gauge) {
        let eye = after * Point::origin();
        let (range, travel) = ((self.estimate.position - eye).norm(), (eye - before * Point::origin()).norm());
        let turn_rad = before.rotation.angle_to(&after.rotation).min(0.2);
        let drifted = self.estimate.widened(gauge.drift * travel + range * (0.0005 + 0.01 * turn_rad));
        // Stretching stops at a tenth of the range, or a cloud out of sight would come to fit anything.
        let room = (0.1 * range - drifted.sigma_bound()).max(0.0);
        self.estimate = drifted.stretched(&eye, room.min(gauge.warp * range));
    }
}

/// One look's findings.
pub(super) struct Findings<'a> {
    pub look: &'a Look,
    pub sightings: &'a [Sighting],
    /// The only boxes that the detector tried, if it didn't try everywhere.
    pub searched: Option<&'a [Rect]>,
}

/// Adds each sighting to its cloud or starts one, and weakens the clouds that should have been seen.
pub(super) fn gather<Anchor: Copy>(
    clouds: &mut Vec<Cloud<Anchor>>,
    findings: &Findings,
    anchor: Anchor,
    camera: &Camera,
    classes: &[Class],
) {
    let boxed =
        |(c, cloud): (usize, &Cloud<Anchor>)| Some(GeomWithData::new(Rectangle::from_aabb(reach(&cloud.estimate)?), c));
    let (tree, mut pairs) = (RTree::bulk_load(clouds.iter().enumerate().filter_map(boxed).collect()), Vec::new());
    for (s, sighting) in findings.sightings.iter().enumerate() {
        let near = reach(&sighting.estimate).into_iter().flat_map(|reach| tree.locate_in_envelope_intersecting(reach));
        let near =
            near.map(|entry| (entry.data, &clouds[entry.data])).filter(|(_, cloud)| cloud.class == sighting.class);
        for (c, mismatch) in near
            .map(|(c, cloud)| (c, cloud.estimate.mismatch(&sighting.estimate)))
            .filter(|&(_, mismatch)| mismatch < JOIN_GATE)
        {
            // Sure detections and established clouds pair first, so that duplicates starve.
            pairs.push((mismatch - 6.0 * (sighting.score + clouds[c].strength()), s, c));
        }
    }
    let mut has_neighbour = vec![false; findings.sightings.len()];
    pairs.iter().for_each(|&(_, s, _)| has_neighbour[s] = true);
    let mut sighting_of = vec![None; clouds.len()];
    let mut joined = vec![false; findings.sightings.len()];
    for (_, s, c) in pair_greedily(pairs, joined.len(), clouds.len()) {
        (joined[s], sighting_of[c]) = (true, Some(&findings.sightings[s]));
    }
    for (cloud, sighting) in clouds.iter_mut().zip(sighting_of) {
        if let Some(sighting) = sighting {
            cloud.count(sighting.score);
            (cloud.estimate, cloud.anchor) = (cloud.estimate.fused(&sighting.estimate), anchor);
        } else if cloud.is_plain_in(findings.look, camera, &classes[cloud.class], findings.searched) {
            cloud.count(0.0);
        }
    }
    clouds.retain(|cloud| cloud.strength() > 0.1);
    for (s, &Sighting { class, estimate, score }) in findings.sightings.iter().enumerate() {
        if !joined[s] && score >= SEED_SCORE * if has_neighbour[s] { 1.5 } else { 1.0 } {
            clouds.push(Cloud { class, estimate, anchor, hits: score, chances: 1.0 });
        }
    }
    if clouds.len() > MAX_CLOUDS {
        // Clouds long out of sight have grown vague, and go first.
        clouds.sort_by(|a, b| {
            (a.estimate.sigma_bound() / a.strength()).total_cmp(&(b.estimate.sigma_bound() / b.strength()))
        });
        clouds.truncate(MAX_CLOUDS);
    }
}

/// A box such that two estimates can be within the gate only if theirs meet. `None` if it isn't finite.
fn reach(estimate: &Estimate) -> Option<AABB<[f64; 3]>> {
    let half = estimate.covariance.diagonal().map(|variance| (JOIN_GATE * variance).sqrt());
    let [low, high] = [estimate.position - half, estimate.position + half];
    (high - low).norm().is_finite().then(|| AABB::from_corners(low.into(), high.into()))
}

/// Takes `(cost, left, right)` pairs cheapest first, using each left and each right index once.
pub(super) fn pair_greedily(
    mut pairs: Vec<(f64, usize, usize)>,
    lefts: usize,
    rights: usize,
) -> Vec<(f64, usize, usize)> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut left_used, mut right_used) = (vec![false; lefts], vec![false; rights]);
    pairs.retain(|&(_, left, right)| {
        let free = !left_used[left] && !right_used[right];
        left_used[left] |= free;
        right_used[right] |= free;
        free
    });
    pairs
}
