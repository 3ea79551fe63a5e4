//! A run of consecutive frames as the sampler sees it: bags of words, and the distances that the prior depends on.

use rayon::prelude::*;

use super::flow::LEVELS;
use super::mosaic::{Contact, Mosaic};
use super::saliency::saliency;
use super::sampler::{Link, Restaurant};
use super::segmentation::{Picture, Scale, Segmentation};
use super::words::bag;
use crate::image::{Image, Pyramid};

/// The weight of beginning an instance, where one that touches a whole outline and moves alike has a weight of one.
const ALPHA: f32 = 0.01;
/// A link's weight falls by a factor of e with this difference of motion, which is above the error of the flow.
const MOTION_DECAY_PX: f32 = 1.5;

/// Consecutive frames of one clip, analysed.
pub struct Shot {
    frames: Vec<Tiling>,
    pub(super) restaurant: Restaurant,
}

/// Which customer each pixel of a frame belongs to.
struct Tiling {
    map: Image<u16>,
    first_customer: usize,
    scale: Scale,
}

impl Shot {
    /// Pictures that differ in size or show another scene are taken as a cut, and no motion is measured across it.
    pub fn new(pictures: &[Picture]) -> Self {
        let mosaics = mosaics(pictures);
        let saliency = saliency(&mosaics);
        let (mut restaurant, mut firsts) = (Restaurant::default(), Vec::new());
        for (frame, mosaic) in mosaics.iter().enumerate() {
            firsts.push(restaurant.words.len());
            for (number, own) in mosaic.superpixels.iter().enumerate() {
                restaurant.words.push(bag(
                    &mosaic.words[number],
                    saliency.values[frame][number],
                    saliency.colour_share,
                ));
                let earlier = mosaic.neighbours[number].iter().filter(|contact| contact.other < number);
                let beside = earlier.map(|it| link(firsts[frame], it, own.motion_apart(&mosaic.superpixels[it.other])));
                let origins = mosaic.origins[number].iter();
                let before = origins
                    .map(|it| link(firsts[frame - 1], it, own.motion_from(&mosaics[frame - 1].superpixels[it.other])));
                restaurant.links.push(beside.chain(before));
            }
        }
        let frames = mosaics.into_iter().zip(firsts).zip(pictures);
        let frames = frames.map(|((mosaic, first_customer), picture)| Tiling {
            map: mosaic.map,
            first_customer,
            scale: picture.scale,
        });
        Self { frames: frames.collect(), restaurant }
    }

    /// The frames, given every customer's class.
    pub(super) fn painted(&self, classes: &[u8]) -> Vec<Segmentation> {
        let paint = |Tiling { map, first_customer, scale }: &Tiling| {
            let mut painted = Image::new(map.width(), map.height());
            let pixels = painted.pixels_mut().iter_mut().zip(map.pixels());
            pixels.for_each(|(class, &number)| *class = classes[first_customer + usize::from(number)]);
            Segmentation { classes: painted, scale: *scale }
        };
        self.frames.iter().map(paint).collect()
    }
}

/// The decay function: a window of what touches in space or in time, and an exponential in motion.
fn link(first_customer: usize, contact: &Contact, motion_apart_px: f32) -> Link {
    let weight = contact.share * (-motion_apart_px / MOTION_DECAY_PX).exp() / ALPHA;
    Link { to: (first_customer + contact.other) as u32, weight }
}

fn mosaics(pictures: &[Picture]) -> Vec<Mosaic> {
    let pyramid = |picture: &Picture| {
        let mut pyramid = Pyramid::new(0, 0, LEVELS);
        pyramid.build(picture.colour());
        pyramid
    };
    let greys = Vec::from_iter(pictures.iter().map(pyramid));
    let mosaic = |(frame, picture): (usize, &Picture)| {
        Mosaic::new(picture.colour(), &greys[frame], [greys.get(frame.wrapping_sub(1)), greys.get(frame + 1)])
    };
    let mut mosaics: Vec<Mosaic> = pictures.par_iter().enumerate().map(mosaic).collect();
    for frame in 1..mosaics.len() {
        let (earlier, later) = mosaics.split_at_mut(frame);
        later[0].follow(&earlier[frame - 1]);
    }
    mosaics
}
