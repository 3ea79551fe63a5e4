//! Gathers the parts that a close view can't name into groups of neighbours, and says what settles each.

use super::close_views::Outcome;
use super::{Remark, join, tag_list};
use crate::geometry::Vector;
use crate::machine::Model;

/// Look-alikes within this many of their sizes are neighbours.
const NEIGHBOUR_SIZES: f64 = 2.0;

/// `outcomes` has one for each part, of a start at `close_m`.
pub(super) fn describe(model: &Model, outcomes: &[Outcome], close_m: f64) -> Vec<Remark> {
    let mut later = Vec::from_iter((0..model.parts.len()).filter(|&part| model.parts[part].id.is_some()));
    let [plain, symmetric, sparse] = [Outcome::NamedAt(close_m), Outcome::Symmetric, Outcome::Sparse]
        .map(|outcome| Vec::from_iter(later.extract_if(.., |part| outcomes[*part] == outcome)));
    let needed_m = |part: &usize| if let Outcome::NamedAt(distance_m) = outcomes[*part] { distance_m } else { 0.0 };

    let mut remarks = Vec::new();
    for (parts, reason) in [
        (
            symmetric,
            "from any distance. Label a part that breaks their symmetry, or fix one to the machine, and teach again",
        ),
        (sparse, "until the wearer has seen another side: too few parts can be found round them"),
    ] {
        let text = format!("{}, {reason}.", tag_list(model, &parts));
        remarks.extend((!parts.is_empty()).then_some(Remark { text, parts, settled_by: Vec::new() }));
    }
    for parts in groups(model, later) {
        let distance_m = parts.iter().map(needed_m).fold(0.0, f64::max);
        let landmarks = nearest_on_each_side(model, &parts, &plain);
        let places = landmarks.iter().map(|&(part, side)| format!("{} ({side})", tag_list(model, &[part])));
        let look = if landmarks.is_empty() {
            String::new()
        } else {
            format!("looked at {}, or ", join(places.collect(), "or"))
        };
        let text =
            format!("{}, until the wearer has {look}stepped back to {distance_m:.2} m.", tag_list(model, &parts));
        remarks.push(Remark { text, parts, settled_by: landmarks.into_iter().map(|(part, _)| part).collect() });
    }
    remarks
}

/// Chains of neighbouring look-alikes.
fn groups(model: &Model, mut left: Vec<usize>) -> Vec<Vec<usize>> {
    let mut groups = Vec::new();
    while !left.is_empty() {
        let (mut group, mut reached) = (vec![left.remove(0)], 0);
        while let Some(member) = group.get(reached).map(|&member| &model.parts[member]) {
            let reach_m = NEIGHBOUR_SIZES * 2.0 * member.shape.half_extent_m.xy().max();
            group.extend(left.extract_if(.., |other| {
                let other = &model.parts[*other];
                other.class == member.class && (other.shape.centre - member.shape.centre).norm() < reach_m
            }));
            reached += 1;
        }
        groups.push(group);
    }
    groups
}

/// Up to two of the `plain` parts, nearest to `group` and on different sides of it.
fn nearest_on_each_side(model: &Model, group: &[usize], plain: &[usize]) -> Vec<(usize, &'static str)> {
    let shape = |part: usize| &model.parts[part].shape;
    let offset = |part: usize| {
        let offsets = group
            .iter()
            .map(|&member| shape(member).machine_from_part.inverse() * (shape(part).centre - shape(member).centre));
        offsets.min_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default()
    };
    let side = |offset: &Vector| match (offset.x.abs() > offset.y.abs(), offset.x < 0.0, offset.y < 0.0) {
        (true, true, _) => "to the left",
        (true, false, _) => "to the right",
        (false, _, true) => "below",
        (false, _, false) => "above",
    };
    let mut offsets = Vec::from_iter(plain.iter().map(|&part| (part, offset(part))));
    offsets.sort_by(|a, b| a.1.norm().total_cmp(&b.1.norm()));
    let mut sides = offsets.iter().map(|(part, offset)| (*part, side(offset)));
    let first = sides.next();
    first.into_iter().chain(sides.find(|(_, side)| first.is_some_and(|(_, taken)| taken != *side))).collect()
}
