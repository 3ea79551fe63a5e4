//! Tracks the walk-round, keeping the labelled frames and a bounded sample of the rest.

use std::collections::BTreeMap;

use super::{LabelledImage, Note, Settings, TeachError};
use crate::geometry::{Isometry, Pixel, Point, Vector};
use crate::sensor::{Camera, Frame, Source};
use crate::slam::{KeyframeId, MapId, Mapper, Pose, Tracker};

/// Between half this and this many unlabelled frames are kept, evenly spaced: nearer ones add little.
const MAX_SHOTS: usize = 128;
/// Fewer of a large camera's: this is half a gigabyte.
const MAX_KEPT_PIXELS: usize = 100_000_000;

/// A kept frame and its final pose.
pub(super) struct Shot<'a> {
    pub frame: Frame,
    pub world_from_camera: Isometry,
    pub labels: Option<&'a LabelledImage>,
    /// Its place in the walk, from 0.
    pub number: usize,
    /// What the tracker had placed in it, with each one's depth.
    pub landmarks: Vec<(Pixel, f64)>,
}

impl Shot<'_> {
    pub fn eye(&self) -> Point {
        self.world_from_camera.translation.vector.into()
    }
}

/// The walk-round, in one world frame.
pub(super) struct Walk<'a> {
    pub camera: Camera,
    pub shots: Vec<Shot<'a>>,
    pub frames: usize,
    pub tracked_frames: usize,
    /// Without depth, the world's unit is arbitrary.
    pub in_metres: bool,
    /// Up according to the IMU, if there is one.
    pub gravity_up: Option<Vector>,
}

impl Walk<'_> {
    /// Failing an IMU: heads pitch freely but seldom roll, so up is what the cameras' x axes are square to. Their y
    /// axes settle what that leaves open.
    pub fn up(&self) -> Vector {
        if let Some(up) = self.gravity_up {
            return up;
        }
        let axis = |shot: &Shot, axis: Vector| shot.world_from_camera * axis;
        let level: nalgebra::Matrix3<f64> =
            self.shots.iter().map(|shot| axis(shot, Vector::x())).map(|x| x * x.transpose()).sum();
        let rough: Vector = self.shots.iter().map(|shot| axis(shot, -Vector::y())).sum();
        let stiffness = level / self.shots.len() as f64 + nalgebra::Matrix3::identity() * 0.01;
        stiffness.try_inverse().and_then(|give| (give * rough).try_normalize(1e-9)).unwrap_or(-Vector::y())
    }
}

/// A tracked frame, hung on its keyframe so that it follows the map's corrections.
struct Step {
    keyframe: KeyframeId,
    keyframe_from_camera: Isometry,
    in_metres: bool,
    up_in_camera: Option<Vector>,
}

/// Makes a [`Walk`] of frames that come one at a time.
pub(super) struct Walker<'a> {
    camera: Camera,
    tracker: Tracker,
    mapper: Mapper,
    steps: Vec<Option<Step>>,
    /// Every keyframe's map and pose. An evicted one stays where it was last.
    keyframes: BTreeMap<KeyframeId, (MapId, Isometry)>,
    shots: Vec<Shot<'a>>,
    stride: usize,
    landmarks: Vec<(Pixel, f64)>,
}

impl<'a> Walker<'a> {
    pub fn new(camera: &Camera, settings: Settings) -> Self {
        Self {
            camera: camera.clone(),
            tracker: Tracker::new(camera, settings.tracking, settings.seed),
            mapper: Mapper::new(camera, settings.tracking, settings.seed),
            steps: Vec::new(),
            keyframes: BTreeMap::new(),
            shots: Vec::new(),
            stride: 1,
            landmarks: Vec::new(),
        }
    }

    /// Tracks the next frame, which is kept if it has `labels` or falls in the sample.
    pub fn step(&mut self, frame: &Frame, labels: Option<&'a LabelledImage>) -> Option<Pose> {
        let (number, pose) = (self.steps.len(), self.tracker.step(frame));
        self.landmarks.clear();
        self.landmarks.extend(self.tracker.landmarks_in_view());
        let step = pose.map(|pose| self.hang(&pose));
        self.steps.push(step);
        if let Some(pose) = pose.filter(|_| labels.is_some() || number.is_multiple_of(self.stride)) {
            let (frame, landmarks) = (frame.clone(), self.landmarks.clone());
            self.keep(Shot { frame, world_from_camera: pose.world_from_camera, labels, number, landmarks });
        }
        if let Some(update) = self.tracker.take_job().and_then(|job| self.mapper.step(&job)) {
            self.tracker.adopt(&update);
            let anchors = self.tracker.anchors();
            let placed =
                |keyframe| Some((keyframe, anchors.map_of(keyframe).zip(anchors.world_from_keyframe(keyframe))?));
            self.keyframes.extend(anchors.keyframes().filter_map(placed));
        }
        pose
    }

    /// The last frame's landmarks, with each one's depth.
    pub fn landmarks(&self) -> &[(Pixel, f64)] {
        &self.landmarks
    }

    /// The walk, and every frame's final pose. Poses in different maps don't agree with one another, so only one
    /// map's are kept: the one with most boxes, or else with most shots.
    pub fn finish(self) -> (Walk<'a>, Vec<Option<Isometry>>) {
        let Self { camera, steps, keyframes, mut shots, .. } = self;
        let mut worth = BTreeMap::new();
        for (shot, step) in shots.iter().filter_map(|shot| Some((shot, steps[shot.number].as_ref()?))) {
            let (boxes, count) = worth.entry(keyframes[&step.keyframe].0).or_insert((0, 0));
            (*boxes, *count) = (*boxes + shot.labels.map_or(0, |image| image.labels.len()), *count + 1);
        }
        let best = worth.into_iter().max_by_key(|&(_, worth)| worth).map(|(map, _)| map);
        let final_pose = |step: &Step| {
            let (map, world_from_keyframe) = keyframes[&step.keyframe];
            (Some(map) == best).then(|| world_from_keyframe * step.keyframe_from_camera)
        };
        let poses: Vec<_> = steps.iter().map(|step| step.as_ref().and_then(final_pose)).collect();
        shots.retain_mut(|shot| poses[shot.number].map(|pose| shot.world_from_camera = pose).is_some());
        let kept = || shots.iter().filter_map(|shot| Some((shot, steps[shot.number].as_ref()?)));
        let ups = kept().filter_map(|(shot, step)| Some(shot.world_from_camera * step.up_in_camera?));
        let gravity_up = ups.sum::<Vector>().try_normalize(1e-6);
        let in_metres = kept().all(|(_, step)| step.in_metres);
        if !in_metres {
            shots.iter_mut().for_each(|shot| shot.frame.depth.clear());
        }
        let (frames, tracked_frames) = (steps.len(), steps.iter().flatten().count());
        (Walk { camera, shots, frames, tracked_frames, in_metres, gravity_up }, poses)
    }

    fn hang(&mut self, pose: &Pose) -> Step {
        let Pose { world_from_camera, anchor, map, in_metres, up_in_world, .. } = *pose;
        let world_from_keyframe = self.tracker.anchors().world_from_keyframe(anchor).unwrap_or_default();
        self.keyframes.insert(anchor, (map, world_from_keyframe));
        Step {
            keyframe: anchor,
            keyframe_from_camera: world_from_keyframe.inverse() * world_from_camera,
            in_metres,
            up_in_camera: up_in_world.map(|up| world_from_camera.inverse_transform_vector(&up)),
        }
    }

    fn keep(&mut self, shot: Shot<'a>) {
        let max_shots = (MAX_KEPT_PIXELS / (self.camera.width() * self.camera.height())).clamp(8, MAX_SHOTS);
        self.shots.push(shot);
        if self.shots.iter().filter(|shot| shot.labels.is_none()).count() > max_shots {
            self.stride *= 2;
            self.shots.retain(|shot| shot.labels.is_some() || shot.number.is_multiple_of(self.stride));
        }
    }
}

pub(super) fn track<'a>(
    source: &mut dyn Source,
    labels: &'a [LabelledImage],
    settings: Settings,
    notes: &mut Vec<Note>,
    progress: &mut dyn FnMut(f64),
) -> Result<Walk<'a>, TeachError> {
    let mut walker = Walker::new(source.camera(), settings);
    let mut unseen: Vec<_> = super::labels::sample(labels);
    let (mut frame, mut met) = (Frame::default(), Vec::new());
    while source.read(&mut frame)? {
        let position = source.frame_name().and_then(|name| unseen.iter().position(|image| image.is_for(name)));
        let labels = position.map(|position| unseen.remove(position));
        if let Some(labels) = labels {
            labels.check_size(&frame.colour)?;
            met.push(labels);
        }
        walker.step(&frame, labels);
        progress(source.frame_count().map_or(0.0, |count| walker.steps.len() as f64 / count as f64));
    }
    if let ([], [first, ..]) = (&met[..], &unseen[..]) {
        return Err(TeachError::ImagesNotFound(first.name.clone()));
    }
    let (walk, _) = walker.finish();
    notes.extend(unseen.iter().map(|image| Note::ImageNotFound(image.name.clone())));
    let untracked = met
        .iter()
        .filter(|image| !walk.shots.iter().any(|shot| shot.labels.is_some_and(|kept| kept.name == image.name)));
    notes.extend(untracked.map(|image| Note::ImageNotTracked(image.name.clone())));
    Ok(walk)
}
