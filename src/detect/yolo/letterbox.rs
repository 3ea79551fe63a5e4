//! Fits a picture into a model's input without stretching it, as the models were trained.

use crate::image::{ColourImage, Rect};

/// The grey that YOLO's training pads with.
const PADDING: f32 = 114.0 / 255.0;

/// The input that a model takes. Sizes are width, then height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Canvas {
    /// The most that the picture may fill.
    pub room_px: [usize; 2],
    /// Each side must be a multiple of its step. A fixed side is its own step.
    pub step_px: [usize; 2],
}

/// Where one picture lies in the input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Letterbox {
    image_px: [usize; 2],
    scaled_px: [usize; 2],
    input_px: [usize; 2],
}

impl Letterbox {
    /// `image` must not be empty.
    pub fn new(image: &ColourImage, canvas: Canvas) -> Self {
        let image_px = [image.width(), image.height()];
        let [across, down] = [0, 1].map(|axis| canvas.room_px[axis] as f64 / image_px[axis] as f64);
        let scaled_px = image_px.map(|side| ((side as f64 * across.min(down)).round() as usize).max(1));
        let input_px = [0, 1].map(|axis| scaled_px[axis].next_multiple_of(canvas.step_px[axis]));
        Self { image_px, scaled_px, input_px }
    }

    /// Batch, channels, height and width.
    pub fn shape(&self) -> [usize; 4] {
        [1, 3, self.input_px[1], self.input_px[0]]
    }

    /// Replaces `planes` with the red, green and blue of the input, from 0 to 1. The scaling is bilinear with no
    /// smoothing before it, like the trainers' own at inference.
    pub fn fill(&self, image: &ColourImage, planes: &mut Vec<f32>) {
        let ([width, height], [left, top]) = (self.input_px, self.margin_px());
        planes.clear();
        planes.resize(3 * width * height, PADDING);
        let columns: Vec<_> = self.taps(0).collect();
        for (y, (rows, down)) in self.taps(1).enumerate() {
            let [upper, lower] = rows.map(|row| image.row(row));
            for (channel, plane) in planes.chunks_exact_mut(width * height).enumerate() {
                for (value, &([a, b], across)) in plane[(top + y) * width + left..].iter_mut().zip(&columns) {
                    let along = |row: &[[u8; 3]]| mix(row[a][channel].into(), row[b][channel].into(), across);
                    *value = mix(along(upper), along(lower), down) / 255.0;
                }
            }
        }
    }

    /// A box of the input in the picture's pixels, unless it is centred in the padding or is too thin to be a thing.
    pub fn rect_in_image(&self, rect: &Rect) -> Option<Rect> {
        let ([left, top], [across, down]) = (self.margin_px(), [0, 1].map(|axis| self.image_per_input(axis)));
        let (x, y) = ((rect.x - left as f64) * across, (rect.y - top as f64) * down);
        let rect = Rect { x, y, width: rect.width * across, height: rect.height * down };
        let picture = Rect::from([0, 0, self.image_px[0], self.image_px[1]].map(|side| side as f64));
        (rect.width.min(rect.height) >= 1.0 && picture.contains(&rect.centre())).then_some(rect)
    }

    fn margin_px(&self) -> [usize; 2] {
        [0, 1].map(|axis| (self.input_px[axis] - self.scaled_px[axis]) / 2)
    }

    fn image_per_input(&self, axis: usize) -> f64 {
        self.image_px[axis] as f64 / self.scaled_px[axis] as f64
    }

    /// For each scaled pixel along `axis`, the picture's two on either side of it, and the second one's weight.
    fn taps(&self, axis: usize) -> impl Iterator<Item = ([usize; 2], f32)> {
        let (step, last) = (self.image_per_input(axis), self.image_px[axis] - 1);
        (0..self.scaled_px[axis]).map(move |index| {
            let place = ((index as f64 + 0.5) * step - 0.5).clamp(0.0, last as f64);
            ([place as usize, (place as usize + 1).min(last)], place.fract() as f32)
        })
    }
}

fn mix(first: f32, second: f32, share: f32) -> f32 {
    first + (second - first) * share
}
