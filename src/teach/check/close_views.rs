//! Puts the real fit in front of each part, with a perfect detector, and steps back until it locks.

use std::sync::Arc;

use rayon::prelude::*;

use crate::detect::Detection;
use crate::geometry::{Isometry, Point, Similarity, median};
use crate::image::{DepthImage, Image};
use crate::machine::{Model, Namer, Observation, Part, Ranges, Verdict};
use crate::sensor::Camera;
use crate::slam::{Anchors, Pose};

/// As near as a head comes to small parts. It stays further from large ones.
const CLOSEST_M: f64 = 0.25;
const CLOSEST_IN_SIZES: f64 = 6.0;
/// Each step back multiplies the distance by this, up to twenty times the first.
const STEP: f64 = 1.4;
const STEPS: i32 = 10;
/// With perfect detections, further looks add little.
const LOOKS: usize = 2;
/// On a larger machine, each view answers for the parts round its middle.
const MAX_VIEWS: usize = 64;
/// What a good detector scores a plain part.
const SCORE: f32 = 0.95;

pub(super) fn working_distance_m(model: &Model) -> f64 {
    let mut sizes_m = Vec::from_iter(model.parts.iter().map(|part| model.classes[part.class].size_m));
    CLOSEST_M.max(CLOSEST_IN_SIZES * median(&mut sizes_m).unwrap_or(0.0))
}

/// What comes of starting at a part and stepping back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    /// The least distance tried at which the parts get their names.
    NamedAt(f64),
    /// The machine is found, but always fits in several ways.
    Symmetric,
    /// Too few parts can be found from there.
    Sparse,
}

/// The outcome for each part, trying distances from `close_m` on.
pub(super) fn step_back_from_each(model: &Arc<Model>, camera: &Camera, close_m: f64) -> Vec<Outcome> {
    let (middles, nearest) = spread_out(model);
    let step_back = |&middle: &usize| {
        let mut outcome = Outcome::Sparse;
        for distance_m in (0..STEPS).map(|step| close_m * STEP.powi(step)) {
            match stand_before(model, camera, &model.parts[middle], distance_m) {
                named @ Outcome::NamedAt(_) => return named,
                Outcome::Symmetric => outcome = Outcome::Symmetric,
                Outcome::Sparse => {}
            }
        }
        outcome
    };
    let outcomes: Vec<_> = middles.par_iter().map(step_back).collect();
    nearest.into_iter().map(|view| outcomes[view]).collect()
}

/// The parts to stand before, each the furthest from those before it, and for every part the nearest of them.
fn spread_out(model: &Model) -> (Vec<usize>, Vec<usize>) {
    let (mut middles, mut nearest) = (Vec::new(), vec![(f64::INFINITY, 0); model.parts.len()]);
    for view in 0..MAX_VIEWS.min(model.parts.len()) {
        let furthest = (0..nearest.len()).max_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0)).unwrap_or(0);
        middles.push(furthest);
        for (part, nearest) in model.parts.iter().zip(&mut nearest) {
            let gap_m = (part.shape.centre - model.parts[furthest].shape.centre).norm();
            if gap_m < nearest.0 {
                *nearest = (gap_m, view);
            }
        }
    }
    (middles, nearest.into_iter().map(|(_, view)| view).collect())
}

fn stand_before(model: &Arc<Model>, camera: &Camera, middle: &Part, distance_m: f64) -> Outcome {
    let facing = middle.shape.facing();
    let squarest = middle.taught_from.iter().max_by(|a, b| a.dot(&facing).total_cmp(&b.dot(&facing)));
    let (outward, up) = (*squarest.unwrap_or(&facing), model.viewpoints.up());
    let eye = middle.shape.centre + outward * distance_m;
    let up =
        if outward.cross(&up).norm() > 0.05 { up } else { middle.shape.machine_from_part * nalgebra::Vector3::y() };
    let pose = Pose { world_from_camera: Isometry::face_towards(&eye, &middle.shape.centre, &-up), ..Pose::default() };
    let (detections, depth) = perfect_sight(model, camera, &pose.world_from_camera);
    let (anchors, ranges) = (Anchors::default(), Ranges::Depth(&depth));
    let observation = Observation { pose: &pose, anchors: &anchors, ranges, detections: &detections, searched: None };
    let mut namer = Namer::new(Arc::clone(model), camera, 0);
    let is_right = |camera_from_machine: Similarity| {
        let placed = pose.world_from_camera * (camera_from_machine * middle.shape.centre);
        (placed - middle.shape.centre).norm() < middle.shape.half_extent_m.xy().min()
    };
    let mut outcome = Outcome::Sparse;
    for judgement in (0..LOOKS).flat_map(|_| namer.step(&observation)) {
        match judgement.verdict {
            Verdict::Searching => {}
            Verdict::Locked(placement) if placement.camera_from_machine(&pose, &anchors).is_some_and(is_right) => {
                return Outcome::NamedAt(distance_m);
            }
            _ => outcome = Outcome::Symmetric,
        }
    }
    outcome
}

/// A box on every part that the detector could find, and the depth in those boxes.
fn perfect_sight(model: &Model, camera: &Camera, machine_from_camera: &Isometry) -> (Vec<Detection>, DepthImage) {
    const UNIT_M: f64 = 0.001;
    let camera_from_machine = Similarity::from_isometry(machine_from_camera.inverse(), 1.0);
    let eye = machine_from_camera * Point::origin();
    let mut depth = DepthImage { units: Image::new(camera.width(), camera.height()), metres_per_unit: UNIT_M as _ };
    let detect = |part: &Part| {
        let rect = part.findable_box(camera, &camera_from_machine, &eye)?;
        let surface_m = (camera_from_machine * part.shape.centre).z - model.classes[part.class].centre_depth_m;
        let span = |start: f64, length: f64, limit: usize| start as usize..((start + length) as usize).min(limit);
        for y in span(rect.y, rect.height, camera.height()) {
            depth.units.row_mut(y)[span(rect.x, rect.width, camera.width())].fill((surface_m / UNIT_M) as u16);
        }
        Some(Detection { class: part.class, rect, score: SCORE })
    };
    (model.parts.iter().filter_map(detect).collect(), depth)
}
