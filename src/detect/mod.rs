//! Finds the kinds of part that teaching showed it, one image at a time.
//!
//! A small convolutional network marks the centres of parts on each octave of the image. It is trained
//! from nothing on altered crops of the examples, in well under a minute. `docs/detector.md` has the design.

mod augment;
mod class;
mod clutter;
mod detector;
mod example;
mod input;
mod lesson;
mod model;
mod pyramid;
mod stream;
mod target;
mod train;
mod votes;
mod windows;
mod yolo;

pub use detector::{Detector, Scratch, View};
pub use example::{Example, Mark};
pub use stream::{Detect, Trained};
pub use yolo::{Graph, Output, Yolo, YoloError};

use crate::image::Rect;

/// One thing found in an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// An index into the detector's classes.
    pub class: usize,
    /// The whole part's box, also where the image's edge cuts it.
    pub rect: Rect,
    /// From 0 to 1: roughly the chance that it is real.
    pub score: f32,
}
