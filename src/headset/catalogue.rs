//! The machines as clients know them: one numbered list of their named parts, and one of their procedures.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::places::places;
use crate::job::Procedure;
use crate::machine::Model;
use crate::pack::Pack;

/// What a headset needs of a pack.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// What to call the machine, where there are several.
    pub name: Arc<str>,
    /// The parts.
    pub model: Arc<Model>,
    /// The jobs that can be started.
    pub procedures: Vec<Arc<Procedure>>,
    /// See [`Pack::version`].
    pub pack_version: String,
}

impl From<&Pack> for Subject {
    fn from(pack: &Pack) -> Self {
        Self {
            name: "machine".into(),
            model: Arc::clone(&pack.model),
            procedures: pack.procedures.clone(),
            pack_version: pack.version(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Entry {
    /// An index into the subjects.
    pack: usize,
    pub id: Arc<str>,
    pub class: Arc<str>,
    pub place: Option<String>,
    centre_m: [f64; 3],
    size_m: [f64; 2],
    facing: [f64; 3],
}

pub(super) struct Catalogue {
    pub subjects: Vec<Subject>,
    pub entries: Vec<Entry>,
    /// Each with the index of its subject.
    pub procedures: Vec<(usize, Arc<Procedure>)>,
    numbers: Vec<HashMap<Arc<str>, u16>>,
}

impl Catalogue {
    pub fn new(subjects: Vec<Subject>) -> Self {
        let entries =
            Vec::from_iter(subjects.iter().enumerate().flat_map(|(pack, subject)| entries(pack, &subject.model)));
        let mut numbers = vec![HashMap::new(); subjects.len()];
        for (entry, number) in entries.iter().zip(0..=u16::MAX) {
            numbers[entry.pack].insert(Arc::clone(&entry.id), number);
        }
        let procedures = subjects
            .iter()
            .enumerate()
            .flat_map(|(pack, subject)| subject.procedures.iter().map(move |procedure| (pack, Arc::clone(procedure))));
        Self { procedures: procedures.collect(), subjects, entries, numbers }
    }

    /// The index of the entry with this tag, on the machine of this pack.
    pub fn number(&self, pack: usize, tag: &str) -> Option<u16> {
        self.numbers.get(pack)?.get(tag).copied()
    }
}

fn entries(pack: usize, model: &Model) -> impl Iterator<Item = Entry> {
    let rounded = |value: f64| (value * 1e4).round() / 1e4;
    model.parts.iter().zip(places(model)).filter_map(move |(part, place)| {
        Some(Entry {
            pack,
            id: part.id.clone()?,
            class: Arc::clone(&model.classes[part.class].name),
            place,
            centre_m: part.shape.centre.coords.map(rounded).into(),
            size_m: (2.0 * part.shape.half_extent_m.xy()).map(rounded).into(),
            facing: part.shape.facing().map(rounded).into(),
        })
    })
}
