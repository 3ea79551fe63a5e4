//! Learns a [`Model`] from stills in which each object's pixels carry its number.

use std::collections::{BTreeMap, HashSet};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::cues::{CUE_COUNT, cues};
use super::group::commonest;
use super::metric::Metric;
use super::pair::{Look, PAIR_LEN, columns_of};
use super::{Descriptor, Feature, Model, Region, Relief, Scene, segment};
use crate::image::{ColourImage, Image, Spot, flood};
use crate::learn::Forest;

/// The paper's test of whether a region is an object.
const MIN_OVERLAP: f64 = 0.7;
/// Each object is also learnt in other paints: every order of the channels, as it is and at another shade.
const PAINTS: usize = 12;
const CHANNEL_ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1], [1, 0, 2], [2, 1, 0]];
/// Pairs are drawn from mock collections of this many objects, so that the forest's odds are a real collection's.
const COLLECTION_OBJECTS: usize = 16;
const COLLECTION_VIEWS: std::ops::Range<usize> = 1..16;
const COLLECTIONS: usize = 400;
/// The pairs of one collection are much alike, so only this share is kept.
const PAIR_SHARE: f64 = 0.12;
const TREES: usize = 32;
/// With fewer, there is nothing to learn about objects in general.
const MIN_OBJECTS: usize = 4;

/// The labelled stills teach too little.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0} labelled objects were cut out in two or more different views, and {MIN_OBJECTS} are needed; give an object the same number in every still, and stand it clear of others, within range"
)]
pub struct TooFewObjects(usize);

/// The examples gathered so far.
pub struct Trainer {
    range_m: f64,
    rng: Pcg32,
    relief: Relief,
    repainted: ColourImage,
    /// For each object and paint, its views.
    objects: BTreeMap<u16, [Vec<Descriptor>; PAINTS]>,
    regions: Vec<([f32; CUE_COUNT], bool)>,
}

impl Trainer {
    /// The same stills give the same model.
    pub fn new(range_m: f64) -> Self {
        let rng = Pcg32::seed_from_u64(0);
        Self {
            range_m,
            rng,
            relief: Relief::default(),
            repainted: Image::default(),
            objects: BTreeMap::new(),
            regions: Vec::new(),
        }
    }

    /// Learns from the regions that discovery itself finds in `scene`, faults and all. Those that match nothing in
    /// `labels` are clutter.
    pub fn add(&mut self, scene: &Scene, labels: &Image<u16>) {
        self.relief.measure(scene, &mut self.rng);
        self.repainted.copy_from(scene.colour);
        for region in segment(scene, &self.relief, self.range_m) {
            let object = object_under(&region, labels);
            self.regions.push((cues(&region, scene, &self.relief), object.is_some()));
            let Some(object) = object else { continue };
            for (paint, views) in self.objects.entry(object).or_default().iter_mut().enumerate() {
                repaint(scene.colour, &region, object, paint, &mut self.repainted);
                views.extend(
                    Descriptor::of(&region, &Scene { colour: &self.repainted, ..*scene }).map(|(view, _)| view),
                );
            }
        }
    }

    /// The model that compares regions by `features`.
    pub fn finish(mut self, features: &[Feature]) -> Result<Model, TooFewObjects> {
        let features: Vec<Feature> = Feature::ALL.into_iter().filter(|feature| features.contains(feature)).collect();
        let objects: Vec<_> = self.objects.values().filter(|paints| paints[0].len() >= 2).collect();
        let views: Vec<&[Descriptor]> = objects.iter().copied().flatten().map(Vec::as_slice).collect();
        if objects.len() < MIN_OBJECTS {
            return Err(TooFewObjects(objects.len()));
        }
        let metric = Metric::learn(&views, &features).ok_or(TooFewObjects(0))?;
        let pairs: Vec<_> = (0..COLLECTIONS).flat_map(|_| mock_pairs(&objects, &metric, &mut self.rng)).collect();
        if pairs.is_empty() {
            return Err(TooFewObjects(0));
        }
        Ok(Model {
            metric,
            sameness: Forest::train(&pairs, &columns_of(&features), TREES, &mut self.rng),
            objectness: Forest::train(&self.regions, &Vec::from_iter(0..CUE_COUNT), TREES, &mut self.rng),
        })
    }
}

/// The number of the object that `region` is a good cut-out of. Others of its kind may stand elsewhere in the still.
fn object_under(region: &Region, labels: &Image<u16>) -> Option<u16> {
    let (number, _) =
        commonest(region.spots().filter_map(|[x, y]| labels.get(x, y))).filter(|(number, _)| *number != 0)?;
    let mut object: Vec<Spot> = region.spots().filter(|&[x, y]| labels.get(x, y) == Some(number)).collect();
    let (shared, mut beyond) = (object.len(), HashSet::new());
    flood(&mut object, |_, [x, y]| labels.get(x, y) == Some(number) && !region.contains(x, y) && beyond.insert([x, y]));
    (shared as f64 > MIN_OVERLAP * (region.area() + beyond.len()) as f64).then_some(number)
}

fn mock_pairs(
    objects: &[&[Vec<Descriptor>; PAINTS]],
    metric: &Metric,
    rng: &mut impl Rng,
) -> Vec<([f32; PAIR_LEN], bool)> {
    let (mut looks, mut owners) = (Vec::new(), Vec::new());
    for (owner, paints) in objects.sample(rng, COLLECTION_OBJECTS).enumerate() {
        let (views, count) = (&paints[rng.random_range(0..PAINTS)], rng.random_range(COLLECTION_VIEWS));
        looks.extend(views.sample(rng, count).map(|view| Look::new(view.clone(), 1.0, metric)));
        owners.resize(looks.len(), owner);
    }
    for n in 0..looks.len() {
        looks[n].spread = looks[n].spread_among(looks[..n].iter().chain(&looks[n + 1..]));
    }
    let pairs = (0..looks.len()).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|_| rng.random_bool(PAIR_SHARE));
    pairs.filter_map(|(a, b)| Some((looks[a].pair_with(&looks[b])?, owners[a] == owners[b]))).collect()
}

/// Copies `region` and its surroundings to `repainted`, in the paint that `object` has in all its views.
fn repaint(colour: &ColourImage, region: &Region, object: u16, paint: usize, repainted: &mut ColourImage) {
    let mut rng = Pcg32::seed_from_u64(u64::from(object) << 8 | paint as u64);
    let is_shaded = paint >= CHANNEL_ORDERS.len();
    let (gain, vividness): (f32, f32) =
        if is_shaded { (rng.random_range(0.35..1.0), rng.random_range(0.7..1.8)) } else { (1.0, 1.0) };
    let rect = region.rect().scaled(1.25);
    for y in rect.y as usize..colour.height().min((rect.y + rect.height) as usize + 1) {
        for x in rect.x as usize..colour.width().min((rect.x + rect.width) as usize + 1) {
            let levels = colour.row(y)[x].map(f32::from);
            let most = levels[0].max(levels[1]).max(levels[2]);
            let order = CHANNEL_ORDERS[paint % CHANNEL_ORDERS.len()];
            repainted.row_mut(y)[x] = order.map(|channel| (gain * (most + vividness * (levels[channel] - most))) as u8);
        }
    }
}
