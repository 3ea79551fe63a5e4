//! The one place where the job changes. An action is on the disk before anyone is told of it.

use std::sync::Arc;
use std::time::Duration;

use time::OffsetDateTime;

use super::catalogue::Catalogue;
use super::hub::Snapshot;
use super::messages::{Command, JobView, Order};
use crate::formats::{self, JobStore, StoredJob, small_jpeg};
use crate::job::{Action, Actor, Event, Heading, Job, Refusal, Sight, Tracking};
use crate::machine::Status;
use crate::pipeline::State;

/// An older frame says nothing of what is before the wearer now.
const RECENT: Duration = Duration::from_millis(500);
/// Large enough to read a rating plate from.
const PHOTO_SIDE_PX: usize = 1920;
const PHOTO_QUALITY: u8 = 85;

pub(super) struct Desk {
    pub store: JobStore,
    current: Option<StoredJob>,
    /// After a restart, until the wearer says that this is still the same asset.
    paused: bool,
    /// The unit on which this step's removals have been seen in place. The camera must see them go from that one.
    seen_in_place: Option<(usize, u32)>,
}

impl Desk {
    pub fn new(store: JobStore, catalogue: &Catalogue) -> Result<Self, formats::Error> {
        let mut open = Vec::new();
        for subject in &catalogue.subjects {
            open.extend(store.newest_with(&subject.pack_version)?.filter(|stored| stored.job.is_open()));
        }
        let current = open.into_iter().max_by_key(|stored| stored.number);
        let newest = store.numbers()?.last().and_then(|&number| store.load(number).ok());
        if let Some(left) = newest.filter(|newest| current.is_none() && newest.job.is_open()) {
            log::warn!("job {} is unfinished; to resume it, run pack version {}", left.number, left.job.pack_version());
        }
        Ok(Self { store, paused: current.is_some(), current, seen_in_place: None })
    }

    pub fn turn(&self) -> u32 {
        self.current.as_ref().map_or(0, |stored| stored.turn)
    }

    pub fn view(&self, catalogue: &Catalogue) -> JobView {
        self.current.as_ref().map_or_else(JobView::none, |stored| JobView::of(stored, self.paused, catalogue))
    }

    pub fn obey(
        &mut self,
        command: Command,
        actor: Actor,
        seen: Option<&Snapshot>,
        catalogue: &Catalogue,
    ) -> Result<(), Refusal> {
        if command.turn != self.turn() {
            return Err("the job has moved on; look at the step again".into());
        }
        let (seen, headset_unix_ms) = (seen.filter(|seen| is_recent(seen)), command.headset_unix_ms);
        match command.order {
            Order::Start { procedure, heading } => self.start(
                catalogue,
                procedure,
                heading,
                Event { headset_unix_ms, ..self.event(Action::Start, actor, seen) },
            ),
            Order::Act(action) => self.record(Event { headset_unix_ms, ..self.event(action, actor, seen) }, seen),
        }
    }

    /// Confirms the step, if it allows that, once its removals have been seen in place and then gone.
    pub fn watch_removal(&mut self, seen: Option<&Snapshot>) -> Result<(), Refusal> {
        let job = self.current.as_ref().map(|stored| &stored.job).filter(|job| !job.names_hidden());
        let Some((step, seen)) = job.and_then(Job::step).zip(seen.filter(|seen| is_recent(seen))) else {
            return Ok(());
        };
        let all_are = |status| {
            step.removes.iter().all(|tag| seen.parts.iter().any(|part| *part.id == **tag && part.status == status))
        };
        self.seen_in_place = seen.unit.filter(|_| all_are(Status::Present)).or(self.seen_in_place);
        if !(self.seen_in_place == seen.unit && all_are(Status::Missing)) {
            return Ok(());
        }
        self.seen_in_place = None;
        let confirm = Action::Confirm { reading: None, attested: false, reason: None };
        self.record(self.event(confirm, Actor::Camera, Some(seen)), Some(seen))
    }

    fn start(
        &mut self,
        catalogue: &Catalogue,
        procedure: usize,
        heading: Heading,
        start: Event,
    ) -> Result<(), Refusal> {
        if self.current.as_ref().is_some_and(|stored| stored.job.is_open()) {
            return Err("a job is under way; sign or abandon it first".into());
        }
        let (pack, procedure) = catalogue.procedures.get(procedure).ok_or("the pack has no such procedure")?;
        let job = Job::new(Arc::clone(procedure), catalogue.subjects[*pack].pack_version.clone(), heading)?;
        self.current = Some(self.store.begin(job, start).map_err(unsaved)?);
        self.seen_in_place = None;
        Ok(())
    }

    fn record(&mut self, event: Event, seen: Option<&Snapshot>) -> Result<(), Refusal> {
        let stored = self.current.as_mut().ok_or("no job is under way; start one first")?;
        if self.paused && !matches!(event.action, Action::Resume | Action::Abandon { .. }) {
            return Err("check the asset tag, then resume the job".into());
        }
        stored.job.check(&event.action, event.actor)?;
        let wants_photo = matches!(event.action, Action::Photo | Action::WrongPart) || event.actor == Actor::Camera;
        let photo =
            seen.filter(|_| wants_photo).and_then(|seen| small_jpeg(&seen.colour, PHOTO_SIDE_PX, PHOTO_QUALITY).ok());
        if event.action == Action::Photo && photo.is_none() {
            return Err("the camera gives no picture; check its cable".into());
        }
        let step_before = stored.job.step_index();
        self.store.append(stored, event, photo.as_deref()).map_err(unsaved)?;
        self.paused = false;
        self.seen_in_place.take_if(|_| stored.job.step_index() != step_before || stored.job.names_hidden());
        Ok(())
    }

    fn event(&self, action: Action, actor: Actor, seen: Option<&Snapshot>) -> Event {
        let unix_ms = (OffsetDateTime::now_utc().unix_timestamp_nanos() / 1_000_000) as i64;
        Event {
            action,
            actor,
            unix_ms,
            headset_unix_ms: None,
            sight: seen.map(|seen| self.sight(seen)).unwrap_or_default(),
        }
    }

    fn sight(&self, seen: &Snapshot) -> Sight {
        let job = self.current.as_ref().map(|stored| &stored.job);
        let tracking = match seen.state {
            State::Lost => Tracking::Lost,
            State::Searching => Tracking::Searching,
            State::Ambiguous => Tracking::Ambiguous,
            State::Locked if job.is_some_and(Job::names_hidden) => Tracking::Hidden,
            State::Locked => Tracking::Locked,
        };
        let step = job.and_then(Job::step);
        let parts = seen.parts.iter().filter(|part| step.is_some_and(|step| step.tags().any(|tag| *tag == *part.id)));
        Sight { tracking, parts: parts.map(|part| (part.id.to_string(), part.status)).collect() }
    }
}

fn is_recent(seen: &Snapshot) -> bool {
    seen.colour.width() > 0 && seen.outgoing.as_ref().is_some_and(|outgoing| outgoing.published.elapsed() < RECENT)
}

fn unsaved(error: formats::Error) -> Refusal {
    log::error!("{error}");
    "that was not saved; check that the board's storage isn't full or read-only, and try again".into()
}
