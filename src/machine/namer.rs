//! The naming stage: detections in, a verdict on each unit out.

use std::sync::Arc;

use rand_core::SeedableRng;

use super::audit::Outcome;
use super::clouds::Findings;
use super::contest::{Claim, RecentClaims};
use super::evidence::{Anchor, Evidence};
use super::fit::{Problem, Term};
use super::index::PartIndex;
use super::look::Look;
use super::sighting::{Detected, Gauge};
use super::sites::{Site, follow_locks, search_sites};
use super::unit::{Scene, Unit};
use super::verdict::Merit;
use super::{Model, Ranges, Verdict};
use crate::detect::Detection;
use crate::image::Rect;
use crate::sensor::Camera;
use crate::slam::{Anchors, MapId, Pose};

/// One pass of the detector over a tracked frame.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    /// The camera's pose when the frame was taken.
    pub pose: &'a Pose,
    /// The keyframes at that time.
    pub anchors: &'a Anchors,
    /// How far away things were.
    pub ranges: Ranges<'a>,
    /// What the detector found.
    pub detections: &'a [Detection],
    /// The only boxes that it tried, if it didn't try everywhere.
    pub searched: Option<&'a [Rect]>,
}

/// What the naming stage concludes of one place where a unit of the machine may stand.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// Tells this unit from others of its type. It gets a new number if it is lost and found again.
    pub unit: u32,
    /// Whether its parts can be named.
    pub verdict: Verdict,
    pub(super) claim: Option<Claim>,
}

impl Judgement {
    /// The same without its verdict: it names nothing, but still contests another pack's names.
    pub fn as_claim_alone(&self) -> Self {
        Self { unit: self.unit, verdict: Verdict::Searching, claim: self.claim.clone() }
    }
}

/// Accumulates detections and decides which part is which.
#[derive(Debug)]
pub struct Namer {
    model: Arc<Model>,
    index: PartIndex,
    camera: Camera,
    without: Option<Term>,
    rng: rand_pcg::Pcg32,
    map: MapId,
    gauge: Option<Gauge>,
    belief: Belief,
    units_numbered: u32,
    claims: RecentClaims,
}

/// All that is forgotten when a lock is contradicted.
#[derive(Debug, Default)]
struct Belief {
    evidence: Evidence,
    units: Vec<Unit>,
    /// The camera when it last saw parts.
    viewer: Pose,
}

impl Namer {
    /// A namer that has seen nothing yet.
    pub fn new(model: Arc<Model>, camera: &Camera, seed: u64) -> Self {
        Self {
            index: PartIndex::new(&model),
            model,
            camera: camera.clone(),
            without: None,
            rng: rand_pcg::Pcg32::seed_from_u64(seed),
            map: MapId::default(),
            gauge: None,
            belief: Belief::default(),
            units_numbered: 0,
            claims: RecentClaims::default(),
        }
    }

    /// Leaves `term` out of the energy, to measure what it is worth. Names are then not to be trusted.
    pub fn without(self, term: Option<Term>) -> Self {
        Self { without: term, ..self }
    }

    /// Adds one observation and decides afresh. The best supported unit comes first.
    pub fn step(&mut self, observation: &Observation) -> Vec<Judgement> {
        let Observation { pose, anchors, ranges, detections, searched } = *observation;
        if std::mem::replace(&mut self.map, pose.map) != pose.map {
            (self.gauge, self.belief) = (None, Belief::default());
        }
        let image = Detected { detections, ranges, classes: &self.model.classes, camera: &self.camera };
        self.gauge = Gauge::updated(self.gauge, &image);
        let Some(gauge) = self.gauge else { return Vec::new() };
        let (look, sightings) =
            (Look::new(pose.world_from_camera, ranges, gauge), image.sightings(&pose.world_from_camera, gauge));
        let findings = Findings { look: &look, sightings: &sightings, searched };
        let (model, index, camera, belief) = (&*self.model, &self.index, &self.camera, &mut self.belief);

        belief.evidence.follow(anchors);
        belief.units.iter_mut().for_each(|unit| unit.follow(anchors));
        let scene = Scene { model, index, camera, pose, anchors, findings: &findings };
        let bodies: Vec<_> = belief.units.iter().filter_map(Unit::body).collect();
        if belief.units.iter_mut().any(|unit| unit.audit(&scene, &bodies) == Outcome::Contradicted) {
            *belief = Belief::default();
            if searched.is_some() {
                // This look tried only the places that were just discredited.
                return Vec::new();
            }
        }
        belief.evidence.add(&findings, Anchor::at(pose.anchor, anchors), gauge, camera, &model.classes);
        if belief.units.is_empty() || sightings.iter().filter(|sighting| sighting.score > 0.5).count() >= 3 {
            belief.viewer = *pose;
        }

        let mut problem = Problem::new(model, index, camera, &belief.evidence, gauge, &belief.viewer, self.without);
        let sites = match searched {
            // A look at the expected places alone has nothing to say of rivals.
            Some(_) => follow_locks(&problem, &mut belief.units),
            None => search_sites(&mut problem, std::mem::take(&mut belief.units), &mut self.rng),
        };
        let merits = Merit::of_each(&problem, &sites);
        let mut judgements = Vec::new();
        for (Site { ranking, earlier }, merit) in sites.into_iter().zip(merits) {
            let mut unit = earlier.unwrap_or_else(|| {
                self.units_numbered = self.units_numbered.wrapping_add(1);
                Unit::new(self.units_numbered)
            });
            let verdict = unit.decide(&scene, &problem, &ranking, &merit, &bodies);
            if unit.is_locked() {
                self.gauge = Some(gauge.pulled_to(ranking.best.world_from_machine.scaling()));
            }
            judgements.push(Judgement {
                unit: unit.number,
                verdict,
                claim: Claim::of(&problem, &ranking.best, &merit, unit.taken_out()),
            });
            belief.units.push(unit);
        }
        self.claims.carry_over(&mut judgements);
        judgements
    }
}
