//! The real-time step.

use std::sync::Arc;

use super::discovery::{Discovery, MAX_SHOWN_FINDINGS};
use super::errand::{Errand, Worker};
use super::naming::Naming;
use super::{KnownMachine, Overlay, Settings, State};
use crate::machine::MAX_UNITS;
use crate::sensor::{Camera, Frame};
use crate::slam::{MapJob, MapUpdate, Mapper, Pose, Tracker};

/// Tracks each frame and draws the latest verdict on it. Once built it never allocates, frees,
/// blocks, locks, logs or reads a clock.
pub struct FrameLoop {
    tracker: Tracker,
    mapping: Errand<Arc<MapJob>, Option<Arc<MapUpdate>>>,
    naming: Option<Naming>,
    discovery: Option<Discovery>,
    pose: Option<Pose>,
    overlay: Overlay,
}

impl FrameLoop {
    pub(super) fn new(
        camera: &Camera,
        machines: Vec<KnownMachine>,
        settings: Settings,
        workers: &mut Vec<Box<dyn Worker>>,
    ) -> Self {
        let mut mapper = Mapper::new(camera, settings.tracking, settings.seed);
        let unit_count = MAX_UNITS * machines.len();
        let part_count = MAX_UNITS * machines.iter().map(|machine| machine.model.parts.len()).sum::<usize>();
        Self {
            tracker: Tracker::new(camera, settings.tracking, settings.seed),
            mapping: Errand::new("map", workers, move |job: &Arc<MapJob>| mapper.step(job)),
            naming: (!machines.is_empty()).then(|| Naming::new(camera, machines, settings, workers)),
            discovery: None,
            pose: None,
            overlay: Overlay {
                parts: Vec::with_capacity(part_count),
                machines: Vec::with_capacity(unit_count),
                candidates: Vec::with_capacity(part_count),
                ..Overlay::default()
            },
        }
    }

    pub(super) fn show_findings(&mut self, discovery: Discovery) {
        self.discovery = Some(discovery);
        self.overlay.findings.reserve_exact(MAX_SHOWN_FINDINGS);
    }

    /// What to show the wearer for `frame`.
    pub fn step(&mut self, frame: &Frame) -> &Overlay {
        if let Some(update) = self.mapping.collect(frame.stamp).flatten() {
            self.tracker.adopt(&update);
        }
        let pose = self.tracker.step(frame);
        self.mapping.offer(frame.stamp, || self.tracker.take_job());

        let overlay = &mut self.overlay;
        overlay.stamp = frame.stamp;
        overlay.state = if pose.is_some() { State::Searching } else { State::Lost };
        overlay.world_from_camera = pose.map(|pose| pose.world_from_camera);
        overlay.parts.clear();
        overlay.candidates.clear();
        overlay.findings.clear();
        overlay.machines.clear();
        overlay.look_towards_in_camera = None;
        match (&mut self.naming, pose) {
            (Some(naming), Some(pose)) => naming.step(frame, &pose, &self.tracker, overlay),
            (Some(naming), None) => naming.lose(),
            (None, _) => {}
        }
        if let (Some(pose), Some(discovery)) = (pose, &mut self.discovery) {
            discovery.step(frame, &pose, self.mapping.was_sent_at(frame.stamp), overlay);
        }
        self.pose = pose;
        &self.overlay
    }

    /// The last step's pose, unless lost.
    pub fn pose(&self) -> Option<&Pose> {
        self.pose.as_ref()
    }

    /// The last step's result.
    pub fn overlay(&self) -> &Overlay {
        &self.overlay
    }
}
