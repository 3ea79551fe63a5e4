//! The ways in which YOLO models lay out their boxes.

use super::YoloError;
use crate::detect::Detection;
use crate::image::Rect;

/// The same floor as the taught detector's.
const MIN_SCORE: f32 = 0.05;
/// A quantised model's scores may stray a little past 0 and 1.
const SCORE_SLACK: f32 = 0.02;
/// Shares of the input, and offsets within a grid's cell, all stay below this. Pixels don't.
const MIN_FARTHEST_PX: f32 = 10.0;

/// A network's output.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Batch, rows and columns.
    pub shape: [usize; 3],
    /// The numbers, with the last axis running fastest.
    pub values: Vec<f32>,
}

/// Boxes are in the input's pixels, and scores run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// YOLOv8, 9 and 11: a column for each box, of its centre, its size and every class's score.
    Columns,
    /// YOLOv5 and 7: a row for each box, of its centre, its size, its objectness and every class's score.
    Objectness,
    /// YOLOv10, YOLO26 and exports with `nms=True`: a row of two corners, the score and the class's index.
    EndToEnd,
}

impl Layout {
    /// The one layout that `output` fits. Shapes alone can't tell: with one class, YOLOv5 also has rows of six.
    pub fn recognise(output: &Output, class_count: usize) -> Result<Self, YoloError> {
        let layouts = [Self::Columns, Self::Objectness, Self::EndToEnd];
        let tables = layouts.into_iter().filter_map(|layout| layout.table(output, class_count));
        let (fitting, unfit): (Vec<Table>, Vec<Table>) = tables.partition(|table| table.flaw().is_none());
        let problem = match (&fitting[..], unfit.first().and_then(|table| table.flaw())) {
            ([only], _) => return Ok(only.layout),
            ([_, _, ..], _) => "which can be read in more than one way; export it at another size".into(),
            (_, Some(flaw)) => format!("but {flaw}; check the number of classes, and export it with its box decoding"),
            (_, None) => format!(
                "but a model of {class_count} classes gives [1, {}, N], [1, N, {}] or [1, N, 6]; check the number of \
                 classes, and that it is a model for detection",
                4 + class_count,
                5 + class_count
            ),
        };
        Err(YoloError(format!("its output is {:?}, {problem}", output.shape)))
    }

    /// Each box that scores enough, with its best class.
    pub fn decode(self, output: &Output, class_count: usize) -> Result<impl Iterator<Item = Detection>, YoloError> {
        let changed = || YoloError(format!("its output became {:?}; export it at a fixed size", output.shape));
        let table = self.table(output, class_count).ok_or_else(changed)?;
        Ok((0..table.box_count).filter_map(move |index| table.detection(index)))
    }

    fn table(self, output: &Output, class_count: usize) -> Option<Table<'_>> {
        let [1, rows, columns] = output.shape else { return None };
        let (fits, box_count, strides) = match self {
            Self::Columns => (rows == 4 + class_count, columns, [1, columns]),
            Self::Objectness => (columns == 5 + class_count, rows, [columns, 1]),
            Self::EndToEnd => (columns == 6, rows, [columns, 1]),
        };
        let table = Table { layout: self, values: &output.values, class_count, box_count, strides };
        (fits && output.values.len() == rows * columns).then_some(table)
    }
}

/// An output, read in one layout.
#[derive(Clone, Copy)]
struct Table<'a> {
    layout: Layout,
    values: &'a [f32],
    class_count: usize,
    box_count: usize,
    /// From one box to the next, and from one of a box's numbers to the next.
    strides: [usize; 2],
}

impl Table<'_> {
    fn at(&self, index: usize, field: usize) -> f32 {
        self.values[index * self.strides[0] + field * self.strides[1]]
    }

    fn detection(&self, index: usize) -> Option<Detection> {
        let best_class = |first_field: usize| {
            let scores = (0..self.class_count).map(|class| (class, self.at(index, first_field + class)));
            scores.max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let (class, score) = match self.layout {
            Layout::Columns => best_class(4)?,
            // A lone class's score is never trained.
            Layout::Objectness if self.class_count == 1 => (0, self.at(index, 4)),
            Layout::Objectness => best_class(5).map(|(class, score)| (class, score * self.at(index, 4)))?,
            Layout::EndToEnd => (self.stated_class(index)?, self.at(index, 4)),
        };
        let rect = self.rect(index);
        let is_finite = score.is_finite() && rect.area().is_finite();
        (score >= MIN_SCORE && is_finite).then_some(Detection { class, rect, score: score.min(1.0) })
    }

    fn rect(&self, index: usize) -> Rect {
        let [x, y, third, fourth] = [0, 1, 2, 3].map(|field| f64::from(self.at(index, field)));
        Rect::from(match self.layout {
            Layout::Columns | Layout::Objectness => [x - third / 2.0, y - fourth / 2.0, third, fourth],
            Layout::EndToEnd => [x, y, third - x, fourth - y],
        })
    }

    fn stated_class(&self, index: usize) -> Option<usize> {
        let class = self.at(index, 5);
        (class.fract() == 0.0 && (0.0..self.class_count as f32).contains(&class)).then_some(class as usize)
    }

    /// Why the numbers can't be in this layout.
    fn flaw(&self) -> Option<&'static str> {
        let boxes = || 0..self.box_count;
        let fields = |fields: std::ops::Range<usize>| {
            fields.flat_map(move |field| boxes().map(move |index| self.at(index, field)))
        };
        let score_fields = match self.layout {
            Layout::Columns => 4..4 + self.class_count,
            Layout::Objectness => 4..5 + self.class_count,
            Layout::EndToEnd => 4..5,
        };
        let farthest = fields(0..4).fold(0.0, f32::max);
        let is_inside_out = |&index: &usize| self.rect(index).width.min(self.rect(index).height) < 0.0;
        let states_classes = || boxes().all(|index| self.stated_class(index).is_some());
        if fields(score_fields).any(|score| !(-SCORE_SLACK..=1.0 + SCORE_SLACK).contains(&score)) {
            Some("its scores don't run from 0 to 1")
        } else if farthest > 0.0 && farthest < MIN_FARTHEST_PX {
            Some("its boxes aren't in pixels")
        } else if 2 * boxes().filter(is_inside_out).count() > self.box_count {
            Some("its boxes aren't given by two corners")
        } else if self.layout == Layout::EndToEnd && !states_classes() {
            Some("its last column isn't the index of a class")
        } else if self.layout == Layout::Objectness && self.class_count == 1 && states_classes() {
            Some("its last column is an index rather than a score")
        } else {
            None
        }
    }
}
