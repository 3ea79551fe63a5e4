//! Learning the classes from all videos together, and giving them to any shot's superpixels.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use rayon::prelude::*;

use super::menu::{MAX_CLASSES, Menu, Prior, Tally};
use super::sampler::{Restaurant, Seating, draw};
use super::segmentation::Segmentation;
use super::shot::Shot;
use super::words::{SALIENCY, VOCABULARIES};

/// A class must explain the words better by this many nats for each superpixel of the group: γ is the exponential of
/// minus their product. With a fixed γ, the same scene would have more classes the longer it was filmed.
const CLASS_COST: f64 = 0.055;
/// Small, since a class has few of all the colours.
const PRIOR_WORD_COUNT: f64 = 0.1;
/// Time for all the merges, and for the classes to settle after them.
const SWEEPS: usize = 24;
/// Until this sweep the classes are still little more than their seeds.
const FIRST_MERGE: usize = 3;
/// Few, so that the tables can move between merges.
const MERGES_A_SWEEP: usize = 2;
/// Segmenting lets the seating settle for so many sweeps.
const SETTLING_SWEEPS: usize = 4;
/// Then each superpixel takes the class that it has most often in so many more.
const VOTING_SWEEPS: usize = 8;
/// Enough that a class of a thousandth of the superpixels can get a seed.
const SEED_CANDIDATES: usize = 4000;

/// The kinds of thing, and of background, that a group of clips shows. Those that stand out most come first.
pub struct Classes {
    menu: Menu,
    saliencies: Vec<f64>,
    seed: u64,
}

impl Classes {
    /// Infers the classes, and how many there are, from all `shots` together. A `detail` above one makes a class that
    /// many times cheaper, and so gives more of them. `progress` hears the share done.
    pub fn learn<'a>(
        shots: impl IntoIterator<Item = &'a Shot>,
        detail: f64,
        rng: &mut impl Rng,
        mut progress: impl FnMut(f64),
    ) -> Self {
        let restaurants = Vec::from_iter(shots.into_iter().map(|shot| &shot.restaurant));
        let customers: usize = restaurants.iter().map(|restaurant| restaurant.words.len()).sum();
        let log_concentration = -CLASS_COST / detail * customers as f64;
        let prior = Prior { log_concentration, word_count: PRIOR_WORD_COUNT, vocabularies: &VOCABULARIES };
        let (mut menu, mut tallies) = (first_menu(&prior, &restaurants, rng), prior.empty());
        let mut seatings = Vec::from_iter(restaurants.iter().map(|restaurant| Seating::apart(restaurant, &menu)));
        // Given the menu the shots are independent. With a generator each, the number of cores changes nothing.
        let mut rngs = Vec::from_iter(restaurants.iter().map(|_| Pcg32::from_rng(rng)));
        for sweep in 0..SWEEPS {
            (&mut seatings, &restaurants, &mut rngs)
                .into_par_iter()
                .for_each(|(seating, restaurant, rng)| seating.sweep(restaurant, &menu, rng));
            tallies = prior.tally(restaurants.iter().copied().zip(&seatings));
            if sweep >= FIRST_MERGE {
                (0..MERGES_A_SWEEP).for_each(|_| merge(&prior, &mut tallies, &mut seatings));
            }
            menu = Menu::draw(&prior, &tallies, rng);
            progress((sweep + 1) as f64 / SWEEPS as f64);
        }
        tallies.retain(|tally| tally.tables > 0);
        tallies.sort_by(|a, b| saliency(b).total_cmp(&saliency(a)));
        let saliencies = tallies.iter().map(saliency).collect();
        Self { menu: Menu::mean(&prior, &tallies), saliencies, seed: rng.next_u64() }
    }

    /// For each class, the share of it that stands out from the background by its motion or its colour.
    pub fn saliencies(&self) -> &[f64] {
        &self.saliencies
    }

    /// Whether a class is a kind of thing, rather than of background.
    pub fn is_thing(&self, class: usize) -> bool {
        self.saliencies[class] > 0.5
    }

    /// The classes in each frame of `shot`, which needn't be one that they were learnt from.
    pub fn segment(&self, shot: &Shot) -> Vec<Segmentation> {
        let (restaurant, mut rng) = (&shot.restaurant, Pcg32::seed_from_u64(self.seed));
        let mut seating = Seating::apart(restaurant, &self.menu);
        (0..SETTLING_SWEEPS).for_each(|_| seating.sweep(restaurant, &self.menu, &mut rng));
        let mut votes = vec![[0u8; MAX_CLASSES]; seating.classes.len()];
        for _ in 0..VOTING_SWEEPS {
            seating.sweep(restaurant, &self.menu, &mut rng);
            votes.iter_mut().zip(&seating.classes).for_each(|(votes, &class)| votes[usize::from(class)] += 1);
        }
        let winner =
            |votes: &[u8; MAX_CLASSES]| self.menu.classes().max_by_key(|&class| votes[class]).unwrap_or(0) as u8;
        shot.painted(&Vec::from_iter(votes.iter().map(winner)))
    }
}

fn saliency(tally: &Tally) -> f64 {
    tally.words[SALIENCY.end - 1] / tally.words[SALIENCY].iter().sum::<f64>()
}

/// As many classes as there is room for, each from a superpixel that the earlier ones explain badly, as in k-means++.
fn first_menu(prior: &Prior, restaurants: &[&Restaurant], rng: &mut impl Rng) -> Menu {
    /// A seed counts as so many superpixels, to outweigh the prior.
    const SEED_WEIGHT: usize = 100;
    let all = Vec::from_iter(restaurants.iter().flat_map(|restaurant| restaurant.words.iter()));
    let candidates = Vec::from_iter(all.iter().step_by(all.len().div_ceil(SEED_CANDIDATES).max(1)));
    let (mut tallies, mut regrets) = (prior.empty(), vec![f32::INFINITY; candidates.len()]);
    for class in 0..MAX_CLASSES.min(candidates.len()) {
        let seed = draw(regrets.iter().map(|regret| regret.min(1e6).powi(2)), rng);
        tallies[class].tables = 1;
        (0..SEED_WEIGHT).for_each(|_| tallies[class].add_words(candidates[seed]));
        let menu = Menu::mean(prior, &tallies[class..=class]);
        for (regret, words) in regrets.iter_mut().zip(&candidates) {
            *regret = regret.min(-menu.log_likelihoods(words)[0]);
        }
    }
    Menu::mean(prior, &tallies)
}

/// Gibbs steps move a table at a time, and would never empty a large class. So the chain starts with too many, and
/// takes this step up the posterior until none is left to take.
fn merge(prior: &Prior, tallies: &mut [Tally], seatings: &mut [Seating]) {
    let Some((kept, gone)) = best_merge(prior, tallies) else { return };
    tallies[kept] = tallies[kept].joined(&tallies[gone]);
    tallies[gone].tables = 0;
    tallies[gone].words.fill(0.0);
    let classes = seatings.iter_mut().flat_map(|seating| &mut seating.classes);
    classes.filter(|class| usize::from(**class) == gone).for_each(|class| *class = kept as u8);
}

/// The two classes whose union raises the posterior most, if any does.
fn best_merge(prior: &Prior, tallies: &[Tally]) -> Option<(usize, usize)> {
    let used = tallies.iter().enumerate().filter(|(_, tally)| tally.tables > 0);
    let used = Vec::from_iter(used.map(|(class, tally)| (class, prior.log_evidence(tally))));
    let pairs = used.iter().enumerate().flat_map(|(n, first)| used[..n].iter().map(move |second| (first, second)));
    let gains = pairs
        .map(|(&(a, of_a), &(b, of_b))| (prior.log_evidence(&tallies[a].joined(&tallies[b])) - of_a - of_b, (a, b)));
    gains.filter(|&(gain, _)| gain > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
}
