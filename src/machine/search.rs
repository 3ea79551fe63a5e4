//! Finds the best fit and its strongest rival.
//!
//! RANSAC finds the ways the machine could be turned: it takes three clouds and tries the triangles
//! of parts that are congruent with them. Each turn is then slid from look-alike to look-alike,
//! which is where the dangerous rivals are.

use rand_core::{Rng, SeedableRng};

use super::fit::{Fit, MATCH_GATE, Match, Problem};
use super::triangles::congruent_placements;
use crate::geometry::{Consensus, Similarity, Vector, ransac};

/// The strongest clouds, which RANSAC draws from and scores on.
const PROBES: usize = 32;
const RANSAC_ROUNDS: usize = 24;
/// Fits that differ by less are the same turn.
const SAME_TURN_RAD: f64 = 0.2;
const MAX_TURNS: usize = 6;
/// How many fits get their full energy. Any left over count as rivals at their lower bound.
const MAX_JUDGED: usize = 48;
/// A rival this much worse than the best can't affect the verdict.
pub(super) const NO_THREAT: f64 = 14.0;

/// The outcome of a search.
#[derive(Clone, Debug)]
pub(super) struct Ranking {
    pub best: Fit,
    /// How much worse the next is, at least.
    pub margin: f64,
    /// The next best reading of the clouds.
    pub rival: Option<Fit>,
}

impl Ranking {
    pub fn unopposed(best: Fit) -> Self {
        Self { best, margin: f64::INFINITY, rival: None }
    }
}

/// Searches afresh and from the `earlier` fits, at the most promising site. A fit apart from that is no rival: it
/// may be another unit.
pub(super) fn rank(problem: &Problem, earlier: Vec<Fit>, rng: &mut impl Rng) -> Option<Ranking> {
    let probes = probes(problem);
    let proposed =
        propose_turns(problem, &probes, rng).into_iter().map(|start| problem.refine(problem.associate(start)));
    let mut turns: Vec<_> = proposed.chain(earlier).collect();
    sort_by_energy(&mut turns);
    let first = turns.first()?.clone();
    let elsewhere: Vec<_> = turns.extract_if(1.., |turn| are_apart(problem, &first, turn)).collect();
    let (mut fits, least) = (Vec::new(), first.energy.total());
    for (n, turn) in turns.iter().enumerate() {
        let repeated = turns[..n].iter().any(|better| turn_between(better, turn) < SAME_TURN_RAD / 4.0);
        if !repeated && turn.energy.total() < 0.3 * least + NO_THREAT {
            fits.extend(slides(problem, &probes, turn));
        }
    }
    fits.extend(turns);
    sort_by_energy(&mut fits);
    let mut ranking = judge(problem, fits)?;
    // The best may have slid onto their clouds.
    if let Some(reached) = elsewhere.iter().find(|fit| !are_apart(problem, &ranking.best, fit)) {
        ranking.margin = ranking.margin.min(reached.energy.total() - ranking.best.energy.total());
    }
    Some(ranking)
}

/// Whether both fits could be true, of two units: they share no cloud, and neither has a part inside the other.
pub(super) fn are_apart(problem: &Problem, a: &Fit, b: &Fit) -> bool {
    let mut is_taken = vec![false; problem.targets.len()];
    a.matches.iter().for_each(|found| is_taken[found.target] = true);
    let a_from_b = a.world_from_machine.inverse() * b.world_from_machine;
    !b.matches.iter().any(|found| is_taken[found.target])
        && !problem.model.parts.iter().any(|part| problem.index.is_among_parts(&(a_from_b * part.shape.centre)))
}

/// Completes energies, most promising first, until no other fit could matter.
fn judge(problem: &Problem, fits: Vec<Fit>) -> Option<Ranking> {
    let mut judged: Vec<Fit> = Vec::new();
    let mut unjudged_bound = f64::INFINITY;
    for (n, fit) in fits.into_iter().enumerate() {
        if judged.first().is_some_and(|best| n >= MAX_JUDGED || fit.energy.total() > best.energy.total() + NO_THREAT) {
            unjudged_bound = fit.energy.total();
            break;
        }
        let mut fit = problem.refine(fit);
        problem.charge_for_absent_parts(&mut fit);
        judged.push(fit);
        sort_by_energy(&mut judged);
    }
    let mut judged = judged.into_iter();
    let best = judged.next()?;
    let rival = judged.find(|other| names_differently(&best, other));
    let margin =
        rival.as_ref().map_or(f64::INFINITY, |rival| rival.energy.total()).min(unjudged_bound) - best.energy.total();
    Some(Ranking { best, margin, rival })
}

/// Whether `other` is another reading of the clouds, rather than `fit` again with some noise.
pub(super) fn names_differently(fit: &Fit, other: &Fit) -> bool {
    let mut parts = vec![None; fit.matches.iter().map(|found| found.target + 1).max().unwrap_or(0)];
    fit.matches.iter().for_each(|found| parts[found.target] = Some(found.part));
    let part_of = |target: usize| parts.get(target).copied().flatten();
    let (mut agreed, mut conflicting) = (0, 0);
    for found in &other.matches {
        agreed += usize::from(part_of(found.target) == Some(found.part));
        conflicting += usize::from(part_of(found.target).is_some_and(|part| part != found.part));
    }
    2 * agreed < other.matches.len() || 5 * conflicting > other.matches.len()
}

fn sort_by_energy(fits: &mut [Fit]) {
    fits.sort_by(|a, b| a.energy.total().total_cmp(&b.energy.total()));
}

fn turn_between(a: &Fit, b: &Fit) -> f64 {
    a.world_from_machine.isometry.rotation.angle_to(&b.world_from_machine.isometry.rotation)
}

/// `fit` shifted so that a matched cloud lands on each of its part's look-alikes in turn.
fn slides(problem: &Problem, probes: &[usize], fit: &Fit) -> Vec<Fit> {
    let centre = |part: usize| problem.model.parts[part].shape.centre;

    let tolerable = rough_consensus(problem, probes, &fit.world_from_machine, f64::INFINITY).cost + NO_THREAT;
    // A slide that loses one handle, at the end of a row or at a gap, keeps another.
    let handles = Vec::from_iter(fit.matches.iter().step_by(fit.matches.len().div_ceil(6).max(1)));
    let lands_on_a_part = |handle: &&Match, shift: &Vector| {
        let class = problem.targets[handle.target].class;
        problem
            .index
            .within(class, &(centre(handle.part) - shift), problem.model.classes[class].play_m)
            .next()
            .is_some()
    };
    let mut shifts: Vec<(f64, Vector)> = Vec::new();
    let slid = |shift: &Vector| fit.world_from_machine * nalgebra::Translation3::from(*shift);
    for (done, handle) in handles.iter().enumerate() {
        for &part in
            problem.index.of_class(problem.targets[handle.target].class).iter().filter(|&&part| part != handle.part)
        {
            let shift = centre(handle.part) - centre(part);
            // On a regular layout, an earlier handle has tried most shifts already.
            if handles[..done].iter().any(|earlier| lands_on_a_part(earlier, &shift)) {
                continue;
            }
            let cost = rough_consensus(problem, probes, &slid(&shift), tolerable).cost;
            if cost <= tolerable {
                shifts.push((cost, shift));
            }
        }
    }
    shifts.sort_by(|a, b| a.0.total_cmp(&b.0));
    let same_m = 0.5 * fit.matches.iter().map(|found| problem.index.leeway_m[found.part]).fold(f64::INFINITY, f64::min);
    let mut distinct: Vec<Vector> = Vec::new();
    for (_, shift) in shifts {
        // More than can be judged, so that running out shows in the margin.
        if distinct.len() <= MAX_JUDGED && distinct.iter().all(|kept| (kept - shift).norm() > same_m) {
            distinct.push(shift);
        }
    }
    distinct.iter().map(|shift| problem.associate(slid(shift))).collect()
}

/// The strongest clouds, favouring rare classes: one selector says more than a tenth breaker.
fn probes(problem: &Problem) -> Vec<usize> {
    let mut ranked: Vec<_> =
        problem.targets.iter().map(|target| target.strength).zip(0..).filter(|&(strength, _)| strength > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut discounts = vec![1.0; problem.model.classes.len()];
    for (strength, target) in &mut ranked {
        let discount = &mut discounts[problem.targets[*target].class];
        (*strength, *discount) = (*strength * *discount, *discount * 0.98);
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(PROBES).map(|(_, target)| target).collect()
}

/// The worth of `probes` that a transform leaves unexplained. Gives up once that passes `tolerable`.
fn rough_consensus(problem: &Problem, probes: &[usize], world_from_machine: &Similarity, tolerable: f64) -> Consensus {
    let mut consensus = Consensus { cost: problem.viewpoint_energy(&world_from_machine.isometry.rotation), inliers: 0 };
    for probe in probes.iter().map(|&target| &problem.targets[target]) {
        if consensus.cost > tolerable {
            return Consensus { cost: f64::INFINITY, inliers: 0 };
        }
        let mismatch = probe
            .explanations(problem.index, world_from_machine)
            .map(|(_, mismatch)| mismatch)
            .fold(MATCH_GATE, f64::min);
        consensus.cost += probe.worth() * mismatch / MATCH_GATE;
        consensus.inliers += usize::from(mismatch < MATCH_GATE);
    }
    consensus
}

/// The best transform found for each distinct turn.
fn propose_turns(problem: &Problem, probes: &[usize], rng: &mut impl Rng) -> Vec<Similarity> {
    let mut shortlist: Vec<(f64, Similarity)> = Vec::new();
    let mut order_rng = rand_pcg::Pcg32::from_rng(rng);
    let solve = |sample: [usize; 3]| congruent_placements(problem, sample.map(|probe| probes[probe]), &mut order_rng);
    let shortlisting = |candidate: &Similarity| {
        let same_turn = |(_, listed): &(f64, Similarity)| {
            listed.isometry.rotation.angle_to(&candidate.isometry.rotation) < SAME_TURN_RAD
        };
        let to_beat = shortlist.iter().find(|listed| same_turn(listed)).or(shortlist.get(MAX_TURNS - 1));
        let tolerable = to_beat
            .map_or(f64::INFINITY, |listed| listed.0)
            .min(shortlist.first().map_or(f64::INFINITY, |best| best.0 + 2.0 * NO_THREAT));
        let consensus = rough_consensus(problem, probes, candidate, tolerable);
        if consensus.cost < tolerable {
            shortlist.retain(|listed| !same_turn(listed));
            shortlist
                .insert(shortlist.partition_point(|listed| listed.0 < consensus.cost), (consensus.cost, *candidate));
            shortlist.truncate(MAX_TURNS);
        }
        // Stopping at the first good fit would leave its rivals unfound.
        Consensus { inliers: consensus.inliers * 4 / 5, ..consensus }
    };
    ransac(rng, probes.len(), RANSAC_ROUNDS, solve, shortlisting);
    shortlist.into_iter().map(|(_, transform)| transform).collect()
}
