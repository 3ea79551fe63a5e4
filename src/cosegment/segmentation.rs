//! A frame at the size that is worked on, and the classes found in it.

use crate::image::{ColourImage, Image, Rect, flood, shrink};

/// More pixels would only make more superpixels of the same things.
const MAX_SIDE_PX: usize = 480;

/// A frame, shrunk by a whole factor.
#[derive(Clone, Debug)]
pub struct Picture {
    colour: ColourImage,
    pub(super) scale: Scale,
}

/// How a [`Picture`] relates to its frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    factor: usize,
    frame_px: [usize; 2],
}

impl Picture {
    /// A frame of any size.
    pub fn new(frame: &ColourImage) -> Self {
        let frame_px @ [width, height] = [frame.width(), frame.height()];
        let factor = width.max(height).div_ceil(MAX_SIDE_PX).min(width.min(height)).max(1);
        Self { colour: shrink(frame, factor), scale: Scale { factor, frame_px } }
    }

    /// The frame's own width and height.
    pub fn frame_px(&self) -> [usize; 2] {
        self.scale.frame_px
    }

    /// The shrunk pixels.
    pub fn colour(&self) -> &ColourImage {
        &self.colour
    }
}

/// The class of each pixel of a frame, as an index into [`Classes::saliencies`](super::Classes::saliencies).
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation {
    pub(super) classes: Image<u8>,
    pub(super) scale: Scale,
}

/// A connected area of one class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// Its index.
    pub class: usize,
    /// The box round it, in the frame's own pixels.
    pub rect: Rect,
    /// The share of the frame that it covers.
    pub share: f64,
}

impl Segmentation {
    /// At the size of the [`Picture`].
    pub fn classes(&self) -> &Image<u8> {
        &self.classes
    }

    /// The frame's own width and height.
    pub fn frame_px(&self) -> [usize; 2] {
        self.scale.frame_px
    }

    /// At the frame's own size.
    pub fn full_size(&self) -> Image<u8> {
        let (Scale { factor, frame_px: [width, height] }, small) = (self.scale, &self.classes);
        let columns = Vec::from_iter((0..width).map(|x| (x / factor).min(small.width() - 1)));
        let mut full = Image::new(width, height);
        for y in 0..height {
            let row = small.row((y / factor).min(small.height() - 1));
            full.row_mut(y).iter_mut().zip(&columns).for_each(|(class, &x)| *class = row[x]);
        }
        full
    }

    /// Every connected area, from the top down.
    pub fn instances(&self) -> Vec<Instance> {
        let (width, area) = (self.classes.width(), self.classes.pixels().len());
        let (mut is_seen, mut instances) = (vec![false; area], Vec::new());
        for (first, &class) in self.classes.pixels().iter().enumerate() {
            if std::mem::replace(&mut is_seen[first], true) {
                continue;
            }
            let mut spots = vec![[first % width, first / width]];
            flood(&mut spots, |_, [x, y]| {
                self.classes.get(x, y) == Some(class) && !std::mem::replace(&mut is_seen[y * width + x], true)
            });
            let span = |axis: usize| {
                let (least, most) =
                    spots.iter().fold((usize::MAX, 0), |(a, b), spot| (a.min(spot[axis]), b.max(spot[axis])));
                [least, most + 1 - least].map(|length| (length * self.scale.factor) as f64)
            };
            let ([x, width], [y, height], share) = (span(0), span(1), spots.len() as f64 / area as f64);
            instances.push(Instance { class: class.into(), rect: Rect { x, y, width, height }, share });
        }
        instances
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_and_boxes_come_back_at_the_frames_size() {
        let picture = Picture::new(&ColourImage::new(961, 31));
        assert_eq!((picture.colour.width(), picture.colour.height()), (320, 10));
        let classes = Image::from_fn(320, 10, |x, y| u8::from((2..5).contains(&y) && (x == 7 || x >= 318)));
        let found = Segmentation { classes, scale: picture.scale };
        let boxes =
            Vec::from_iter(found.instances().iter().filter(|it| it.class == 1).map(|it| <[f64; 4]>::from(it.rect)));
        assert_eq!(boxes, [[21.0, 6.0, 3.0, 9.0], [954.0, 6.0, 6.0, 9.0]]);
        let full = found.full_size();
        assert_eq!([(20, 6), (21, 6), (960, 14), (960, 30)].map(|(x, y)| full.row(y)[x]), [0, 1, 1, 0]);
    }
}
