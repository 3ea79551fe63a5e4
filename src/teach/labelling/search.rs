//! Finds the look-alikes of the parts that were boxed.
//!
//! A coarse scan of a few shots, and discovery, say where to look. Each such place is then settled and judged in 3D,
//! on the views that show it best.

use rayon::prelude::*;

use super::likeness::{Exemplar, Match, View};
use super::patch::Patch;
use super::state::{collide, separation};
use super::{Labelling, Part, Proposals, Survey, discovered, place};
use crate::geometry::{Pixel, Point, Vector};
use crate::image::{Image, Rect};
use crate::machine::Shape;
use crate::teach::labels::is_same_class;
use crate::teach::measure::upright;
use crate::teach::walk::Shot;

/// The latest this many boxed parts of a class are searched for: enough for every position of a switch.
const MAX_EXEMPLARS: usize = 4;
/// The side of the patches that are scanned for, which are moved by about a cell at a time.
const COARSE: usize = 6;
/// A place in a scan that is less alike isn't looked at again.
const MIN_SCAN_LIKENESS: f32 = 0.5;
/// This many places are settled for each exemplar, which bounds the time.
const MAX_SEEDS: usize = 400;
/// A place that is less alike isn't proposed: a panel's edges and corners get to about 0.7.
const MIN_LIKENESS: f32 = 0.73;
/// But in a row with a part, or with a place of [`SURE_LIKENESS`], it is likely a lamp that is lit or a switch that is off.
const MIN_LIKENESS_IN_ROW: f32 = 0.6;
const SURE_LIKENESS: f32 = 0.8;
/// Where discovery groups a place with the exemplar, it makes up this share of what the likeness lacks.
const GROUPED_CREDIT: f32 = 0.3;
/// A row is level and on one panel to about this angle.
const ROW_TILT_RAD: f64 = 0.04;
/// Panels less than 25° apart are taken to be parallel: depth gives a small one's normal no better.
const SAME_PANEL_COSINE: f64 = 0.9;

impl Labelling {
    /// Searches the survey for more parts of `class`, like those boxed. It takes a second or so, on all cores.
    pub fn look_alikes(&self, survey: &Survey, class: &str) -> Proposals {
        let mut found = self.matches(survey, class, MIN_LIKENESS_IN_ROW);
        let sure = found.iter().filter(|part| part.proposal >= Some(SURE_LIKENESS));
        let sure: Vec<_> =
            sure.chain(self.accepted().filter(|part| part.is_of(class))).map(|part| part.shape).collect();
        found
            .retain(|part| part.proposal >= Some(MIN_LIKENESS) || sure.iter().any(|sure| is_in_row(sure, &part.shape)));
        let others = self.classes().into_iter().filter(|other| !is_same_class(other, class));
        let rivals: Vec<_> = others.flat_map(|other| self.exemplars(survey, &other)).collect();
        found.retain(|proposal| {
            !rivals.iter().any(|rival| {
                let shape = Shape { half_extent_m: rival.part.shape.half_extent_m, ..proposal.shape };
                rival.compare(&shape).map(|found| found.likeness) > proposal.proposal
            })
        });
        Proposals(found)
    }

    /// The free places that are at least `least` like a boxed part of `class`, best first.
    pub(super) fn matches(&self, survey: &Survey, class: &str, least: f32) -> Vec<Part> {
        let mut found = Vec::new();
        for exemplar in self.exemplars(survey, class) {
            let scanned = seeds(survey, &exemplar).into_iter().map(|shape| (shape, 0.0));
            let grouped = discovered::kin(survey, &exemplar.part.shape).into_iter();
            let seeds: Vec<_> = scanned.chain(grouped.map(|shape| (shape, GROUPED_CREDIT))).collect();
            found.par_extend(seeds.into_par_iter().filter_map(|(seed, credit)| {
                let mut found = exemplar.settle(on_its_panel(survey, seed), (least - credit) / (1.0 - credit))?;
                found.likeness += credit * (1.0 - found.likeness);
                (found.likeness >= least).then(|| proposal(exemplar.part, found))
            }));
        }
        found.retain(|proposal| !self.accepted().any(|part| collide(&proposal.shape, &part.shape)));
        best_apart(found, |part| (part.proposal.unwrap_or(0.0), &part.shape), collide)
    }

    /// The parts of `class` that were boxed last.
    pub(super) fn exemplars<'a>(&'a self, survey: &'a Survey, class: &str) -> Vec<Exemplar<'a>> {
        let mut members: Vec<_> = self.accepted().filter(|part| part.is_of(class)).collect();
        if members.iter().any(|part| !part.drawn.is_empty()) {
            members.retain(|part| !part.drawn.is_empty());
        }
        members.into_iter().rev().filter_map(|part| Exemplar::of(survey, part)).take(MAX_EXEMPLARS).collect()
    }
}

pub(super) fn proposal(like: &Part, Match { shape, likeness, pin }: Match) -> Part {
    Part { proposal: Some(likeness.clamp(0.0, 1.0)), like: Some(like.key), ..Part::new(&like.class, shape, pin) }
}

fn is_in_row(known: &Shape, other: &Shape) -> bool {
    let offset = known.machine_from_part.inverse_transform_vector(&(other.centre - known.centre)).abs();
    let (half_m, slack_m) = (known.half_extent_m, ROW_TILT_RAD * offset.x);
    offset.y < 0.3 * half_m.y + slack_m && offset.z < half_m.xy().min() + slack_m
}

/// The best of `all`, and each next best that doesn't `clash` with one before it.
pub(super) fn best_apart<T>(
    mut all: Vec<T>,
    scored: impl Fn(&T) -> (f32, &Shape),
    clash: impl Fn(&Shape, &Shape) -> bool,
) -> Vec<T> {
    all.sort_by(|a, b| scored(b).0.total_cmp(&scored(a).0));
    let mut kept = Vec::new();
    for item in all {
        if !kept.iter().any(|better| clash(scored(better).1, scored(&item).1)) {
            kept.push(item);
        }
    }
    kept
}

/// The places that look roughly like `exemplar` in any of the key shots.
fn seeds(survey: &Survey, exemplar: &Exemplar) -> Vec<Shape> {
    let peaks = survey.key_shots().into_par_iter().flat_map_iter(|shot| scan(survey, exemplar, shot)).collect();
    let seeds = best_apart(peaks, |(likeness, shape)| (*likeness, shape), |a, b| separation(a, b) < 0.3);
    seeds.into_iter().take(MAX_SEEDS).map(|(_, shape)| shape).collect()
}

/// The peaks of likeness in one shot, with the exemplar laid over each place at the size that its depth gives.
fn scan(survey: &Survey, exemplar: &Exemplar, shot: &Shot<'static>) -> Vec<(f32, Shape)> {
    let (camera, own) = (survey.camera(), &exemplar.part.shape);
    let view = exemplar.look_as_in(&View::of(own, shot)).0;
    let Some(look) = view.patch::<COARSE>(survey, own) else { return Vec::new() };
    let px_per_m = camera.focal_px() / (shot.eye() - own.centre).norm();
    let stride_px = (own.half_extent_m.xy() * 2.0 * px_per_m / COARSE as f64).map(|px| px.clamp(2.0, 24.0));
    let shape_at = |x: usize, y: usize| {
        let pixel = Pixel::new((x as f64 + 0.5) * stride_px.x, (y as f64 + 0.5) * stride_px.y);
        let around = Rect::around(pixel, stride_px.x * COARSE as f64, stride_px.y * COARSE as f64);
        Some(Shape { centre: centre_behind(survey, exemplar, shot, &around)?, ..*own })
    };
    let likeness_at = |x, y| {
        let patch = Patch::of(camera, &shot.world_from_camera, &shot.frame.colour, &shape_at(x, y)?)?;
        Some(look.likeness(&patch))
    };
    let (columns, rows) =
        ((camera.width() as f64 / stride_px.x) as usize, (camera.height() as f64 / stride_px.y) as usize);
    let map = Image::from_fn(columns, rows, |x, y| likeness_at(x, y).unwrap_or(0.0));
    let peak = |x: usize, y: usize| {
        let likeness = map.get(x, y).filter(|&likeness| likeness >= MIN_SCAN_LIKENESS)?;
        let mut around = (0..9).filter_map(|n| map.get((x + n % 3).wrapping_sub(1), (y + n / 3).wrapping_sub(1)));
        around.all(|other| other <= likeness).then(|| Some((likeness, shape_at(x, y)?)))?
    };
    (0..columns * rows).filter_map(|n| peak(n % columns, n / columns)).collect()
}

/// Where a look-alike that fills `rect` would be: behind the surface that depth shows or, failing that, on the
/// exemplar's own panel.
pub(super) fn centre_behind(survey: &Survey, exemplar: &Exemplar, shot: &Shot, rect: &Rect) -> Option<Point> {
    let (own, ray) = (&exemplar.part.shape, shot.world_from_camera * survey.camera().ray(&rect.centre()));
    let readings = rect.scaled(0.6).grid(2).filter_map(|pixel| shot.frame.depth.depth_m_at(&pixel));
    let depth = match readings.min_by(f64::total_cmp).zip(exemplar.relief_m) {
        Some((surface_m, relief_m)) => surface_m + relief_m,
        None => (own.centre - shot.eye()).dot(&own.facing()) / ray.dot(&own.facing()),
    };
    (depth > 0.0 && depth.is_finite()).then(|| shot.eye() + ray * depth)
}

/// `shape`, turned to the panel that depth shows round it if that is another than its own.
pub(super) fn on_its_panel(survey: &Survey, shape: Shape) -> Shape {
    let inside = |shot: &&Shot| {
        survey.project(shot.number, &shape.centre).is_some_and(|pixel| survey.camera().bounds().contains(&pixel))
    };
    let distance = |shot: &Shot| (shot.eye() - shape.centre).norm();
    let nearest = survey.key_shots().into_iter().filter(inside).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let turned = nearest.filter(|shot| !shot.frame.depth.is_empty()).and_then(|shot| {
        let (pose, view) = (&shot.world_from_camera, shape.direction_to(&shot.eye()));
        let normal = place::panel(survey, pose, &shot.frame.depth, &survey.box_of(&shape, pose)?, &shape)?.normal;
        let facing = normal * normal.dot(&view).signum();
        let is_other = facing.dot(&shape.facing()) < SAME_PANEL_COSINE && place::is_front(survey, &facing, &view);
        is_other.then(|| upright(facing, survey.up(), pose * Vector::x()))
    });
    Shape { machine_from_part: turned.unwrap_or(shape.machine_from_part), ..shape }
}
