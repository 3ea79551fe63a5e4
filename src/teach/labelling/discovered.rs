//! What discovery says of the scene: a second opinion, by shape and colour, that doesn't mind how a knob is turned.

use std::sync::Arc;

use super::Survey;
use crate::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model, Rays, Relief, Scene, segment};
use crate::geometry::Point;
use crate::machine::Shape;

/// Discovery needs a few looks to be sure of a thing, and takes about as long over each as a scan does.
const LOOKS: usize = 12;

/// A thing that stands off its panel.
pub(super) struct Discovered {
    /// Shared by those that look alike.
    group: u32,
    /// The middle of its visible surface.
    centre: Point,
    length_m: f64,
}

/// Nothing without depth.
pub(super) fn discover(survey: &Survey) -> Vec<Discovered> {
    let (rays, mut relief, mut rng) = (Rays::of(survey.camera()), Relief::default(), survey.rng());
    let mut catalogue = Catalogue::new(Arc::new(Model::shipped()), &Memory::default());
    let shots = &survey.walk.shots;
    for shot in shots.iter().step_by(shots.len().div_ceil(LOOKS).max(1)) {
        let Some(scene) = Scene::new(&shot.frame.colour, &shot.frame.depth, &rays) else { continue };
        relief.measure(&scene, &mut rng);
        let regions = segment(&scene, &relief, DEFAULT_RANGE_M);
        let sightings: Vec<_> =
            regions.iter().filter_map(|region| catalogue.model().sight(region, &scene, &relief)).collect();
        catalogue.add_look(0, &shot.world_from_camera, &sightings, |_| false);
    }
    catalogue.settle(&mut rng);
    let groups = catalogue.groups();
    let things = groups.iter().flat_map(|group| group.things.iter().map(|thing| (group.number, thing)));
    let length_m = |sides_m: [f64; 3]| sides_m.into_iter().fold(0.0, f64::max);
    things
        .map(|(group, thing)| Discovered { group, centre: thing.centre, length_m: length_m(thing.size_m()) })
        .collect()
}

/// `shape`, moved to each thing that discovery groups with the one it is on.
pub(super) fn kin(survey: &Survey, shape: &Shape) -> Vec<Shape> {
    let (things, length_m) = (survey.discovered(), 2.0 * shape.half_extent_m.max());
    let distance_m = |thing: &Discovered| (thing.centre - shape.centre).norm();
    // A row of breakers is one thing to discovery, and says nothing of one breaker.
    let fitting = things.iter().filter(|thing| distance_m(thing) < 0.6 * length_m && thing.length_m < 1.5 * length_m);
    let Some(own) = fitting.min_by(|a, b| distance_m(a).total_cmp(&distance_m(b))) else { return Vec::new() };
    let kin = things.iter().filter(|thing| thing.group == own.group);
    kin.map(|thing| Shape { centre: shape.centre + (thing.centre - own.centre), ..*shape }).collect()
}
