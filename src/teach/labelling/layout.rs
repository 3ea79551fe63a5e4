//! Lays a layout over the labelled parts: to propose the names that are left, and to show where the two disagree.

use nalgebra::Matrix3;
use rayon::prelude::*;
use serde::Serialize;

use super::likeness::Exemplar;
use super::search::proposal;
use super::state::{collide, separation};
use super::{LabelError, Labelling, Part, PartKey, Proposals, Survey};
use crate::geometry::{Point, Vector, median};
use crate::machine::Layout;
use crate::teach::Note;
use crate::teach::align::{Alignment, Pair, align};
use crate::teach::labels::class_index;
use crate::teach::lift::LiftedPart;
use crate::teach::miscount::{LaidOut, gap};
use crate::teach::reconcile::reconcile;

/// A name is proposed only where the next part or row is this many times as far away, doubt and all.
const CLEAR_RATIO: f64 = 2.5;
/// No part is placed, or drawn, better than this share of its size.
const MIN_ERROR: f64 = 0.04;
/// A row's place that is less like the boxed parts of its class is taken to be empty.
const MIN_LIKENESS: f32 = 0.45;

/// A row of the layout, on the machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlacedRow {
    /// Its tag.
    pub id: String,
    /// Its class, as the layout has it.
    pub class: String,
    /// In the survey's world.
    pub position: Point,
    /// The part that has its name, or is clearly at its place.
    pub part: Option<PartKey>,
}

/// Something that the drawing and the machine don't agree on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Disagreement {
    /// The part concerned, unless the machine has none there.
    pub part: Option<PartKey>,
    /// Where the drawing has it, unless it doesn't.
    pub drawn: Option<Point>,
    /// What is wrong, and what to do.
    pub message: String,
}

/// A layout, aligned with the named parts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LayoutFit {
    /// In the layout's order.
    pub rows: Vec<PlacedRow>,
    /// Wrong names first.
    pub disagreements: Vec<Disagreement>,
    /// Whether the names seem miscounted. Teaching with this layout would then give its other rows wrong places.
    pub is_disputed: bool,
}

impl Labelling {
    /// Aligns `layout` by the names that it shares with the parts.
    pub fn fit_layout(&self, layout: &Layout) -> Result<LayoutFit, LabelError> {
        let overlay = Overlay::new(self, layout)?;
        let mut rows: Vec<_> = (layout.parts.iter().zip(&overlay.alignment.drawn))
            .map(|(row, &position)| PlacedRow { id: row.id.clone(), class: row.class.clone(), position, part: None })
            .collect();
        overlay.alignment.pairs.iter().for_each(|pair| rows[pair.row].part = Some(self.parts[pair.part].key));
        let (_, notes) = overlay.reconciled();
        let mut disagreements: Vec<_> = notes.iter().filter_map(|note| self.disputed(note, &rows)).collect();
        let miscounted = overlay.miscounted();
        disagreements.extend(miscounted.map(|(pair, better)| Disagreement {
            part: Some(self.parts[pair.part].key),
            drawn: Some(rows[pair.row].position),
            message: format!("the layout fits better if {} is {}; count again", rows[pair.row].id, rows[better].id),
        }));
        for (index, part) in self.parts.iter().enumerate().filter(|(_, part)| part.is_accepted()) {
            if overlay.alignment.pairs.iter().all(|pair| pair.part != index) {
                let message = match &part.name {
                    Some(name) => format!("{name} is not in the layout"),
                    None => format!("no row of the layout is clearly this {}; name it yourself", part.class),
                };
                disagreements.push(Disagreement { part: Some(part.key), drawn: None, message });
            }
        }
        disagreements.extend(rows.iter().filter(|row| row.part.is_none()).map(|row| Disagreement {
            part: None,
            drawn: Some(row.position),
            message: format!("the layout has {} here, but no boxed {} is clearly it", row.id, row.class),
        }));
        Ok(LayoutFit { rows, disagreements, is_disputed: miscounted.is_some() })
    }

    /// Proposes a name for each unnamed part that is clearly one row of `layout`, and a part for each row whose place
    /// is free and looks like its class. Returns how many names are now proposed. Even on an error, the names
    /// proposed before are withdrawn.
    pub fn propose_from(&mut self, survey: &Survey, layout: &Layout) -> Result<usize, LabelError> {
        self.parts.iter_mut().for_each(|part| part.proposed_name = None);
        let overlay = Overlay::new(self, layout)?;
        let (reconciled, notes) = overlay.reconciled();
        // Names that hang on a disputed one would repeat its mistake.
        let is_disputed =
            notes.iter().any(|note| matches!(note, Note::AtAnotherPart { .. })) || overlay.miscounted().is_some();
        let unboxed = reconciled[self.parts.len()..].iter().filter(|_| !is_disputed);
        let doubt = overlay.doubt();
        let is_wanted = |part: &&LiftedPart| {
            doubt.at(&part.shape.centre) < 0.6 * part.shape.half_extent_m.xy().min()
                && !self.parts.iter().any(|known| collide(&part.shape, &known.shape))
        };
        let wanted: Vec<_> = unboxed.filter(is_wanted).collect();
        let mut boxes = Vec::new();
        for (number, class) in overlay.classes.iter().enumerate() {
            let rows: Vec<_> = wanted.iter().filter(|part| part.class == number).collect();
            let exemplars = if rows.is_empty() { Vec::new() } else { self.exemplars(survey, class) };
            boxes.par_extend(rows.into_par_iter().filter_map(|row| found_at(row, &exemplars)));
        }
        for (part, lifted) in self.parts.iter_mut().zip(overlay.parts) {
            part.proposed_name = lifted.id.filter(|_| part.name.is_none() && !is_disputed);
        }
        self.offer(Proposals(boxes));
        Ok(self.parts.iter().filter(|part| part.proposed_name.is_some()).count())
    }

    fn disputed(&self, note: &Note, rows: &[PlacedRow]) -> Option<Disagreement> {
        let (name, message) = match note {
            Note::AtAnotherPart { part, drawn_there } => {
                let name = if rows.iter().any(|row| row.id == *part) { part } else { drawn_there };
                (name, format!("{part} is where the layout has {drawn_there}; correct one of them"))
            }
            Note::OffTheDrawing { part, .. } => (part, format!("{part} is not where the layout has it")),
            _ => return None,
        };
        let row = rows.iter().find(|row| row.id == *name)?;
        Some(Disagreement { part: row.part, drawn: Some(row.position), message })
    }
}

/// The part that the pictures show where the layout puts `row`. One that they show a little way off may be its neighbour.
fn found_at(row: &LiftedPart, exemplars: &[Exemplar]) -> Option<Part> {
    let matches =
        exemplars.iter().filter_map(|exemplar| Some((exemplar.part, exemplar.settle(row.shape, MIN_LIKENESS)?)));
    let (like, found) = matches.max_by(|a, b| a.1.likeness.total_cmp(&b.1.likeness))?;
    let is_there = found.likeness >= MIN_LIKENESS && separation(&row.shape, &found.shape) < 1.0 / (1.0 + CLEAR_RATIO);
    is_there.then(|| Part { proposed_name: row.id.clone(), ..proposal(like, found) })
}

/// The layout over the parts, in which each part that is clearly one row has that row's name.
struct Overlay<'a> {
    layout: &'a Layout,
    classes: Vec<String>,
    /// In the labelling's order.
    parts: Vec<LiftedPart>,
    alignment: Alignment,
    /// The pairs that a person named.
    given: Vec<Pair>,
}

impl<'a> Overlay<'a> {
    /// Starts from the named parts and grows outwards: each clear match steadies the alignment for the next.
    fn new(labelling: &Labelling, layout: &'a Layout) -> Result<Self, LabelError> {
        let mut classes = Vec::new();
        let lifted = |part: &Part| LiftedPart {
            id: part.name.clone(),
            class: class_index(&mut classes, &part.class),
            shape: part.shape,
            to_nominal: Vector::zeros(),
            boxes: Vec::new(),
        };
        let mut parts: Vec<_> = labelling.parts.iter().map(lifted).collect();
        let is_drawn = |name: &&String| layout.parts.iter().any(|row| row.id.eq_ignore_ascii_case(name));
        let shared = labelling.parts.iter().filter_map(|part| part.name.as_ref()).filter(is_drawn).count();
        let aligned =
            |parts: &mut [LiftedPart]| align(layout, parts, 0, &mut Vec::new())?.ok_or(LabelError::TooFewNamed(shared));
        let alignment = aligned(&mut parts)?;
        let given = alignment.agreeing.clone();
        let mut overlay = Self { layout, classes, parts, alignment, given };
        if overlay.doubt().is_one_line {
            return Err(LabelError::TooFewNamed(shared));
        }
        for _ in 0..8 {
            let matches = overlay.clear_matches();
            if matches.is_empty() {
                break;
            }
            matches.into_iter().for_each(|(part, row)| overlay.parts[part].id = Some(layout.parts[row].id.clone()));
            overlay.alignment = aligned(&mut overlay.parts)?;
        }
        Ok(overlay)
    }

    /// What teaching would make of it: the parts, followed by one for each row that has none, and its notes.
    fn reconciled(&self) -> (Vec<LiftedPart>, Vec<Note>) {
        let (mut parts, mut notes) = (self.parts.clone(), Vec::new());
        reconcile(self.layout, &self.alignment, &mut parts, &mut self.classes.clone(), &mut notes);
        (parts, notes)
    }

    /// Each unnamed part and free row that are far nearer to one another than either is to any other.
    fn clear_matches(&self) -> Vec<(usize, usize)> {
        let (doubt, pairs) = (self.doubt(), &self.alignment.pairs);
        let kinds = self.laid_out().rows_by_class();
        let pitches: Vec<_> = kinds.iter().map(|rows| self.pitch(rows)).collect();
        let clear_match = |(index, part): (usize, &LiftedPart)| {
            let rows = kinds[part.class].iter().map(|&row| (row, gap(part, &self.alignment.drawn[row])));
            let (row, own) = rows.clone().min_by(|a, b| a.1.total_cmp(&b.1))?;
            let place = &self.alignment.drawn[row];
            let peers =
                self.parts.iter().enumerate().filter(|(other, peer)| *other != index && peer.class == part.class);
            let rivals = rows.filter(|&(other, _)| other != row).map(|(_, gap)| gap);
            // The row's true part may have no box, and this one no row: they would be a pitch apart.
            let rival = rivals.chain(peers.map(|(_, peer)| gap(peer, place))).fold(pitches[part.class] - own, f64::min);
            let is_clear = own < part.size_m() && CLEAR_RATIO * own.max(doubt.at(place)) < rival;
            (is_clear && pairs.iter().all(|pair| pair.row != row)).then_some((index, row))
        };
        let mut matches: Vec<_> =
            self.parts.iter().enumerate().filter(|(_, part)| part.id.is_none()).filter_map(clear_match).collect();
        // Parts of two classes may both claim a row whose class is still unknown.
        let claims = matches.clone();
        matches.retain(|(_, row)| claims.iter().filter(|(_, other)| other == row).count() == 1);
        matches
    }

    /// The usual distance from one of `rows` to the next.
    fn pitch(&self, rows: &[usize]) -> f64 {
        let drawn = &self.alignment.drawn;
        let to_next = |&row: &usize| {
            let others = rows.iter().filter(|&&other| other != row);
            others.map(|&other| (drawn[other] - drawn[row]).norm()).reduce(f64::min)
        };
        median(&mut rows.iter().filter_map(to_next).collect::<Vec<_>>()).unwrap_or(f64::INFINITY)
    }

    fn laid_out(&self) -> LaidOut<'_> {
        LaidOut { layout: self.layout, classes: &self.classes, parts: &self.parts, alignment: &self.alignment }
    }

    fn miscounted(&self) -> Option<(Pair, usize)> {
        self.laid_out().miscounted(&self.given)
    }

    fn doubt(&self) -> Doubt {
        let Alignment { drawn, agreeing, .. } = &self.alignment;
        let mean = |value: &dyn Fn(&LiftedPart, &Point) -> f64| {
            agreeing.iter().map(|pair| value(&self.parts[pair.part], &drawn[pair.row])).sum::<f64>()
                / agreeing.len() as f64
        };
        let middle = agreeing.iter().map(|pair| drawn[pair.row].coords).sum::<Vector>() / agreeing.len() as f64;
        let arms = agreeing.iter().map(|pair| drawn[pair.row].coords - middle);
        let inertia: Matrix3<f64> = arms.clone().map(|arm| arm.cross_matrix().tr_mul(&arm.cross_matrix())).sum();
        let (size_m, count) = (mean(&|part, _| part.size_m()), agreeing.len() as f64);
        let misses_m = (mean(&|part, place| gap(part, place).powi(2)) * count / (2.0 * count - 4.0)).sqrt();
        Doubt {
            error_m: misses_m.max(MIN_ERROR * size_m),
            count,
            middle,
            spread: arms.map(|arm| arm.norm_squared()).sum(),
            turn: inertia.try_inverse().unwrap_or_default(),
            is_one_line: inertia.symmetric_eigenvalues().min() < 0.05 * count * size_m.powi(2),
        }
    }
}

/// How well an alignment is known: the error of the parts that it rests on, grown with the distance from them.
struct Doubt {
    error_m: f64,
    count: f64,
    middle: Vector,
    spread: f64,
    /// The covariance of the alignment's rotation, for an error of 1.
    turn: Matrix3<f64>,
    is_one_line: bool,
}

impl Doubt {
    /// Twice the standard deviation of a row's `place`.
    fn at(&self, place: &Point) -> f64 {
        let arm = place.coords - self.middle;
        let turned = (arm.cross_matrix() * self.turn * arm.cross_matrix().transpose()).trace();
        2.0 * self.error_m * (1.0 / self.count + arm.norm_squared() / self.spread + turned).sqrt()
    }
}
