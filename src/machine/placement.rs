//! A fit, made ready for the loop to draw.

use super::evidence::Anchor;
use super::fit::{Fit, Problem};
use super::{Estimate, Model, Shape, Status};
use crate::geometry::{Point, Similarity};
use crate::image::Rect;
use crate::sensor::Camera;
use crate::slam::{Anchors, KeyframeId, MapId, Pose};

/// Where the machine and its parts are.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The parts whose place is known well enough to draw.
    pub parts: Vec<PlacedPart>,
    map: MapId,
    anchor: Anchor,
    world_from_machine: Similarity,
    newest_trusted: Option<KeyframeId>,
}

/// One part of this unit.
#[derive(Clone, Copy, Debug)]
pub struct PlacedPart {
    /// An index into the model's parts.
    pub part: usize,
    /// The model's shape, moved to where the part was in fact seen.
    pub shape: Shape,
    /// Whether it is there.
    pub status: Status,
}

impl Placement {
    /// Moves each part towards its own cloud, and leaves out those that `fit` places too vaguely.
    /// `status` is asked of each part, with whether it has a cloud, and may leave it out too.
    pub(super) fn new(
        problem: &Problem,
        fit: &Fit,
        pose: &Pose,
        anchor: Anchor,
        status: impl Fn(usize, bool) -> Option<Status>,
    ) -> Self {
        let mut cloud_of = vec![None; problem.model.parts.len()];
        fit.matches.iter().for_each(|found| cloud_of[found.part] = Some(&problem.evidence.clouds[found.target]));
        let (predict, units_per_metre) = (problem.predictions(fit), fit.world_from_machine.scaling());
        let eye = pose.world_from_camera * Point::origin();
        let placed = problem.model.parts.iter().zip(cloud_of).enumerate().filter_map(|(index, (part, cloud))| {
            let status = status(index, cloud.is_some())?;
            let (predicted, leeway_m) = (predict(&part.shape.centre), problem.index.leeway_m[index]);
            let mut shape = part.shape;
            let Some(cloud) = cloud else {
                let across_m = predicted.sigma_across(&eye) / units_per_metre;
                return (1.5 * across_m < leeway_m).then_some(PlacedPart { part: index, shape, status });
            };
            let play = problem.model.classes[part.class].play_m * units_per_metre;
            // Where the map is warped, a cloud moves with the picture better than the rigid layout does.
            let (sight, range) = ((predicted.position - eye).normalize(), (predicted.position - eye).norm());
            let expected = Estimate::near(predicted.position, play + problem.gauge.warp * range);
            let gap = expected.fused(&cloud.estimate.widened(0.5 * play)).position - predicted.position;
            let along = sight * gap.dot(&sight);
            // One behind another, look-alikes are close in the picture, and the hidden one's box is off towards the next.
            let sight_in_machine = fit.world_from_machine.isometry.inverse_transform_vector(&sight);
            let fellows =
                problem.index.within(part.class, &shape.centre, 4.0 * leeway_m).filter(|&(other, _)| other != index);
            let apparent_leeway_m =
                fellows.map(|(_, centre)| 0.5 * (centre - shape.centre).cross(&sight_in_machine).norm());
            let across =
                (gap - along).cap_magnitude(0.8 * apparent_leeway_m.fold(leeway_m, f64::min) * units_per_metre);
            shape.centre += fit.world_from_machine.inverse_transform_vector(&(along + across));
            Some(PlacedPart { part: index, shape, status })
        });
        Self {
            parts: placed.collect(),
            map: pose.map,
            anchor,
            world_from_machine: fit.world_from_machine,
            newest_trusted: None,
        }
    }

    pub(super) fn trusted_up_to(self, keyframe: KeyframeId) -> Self {
        Self { newest_trusted: Some(keyframe), ..self }
    }

    /// Whether names may be drawn from `pose`. A tracker drifts while the wearer looks away, so on
    /// the way back it must first hang on a keyframe from before, or a look must find the parts.
    pub fn is_trusted_at(&self, pose: &Pose) -> bool {
        self.newest_trusted.is_none_or(|newest| pose.anchor <= newest)
    }

    pub(super) fn is_in_view(&self, model: &Model, camera: &Camera, pose: &Pose, anchors: &Anchors) -> bool {
        self.camera_from_machine(pose, anchors)
            .is_some_and(|transform| self.in_view(model, camera, &transform).next().is_some())
    }

    /// The machine as seen from `pose`, after any correction of the map since the fit. `None` if
    /// `pose` is in another map. The scale is the world's unit to a metre.
    pub fn camera_from_machine(&self, pose: &Pose, anchors: &Anchors) -> Option<Similarity> {
        (pose.map == self.map)
            .then(|| pose.world_from_camera.inv_mul(&self.anchor.correction(anchors)) * self.world_from_machine)
    }

    /// The parts on the near side of the machine whose centres are in the picture, with their boxes.
    pub fn in_view<'a>(
        &'a self,
        model: &'a Model,
        camera: &'a Camera,
        camera_from_machine: &'a Similarity,
    ) -> impl Iterator<Item = (&'a PlacedPart, Rect)> {
        let eye_in_machine = camera_from_machine.inverse_transform_point(&Point::origin());
        self.parts.iter().filter_map(move |placed| {
            let rect = placed.shape.project(camera, camera_from_machine)?;
            (camera.bounds().contains(&rect.centre()) && model.parts[placed.part].faces(&eye_in_machine))
                .then_some((placed, rect))
        })
    }
}
