//! A team's own YOLO-style model, to stand in for the taught detector.
//!
//! Everything but the network's arithmetic is here: fitting a picture to its input, and reading boxes from its output.
//! A [`Graph`] does the arithmetic. The `onnx` feature adds one that runs ONNX files.

mod letterbox;
mod metadata;
#[cfg(feature = "onnx")]
mod onnx;
mod output;
mod suppression;
#[cfg(test)]
mod tests;

pub use output::Output;

use super::Detection;
use crate::image::{ColourImage, Image};
use letterbox::{Canvas, Letterbox};
use output::Layout;

/// A network with one picture as its input.
pub trait Graph: Send {
    /// The input's declared shape, with `None` for a size that is left open.
    fn input_shape(&self) -> Vec<Option<usize>>;

    /// What the exporter noted under `key`.
    fn metadata(&self, key: &str) -> Option<&str>;

    /// The first output for `planes` of red, green and blue, which have `shape`.
    fn run(&mut self, shape: [usize; 4], planes: &[f32]) -> Result<Output, YoloError>;
}

/// Why a model can't be used, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct YoloError(pub String);

/// A model whose input, output and classes are understood.
pub struct Yolo {
    graph: Box<dyn Graph>,
    canvas: Canvas,
    layout: Layout,
    classes: Vec<String>,
    planes: Vec<f32>,
}

impl Yolo {
    /// Tries `graph` on a blank picture to learn how its output is laid out. `classes`, in the model's order, replace
    /// the names in its metadata.
    pub fn new(mut graph: Box<dyn Graph>, classes: Option<Vec<String>>) -> Result<Self, YoloError> {
        metadata::check_task(graph.as_ref())?;
        let (classes, canvas) = (metadata::classes(graph.as_ref(), classes)?, metadata::canvas(graph.as_ref())?);
        let (blank, mut planes) = (Image::new(4, 3), Vec::new());
        let letterbox = Letterbox::new(&blank, canvas);
        letterbox.fill(&blank, &mut planes);
        let layout = Layout::recognise(&graph.run(letterbox.shape(), &planes)?, classes.len())?;
        Ok(Self { graph, canvas, layout, classes, planes })
    }

    /// The names of the classes that detections refer to.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Replaces `found` with the things in `image`, best first, down to a score of 0.05.
    pub fn detect(&mut self, image: &ColourImage, found: &mut Vec<Detection>) -> Result<(), YoloError> {
        found.clear();
        if image.pixels().is_empty() {
            return Ok(());
        }
        let letterbox = Letterbox::new(image, self.canvas);
        letterbox.fill(image, &mut self.planes);
        let output = self.graph.run(letterbox.shape(), &self.planes)?;
        let in_image = |hit: Detection| Some(Detection { rect: letterbox.rect_in_image(&hit.rect)?, ..hit });
        found.extend(self.layout.decode(&output, self.classes.len())?.filter_map(in_image));
        suppression::keep_distinct(found);
        Ok(())
    }
}
