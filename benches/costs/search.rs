//! The searches, one call at a time: of a picture, of a layout, and of a set of regions.

use std::sync::Arc;

use partsight::calibrate::find_corners;
use partsight::detect::{Scratch, View};
use partsight::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model, Rays, Relief, Scene, Sighting, segment};
use partsight::geometry::{Point, Vector};
use partsight::image::DepthImage;
use partsight::sensor::{Frame, Source};
use partsight::sim::{Rig, Simulation, Unit, Walk, look_at};
use rand::{RngExt, SeedableRng};

use crate::case::{Case, Machine};
use crate::meter::{mean_ms, timed};
use crate::scene::{CLASSES, Glimpse, Random, Visit, grid};
use crate::table::{Page, Table};

pub fn picture_rows(table: &mut Table<&Case>) {
    table.row("One full search by the detector", |case| detect(case, view(case)));
    table.row("One full search without depth", |case| {
        detect(case, View { depth: &DepthImage::default(), ..view(case) })
    });
    table.row("One search of the expected boxes", |case| {
        let expected = Vec::from_iter(case.simulation(1).truth(0).parts.iter().map(|part| part.rect));
        detect(case, View { expected: Some(&expected), ..view(case) })
    });
    table.row("One look by discovery", |case| {
        let (model, frame, rays) = (Model::shipped(), case.frame(), Rays::of(&case.rig.camera));
        let mut relief = Relief::default();
        mean_ms(|| sight(&model, frame, &rays, &mut relief))
    });
    table.row("One search for the calibration board", |case| {
        let (walk, mut frame) = (Walk::round_board(&case.rig.camera, 18.0), Frame::default());
        Simulation::new(Unit::board(case.machine.seed), walk, case.rig.clone()).render(0, &mut frame);
        mean_ms(|| find_corners(&frame.colour).unwrap())
    });
}

fn view<'a>(case: &'a Case) -> View<'a> {
    let Frame { colour, depth, .. } = case.frame();
    View { colour, depth, focal_px: Some(case.rig.camera.focal_px()), expected: None }
}

fn detect(case: &Case, view: View) -> f64 {
    let (detector, mut scratch, mut found) = (&case.pack().detector, Scratch::default(), Vec::new());
    detector.detect(&view, &mut scratch, &mut found);
    mean_ms(|| detector.detect(&view, &mut scratch, &mut found))
}

fn sight(model: &Model, frame: &Frame, rays: &Rays, relief: &mut Relief) -> Vec<Sighting> {
    let scene = Scene::new(&frame.colour, &frame.depth, rays).unwrap();
    relief.measure(&scene, &mut Random::seed_from_u64(1));
    segment(&scene, relief, DEFAULT_RANGE_M).iter().filter_map(|region| model.sight(region, &scene, relief)).collect()
}

/// One step of the layout fit, as a mean over several layouts.
pub fn naming_table(page: &Page, seed: u64) {
    const LAYOUTS: u64 = 3;
    let columns = [("50 parts", 50), ("500 parts", 500), ("5,000 parts", 5000)];
    let mut table = page.growth_table("Naming", "ms, from 0.7 m", &columns, 1);
    for (name, looks_before) in [("A search from nothing", 0), ("The tenth look", 9)] {
        table.row(name, |parts| {
            let mut spent_ms = 0.0;
            for (mut visit, glimpse) in (0..LAYOUTS).map(|n| visit_after(parts, looks_before, seed + n)) {
                timed(&mut spent_ms, || visit.decide(&glimpse));
            }
            spent_ms / LAYOUTS as f64
        });
    }
}

/// A square panel of look-alikes with one place in ten empty or of another class.
fn visit_after(parts: usize, looks: usize, seed: u64) -> (Visit, Glimpse) {
    let (side, mut random) = ((parts as f64 / 0.95).sqrt().ceil() as usize, Random::seed_from_u64(seed));
    let mut spots = grid(side, side, 0.06);
    spots.retain(|_| random.random_bool(0.95));
    for spot in &mut spots {
        spot.0 = if random.random_bool(0.05) { random.random_range(1..CLASSES) } else { 0 };
    }
    let (mut visit, middle) = (Visit::new(&spots, seed), Point::new(0.03, 0.0, 0.03) * side as f64);
    visit.miss_chance = 0.1;
    (0..looks).for_each(|_| drop(visit.look(middle, 0.7)));
    let glimpse = visit.glimpse(&look_at(middle - Vector::y() * 0.7, middle));
    (visit, glimpse)
}

/// Scoring every pair of a set of stills' regions, and clustering them.
pub fn clustering_table(page: &Page, machine: &Machine) {
    let columns = [("180 regions", 180), ("1,800 regions", 1800)];
    page.growth_table("Clustering", "ms", &columns, 0).row("Regions of four kinds", |count| {
        let (mut visit, mut frame) = (machine.visit(Rig { rate_hz: 5.0, ..Rig::default() }, count), Frame::default());
        let (model, rays, mut sightings) = (Arc::new(Model::shipped()), Rays::of(visit.camera()), Vec::new());
        while sightings.len() < count && visit.read(&mut frame).unwrap() {
            sightings.extend(sight(&model, &frame, &rays, &mut Relief::default()));
        }
        mean_ms(|| {
            let mut catalogue = Catalogue::new(Arc::clone(&model), &Memory::default());
            catalogue.add_still(0, &sightings[..count]);
            catalogue.settle(&mut Random::seed_from_u64(1));
            catalogue.groups().len()
        })
    });
}
