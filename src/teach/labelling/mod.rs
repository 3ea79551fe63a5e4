//! Labelling a walk-round with a few boxes and strokes.
//!
//! A [`Surveyor`] tracks the walk and makes a [`Survey`]. A [`Labelling`] holds the parts so far, each in 3D, so a
//! box drawn once shows in every frame. Look-alikes and a layout add proposals, which count for nothing until they
//! are accepted. [`Labelling::export`] gives the labels that [`teach`](super::teach) takes. `docs/labelling.md` has
//! the methods.

mod advice;
mod detected;
mod discovered;
mod draw;
mod exchange;
mod layout;
mod likeness;
mod names;
mod overview;
mod patch;
mod place;
mod proposals;
mod quality;
mod row;
mod search;
mod state;
mod survey;

pub use advice::{Advice, Lack, Problem};
pub use layout::{Disagreement, LayoutFit, PlacedRow};
pub use proposals::Proposals;
pub use state::{Labelling, Part, PartBox, PartKey};
pub use survey::{Survey, Surveyor};

use super::TeachError;

/// Why an edit was refused. The labelling is then as it was.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each error's message describes it")]
pub enum LabelError {
    #[error("the camera was lost at frame {0}, so nothing can be placed from it; use another frame")]
    NotTracked(usize),
    #[error("a box must be at least 3 pixels each way, no larger than the picture, and centred inside it")]
    BadBox,
    #[error("no other frame shows how far away that is; box it on a frame near which the camera moves sideways")]
    NoRange,
    #[error("that part is no longer there")]
    NoSuchPart,
    #[error("say what kind of part it is, such as `breaker`")]
    NoClass,
    #[error("a name is plain text of at most {} characters", super::MAX_NAME_CHARS)]
    BadName,
    #[error("another part is already called {0}; rename that one first")]
    NameInUse(String),
    #[error("{0} is in the list twice")]
    NameTwice(String),
    #[error("{0:?} is not a range: its ends must differ in one number, as in Q1…Q12; or list the names with commas")]
    BadRange(String),
    #[error(
        "the stroke crosses {parts} and you typed {names}, so nothing was named; look for a part without a box, or with two",
        parts = counted(*parts, "part"),
        names = counted(*names, "name")
    )]
    CountMismatch { parts: usize, names: usize },
    #[error(
        "something without a box stands between {0} and {1}, so nothing was named; box it, or name the row in two strokes"
    )]
    GapInRow(String, String),
    #[error(
        "{0} would be a proposed {1} in a row of other parts, so nothing was named; accept or delete that proposal"
    )]
    StrayInRow(String, String),
    #[error("another part is already there")]
    PlaceTaken,
    #[error("{0} named parts are in the layout; aligning it takes three that are not in one line")]
    TooFewNamed(usize),
    #[error(transparent)]
    Teach(#[from] TeachError),
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
