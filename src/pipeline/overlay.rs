//! What the wearer is shown for one frame.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::geometry::{Isometry, Point};
use crate::image::Rect;
use crate::machine::Status;
use crate::sensor::Stamp;

/// How sure the pipeline is of the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// The camera is tracked, but nothing in view fits the machine.
    #[default]
    Searching,
    /// The machine is in view, but fits in several ways that would name its parts differently.
    Ambiguous,
    /// One fit beats every rival, so names are shown.
    Locked,
    /// The camera's pose is unknown.
    Lost,
}

/// A unit whose parts are named.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShownMachine {
    /// Which of the pipeline's types of machine it is, counted from 0.
    pub pack: usize,
    /// That type's name.
    pub name: Arc<str>,
    /// Tells it from other units of the type. It gets a new number if it is lost and found again.
    pub unit: u32,
    /// The box round its parts in view, if there are any.
    pub rect: Option<Rect>,
    /// Its pose in metres, to point to parts that are out of view.
    pub camera_from_machine: Isometry,
}

/// A named part in view.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownPart {
    /// An index into [`Overlay::machines`]. Two units of one type have the same tags.
    pub machine: usize,
    /// Its tag, such as `Q17`.
    pub id: Arc<str>,
    /// Its kind, such as `breaker`.
    pub class: Arc<str>,
    /// Its box in the raw image, not clipped to it.
    pub rect: Rect,
    /// Its centre, in metres.
    pub centre_in_camera: Point,
    /// Whether it is there.
    pub status: Status,
}

/// A thing in view that discovery has found more of, or knows by name. It is no part of the layout.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownFinding {
    /// The number of its group of look-alikes.
    pub group: u32,
    /// How many of them there are at least, in view or not.
    pub count: usize,
    /// The kind that the group was recognised as.
    pub name: Option<Arc<str>>,
    /// Its box in the raw image, not clipped to it.
    pub rect: Rect,
    /// Its centre, in metres.
    pub centre_in_camera: Point,
}

/// The result of one frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    /// The frame's stamp.
    pub stamp: Stamp,
    /// How sure the pipeline is.
    pub state: State,
    /// The live pose, unless lost.
    pub world_from_camera: Option<Isometry>,
    /// Empty unless locked.
    pub parts: Vec<ShownPart>,
    /// The units that are locked, in view or not.
    pub machines: Vec<ShownMachine>,
    /// The boxes of the parts that are seen but can't be named yet.
    pub candidates: Vec<Rect>,
    /// The place that would settle their names, in metres.
    pub look_towards_in_camera: Option<Point>,
    /// What discovery has found, group after group.
    pub findings: Vec<ShownFinding>,
}

impl Overlay {
    /// An empty overlay with room for as much as this one has room for.
    pub fn empty_like(&self) -> Self {
        Self {
            parts: Vec::with_capacity(self.parts.capacity()),
            machines: Vec::with_capacity(self.machines.capacity()),
            candidates: Vec::with_capacity(self.candidates.capacity()),
            findings: Vec::with_capacity(self.findings.capacity()),
            ..Self::default()
        }
    }

    /// Becomes `other`, without allocating if there is room.
    pub fn copy_from(&mut self, other: &Self) {
        let Self { mut parts, mut machines, mut candidates, mut findings, .. } = std::mem::take(self);
        parts.clone_from(&other.parts);
        machines.clone_from(&other.machines);
        candidates.clone_from(&other.candidates);
        findings.clone_from(&other.findings);
        *self = Self { parts, machines, candidates, findings, ..*other };
    }
}
