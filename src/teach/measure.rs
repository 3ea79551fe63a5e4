//! Gives each located part its facing and its extent.

use nalgebra::{Matrix3, Rotation3, Vector2};
use rand_core::Rng;

use super::lift::{LiftedPart, Track};
use super::walk::Walk;
use crate::geometry::{Isometry, NormalEquations, Plane, Point, Rotation, Similarity, Vector, median};
use crate::image::{DepthImage, Rect};
use crate::machine::Shape;
use crate::sensor::Camera;

/// How much look-alikes' extents may differ, as a share of their size. Small, since three boxes say
/// little of one part's depth and forty parts say a lot.
const EXTENT_SPREAD: f64 = 0.1;

pub(super) fn shapes(walk: &Walk, located: Vec<(Track, Point)>, rng: &mut impl Rng) -> Vec<LiftedPart> {
    let up = walk.up();
    let mut parts: Vec<_> = located
        .into_iter()
        .map(|(Track { id, class, boxes }, centre)| {
            let (shot, rect) = (&walk.shots[boxes[0].0], boxes[0].1);
            let half_m = 0.5 * rect.size() * (centre - shot.eye()).norm() / walk.camera.focal_px();
            let shape = Shape {
                centre,
                machine_from_part: Rotation::identity(),
                half_extent_m: Vector::new(1.0, 1.0, 0.3) * half_m,
            };
            let mut part = LiftedPart { id, class, shape, to_nominal: Vector::zeros(), boxes };
            part.shape.machine_from_part = upright(facing(walk, &part, rng), up, shot.world_from_camera * Vector::x());
            part
        })
        .collect();
    for round in 0..8 {
        let typical = typical_extents(&parts);
        let spread = if round < 2 { 1.0 } else { EXTENT_SPREAD };
        for part in &mut parts {
            part.shape.half_extent_m = refit_extent(walk, part, &typical[part.class], spread);
        }
    }
    parts
}

/// The normal of the panel round the part or, where there is none, the mean direction it was seen from.
fn facing(walk: &Walk, part: &LiftedPart, rng: &mut impl Rng) -> Vector {
    let (centre, size_m) = (part.shape.centre, part.size_m());
    let views: Vec<_> = part.boxes.iter().map(|(shot, _)| part.shape.direction_to(&walk.shots[*shot].eye())).collect();
    let mean_view = views.iter().sum::<Vector>().try_normalize(1e-6).unwrap_or(views[0]);
    let around = |(shot, rect): &(usize, Rect)| {
        let shot = &walk.shots[*shot];
        surroundings(&walk.camera, &shot.world_from_camera, &shot.frame.depth, rect)
    };
    panel(part.boxes.iter().flat_map(around), &centre, size_m, 40 * views.len(), rng)
        .map(|plane| plane.normal * plane.normal.dot(&mean_view).signum())
        .filter(|normal| views.iter().all(|view| view.dot(normal) > -0.15))
        .unwrap_or(mean_view)
}

/// What `depth` shows in and round `rect`, in the world.
pub(super) fn surroundings(
    camera: &Camera,
    world_from_camera: &Isometry,
    depth: &DepthImage,
    rect: &Rect,
) -> Vec<Point> {
    let lifted = |pixel| Some(world_from_camera * Point::from(camera.ray(&pixel) * depth.depth_m_at(&pixel)?));
    Rect::around(rect.centre(), 4.0 * rect.size(), 4.0 * rect.size()).grid(16).filter_map(lifted).collect()
}

/// The plane that a part of `size_m` at `centre` is mounted on, if more than `least` of `points` show one.
pub(super) fn panel(
    points: impl Iterator<Item = Point>,
    centre: &Point,
    size_m: f64,
    least: usize,
    rng: &mut impl Rng,
) -> Option<Plane> {
    let near: Vec<_> = points.filter(|point| (point - centre).norm() < 3.0 * size_m).collect();
    Plane::dominant(&near, 0.15 * size_m, rng)
        .filter(|plane| near.iter().filter(|point| plane.height_of(point).abs() < 0.15 * size_m).count() > least)
}

/// The frame whose z is `facing` and whose x is level; on a level panel, x is nearest to `right`.
pub(super) fn upright(facing: Vector, up: Vector, right: Vector) -> Rotation {
    let x = up.cross(&facing).try_normalize(0.4).or((right - facing * right.dot(&facing)).try_normalize(1e-6));
    x.map_or_else(Rotation::identity, |x| {
        Rotation3::from_matrix_unchecked(Matrix3::from_columns(&[x, facing.cross(&x), facing])).into()
    })
}

/// Each class's median half extent.
fn typical_extents(parts: &[LiftedPart]) -> Vec<Vector> {
    let class_count = parts.iter().map(|part| part.class + 1).max().unwrap_or(0);
    let along = |class: usize, axis: usize| {
        let members = parts.iter().filter(|part| part.class == class);
        median(&mut members.map(|part| part.shape.half_extent_m[axis]).collect::<Vec<_>>()).unwrap_or(0.0)
    };
    (0..class_count).map(|class| Vector::from_fn(|axis, _| along(class, axis))).collect()
}

/// One Gauss-Newton step towards the drawn boxes, held within `spread` of the class's extent.
pub(super) fn refit_extent(walk: &Walk, part: &LiftedPart, typical_m: &Vector, spread: f64) -> Vector {
    let (extent_m, scale_m) = (part.shape.half_extent_m, typical_m.xy().mean());
    let mut equations = NormalEquations::<3>::default();
    for (shot, rect) in &part.boxes {
        let camera_from_world = Similarity::from_isometry(walk.shots[*shot].world_from_camera.inverse(), 1.0);
        let Some((_, slope)) = part.shape.half_box_slope(&walk.camera, &camera_from_world) else { continue };
        equations.add(
            &slope,
            &(slope * extent_m - Vector2::new(rect.width, rect.height) / 2.0),
            (0.5 + 0.02 * rect.size()).powi(-2),
        );
    }
    (0..3).for_each(|axis| equations.add_prior(axis, extent_m[axis] - typical_m[axis], (spread * scale_m).powi(-2)));
    equations.solve().map_or(extent_m, |step| (extent_m + step).sup(&Vector::repeat(0.05 * scale_m)))
}
