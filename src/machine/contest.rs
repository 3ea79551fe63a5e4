//! Settles which machine it is, when several packs fit the same parts.

use super::fit::{Fit, Problem};
use super::verdict::Merit;
use super::{Judgement, Verdict};
use crate::geometry::Point;

/// The lead, in parts absent or unexplained, by which one type of machine beats another. One part may have been
/// taken out, or be a false detection.
const LEAD_TO_WIN: f64 = 2.0;

/// The parts that a plausible fit lays claim to, and what speaks for and against it.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    /// Centres and radii, in the world.
    parts: Vec<(Point, f64)>,
    support: f64,
    objections: f64,
}

impl Claim {
    /// A fit that only lacks support has a claim too: the next look may bring it.
    pub fn of(problem: &Problem, fit: &Fit, merit: &Merit) -> Option<Self> {
        let parts = fit.matches.iter().map(|found| &problem.targets[found.target]).map(|target| {
            let radius = 0.5 * problem.model.classes[target.class].size_m * fit.world_from_machine.scaling();
            (target.estimate.position, radius)
        });
        merit.is_plausible.then(|| Self {
            parts: parts.collect(),
            support: merit.support,
            objections: merit.objections,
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
