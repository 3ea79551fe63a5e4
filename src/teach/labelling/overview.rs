//! A walk-round at a glance: the frames worth labelling, and a cloud of the scene.

use std::collections::BTreeMap;

use rand_core::Rng;

use super::advice::{Subject, central};
use crate::geometry::{Pixel, Point, Vector, median};
use crate::teach::walk::{Shot, Walk};

const MAX_SUGGESTED: usize = 8;
/// A frame that shows less than this share of the places anew isn't worth a look.
const MIN_NOVELTY: f64 = 0.08;
/// From this much further round, a place counts as mostly unseen.
const NEW_ANGLE_RAD: f64 = 0.45;
/// What a browser turns smoothly without a GPU.
const MAX_CLOUD_POINTS: usize = 30_000;
/// The cloud is thinned out of about this many readings.
const CLOUD_READINGS: usize = 300_000;

/// The numbers of the frames that, taken in turn, each add most to what those before show of the places looked at.
pub(super) fn suggest(walk: &Walk, sharpness: &[f64], rng: &mut impl Rng) -> Vec<usize> {
    let looked_at = |shot: &Shot| {
        central(&walk.camera, &shot.landmarks).map(|point| shot.world_from_camera * point).collect::<Vec<_>>()
    };
    let places: Vec<_> = walk.shots.iter().flat_map(looked_at).step_by(5).collect();
    let subjects: Vec<_> = walk.shots.iter().map(|shot| Subject::of(&walk.camera, &shot.landmarks, rng)).collect();
    let usual = median(&mut subjects.iter().flatten().map(|subject| subject.distance).collect::<Vec<_>>());
    let gain = |index: usize, novelty: f64, is_first: bool| {
        let (square_on, nearness) = (subjects[index].as_ref().zip(usual))
            .map_or((0.5, 1.0), |(subject, usual)| (-subject.facing_in_camera.z, usual / subject.distance));
        // Boxes are best drawn, and rows named, on an overview from straight ahead.
        let view = if is_first { square_on.powi(8) * novelty / places.len().max(1) as f64 } else { square_on.powi(2) };
        sharpness[index] * novelty * view * nearness.min(1.0).sqrt()
    };
    let sight = |shot: &Shot, place: &Point| {
        let pixel = walk.camera.project(&shot.world_from_camera.inverse_transform_point(place))?;
        walk.camera.bounds().scaled(0.95).contains(&pixel).then(|| (shot.eye() - place).normalize())
    };
    let sights: Vec<Vec<Option<Vector>>> =
        walk.shots.iter().map(|shot| places.iter().map(|place| sight(shot, place)).collect()).collect();
    let mut novelty: Vec<Vec<f64>> =
        sights.iter().map(|row| row.iter().map(|sight| sight.is_some().into()).collect()).collect();
    let mut chosen = Vec::new();
    while chosen.len() < MAX_SUGGESTED {
        let gain = |index: usize| gain(index, novelty[index].iter().sum(), chosen.is_empty());
        let Some(best) = (0..novelty.len()).max_by(|&a, &b| gain(a).total_cmp(&gain(b))) else { break };
        if !chosen.is_empty() && novelty[best].iter().sum::<f64>() <= MIN_NOVELTY * places.len() as f64 {
            break;
        }
        chosen.push(walk.shots[best].number);
        for (row, own) in novelty.iter_mut().zip(&sights) {
            for (novelty, pair) in row.iter_mut().zip(own.iter().zip(&sights[best])) {
                if let (Some(own), Some(seen)) = pair {
                    *novelty = novelty.min(((own - seen).norm() / NEW_ANGLE_RAD).powi(2));
                }
            }
        }
    }
    chosen
}

/// One point to a voxel, from depth or else from the tracker's landmarks.
pub(super) fn cloud(walk: &Walk) -> Vec<(Point, [u8; 3])> {
    let mut depths: Vec<_> = walk.shots.iter().flat_map(|shot| &shot.landmarks).map(|&(_, depth)| depth).collect();
    let Some(usual) = median(&mut depths) else { return Vec::new() };
    let (mut points, side) = (Vec::new(), (CLOUD_READINGS / walk.shots.len()).isqrt());
    for shot in &walk.shots {
        let read = |pixel: Pixel| Some((pixel, shot.frame.depth.depth_m_at(&pixel)?));
        let readings = walk.camera.bounds().grid(side).filter_map(read).chain(shot.landmarks.iter().copied());
        points.extend(readings.filter(|&(_, depth)| depth < 2.5 * usual).filter_map(|(pixel, depth)| {
            let colour = shot.frame.colour.get((pixel.x + 0.5) as usize, (pixel.y + 0.5) as usize)?;
            Some((shot.world_from_camera * Point::from(walk.camera.ray(&pixel) * depth), colour))
        }));
    }
    let mut voxel = usual / 150.0;
    loop {
        let cell = |point: &Point| <[i64; 3]>::from(point.coords.map(|along| (along / voxel).floor() as i64));
        let cells: BTreeMap<_, _> = points.iter().map(|entry| (cell(&entry.0), *entry)).collect();
        points = cells.into_values().collect();
        if points.len() <= MAX_CLOUD_POINTS {
            return points;
        }
        voxel *= (points.len() as f64 / MAX_CLOUD_POINTS as f64).sqrt().max(1.1);
    }
}
