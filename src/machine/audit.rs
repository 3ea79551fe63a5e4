//! Checks a lock against the newest look alone.
//!
//! Clouds remember, so they would go on agreeing with a lock for a while after the tracker slipped
//! or a part was taken out. A single look doesn't.

use super::clouds::{Findings, pair_greedily};
use super::fit::Target;
use super::index::PartIndex;
use super::look::Sight;
use super::sighting::Sighting;
use super::status::{Finding, Presence};
use super::verdict::moved_parts;
use super::{Model, Part};
use crate::geometry::{Point, Similarity, quantile};
use crate::image::Rect;
use crate::sensor::Camera;

/// A detection at least this sure shows that a part is there.
const FOUND_SCORE: f64 = 0.4;
/// One at least this sure, with no part to explain it, is evidence against the lock.
const STRAY_SCORE: f64 = 0.6;
/// A smaller part may be overlooked too easily to be called missing.
const MIN_EMPTY_PX: f64 = 14.0;
/// So may one seen from further than 55° to the side.
const MIN_EMPTY_FACING: f64 = 0.57;

/// A part looks much the same from directions within 25°.
const SAME_VIEW_COSINE: f64 = 0.9;
/// Parts within this many sizes of one another are hidden or shown together.
const BESIDE_SIZES: f64 = 2.5;

/// What one look says of a lock as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// Parts were found where the lock put them.
    Confirmed,
    /// No part should have been seen, or too few were to tell.
    Unchecked,
    /// Parts were found, but so far from their places that names would sit on neighbours.
    Adrift,
    /// Parts are absent from their places *and* present where none should be.
    Contradicted,
}

/// Also notes what the look says of each part in `presences`.
pub(super) fn audit(
    model: &Model,
    index: &PartIndex,
    camera: &Camera,
    world_from_machine: &Similarity,
    findings: &Findings,
    presences: &mut [Presence],
) -> Outcome {
    let parts = &model.parts;
    let (hits, unexplained) = assign(model, index, world_from_machine, findings.sightings);
    let mut strays = vec![0.0; model.classes.len()];
    for stray in unexplained.iter().filter(|sighting| sighting.score >= STRAY_SCORE) {
        let place = world_from_machine.inverse_transform_point(&stray.estimate.position);
        strays[stray.class] += f64::from(index.is_on_machine(&place));
    }
    // A bolt that the detector takes for a knob is neither found nor missing.
    let holds_something = |rect: &Rect| {
        let sure = unexplained.iter().filter(|sighting| sighting.score >= FOUND_SCORE);
        let in_camera =
            sure.map(|sure| findings.look.world_from_camera.inverse_transform_point(&sure.estimate.position));
        in_camera.filter_map(|point| camera.project(&point)).any(|pixel| rect.scaled(0.7).contains(&pixel))
    };
    let scores: Vec<_> = hits.iter().map(|hit| hit.map_or(0.0, |sighting| sighting.score)).collect();
    let sights: Vec<_> = parts.iter().map(findings.look.sights(camera, world_from_machine)).collect();
    let eye = world_from_machine.inverse_transform_point(&(findings.look.world_from_camera * Point::origin()));
    let mut tallies = vec![Tally::default(); model.classes.len()];
    let mut all = Tally::default();
    for ((part, sight), &score) in parts.iter().zip(&sights).zip(&scores) {
        if matches!(sight, Sight::Plain(_)) {
            tallies[part.class].add(score >= FOUND_SCORE);
            all.add(score >= FOUND_SCORE);
        }
    }
    // Without depth, only a neighbour found beside it shows that a place isn't hidden behind the machine itself.
    let is_exposed = |part: &Part| {
        let is_beside = |other: &Part| {
            (other.shape.centre - part.shape.centre).norm() < BESIDE_SIZES * model.classes[part.class].size_m
        };
        findings.look.has_depth()
            || parts.iter().zip(&scores).any(|(other, &score)| score >= FOUND_SCORE && is_beside(other))
    };
    // Edge-on or in shadow, a whole kind may escape the detector. A fellow found, or the part itself found from about
    // here, shows that it doesn't. One of a kind has only teaching to go by.
    let is_findable = |part: &Part, presence: &Presence| {
        tallies[part.class].found > 0
            || index.of_class(part.class).len() == 1
            || presence.found_from.is_some_and(|from| from.dot(&part.shape.direction_to(&eye)) >= SAME_VIEW_COSINE)
    };
    for (((part, sight), &score), presence) in parts.iter().zip(sights).zip(&scores).zip(&mut *presences) {
        let finding = match sight {
            _ if score >= FOUND_SCORE && sight != Sight::Covered => Finding::Found,
            Sight::Covered => Finding::Covered,
            Sight::Plain(rect) if holds_something(&rect) => Finding::Covered,
            Sight::Plain(rect)
                if score == 0.0
                    && rect.size() >= MIN_EMPTY_PX
                    && part.shape.facing().dot(&part.shape.direction_to(&eye)) >= MIN_EMPTY_FACING
                    && all.is_sharp()
                    && tallies[part.class].misses_are_rare()
                    && is_findable(part, presence)
                    && is_exposed(part) =>
            {
                Finding::Empty
            }
            _ => Finding::Unclear,
        };
        if finding == Finding::Found {
            presence.found_from = Some(part.shape.direction_to(&eye));
        }
        presence.note(finding);
    }
    let displaced = moved_parts(&strays, &tallies.iter().map(|tally| tally.missed as f64).collect::<Vec<_>>());
    let drift = |((hit, presence), leeway_m): ((&Option<&Sighting>, &Presence), &f64)| {
        let seen = world_from_machine
            .inverse_transform_point(&hit.filter(|hit| hit.score >= FOUND_SCORE)?.estimate.position)
            - eye;
        let (miss_m, pixel_m) =
            ((presence.drawn_at? - eye).cross(&seen.normalize()).norm(), seen.norm() / camera.focal_px());
        Some((miss_m - pixel_m) / leeway_m)
    };
    let mut drifts: Vec<_> = hits.iter().zip(&*presences).zip(&index.leeway_m).filter_map(drift).collect();
    if displaced >= 3.0 || displaced >= 2.0 && all.found < 4 {
        Outcome::Contradicted
    } else if drifts.len() < 2 || all.found < all.missed {
        Outcome::Unchecked
    } else if quantile(&mut drifts, 0.7) > Some(findings.look.gauge.max_stray) {
        Outcome::Adrift
    } else {
        Outcome::Confirmed
    }
}

/// The sighting on each part, and the sightings on none.
fn assign<'a>(
    model: &Model,
    part_index: &PartIndex,
    world_from_machine: &Similarity,
    sightings: &'a [Sighting],
) -> (Vec<Option<&'a Sighting>>, Vec<&'a Sighting>) {
    let mut pairs = Vec::new();
    let mut is_stray = vec![true; sightings.len()];
    for (index, sighting) in sightings.iter().enumerate() {
        let play = model.classes[sighting.class].play_m * world_from_machine.scaling();
        let target = Target::new(sighting.class, &sighting.estimate, play, sighting.score);
        pairs.extend(
            target
                .explanations(part_index, world_from_machine)
                .map(|(part, mismatch)| (mismatch - 6.0 * sighting.score, index, part)),
        );
    }
    let mut hits = vec![None; model.parts.len()];
    for (_, index, part) in pair_greedily(pairs, sightings.len(), hits.len()) {
        (hits[part], is_stray[index]) = (Some(&sightings[index]), false);
    }
    (hits, sightings.iter().zip(is_stray).filter_map(|(sighting, is_stray)| is_stray.then_some(sighting)).collect())
}

/// Parts in plain view.
#[derive(Clone, Copy, Default)]
struct Tally {
    found: usize,
    missed: usize,
}

impl Tally {
    fn add(&mut self, found: bool) {
        *(if found { &mut self.found } else { &mut self.missed }) += 1;
    }

    /// In blur or glare the detector misses many parts, and that says nothing of any one.
    fn is_sharp(&self) -> bool {
        self.found >= 2 && self.misses_are_rare()
    }

    fn misses_are_rare(&self) -> bool {
        self.missed <= 1 + self.found / 5
    }
}
