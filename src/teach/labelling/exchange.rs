//! To and from the labelled images that teaching and label files use.

use std::collections::BTreeMap;

use super::state::{Pin, SAME_PART, separation};
use super::{LabelError, Labelling, Part, Survey, names};
use crate::geometry::{Isometry, Pixel, Point, Vector};
use crate::image::{DepthImage, Image, Rect};
use crate::sensor::Frame;
use crate::teach::walk::Shot;
use crate::teach::{Label, LabelledImage, Note, TeachError, labels, lift};

/// Each part is exported from this many angles, if the walk has them: two fix it, and a third checks them.
const VIEWS_A_PART: usize = 3;
/// Angles count as different from 12° on.
const NEW_VIEW_COSINE: f64 = 0.978;

/// Depth is carried to another frame at every so many pixels.
const DEPTH_STEP_PX: usize = 2;

impl Labelling {
    /// The accepted parts, boxed on a few sharp frames that show each of them from several angles.
    pub fn export(&self, survey: &Survey) -> Vec<LabelledImage> {
        let parts: Vec<_> = self.accepted().collect();
        let plain_in = |shot: &Shot| -> Vec<_> {
            let plain = parts.iter().enumerate().filter(|(_, part)| survey.plain_box(&part.shape, shot).is_some());
            plain.map(|(index, part)| (index, part.shape.direction_to(&shot.eye()))).collect()
        };
        let shots = survey.walk.shots.iter().zip(&survey.sharpness);
        let shots: Vec<_> = shots.map(|(shot, sharpness)| (shot.number, sharpness, plain_in(shot))).collect();
        let (mut seen_from, mut chosen) = (vec![Vec::<Vector>::new(); parts.len()], BTreeMap::new());
        loop {
            let gain_of = |(index, direction): &(usize, Vector)| {
                let seen = &seen_from[*index];
                let is_new =
                    seen.len() < VIEWS_A_PART && seen.iter().all(|other| other.dot(direction) < NEW_VIEW_COSINE);
                if is_new { direction.dot(&parts[*index].shape.facing()) / (1 + seen.len()) as f64 } else { 0.0 }
            };
            let gains = shots.iter().map(|shot| (shot, shot.1 * shot.2.iter().map(gain_of).sum::<f64>()));
            let best = gains.filter(|&(_, gain)| gain > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some(((frame, _, plain), _)) = best else { break };
            plain.iter().for_each(|&(index, direction)| seen_from[index].push(direction));
            chosen.insert(*frame, plain.iter().map(|&(index, _)| index).collect::<Vec<_>>());
        }
        // A part that the sample shows too seldom is also exported where it was boxed.
        for (index, part) in parts.iter().enumerate().filter(|&(index, _)| seen_from[index].len() < 2) {
            for frame in part.drawn.iter().map(|&(frame, _)| frame).chain([part.pin.frame]) {
                let boxed = chosen.entry(frame).or_default();
                boxed.push(index);
                // To other tools, a part without a box is background.
                let Some(world_from_camera) = survey.world_from_camera(frame) else { continue };
                let (frame, number, landmarks) = (Frame::default(), frame, Vec::new());
                let plain = plain_in(&Shot { frame, world_from_camera, labels: None, number, landmarks });
                boxed.extend(plain.into_iter().map(|(other, _)| other));
                boxed.sort_unstable();
                boxed.dedup();
            }
        }
        let image = |(frame, boxed): (usize, Vec<usize>)| {
            let pose = survey.world_from_camera(frame)?;
            let label = |part: &Part| {
                let rect = part.drawn_on(frame).or_else(|| survey.box_of(&part.shape, &pose))?;
                Some(Label { class: part.class.clone(), part: part.name.clone(), rect })
            };
            Some(LabelledImage {
                name: survey.names[frame].clone(),
                size_px: Some([survey.camera().width(), survey.camera().height()]),
                labels: boxed.into_iter().filter_map(|index| label(parts[index])).collect(),
            })
        };
        chosen.into_iter().filter_map(image).collect()
    }

    /// Adds the parts that `images` box, and says what couldn't be used. A part that is already there keeps its place
    /// and its name. Labels with no tag at all, such as a model makes, come in as proposals.
    pub fn import(&mut self, survey: &Survey, images: &[LabelledImage]) -> Result<Vec<Note>, LabelError> {
        let (mut classes, mut notes) = (labels::class_names(images)?, Vec::new());
        let walk = survey.walk_of(labelled_shots(survey, images, &mut notes)?);
        let proposal = images.iter().flat_map(|image| &image.labels).all(|label| label.part.is_none()).then_some(0.5);
        let mut merged = self.clone();
        for lifted in lift::lift(&walk, &mut classes, survey.seed, &mut notes) {
            let drawn: Vec<_> = lifted.boxes.iter().map(|&(shot, rect)| (walk.shots[shot].number, rect)).collect();
            let pin = Pin { frame: drawn[0].0, world_from_camera: survey.tracked(drawn[0].0)? };
            let part =
                Part { drawn, proposal, ..Part::new(&merged.class_for(&classes[lifted.class])?, lifted.shape, pin) };
            notes.extend(merged.merge(part, names::tidy(&lifted.id.unwrap_or_default())?)?);
        }
        *self = merged;
        self.unit = Some(survey.unit());
        Ok(notes)
    }

    fn merge(&mut self, part: Part, name: Option<String>) -> Result<Option<Note>, LabelError> {
        let is_there = |known: &Part| separation(&part.shape, &known.shape) < SAME_PART;
        self.parts.retain(|known| known.is_accepted() || !is_there(known));
        let known =
            self.parts.iter().find(|known| is_there(known) && (known.size_m() / part.size_m()).ln().abs() < 0.5);
        let (key, known_name) = match known {
            Some(known) => (known.key, known.name.clone()),
            None => (self.add(part)?, None),
        };
        Ok(match (known_name, name) {
            (Some(known), Some(name)) if !known.eq_ignore_ascii_case(&name) => Some(Note::NameKept(known, name)),
            (None, Some(name)) => self.name(key, &name).err().map(|_| Note::BoxesDisagree(name)),
            _ => None,
        })
    }
}

/// A shot, with depth but no picture, for each of a sample of `images`.
fn labelled_shots<'a>(
    survey: &Survey,
    images: &'a [LabelledImage],
    notes: &mut Vec<Note>,
) -> Result<Vec<Shot<'a>>, TeachError> {
    let (sample, mut shots) = (labels::sample(images), Vec::new());
    let actual = [survey.camera().width(), survey.camera().height()];
    for &image in &sample {
        let Some(number) = survey.names.iter().position(|name| image.is_for(name)) else {
            notes.push(Note::ImageNotFound(image.name.clone()));
            continue;
        };
        if let Some(labelled) = image.size_px.filter(|&labelled| labelled != actual) {
            return Err(TeachError::ImageSize { image: image.name.clone(), labelled, actual });
        }
        let Some(world_from_camera) = survey.world_from_camera(number) else {
            notes.push(Note::ImageNotTracked(image.name.clone()));
            continue;
        };
        let frame = Frame { depth: depth_from_nearest_shot(survey, number, &world_from_camera), ..Frame::default() };
        shots.push(Shot { frame, world_from_camera, labels: Some(image), number, landmarks: Vec::new() });
    }
    match sample.first() {
        Some(first) if notes.iter().filter(|note| matches!(note, Note::ImageNotFound(_))).count() == sample.len() => {
            Err(TeachError::ImagesNotFound(first.name.clone()))
        }
        _ => Ok(shots),
    }
}

/// The depth of a frame that wasn't kept, as the shot nearest to it in time saw it.
fn depth_from_nearest_shot(survey: &Survey, frame: usize, world_from_camera: &Isometry) -> DepthImage {
    let with_depth = survey.walk.shots.iter().filter(|shot| !shot.frame.depth.is_empty());
    let Some(shot) = with_depth.min_by_key(|shot| shot.number.abs_diff(frame)) else { return DepthImage::default() };
    let (camera, source) = (survey.camera(), &shot.frame.depth);
    let here_from_there = world_from_camera.inverse() * shot.world_from_camera;
    let mut units = Image::<u16>::new(camera.width(), camera.height());
    let spots = (0..camera.height())
        .step_by(DEPTH_STEP_PX)
        .flat_map(|y| (0..camera.width()).step_by(DEPTH_STEP_PX).map(move |x| (x, y)));
    for (x, y, depth_m) in spots.filter_map(|(x, y)| Some((x, y, source.depth_m(x, y)?))) {
        let point = here_from_there * Point::from(camera.ray(&Pixel::new(x as f64, y as f64)) * depth_m);
        let Some(pixel) = camera.project(&point) else { continue };
        let reading = (point.z / source.metres_per_unit).round() as u16;
        let covered = Rect::around(pixel, DEPTH_STEP_PX as f64, DEPTH_STEP_PX as f64).grid(DEPTH_STEP_PX);
        for pixel in covered.filter(|pixel| camera.bounds().contains(pixel)) {
            let (x, y) = ((pixel.x + 0.5) as usize, (pixel.y + 0.5) as usize);
            if units.get(x, y).is_some_and(|nearest| nearest == 0 || reading < nearest) {
                units.row_mut(y)[x] = reading;
            }
        }
    }
    DepthImage { units, metres_per_unit: source.metres_per_unit }
}
