//! What has been seen so far, kept in step with the map.
//!
//! Clouds and looks hang on keyframes. When bundle adjustment or a closed loop moves a keyframe,
//! they move with it instead of smearing.

use super::Class;
use super::clouds::{self, Cloud, Findings};
use super::look::Look;
use super::sighting::Gauge;
use crate::geometry::Isometry;
use crate::sensor::Camera;
use crate::slam::{Anchors, KeyframeId};

/// Enough views to remember which places were looked at and found empty.
const MAX_LOOKS: usize = 12;

/// A keyframe, and where it was when last heard of.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Anchor {
    pub keyframe: KeyframeId,
    pub world_from_keyframe: Isometry,
}

impl Anchor {
    pub fn at(keyframe: KeyframeId, anchors: &Anchors) -> Self {
        Self { keyframe, world_from_keyframe: anchors.world_from_keyframe(keyframe).unwrap_or_default() }
    }

    /// How the map has moved here since, as `now_from_then`. An evicted keyframe stays put.
    pub fn correction(&self, anchors: &Anchors) -> Isometry {
        anchors
            .world_from_keyframe(self.keyframe)
            .map_or_else(Isometry::identity, |now| now * self.world_from_keyframe.inverse())
    }

    /// Catches up with the map, and returns the [`Anchor::correction`] that this took.
    pub fn follow(&mut self, anchors: &Anchors) -> Isometry {
        let correction = self.correction(anchors);
        self.world_from_keyframe = anchors.world_from_keyframe(self.keyframe).unwrap_or(self.world_from_keyframe);
        correction
    }
}

/// The clouds, and the looks that searched the whole picture.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    pub clouds: Vec<Cloud<Anchor>>,
    /// Oldest first.
    pub looks: Vec<(Look, Anchor)>,
    last_pose: Option<Isometry>,
}

impl Evidence {
    pub fn follow(&mut self, anchors: &Anchors) {
        for cloud in &mut self.clouds {
            cloud.estimate = cloud.estimate.moved(&cloud.anchor.follow(anchors));
        }
        for (look, anchor) in &mut self.looks {
            look.world_from_camera = anchor.follow(anchors) * look.world_from_camera;
        }
    }

    pub fn add(&mut self, findings: &Findings, anchor: Anchor, gauge: Gauge, camera: &Camera, classes: &[Class]) {
        let pose = findings.look.world_from_camera;
        if let Some(before) = self.last_pose.replace(pose) {
            self.clouds.iter_mut().for_each(|cloud| cloud.age(&before, &pose, gauge));
        }
        clouds::gather(&mut self.clouds, findings, anchor, camera, classes);
        if findings.searched.is_none() {
            self.looks.push((findings.look.clone(), anchor));
            self.drop_the_most_redundant_look();
        }
    }

    /// Of the two most alike, the older goes, so that a still camera doesn't forget other views.
    fn drop_the_most_redundant_look(&mut self) {
        if self.looks.len() <= MAX_LOOKS {
            return;
        }
        let difference = |&(a, b): &(usize, usize)| {
            let change = self.looks[a].0.world_from_camera.inv_mul(&self.looks[b].0.world_from_camera);
            change.translation.vector.norm() + change.rotation.angle()
        };
        let pairs = (0..self.looks.len()).flat_map(|newer| (0..newer).map(move |older| (older, newer)));
        if let Some((older, _)) = pairs.min_by(|a, b| difference(a).total_cmp(&difference(b))) {
            self.looks.remove(older);
        }
    }
}
