//! The background side of discovery: one look at a tracked frame, cut into bounded steps.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand_core::SeedableRng;
use rand_pcg::Pcg32;

use crate::discover::{Catalogue, Rays, Region, Relief, Scene, Sighting, Space, ThingId, segment};
use crate::geometry::Point;
use crate::image::{ColourImage, DepthImage};
use crate::sensor::{Camera, Frame, Stamp};
use crate::slam::{MapId, Pose};

/// Only the planes' RANSAC draws from it, and a replay must repeat.
const SEED: u64 = 0;
/// Three looks confirm a thing, so it is found within a second of coming into view.
const PERIOD_S: f64 = 0.33;
/// A faster turn smears a lamp's colour over its panel.
const MAX_TURN_RAD_S: f64 = 0.8;
/// Describing these takes about as long as finding the planes.
const REGIONS_PER_STEP: usize = 8;
/// A thing whose centre is outside this share of the picture may be cut off by its border.
const WHOLE_VIEW_SHARE: f64 = 0.75;

/// The middle and the radius of a part that is no finding.
pub(super) type KnownPart = (Point, f64);

#[derive(Default)]
enum Stage {
    #[default]
    Planes,
    Regions,
    /// With the regions still to do.
    Describe(Vec<Region>),
    Cluster,
}

/// Feeds a [`Catalogue`] from a tracked camera.
pub struct Scout {
    /// What it has found.
    pub catalogue: Catalogue,
    /// In the world of the next look.
    pub(super) known: Vec<KnownPart>,
    pub(super) camera: Camera,
    rays: Rays,
    pub(super) range_m: f64,
    rng: Pcg32,
    stage: Stage,
    relief: Relief,
    regions: Vec<Region>,
    sightings: Vec<Sighting>,
    things: Vec<ThingId>,
}

impl Scout {
    /// Looks for things within `range_m` of `camera`.
    pub fn new(camera: &Camera, catalogue: Catalogue, range_m: f64) -> Self {
        Self {
            catalogue,
            known: Vec::new(),
            camera: camera.clone(),
            rays: Rays::of(camera),
            range_m,
            rng: Pcg32::seed_from_u64(SEED),
            stage: Stage::default(),
            relief: Relief::default(),
            regions: Vec::new(),
            sightings: Vec::new(),
            things: Vec::new(),
        }
    }

    /// Whether `frame` is worth a look, given the stamp of the `last`.
    pub fn is_due(frame: &Frame, pose: &Pose, last: Option<Stamp>) -> bool {
        frame.sound_depth().is_some()
            && pose.turn_rate_rad_s.norm() < MAX_TURN_RAD_S
            && last.is_none_or(|last| !(0.0..PERIOD_S).contains(&frame.stamp.seconds_since(last)))
    }

    /// Does one step of a look. Call it with the same arguments until it returns `false`.
    pub fn step(&mut self, colour: &ColourImage, depth: &DepthImage, pose: &Pose) -> bool {
        let Some(scene) = Scene::new(colour, depth, &self.rays) else { return false };
        self.stage = match std::mem::take(&mut self.stage) {
            Stage::Planes => {
                self.regions.clear();
                self.sightings.clear();
                self.relief.measure(&scene, &mut self.rng);
                Stage::Regions
            }
            Stage::Regions => Stage::Describe(segment(&scene, &self.relief, self.range_m)),
            Stage::Describe(waiting) if waiting.is_empty() => {
                self.file(depth, pose);
                Stage::Cluster
            }
            Stage::Describe(mut waiting) => {
                for region in waiting.drain(..waiting.len().min(REGIONS_PER_STEP)) {
                    let sighting = self.catalogue.model().sight(&region, &scene, &self.relief);
                    let is_news = |sighting: &Sighting| {
                        !is_known(&self.known, &(pose.world_from_camera * sighting.centre_in_camera))
                    };
                    if let Some(sighting) = sighting.filter(is_news) {
                        self.regions.push(region);
                        self.sightings.push(sighting);
                    }
                }
                Stage::Describe(waiting)
            }
            Stage::Cluster if self.catalogue.step() => Stage::Cluster,
            Stage::Cluster => return false,
        };
        true
    }

    /// The regions of the last look, and the thing that each showed.
    pub fn seen(&self) -> (&[Region], &[ThingId]) {
        (&self.regions, &self.things)
    }

    fn file(&mut self, depth: &DepthImage, pose: &Pose) {
        let map = map_number(pose.map);
        // They were seen before the machine was locked.
        self.catalogue.forget(|thing| thing.space == Space::Map(map) && is_known(&self.known, &thing.centre));
        let is_in_view = |point: &Point| {
            let pixel = self
                .camera
                .project(point)
                .filter(|pixel| self.camera.bounds().scaled(WHOLE_VIEW_SHARE).contains(pixel));
            let is_unhidden = |depth_m: f64| depth_m > 0.9 * point.z;
            point.z < self.range_m && pixel.and_then(|pixel| depth.depth_m_at(&pixel)).is_some_and(is_unhidden)
        };
        self.things = self.catalogue.add_look(map, &pose.world_from_camera, &self.sightings, is_in_view);
    }
}

/// The number by which a catalogue knows `map`.
pub(super) fn map_number(map: MapId) -> u64 {
    let mut hasher = DefaultHasher::new();
    map.hash(&mut hasher);
    hasher.finish()
}

fn is_known(known: &[KnownPart], point: &Point) -> bool {
    known.iter().any(|(centre, radius_m)| (point - centre).norm() < *radius_m)
}
