//! From one box on one frame to a part in 3D.

use super::patch::Patch;
use super::state::{Pin, size_m};
use super::{LabelError, Survey};
use crate::geometry::{Isometry, Plane, Point, Vector, quantile};
use crate::image::{DepthImage, Rect};
use crate::machine::Shape;
use crate::sensor::Frame;
use crate::teach::lift::LiftedPart;
use crate::teach::measure;
use crate::teach::walk::Shot;

/// How far a part stands off its panel where depth doesn't say, and at most, as a share of its size.
const USUAL_HEIGHT: f64 = 0.4;
const MAX_HEIGHT: f64 = 1.0;
/// The angles from which other shots are asked for a range. Narrow ones can't mistake a part for its neighbour, and
/// wide ones are precise.
const PARALLAXES_DEG: [f64; 8] = [2.0, 3.5, 5.0, 7.0, 10.0, 14.0, 19.0, 25.0];
/// Ranges are tried in this many steps, which keeps a step below a pixel or so in the widest view.
const RANGE_STEPS: usize = 400;
/// Below this mean likeness, the other shots show something else at every range.
const MIN_RANGE_LIKENESS: f32 = 0.5;

/// The part that `rect` was drawn round on `picture`.
pub(super) fn place(survey: &Survey, pin: Pin, picture: &Frame, rect: &Rect) -> Result<Shape, LabelError> {
    let (camera, pose) = (survey.camera(), pin.world_from_camera);
    let no_depth = DepthImage::default();
    let depth = if survey.in_metres() { &picture.depth } else { &no_depth };
    let measured_m = depth.foreground_m(rect);
    let depth_m = measured_m.or_else(|| range_by_matching(survey, &pose, picture, rect)).ok_or(LabelError::NoRange)?;
    let front = facing_the_camera(survey, &pose, rect, depth_m);
    let (view, size_m) = (front.facing(), rect.size() * depth_m / camera.focal_px());
    let panel = panel(survey, &pose, depth, rect, &front).filter(|panel| is_front(survey, &panel.normal, &view));
    let facing = panel.as_ref().map_or(view, |panel| panel.normal * panel.normal.dot(&view).signum());
    let height_m = match (&panel, measured_m) {
        (Some(panel), Some(_)) => panel.height_of(&front.centre).abs().clamp(0.1 * size_m, MAX_HEIGHT * size_m),
        _ => USUAL_HEIGHT * size_m,
    };
    let mut shape = Shape {
        centre: front.centre - view * (height_m / 2.0 / facing.dot(&view).max(0.5)),
        machine_from_part: measure::upright(facing, survey.up(), pose * Vector::x()),
        half_extent_m: front.half_extent_m.xy().push(height_m / 2.0),
    };
    fit_extent(survey, &mut shape, &[(pin.frame, *rect)]);
    Ok(shape)
}

/// The panel that the part at `front` is mounted on: from the depth round its box, or else from the sparse cloud.
pub(super) fn panel(survey: &Survey, pose: &Isometry, depth: &DepthImage, rect: &Rect, front: &Shape) -> Option<Plane> {
    let size_m = size_m(front);
    if depth.is_empty() {
        let reach_m = size_m.max(0.08 * pose.inverse_transform_point(&front.centre).z);
        return measure::panel(
            survey.cloud().iter().map(|&(point, _)| point),
            &front.centre,
            reach_m,
            12,
            &mut survey.rng(),
        );
    }
    let around = measure::surroundings(survey.camera(), pose, depth, rect);
    measure::panel(around.into_iter(), &front.centre, size_m, 40, &mut survey.rng())
}

/// Whether a part seen from the direction `view` can be said to face along its panel's `normal`. What stands on a
/// table mostly shows its side.
pub(super) fn is_front(survey: &Survey, normal: &Vector, view: &Vector) -> bool {
    let is_table = normal.dot(&survey.up()).abs() > 0.9;
    normal.dot(view).abs() > if is_table { 0.8 } else { 0.2 }
}

/// Shots without pictures, one for each of `boxes` that is on a tracked frame, and the boxes by shot.
pub(super) fn bare_shots(survey: &Survey, boxes: &[(usize, Rect)]) -> (Vec<Shot<'static>>, Vec<(usize, Rect)>) {
    let tracked = boxes.iter().filter_map(|&(number, rect)| Some((number, survey.world_from_camera(number)?, rect)));
    let bare = |(index, (number, world_from_camera, rect))| {
        (
            Shot { frame: Frame::default(), world_from_camera, labels: None, number, landmarks: Vec::new() },
            (index, rect),
        )
    };
    tracked.enumerate().map(bare).unzip()
}

/// Resizes `shape` to fill `boxes`. One box says nothing of its height, which is then kept.
pub(super) fn fit_extent(survey: &Survey, shape: &mut Shape, boxes: &[(usize, Rect)]) {
    let (shots, boxes) = bare_shots(survey, boxes);
    let (walk, height_m) = (survey.walk_of(shots), shape.half_extent_m.z);
    let mut part = LiftedPart { id: None, class: 0, shape: *shape, to_nominal: Vector::zeros(), boxes };
    for _ in 0..12 {
        let mut extent_m = measure::refit_extent(&walk, &part, &part.shape.half_extent_m, 1.0);
        if part.boxes.len() == 1 {
            // But a narrow box leaves no room for all of the part's side.
            let is_squeezed = (0..2).any(|axis| extent_m[axis] < 0.5 * shape.half_extent_m[axis]);
            extent_m.z = if is_squeezed { extent_m.z.min(height_m) } else { height_m };
        }
        part.shape.half_extent_m = extent_m;
    }
    *shape = part.shape;
}

/// A flat shape at `depth` that fills `rect`.
fn facing_the_camera(survey: &Survey, pose: &Isometry, rect: &Rect, depth: f64) -> Shape {
    let (ray, per_px) = (survey.camera().ray(&rect.centre()), depth / survey.camera().focal_px());
    Shape {
        centre: pose * Point::from(ray * depth),
        machine_from_part: measure::upright(pose * -ray.normalize(), pose * -Vector::y(), pose * Vector::x()),
        half_extent_m: Vector::new(rect.width, rect.height, 0.0) * per_px / 2.0,
    }
}

/// The depth at which other shots show what `rect` does: a search along its epipolar lines in all of them at once.
fn range_by_matching(survey: &Survey, pose: &Isometry, picture: &Frame, rect: &Rect) -> Option<f64> {
    let camera = survey.camera();
    let in_camera = survey.cloud().iter().map(|(point, _)| pose.inverse_transform_point(point));
    let mut around: Vec<_> =
        in_camera.filter_map(|point| Some(((camera.project(&point)? - rect.centre()).norm(), point.z))).collect();
    around.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut depths: Vec<_> = around.iter().take(30).map(|&(_, depth)| depth).collect();
    let [near, usual, far] = [0.1, 0.5, 0.9].map(|share| quantile(&mut depths, share));
    let (near, usual, far) = (0.7 * near?, facing_the_camera(survey, pose, rect, usual?), 1.3 * far?);
    let own = Patch::<12>::of(camera, pose, &picture.colour, &usual)?;
    let others = shots_beside(survey, &usual);
    let likeness_at = |depth: f64| {
        let shape = facing_the_camera(survey, pose, rect, depth);
        let patches =
            others.iter().filter_map(|shot| Patch::of(camera, &shot.world_from_camera, &shot.frame.colour, &shape));
        patches.map(|patch| own.likeness(&patch)).sum::<f32>() / others.len().max(1) as f32
    };
    let depths =
        (0..=RANGE_STEPS).map(|step| (1.0 / far + (1.0 / near - 1.0 / far) * step as f64 / RANGE_STEPS as f64).recip());
    let (depth, likeness) = depths.map(|depth| (depth, likeness_at(depth))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    (likeness >= MIN_RANGE_LIKENESS).then_some(depth)
}

/// The shots that see `shape` from nearest to each of [`PARALLAXES_DEG`] off its axis.
fn shots_beside<'a>(survey: &'a Survey, shape: &Shape) -> Vec<&'a Shot<'static>> {
    let inside = survey.camera().bounds().scaled(0.95);
    let sees = |shot: &&Shot| survey.project(shot.number, &shape.centre).is_some_and(|pixel| inside.contains(&pixel));
    let angle_deg = |shot: &Shot| shape.direction_to(&shot.eye()).angle(&shape.facing()).to_degrees();
    let mut shots: Vec<_> =
        survey.walk.shots.iter().filter(sees).filter(|shot| (1.5..40.0).contains(&angle_deg(shot))).collect();
    let take_nearest = |wanted_deg: &f64| {
        let miss = |index: &usize| (angle_deg(shots[*index]) - wanted_deg).abs();
        let nearest = (0..shots.len()).min_by(|a, b| miss(a).total_cmp(&miss(b)))?;
        Some(shots.swap_remove(nearest))
    };
    PARALLAXES_DEG.iter().filter_map(take_nearest).collect()
}
