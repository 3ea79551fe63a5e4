//! Boxes in an image.

use serde::{Deserialize, Serialize};

use crate::geometry::Pixel;

/// An upright box as COCO gives it: in pixels from the first pixel's *corner*, which is half a
/// pixel before the origin of a [`Pixel`]. It may reach outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 4]", into = "[f64; 4]")]
pub struct Rect {
    /// The left edge.
    pub x: f64,
    /// The top edge.
    pub y: f64,
    /// From the left edge to the right.
    pub width: f64,
    /// From the top edge to the bottom.
    pub height: f64,
}

impl Rect {
    /// The box centred on `centre`.
    pub fn around(centre: Pixel, width: f64, height: f64) -> Self {
        Self { x: centre.x + 0.5 - width / 2.0, y: centre.y + 0.5 - height / 2.0, width, height }
    }

    /// The pixel in the middle.
    pub fn centre(&self) -> Pixel {
        Pixel::new(self.x - 0.5 + self.width / 2.0, self.y - 0.5 + self.height / 2.0)
    }

    /// Width times height.
    pub fn area(&self) -> f64 {
        self.width * self.height
    }

    /// The side of a square of the same area.
    pub fn size(&self) -> f64 {
        self.area().sqrt()
    }

    /// The box with the same centre and each side multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        Self::around(self.centre(), self.width * factor, self.height * factor)
    }

    /// Whether `pixel` is inside.
    pub fn contains(&self, pixel: &Pixel) -> bool {
        let offset = pixel - self.centre();
        offset.x.abs() <= self.width / 2.0 && offset.y.abs() <= self.height / 2.0
    }

    /// The smallest box that holds both.
    pub fn hull(&self, other: &Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let right = (self.x + self.width).max(other.x + other.width);
        let bottom = (self.y + self.height).max(other.y + other.height);
        Self { x, y, width: right - x, height: bottom - y }
    }

    /// The area in both boxes.
    pub fn shared_area(&self, other: &Self) -> f64 {
        let width = (self.x + self.width).min(other.x + other.width) - self.x.max(other.x);
        let height = (self.y + self.height).min(other.y + other.height) - self.y.max(other.y);
        width.max(0.0) * height.max(0.0)
    }

    /// Intersection over union: 0 for boxes apart, 1 for equal ones.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared).max(f64::MIN_POSITIVE)
    }

    /// The centres of `side` by `side` equal cells.
    pub fn grid(self, side: usize) -> impl Iterator<Item = Pixel> + Clone {
        let along =
            move |start: f64, length: f64, cell: usize| start - 0.5 + length * (cell as f64 + 0.5) / side as f64;
        (0..side * side)
            .map(move |n| Pixel::new(along(self.x, self.width, n % side), along(self.y, self.height, n / side)))
    }
}

impl From<[f64; 4]> for Rect {
    fn from([x, y, width, height]: [f64; 4]) -> Self {
        Self { x, y, width, height }
    }
}

impl From<Rect> for [f64; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x, rect.y, rect.width, rect.height]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_pixel_fills_the_unit_box() {
        let first = Rect::around(Pixel::origin(), 1.0, 1.0);
        assert_eq!(first, Rect::from([0.0, 0.0, 1.0, 1.0]));
        assert_eq!(first.grid(1).next(), Some(first.centre()));
        assert_eq!(first.overlap(&first.scaled(2.0)), 0.25);
    }
}
