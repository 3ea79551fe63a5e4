//! The classes that all videos share: how common each is, and its chance of each word.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use libm::lgamma;
use rand::RngExt;
use rand_core::Rng;
use rand_distr::{Distribution, Gamma};

use super::sampler::{Restaurant, Seating};
use super::words::Word;

/// Room for more classes than anyone would look through: four vectors of floats.
pub(super) const MAX_CLASSES: usize = 32;
/// A class with a smaller share would get no table in a lifetime of sweeps.
const MIN_SHARE: f64 = 1e-12;

pub(super) type PerClass = [f32; MAX_CLASSES];

/// The prior over classes.
pub(super) struct Prior<'a> {
    /// The logarithm of γ, the concentration of the process that gives tables their classes.
    pub log_concentration: f64,
    /// The Dirichlet distributions' count for each word.
    pub word_count: f64,
    /// The words of each distribution. They follow one another from zero.
    pub vocabularies: &'a [Range<usize>],
}

/// All that a class's posterior depends on.
#[derive(Clone)]
pub(super) struct Tally {
    pub tables: usize,
    pub words: Vec<f64>,
}

impl Tally {
    pub fn add_words(&mut self, words: &[Word]) {
        words.iter().for_each(|word| self.words[usize::from(word.index)] += f64::from(word.count));
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self {
            tables: self.tables + other.tables,
            words: self.words.iter().zip(&other.words).map(|(a, b)| a + b).collect(),
        }
    }
}

impl Prior<'_> {
    fn word_total(&self) -> usize {
        self.vocabularies.last().map_or(0, |last| last.end)
    }

    /// A tally for every class, with nothing in it.
    pub fn empty(&self) -> Vec<Tally> {
        vec![Tally { tables: 0, words: vec![0.0; self.word_total()] }; MAX_CLASSES]
    }

    pub fn tally<'a>(&self, seated: impl IntoIterator<Item = (&'a Restaurant, &'a Seating)>) -> Vec<Tally> {
        let mut tallies = self.empty();
        for (restaurant, seating) in seated {
            for (customer, words) in restaurant.words.iter().enumerate() {
                let tally = &mut tallies[usize::from(seating.classes[customer])];
                tally.tables += usize::from(seating.partners[customer] as usize == customer);
                tally.add_words(words);
            }
        }
        tallies
    }

    /// A class's term in the logarithm of the posterior, with its share and its words' chances integrated out.
    pub fn log_evidence(&self, tally: &Tally) -> f64 {
        let unused = lgamma(self.word_count);
        let vocabulary = |words: &Range<usize>| {
            let (counts, prior) = (&tally.words[words.clone()], self.word_count * words.len() as f64);
            let used =
                counts.iter().filter(|&&count| count > 0.0).map(|count| lgamma(count + self.word_count) - unused);
            used.sum::<f64>() + lgamma(prior) - lgamma(prior + counts.iter().sum::<f64>())
        };
        self.log_concentration + lgamma(tally.tables as f64) + self.vocabularies.iter().map(vocabulary).sum::<f64>()
    }
}

/// The parameters of every class.
pub(super) struct Menu {
    /// The chance that a new table takes each class. Zero for a place that holds none.
    pub shares: PerClass,
    /// For each word, the logarithm of its chance in each class.
    log_chances: Vec<PerClass>,
    simd: Level,
}

impl Menu {
    /// A draw from the posterior. The share left to classes without a table is broken up as a stick.
    pub fn draw(prior: &Prior, tallies: &[Tally], rng: &mut impl Rng) -> Self {
        let concentration = prior.log_concentration.exp();
        let mut weights = Vec::from_iter(tallies.iter().map(|tally| gamma(tally.tables as f64, rng)));
        let mut stick = gamma(concentration, rng);
        for (weight, _) in weights.iter_mut().zip(tallies).filter(|(_, tally)| tally.tables == 0) {
            *weight = stick * (1.0 - rng.random::<f64>().powf(concentration.recip()));
            stick -= *weight;
        }
        Self::new(prior, tallies, &weights, |count| gamma(count, rng))
    }

    /// The posterior's mean, for the classes that have a table.
    pub fn mean(prior: &Prior, tallies: &[Tally]) -> Self {
        Self::new(prior, tallies, &Vec::from_iter(tallies.iter().map(|tally| tally.tables as f64)), |count| count)
    }

    fn new(prior: &Prior, tallies: &[Tally], weights: &[f64], mut weigh: impl FnMut(f64) -> f64) -> Self {
        let (mut shares, mut log_chances) = ([0.0; MAX_CLASSES], vec![[0.0; MAX_CLASSES]; prior.word_total()]);
        let total: f64 = weights.iter().sum();
        for (class, tally) in tallies.iter().enumerate().filter(|&(class, _)| weights[class] > MIN_SHARE * total) {
            shares[class] = (weights[class] / total) as f32;
            for words in prior.vocabularies {
                let counts = tally.words[words.clone()].iter().map(|count| count + prior.word_count);
                let chances = Vec::from_iter(counts.map(|count| weigh(count).max(f64::MIN_POSITIVE)));
                let sum: f64 = chances.iter().sum();
                words
                    .clone()
                    .zip(chances)
                    .for_each(|(word, chance)| log_chances[word][class] = (chance / sum).ln() as f32);
            }
        }
        Self { shares, log_chances, simd: Level::new() }
    }

    /// The places that hold a class.
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        (0..MAX_CLASSES).filter(|&class| self.shares[class] > 0.0)
    }

    /// Of `words`, under each class.
    pub fn log_likelihoods(&self, words: &[Word]) -> PerClass {
        dispatch!(self.simd, simd => weighted_rows(simd, &self.log_chances, words))
    }
}

/// A draw with unit scale, which is zero for a shape of zero.
fn gamma(shape: f64, rng: &mut impl Rng) -> f64 {
    Gamma::new(shape, 1.0).map_or(0.0, |gamma| gamma.sample(rng))
}

#[simd]
fn weighted_rows<S: Simd>(simd: S, rows: &[PerClass], words: &[Word]) -> PerClass {
    let mut sums = [f32x8::splat(simd, 0.0); MAX_CLASSES / 8];
    for word in words {
        for (sum, run) in sums.iter_mut().zip(rows[usize::from(word.index)].chunks_exact(8)) {
            *sum += f32x8::from_slice(simd, run) * word.count;
        }
    }
    let mut out = [0.0; MAX_CLASSES];
    for (sum, run) in sums.iter().zip(out.chunks_exact_mut(8)) {
        sum.store_slice(run);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_kernel_matches_a_plain_one() {
        let rows = Vec::from_iter((0..5).map(|row| std::array::from_fn(|class| ((7 * row + class) as f32).sin())));
        let words = [(4, 0.3), (0, 2.0), (2, 0.1)].map(|(index, count)| Word { index, count });
        let plain: PerClass = std::array::from_fn(|class| {
            words.iter().map(|word| rows[usize::from(word.index)][class] * word.count).sum()
        });
        assert_eq!(dispatch!(Level::new(), simd => weighted_rows(simd, &rows, &words)), plain);
    }
}
