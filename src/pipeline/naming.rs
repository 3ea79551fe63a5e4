//! The loop's side of naming: calling for looks, and drawing the verdicts.

use std::sync::Arc;

use super::errand::{Errand, Worker};
use super::looker::{LookJob, Looker, Verdicts};
use super::pace::Pace;
use super::{KnownMachine, Overlay, Settings, ShownMachine, ShownPart, State};
use crate::geometry::Isometry;
use crate::machine::{Judgement, Model, Verdict};
use crate::pool::Pool;
use crate::sensor::{Camera, Frame, Stamp};
use crate::slam::{Anchors, Pose, Tracker};

/// On a board too busy to check the names, they go.
const MAX_VERDICT_AGE_S: f64 = 2.0;

pub(super) struct Naming {
    camera: Camera,
    types: Vec<(Arc<str>, Arc<Model>)>,
    jobs: Pool<LookJob>,
    errand: Errand<Arc<LookJob>, Option<Arc<Verdicts>>>,
    /// The latest, with the stamp of their frame.
    verdicts: Option<(Arc<Verdicts>, Stamp)>,
    pace: Pace,
    last_look: Stamp,
    lost_since_look: bool,
}

impl Naming {
    pub fn new(
        camera: &Camera,
        machines: Vec<KnownMachine>,
        settings: Settings,
        workers: &mut Vec<Box<dyn Worker>>,
    ) -> Self {
        let types = machines.iter().map(|machine| (Arc::clone(&machine.name), Arc::clone(&machine.model))).collect();
        let mut looker = Looker::new(camera, machines, settings);
        Self {
            camera: camera.clone(),
            types,
            jobs: Pool::new(1, || LookJob::new(camera)),
            errand: Errand::new("name", workers, move |job: &Arc<LookJob>| looker.step(job)),
            verdicts: None,
            pace: Pace::default(),
            last_look: Stamp::default(),
            lost_since_look: false,
        }
    }

    /// Adds the machines to the `overlay` of a tracked frame.
    pub fn step(&mut self, frame: &Frame, pose: &Pose, tracker: &Tracker, overlay: &mut Overlay) {
        if let Some(verdicts) = self.errand.collect(frame.stamp) {
            self.verdicts = verdicts.filter(|_| !self.lost_since_look).map(|verdicts| (verdicts, self.last_look));
            if self.verdicts.as_ref().is_none_or(|(verdicts, _)| verdicts.are_news) {
                self.pace.stir();
            }
        }
        self.verdicts.take_if(|(_, looked)| frame.stamp.seconds_since(*looked).abs() > MAX_VERDICT_AGE_S);
        for (pack, judgements) in self.verdicts.iter().flat_map(|(verdicts, _)| verdicts.by_pack.iter().enumerate()) {
            judgements.iter().for_each(|judgement| self.draw(pack, judgement, pose, tracker.anchors(), overlay));
        }
        // Parts in doubt need the whole picture searched, though another unit's are named.
        let names_shown = overlay.state == State::Locked && overlay.candidates.is_empty();
        if !(0.0..self.pace.period_s(frame.stamp, pose, names_shown))
            .contains(&frame.stamp.seconds_since(self.last_look))
        {
            self.errand.offer(frame.stamp, || {
                (self.last_look, self.lost_since_look) = (frame.stamp, false);
                self.jobs.fill(|job| job.fill(frame, pose, tracker, names_shown))
            });
        }
    }

    /// Recovering from a loss is when a tracker slips onto a look-alike row, so no earlier verdict is drawn again.
    pub fn lose(&mut self) {
        (self.verdicts, self.lost_since_look) = (None, true);
        self.pace.stir();
    }

    fn draw(&self, pack: usize, judgement: &Judgement, pose: &Pose, anchors: &Anchors, overlay: &mut Overlay) {
        let ((name, model), Judgement { unit, verdict, .. }) = (&self.types[pack], judgement);
        let (Verdict::Locked(placement) | Verdict::Ambiguous { guess: placement, .. }) = verdict else { return };
        let Some(scaled) = placement.camera_from_machine(pose, anchors) else { return };
        let camera_from_machine = Isometry::from_parts(
            (scaled.isometry.translation.vector / scaled.scaling()).into(),
            scaled.isometry.rotation,
        );
        let mut in_view = placement.in_view(model, &self.camera, &scaled).peekable();
        let is_in_view = in_view.peek().is_some();
        if is_in_view && !placement.is_trusted_at(pose) {
            return;
        }
        if let Verdict::Ambiguous { deciding_place, .. } = verdict {
            if overlay.state == State::Searching {
                overlay.state = State::Ambiguous;
            }
            overlay.candidates.extend(in_view.map(|(_, rect)| rect));
            if is_in_view || overlay.state == State::Ambiguous {
                let place = deciding_place.map(|place| camera_from_machine * place);
                overlay.look_towards_in_camera = overlay.look_towards_in_camera.or(place);
            }
            return;
        }
        overlay.state = State::Locked;
        let (machine, first_part) = (overlay.machines.len(), overlay.parts.len());
        overlay.parts.extend(in_view.filter_map(|(placed, rect)| {
            let part = &model.parts[placed.part];
            Some(ShownPart {
                machine,
                id: part.id.clone()?,
                class: Arc::clone(&model.classes[part.class].name),
                rect,
                centre_in_camera: camera_from_machine * placed.shape.centre,
                status: placed.status,
            })
        }));
        let rect = overlay.parts[first_part..].iter().map(|part| part.rect).reduce(|hull, rect| hull.hull(&rect));
        overlay.machines.push(ShownMachine { pack, name: Arc::clone(name), unit: *unit, rect, camera_from_machine });
    }
}
