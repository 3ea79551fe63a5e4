//! Matching a stand-in's classes to a pack's, by name alone: a position would silently swap them.

use std::path::Path;

use anyhow::{Result, ensure};
use unicode_normalization::UnicodeNormalization;

use crate::detect::Detection;
use crate::machine::Model;

/// A message names no more classes than this; a general model has eighty.
const MAX_LISTED: usize = 12;

/// For each of a stand-in's classes, the pack's of the same name.
pub struct ClassMatch(Vec<Option<usize>>);

impl ClassMatch {
    /// Matches the `classes` of the stand-in at `path` to those of `pack`'s `model`, and tells the user of the rest.
    pub fn new(path: &Path, classes: &[String], pack: &str, model: &Model) -> Result<Self> {
        let taught = Vec::from_iter(model.classes.iter().map(|class| comparable(&class.name)));
        let position = |name: String| taught.iter().position(|taught| *taught == name);
        let matched = Self(classes.iter().map(|name| position(comparable(name))).collect());
        let lacking = model.classes.iter().enumerate().filter(|(class, _)| !matched.finds(*class));
        let lacking = listed(lacking.map(|(_, class)| &*class.name));
        let spare = listed(classes.iter().zip(&matched.0).filter(|pair| pair.1.is_none()).map(|pair| &**pair.0));
        let path = path.display();
        ensure!(
            matched.0.iter().any(Option::is_some),
            "{path}: none of its classes ({spare}) is one of the pack {pack:?} ({lacking}); use the pack's names, \
             which --detector-classes can give to a model"
        );
        if !lacking.is_empty() {
            log::warn!("{path} lacks {lacking} of the pack {pack:?}: such parts stay unseen, and are never missing");
        }
        if !spare.is_empty() {
            log::info!("{path} also has {spare}, which the pack {pack:?} has no use for");
        }
        Ok(matched)
    }

    /// Puts `found` into the pack's classes, and drops what has none.
    pub fn translate(&self, found: &mut Vec<Detection>) {
        found.retain_mut(|detection| self.0[detection.class].map(|class| detection.class = class).is_some());
    }

    /// `model`, with no view from which a part that the stand-in can't find is expected to be found.
    pub fn findable(&self, model: &Model) -> Model {
        let mut model = model.clone();
        model.parts.iter_mut().filter(|part| !self.finds(part.class)).for_each(|part| part.taught_from.clear());
        model
    }

    fn finds(&self, class: usize) -> bool {
        self.0.contains(&Some(class))
    }
}

/// A name without its letter case, its spacing, or the way its accents are encoded.
fn comparable(name: &str) -> String {
    Vec::from_iter(name.split_whitespace()).join(" ").to_lowercase().nfc().collect()
}

fn listed<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = Vec::from_iter(names.by_ref().take(MAX_LISTED).map(|name| format!("{name:?}"))).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
