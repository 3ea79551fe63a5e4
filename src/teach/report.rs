//! What teaching tells the engineer.

use std::collections::HashMap;
use std::fmt;
use std::mem::discriminant;

use super::LabelledImage;
use super::labels::is_same_class;
use crate::detect::Example;
use crate::machine::Model;

/// More would bury the other kinds.
const MAX_NOTES_OF_A_KIND: usize = 20;

/// Something that teaching couldn't use or couldn't place, with the reason and the fix.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each note's message describes it")]
pub enum Note {
    #[error("{0}: no frame has this name, so its boxes were not used")]
    ImageNotFound(String),
    #[error("{0}: the camera was lost at this frame, so its boxes were not used; label a sharper one")]
    ImageNotTracked(String),
    #[error(
        "{0} boxes have no tag (`attributes.part` in COCO); they teach the detector, but only a layout can name them"
    )]
    NamelessBoxes(usize),
    #[error("{part}: its box on {image} disagrees with its others and was not used; is it on a look-alike?")]
    StrayBox { part: String, image: String },
    #[error("{0}: its boxes are on different things, so they don't name it; box it on one more frame")]
    BoxesDisagree(String),
    #[error("{0}: its boxes don't fix its distance; box it on a frame taken from further to one side")]
    NoRange(String),
    #[error("{0} and {1} are boxed on the same part, so neither names it; correct the labels")]
    TwoNames(String, String),
    #[error("{0} kept its name, though the imported labels call it {1}; check which is right")]
    NameKept(String, String),
    #[error("{0}: labelled but not in the layout; it was placed from its boxes")]
    NotInLayout(String),
    #[error("{part}: boxed where the layout has {drawn_there}, so that part gets no name; correct one of them")]
    AtAnotherPart { part: String, drawn_there: String },
    #[error("{part}: {:.0} mm from its place in the layout; it was placed from its boxes", by_m * 1000.0)]
    OffTheDrawing { part: String, by_m: f64 },
    #[error("{0}: left out, as the labelled parts don't fix the layout there; box it, or a part near it")]
    NotPlaced(String),
    #[error(
        "the layout was not used: it shares {shared} tags with the labels, and aligning takes three; the labels have {labelled:?} and the layout {drawn:?}"
    )]
    LayoutUnused { shared: usize, labelled: String, drawn: String },
    #[error("{part}: no {class} is boxed, so it is named from the layout alone and stays `unseen`; box one")]
    ClassNotLabelled { part: String, class: String },
    #[error("{part}: left out, as no {class} is boxed and the pack has as many classes as it can hold")]
    NoRoomForClass { part: String, class: String },
    #[error("the layout is {0:.3} times the size of the machine and was scaled to fit; is its unit right?")]
    LayoutScale(f64),
    #[error("there was neither depth nor a layout with a unit, so sizes are guesses; naming is not affected")]
    ScaleGuessed,
}

/// What was learned of one class.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassSummary {
    /// The class.
    pub name: String,
    /// How many of its parts have a name.
    pub parts: usize,
    /// How many boxes were drawn.
    pub boxes: usize,
    /// How many views the detector was trained on.
    pub examples: usize,
    /// Its usual size, unless it was taught from photos.
    pub size_m: Option<f64>,
}

/// The outcome of teaching.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The walk-round's tracked frames and all its frames, unless taught from photos.
    pub frames: Option<[usize; 2]>,
    /// The nearest and farthest that a part was seen from, unless taught from photos.
    pub distance_m: Option<[f64; 2]>,
    /// One for each class.
    pub classes: Vec<ClassSummary>,
    /// What needs the engineer's attention.
    pub notes: Vec<Note>,
}

impl Report {
    pub(super) fn new(
        model: &Model,
        labels: &[LabelledImage],
        examples: &[Example],
        frames: Option<[usize; 2]>,
        notes: Vec<Note>,
    ) -> Self {
        let classes = model.classes.iter().enumerate().map(|(index, class)| ClassSummary {
            name: class.name.to_string(),
            parts: model.parts.iter().filter(|part| part.class == index && part.id.is_some()).count(),
            boxes: labels
                .iter()
                .flat_map(|image| &image.labels)
                .filter(|label| is_same_class(&label.class, &class.name))
                .count(),
            examples: examples
                .iter()
                .flat_map(|example| &example.marks)
                .filter(|mark| mark.class == index && mark.clear)
                .count(),
            size_m: frames.map(|_| class.size_m),
        });
        let distance_m = frames.map(|_| <[f64; 2]>::from(model.viewpoints.distance_m.clone().into_inner()));
        Self { frames, distance_m, classes: classes.collect(), notes }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.frames.zip(self.distance_m) {
            Some(([tracked, all], [near_m, far_m])) => {
                writeln!(f, "Tracked {tracked} of {all} frames, and saw parts from {near_m:.2} to {far_m:.2} m.")?
            }
            None => writeln!(f, "Taught from photos: this pack detects kinds of part, but can't name them.")?,
        }
        let width = self.classes.iter().map(|class| class.name.chars().count()).max().unwrap_or(0).max(5);
        writeln!(f, "\n{:width$}  parts  boxes  examples     size", "class")?;
        for ClassSummary { name, parts, boxes, examples, size_m } in &self.classes {
            let size = size_m.map_or_else(|| "-".to_owned(), |size_m| format!("{:.0} mm", size_m * 1000.0));
            writeln!(f, "{name:width$}  {parts:5}  {boxes:5}  {examples:8}  {size:>7}")?;
        }
        if !self.notes.is_empty() {
            writeln!(f, "\nTo check:")?;
        }
        let mut counts = HashMap::new();
        for note in &self.notes {
            let count = counts.entry(discriminant(note)).or_insert(0);
            *count += 1;
            if *count <= MAX_NOTES_OF_A_KIND {
                writeln!(f, "  {note}")?;
            } else if *count == MAX_NOTES_OF_A_KIND + 1 {
                let alike = self.notes.iter().filter(|other| discriminant(*other) == discriminant(note)).count();
                writeln!(f, "  and {} more like that", alike - MAX_NOTES_OF_A_KIND)?;
            }
        }
        Ok(())
    }
}
