//! Settles which machine it is, when several packs fit the same parts.

use std::sync::Arc;

use super::fit::{Fit, Problem};
use super::verdict::Merit;
use super::{Judgement, Verdict};
use crate::geometry::Point;

/// The lead, in unexplained parts, by which one type of machine beats another. One may be a false detection.
const LEAD_TO_WIN: f64 = 2.0;
/// An absent part says less than an unexplained one: parts get taken out, but seldom added.
const ABSENCE_WEIGHT: f64 = 0.5;
/// A claim outlasts its fit by this many looks, so that a passing hand doesn't hand the names to a sibling.
const LOOKS_TO_LAPSE: u8 = 5;

/// The parts that a plausible fit lays claim to, and what speaks for and against it.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    /// Centres and radii, in the world.
    parts: Arc<[(Point, f64)]>,
    support: f64,
    objections: f64,
}

impl Claim {
    /// A fit that only lacks support has a claim too: the next look may bring it. The parts that were
    /// seen and have been `taken_out` since are no objection.
    pub fn of(problem: &Problem, fit: &Fit, merit: &Merit, taken_out: usize) -> Option<Self> {
        let parts = fit.matches.iter().map(|found| &problem.targets[found.target]).map(|target| {
            let radius = 0.5 * problem.model.classes[target.class].size_m * fit.world_from_machine.scaling();
            (target.estimate.position, radius)
        });
        merit.is_plausible.then(|| Self {
            parts: parts.collect(),
            support: merit.support,
            objections: merit.unexplained + ABSENCE_WEIGHT * (merit.absent - taken_out as f64).max(0.0),
        })
    }

    /// Compared as seen from `eye`, since ranges are vague without depth.
    fn overlaps(&self, other: &Self, eye: &Point) -> bool {
        let is_shared = |(centre, radius): &&(Point, f64)| {
            let (sight, range) = ((centre - eye).normalize(), (centre - eye).norm());
            other.parts.iter().any(|(theirs, _)| ((theirs - eye).normalize() - sight).norm() * range < *radius)
        };
        3 * self.parts.iter().filter(is_shared).count() >= self.parts.len().min(other.parts.len()).max(1)
    }

    fn beats(&self, other: &Self) -> bool {
        self.support > 2.0 * other.support
            || self.objections + LEAD_TO_WIN <= other.objections && other.support <= 2.0 * self.support
    }
}

/// One pack's claims of the last few looks.
#[derive(Debug, Default)]
pub(super) struct RecentClaims(Vec<(Judgement, u8)>);

impl RecentClaims {
    /// Notes the claims among `judgements`, and adds to them those that are gone but have yet to lapse.
    pub fn carry_over(&mut self, judgements: &mut Vec<Judgement>) {
        let fresh = Vec::from_iter(
            judgements.iter().filter(|judgement| judgement.claim.is_some()).map(Judgement::as_claim_alone),
        );
        self.0.retain_mut(|(old, looks_left)| {
            *looks_left -= 1;
            *looks_left > 0 && fresh.iter().all(|judgement| judgement.unit != old.unit)
        });
        judgements.extend(self.0.iter().map(|(old, _)| old.clone()));
        self.0.extend(fresh.into_iter().map(|judgement| (judgement, LOOKS_TO_LAPSE)));
    }
}

/// Takes each pack's judgements, and withdraws every name that another pack fits about as well.
pub fn settle_contests(by_pack: &mut [Vec<Judgement>], eye_in_world: &Point) {
    let claims_of = |(pack, judgements): (usize, &Vec<Judgement>)| {
        Vec::from_iter(judgements.iter().filter_map(|judgement| Some((pack, judgement.claim.clone()?))))
    };
    let claims: Vec<_> = by_pack.iter().enumerate().flat_map(claims_of).collect();
    for (pack, judgements) in by_pack.iter_mut().enumerate() {
        for Judgement { verdict, claim, .. } in judgements {
            let Some(claim) = claim else { continue };
            let others = claims.iter().filter(|(other, _)| *other != pack).map(|(_, other)| other);
            for rival in others.filter(|other| !claim.beats(other) && claim.overlaps(other, eye_in_world)) {
                *verdict = match std::mem::take(verdict) {
                    _ if rival.beats(claim) => Verdict::Searching,
                    Verdict::Locked(guess) => Verdict::Ambiguous { guess, deciding_place: None },
                    unlocked => unlocked,
                };
            }
        }
    }
}
