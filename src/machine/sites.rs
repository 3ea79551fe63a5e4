//! Shares the clouds out among the units of the machine that may be in sight.
//!
//! The best fit of all takes its clouds, and the search runs again on those left over. A fit that straddles two
//! units is a rival in the first search, so it is never hidden by the sharing.

use rand_core::Rng;

use super::fit::{Fit, Problem};
use super::search::{Ranking, are_apart, names_differently, rank};
use super::unit::Unit;
use super::verdict::{leads, least_support};
use crate::geometry::Similarity;

/// How many units of one type are followed at once.
pub const MAX_UNITS: usize = 4;

/// One place where a unit may stand.
pub(super) struct Site {
    pub ranking: Ranking,
    /// The unit that stood there at the last look. It is still locked only if the best fit agrees with its names.
    pub earlier: Option<Unit>,
}

/// Searches afresh, and from where the `units` were. No two sites overlap.
pub(super) fn search_sites(problem: &mut Problem, mut units: Vec<Unit>, rng: &mut impl Rng) -> Vec<Site> {
    let (all_targets, mut sites) = (problem.targets.clone(), Vec::<Site>::new());
    let mut guesses = Vec::new();
    for _ in 0..MAX_UNITS {
        let mut earlier_fits: Vec<_> = units.iter().map(|unit| unit.refit(problem)).collect();
        let Some(mut ranking) = rank(problem, earlier_fits.clone(), rng) else { break };
        // A mere guess next door may have taken some of this unit's clouds.
        if guesses.iter().any(|guess| adjoins(problem, guess, &ranking.best)) {
            ranking.margin = ranking.margin.min(0.0);
        }
        guesses.extend((!leads(&ranking, true)).then_some(ranking.best.world_from_machine));
        let best = &ranking.best;
        if sites.iter().all(|site| are_apart(problem, &site.ranking.best, best)) {
            let here = (0..units.len()).filter(|&unit| !are_apart(problem, &earlier_fits[unit], best));
            let earlier = here.min_by_key(|&unit| names_differently(&earlier_fits[unit], best)).map(|index| {
                let mut unit = units.remove(index);
                if names_differently(&earlier_fits.remove(index), best) {
                    unit.unlock();
                }
                unit
            });
            sites.push(Site { ranking: ranking.clone(), earlier });
        }
        best.matches.iter().for_each(|found| problem.targets[found.target].strength = 0.0);
        let left_over: f64 = problem.targets.iter().filter(|target| target.is_strong()).map(|left| left.strength).sum();
        if left_over < least_support(problem.model) && !units.iter().any(Unit::is_locked) {
            break;
        }
    }
    problem.targets = all_targets;
    sites
}

fn adjoins(problem: &Problem, world_from_machine: &Similarity, fit: &Fit) -> bool {
    let mut clouds = fit.matches.iter().map(|found| problem.targets[found.target].estimate.position);
    clouds.any(|cloud| problem.index.is_on_machine(&world_from_machine.inverse_transform_point(&cloud)))
}

/// Takes the locked ones out of `units`, and refits each where it is.
pub(super) fn follow_locks(problem: &Problem, units: &mut Vec<Unit>) -> Vec<Site> {
    let follow = |unit: Unit| {
        let mut fit = unit.refit(problem);
        problem.charge_for_absent_parts(&mut fit);
        Site { ranking: Ranking::unopposed(fit), earlier: Some(unit) }
    };
    units.extract_if(.., |unit| unit.is_locked()).map(follow).collect()
}
