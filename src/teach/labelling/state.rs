//! The parts so far, and the edits that need no picture.

use serde::{Deserialize, Serialize};

use super::survey::Unit;
use super::{LabelError, Survey, names};
use crate::geometry::{Isometry, Point, Vector};
use crate::image::Rect;
use crate::machine::{MAX_PARTS, Shape};
use crate::teach::labels::is_same_class;
use crate::teach::{MAX_CLASSES, TeachError};

/// Within 15° of where it was boxed from, a part is shown whichever way it faces.
const BOXED_COSINE: f64 = 0.966;
/// Parts of a smaller [`separation`] are the same one.
pub(super) const SAME_PART: f64 = 0.4;

/// Names a part for as long as it exists, and no other after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PartKey(pub u32);

/// A frame, and its pose when something was placed from it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pin {
    pub frame: usize,
    pub world_from_camera: Isometry,
}

/// One physical part, or a proposal of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// What edits refer to it by.
    pub key: PartKey,
    /// Its kind, such as `breaker`.
    pub class: String,
    /// Its tag, such as `Q17`.
    pub name: Option<String>,
    /// The tag that the layout suggests, until that is accepted.
    pub proposed_name: Option<String>,
    /// Until it is accepted, how well it matches, from 0 to 1.
    pub proposal: Option<f32>,
    /// In the survey's world.
    pub shape: Shape,
    /// The boxes that a person drew round it, by frame.
    pub(super) drawn: Vec<(usize, Rect)>,
    pub(super) pin: Pin,
    /// The part that it was found by, whose corrections it follows until it gets a box or a name of its own.
    pub(super) like: Option<PartKey>,
}

impl Part {
    /// With no name, no box and, until it is added to a labelling, no key.
    pub(super) fn new(class: &str, shape: Shape, pin: Pin) -> Self {
        let (key, name, proposed_name, proposal, drawn, like) = Default::default();
        Self { key, class: class.to_owned(), name, proposed_name, proposal, shape, drawn, pin, like }
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.proposal.is_none()
    }

    pub(super) fn size_m(&self) -> f64 {
        size_m(&self.shape)
    }

    pub(super) fn is_of(&self, class: &str) -> bool {
        self.class == class || is_same_class(&self.class, class)
    }

    pub(super) fn drawn_on(&self, frame: usize) -> Option<Rect> {
        self.drawn.iter().find(|(drawn_on, _)| *drawn_on == frame).map(|&(_, rect)| rect)
    }

    fn faces(&self, survey: &Survey, eye: &Point) -> bool {
        let direction = self.shape.direction_to(eye);
        let boxed_from = self.drawn.iter().filter_map(|&(frame, _)| survey.eye(frame));
        direction.dot(&self.shape.facing()) > 0.05
            || boxed_from.into_iter().any(|eye| self.shape.direction_to(&eye).dot(&direction) > BOXED_COSINE)
    }
}

/// Where a part is in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PartBox {
    /// The part.
    pub key: PartKey,
    /// It may reach outside the picture.
    pub rect: Rect,
    /// Whether a person drew it on this very frame.
    pub drawn: bool,
}

/// Everything that has been labelled on one [`Survey`]. It is small: a clone serves as a step of undo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labelling {
    pub(super) parts: Vec<Part>,
    /// Deleted proposals and parts, which aren't proposed again.
    pub(super) deleted: Vec<Part>,
    last_key: u32,
    /// That of the world which the shapes are in.
    pub(super) unit: Option<Unit>,
}

impl Labelling {
    /// The parts and the proposals, oldest first.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The parts and the proposals that were deleted.
    pub fn deleted(&self) -> &[Part] {
        &self.deleted
    }

    /// The box of every part that `frame` shows the front of; none if the camera was lost there.
    pub fn boxes_in(&self, survey: &Survey, frame: usize) -> Vec<PartBox> {
        let Some(pose) = survey.world_from_camera(frame) else { return Vec::new() };
        let part_box = |part: &Part| {
            let drawn = part.drawn_on(frame);
            let faces = part.faces(survey, &pose.translation.vector.into());
            let rect = drawn.or_else(|| survey.box_of(&part.shape, &pose).filter(|_| faces))?;
            let is_in_picture = rect.shared_area(&survey.camera().bounds()) > 0.0;
            is_in_picture.then_some(PartBox { key: part.key, rect, drawn: drawn.is_some() })
        };
        self.parts.iter().filter_map(part_box).collect()
    }

    /// Carries stored parts over to a new survey of the same recording, whose poses may differ a little.
    pub fn refit(&mut self, survey: &Survey) {
        let scale = self.unit.map_or(1.0, |unit| unit.scale_to(&survey.unit()));
        let pins = self.parts.iter().chain(&self.deleted).map(|part| part.pin);
        let tracked: Vec<_> = pins.filter_map(|pin| Some((pin, survey.world_from_camera(pin.frame)?))).collect();
        for part in self.parts.iter_mut().chain(&mut self.deleted) {
            // Its own pin, unless that frame is now lost.
            let nearest = tracked.iter().min_by_key(|(pin, _)| pin.frame.abs_diff(part.pin.frame));
            let Some(&(Pin { frame, world_from_camera: then }, now)) = nearest else { return };
            if now != then || scale != 1.0 {
                part.shape.centre = now * (then.inverse_transform_point(&part.shape.centre) * scale);
                part.shape.machine_from_part = now.rotation * then.rotation.inverse() * part.shape.machine_from_part;
                part.shape.half_extent_m *= scale;
            }
            part.pin = Pin { frame, world_from_camera: now };
        }
        self.unit = self.unit.map(|_| survey.unit());
    }

    /// Removes a part or a proposal.
    pub fn delete(&mut self, key: PartKey) -> Result<(), LabelError> {
        let part = self.parts.remove(self.index(key)?);
        self.deleted.push(part);
        Ok(())
    }

    /// Says what kind of part it is, which accepts a proposal.
    pub fn set_class(&mut self, key: PartKey, class: &str) -> Result<(), LabelError> {
        let (index, class) = (self.index(key)?, self.class_for(class)?);
        let part = &mut self.parts[index];
        (part.class, part.proposal, part.like) = (class, None, None);
        Ok(())
    }

    /// Names a part, which accepts a proposal. An empty `name` takes its name away.
    pub fn name(&mut self, key: PartKey, name: &str) -> Result<(), LabelError> {
        let index = self.index(key)?;
        match names::tidy(name)? {
            Some(name) => self.name_all(&[key], vec![name])?,
            None => (self.parts[index].name, self.parts[index].proposed_name) = (None, None),
        }
        Ok(())
    }

    /// Gives each of `keys` its name, unless some other part has one of them.
    pub(super) fn name_all(&mut self, keys: &[PartKey], names: Vec<String>) -> Result<(), LabelError> {
        let indices = keys.iter().map(|&key| self.index(key)).collect::<Result<Vec<_>, _>>()?;
        let is_given = |name: &String| names.iter().any(|given| given.eq_ignore_ascii_case(name));
        let mut others = self.parts.iter().filter(|part| !keys.contains(&part.key));
        if let Some(taken) = others.find_map(|part| part.name.clone().filter(is_given)) {
            return Err(LabelError::NameInUse(taken));
        }
        self.parts.iter_mut().for_each(|part| drop(part.proposed_name.take_if(|name| is_given(name))));
        for (index, name) in indices.into_iter().zip(names) {
            let part = &mut self.parts[index];
            (part.name, part.proposed_name, part.proposal, part.like) = (Some(name), None, None, None);
        }
        Ok(())
    }

    pub(super) fn index(&self, key: PartKey) -> Result<usize, LabelError> {
        self.parts.iter().position(|part| part.key == key).ok_or(LabelError::NoSuchPart)
    }

    pub(super) fn accepted(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_accepted())
    }

    /// Each class once, oldest first.
    pub(super) fn classes(&self) -> Vec<String> {
        let mut classes = Vec::new();
        self.parts.iter().for_each(|part| _ = crate::teach::labels::class_index(&mut classes, &part.class));
        classes
    }

    /// The class that was `typed`, in the spelling that it already has.
    pub(super) fn class_for(&self, typed: &str) -> Result<String, LabelError> {
        let (class, classes) = (names::tidy(typed)?.ok_or(LabelError::NoClass)?, self.classes());
        match classes.iter().find(|known| is_same_class(known, &class)) {
            Some(known) => Ok(known.clone()),
            None if classes.len() < MAX_CLASSES => Ok(class),
            None => Err(TeachError::TooManyClasses(classes.len() + 1).into()),
        }
    }

    pub(super) fn add(&mut self, part: Part) -> Result<PartKey, LabelError> {
        if self.parts.len() >= MAX_PARTS {
            return Err(TeachError::TooManyParts(self.parts.len() + 1).into());
        }
        self.last_key = self.last_key.wrapping_add(1);
        self.parts.push(Part { key: PartKey(self.last_key), ..part });
        Ok(PartKey(self.last_key))
    }
}

/// The side of a square as large as its face.
pub(super) fn size_m(shape: &Shape) -> f64 {
    2.0 * (shape.half_extent_m.x * shape.half_extent_m.y).sqrt()
}

/// How far apart two parts are: 0 for the same place, and 1 for neighbours that just touch.
pub(super) fn separation(a: &Shape, b: &Shape) -> f64 {
    let reach = a.half_extent_m + b.half_extent_m;
    // Depth is known less well than direction, and nothing is mounted just in front of something else.
    let reach = Vector::new(reach.x, reach.y, 2.0 * reach.max());
    a.machine_from_part.inverse_transform_vector(&(b.centre - a.centre)).component_div(&reach).amax()
}

/// Whether there is room for only one of two parts. Boxes are drawn up to a third too large.
pub(super) fn collide(a: &Shape, b: &Shape) -> bool {
    separation(a, b) < 0.62
}
