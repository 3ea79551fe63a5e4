//! What to know of a pack before relying on it: which parts it can confuse, what teaching never saw, and how it
//! does on a second walk-round.

mod close_views;
mod confusions;
mod gaps;
mod rehearsal;

pub use rehearsal::{Rehearsal, rehearse};

use std::sync::Arc;

use crate::machine::Model;
use crate::sensor::Camera;

/// A longer list of tags is cut short.
const MAX_LISTED: usize = 12;

/// One thing to know, in a sentence.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Remark {
    /// The sentence.
    pub text: String,
    /// The parts that it is about, as indices into the model's.
    pub parts: Vec<usize>,
    /// The parts to look at to clear up a confusion.
    pub settled_by: Vec<usize>,
}

/// The outcome of [`check`].
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Findings {
    /// How near the close views are.
    pub close_m: f64,
    /// The parts that get no name from a close view alone, and what settles them.
    pub confusions: Vec<Remark>,
    /// What teaching never saw.
    pub gaps: Vec<Remark>,
    /// Whether any view gives a lock, which then holds for the other views too.
    pub is_decidable: bool,
}

/// Examines `model`, as seen through `camera`.
pub fn check(model: &Arc<Model>, camera: &Camera) -> Findings {
    let close_m = close_views::working_distance_m(model);
    let outcomes = close_views::step_back_from_each(model, camera, close_m);
    Findings {
        close_m,
        confusions: confusions::describe(model, &outcomes, close_m),
        gaps: gaps::describe(model),
        is_decidable: outcomes.iter().any(|outcome| matches!(outcome, close_views::Outcome::NamedAt(_))),
    }
}

impl Findings {
    /// Every remark, the confusions first.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.confusions.iter().chain(&self.gaps)
    }
}

impl std::fmt::Display for Findings {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "Starting from {:.2} m, with depth, these are shown without names:", self.close_m)?;
        self.confusions.iter().try_for_each(|remark| writeln!(f, "  {}", remark.text))?;
        if self.confusions.is_empty() {
            writeln!(f, "  None. Every close view tells its parts apart.")?;
        }
        writeln!(f, "\nWhat teaching never saw:")?;
        self.gaps.iter().try_for_each(|remark| writeln!(f, "  {}", remark.text))
    }
}

/// The tags of `parts` in their natural order, with runs shortened: "Q3 to Q9, S1 and S2".
fn tag_list(model: &Model, parts: &[usize]) -> String {
    list(parts.iter().filter_map(|&part| model.parts[part].id.as_deref()))
}

fn list<'a>(tags: impl Iterator<Item = &'a str>) -> String {
    let split = |tag: &'a str| {
        let stem = tag.trim_end_matches(|letter: char| letter.is_ascii_digit());
        (stem, tag[stem.len()..].parse::<u32>().ok().map(u64::from), tag)
    };
    let mut tags = Vec::from_iter(tags.map(split));
    tags.sort_unstable();
    let runs = tags.chunk_by(|a, b| a.0 == b.0 && a.1.is_some_and(|number| b.1 == Some(number + 1)));
    let mut phrases = Vec::from_iter(runs.flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{} to {}", first.2, last.2)],
        _ => run.iter().map(|tag| tag.2.to_owned()).collect(),
    }));
    if phrases.len() > MAX_LISTED {
        phrases.splice(MAX_LISTED - 1.., ["more".to_owned()]);
    }
    join(phrases, "and")
}

fn join(mut phrases: Vec<String>, conjunction: &str) -> String {
    let last = phrases.pop().unwrap_or_default();
    if phrases.is_empty() { last } else { format!("{} {conjunction} {last}", phrases.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_tags_are_shortened_and_the_rest_kept_as_typed() {
        assert_eq!(list(["Q10", "S2", "Q9", "Q8", "S1", "007", "Q12"].into_iter()), "007, Q8 to Q10, Q12, S1 and S2");
        assert_eq!(list(["Ü1"].into_iter()), "Ü1");
    }
}
