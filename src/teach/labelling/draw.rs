//! Drawing a box, and correcting one.

use super::place::{bare_shots, fit_extent, place};
use super::state::{Pin, SAME_PART, collide, separation};
use super::{LabelError, Labelling, Part, PartKey, Survey};
use crate::image::Rect;
use crate::machine::Shape;
use crate::sensor::Frame;
use crate::teach::lift;

/// Smaller is a slip of the hand.
const MIN_BOX_PX: f64 = 3.0;
/// A new box that overlaps a part's by this much is round that part. Its neighbour in a row overlaps it by less,
/// even when seen from the side.
const SAME_PART_OVERLAP: f64 = 0.55;
/// Views less than 15° apart fix no range, so the newer box replaces the older.
const SAME_VIEW_COSINE: f64 = 0.966;

impl Labelling {
    /// Adds the part that `rect` is drawn round on `frame`, whose image and depth are `picture`. A box on a part or a
    /// proposal that is already there [corrects](Self::correct) that instead, and gives it this `class`.
    pub fn draw(
        &mut self,
        survey: &Survey,
        frame: usize,
        picture: &Frame,
        rect: Rect,
        class: &str,
    ) -> Result<PartKey, LabelError> {
        let (class, pin) = (self.class_for(class)?, pin_for(survey, frame, &rect)?);
        let overlaps = self.boxes_in(survey, frame).into_iter().map(|known| (known.key, known.rect.overlap(&rect)));
        if let Some((key, SAME_PART_OVERLAP..)) = overlaps.max_by(|a, b| a.1.total_cmp(&b.1)) {
            self.correct(survey, key, frame, picture, rect)?;
            self.set_class(key, &class)?;
            return Ok(key);
        }
        let shape = place(survey, pin, picture, &rect)?;
        let key = self.add(Part { drawn: vec![(frame, rect)], ..Part::new(&class, shape, pin) })?;
        self.parts.retain(|part| part.is_accepted() || !collide(&shape, &part.shape));
        self.unit = Some(survey.unit());
        Ok(key)
    }

    /// Says that a part's box on `frame` is `rect`, which accepts a proposal. A box from a new angle also corrects
    /// the part's range and height. The unnamed look-alikes that were found by it follow. A box on something else
    /// moves the part there, without its name.
    pub fn correct(
        &mut self,
        survey: &Survey,
        key: PartKey,
        frame: usize,
        picture: &Frame,
        rect: Rect,
    ) -> Result<(), LabelError> {
        let (index, pin) = (self.index(key)?, pin_for(survey, frame, &rect)?);
        let part = &self.parts[index];
        let before = part.shape;
        let mut drawn = boxes_from_elsewhere(survey, part, frame);
        drawn.push((frame, rect));
        let shown = survey.box_of(&before, &pin.world_from_camera);
        let is_same_thing = shown.is_some_and(|shown| shown.scaled(1.2).contains(&rect.centre()));
        let shape = match triangulated(survey, &before, &drawn).filter(|_| is_same_thing) {
            Some(shape) => shape,
            None => {
                drawn = vec![(frame, rect)];
                place(survey, pin, picture, &rect)?
            }
        };
        let is_taken =
            |other: &Part| other.key != key && other.is_of(&part.class) && separation(&shape, &other.shape) < SAME_PART;
        if self.accepted().any(is_taken) {
            return Err(LabelError::PlaceTaken);
        }
        let part = &mut self.parts[index];
        drawn.retain(|&(drawn_on, _)| drawn_on == frame || part.drawn_on(drawn_on).is_some());
        (part.shape, part.drawn, part.proposal, part.like) = (shape, drawn, None, None);
        if !is_same_thing {
            (part.name, part.proposed_name) = (None, None);
        }
        if part.drawn_on(part.pin.frame).is_none() {
            part.pin = pin;
        }
        let shift = before.machine_from_part.inverse_transform_vector(&(shape.centre - before.centre));
        for follower in self.parts.iter_mut().filter(|part| part.like == Some(key)) {
            if is_same_thing {
                follower.shape.centre += follower.shape.machine_from_part * shift;
                follower.shape.half_extent_m = shape.half_extent_m;
            } else {
                follower.like = None;
            }
        }
        self.parts.retain(|part| part.is_accepted() || !collide(&shape, &part.shape));
        Ok(())
    }
}

fn pin_for(survey: &Survey, frame: usize, rect: &Rect) -> Result<Pin, LabelError> {
    let bounds = survey.camera().bounds();
    let is_sound = (MIN_BOX_PX..=bounds.width).contains(&rect.width)
        && (MIN_BOX_PX..=bounds.height).contains(&rect.height)
        && bounds.contains(&rect.centre());
    let world_from_camera = survey.tracked(frame)?;
    is_sound.then_some(Pin { frame, world_from_camera }).ok_or(LabelError::BadBox)
}

/// The part's boxes from other angles than `frame`'s. One that was accepted unchanged has the box it was found in.
fn boxes_from_elsewhere(survey: &Survey, part: &Part, frame: usize) -> Vec<(usize, Rect)> {
    let found_in =
        survey.box_of(&part.shape, &part.pin.world_from_camera).filter(|_| part.drawn.is_empty() && part.is_accepted());
    let direction = |frame: usize| Some(part.shape.direction_to(&survey.eye(frame)?));
    let is_apart = |other| direction(frame).zip(direction(other)).is_some_and(|(a, b)| a.dot(&b) < SAME_VIEW_COSINE);
    let boxes = part.drawn.iter().copied().chain(found_in.map(|rect| (part.pin.frame, rect)));
    boxes.filter(|&(drawn_on, _)| is_apart(drawn_on)).collect()
}

/// `shape`, moved and resized to where `boxes` meet; `None` if there is only one, or they don't.
fn triangulated(survey: &Survey, shape: &Shape, boxes: &[(usize, Rect)]) -> Option<Shape> {
    let (shots, by_shot) = bare_shots(survey, boxes);
    let walk = survey.walk_of(shots);
    let centre = lift::locate(&walk, &by_shot, 0.0)?;
    let (worst, miss_px) = lift::worst_miss(&walk, &by_shot, &centre);
    let mut shape = (miss_px < 0.4 * by_shot[worst].1.size()).then_some(Shape { centre, ..*shape })?;
    fit_extent(survey, &mut shape, boxes);
    Some(shape)
}
