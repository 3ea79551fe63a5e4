//! Finds names that are all miscounted alike. They agree with one another and with the layout, but leave the parts
//! at the ends of the rows without a place.

use super::align::{Alignment, Pair};
use super::labels::is_same_class;
use super::lift::LiftedPart;
use crate::geometry::{Point, Vector};
use crate::machine::Layout;

/// A named part may really be any of the rows nearest to its own: two each way along a rail, and more in a grid.
const RIVAL_ROWS: usize = 8;
/// A part is on a row within this share of the pitch.
const ON_ROW: f64 = 0.4;

/// A layout, laid over the parts.
pub(super) struct LaidOut<'a> {
    pub layout: &'a Layout,
    pub classes: &'a [String],
    pub parts: &'a [LiftedPart],
    pub alignment: &'a Alignment,
}

impl LaidOut<'_> {
    /// One of the pairs that a person `named` and a row beside its own, if moving the layout from the one to the
    /// other puts more of the parts on a row of their class.
    pub fn miscounted(&self, named: &[Pair]) -> Option<(Pair, usize)> {
        let mut members = vec![0; self.classes.len()];
        self.parts.iter().for_each(|part| members[part.class] += 1);
        let &pair = named.iter().rev().max_by_key(|pair| members[self.parts[pair.part].class])?;
        let (drawn, kinds) = (&self.alignment.drawn, self.rows_by_class());
        let explained = |shift: Vector, reach_m: f64| {
            let has_row =
                |part: &&LiftedPart| kinds[part.class].iter().any(|&row| gap(part, &(drawn[row] + shift)) < reach_m);
            self.parts.iter().filter(has_row).count()
        };
        let shift_to = |row: usize| drawn[pair.row] - drawn[row];
        let mut beside: Vec<_> =
            kinds[self.parts[pair.part].class].iter().copied().filter(|&row| row != pair.row).collect();
        beside.sort_by(|&a, &b| shift_to(a).norm().total_cmp(&shift_to(b).norm()));
        let reach_m = ON_ROW * shift_to(*beside.first()?).norm();
        // One part more may be a stray box.
        let to_beat = Some(explained(Vector::zeros(), reach_m) + 1).filter(|&count| count < self.parts.len())?;
        let rivals = beside.into_iter().take(RIVAL_ROWS).map(|row| (explained(shift_to(row), reach_m), row));
        rivals.max().filter(|&(count, _)| count > to_beat).map(|(_, row)| (pair, row))
    }

    /// For each class, the rows that its parts may be. The layout may have another word for it, which named parts reveal.
    pub fn rows_by_class(&self) -> Vec<Vec<usize>> {
        let rows = &self.layout.parts;
        let mut words: Vec<_> = self.classes.iter().map(String::as_str).enumerate().collect();
        words.extend(self.alignment.agreeing.iter().map(|pair| (self.parts[pair.part].class, &*rows[pair.row].class)));
        words.sort_unstable();
        words.dedup();
        let mut by_class = vec![Vec::new(); self.classes.len()];
        for (number, row) in rows.iter().enumerate() {
            let owners =
                Vec::from_iter(words.iter().filter(|(_, word)| is_same_class(word, &row.class)).map(|word| word.0));
            let possible =
                by_class.iter_mut().enumerate().filter(|(class, _)| owners.is_empty() || owners.contains(class));
            possible.for_each(|(_, rows)| rows.push(number));
        }
        by_class
    }
}

/// How far `place` is from `part`. A drawing may give a part's foot or its front, so height counts for little.
pub(super) fn gap(part: &LiftedPart, place: &Point) -> f64 {
    let offset = part.shape.machine_from_part.inverse_transform_vector(&(place - part.shape.centre));
    offset.xy().norm().hypot((offset.z.abs() - part.size_m()).max(0.0))
}
