//! Colours as the light leaves them alone, and colour images made smaller.

use nalgebra::Vector2;

use super::ColourImage;

/// Added to the brightness before a ratio is taken, since the darkest levels are mostly noise.
const DARK_LEVEL: f32 = 12.0;

/// Red against green, and blue against yellow. Exposure and shade leave it alone, and it is never longer than 1.2.
#[inline]
pub fn tint(colour @ [red, green, blue]: &[f32; 3]) -> Vector2<f32> {
    Vector2::new(0.87 * (red - green), blue - (red + green) / 2.0) / brightness(colour)
}

/// The brightest channel, raised so that it is safe to divide by.
#[inline]
pub fn brightness([red, green, blue]: &[f32; 3]) -> f32 {
    red.max(*green).max(*blue) + DARK_LEVEL
}

/// The mean of each block of `factor` by `factor` pixels. Columns and rows that fill no block are left out.
pub fn shrink(colour: &ColourImage, factor: usize) -> ColourImage {
    let mut small = ColourImage::new(colour.width() / factor, colour.height() / factor);
    let mut sums = vec![[0u32; 3]; small.width()];
    for y in 0..small.height() {
        sums.fill([0; 3]);
        for row in (y * factor..).take(factor) {
            for (sum, block) in sums.iter_mut().zip(colour.row(row).chunks_exact(factor)) {
                block.iter().for_each(|pixel| *sum = [0, 1, 2].map(|n| sum[n] + u32::from(pixel[n])));
            }
        }
        for (pixel, sum) in small.row_mut(y).iter_mut().zip(&sums) {
            *pixel = sum.map(|sum| (sum / (factor * factor) as u32) as u8);
        }
    }
    small
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_averages_each_block() {
        let ramp = ColourImage::from_fn(5, 2, |x, y| [10 * x as u8, 100 * y as u8, 255]);
        assert_eq!(shrink(&ramp, 2).pixels(), [[5, 50, 255], [25, 50, 255]]);
    }
}
