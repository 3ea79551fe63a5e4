//! An ONNX model as the detector.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{HEADING, StandIn};
use crate::detect::{Detect, Detection, View, Yolo};
use crate::sensor::Stamp;

/// A team's own model.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// A YOLO-style ONNX model, in place of the pack's detector; needs a build with the `onnx` feature
    #[arg(long, value_name = "MODEL.onnx", help_heading = HEADING)]
    detector: Option<PathBuf>,
    /// The model's classes in its own order, under the pack's names [default: as its metadata names them]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "detector", help_heading = HEADING)]
    detector_classes: Option<Vec<String>>,
}

impl ModelArgs {
    pub fn path(&self) -> Option<&Path> {
        self.detector.as_deref()
    }

    pub fn load(&self) -> Result<Option<Yolo>> {
        let classes = self.detector_classes.as_ref().map(|names| names.iter().map(|name| name.trim().into()).collect());
        self.path().map(|path| read_model(path, classes)).transpose()
    }
}

#[cfg(feature = "onnx")]
fn read_model(path: &Path, classes: Option<Vec<String>>) -> Result<Yolo> {
    use crate::formats::{Error, read_bytes};
    /// Over twice the largest YOLO models.
    const MAX_BYTES: u64 = 1_000_000_000;
    Ok(Yolo::from_onnx(read_bytes(path, MAX_BYTES)?, classes).map_err(|problem| Error::new(path, problem))?)
}

#[cfg(not(feature = "onnx"))]
fn read_model(path: &Path, _: Option<Vec<String>>) -> Result<Yolo> {
    anyhow::bail!(
        "{}: this build can't run ONNX models; rebuild with `cargo install --path . --locked --features onnx`",
        path.display()
    )
}

/// The model that was read from `path`, ready for a run.
pub(super) fn stand_in(yolo: Yolo, path: &Path) -> StandIn {
    let classes = yolo.classes().to_vec();
    StandIn { classes, detector: Box::new(Running { yolo, path: path.into(), is_failing: false }) }
}

struct Running {
    yolo: Yolo,
    path: PathBuf,
    is_failing: bool,
}

impl Detect for Running {
    /// A model that fails finds nothing, so the names go.
    fn detect(&mut self, stamp: Stamp, view: &View, found: &mut Vec<Detection>) {
        let problem = self.yolo.detect(view.colour, found).err();
        if let Some(problem) = problem.as_ref().filter(|_| !self.is_failing) {
            log::error!("{}, on the frame at {stamp} s: {problem}", self.path.display());
        }
        self.is_failing = problem.is_some();
    }
}
