//! Work that takes longer than an answer may: searching, training and replaying.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use serde::Serialize;

use super::Refusal;
use super::layouts::{Vetted, vetted_layout};
use super::studio::{Studio, lessons};
use super::takes::take;
use crate::formats::{self, Project};
use crate::pipeline::{self, Overlay};
use crate::teach::{self, Material, Progress, Rehearsal, WalkRound};

/// More lines would cover the picture.
const MAX_NOTICED: usize = 5;

/// The one long task that may be under way.
#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Task {
    stage: &'static str,
    percent: u8,
}

/// What the pack made of each frame of a recording.
pub(super) struct Replay {
    pub rehearsal: Rehearsal,
    pub overlays: Vec<Overlay>,
    /// The key of the pack that it was made with.
    pub pack: u64,
}

/// Runs `work` on a new thread, and then `finish`, even after a panic: the page must not wait for ever.
pub(super) fn in_background<T>(
    studio: Arc<Studio>,
    work: impl FnOnce(&Arc<Studio>) -> Result<T, Refusal> + Send + 'static,
    finish: impl FnOnce(&Arc<Studio>, Result<T, Refusal>) + Send + 'static,
) {
    thread::spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&studio)));
        finish(
            &studio,
            outcome.unwrap_or_else(|_| Err("partsight failed; its terminal says where. Your work is saved".into())),
        );
    });
}

impl Studio {
    /// `work` gives what to tell the engineer at its end.
    fn start_task(
        self: &Arc<Self>,
        stage: &'static str,
        work: impl FnOnce(&Arc<Self>) -> Result<Option<String>, Refusal> + Send + 'static,
    ) -> Result<(), Refusal> {
        let mut desk = self.desk();
        if let Some(task) = &desk.task {
            return Err(format!("{} is under way; wait for it to finish", task.stage).into());
        }
        (desk.task, desk.notice) = (Some(Task { stage, percent: 0 }), None);
        self.announce();
        in_background(Arc::clone(self), work, |studio, outcome| {
            studio.notify(outcome);
            studio.show(|desk| desk.task = None);
        });
        Ok(())
    }

    fn report(&self, stage: &'static str, share: f64) {
        let task = Some(Task { stage, percent: (100.0 * share) as u8 });
        if std::mem::replace(&mut self.desk().task, task.clone()) != task {
            self.announce();
        }
    }

    /// Proposes the look-alikes of a kind's parts, whatever else is under way.
    pub fn search(self: &Arc<Self>, id: u64, class: String) {
        self.start_search(move |studio| {
            let survey = studio.desk().footage(id)?.survey()?;
            let labelling = Arc::clone(&take(&studio.desk().project, id)?.labelling);
            let found = labelling.look_alikes(&survey, &class);
            studio.label(None, id, |labelling, _| {
                // The box may have been undone meanwhile.
                let is_wanted = labelling
                    .parts()
                    .iter()
                    .any(|part| part.proposal.is_none() && part.class.to_lowercase() == class.to_lowercase());
                Ok(is_wanted.then(|| labelling.offer(found)))
            })
        });
    }

    pub fn start_search<T>(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) -> Result<T, Refusal> + Send + 'static) {
        self.show(|desk| desk.searches += 1);
        in_background(Arc::clone(self), work, |studio, outcome| {
            if let Err(refusal) = outcome {
                studio.notify(Err(refusal));
            }
            studio.show(|desk| desk.searches -= 1);
        });
    }

    pub fn find_more(self: &Arc<Self>, id: u64) -> Result<(), Refusal> {
        const STAGE: &str = "Looking for more parts";
        let survey = self.desk().footage(id)?.survey()?;
        let labelling = Arc::clone(&take(&self.desk().project, id)?.labelling);
        self.start_task(STAGE, move |studio| {
            let found = labelling.detect_more(&survey, &mut |share| studio.report(STAGE, share));
            let count = studio.label(Some("finding more".into()), id, |labelling, _| Ok(labelling.offer(found)))?;
            Ok(Some(if count == 0 { "No more were found.".into() } else { format!("Found {count} more.") }))
        })
    }

    /// Labels a recording with the names that the pack gives it.
    pub fn recognise(self: &Arc<Self>, id: u64) -> Result<(), Refusal> {
        const STAGE: &str = "Finding the pack's parts";
        let (trained, footage) = (self.trained()?, self.desk().footage(id)?);
        footage.survey()?;
        self.start_task(STAGE, move |studio| {
            let mut source = formats::open_recording(&footage.path)?;
            let images = teach::recognise(&trained.pack, source.as_mut(), studio.teaching.tracking, &mut |share| {
                studio.report(STAGE, share)
            })?;
            if images.is_empty() {
                return Err("the pack names nothing in this recording; is it of the same type of machine?".into());
            }
            studio.label(Some("naming from the pack".into()), id, |labelling, survey| {
                let notes = labelling.import(survey, &images)?;
                let notes = String::from_iter(notes.iter().take(MAX_NOTICED).map(|note| format!("\n{note}")));
                Ok(Some(format!(
                    "Found {} of the pack's parts.{notes}",
                    labelling.parts().iter().filter(|part| part.name.is_some()).count()
                )))
            })
        })
    }

    pub fn train(self: &Arc<Self>) -> Result<(), Refusal> {
        let project = self.desk().project.clone();
        let vetted = vetted_layout(&project)?;
        self.start_task("Tracking the walk-round", move |studio| studio.teach(&project, vetted).map(|()| None))
    }

    fn teach(self: &Arc<Self>, project: &Project, Vetted { layout, mut notes }: Vetted) -> Result<(), Refusal> {
        let mut walks = Vec::new();
        for take in lessons(project) {
            let footage = self.desk().footage(take.id)?;
            walks.push((formats::open_recording(&footage.path)?, take.labelling.export(&*footage.survey()?)));
        }
        // The first one's labels make the pack that names the parts in those without any.
        walks.sort_by_key(|(_, labels)| labels.is_empty());
        let camera =
            walks.first().ok_or("there is no walk-round to teach from; add one under Scan")?.0.camera().clone();
        let walks = walks.iter_mut().map(|(source, labels)| WalkRound { source: source.as_mut(), labels }).collect();
        let material = Material { walks, photos: Vec::new(), layout: layout.as_ref() };
        let (pack, report) = teach::teach(material, self.teaching, &mut |progress| match progress {
            Progress::Tracking(share) => self.report("Tracking the walk-round", share),
            Progress::Training(share) => self.report("Training the detector", share),
        })?;
        self.report("Checking the pack", 0.0);
        notes.extend(report.notes.iter().map(ToString::to_string));
        self.adopt_pack(pack, &camera, Some(project.edition), notes)
    }

    pub fn replay(self: &Arc<Self>, id: u64) -> Result<(), Refusal> {
        const STAGE: &str = "Replaying";
        let (trained, footage) = (self.trained()?, self.desk().footage(id)?);
        self.start_task(STAGE, move |studio| {
            let (mut source, count, mut overlays) =
                (formats::open_recording(&footage.path)?, footage.frames()?.count, Vec::new());
            let rehearsal = teach::rehearse(&trained.pack, source.as_mut(), studio.running(), &mut |_, overlay| {
                overlays.push(overlay.clone());
                studio.report(STAGE, overlays.len() as f64 / count as f64);
            })?;
            studio.desk().replays.insert(id, Arc::new(Replay { rehearsal, overlays, pack: trained.taught.key }));
            Ok(None)
        })
    }

    pub fn running(&self) -> pipeline::Settings {
        pipeline::Settings { tracking: self.teaching.tracking, seed: self.teaching.seed, ..Default::default() }
    }
}
