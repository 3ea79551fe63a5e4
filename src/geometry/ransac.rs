//! Random sample consensus, for any minimal solver.

use rand::RngExt;
use rand_core::Rng;

/// The chance, on stopping early, that no sample was free of outliers.
const MISS_CHANCE: f64 = 0.001;

/// How well a model agrees with the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Consensus {
    /// What RANSAC minimises.
    pub cost: f64,
    /// How many data the model explains, which decides when to stop.
    pub inliers: usize,
}

impl Consensus {
    /// The truncated squared loss of `errors`: one beyond `limit` is an outlier.
    pub fn of(errors: impl Iterator<Item = f64>, limit: f64) -> Self {
        errors.fold(Self { cost: 0.0, inliers: 0 }, |sum, error| Self {
            cost: sum.cost + error.abs().min(limit).powi(2),
            inliers: sum.inliers + usize::from(error.abs() < limit),
        })
    }
}

/// The best of the models that `solve` makes from samples of `N` indices below `population`.
pub fn ransac<const N: usize, Model, Models: IntoIterator<Item = Model>>(
    rng: &mut impl Rng,
    population: usize,
    max_rounds: usize,
    mut solve: impl FnMut([usize; N]) -> Models,
    mut judge: impl FnMut(&Model) -> Consensus,
) -> Option<(Model, Consensus)> {
    let mut best: Option<(Model, Consensus)> = None;
    for round in 1..=max_rounds {
        for model in solve(draw_distinct(rng, population)?) {
            let consensus = judge(&model);
            if consensus.cost < best.as_ref().map_or(f64::INFINITY, |(_, best)| best.cost) {
                best = Some((model, consensus));
            }
        }
        let inlier_share = best.as_ref().map_or(0.0, |(_, best)| best.inliers as f64 / population as f64);
        if (1.0 - inlier_share.powi(N as i32)).powi(round as i32) < MISS_CHANCE {
            break;
        }
    }
    best
}

/// `N` different indices below `population`, or `None` if there aren't that many.
fn draw_distinct<const N: usize>(rng: &mut impl Rng, population: usize) -> Option<[usize; N]> {
    // Floyd's method: one draw an index, however small the population.
    let first_bound = population.checked_sub(N)?;
    let mut sample = [0; N];
    for drawn in 0..N {
        let bound = first_bound + drawn;
        let index = rng.random_range(0..=bound);
        sample[drawn] = if sample[..drawn].contains(&index) { bound } else { index };
    }
    Some(sample)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{any, prop_assert, proptest};
    use rand_core::SeedableRng;

    use super::*;

    proptest! {
        #[test]
        fn samples_are_distinct_and_in_range(seed in any::<u64>(), population in 0..8usize) {
            match draw_distinct(&mut rand_pcg::Pcg32::seed_from_u64(seed), population) {
                Some([a, b, c]) => prop_assert!(a != b && b != c && a != c && a.max(b).max(c) < population),
                None => prop_assert!(population < 3),
            }
        }
    }
}
