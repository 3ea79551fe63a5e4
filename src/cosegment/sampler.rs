//! Gibbs sampling of the model, in the terms of the Chinese restaurant franchise.
//!
//! A video is a restaurant and its superpixels are customers. Each customer links to an earlier one, with a weight
//! that falls with distance, or to itself with weight α. Those joined by links share a table, which is an instance.
//! Each table draws a class from a Chinese restaurant process of concentration γ that all videos share, and a class
//! has a Dirichlet-distributed chance of each word.
//!
//! The sampler alternates two exact steps. It draws the [`Menu`] given the tables, and then, given the menu, each link
//! together with the class of all that hangs on it. As links lead only backwards, one pass from the last customer to
//! the first has each such subtree's likelihood ready when it is needed, and a sweep takes linear time.

use rand::RngExt;
use rand_core::Rng;

use super::lists::Lists;
use super::menu::{MAX_CLASSES, Menu, PerClass};
use super::words::Word;

/// A chance this far below the best, in nats, is never drawn, and isn't worth an exponential.
const NEGLIGIBLE: f32 = -25.0;

/// An earlier customer that one may sit with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub to: u32,
    /// The decay function of their distance, in units of α.
    pub weight: f32,
}

/// What is observed of one video.
#[derive(Default)]
pub(super) struct Restaurant {
    pub words: Lists<Word>,
    pub links: Lists<Link>,
}

/// What is sampled of one video.
pub(super) struct Seating {
    /// Whom each customer sits with: itself, if it began the table.
    pub partners: Vec<u32>,
    pub classes: Vec<u8>,
}

impl Seating {
    /// Every customer alone, with the class that suits it best.
    pub fn apart(restaurant: &Restaurant, menu: &Menu) -> Self {
        let best = |words| {
            let fits = menu.log_likelihoods(words);
            menu.classes().max_by(|&a, &b| fits[a].total_cmp(&fits[b])).unwrap_or(0) as u8
        };
        Self {
            partners: (0..restaurant.words.len() as u32).collect(),
            classes: restaurant.words.iter().map(best).collect(),
        }
    }

    /// Draws every link, and every table's class, once.
    pub fn sweep(&mut self, restaurant: &Restaurant, menu: &Menu, rng: &mut impl Rng) {
        // Links reach back a frame at most, so a short ring holds the sums that are still growing.
        let reach = |(customer, links): (usize, &[Link])| links.iter().map(|link| customer - link.to as usize).max();
        let ring = (restaurant.links.iter().enumerate().filter_map(reach).max().unwrap_or(0) + 1).next_power_of_two();
        let mut followers: Vec<PerClass> = vec![[0.0; MAX_CLASSES]; ring];
        for customer in (0..self.partners.len()).rev() {
            let mut fits = menu.log_likelihoods(&restaurant.words[customer]);
            add(&mut fits, &std::mem::take(&mut followers[customer & (ring - 1)]));
            let best = menu.classes().map(|class| fits[class]).fold(f32::MIN, f32::max);
            fits.iter_mut().for_each(|fit| *fit -= best);
            let mut likelihoods = [0.0; MAX_CLASSES];
            for class in menu.classes().filter(|&class| fits[class] > NEGLIGIBLE) {
                likelihoods[class] = fits[class].exp();
            }
            let links = &restaurant.links[customer];
            let joining =
                links.iter().map(|link| link.weight * likelihoods[usize::from(self.classes[link.to as usize])]);
            let beginning = likelihoods.iter().zip(&menu.shares).map(|(likelihood, share)| likelihood * share);
            let choice = draw(joining.chain(beginning), rng);
            if let Some(link) = links.get(choice) {
                self.partners[customer] = link.to;
                add(&mut followers[link.to as usize & (ring - 1)], &fits);
            } else {
                (self.partners[customer], self.classes[customer]) = (customer as u32, (choice - links.len()) as u8);
            }
        }
        for customer in 0..self.partners.len() {
            self.classes[customer] = self.classes[self.partners[customer] as usize];
        }
    }
}

fn add(sums: &mut PerClass, terms: &PerClass) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// An index, with a chance in proportion to its weight.
pub(super) fn draw(weights: impl Iterator<Item = f32> + Clone, rng: &mut impl Rng) -> usize {
    let mut left = rng.random::<f64>() * weights.clone().map(f64::from).sum::<f64>();
    let mut chosen = 0;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (chosen, left) = (index, left - f64::from(weight));
        if left < 0.0 {
            break;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand_core::SeedableRng;

    use super::super::menu::Prior;
    use super::*;

    const GAMMA: f64 = 0.8;
    const WORD_COUNT: f64 = 0.7;
    /// Each customer's words, two from the first vocabulary and one from the second. The last two are a second video.
    const WORDS: [[u16; 3]; 5] = [[0, 0, 3], [0, 1, 3], [2, 2, 4], [0, 0, 4], [2, 1, 4]];
    const LINKS: [&[(usize, f32)]; 5] = [&[], &[(0, 2.0)], &[(0, 0.5), (1, 3.0)], &[], &[(3, 1.5)]];
    const VIDEOS: [std::ops::Range<usize>; 2] = [0..3, 3..5];

    /// Everyone's partner, and the first customer of the same class.
    type State = Vec<(usize, usize)>;

    /// Every state with its chance and the words', by telling the model's story one customer at a time.
    fn enumerated() -> Vec<(State, f64)> {
        let mut states = vec![(State::new(), 1.0)];
        for (customer, links) in LINKS.iter().enumerate() {
            let extend = |(state, chance): (State, f64)| {
                let tables =
                    Vec::from_iter(state.iter().enumerate().filter(|(n, seat)| seat.0 == *n).map(|(_, seat)| seat.1));
                let joining = links.iter().map(|&(to, weight)| ((to, state[to].1), f64::from(weight)));
                let classes = tables.iter().map(|&class| (class, 1.0)).chain([(customer, GAMMA)]);
                let beginning =
                    classes.map(|(class, weight)| ((customer, class), weight / (tables.len() as f64 + GAMMA)));
                let seated = |(seat, prior): ((usize, usize), f64)| {
                    ([&state[..], &[seat]].concat(), chance * prior * chance_of_words(&state, seat.1))
                };
                Vec::from_iter(joining.chain(beginning).map(seated))
            };
            states = states.into_iter().flat_map(extend).collect();
        }
        states
    }

    /// Of the next customer's words, from the Pólya urn of its `class`.
    fn chance_of_words(state: &State, class: usize) -> f64 {
        let mut urn = [WORD_COUNT; 5];
        let earlier = state.iter().zip(WORDS).filter(|(seat, _)| seat.1 == class).flat_map(|(_, words)| words);
        earlier.for_each(|word| urn[usize::from(word)] += 1.0);
        let drawn = WORDS[state.len()].map(usize::from).map(|word| {
            let chance = urn[word] / urn[if word < 3 { 0..3 } else { 3..5 }].iter().sum::<f64>();
            urn[word] += 1.0;
            chance
        });
        drawn.iter().product()
    }

    fn prior() -> Prior<'static> {
        Prior { log_concentration: GAMMA.ln(), word_count: WORD_COUNT, vocabularies: &[0..3, 3..5] }
    }

    fn restaurants() -> [Restaurant; 2] {
        VIDEOS.map(|video| {
            let link = |&(to, weight): &(usize, f32)| Link { to: (to - video.start) as u32, weight };
            Restaurant {
                words: WORDS[video.clone()].iter().map(|words| words.map(|index| Word { index, count: 1.0 })).collect(),
                links: LINKS[video.clone()].iter().map(|links| links.iter().map(link)).collect(),
            }
        })
    }

    fn seatings(state: &[(usize, usize)]) -> [Seating; 2] {
        VIDEOS.map(|video| Seating {
            partners: state[video.clone()].iter().map(|seat| (seat.0 - video.start) as u32).collect(),
            classes: state[video].iter().map(|seat| seat.1 as u8).collect(),
        })
    }

    #[test]
    fn the_frequencies_match_the_enumerated_posterior() {
        const DRAWS: usize = 150_000;
        let (prior, restaurants, mut rng) = (prior(), restaurants(), rand_pcg::Pcg32::seed_from_u64(1));
        let (mut seatings, mut frequencies) =
            (seatings(&[0, 1, 2, 3, 4].map(|n| (n, 0))), BTreeMap::<State, f64>::new());
        for _ in 0..DRAWS {
            let menu = Menu::draw(&prior, &prior.tally(restaurants.iter().zip(&seatings)), &mut rng);
            seatings.iter_mut().zip(&restaurants).for_each(|(seating, it)| seating.sweep(it, &menu, &mut rng));
            let classes = [&seatings[0].classes[..], &seatings[1].classes].concat();
            let partners = seatings
                .iter()
                .zip(VIDEOS)
                .flat_map(|(it, video)| it.partners.iter().map(move |&to| to as usize + video.start));
            let firsts = classes.iter().map(|class| classes.iter().position(|other| other == class).unwrap());
            *frequencies.entry(partners.zip(firsts).collect()).or_default() += 1.0 / DRAWS as f64;
        }
        let mut exact = BTreeMap::<State, f64>::new();
        enumerated().into_iter().for_each(|(state, chance)| *exact.entry(state).or_default() += chance);
        assert_eq!(exact.len(), 52 + 4 * 15 + 5 * 5 + 2 * 2, "the partitions of five, four, three and two tables");
        assert!(frequencies.keys().all(|state| exact.contains_key(state)));
        let total: f64 = exact.values().sum();
        let errors = Vec::from_iter(
            exact.iter().map(|(state, chance)| (chance / total - frequencies.get(state).unwrap_or(&0.0)).abs()),
        );
        let (distance, worst) = (errors.iter().sum::<f64>() / 2.0, errors.iter().copied().fold(0.0, f64::max));
        assert!(distance < 0.015 && worst < 0.003, "total variation {distance}, worst state {worst}");
    }

    /// Merges are judged by this.
    #[test]
    fn the_evidence_ranks_the_classes_of_given_tables_as_the_posterior_does() {
        let (prior, restaurants, mut exact) = (prior(), restaurants(), BTreeMap::<State, f64>::new());
        let apart = enumerated().into_iter().filter(|(state, _)| state.iter().enumerate().all(|(n, seat)| seat.0 == n));
        apart.for_each(|(state, chance)| *exact.entry(state).or_default() += chance);
        let offsets = Vec::from_iter(exact.iter().map(|(state, chance)| {
            let tallies = prior.tally(restaurants.iter().zip(&seatings(state)));
            tallies.iter().filter(|it| it.tables > 0).map(|it| prior.log_evidence(it)).sum::<f64>() - chance.ln()
        }));
        assert!(offsets.len() == 52 && offsets.iter().all(|offset| (offset - offsets[0]).abs() < 1e-9), "{offsets:?}");
    }
}
