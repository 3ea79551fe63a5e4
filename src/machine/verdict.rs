//! Whether a fit is sure enough to put names on parts.

use super::fit::{Fit, Problem};
use super::search::Ranking;
use super::sites::Site;
use super::unit::Unit;
use super::{Model, Placement};
use crate::geometry::Point;

/// The lead over every rival that earns a lock: more than one missing part and one false cloud,
/// together, can give a wrong fit.
const MARGIN_TO_LOCK: f64 = 6.0;
/// The lead that keeps one.
const MARGIN_TO_HOLD: f64 = 1.5;
/// Three clouds fit almost any layout somewhere. Each counts by its strength.
const MIN_SUPPORT: f64 = 2.6;

/// Parts absent from their places and present elsewhere, each counted by how sure that is. With two
/// or three, this is a sibling of the taught machine, whose tags may mean something else.
const MAX_MOVED: f64 = 1.4;

/// Whether a unit's parts can be named.
#[derive(Clone, Debug, Default)]
pub enum Verdict {
    /// Nothing seen fits the machine.
    #[default]
    Searching,
    /// Several fits are about as good, and would name parts differently.
    Ambiguous {
        /// The parts seen so far under the best of them. Their places are right; their names may not be.
        guess: Placement,
        /// Where to look to tell the best two apart, in `guess`'s frame. `None` if no place would.
        deciding_place: Option<Point>,
    },
    /// One fit beats every rival.
    Locked(Placement),
}

/// Whether the best fit is far enough ahead to take a lock, or to keep one that is `held`.
pub(super) fn leads(ranking: &Ranking, held: bool) -> bool {
    ranking.margin >= if held { MARGIN_TO_HOLD } else { MARGIN_TO_LOCK }
}

/// The nearest part not yet seen that the best fit has and its rival hasn't.
pub(super) fn deciding_place(problem: &Problem, ranking: &Ranking) -> Option<Point> {
    let (best, parts) = (&ranking.best, &problem.model.parts);
    let rival_from_best = ranking.rival.as_ref()?.world_from_machine.inverse() * best.world_from_machine;
    let eye = best.world_from_machine.inverse_transform_point(&(problem.world_from_camera * Point::origin()));
    let deciding = parts.iter().enumerate().filter(|&(index, part)| {
        let mut rivals_there =
            problem.index.within(part.class, &(rival_from_best * part.shape.centre), problem.index.leeway_m[index]);
        rivals_there.next().is_none()
            && !part.taught_from.is_empty()
            && best.matches.iter().all(|found| found.part != index)
    });
    deciding.map(|(_, part)| part.shape.centre).min_by(|a, b| (a - eye).norm().total_cmp(&(b - eye).norm()))
}

/// The strength of the clouds that a fit needs.
pub(super) fn least_support(model: &Model) -> f64 {
    MIN_SUPPORT.min(0.6 * model.parts.len() as f64)
}

/// How good a fit is in itself, whatever its rivals.
pub(super) struct Merit {
    /// The strength of its clouds.
    pub support: f64,
    /// How many parts are absent from their places.
    pub absent: f64,
    /// How many are present where it has none.
    pub unexplained: f64,
    /// Whether little speaks against it.
    pub is_plausible: bool,
    is_supported: bool,
}

impl Merit {
    /// The merit of each site's best fit. The clouds of a good one next door don't count against it.
    pub fn of_each(problem: &Problem, sites: &[Site]) -> Vec<Self> {
        let judge = |are_units: &[bool]| -> Vec<Self> {
            let units = sites.iter().zip(are_units).filter(|(_, is_unit)| **is_unit);
            let others = units.map(|(site, _)| &site.ranking.best);
            let is_held = |site: &Site| site.earlier.as_ref().is_some_and(Unit::is_locked);
            sites.iter().map(|site| Self::of(problem, &site.ranking.best, others.clone(), is_held(site))).collect()
        };
        judge(&Vec::from_iter(judge(&vec![true; sites.len()]).iter().map(Self::is_good)))
    }

    /// A lock that `is_held` gets some slack, so that it doesn't flicker.
    fn of<'a>(problem: &Problem, fit: &'a Fit, others: impl Iterator<Item = &'a Fit>, is_held: bool) -> Self {
        let slack = if is_held { 0.75 } else { 1.0 };
        let support: f64 = fit.matches.iter().map(|found| problem.targets[found.target].strength).sum();
        let (found, absent) = (fit.matches.len() as f64, fit.absent_parts.iter().sum::<f64>());
        let strays = stray_strengths(problem, fit, others);
        let unexplained: f64 = strays.iter().sum();
        let is_plausible = found >= slack * 0.7 * (found + absent)
            && support >= slack * 0.7 * (support + unexplained)
            && slack * moved_parts(&strays, &fit.absent_parts) < MAX_MOVED
            && slack * fit.energy.deformation <= -0.35 * fit.energy.appearance
            && slack * (fit.energy.scale + fit.energy.viewpoint) <= 4.0;
        let is_supported = support >= slack * least_support(problem.model);
        Self { support, absent, unexplained, is_plausible, is_supported }
    }

    /// Whether the fit would be believed if it had no rival.
    pub fn is_good(&self) -> bool {
        self.is_plausible && self.is_supported
    }
}

/// How many parts seem to have moved, given each class's strays and absent parts. A hand hides many
/// parts and may pass for one or two, so strays count less where far more parts are absent.
pub(super) fn moved_parts(strays: &[f64], absent: &[f64]) -> f64 {
    let moved: f64 = strays.iter().zip(absent).map(|(strays, absent)| strays.min(*absent)).sum();
    moved * (2.0 * strays.iter().sum::<f64>() / absent.iter().sum::<f64>().max(1.0)).min(1.0)
}

/// For each class, the strength of the clouds on the machine that neither `fit` nor the `others` explain.
fn stray_strengths<'a>(problem: &Problem, fit: &'a Fit, others: impl Iterator<Item = &'a Fit>) -> Vec<f64> {
    let mut explained = vec![false; problem.targets.len()];
    others.chain([fit]).flat_map(|fit| &fit.matches).for_each(|found| explained[found.target] = true);
    let mut strays = vec![0.0; problem.model.classes.len()];
    for (target, _) in
        problem.targets.iter().zip(explained).filter(|(target, explained)| !explained && target.is_strong())
    {
        if problem.index.is_on_machine(&fit.world_from_machine.inverse_transform_point(&target.estimate.position)) {
            strays[target.class] += target.strength;
        }
    }
    strays
}
