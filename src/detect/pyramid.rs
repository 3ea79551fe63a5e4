//! An image at every octave.

use super::model::MIN_WINDOW_PX;
use crate::image::ColourImage;

/// The halvings of an image, which itself stays with its owner as level 0.
#[derive(Debug, Default)]
pub struct Pyramid {
    levels: Vec<ColourImage>,
    /// Working space for one row.
    means: Vec<[[u8; 3]; 2]>,
}

impl Pyramid {
    /// Halves `image` until the network sees all of it at once.
    pub fn build(&mut self, image: &ColourImage) {
        let (short, long) = (image.width().min(image.height()), image.width().max(image.height()));
        let halvings = (1..).take_while(|level| long >> level >= MIN_WINDOW_PX && short >> level > 0).count();
        self.levels.resize_with(halvings, ColourImage::default);
        let mut finer = image;
        for level in &mut self.levels {
            halve(finer, &mut self.means, level);
            finer = level;
        }
    }

    /// The number of levels, with the image itself.
    pub fn level_count(&self) -> usize {
        self.levels.len() + 1
    }

    /// `image`, from which the pyramid was built, halved `level` times.
    pub fn level<'a>(&'a self, image: &'a ColourImage, level: usize) -> &'a ColourImage {
        level.checked_sub(1).map_or(image, |index| &self.levels[index])
    }
}

fn halve(image: &ColourImage, means: &mut Vec<[[u8; 3]; 2]>, half: &mut ColourImage) {
    half.reshape(image.width() / 2, image.height() / 2);
    means.resize(half.width(), Default::default());
    for y in 0..half.height() {
        // The mean at every column is vector work, which costs less than the mean at every other one.
        let [upper, lower] = [0, 1].map(|row| image.row(2 * y + row).as_flattened());
        let squares = upper.iter().zip(&upper[3..]).zip(lower.iter().zip(&lower[3..]));
        for (mean, ((&a, &b), (&c, &d))) in means.as_flattened_mut().as_flattened_mut().iter_mut().zip(squares) {
            *mean = ((u16::from(a) + u16::from(b) + u16::from(c) + u16::from(d) + 2) / 4) as u8;
        }
        half.row_mut(y).iter_mut().zip(&*means).for_each(|(pixel, [mean, _])| *pixel = *mean);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_the_mean_of_each_square_of_the_one_before() {
        let image = ColourImage::from_fn(131, 9, |x, y| [(x * y * 37) as u8, (x * x * 11) as u8, 255 - (y * 9) as u8]);
        let mut pyramid = Pyramid::default();
        pyramid.build(&image);
        for level in 1..3 {
            let finer = pyramid.level(&image, level - 1);
            let plain = ColourImage::from_fn(finer.width() / 2, finer.height() / 2, |x, y| {
                let square = [0, 1, 2, 3].map(|n| finer.row(2 * y + n / 2)[2 * x + n % 2]);
                [0, 1, 2].map(|n| ((square.iter().map(|pixel| u16::from(pixel[n])).sum::<u16>() + 2) / 4) as u8)
            });
            assert_eq!(pyramid.level(&image, level), &plain);
        }
    }
}
