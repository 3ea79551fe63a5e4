//! Another detector in place of the packs' own: an ONNX model, or a file of detections.

mod classes;
mod filed;
mod model;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

pub use classes::ClassMatch;
pub use filed::frame_name;
pub use model::ModelArgs;

use super::inputs::SourceArgs;
use crate::detect::{Detect, Detection, View};
use crate::pack::Pack;
use crate::pipeline::KnownMachine;
use crate::sensor::{Source, Stamp};

const HEADING: &str = "Another detector";

/// What finds the parts in a run.
#[derive(clap::Args)]
pub struct StandInArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// A recording's detections, as `partsight detect` writes them, in place of the pack's detector
    #[arg(long, value_name = "FILE", conflicts_with = "detector", help_heading = HEADING)]
    detections: Option<PathBuf>,
}

impl StandInArgs {
    /// The file that stands in, if one does.
    pub fn path(&self) -> Option<&Path> {
        self.detections.as_deref().or(self.model.path())
    }

    /// Opens the source, and gives each pack the detector that was asked for.
    pub fn open(
        &self,
        source: &SourceArgs,
        packs: &[(String, Pack)],
    ) -> Result<(Box<dyn Source + Send>, Vec<KnownMachine>)> {
        let Some(path) = self.path() else {
            return Ok((source.open()?, packs.iter().map(|(name, pack)| KnownMachine::new(name, pack)).collect()));
        };
        ensure!(!packs.is_empty(), "{}: there is no layout to name its detections by; add --pack", path.display());
        let (source, stand_in) = match self.model.load()? {
            Some(yolo) => (source.open()?, model::stand_in(yolo, path)),
            None => filed::open(path, source)?,
        };
        let shared = Arc::new(Mutex::new(Shared { detector: stand_in.detector, stamp: None, found: Vec::new() }));
        let machine = |(name, pack): &(String, Pack)| {
            let classes = ClassMatch::new(path, &stand_in.classes, name, &pack.model)?;
            let model = Arc::new(classes.findable(&pack.model));
            let detector = Box::new(ForPack { shared: Arc::clone(&shared), classes });
            Ok(KnownMachine { model, detector, ..KnownMachine::new(name, pack) })
        };
        Ok((source, packs.iter().map(machine).collect::<Result<_>>()?))
    }
}

/// A detector with classes of its own. It always searches the whole picture.
struct StandIn {
    classes: Vec<String>,
    detector: Box<dyn Detect>,
}

/// The stand-in with its latest answer, so that it runs once on a frame however many packs there are.
struct Shared {
    detector: Box<dyn Detect>,
    stamp: Option<Stamp>,
    found: Vec<Detection>,
}

/// The stand-in, speaking in one pack's classes.
struct ForPack {
    shared: Arc<Mutex<Shared>>,
    classes: ClassMatch,
}

impl Detect for ForPack {
    fn detect(&mut self, stamp: Stamp, view: &View, found: &mut Vec<Detection>) {
        let shared = &mut *lock(&self.shared);
        if shared.stamp.replace(stamp) != Some(stamp) {
            shared.detector.detect(stamp, view, &mut shared.found);
        }
        found.clone_from(&shared.found);
        self.classes.translate(found);
    }
}

/// A thread that panics ends the run, so what it left behind needs no care.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
