//! Adds what a further walk-round showed to the model.

use std::collections::{HashMap, HashSet};

use super::LabelledImage;
use super::reconcile::fixed_by;
use crate::geometry::{Scale, align_points};
use crate::machine::{Layout, LayoutPart, Model, Part, distinct_directions};

/// The model as a layout, with a row for each part. A part without a name gets one that no label would have.
pub(super) fn as_layout(model: &Model) -> Layout {
    let row = |(index, part): (usize, &Part)| LayoutPart {
        id: part.id.as_deref().map_or_else(|| format!("(nameless part {})", index + 1), str::to_owned),
        class: model.classes[part.class].name.to_string(),
        position: part.shape.centre,
    };
    Layout { parts: model.parts.iter().enumerate().map(row).collect(), in_metres: true }
}

/// Whether `labels` have enough of the parts in `layout` to place their walk-round by. Parts in one line leave the
/// turn round it open, and look-alikes alone may all be miscounted.
pub(super) fn are_tied(layout: &Layout, labels: &[LabelledImage]) -> bool {
    let tags: HashSet<_> =
        labels.iter().flat_map(|image| &image.labels).filter_map(|label| label.part.as_ref()).collect();
    let shared = Vec::from_iter(layout.parts.iter().filter(|part| tags.contains(&part.id)));
    let [_, _, third, ..] = shared[..] else { return false };
    let (is_fixed, is_other_kind) =
        (fixed_by(shared.iter().map(|part| part.position)), |part: &LayoutPart| part.class != third.class);
    layout.parts.iter().all(|part| is_fixed(&part.position))
        && shared.iter().copied().any(is_other_kind) == layout.parts.iter().any(is_other_kind)
}

/// Adds the new parts and the new views of `further`, which was taught with [`as_layout`] of `model`. The parts that
/// `model` has keep their places, and lose their names if `further` disputes them. `None` if too few are shared.
pub(super) fn merge(model: &mut Model, further: Model) -> Option<()> {
    let rows: HashMap<_, _> = as_layout(model).parts.into_iter().map(|row| row.id).zip(0..).collect();
    let known = |part: &Part| rows.get(part.id.as_deref()?).copied();
    let pairs =
        further.parts.iter().filter_map(|part| Some((part.shape.centre, model.parts[known(part)?].shape.centre)));
    let model_from_further = align_points(pairs.clone(), Scale::Free).filter(|_| pairs.count() >= 3)?;
    let turn = model_from_further.isometry.rotation;

    for (index, class) in further.classes.into_iter().enumerate() {
        if index >= model.classes.len() {
            model.classes.push(class);
        } else if model.parts.iter().all(|part| part.class != index || part.taught_from.is_empty()) {
            model.classes[index] = class;
        }
    }
    for mut part in further.parts {
        part.shape.centre = model_from_further * part.shape.centre;
        part.shape.machine_from_part = turn * part.shape.machine_from_part;
        part.taught_from.iter_mut().for_each(|direction| *direction = turn * *direction);
        let is_there = |other: &Part| {
            let gap = other.shape.centre - part.shape.centre;
            gap.cross(&other.shape.facing()).norm() < other.shape.half_extent_m.xy().min()
                && gap.norm() < 2.0 * other.shape.half_extent_m.norm()
        };
        let namesake = known(&part);
        match namesake.or_else(|| model.parts.iter().position(is_there)) {
            Some(index) => {
                let same = &mut model.parts[index];
                same.id.take_if(|_| namesake.is_none());
                same.taught_from = distinct_directions(same.taught_from.iter().copied().chain(part.taught_from));
            }
            None => model.parts.push(part),
        }
    }
    model.viewpoints.widen(&further.viewpoints, &turn);
    Some(())
}
