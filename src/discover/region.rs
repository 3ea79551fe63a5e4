//! A set of pixels that may be one object.

use std::collections::BTreeMap;

use crate::image::{Image, Rect, Spot};

/// Fewer pixels than this have no shape to speak of.
pub(super) const MIN_PIXELS: usize = 60;

/// Part of a picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    corner: Spot,
    mask: Image<bool>,
    area: usize,
}

impl Region {
    /// `None` for too few `spots`.
    pub(super) fn of(spots: &[Spot]) -> Option<Self> {
        if spots.len() < MIN_PIXELS {
            return None;
        }
        let [corner, last] = bounds(spots);
        let mut mask = Image::new(last[0] + 1 - corner[0], last[1] + 1 - corner[1]);
        for [x, y] in spots {
            mask.row_mut(y - corner[1])[x - corner[0]] = true;
        }
        Some(Self { corner, mask, area: spots.len() })
    }

    /// The region of each value but zero in `numbers`, in order of value. Specks are left out.
    pub fn numbered(numbers: &Image<u16>) -> Vec<(u16, Self)> {
        let mut spots: BTreeMap<u16, Vec<Spot>> = BTreeMap::new();
        for y in 0..numbers.height() {
            for (x, &number) in numbers.row(y).iter().enumerate().filter(|(_, number)| **number != 0) {
                spots.entry(number).or_default().push([x, y]);
            }
        }
        spots.into_iter().filter_map(|(number, spots)| Some((number, Self::of(&spots)?))).collect()
    }

    /// The tightest box.
    pub fn rect(&self) -> Rect {
        [self.corner[0], self.corner[1], self.mask.width(), self.mask.height()].map(|value| value as f64).into()
    }

    /// The number of pixels.
    pub fn area(&self) -> usize {
        self.area
    }

    /// Whether the pixel at column `x` and row `y` belongs to it.
    pub fn contains(&self, x: usize, y: usize) -> bool {
        self.mask.get(x.wrapping_sub(self.corner[0]), y.wrapping_sub(self.corner[1])) == Some(true)
    }

    /// Each pixel's column and row, row after row.
    pub fn spots(&self) -> impl Iterator<Item = [usize; 2]> + Clone {
        (0..self.mask.height()).flat_map(move |y| {
            let inside = self.mask.row(y).iter().enumerate().filter(|(_, inside)| **inside);
            inside.map(move |(x, _)| [self.corner[0] + x, self.corner[1] + y])
        })
    }
}

/// The least and the greatest column and row.
pub(super) fn bounds(spots: &[Spot]) -> [Spot; 2] {
    spots.iter().fold([[usize::MAX; 2], [0; 2]], |[least, most], &[x, y]| {
        [[least[0].min(x), least[1].min(y)], [most[0].max(x), most[1].max(y)]]
    })
}
