//! The tracked walk-round that labelling works on.

use std::sync::OnceLock;

use rand_core::SeedableRng;
use rand_pcg::Pcg32;
use serde::{Deserialize, Serialize};

use super::advice::{Advice, Adviser};
use super::discovered::{self, Discovered};
use super::quality::Quality;
use super::{LabelError, overview};
use crate::geometry::{Isometry, Pixel, Point, Similarity, Vector};
use crate::image::Rect;
use crate::machine::{Shape, covered_share};
use crate::sensor::{Camera, Frame};
use crate::teach::Settings;
use crate::teach::walk::{Shot, Walk, Walker};

/// Enough to draw the path as a smooth line.
const MAX_PATH_POINTS: usize = 1000;
/// A smaller box shows too little to judge.
const MIN_PLAIN_PX: f64 = 7.0;
/// From more than 70° off its axis, a part hides behind its neighbours.
const MIN_PLAIN_COSINE: f64 = 0.35;

/// A world's unit of length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unit {
    is_metre: bool,
    /// How far the camera strayed from the middle of its path: a length that two surveys of one recording share.
    spread: f64,
}

impl Unit {
    /// What a length is multiplied by to be in `other`.
    pub fn scale_to(&self, other: &Self) -> f64 {
        let scale = other.spread / self.spread;
        if self.is_metre && other.is_metre || !scale.is_normal() { 1.0 } else { scale }
    }
}

/// Makes a [`Survey`] of frames that come one at a time, from a camera or a recording.
pub struct Surveyor {
    walker: Walker<'static>,
    adviser: Adviser,
    names: Vec<String>,
    seed: u64,
}

impl Surveyor {
    /// With the `settings` that teaching will have, both see the same poses.
    pub fn new(camera: &Camera, settings: Settings) -> Self {
        let (walker, adviser) = (Walker::new(camera, settings), Adviser::new(camera, settings.seed));
        Self { walker, adviser, names: Vec::new(), seed: settings.seed }
    }

    /// Tracks the next frame, which labels will call `name`, and says how the scan is going.
    pub fn feed(&mut self, frame: &Frame, name: &str) -> Advice {
        self.names.push(name.to_owned());
        let pose = self.walker.step(frame, None);
        self.adviser.step(frame, pose.as_ref(), self.walker.landmarks())
    }

    /// Settles the poses and chooses the frames to label.
    pub fn finish(self) -> Survey {
        let (walk, poses) = self.walker.finish();
        let sharpness: Vec<_> = walk.shots.iter().map(|shot| Quality::of(&shot.frame.colour).sharpness).collect();
        let suggested = overview::suggest(&walk, &sharpness, &mut Pcg32::seed_from_u64(self.seed));
        let (cloud, up) = (overview::cloud(&walk), walk.up());
        let (names, seed) = (self.names, self.seed);
        Survey { walk, sharpness, names, seed, poses, suggested, cloud, up, discovered: OnceLock::new() }
    }
}

/// A walk-round: the pose of every frame, and the pictures of a bounded sample. Frames are numbered from 0.
pub struct Survey {
    pub(super) walk: Walk<'static>,
    /// Each shot's [`Quality::sharpness`].
    pub(super) sharpness: Vec<f64>,
    pub(super) names: Vec<String>,
    pub(super) seed: u64,
    poses: Vec<Option<Isometry>>,
    suggested: Vec<usize>,
    cloud: Vec<(Point, [u8; 3])>,
    up: Vector,
    discovered: OnceLock<Vec<Discovered>>,
}

impl Survey {
    /// The camera that filmed it.
    pub fn camera(&self) -> &Camera {
        &self.walk.camera
    }

    /// How many frames were fed.
    pub fn frame_count(&self) -> usize {
        self.poses.len()
    }

    /// `None` where the camera was lost, or in a stretch that never joined the rest.
    pub fn world_from_camera(&self, frame: usize) -> Option<Isometry> {
        *self.poses.get(frame)?
    }

    /// Up, in the world.
    pub fn up(&self) -> Vector {
        self.up
    }

    /// Without depth, the world's unit is arbitrary.
    pub fn in_metres(&self) -> bool {
        self.walk.in_metres
    }

    /// A few sharp frames that between them show the machine from several sides, the best to start on first.
    pub fn suggested(&self) -> &[usize] {
        &self.suggested
    }

    /// A sparse, coloured picture of the scene.
    pub fn cloud(&self) -> &[(Point, [u8; 3])] {
        &self.cloud
    }

    /// Where the camera went.
    pub fn path(&self) -> Vec<Point> {
        let eyes = self.poses.iter().flatten().map(|pose| pose.translation.vector.into());
        eyes.step_by(self.poses.len().div_ceil(MAX_PATH_POINTS).max(1)).collect()
    }

    /// Where a point of the world appears in `frame`, which may be a little outside the picture.
    pub fn project(&self, frame: usize, point: &Point) -> Option<Pixel> {
        self.camera().project(&self.world_from_camera(frame)?.inverse_transform_point(point))
    }

    pub(super) fn tracked(&self, frame: usize) -> Result<Isometry, LabelError> {
        self.world_from_camera(frame).ok_or(LabelError::NotTracked(frame))
    }

    pub(super) fn eye(&self, frame: usize) -> Option<Point> {
        Some(self.world_from_camera(frame)?.translation.vector.into())
    }

    pub(super) fn rng(&self) -> Pcg32 {
        Pcg32::seed_from_u64(self.seed)
    }

    pub(super) fn unit(&self) -> Unit {
        let path = self.path();
        let middle = path.iter().map(|eye| eye.coords).sum::<Vector>() / path.len().max(1) as f64;
        let spread = path.iter().map(|eye| (eye.coords - middle).norm()).sum::<f64>() / path.len().max(1) as f64;
        Unit { is_metre: self.in_metres(), spread }
    }

    pub(super) fn box_of(&self, shape: &Shape, world_from_camera: &Isometry) -> Option<Rect> {
        shape.project(self.camera(), &Similarity::from_isometry(world_from_camera.inverse(), 1.0))
    }

    /// The box of `shape` in `shot`, if it is in plain view there.
    pub(super) fn plain_box(&self, shape: &Shape, shot: &Shot) -> Option<Rect> {
        if shape.direction_to(&shot.eye()).dot(&shape.facing()) < MIN_PLAIN_COSINE {
            return None;
        }
        let depth_m = shot.world_from_camera.inverse_transform_point(&shape.centre).z;
        self.box_of(shape, &shot.world_from_camera).filter(|rect| {
            rect.size() >= MIN_PLAIN_PX
                && rect.shared_area(&self.camera().bounds()) > 0.95 * rect.area()
                && covered_share(&shot.frame.depth, rect, depth_m, shape) < 0.25
        })
    }

    /// The suggested frames' shots.
    pub(super) fn key_shots(&self) -> Vec<&Shot<'static>> {
        self.walk.shots.iter().filter(|shot| self.suggested.contains(&shot.number)).collect()
    }

    /// A walk of other shots than the sample, in the same world.
    pub(super) fn walk_of<'a>(&self, shots: Vec<Shot<'a>>) -> Walk<'a> {
        Walk { camera: self.camera().clone(), shots, gravity_up: Some(self.up), ..self.walk }
    }

    /// What discovery makes of the scene, worked out when it is first wanted.
    pub(super) fn discovered(&self) -> &[Discovered] {
        self.discovered.get_or_init(|| discovered::discover(self))
    }
}
