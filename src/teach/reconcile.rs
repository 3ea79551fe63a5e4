//! Takes from an aligned layout what it adds to the labels: exact positions, the parts that nobody
//! boxed, and a second opinion on every name.

use std::collections::BTreeSet;

use nalgebra::Matrix3;

use super::align::{Alignment, Pair};
use super::lift::LiftedPart;
use super::{MAX_CLASSES, Note, labels};
use crate::geometry::{Point, Vector, median};
use crate::machine::Layout;

/// A part belongs to another place than its own if it is this much nearer to it.
const CLEARLY_NEARER: f64 = 0.7;

pub(super) fn reconcile(
    layout: &Layout,
    alignment: &Alignment,
    parts: &mut Vec<LiftedPart>,
    classes: &mut Vec<String>,
    notes: &mut Vec<Note>,
) {
    let offsets = parts.iter().map(|part| mounting_offset(part, parts, alignment)).collect();
    let mut both = Reconciliation { layout, alignment, offsets, parts, notes, disputed: BTreeSet::new() };
    for &pair in &alignment.pairs {
        both.check(pair);
    }
    both.add_unboxed(classes);
    for &part in &both.disputed {
        (both.parts[part].id, both.parts[part].to_nominal) = (None, Vector::zeros());
    }
}

struct Reconciliation<'a> {
    layout: &'a Layout,
    alignment: &'a Alignment,
    /// The [`mounting_offset`] of each lifted part.
    offsets: Vec<Vector>,
    parts: &'a mut Vec<LiftedPart>,
    notes: &'a mut Vec<Note>,
    /// The lifted parts that the labels and the layout name differently.
    disputed: BTreeSet<usize>,
}

impl Reconciliation<'_> {
    fn check(&mut self, Pair { part: index, row }: Pair) {
        let (part, drawn) = (&self.parts[index], &self.alignment.drawn);
        let id = |row: usize| self.layout.parts[row].id.clone();
        let expected = drawn[row] + self.offsets[index];
        let miss = expected - part.shape.centre;
        // A whole row miscounted by one would pass for a mounting offset, but no other class shares it.
        let other_row = [self.offsets[index], self.offset_of_other_classes(part)].into_iter().find_map(|offset| {
            clearly_nearer(drawn.iter().copied(), &(part.shape.centre - offset), row, part.size_m())
        });
        let other_part =
            clearly_nearer(self.parts.iter().map(|part| part.shape.centre), &expected, index, part.size_m());
        if let Some(other_row) = other_row {
            self.notes.push(Note::AtAnotherPart { part: id(row), drawn_there: id(other_row) });
            self.disputed.insert(index);
        } else if let Some(other_part) = other_part {
            let labelled = self.parts[other_part].id.clone().unwrap_or_else(|| "a nameless part".into());
            self.notes.push(Note::AtAnotherPart { part: labelled, drawn_there: id(row) });
            self.disputed.extend([index, other_part]);
        } else if miss.norm() > part.size_m() {
            self.notes.push(Note::OffTheDrawing { part: id(row), by_m: miss.norm() });
        } else if self.layout.in_metres {
            self.parts[index].to_nominal = miss;
        }
    }

    /// The offset that the classes beside `part` have along its panel, each with one vote.
    fn offset_of_other_classes(&self, part: &LiftedPart) -> Vector {
        let mut voted = BTreeSet::from([part.class]);
        let voters = self
            .alignment
            .agreeing
            .iter()
            .filter(|pair| faces_alike(&self.parts[pair.part], part) && voted.insert(self.parts[pair.part].class));
        median_vector(&voters.map(|pair| self.offsets[pair.part]).collect::<Vec<_>>())
    }

    fn add_unboxed(&mut self, classes: &mut Vec<String>) {
        let Alignment { drawn, agreeing, .. } = self.alignment;
        let (is_fixed, lifted) = (fixed_by(agreeing.iter().map(|pair| drawn[pair.row])), self.parts.len());
        for row in self.alignment.unpaired_rows() {
            let entry = &self.layout.parts[row];
            if !is_fixed(&drawn[row]) {
                self.notes.push(Note::NotPlaced(entry.id.clone()));
                continue;
            }
            // The labels may call a class something else than the layout does.
            let kin = agreeing.iter().find(|pair| self.layout.parts[pair.row].class == entry.class);
            if kin.is_none()
                && classes.len() >= MAX_CLASSES
                && !classes.iter().any(|known| labels::is_same_class(known, &entry.class))
            {
                self.notes.push(Note::NoRoomForClass { part: entry.id.clone(), class: entry.class.clone() });
                continue;
            }
            let class =
                kin.map_or_else(|| labels::class_index(classes, &entry.class), |kin| self.parts[kin.part].class);
            let rank = |part: &LiftedPart| (part.class != class, (part.shape.centre - drawn[row]).norm());
            let by_rank = |&a: &usize, &b: &usize| {
                rank(&self.parts[a]).partial_cmp(&rank(&self.parts[b])).unwrap_or(std::cmp::Ordering::Equal)
            };
            let Some(nearest) = (0..lifted).min_by(by_rank) else { continue };
            let (mut shape, is_boxed) = (self.parts[nearest].shape, self.parts[nearest].class == class);
            let place = drawn[row]
                + if is_boxed && !self.disputed.contains(&nearest) {
                    self.offsets[nearest]
                } else {
                    self.offset_of_other_classes(&self.parts[nearest])
                };
            let gap = place - shape.centre;
            if is_boxed
                && gap.cross(&shape.facing()).norm() < shape.half_extent_m.xy().min()
                && gap.norm() < self.parts[nearest].size_m()
            {
                self.name_occupant(nearest, &entry.id);
                continue;
            }
            if !is_boxed {
                self.notes.push(Note::ClassNotLabelled { part: entry.id.clone(), class: entry.class.clone() });
            }
            shape.centre = place;
            self.parts.push(LiftedPart {
                id: Some(entry.id.clone()),
                class,
                shape,
                to_nominal: Vector::zeros(),
                boxes: Vec::new(),
            });
        }
    }

    /// The layout has `id` where a boxed part already is.
    fn name_occupant(&mut self, occupant: usize, id: &str) {
        if let Some(labelled) = self.parts[occupant].id.replace(id.to_owned())
            && self.disputed.insert(occupant)
        {
            self.notes.push(Note::AtAnotherPart { part: labelled, drawn_there: id.to_owned() });
        }
    }
}

/// The one of `places` within `reach_m` of `point` that is clearly nearer to it than the place `own`.
fn clearly_nearer(
    places: impl Iterator<Item = Point> + Clone,
    point: &Point,
    own: usize,
    reach_m: f64,
) -> Option<usize> {
    let distances_m = places.map(|place| (place - point).norm());
    let limit_m = reach_m.min(CLEARLY_NEARER * distances_m.clone().nth(own)?);
    distances_m
        .enumerate()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|nearest| nearest.1 < limit_m)
        .map(|nearest| nearest.0)
}

fn faces_alike(a: &LiftedPart, b: &LiftedPart) -> bool {
    a.shape.facing().dot(&b.shape.facing()) > 0.5
}

fn median_vector(vectors: &[Vector]) -> Vector {
    Vector::from_fn(|axis, _| median(&mut vectors.iter().map(|vector| vector[axis]).collect::<Vec<_>>()).unwrap_or(0.0))
}

/// From the point that the drawing gives for a part to the middle of what one sees of it. It is the
/// same for look-alikes that face the same way.
fn mounting_offset(part: &LiftedPart, parts: &[LiftedPart], alignment: &Alignment) -> Vector {
    let peers = alignment
        .agreeing
        .iter()
        .filter(|pair| parts[pair.part].class == part.class && faces_alike(&parts[pair.part], part));
    let offsets: Vec<_> = peers.map(|pair| parts[pair.part].shape.centre - alignment.drawn[pair.row]).collect();
    let middle = median_vector(&offsets);
    let near: Vec<_> = offsets.iter().filter(|offset| (*offset - middle).norm() < part.size_m()).collect();
    near.iter().copied().sum::<Vector>() / near.len().max(1) as f64
}

/// Whether an alignment through `points` fixes a place. Its error grows with the distance from their
/// longest axis, so it is trusted to ten times their own spread round that axis.
pub(super) fn fixed_by(points: impl Iterator<Item = Point> + Clone) -> impl Fn(&Point) -> bool {
    let count = points.clone().count() as f64;
    let middle = points.clone().map(|point| point.coords).sum::<Vector>() / count;
    let scatter: Matrix3<f64> =
        points.map(|point| point.coords - middle).map(|arm| arm * arm.transpose() / count).sum();
    let axes = scatter.symmetric_eigen();
    let line: Vector = axes.eigenvectors.column(axes.eigenvalues.imax()).into();
    let width = (scatter.trace() - axes.eigenvalues.max()).max(0.0).sqrt();
    move |place| (place.coords - middle).cross(&line).norm() <= 10.0 * width + 1e-3
}
