//! One frame as superpixels: what each shows, how it moves, and which others it touches.

use nalgebra::Vector2;

use super::flow::{Flow, Shift};
use super::lists::Lists;
use super::superpixels::{opponent, squared_distance, superpixels};
use super::words::{TEXTURE, Word, colour_word, texture_word};
use crate::image::{ColourImage, GreyImage, Image, Pyramid, Spot};

/// So many of a superpixel's pixels judge a shift.
const PROBES: usize = 40;
/// A pixel that differs by more grey levels is hidden, and says no more than that.
const MAX_MISMATCH: f32 = 30.0;
/// A superpixel moves with the camera unless another shift fits better by this many grey levels, and this share.
const CAMERA_MARGIN: (f32, f32) = (0.5, 0.15);
/// Noise, compression and changing light leave a mismatch of some grey levels under any shift.
const NOISE_LEVELS: f32 = 8.0;
/// Shifts nearer than this to one that was tried add nothing.
const SAME_SHIFT_PX: f32 = 0.4;
/// A word rarer than this in a superpixel is its neighbour's fringe.
const MIN_WORD_SHARE: f32 = 0.03;

/// How a superpixel moves to a neighbouring frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    pub shift: Shift,
    /// What is left of the shift without the camera's part.
    pub own: Shift,
    /// The share of the mismatch under the camera's motion that this shift does away with. It is small on a blank
    /// surface, where any shift fits, and on water, where none does.
    pub gain: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Superpixel {
    pub centre: Vector2<f32>,
    /// The mean, as an [`opponent`] colour.
    pub colour: [f32; 3],
    pub is_at_border: bool,
    /// To the frame before and the frame after, where there is one that shows the same scene.
    pub motion: [Option<Motion>; 2],
}

/// Another superpixel, and the share of one's outline or area that meets it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contact {
    pub other: usize,
    pub share: f32,
}

pub(super) struct Mosaic {
    /// Each pixel's superpixel.
    pub map: Image<u16>,
    pub superpixels: Vec<Superpixel>,
    /// Each one's colour words and its texture words, which both sum to about one.
    pub words: Lists<Word>,
    pub neighbours: Lists<Contact>,
    /// Where each one's pixels were in the frame before, once [`follow`](Self::follow) has looked.
    pub origins: Lists<Contact>,
}

impl Mosaic {
    /// `grey` is the frame's own pyramid, and `beside` those of the frames before and after.
    pub fn new(colour: &ColourImage, grey: &Pyramid, beside: [Option<&Pyramid>; 2]) -> Self {
        let (map, count) = superpixels(colour);
        let mut members = vec![Vec::new(); count];
        for y in 0..map.height() {
            map.row(y).iter().zip(0..).for_each(|(&number, x)| members[usize::from(number)].push([x, y]));
        }
        let flows = beside.map(|other| other.and_then(|other| Some((Flow::between(grey, other)?, other.level(0)))));
        let superpixel = |spots: &Vec<Spot>| {
            let mut superpixel = Superpixel::still(spots, colour);
            superpixel.motion = flows.each_ref().map(|flow| {
                flow.as_ref().map(|(flow, other)| Motion::of(spots, superpixel.centre, flow, grey.level(0), other))
            });
            superpixel
        };
        Self {
            superpixels: members.iter().map(superpixel).collect(),
            words: members.iter().map(|spots| words(spots, colour, grey.level(0))).collect(),
            neighbours: neighbours(&map, count),
            origins: (0..count).map(|_| None).collect(),
            map,
        }
    }

    /// Finds each superpixel's origins in the frame `before`.
    pub fn follow(&mut self, before: &Self) {
        let mut tallies = vec![Tally::default(); self.superpixels.len()];
        for y in (0..self.map.height()).step_by(2) {
            for (x, &number) in self.map.row(y).iter().enumerate().step_by(2) {
                let Some(Motion { shift, .. }) = self.superpixels[usize::from(number)].motion[0] else { continue };
                let moved = |along: usize, by: f32| (along as f32 + by + 0.5) as isize as usize;
                if let Some(origin) = before.map.get(moved(x, shift.x), moved(y, shift.y)) {
                    tallies[usize::from(number)].add(origin);
                }
            }
        }
        self.origins = tallies.into_iter().map(Tally::contacts).collect();
    }
}

impl Superpixel {
    /// How differently two superpixels of a frame move, in pixels. Flow is wrong where something is about to be
    /// hidden, but then it is right the other way in time, so the lesser difference counts.
    pub fn motion_apart(&self, other: &Self) -> f32 {
        let apart = |way: usize| Some((self.motion[way]?.own - other.motion[way]?.own).norm());
        (0..2).filter_map(apart).reduce(f32::min).unwrap_or(0.0)
    }

    /// How far the way back to the frame before misses undoing the motion of an `earlier` superpixel, in pixels.
    pub fn motion_from(&self, earlier: &Self) -> f32 {
        self.motion[0].zip(earlier.motion[1]).map_or(0.0, |(back, forth)| (back.shift + forth.shift).norm())
    }

    /// The distance between their mean colours.
    pub fn colour_apart(&self, other: &Self) -> f32 {
        squared_distance(&self.colour, &other.colour).sqrt()
    }

    fn still(spots: &[Spot], image: &ColourImage) -> Self {
        let (mut centre, mut colour, mut is_at_border) = (Vector2::zeros(), [0.0; 3], false);
        for &[x, y] in spots {
            centre += Vector2::new(x as f32, y as f32);
            colour.iter_mut().zip(opponent(image.row(y)[x])).for_each(|(sum, level)| *sum += level);
            is_at_border |= x == 0 || y == 0 || x + 1 == image.width() || y + 1 == image.height();
        }
        let area = spots.len() as f32;
        Self { centre: centre / area, colour: colour.map(|sum| sum / area), is_at_border, motion: [None; 2] }
    }
}

impl Motion {
    /// The shift of a nearby patch that best carries the superpixel's own pixels, so that it ends at a thing's edge.
    fn of(spots: &[Spot], centre: Vector2<f32>, flow: &Flow, from: &GreyImage, to: &GreyImage) -> Self {
        let camera = flow.of_camera(centre);
        let probes = || spots.iter().step_by(spots.len().div_ceil(PROBES));
        let with_camera = Self { shift: camera, own: Shift::zeros(), gain: 0.0 };
        // What the camera's motion carries out of the picture can't be seen to move otherwise.
        let Some(of_camera) = mismatch(probes(), camera, from, to) else { return with_camera };
        let (mut best, mut least) = (with_camera, of_camera * (1.0 - CAMERA_MARGIN.1) - CAMERA_MARGIN.0);
        let mut tried = heapless::Vec::<Shift, 10>::from_iter([camera]);
        for shift in flow.near(centre) {
            let is_new = tried.iter().all(|other| (other - shift).norm() > SAME_SHIFT_PX) && tried.push(shift).is_ok();
            if is_new && let Some(left) = mismatch(probes(), shift, from, to).filter(|&left| left < least) {
                best = Self { shift, own: shift - camera, gain: (of_camera - left) / (of_camera + NOISE_LEVELS) };
                least = left;
            }
        }
        best
    }
}

/// The mean difference in grey levels, or `None` if most of `spots` leave the picture.
fn mismatch<'a>(spots: impl Iterator<Item = &'a Spot>, shift: Shift, from: &GreyImage, to: &GreyImage) -> Option<f32> {
    let whole = shift.map(f32::floor);
    let (right, below) = (shift.x - whole.x, shift.y - whole.y);
    let (mut sum, mut inside, mut outside) = (0.0, 0, 0);
    for &[x, y] in spots {
        let (left, top) = (x.wrapping_add_signed(whole.x as isize), y.wrapping_add_signed(whole.y as isize));
        if left >= to.width() - 1 || top >= to.height() - 1 {
            outside += 1;
            continue;
        }
        let across = |row: &[u8]| f32::from(row[left]) * (1.0 - right) + f32::from(row[left + 1]) * right;
        let seen = across(to.row(top)) * (1.0 - below) + across(to.row(top + 1)) * below;
        sum += (seen - f32::from(from.row(y)[x])).abs().min(MAX_MISMATCH);
        inside += 1;
    }
    (inside > outside).then(|| sum / inside as f32)
}

fn words(spots: &[Spot], colour: &ColourImage, grey: &GreyImage) -> Vec<Word> {
    let (mut counts, mut total) = ([0u16; TEXTURE.end], 0.0);
    for &[x, y] in spots.iter().step_by(2) {
        let level = |column, row| grey.get(column, row).unwrap_or(grey.row(y)[x]);
        let across = level(x.wrapping_sub(1), y).abs_diff(level(x + 1, y));
        let down = level(x, y.wrapping_sub(1)).abs_diff(level(x, y + 1));
        counts[colour_word(colour.row(y)[x])] += 1;
        counts[texture_word(across, down)] += 1;
        total += 1.0;
    }
    let words = counts.into_iter().zip(0..).filter(|&(count, _)| f32::from(count) > MIN_WORD_SHARE * total);
    words.map(|(count, index)| Word { index, count: f32::from(count) / total }).collect()
}

fn neighbours(map: &Image<u16>, count: usize) -> Lists<Contact> {
    let mut tallies = vec![Tally::default(); count];
    for y in 0..map.height() {
        for (x, &number) in map.row(y).iter().enumerate() {
            for other in [map.get(x + 1, y), map.get(x, y + 1)].into_iter().flatten().filter(|&other| other != number) {
                tallies[usize::from(number)].add(other);
                tallies[usize::from(other)].add(number);
            }
        }
    }
    tallies.into_iter().map(Tally::contacts).collect()
}

/// How many pixels meet each of a few superpixels.
#[derive(Clone, Default)]
struct Tally(Vec<(u16, u32)>);

impl Tally {
    fn add(&mut self, other: u16) {
        match self.0.iter_mut().find(|(known, _)| *known == other) {
            Some((_, count)) => *count += 1,
            None => self.0.push((other, 1)),
        }
    }

    fn contacts(self) -> impl Iterator<Item = Contact> {
        let total = self.0.iter().map(|(_, count)| count).sum::<u32>() as f32;
        self.0.into_iter().map(move |(other, count)| Contact { other: other.into(), share: count as f32 / total })
    }
}
