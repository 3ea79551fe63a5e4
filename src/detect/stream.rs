//! What the pipeline asks of a detector, so that another can stand in for the taught one.

use std::sync::Arc;

use super::{Detection, Detector, Scratch, View};
use crate::sensor::Stamp;

/// Finds parts in the frames of one stream.
pub trait Detect: Send {
    /// Replaces `found` with the parts in `view`, the frame at `stamp`. Their classes are the model's. It may search
    /// more than [`View::expected`].
    fn detect(&mut self, stamp: Stamp, view: &View, found: &mut Vec<Detection>);
}

/// A taught [`Detector`] with its buffers.
pub struct Trained {
    detector: Arc<Detector>,
    scratch: Scratch,
}

impl Trained {
    /// The buffers grow with the first frame.
    pub fn new(detector: Arc<Detector>) -> Self {
        Self { detector, scratch: Scratch::default() }
    }
}

impl Detect for Trained {
    fn detect(&mut self, _: Stamp, view: &View, found: &mut Vec<Detection>) {
        self.detector.detect(view, &mut self.scratch, found);
    }
}
