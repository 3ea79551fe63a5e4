//! Finds a class's parts by position.

use nalgebra::Matrix3;
use rstar::primitives::GeomWithData;
use rstar::{AABB, Envelope, RTree, SelectionFunction};

use super::Model;
use crate::geometry::{Point, Vector};

type Entry = GeomWithData<[f64; 3], usize>;

/// An ellipsoid in the machine's frame. Without depth it is a needle, and a ball round it would
/// hold hundreds of parts.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub centre: Point,
    /// Takes an offset from the centre to standard deviations.
    pub whitening: Matrix3<f64>,
    pub max_mismatch: f64,
}

impl Gate {
    fn mismatch(&self, entry: &Entry) -> f64 {
        (self.whitening * (Point::from(*entry.geom()) - self.centre)).norm_squared()
    }
}

impl SelectionFunction<Entry> for Gate {
    fn should_unpack_parent(&self, bounds: &AABB<[f64; 3]>) -> bool {
        let middle = Point::from(bounds.center());
        let reach = self.whitening.abs() * (Point::from(bounds.upper()) - middle);
        ((self.whitening * (middle - self.centre)).abs() - reach).sup(&Vector::zeros()).norm_squared()
            < self.max_mismatch
    }

    fn should_unpack_leaf(&self, entry: &Entry) -> bool {
        self.mismatch(entry) < self.max_mismatch
    }
}

/// The model's parts, by class and place.
#[derive(Debug)]
pub(super) struct PartIndex {
    members: Vec<Vec<usize>>,
    trees: Vec<RTree<Entry>>,
    /// For each part, how far its name may stray and still be its own: half the way to the nearest
    /// look-alike, and no more than its size.
    pub leeway_m: Vec<f64>,
    /// The corners of the box round the parts, and of a roomier one.
    body: [Point; 2],
    surroundings: [Point; 2],
}

impl PartIndex {
    pub fn new(model: &Model) -> Self {
        let mut members = vec![Vec::new(); model.classes.len()];
        model.parts.iter().enumerate().for_each(|(index, part)| members[part.class].push(index));
        let entry = |&part: &usize| Entry::new(model.parts[part].shape.centre.into(), part);
        let trees: Vec<_> = members.iter().map(|parts| RTree::bulk_load(parts.iter().map(entry).collect())).collect();
        let leeway_m = model.parts.iter().map(|part| {
            let mut nearest = trees[part.class].nearest_neighbor_iter_with_distance_2(part.shape.centre.into());
            nearest
                .nth(1)
                .map_or(f64::INFINITY, |(_, squared)| squared.sqrt() / 2.0)
                .min(model.classes[part.class].size_m)
        });
        let centres = || model.parts.iter().map(|part| part.shape.centre);
        let [low, high] =
            [Point::inf, Point::sup].map(|bound| centres().reduce(|a, b| bound(&a, &b)).unwrap_or_default());
        let margin = Vector::repeat(0.25 * (high - low).norm());
        let radius = Vector::repeat(0.5 * model.classes.iter().map(|class| class.size_m).fold(0.0, f64::max));
        let (body, surroundings) = ([low - radius, high + radius], [low - margin, high + margin]);
        Self { leeway_m: leeway_m.collect(), body, surroundings, members, trees }
    }

    pub fn of_class(&self, class: usize) -> &[usize] {
        &self.members[class]
    }

    /// Whether `place` is on the machine or just beside it. Further off, a look-alike is something
    /// else in the room.
    pub fn is_on_machine(&self, place: &Point) -> bool {
        let [low, high] = self.surroundings;
        low <= *place && *place <= high
    }

    /// Whether `place` is within the machine itself, where no other machine can be.
    pub fn is_among_parts(&self, place: &Point) -> bool {
        let [low, high] = self.body;
        low <= *place && *place <= high
    }

    /// The parts of `class` inside `gate`, each with its squared Mahalanobis distance.
    pub fn inside(&self, class: usize, gate: Gate) -> impl Iterator<Item = (usize, f64)> + use<'_> {
        self.trees[class].locate_with_selection_function(gate).map(move |entry| (entry.data, gate.mismatch(entry)))
    }

    /// The parts of `class` within `radius_m` of `place`, with their centres.
    pub fn within(&self, class: usize, place: &Point, radius_m: f64) -> impl Iterator<Item = (usize, Point)> + use<'_> {
        let found = self.trees[class].locate_within_distance((*place).into(), radius_m * radius_m);
        found.map(|entry| (entry.data, Point::from(*entry.geom())))
    }
}
