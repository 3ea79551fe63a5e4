//! Commissioning: from one walk-round and a few labelled frames to a pack.
//!
//! The walk-round is tracked, the drawn boxes are lifted to 3D parts, and the layout is aligned
//! with those through their names. Projected back into every frame, the parts turn three labelled
//! frames into thousands of examples for the detector, and show how the machine is looked at.

mod align;
mod check;
pub mod labelling;
mod labels;
mod lesson;
mod lift;
mod measure;
mod merge;
mod miscount;
mod recognise;
mod reconcile;
mod report;
mod scale;
mod spread;
mod walk;

pub use check::{Findings, Rehearsal, Remark, check, rehearse};
pub use labels::{Label, LabelledImage};
pub(crate) use labels::{MAX_NAME_CHARS, image_stem, one_line};
pub use recognise::recognise;
pub use report::{ClassSummary, Note, Report};

use crate::image::ColourImage;
use crate::machine::{Layout, MAX_PARTS};
use crate::pack::Pack;
use crate::sensor::{Source, SourceError};
use crate::slam;
use lesson::Lesson;

/// The detector's cost grows with its classes; a machine seldom has twenty.
pub const MAX_CLASSES: usize = 64;

/// A recording that goes round the machine, and the boxes drawn on it.
pub struct WalkRound<'a> {
    /// Its frames.
    pub source: &'a mut dyn Source,
    /// May be empty for any walk-round but the first.
    pub labels: &'a [LabelledImage],
}

/// What to teach from.
#[derive(Default)]
pub struct Material<'a> {
    /// The first fixes the parts' places. Further ones add views, light and wear, and any parts that are boxed in
    /// them alone. With none, the pack finds kinds of part but has no layout to name them by.
    pub walks: Vec<WalkRound<'a>>,
    /// Examples for the detector alone. Every part of a taught class must have a box.
    pub photos: Vec<(LabelledImage, ColourImage)>,
    /// Without one, the labelled parts make the layout.
    pub layout: Option<&'a Layout>,
}

impl<'a> Material<'a> {
    /// One walk-round.
    pub fn of(source: &'a mut dyn Source, labels: &'a [LabelledImage], layout: Option<&'a Layout>) -> Self {
        Self { walks: vec![WalkRound { source, labels }], photos: Vec::new(), layout }
    }
}

/// How to teach.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Which sensors the tracker uses.
    pub tracking: slam::Settings,
    /// How long the detector trains, as a multiple of the default.
    pub effort: f64,
    /// The same input and seed give the same pack.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { tracking: slam::Settings::default(), effort: 1.0, seed: 0 }
    }
}

/// How far teaching has got, as a share of the stage from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Tracking the walk-round.
    Tracking(f64),
    /// Training the detector.
    Training(f64),
}

/// Why no pack could be made.
#[derive(Debug, thiserror::Error)]
pub enum TeachError {
    /// A frame couldn't be read.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// The labels are empty.
    #[error("the labels hold no box; draw one round each part, on two or three frames")]
    NoLabels,
    /// The labels name too many classes.
    #[error(
        "there are {0} classes, and the limit is {MAX_CLASSES}; a class is a kind of part, so put each part's own name in `attributes.part`"
    )]
    TooManyClasses(usize),
    /// The labels and the layout together have too many parts.
    #[error("there are {0} parts, and the limit is {MAX_PARTS}; teach the machine in sections")]
    TooManyParts(usize),
    /// No labelled image is in the source.
    #[error("none of the labelled images, such as {0:?}, is in the source; are the labels for another recording?")]
    ImagesNotFound(String),
    /// The boxes were drawn on a resized copy.
    #[error("{image:?} was labelled at {}×{}, but is {}×{}; label the images at their own size", labelled[0], labelled[1], actual[0], actual[1])]
    ImageSize {
        /// The labelled image's name.
        image: String,
        /// Its width and height according to the labels.
        labelled: [usize; 2],
        /// Its real width and height.
        actual: [usize; 2],
    },
    /// Too few parts could be placed for a fit.
    #[error("only {placed} parts could be placed, and a fit needs three{}", notes.iter().take(5).map(|note| format!("\n  {note}")).collect::<String>())]
    TooFewParts {
        /// How many were.
        placed: usize,
        /// Why the others weren't.
        notes: Vec<Note>,
    },
    /// The layout's shape isn't the labelled parts' shape.
    #[error(
        "only {agreeing} of the {shared} labelled parts are where the layout puts them; is the layout mirrored, or for another machine? Teaching also works without one"
    )]
    LayoutMismatch {
        /// Parts that the best alignment explains.
        agreeing: usize,
        /// Parts in both the labels and the layout.
        shared: usize,
    },
    /// The few names given are all off by the same count.
    #[error("the layout fits the boxes better if {named} is {better}; count again, and correct the names")]
    Miscounted {
        /// One of those names.
        named: String,
        /// What that part seems to be.
        better: String,
    },
    /// A further walk-round couldn't be tied to the first.
    #[error(
        "the machine was not recognised in it; box three named parts, not all in one line nor of one kind, on two of its frames"
    )]
    NotRecognised,
    /// A further walk-round is at fault.
    #[error("walk-round {}: {cause}", index + 1)]
    FurtherWalk {
        /// Its place in [`Material::walks`].
        index: usize,
        /// What is wrong with it.
        cause: Box<TeachError>,
    },
}

/// Teaches the machine that `material` shows.
pub fn teach(
    Material { walks, photos, layout }: Material,
    settings: Settings,
    progress: &mut dyn FnMut(Progress),
) -> Result<(Pack, Report), TeachError> {
    let images = walks.iter().flat_map(|walk| walk.labels).chain(photos.iter().map(|(image, _)| image));
    let labels = Vec::from_iter(images.cloned());
    let mut lesson = Lesson::new(labels::class_names(&labels)?, settings);
    for (index, walk) in walks.into_iter().enumerate() {
        if index == 0 {
            lesson.add_first_walk(walk, layout, progress)?;
        } else {
            lesson.add_further_walk(walk, progress).map_err(|cause| match cause {
                TeachError::Source(_) => cause,
                _ => TeachError::FurtherWalk { index, cause: cause.into() },
            })?;
        }
    }
    photos.into_iter().try_for_each(|(image, colour)| lesson.add_photo(&image, colour))?;
    lesson.check_limits()?;
    let pack = lesson.train(1.0, progress);
    Ok((pack, Report::new(&lesson.model, &labels, &lesson.examples, lesson.frames, lesson.notes)))
}
