//! Compact patches of one colour: SLIC, after Achanta and others.

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::{ColourImage, Image, flood};

/// The spacing of superpixels: a breaker at arm's length is a few of them.
const STEP_PX: usize = 11;
/// The difference of colour that counts as much as a step's distance.
const COMPACTNESS: f32 = 14.0;
/// Later rounds move only a few pixels.
const ROUNDS: usize = 4;
/// A smaller island joins a neighbour.
const MIN_AREA_PX: usize = STEP_PX * STEP_PX / 5;
const LANES: usize = 8;

/// Lightness, red against green and blue against yellow, at about the scale of CIELAB and far cheaper.
pub(super) fn opponent(colour: [u8; 3]) -> [f32; 3] {
    let [red, green, blue] = colour.map(f32::from);
    [0.1 * (red + 2.0 * green + blue), 0.5 * (red - green), 0.5 * blue - 0.25 * (red + green)]
}

#[derive(Clone, Copy)]
struct Centre {
    colour: [f32; 3],
    x: f32,
    y: f32,
}

/// Each pixel's colour and its nearest centre so far. Every plane ends with a spare vector.
struct Planes {
    width: usize,
    height: usize,
    colour: [Vec<f32>; 3],
    distance: Vec<f32>,
    /// As floats, so that one mask chooses both these and the distances.
    nearest: Vec<f32>,
}

impl Planes {
    fn of(image: &ColourImage) -> Self {
        let plane = |channel: usize| {
            Vec::from_iter(image.pixels().iter().map(|&pixel| opponent(pixel)[channel]).chain([0.0; LANES]))
        };
        let blank = vec![0.0; image.pixels().len() + LANES];
        let (width, height) = (image.width(), image.height());
        Self { width, height, colour: [0, 1, 2].map(plane), distance: blank.clone(), nearest: blank }
    }

    fn colour_at(&self, index: usize) -> [f32; 3] {
        [0, 1, 2].map(|channel| self.colour[channel][index])
    }

    fn grid(&self) -> Vec<Centre> {
        let along = |length: usize| {
            let count = length.div_ceil(STEP_PX);
            (0..count).map(move |n| (2 * n + 1) * length / (2 * count))
        };
        let centre =
            |x: usize, y: usize| Centre { colour: self.colour_at(y * self.width + x), x: x as f32, y: y as f32 };
        along(self.height).flat_map(|y| along(self.width).map(move |x| centre(x, y))).collect()
    }

    /// Moves each centre to the mean of its pixels, of which a chequerboard's half is enough.
    fn recentre(&self, centres: &mut [Centre]) {
        let mut sums = vec![[0.0; 6]; centres.len()];
        for y in 0..self.height {
            for x in (y % 2..self.width).step_by(2) {
                let index = y * self.width + x;
                let [light, red, blue] = self.colour_at(index);
                let terms = [light, red, blue, x as f32, y as f32, 1.0];
                sums[self.nearest[index] as usize].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        for (centre, sum) in centres.iter_mut().zip(sums).filter(|(_, sum)| sum[5] > 0.0) {
            let [light, red, blue, x, y, _] = sum.map(|term| term / sum[5]);
            *centre = Centre { colour: [light, red, blue], x, y };
        }
    }
}

/// Each pixel's superpixel, and how many there are. They are connected, and numbered as their first pixels come.
pub(super) fn superpixels(image: &ColourImage) -> (Image<u16>, usize) {
    let mut planes = Planes::of(image);
    let mut centres = planes.grid();
    for round in 0..ROUNDS {
        if round > 0 {
            planes.recentre(&mut centres);
        }
        dispatch!(Level::new(), simd => assign(simd, &centres, &mut planes));
    }
    connect(&planes)
}

/// The columns or rows, out of `length`, that a centre at `middle` may claim.
fn reach(middle: f32, length: usize) -> std::ops::Range<usize> {
    (middle as usize).saturating_sub(STEP_PX)..(middle as usize + STEP_PX + 1).min(length)
}

const PER_SQUARE_PX: f32 = COMPACTNESS * COMPACTNESS / (STEP_PX * STEP_PX) as f32;

#[simd]
fn assign<S: Simd>(simd: S, centres: &[Centre], planes: &mut Planes) {
    planes.distance.fill(f32::MAX);
    let lanes = f32x8::from_slice(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for (number, centre) in centres.iter().enumerate() {
        let (columns, number) = (reach(centre.x, planes.width), f32x8::splat(simd, number as f32));
        for y in reach(centre.y, planes.height) {
            for x in columns.clone().step_by(LANES) {
                let run = y * planes.width + x..y * planes.width + x + LANES;
                let across = lanes + (x as f32 - centre.x);
                let mut distance = (across * across + (y as f32 - centre.y).powi(2)) * PER_SQUARE_PX;
                for channel in 0..3 {
                    let apart = f32x8::from_slice(simd, &planes.colour[channel][run.clone()]) - centre.colour[channel];
                    distance += apart * apart;
                }
                let best = f32x8::from_slice(simd, &planes.distance[run.clone()]);
                let is_nearer = distance.simd_lt(best) & lanes.simd_lt((columns.end - x) as f32);
                is_nearer.select(distance, best).store_slice(&mut planes.distance[run.clone()]);
                let nearest = f32x8::from_slice(simd, &planes.nearest[run.clone()]);
                is_nearer.select(number, nearest).store_slice(&mut planes.nearest[run]);
            }
        }
    }
}

/// Numbers each connected piece, and gives a small one to the earlier neighbour that is most like it.
fn connect(planes: &Planes) -> (Image<u16>, usize) {
    const UNSEEN: u16 = u16::MAX;
    let (width, mut map) = (planes.width, Image::from_fn(planes.width, planes.height, |_, _| UNSEEN));
    let (mut colours, mut piece, mut neighbours) = (Vec::<[f32; 3]>::new(), Vec::new(), Vec::new());
    for first in 0..width * planes.height {
        if map.pixels()[first] != UNSEEN {
            continue;
        }
        let (number, mut sum) = (colours.len() as u16, planes.colour_at(first));
        map.pixels_mut()[first] = number;
        piece.splice(.., [[first % width, first / width]]);
        neighbours.clear();
        flood(&mut piece, |_, [x, y]| match map.get(x, y) {
            Some(UNSEEN) if planes.nearest[y * width + x] == planes.nearest[first] => {
                map.row_mut(y)[x] = number;
                sum.iter_mut().zip(planes.colour_at(y * width + x)).for_each(|(sum, level)| *sum += level);
                true
            }
            other => {
                neighbours.extend(other.filter(|&other| other < number));
                false
            }
        });
        let mean = sum.map(|sum| sum / piece.len() as f32);
        let apart = |&other: &u16| squared_distance(&colours[usize::from(other)], &mean).to_bits();
        match neighbours.iter().copied().min_by_key(apart).filter(|_| piece.len() < MIN_AREA_PX) {
            Some(host) => piece.iter().for_each(|&[x, y]| map.row_mut(y)[x] = host),
            None => colours.push(mean),
        }
    }
    (map, colours.len())
}

/// Between two [`opponent`] colours.
pub(super) fn squared_distance(a: &[f32; 3], b: &[f32; 3]) -> f32 {
    (0..3).map(|channel| (a[channel] - b[channel]).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{any, prop_assert, prop_assert_eq, proptest};
    use rand::{RngExt, SeedableRng};

    use super::*;

    proptest! {
        #[test]
        fn the_vector_kernel_matches_a_plain_one(width in 1..50usize, height in 1..30usize, seed in any::<u64>()) {
            let mut rng = rand_pcg::Pcg32::seed_from_u64(seed);
            let image = ColourImage::from_fn(width, height, |_, _| rng.random());
            let mut planes = Planes::of(&image);
            let centres = planes.grid();
            dispatch!(Level::new(), simd => assign(simd, &centres, &mut planes));
            for (index, x, y) in (0..width * height).map(|index| (index, index % width, index / width)) {
                let distance = |centre: &Centre| {
                    squared_distance(&centre.colour, &planes.colour_at(index))
                        + PER_SQUARE_PX * ((x as f32 - centre.x).powi(2) + (y as f32 - centre.y).powi(2))
                };
                let near = centres.iter().filter(|it| reach(it.x, width).contains(&x) && reach(it.y, height).contains(&y));
                let least = near.map(distance).fold(f32::MAX, f32::min);
                prop_assert!((distance(&centres[planes.nearest[index] as usize]) - least).abs() < 0.1);
            }
            let (map, count) = superpixels(&image);
            prop_assert_eq!(map.pixels().iter().max(), Some(&(count as u16 - 1)));
        }
    }

    #[test]
    fn no_superpixel_crosses_an_edge() {
        let is_inside = |x: usize, y: usize| (x as f32 - 41.0).hypot(y as f32 - 29.0) < 19.0;
        let (map, count) =
            superpixels(&Image::from_fn(90, 60, |x, y| if is_inside(x, y) { [200, 40, 40] } else { [90; 3] }));
        let mut sides = vec![None; count];
        for (x, y) in (0..90 * 60).map(|n| (n % 90, n / 90)) {
            assert_eq!(*sides[usize::from(map.row(y)[x])].get_or_insert(is_inside(x, y)), is_inside(x, y));
        }
        assert!((40..70).contains(&count), "{count}");
    }
}
