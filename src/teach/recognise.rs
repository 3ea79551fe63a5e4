//! Has a pack label a recording: the parts that it names and sees become boxes.

use std::sync::Arc;

use super::{Label, LabelledImage};
use crate::machine::Status;
use crate::pack::Pack;
use crate::pipeline::{Pipeline, Settings};
use crate::sensor::{Camera, Frame, Source, SourceError, Stamp};
use crate::slam;

/// How many frames [`recognise`] labels: enough to see each part from several sides.
const LABELLED_FRAMES: usize = 12;

/// The parts that `pack` names in `source`, as labels on a few frames. Empty if it never locks.
pub fn recognise(
    pack: &Pack,
    source: &mut dyn Source,
    tracking: slam::Settings,
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<LabelledImage>, SourceError> {
    let (mut recogniser, mut frame, mut frames) = (Recogniser::new(pack, source, tracking), Frame::default(), 0);
    while recogniser.read(&mut frame)? {
        frames += 1;
        progress(recogniser.frame_count().map_or(0.0, |count| f64::from(frames) / count as f64));
    }
    let stride = recogniser.images.len().div_ceil(LABELLED_FRAMES).max(1);
    Ok(recogniser.images.into_iter().step_by(stride).map(|(_, image)| image).collect())
}

/// A source that labels its frames as they are read.
pub(super) struct Recogniser<'a> {
    source: &'a mut dyn Source,
    pipeline: Pipeline,
    /// The frames in which parts were named, in order.
    pub images: Vec<(Stamp, LabelledImage)>,
    /// The parts that were at any time missing.
    pub missing: Vec<Arc<str>>,
}

impl<'a> Recogniser<'a> {
    pub fn new(pack: &Pack, source: &'a mut dyn Source, tracking: slam::Settings) -> Self {
        let pipeline = Pipeline::new(source.camera(), Some(pack), Settings { tracking, ..Settings::default() });
        Self { source, pipeline, images: Vec::new(), missing: Vec::new() }
    }
}

impl Source for Recogniser<'_> {
    fn camera(&self) -> &Camera {
        self.source.camera()
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        if !self.source.read(frame)? {
            return Ok(false);
        }
        let (overlay, bounds) = (self.pipeline.step(frame), self.source.camera().bounds());
        // Two units would put one tag on two things.
        let parts = if overlay.machines.len() == 1 { &overlay.parts[..] } else { &[] };
        let mut labels = Vec::new();
        for part in parts {
            if part.status == Status::Present && part.rect.shared_area(&bounds) > 0.95 * part.rect.area() {
                labels.push(Label { class: part.class.to_string(), part: Some(part.id.to_string()), rect: part.rect });
            } else if part.status == Status::Missing && !self.missing.contains(&part.id) {
                self.missing.push(Arc::clone(&part.id));
            }
        }
        if !labels.is_empty() {
            let name = self.frame_name().map_or_else(|| frame.stamp.to_string(), str::to_owned);
            let size_px = Some([frame.colour.width(), frame.colour.height()]);
            self.images.push((frame.stamp, LabelledImage { name, size_px, labels }));
        }
        Ok(true)
    }

    fn frame_count(&self) -> Option<usize> {
        self.source.frame_count()
    }

    fn frame_name(&self) -> Option<&str> {
        self.source.frame_name()
    }
}
