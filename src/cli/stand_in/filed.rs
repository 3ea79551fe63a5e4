//! A file of detections as the detector.
//!
//! The file knows frames by name, and the pipeline by stamp. The source is the only one to know both, so it notes
//! each frame's image as it reads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail};

use super::{StandIn, lock};
use crate::cli::inputs::SourceArgs;
use crate::detect::{Detect, Detection, View};
use crate::device::Address;
use crate::formats::{self, Detections};
use crate::sensor::{Camera, Frame, Source, SourceError, Stamp};

/// The file, and which of its images the frames read so far are.
struct Filed {
    detections: Detections,
    image_at: Mutex<HashMap<Stamp, usize>>,
}

/// Opens the recording that the detections at `path` are for.
pub(super) fn open(path: &Path, source: &SourceArgs) -> Result<(Box<dyn Source + Send>, StandIn)> {
    if let Some(address) = Address::of(&source.source).filter(Address::is_live) {
        bail!("--detections is for a recording, and {address} is live; use --detector, or `partsight record` first");
    }
    let detections = formats::read_detections(path)?;
    check_first_match(path, &detections, source.open()?.as_mut())?;
    let (classes, is_matched) = (detections.classes.clone(), vec![false; detections.images.len()]);
    let filed = Arc::new(Filed { detections, image_at: Mutex::default() });
    let source = Noting { source: source.open()?, filed: Arc::clone(&filed), path: path.into(), is_matched, frames: 0 };
    Ok((Box::new(source), StandIn { classes, detector: Box::new(filed) }))
}

/// Reads as far as the first frame that has detections, so that another recording's are refused before the run.
fn check_first_match(path: &Path, detections: &Detections, source: &mut dyn Source) -> Result<()> {
    let (mut frame, mut first_name) = (Frame::default(), None);
    while source.read(&mut frame).map_err(|error| anyhow!(error))? {
        let name = frame_name(source, &frame);
        if detections.image_of(&name).is_some() {
            return Ok(());
        }
        first_name.get_or_insert(name);
    }
    bail!(
        "{}: none of its images, such as {:?}, is a frame of the recording, such as {:?}; give this recording's \
         detections, with the frames' names in `file`",
        path.display(),
        detections.images[0].name,
        first_name.unwrap_or_default()
    )
}

/// What a file of detections calls `frame`, which `source` has just read.
pub fn frame_name(source: &dyn Source, frame: &Frame) -> String {
    source.frame_name().map_or_else(|| frame.stamp.to_string(), str::to_owned)
}

impl Detect for Arc<Filed> {
    fn detect(&mut self, stamp: Stamp, _: &View, found: &mut Vec<Detection>) {
        found.clear();
        found.extend(lock(&self.image_at).get(&stamp).into_iter().flat_map(|&at| &self.detections.images[at].found));
    }
}

/// A recording that notes which image each of its frames is.
struct Noting {
    source: Box<dyn Source + Send>,
    filed: Arc<Filed>,
    path: PathBuf,
    /// For each of the file's images.
    is_matched: Vec<bool>,
    frames: usize,
}

impl Noting {
    fn note(&mut self, frame: &Frame) -> Result<(), String> {
        self.frames += 1;
        let name = frame_name(self.source.as_ref(), frame);
        let Some(image) = self.filed.detections.image_of(&name) else { return Ok(()) };
        if std::mem::replace(&mut self.is_matched[image], true) {
            return Err(format!("{name:?} matches the same image as an earlier frame; give each frame its own name"));
        }
        let (found, bounds) = (&self.filed.detections.images[image].found, self.camera().bounds());
        // A box may reach past the picture's edge, but one well clear of it was found in another picture.
        if let Some(stray) = found.iter().find(|detection| detection.rect.shared_area(&bounds.scaled(1.2)) == 0.0) {
            return Err(format!(
                "the box {:?} is outside the {}×{} pixels of {name:?}; give boxes at the recording's size",
                <[f64; 4]>::from(stray.rect),
                bounds.width,
                bounds.height
            ));
        }
        lock(&self.filed.image_at).insert(frame.stamp, image);
        Ok(())
    }

    /// The file can't tell a frame that was skipped from one that shows no parts.
    fn warn_if_sparse(&self) {
        let (matched, frames) = (self.is_matched.iter().filter(|&&is_matched| is_matched).count(), self.frames);
        if 2 * matched < frames {
            let path = self.path.display();
            log::warn!("{path} covers only {matched} of {frames} frames, and the others count as showing no parts");
        }
    }
}

impl Source for Noting {
    fn camera(&self) -> &Camera {
        self.source.camera()
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let is_read = self.source.read(frame)?;
        if is_read {
            self.note(frame).map_err(|problem| formats::Error::new(&self.path, problem))?;
        } else {
            self.warn_if_sparse();
        }
        Ok(is_read)
    }

    fn frame_count(&self) -> Option<usize> {
        self.source.frame_count()
    }

    fn frame_name(&self) -> Option<&str> {
        self.source.frame_name()
    }
}
