//! Projects the parts into every kept frame, and learns from that how each class appears.

use super::lift::LiftedPart;
use super::walk::{Shot, Walk};
use crate::detect::{Example, Mark};
use crate::geometry::{Isometry, Point, Similarity, Vector, median};
use crate::machine::{Class, Model, Part, Shape, ViewpointPrior, covered_share, distinct_directions};

/// A smaller box holds too few pixels to learn from.
const MIN_SIZE_PX: f64 = 9.0;

/// One part in plain view in one shot.
struct Appearance {
    part: usize,
    shot: usize,
    depth_m: f64,
    size_m: f64,
    /// The centre's depth less the depth measured in its box.
    centre_depth_m: Option<f64>,
}

/// The model, in the frame `machine_from_world` or else in an upright one, and the detector's examples.
pub(super) fn spread(
    walk: Walk,
    parts: &[LiftedPart],
    classes: &[String],
    machine_from_world: Option<Isometry>,
) -> (Model, Vec<Example>) {
    let mut appearances = Vec::new();
    let marks: Vec<_> = (0..walk.shots.len()).map(|shot| mark(&walk, shot, parts, &mut appearances)).collect();
    let machine_from_world = machine_from_world.unwrap_or_else(|| upright_frame(&walk, parts));
    let mut seen_in = vec![Vec::new(); parts.len()];
    appearances.iter().for_each(|seen| seen_in[seen.part].push(&walk.shots[seen.shot]));
    let model = Model {
        classes: classes
            .iter()
            .enumerate()
            .map(|(class, name)| describe_class(class, name, parts, &appearances))
            .collect(),
        parts: parts.iter().zip(&seen_in).map(|(part, shots)| model_part(part, shots, &machine_from_world)).collect(),
        viewpoints: viewpoints(&walk, &appearances, &machine_from_world),
        scale_is_guessed: !walk.in_metres,
    };
    let example = |(shot, marks): (Shot, _)| Example { colour: shot.frame.colour, depth: shot.frame.depth, marks };
    (model, walk.shots.into_iter().zip(marks).map(example).collect())
}

/// Every part's box in one shot. The drawn box is used where there is one.
fn mark(walk: &Walk, index: usize, parts: &[LiftedPart], appearances: &mut Vec<Appearance>) -> Vec<Mark> {
    let (camera, shot) = (&walk.camera, &walk.shots[index]);
    let camera_from_world = Similarity::from_isometry(shot.world_from_camera.inverse(), 1.0);
    let is_boxed: Vec<_> = parts.iter().filter(|part| !part.boxes.is_empty()).map(|part| part.class).collect();
    let mut marks = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        let drawn = part.boxes.iter().find(|(drawn_on, _)| *drawn_on == index).map(|&(_, rect)| rect);
        let projected = part.shape.project(camera, &camera_from_world);
        let Some(rect) = drawn.or(projected).filter(|rect| rect.shared_area(&camera.bounds()) > 0.0) else { continue };
        let depth_m = (camera_from_world * part.shape.centre).z;
        let surface_m = shot.frame.depth.foreground_m(&rect);
        let clear = drawn.is_some()
            || is_boxed.contains(&part.class)
                && rect.size() >= MIN_SIZE_PX
                && rect.shared_area(&camera.bounds()) > 0.8 * rect.area()
                && shows_its_face(walk, part, &shot.eye())
                && covered_share(&shot.frame.depth, &rect, depth_m, &part.shape) < 0.25;
        marks.push(Mark { class: part.class, rect, clear });
        if clear {
            let size_m = rect.size() * depth_m / camera.focal_px();
            appearances.push(Appearance {
                part: number,
                shot: index,
                depth_m,
                size_m,
                centre_depth_m: surface_m.map(|surface_m| depth_m - surface_m),
            });
        }
    }
    marks
}

/// Near edge-on, a part hides behind its neighbours, unless it was boxed from about there.
fn shows_its_face(walk: &Walk, part: &LiftedPart, eye: &Point) -> bool {
    let direction = part.shape.direction_to(eye);
    let boxed_from = |(shot, _): &(usize, _)| part.shape.direction_to(&walk.shots[*shot].eye());
    direction.dot(&part.shape.facing()) > 0.25
        || part.boxes.iter().map(boxed_from).any(|boxed| boxed.dot(&direction) > 0.99)
}

fn describe_class(class: usize, name: &str, parts: &[LiftedPart], appearances: &[Appearance]) -> Class {
    let members: Vec<_> = parts.iter().filter(|part| part.class == class).collect();
    let seen: Vec<_> = appearances.iter().filter(|seen| parts[seen.part].class == class).collect();
    let root_mean_square =
        |values: Vec<f64>| (values.iter().map(|value| value * value).sum::<f64>() / values.len().max(1) as f64).sqrt();
    let mut described = Class::unmeasured(name);
    let size_m = median(&mut seen.iter().map(|seen| seen.size_m).collect::<Vec<_>>());
    described.size_m = size_m.or(members.first().map(|part| part.size_m())).unwrap_or(described.size_m);
    described.size_spread =
        root_mean_square(seen.iter().map(|seen| (seen.size_m / described.size_m).ln()).collect()).max(0.03);
    described.centre_depth_m =
        median(&mut seen.iter().filter_map(|seen| seen.centre_depth_m).collect::<Vec<_>>()).unwrap_or(0.0);
    // What this unit showed, and a floor for what another may: tolerances, and the errors of teaching.
    let strays_m = root_mean_square(members.iter().map(|part| part.to_nominal.norm() / 2f64.sqrt()).collect());
    let range_m = median(&mut seen.iter().map(|seen| seen.depth_m).collect::<Vec<_>>()).unwrap_or(0.0);
    let shifts_m = shift_by_state_m(&Vec::from_iter(members.iter().map(|part| part.shape.half_extent_m)));
    described.play_m =
        strays_m.max(shifts_m.min(0.25 * described.size_m)).hypot(0.06 * described.size_m + 0.003 * range_m * range_m);
    described
}

/// How far the centres of look-alikes move between units, judged by their `half_extents_m` on one. A lever's box grows
/// on the side that it is turned to, which moves the box's centre as far as its half extent changes. Without this, a
/// fit could prefer the place along a row where the levers happen to stand as they did in teaching.
fn shift_by_state_m(half_extents_m: &[Vector]) -> f64 {
    let count = half_extents_m.len().max(1) as f64;
    let mean = half_extents_m.iter().sum::<Vector>() / count;
    let variance = half_extents_m.iter().map(|half_m| (half_m - mean).xy().norm_squared()).sum::<f64>() / count;
    (2.0 * variance).sqrt()
}

fn model_part(part: &LiftedPart, seen_in: &[&Shot], machine_from_world: &Isometry) -> Part {
    let shape = Shape {
        centre: machine_from_world * (part.shape.centre + part.to_nominal),
        machine_from_part: machine_from_world.rotation * part.shape.machine_from_part,
        half_extent_m: part.shape.half_extent_m,
    };
    let taught_from =
        distinct_directions(seen_in.iter().map(|shot| shape.direction_to(&(machine_from_world * shot.eye()))));
    Part { id: part.id.as_deref().map(Into::into), class: part.class, shape, taught_from }
}

fn viewpoints(walk: &Walk, appearances: &[Appearance], machine_from_world: &Isometry) -> ViewpointPrior {
    let by_shot = appearances.chunk_by(|a, b| a.shot == b.shot);
    let poses: Vec<_> = by_shot.map(|seen| machine_from_world * walk.shots[seen[0].shot].world_from_camera).collect();
    let depths_m = appearances.iter().map(|seen| seen.depth_m);
    let distance_m = depths_m.clone().fold(f64::MAX, f64::min)..=depths_m.fold(0.0, f64::max);
    let mut prior = ViewpointPrior::learn(machine_from_world * walk.up(), &poses, distance_m);
    prior.up_is_gravity = walk.gravity_up.is_some();
    prior
}

/// A layout's axes for a machine that has none: z up, y into its front, the origin amid its parts.
fn upright_frame(walk: &Walk, parts: &[LiftedPart]) -> Isometry {
    let middle = parts.iter().map(|part| part.shape.centre.coords).sum::<Vector>() / parts.len() as f64;
    let (up, inward) = (walk.up(), -parts.iter().map(|part| part.shape.facing()).sum::<Vector>());
    let inward = if inward.cross(&up).norm() > 1e-6 { inward } else { Vector::z() };
    Isometry::face_towards(&middle.into(), &(middle + up).into(), &inward).inverse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levers_that_stand_differently_get_play_and_equal_buttons_none() {
        let (open, shut) = (Vector::new(0.01, 0.04, 0.02), Vector::new(0.03, 0.02, 0.02));
        assert!((shift_by_state_m(&[open, shut]) - 0.02).abs() < 1e-9);
        assert_eq!(shift_by_state_m(&[open, open]), 0.0);
    }
}
