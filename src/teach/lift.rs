//! Lifts the drawn boxes to parts in 3D, and weeds out the boxes that disagree.

use std::collections::BTreeMap;

use rand_core::SeedableRng;

use super::walk::{Shot, Walk};
use super::{Note, labels, measure};
use crate::geometry::{Point, Vector, median};
use crate::image::Rect;
use crate::machine::{Estimate, Shape, depth_sigma_m};
use crate::sensor::Camera;

/// A part of the taught unit, in the walk's world frame.
#[derive(Clone, Debug)]
pub(super) struct LiftedPart {
    pub id: Option<String>,
    pub class: usize,
    /// Where it is on this unit.
    pub shape: Shape,
    /// From there to where it is expected on any unit.
    pub to_nominal: Vector,
    /// The shots that it was drawn on, with its boxes.
    pub boxes: Vec<(usize, Rect)>,
}

impl LiftedPart {
    /// The side of a square as large as its face.
    pub fn size_m(&self) -> f64 {
        2.0 * (self.shape.half_extent_m.x * self.shape.half_extent_m.y).sqrt()
    }
}

/// The boxes of one part, on their way to becoming it.
#[derive(Clone)]
pub(super) struct Track {
    pub id: Option<String>,
    pub class: usize,
    pub boxes: Vec<(usize, Rect)>,
}

pub(super) fn lift(walk: &Walk, classes: &mut Vec<String>, seed: u64, notes: &mut Vec<Note>) -> Vec<LiftedPart> {
    let (mut tracks, nameless) = gather_tracks(walk, classes, notes);
    let centre_depths_m = centre_depths(walk, &tracks, classes.len());
    let locate = |track: &Track| locate(walk, &track.boxes, centre_depths_m[track.class]);
    let mut misses_px: Vec<_> = tracks
        .iter()
        .filter(|track| track.boxes.len() > 1)
        .filter_map(|track| Some(worst_miss(walk, &track.boxes, &locate(track)?).1))
        .collect();
    let usual_miss_px = median(&mut misses_px).unwrap_or(0.0);
    for track in &mut tracks {
        drop_stray_boxes(walk, track, usual_miss_px, locate, notes);
    }
    adopt_nameless(walk, &mut tracks, nameless, locate);
    let mut located = Vec::new();
    for track in tracks {
        match (locate(&track), &track.id) {
            (Some(centre), _) => located.push((track, centre)),
            (None, Some(id)) => notes.push(Note::NoRange(id.clone())),
            (None, None) => {}
        }
    }
    let mut parts = measure::shapes(walk, located, &mut rand_pcg::Pcg32::seed_from_u64(seed));
    unname_coincident(&mut parts, notes);
    parts
}

/// The named parts' boxes, and each box without a name as a track of its own.
fn gather_tracks(walk: &Walk, classes: &mut Vec<String>, notes: &mut Vec<Note>) -> (Vec<Track>, Vec<Track>) {
    let (mut named, mut nameless) = (BTreeMap::new(), Vec::new());
    for (shot, image) in walk.shots.iter().enumerate().filter_map(|(index, shot)| Some((index, shot.labels?))) {
        for label in &image.labels {
            let fresh =
                Track { id: label.part.clone(), class: labels::class_index(classes, &label.class), boxes: Vec::new() };
            let Some(id) = &label.part else {
                nameless.push(Track { boxes: vec![(shot, label.rect)], ..fresh });
                continue;
            };
            let class = fresh.class;
            let track = named.entry(id).or_insert(fresh);
            if track.class == class && image.labels.iter().filter(|other| other.part == label.part).count() == 1 {
                track.boxes.push((shot, label.rect));
            } else {
                notes.push(Note::StrayBox { part: id.clone(), image: image.name.clone() });
            }
        }
    }
    notes.extend((!nameless.is_empty()).then_some(Note::NamelessBoxes(nameless.len())));
    (named.into_values().filter(|track| !track.boxes.is_empty()).collect(), nameless)
}

/// For each class, how far the triangulated centres lie behind the measured depth.
fn centre_depths(walk: &Walk, tracks: &[Track], class_count: usize) -> Vec<f64> {
    let mut gaps_m = vec![Vec::new(); class_count];
    for track in tracks {
        let Some(centre) = locate(walk, &track.boxes, 0.0) else { continue };
        gaps_m[track.class].extend(track.boxes.iter().filter_map(|(shot, rect)| {
            let shot = &walk.shots[*shot];
            Some(shot.world_from_camera.inverse_transform_point(&centre).z - shot.frame.depth.foreground_m(rect)?)
        }));
    }
    gaps_m.iter_mut().map(|gaps_m| median(gaps_m).unwrap_or(0.0)).collect()
}

/// The centre that the boxes' directions and depths agree on, if they fix one.
pub(super) fn locate(walk: &Walk, boxes: &[(usize, Rect)], centre_depth_m: f64) -> Option<Point> {
    let mut centre: Option<Estimate> = None;
    // Each round weighs the depths by how well they agreed in the round before.
    for _ in 0..4 {
        let sightings =
            boxes.iter().map(|(shot, rect)| sight(&walk.camera, &walk.shots[*shot], rect, centre_depth_m, centre));
        centre = sightings.reduce(|sum, sighting| sum.fused(&sighting));
    }
    centre
        .filter(|centre| {
            let in_camera = |shot: usize| walk.shots[shot].world_from_camera.inverse_transform_point(&centre.position);
            boxes.iter().all(|&(shot, _)| centre.sigma_bound() < 0.1 * in_camera(shot).z)
        })
        .map(|centre| centre.position)
}

fn sight(camera: &Camera, shot: &Shot, rect: &Rect, centre_depth_m: f64, guess: Option<Estimate>) -> Estimate {
    const UNKNOWN_M: f64 = 10.0;
    let guess_m = guess.map(|guess| shot.world_from_camera.inverse_transform_point(&guess.position).z.max(0.05));
    let measured_m = shot.frame.depth.foreground_m(rect).map(|surface_m| surface_m + centre_depth_m);
    let depth_m = measured_m.or(guess_m).unwrap_or(1.0);
    let metres_per_px = guess_m.unwrap_or(depth_m) / camera.focal_px();
    let along_m = measured_m.map_or(UNKNOWN_M, |measured_m| {
        depth_sigma_m(rect.size() * metres_per_px, measured_m)
            .hypot(guess_m.map_or(0.0, |guess_m| guess_m - measured_m))
    });
    let across_m = (1.0 + 0.03 * rect.size()) * metres_per_px;
    Estimate::sighted((camera.ray(&rect.centre()) * depth_m).into(), across_m, along_m).moved(&shot.world_from_camera)
}

/// The box that `centre` projects furthest from, and by how many pixels.
pub(super) fn worst_miss(walk: &Walk, boxes: &[(usize, Rect)], centre: &Point) -> (usize, f64) {
    let misses = boxes.iter().map(|(shot, rect)| {
        let pixel = walk.camera.project(&walk.shots[*shot].world_from_camera.inverse_transform_point(centre));
        pixel.map_or(f64::INFINITY, |pixel| (pixel - rect.centre()).norm())
    });
    misses.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// A box drawn on the wrong look-alike would pull the part half-way there.
fn drop_stray_boxes(
    walk: &Walk,
    track: &mut Track,
    usual_miss_px: f64,
    locate: impl Fn(&Track) -> Option<Point>,
    notes: &mut Vec<Note>,
) {
    let miss_px =
        |track: &Track| locate(track).map_or(f64::INFINITY, |centre| worst_miss(walk, &track.boxes, &centre).1);
    let narrowest_px = track.boxes.iter().map(|(_, rect)| rect.width.min(rect.height)).fold(f64::INFINITY, f64::min);
    let tolerance_px = (0.3 * narrowest_px).max(3.0 * usual_miss_px).max(3.0);
    while track.boxes.len() > 1 && locate(track).is_some() && miss_px(track) > tolerance_px {
        let without = |stray: usize| {
            let mut rest = track.clone();
            rest.boxes.remove(stray);
            rest
        };
        let stray =
            (0..track.boxes.len()).min_by(|&a, &b| miss_px(&without(a)).total_cmp(&miss_px(&without(b)))).unwrap_or(0);
        let (shot, _) = track.boxes.remove(stray);
        let (Some(part), Some(image)) = (track.id.clone(), walk.shots[shot].labels) else { continue };
        if track.boxes.len() == 1 {
            // One against one: there is no telling which box is right.
            track.id = None;
            notes.push(Note::BoxesDisagree(part));
        } else {
            notes.push(Note::StrayBox { part, image: image.name.clone() });
        }
    }
}

/// Adds each nameless box to the part that projects into its middle, or makes it a part.
fn adopt_nameless(
    walk: &Walk,
    tracks: &mut Vec<Track>,
    nameless: Vec<Track>,
    locate: impl Fn(&Track) -> Option<Point>,
) {
    let mut centres: Vec<_> = tracks.iter().map(&locate).collect();
    for orphan in nameless {
        let (shot, rect) = orphan.boxes[0];
        let owner = tracks.iter().zip(&centres).position(|(track, centre)| {
            track.class == orphan.class
                && track.boxes.iter().all(|(drawn_on, _)| *drawn_on != shot)
                && centre.is_some_and(|centre| {
                    worst_miss(walk, &orphan.boxes, &centre).1 < 0.35 * rect.width.min(rect.height)
                })
        });
        match owner {
            Some(owner) => tracks[owner].boxes.push((shot, rect)),
            None => {
                centres.push(locate(&orphan));
                tracks.push(orphan);
            }
        }
    }
}

/// Two names on one physical part: at least one is wrong, so neither is shown.
fn unname_coincident(parts: &mut Vec<LiftedPart>, notes: &mut Vec<Note>) {
    for later in (0..parts.len()).rev() {
        let (earlier, part) = (&parts[..later], &parts[later]);
        let apart_m = part.shape.half_extent_m.xy().min() * 0.6;
        let twin = earlier
            .iter()
            .position(|other| other.class == part.class && (other.shape.centre - part.shape.centre).norm() < apart_m);
        let Some(twin) = twin else { continue };
        match (parts[twin].id.take(), parts.remove(later).id) {
            (Some(first), Some(second)) => notes.push(Note::TwoNames(first, second)),
            (first, second) => parts[twin].id = first.or(second),
        }
    }
}
