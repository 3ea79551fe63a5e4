//! Naming a row of parts in one stroke.

use super::likeness::{View, best_views};
use super::{LabelError, Labelling, Part, PartKey, Survey, names};
use crate::geometry::{Pixel, quantile};
use crate::image::Rect;
use crate::machine::Shape;

/// A step of this many times a row's usual one has room for another part.
const GAP_PITCHES: f64 = 1.75;
/// Depth can't tell a flatter part, as a share of its size, from its panel.
const MIN_HALF_HEIGHT: f64 = 0.12;

impl Labelling {
    /// The parts and proposals whose boxes `stroke` crosses in `frame`, in its direction; with a `class`, only those.
    pub fn crossed(&self, survey: &Survey, frame: usize, stroke: &[Pixel], class: Option<&str>) -> Vec<PartKey> {
        let is_wanted =
            |key| class.is_none_or(|class| self.index(key).is_ok_and(|index| self.parts[index].is_of(class)));
        let boxes = self.boxes_in(survey, frame).into_iter();
        let mut crossed: Vec<_> = boxes
            .filter_map(|part_box| Some((crossing(stroke, &part_box.rect)?, part_box.key)))
            .filter(|&(_, key)| is_wanted(key))
            .collect();
        crossed.sort_by(|a, b| a.0.total_cmp(&b.0));
        crossed.into_iter().map(|(_, key)| key).collect()
    }

    /// Names the [`crossed`](Self::crossed) parts in order, from a list of names and ranges such as `Q1…Q12`, and
    /// accepts the proposals among them. Unless there are just as many names as parts, it names none.
    pub fn name_row(
        &mut self,
        survey: &Survey,
        frame: usize,
        stroke: &[Pixel],
        names: &str,
        class: Option<&str>,
    ) -> Result<Vec<PartKey>, LabelError> {
        survey.tracked(frame)?;
        let keys = self.crossed(survey, frame, stroke, class);
        let names = names::expand(names, keys.len() > 1)?;
        if names.len() != keys.len() {
            return Err(LabelError::CountMismatch { parts: keys.len(), names: names.len() });
        }
        let row = keys.iter().map(|&key| Ok(&self.parts[self.index(key)?])).collect::<Result<Vec<_>, LabelError>>()?;
        // A part that was missed and a stray box would cancel in the count.
        if let Some(at) = stray(&row) {
            return Err(LabelError::StrayInRow(names[at].clone(), row[at].class.clone()));
        } else if let Some(at) = filled_gap(survey, &row) {
            return Err(LabelError::GapInRow(names[at].clone(), names[at + 1].clone()));
        }
        self.name_all(&keys, names)?;
        Ok(keys)
    }
}

/// The first proposal of another class than most of `row` has.
fn stray(row: &[&Part]) -> Option<usize> {
    let is_outnumbered = |part: &Part| 3 * row.iter().filter(|other| other.class == part.class).count() < row.len();
    row.iter().position(|part| !part.is_accepted() && is_outnumbered(part))
}

/// The first part after which `row` has room for another, and depth shows something that stands as high.
fn filled_gap(survey: &Survey, row: &[&Part]) -> Option<usize> {
    let steps: Vec<_> = row.windows(2).map(|pair| pair[1].shape.centre - pair[0].shape.centre).collect();
    let pitch = quantile(&mut steps.iter().map(|step| step.norm()).collect::<Vec<_>>(), 0.4)?;
    steps.iter().zip(row).position(|(step, part)| {
        let next = Shape { centre: part.shape.centre + step / (step.norm() / pitch).round(), ..part.shape };
        step.norm() > GAP_PITCHES * pitch
            && next.half_extent_m.z > MIN_HALF_HEIGHT * part.size_m()
            && is_filled(survey, &next)
    })
}

/// Whether depth shows something at the front of `shape`, and no view sees through it.
fn is_filled(survey: &Survey, shape: &Shape) -> bool {
    let front = shape.centre + shape.facing() * shape.half_extent_m.z;
    let behind_m = |View { shot, .. }: View| {
        let in_camera = shot.world_from_camera.inverse_transform_point(&front);
        Some(shot.frame.depth.depth_m_at(&survey.camera().project(&in_camera)?)? - in_camera.z)
    };
    let mut behind_m: Vec<_> = best_views(survey, shape).into_iter().filter_map(behind_m).collect();
    quantile(&mut behind_m, 0.7).is_some_and(|behind_m| behind_m < shape.half_extent_m.z)
}

/// If `stroke` enters `rect`, how far along it, in segments, it passes the centre.
fn crossing(stroke: &[Pixel], rect: &Rect) -> Option<f64> {
    let segments = stroke.windows(2).enumerate().filter(|(_, ends)| enters(&ends[0], &ends[1], rect));
    let passes = segments.map(|(number, ends)| {
        let (along, to_centre) = (ends[1] - ends[0], rect.centre() - ends[0]);
        let share = along.dot(&to_centre) / along.norm_squared().max(1e-9);
        // Past the stroke's ends it isn't clamped, so that boxes which overlap there keep their order.
        (number as f64 + share, (to_centre - along * share.clamp(0.0, 1.0)).norm())
    });
    passes.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(along, _)| along)
}

/// Two convex shapes meet unless an edge of one parts them.
fn enters(from: &Pixel, to: &Pixel, rect: &Rect) -> bool {
    let (half, apart) = ((to - from) / 2.0, nalgebra::center(from, to) - rect.centre());
    let (half_width, half_height) = (rect.width / 2.0, rect.height / 2.0);
    apart.x.abs() <= half_width + half.x.abs()
        && apart.y.abs() <= half_height + half.y.abs()
        && half.perp(&apart).abs() <= half_width * half.y.abs() + half_height * half.x.abs()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_segment_enters_a_box_where_one_of_its_points_does(ends in prop::array::uniform4(-20.0..40.0)) {
            let (from, to) = (Pixel::new(ends[0], ends[1]), Pixel::new(ends[2], ends[3]));
            let rect = Rect::from([0.0, 0.0, 10.0, 20.0]);
            let holds = |rect: Rect| (0..=1000).any(|step| rect.contains(&from.lerp(&to, f64::from(step) / 1000.0)));
            let is_right = if enters(&from, &to, &rect) { holds(rect.scaled(1.02)) } else { !holds(rect) };
            prop_assert!(is_right);
        }
    }
}
