//! A part's face, cut out of a picture as if seen squarely, and how alike two such are.

use nalgebra::Vector2;

use crate::geometry::{Isometry, Point, Vector};
use crate::image::ColourImage;
use crate::machine::Shape;
use crate::sensor::Camera;

/// A patch shows this much of the panel round the face, as a share of the face's shorter side: the outline says
/// most of where a part is.
const MARGIN: f64 = 0.15;
/// Colours differ less than brightnesses do, but say more of what a part is.
const COLOUR_WEIGHT: f32 = 1.5;
/// Added to the mean grey level that a patch is divided by, so that a dark one's noise isn't blown up.
const DARK_LEVEL: f32 = 15.0;
/// The variance that noise alone gives a cell.
const NOISE: f32 = 0.0005;

/// `SIDE` by `SIDE` cells of brightness and two opponent colours, relative to the mean brightness.
#[derive(Clone)]
pub(super) struct Patch<const SIDE: usize> {
    /// Each channel, less its mean.
    cells: [[[f32; SIDE]; SIDE]; 3],
    means: [f32; 3],
    variance: f32,
}

impl<const SIDE: usize> Patch<SIDE> {
    /// The front of `shape` in `image`, or `None` if the lens doesn't see it.
    pub fn of(camera: &Camera, world_from_camera: &Isometry, image: &ColourImage, shape: &Shape) -> Option<Self> {
        let camera_from_part = world_from_camera.rotation.inverse() * shape.machine_from_part;
        let half_m = shape.half_extent_m;
        let front: Point =
            world_from_camera.inverse_transform_point(&shape.centre) + camera_from_part * Vector::z() * half_m.z;
        let centre = camera.project(&front).filter(|centre| camera.bounds().contains(centre))?;
        let step = |axis: Vector, own_m: f64| {
            let cell_m = 2.0 * (own_m + 2.0 * MARGIN * half_m.xy().min()) / SIDE as f64;
            Some((camera.project(&(front + camera_from_part * axis * cell_m))? - centre).cast::<f32>())
        };
        let (across, down) = (step(Vector::x(), half_m.x)?, step(-Vector::y(), half_m.y)?);
        Some(Self::from_colours(&sample(image, centre.coords.cast(), across, down)?))
    }

    fn from_colours(colours: &[[[f32; 3]; SIDE]; SIDE]) -> Self {
        let mut cells = [[[0.0; SIDE]; SIDE]; 3];
        for (index, [red, green, blue]) in colours.as_flattened().iter().enumerate() {
            let opponents = [(red - green) / 2.0, (red + green - 2.0 * blue) / 4.0].map(|value| value * COLOUR_WEIGHT);
            for (channel, value) in cells.iter_mut().zip([(red + green + blue) / 3.0, opponents[0], opponents[1]]) {
                channel.as_flattened_mut()[index] = value;
            }
        }
        let count = (SIDE * SIDE) as f32;
        let means = cells.each_ref().map(|channel| channel.as_flattened().iter().sum::<f32>() / count);
        let gain = (means[0] + DARK_LEVEL).recip();
        for (channel, mean) in cells.iter_mut().zip(means) {
            channel.as_flattened_mut().iter_mut().for_each(|cell| *cell = (*cell - mean) * gain);
        }
        let mut patch = Self { cells, means: means.map(|mean| mean * gain), variance: 0.0 };
        patch.variance = patch.covariance(&patch) + NOISE;
        patch
    }

    /// Lin's concordance, up to 1. It is a correlation that also counts differences of contrast and of mean colour.
    pub fn likeness(&self, other: &Self) -> f32 {
        let tint: f32 = self.means.iter().zip(other.means).map(|(own, other)| (own - other).powi(2)).sum();
        2.0 * self.covariance(other) / (self.variance + other.variance + tint)
    }

    fn covariance(&self, other: &Self) -> f32 {
        // A sum for each column lets the compiler use vectors.
        let mut sums = [0.0; SIDE];
        for (own, other) in self.cells.as_flattened().iter().zip(other.cells.as_flattened()) {
            (0..SIDE).for_each(|column| sums[column] += own[column] * other[column]);
        }
        sums.iter().sum::<f32>() / (SIDE * SIDE) as f32
    }
}

/// The mean colour of each cell of a grid about `centre`. Cells beyond the image repeat its edge.
fn sample<const SIDE: usize>(
    image: &ColourImage,
    centre: Vector2<f32>,
    across: Vector2<f32>,
    down: Vector2<f32>,
) -> Option<[[[f32; 3]; SIDE]; SIDE]> {
    let last = Vector2::new(image.width().checked_sub(2)?, image.height().checked_sub(2)?).cast::<f32>();
    // A second tap keeps a cell of many pixels from aliasing.
    let [columns, rows] = [across, down].map(|step| if step.norm() > 3.0 { 2 } else { 1 });
    let offset = |tap: usize, taps: usize| ((tap as f32 + 0.5) - (SIDE * taps) as f32 / 2.0) / taps as f32;
    let (mut colours, weight) = ([[[0.0; 3]; SIDE]; SIDE], 1.0 / (columns * rows) as f32);
    for row in 0..SIDE * rows {
        let start = centre + down * offset(row, rows);
        for column in 0..SIDE * columns {
            let at = start + across * offset(column, columns);
            let (x, y) = (at.x.clamp(0.0, last.x), at.y.clamp(0.0, last.y));
            let (left, top) = (x as u32, y as u32);
            let (right_share, lower_share) = (x - left as f32, y - top as f32);
            let [upper, lower] = [0, 1].map(|below| &image.row(top as usize + below)[left as usize..][..2]);
            let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
            for (channel, sum) in colours[row >> (rows - 1)][column >> (columns - 1)].iter_mut().enumerate() {
                let along = |pair: &[[u8; 3]]| mix(pair[0][channel].into(), pair[1][channel].into(), right_share);
                *sum += weight * mix(along(upper), along(lower), lower_share);
            }
        }
    }
    Some(colours)
}
