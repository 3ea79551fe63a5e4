//! One unit of the machine, followed from look to look: its lock, and what is known of its parts.

use super::audit::{Outcome, audit};
use super::clouds::Findings;
use super::evidence::Anchor;
use super::fit::{Fit, Problem};
use super::index::PartIndex;
use super::search::Ranking;
use super::sighting::Sighting;
use super::status::Presence;
use super::verdict::{Merit, deciding_place, leads};
use super::{Model, Placement, Status, Verdict};
use crate::geometry::Similarity;
use crate::sensor::Camera;
use crate::slam::{Anchors, KeyframeId, Pose};

/// The model, and the newest look at it.
pub(super) struct Scene<'a> {
    pub model: &'a Model,
    pub index: &'a PartIndex,
    pub camera: &'a Camera,
    pub pose: &'a Pose,
    pub anchors: &'a Anchors,
    pub findings: &'a Findings<'a>,
}

#[derive(Debug)]
pub(super) struct Unit {
    pub number: u32,
    /// The best so far, locked or not.
    world_from_machine: Similarity,
    anchor: Anchor,
    /// Whether that would be believed if it had no rival.
    is_good: bool,
    /// While locked, one for each part.
    presences: Option<Vec<Presence>>,
    /// What the newest look said of the lock.
    outcome: Outcome,
    /// The newest keyframe that was in use while its parts were in sight.
    checked_up_to: KeyframeId,
    /// Whether it left the view, and no look has found its parts since.
    is_away: bool,
}

impl Unit {
    pub fn new(number: u32) -> Self {
        Self {
            number,
            world_from_machine: Similarity::identity(),
            anchor: Anchor::default(),
            is_good: false,
            presences: None,
            outcome: Outcome::Unchecked,
            checked_up_to: KeyframeId::default(),
            is_away: false,
        }
    }

    pub fn is_locked(&self) -> bool {
        self.presences.is_some()
    }

    /// How many parts were found under this lock and have gone since.
    pub fn taken_out(&self) -> usize {
        self.presences.iter().flatten().filter(|presence| presence.has_gone()).count()
    }

    pub fn unlock(&mut self) {
        self.presences = None;
    }

    /// Its `world_from_machine`, if there is good reason to think that a unit stands there.
    pub fn body(&self) -> Option<Similarity> {
        self.is_good.then_some(self.world_from_machine)
    }

    pub fn follow(&mut self, anchors: &Anchors) {
        self.world_from_machine = self.anchor.follow(anchors) * self.world_from_machine;
    }

    /// Its place, brought up to date with the clouds.
    pub fn refit(&self, problem: &Problem) -> Fit {
        problem.refine(problem.associate(self.world_from_machine))
    }

    /// Checks the lock against the newest look, less what that saw on the other `bodies`.
    pub fn audit(&mut self, scene: &Scene, bodies: &[Similarity]) -> Outcome {
        let Some(presences) = &mut self.presences else {
            self.outcome = Outcome::Unchecked;
            return self.outcome;
        };
        let holds = |body: &Similarity, seen: &Sighting| {
            scene.index.is_among_parts(&body.inverse_transform_point(&seen.estimate.position))
        };
        let is_own =
            |seen: &Sighting| holds(&self.world_from_machine, seen) || !bodies.iter().any(|body| holds(body, seen));
        let own: Vec<_> = scene.findings.sightings.iter().copied().filter(is_own).collect();
        let findings = Findings { sightings: &own, ..*scene.findings };
        self.outcome = audit(scene.model, scene.index, scene.camera, &self.world_from_machine, &findings, presences);
        self.outcome
    }

    /// Moves to the best of `ranking`, and takes, keeps or drops the lock.
    pub fn decide(
        &mut self,
        scene: &Scene,
        problem: &Problem,
        ranking: &Ranking,
        merit: &Merit,
        bodies: &[Similarity],
    ) -> Verdict {
        let (best, is_held) = (&ranking.best, self.is_locked());
        (self.world_from_machine, self.anchor) =
            (best.world_from_machine, Anchor::at(scene.pose.anchor, scene.anchors));
        self.is_good = merit.is_good();
        if !self.is_good {
            self.unlock();
            return Verdict::Searching;
        }
        if !leads(ranking, is_held) {
            self.unlock();
            let seen_parts = |_, seen: bool| seen.then_some(Status::Present);
            let guess = Placement::new(problem, best, scene.pose, self.anchor, seen_parts);
            return Verdict::Ambiguous { guess, deciding_place: deciding_place(problem, ranking) };
        }
        let outcome = self.outcome;
        if !is_held {
            self.presences = Some(vec![Presence::default(); scene.model.parts.len()]);
            // The clouds may be from before a slip of the tracker.
            if self.audit(scene, bodies) == Outcome::Contradicted {
                self.unlock();
                return Verdict::Searching;
            }
        }
        let presences = self.presences.get_or_insert_default();
        let placement = Placement::new(problem, best, scene.pose, self.anchor, |part, _| Some(presences[part].status));
        placement.parts.iter().for_each(|placed| presences[placed.part].drawn_at = Some(placed.shape.centre));
        if outcome == Outcome::Adrift {
            return Verdict::Searching;
        }
        Verdict::Locked(self.limit_trust(placement, outcome, scene))
    }

    /// From when the unit leaves the view until a look finds its parts again, `placement` holds
    /// only for the keyframes from before.
    fn limit_trust(&mut self, placement: Placement, outcome: Outcome, scene: &Scene) -> Placement {
        self.is_away = outcome != Outcome::Confirmed
            && (self.is_away || !placement.is_in_view(scene.model, scene.camera, scene.pose, scene.anchors));
        if self.is_away {
            return placement.trusted_up_to(self.checked_up_to);
        }
        self.checked_up_to = self.checked_up_to.max(scene.pose.anchor);
        placement
    }
}
