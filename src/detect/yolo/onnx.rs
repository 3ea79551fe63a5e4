//! Runs ONNX files with `rten`.

use std::fmt::Display;
use std::sync::Arc;

use rten::{Dimension, Model, RunOptions, ThreadPool, ValueView};

use super::{Graph, Output, Yolo, YoloError};

impl Yolo {
    /// [`Yolo::new`] for the contents of an ONNX file.
    pub fn from_onnx(bytes: Vec<u8>, classes: Option<Vec<String>>) -> Result<Self, YoloError> {
        let model = Model::load(bytes).map_err(|cause| {
            YoloError(format!("can't be loaded as an ONNX model: {cause}; export it again, as a single .onnx file"))
        })?;
        Self::new(Box::new(Onnx { model, is_tried: false, threads: None }), classes)
    }
}

struct Onnx {
    model: Model,
    is_tried: bool,
    /// Started by the first run after the trial. Threads inherit their starter's cores and priority, so in a live run
    /// these keep to the background's and leave the frame loop alone.
    threads: Option<Arc<ThreadPool>>,
}

impl Graph for Onnx {
    fn input_shape(&self) -> Vec<Option<usize>> {
        let size = |dimension| if let Dimension::Fixed(size) = dimension { Some(size) } else { None };
        self.model.input_shape(0).map_or_else(|| vec![None; 4], |shape| shape.into_iter().map(size).collect())
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.model.metadata().get(key)
    }

    fn run(&mut self, shape: [usize; 4], planes: &[f32]) -> Result<Output, YoloError> {
        if std::mem::replace(&mut self.is_tried, true) {
            // Zero asks for one on each core that this thread may use.
            self.threads.get_or_insert_with(|| Arc::new(ThreadPool::with_num_threads(0)));
        }
        let options = RunOptions::default().with_thread_pool(self.threads.clone());
        let input = ValueView::from_shape(shape, planes).map_err(failed)?;
        let output = self.model.run_one(input.into(), Some(options)).map_err(failed)?;
        let (shape, values) = output.into_shape_vec().map_err(|cause| {
            YoloError(format!("its output isn't a table of boxes: {cause}; export YOLOv7 with --grid and no --end2end"))
        })?;
        Ok(Output { shape, values })
    }
}

fn failed(cause: impl Display) -> YoloError {
    YoloError(format!("can't be run: {cause}; export it with one input, of floats"))
}
