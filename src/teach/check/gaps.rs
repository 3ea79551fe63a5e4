//! The parts, sides and distances that teaching didn't cover.

use super::{Remark, join, tag_list};
use crate::geometry::{Vector, median};
use crate::machine::{Model, Part};

/// The detector is relied on some way beyond the angles taught, so this much to each side covers a standing wearer.
const WIDE_ENOUGH_DEG: f64 = 15.0;

pub(super) fn describe(model: &Model) -> Vec<Remark> {
    let with =
        |test: &dyn Fn(&Part) -> bool| Vec::from_iter((0..model.parts.len()).filter(|&part| test(&model.parts[part])));
    let about =
        |parts: Vec<usize>, text: String| (!parts.is_empty()).then(|| Remark { text, parts, settled_by: Vec::new() });
    let general = |text: String| Remark { text, ..Remark::default() };

    let unseen = with(&|part| part.id.is_some() && part.taught_from.is_empty());
    let glimpsed = with(&|part| part.id.is_some() && part.taught_from.len() == 1);
    let nameless = with(&|part| part.id.is_none());
    let texts = [
        format!(
            "{}: never seen clearly, so named from the layout alone and never called missing.",
            tag_list(model, &unseen)
        ),
        format!("{}: seen from one direction only.", tag_list(model, &glimpsed)),
        format!("A name for {} of the parts. They support the fit, but are never shown.", nameless.len()),
    ];
    let mut remarks: Vec<_> =
        [unseen, glimpsed, nameless].into_iter().zip(texts).filter_map(|(parts, text)| about(parts, text)).collect();

    let sides =
        [("the left", -Vector::x()), ("the right", Vector::x()), ("above", Vector::y()), ("below", -Vector::y())];
    let narrow = Vec::from_iter(
        sides.iter().filter(|(_, axis)| reach_deg(model, axis) < WIDE_ENOUGH_DEG).map(|(side, _)| side.to_string()),
    );
    if !narrow.is_empty() {
        remarks.push(general(format!("Most parts from {WIDE_ENOUGH_DEG}° or more from {}.", join(narrow, "or"))));
    }
    let (near_m, far_m) = model.viewpoints.distance_m.clone().into_inner();
    remarks.push(general(format!("Any part from nearer than {near_m:.2} m, or further than {far_m:.2} m.")));
    if model.scale_is_guessed {
        remarks.push(general(
            "The machine's size, so these distances are guesses. Teach with depth, or a layout with a unit.".into(),
        ));
    }
    remarks
}

/// How far towards their own `axis` the parts were seen from, as a median.
fn reach_deg(model: &Model, axis: &Vector) -> f64 {
    let reach = |part: &Part| {
        let axis = part.shape.machine_from_part * axis;
        part.taught_from.iter().map(|from| from.dot(&axis).clamp(-1.0, 1.0).asin().to_degrees()).reduce(f64::max)
    };
    median(&mut Vec::from_iter(model.parts.iter().filter_map(reach))).unwrap_or(0.0)
}
