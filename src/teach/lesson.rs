//! What the walk-rounds and photos have shown so far: a model, and examples for the detector.

use std::sync::Arc;

use super::miscount::LaidOut;
use super::recognise::Recogniser;
use super::walk::{self, Walk};
use super::{LabelledImage, MAX_CLASSES, Note, Progress, Settings, TeachError, WalkRound};
use super::{align, labels, lift, merge, reconcile, scale, spread};
use crate::detect::{Detector, Example, Mark};
use crate::image::{ColourImage, DepthImage};
use crate::machine::{Class, Layout, MAX_PARTS, Model};
use crate::pack::Pack;

/// A detector that only has to find the machine in a further walk-round trains for this share of the time.
const DRAFT_EFFORT: f64 = 0.4;
/// How many of a further walk-round's frames get their labels from that detector.
const RECOGNISED_SHOTS: usize = 12;

pub(super) struct Lesson {
    settings: Settings,
    classes: Vec<String>,
    /// The first camera's.
    focal_px: Option<f64>,
    draft: Option<Pack>,
    pub model: Model,
    pub examples: Vec<Example>,
    /// Tracked frames and all frames, once there is a walk-round.
    pub frames: Option<[usize; 2]>,
    pub notes: Vec<Note>,
}

impl Lesson {
    pub fn new(classes: Vec<String>, settings: Settings) -> Self {
        let model = Model { classes: classes.iter().map(|name| Class::unmeasured(name)).collect(), ..Model::default() };
        Self {
            settings,
            classes,
            focal_px: None,
            draft: None,
            model,
            examples: Vec::new(),
            frames: None,
            notes: Vec::new(),
        }
    }

    pub fn add_first_walk(
        &mut self,
        WalkRound { source, labels }: WalkRound,
        layout: Option<&Layout>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), TeachError> {
        let mut tracking = |share| progress(Progress::Tracking(share));
        let walk = walk::track(source, labels, self.settings, &mut self.notes, &mut tracking)?;
        self.focal_px = Some(walk.camera.focal_px());
        self.model = self.survey(walk, layout)?;
        Ok(())
    }

    /// The model so far is its layout. Unless its own labels tie it to that, the machine is recognised in it.
    pub fn add_further_walk(
        &mut self,
        WalkRound { source, labels }: WalkRound,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), TeachError> {
        let (mut layout, mut settings) = (merge::as_layout(&self.model), self.settings);
        settings.tracking.use_depth &= !self.model.scale_is_guessed;
        let mut recogniser = None;
        let source = if merge::are_tied(&layout, labels) {
            source
        } else {
            let draft = self.draft.take().unwrap_or_else(|| self.train(DRAFT_EFFORT, progress));
            recogniser.insert(Recogniser::new(self.draft.insert(draft), source, settings.tracking))
        };
        let mut tracking = |share| progress(Progress::Tracking(share));
        let mut walk = walk::track(source, labels, settings, &mut self.notes, &mut tracking)?;
        if let Some(Recogniser { images, missing, .. }) = &recogniser {
            layout.parts.retain(|part| missing.iter().all(|id| **id != part.id));
            let unlabelled = walk.shots.iter_mut().filter(|shot| shot.labels.is_none());
            let recognised = Vec::from_iter(unlabelled.filter_map(|shot| {
                let index = images.binary_search_by_key(&shot.frame.stamp, |(stamp, _)| *stamp).ok()?;
                Some((shot, &images[index].1))
            }));
            let stride = recognised.len().div_ceil(RECOGNISED_SHOTS);
            if stride == 0 {
                return Err(TeachError::NotRecognised);
            }
            recognised.into_iter().step_by(stride).for_each(|(shot, image)| shot.labels = Some(image));
        }
        let earlier_notes = self.notes.len();
        let further = self.survey(walk, Some(&layout))?;
        // What this walk-round didn't see, an earlier one did.
        let is_moot =
            |note: &mut Note| matches!(note, Note::NotPlaced(_) | Note::ClassNotLabelled { .. } | Note::NotInLayout(_));
        self.notes.extract_if(earlier_notes.., is_moot).for_each(drop);
        merge::merge(&mut self.model, further).ok_or(TeachError::NotRecognised)
    }

    /// In each photo, every part of a taught class must have a box.
    pub fn add_photo(&mut self, image: &LabelledImage, colour: ColourImage) -> Result<(), TeachError> {
        image.check_size(&colour)?;
        let marks = image.labels.iter().map(|label| Mark {
            class: labels::class_index(&mut self.classes, &label.class),
            rect: label.rect,
            clear: true,
        });
        self.examples.push(Example { colour, depth: DepthImage::default(), marks: marks.collect() });
        Ok(())
    }

    pub fn check_limits(&self) -> Result<(), TeachError> {
        match (self.classes.len(), self.model.parts.len()) {
            (classes, _) if classes > MAX_CLASSES => Err(TeachError::TooManyClasses(classes)),
            (_, parts) if parts > MAX_PARTS => Err(TeachError::TooManyParts(parts)),
            _ => Ok(()),
        }
    }

    /// A pack, whose detector trains for `share` of the effort that the settings ask for.
    pub fn train(&self, share: f64, progress: &mut dyn FnMut(Progress)) -> Pack {
        let Self { examples, classes, focal_px, settings: Settings { effort, seed, .. }, .. } = self;
        let mut training = |share| progress(Progress::Training(share));
        let detector = Detector::train(examples, classes.len(), *focal_px, share * effort, *seed, &mut training);
        Pack { model: Arc::new(self.model.clone()), detector: Arc::new(detector), procedures: Vec::new() }
    }

    /// The machine as one walk-round shows it. Its examples are kept.
    fn survey(&mut self, mut walk: Walk, layout: Option<&Layout>) -> Result<Model, TeachError> {
        let (classes, notes, seed) = (&mut self.classes, &mut self.notes, self.settings.seed);
        let mut parts = lift::lift(&walk, classes, seed, notes);
        if parts.len() < 3 {
            return Err(TeachError::TooFewParts { placed: parts.len(), notes: std::mem::take(notes) });
        }
        let alignment = layout.map(|layout| align::align(layout, &mut parts, seed, notes)).transpose()?.flatten();
        if let Some((layout, alignment)) = layout.zip(alignment.as_ref()) {
            if let Some((pair, row)) =
                (LaidOut { layout, classes, parts: &parts, alignment }).miscounted(&alignment.agreeing)
            {
                let [named, better] = [pair.row, row].map(|row| layout.parts[row].id.clone());
                return Err(TeachError::Miscounted { named, better });
            }
            reconcile::reconcile(layout, alignment, &mut parts, classes, notes);
        }
        if parts.len() > MAX_PARTS {
            return Err(TeachError::TooManyParts(parts.len()));
        }
        let world_from_layout = alignment.map(|alignment| alignment.world_from_layout);
        let drawn_scale = world_from_layout
            .filter(|_| layout.is_some_and(|layout| layout.in_metres))
            .map(|transform| transform.scaling());
        let metres_per_unit = scale::bring_to_metres(&mut walk, &mut parts, drawn_scale, notes);
        let machine_from_world =
            world_from_layout.map(|transform| transform.append_scaling(metres_per_unit).isometry.inverse());

        let ([tracked, all], focal_px) = (self.frames.unwrap_or_default(), walk.camera.focal_px());
        self.frames = Some([tracked + walk.tracked_frames, all + walk.frames]);
        let (model, mut examples) = spread::spread(walk, &parts, &self.classes, machine_from_world);
        // Through another lens, depth would give the parts the wrong sizes.
        if self.focal_px.is_some_and(|first_px| (focal_px / first_px - 1.0).abs() > 0.03) {
            examples.iter_mut().for_each(|example| example.depth.clear());
        }
        self.examples.append(&mut examples);
        self.check_limits().map(|()| model)
    }
}
