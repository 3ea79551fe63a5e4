//! The one place where the project changes. A change is on the disk before anyone is told of it.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::UNIX_EPOCH;

use tokio::sync::watch;

use super::filming::Film;
use super::packs::Trained;
use super::takes::Footage;
use super::tasks::{Replay, Task};
use super::{Player, Refusal, Setup};
use crate::formats::{self, Project, Purpose, Take, WorkFolder};
use crate::headset::hub::Hub;
use crate::sensor::Source;
use crate::teach;
use crate::teach::labelling::LayoutFit;

/// Far more than anyone undoes.
const MAX_UNDOS: usize = 200;

pub(super) struct Studio {
    pub folder: WorkFolder,
    pub teaching: teach::Settings,
    pub max_recording_bytes: u64,
    pub player: Player,
    pub camera: Option<Arc<Mutex<Box<dyn Source + Send>>>>,
    pub filming: Errand,
    pub trial: Errand,
    /// What the headset's page is served from, during a trial.
    pub hub: watch::Sender<Option<Arc<Hub>>>,
    /// Rises with anything that the page shows.
    pub revision: watch::Sender<u64>,
    serial: AtomicU64,
    desk: Mutex<Desk>,
}

#[derive(Default)]
pub(super) struct Desk {
    pub project: Project,
    pub trained: Option<Arc<Trained>>,
    pub undos: VecDeque<(Edit, Project)>,
    pub redos: VecDeque<(Edit, Project)>,
    /// By [`Take::id`], as are the next two.
    pub footage: HashMap<u64, Arc<Footage>>,
    pub replays: HashMap<u64, Arc<Replay>>,
    /// Emptied when the labels or the layout change.
    pub fits: HashMap<u64, Result<Arc<LayoutFit>, Refusal>>,
    pub task: Option<Task>,
    /// How the last task or recording ended, if there is something to say.
    pub notice: Option<Notice>,
    /// How many searches for proposals are under way.
    pub searches: usize,
    pub film: Option<Film>,
}

#[derive(Clone, serde::Serialize)]
pub(super) struct Notice {
    pub id: u64,
    pub text: String,
    pub is_failure: bool,
}

/// One step of undoing.
#[derive(Clone, PartialEq)]
pub(super) struct Edit {
    /// Follows "Undo".
    pub what: &'static str,
    /// Successive edits of one field are undone together.
    pub field: Option<String>,
}

impl From<&'static str> for Edit {
    fn from(what: &'static str) -> Self {
        Self { what, field: None }
    }
}

impl Studio {
    pub fn open(setup: Setup) -> Result<Arc<Self>, formats::Error> {
        let Setup { folder, camera, teaching, max_recording_bytes, player, .. } = setup;
        let (project, taught) = folder.load()?;
        // A pack can be trained again, so its loss must not lock the labels away.
        let loaded = taught.map(|taught| Trained::load(&folder, taught).map(Arc::new)).transpose();
        let trained = loaded.inspect_err(|error| log::warn!("{error}; train again")).unwrap_or_default();
        // A page that outlives a restart must not take the new state for the one that it has.
        let now_ms = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64);
        let ids = project.takes.iter().map(|take| take.id).chain([project.edition]);
        let used = ids.chain(trained.as_ref().and_then(|trained| trained.taught.edition)).max().unwrap_or(0);
        let studio = Arc::new(Self {
            folder,
            teaching,
            max_recording_bytes,
            player,
            camera: camera.map(|camera| Arc::new(Mutex::new(camera))),
            filming: Errand::default(),
            trial: Errand::default(),
            hub: watch::Sender::new(None),
            revision: watch::Sender::new(now_ms),
            serial: AtomicU64::new(used + 1),
            desk: Mutex::new(Desk { project, trained, ..Desk::default() }),
        });
        studio.prepare_takes(&mut studio.desk());
        Ok(studio)
    }

    /// It is held while the disk is written, so only a thread that may block takes it.
    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        locked(&self.desk)
    }

    /// A number that neither the project nor its pack has used.
    pub fn serial(&self) -> u64 {
        self.serial.fetch_add(1, Relaxed)
    }

    /// Wakes the pages.
    pub fn announce(&self) {
        self.revision.send_modify(|revision| *revision += 1);
    }

    /// Changes what is shown but not stored.
    pub fn show(&self, change: impl FnOnce(&mut Desk)) {
        change(&mut self.desk());
        self.announce();
    }

    pub fn notify(&self, outcome: Result<Option<String>, Refusal>) {
        let (id, is_failure) = (self.serial(), outcome.is_err());
        let text = outcome.unwrap_or_else(|Refusal(text)| Some(text));
        self.show(|desk| desk.notice = text.map(|text| Notice { id, text, is_failure }));
    }

    /// Makes a change whole or not at all. One that is no `edit` is undone with the edit before it.
    pub fn change<T>(
        self: &Arc<Self>,
        edit: Option<Edit>,
        change: impl FnOnce(&mut Project) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut desk = self.desk();
        let mut project = desk.project.clone();
        let outcome = change(&mut project)?;
        if project == desk.project {
            return Ok(outcome);
        }
        if !teaches_the_same(&project, &desk.project) {
            project.edition = self.serial();
        }
        let before = self.adopt(&mut desk, project)?;
        if let Some(edit) = edit {
            if edit.field.is_none()
                || !desk.redos.is_empty()
                || desk.undos.front().is_none_or(|(last, _)| *last != edit)
            {
                desk.undos.push_front((edit, before));
                desk.undos.truncate(MAX_UNDOS);
            }
            desk.redos.clear();
        }
        Ok(outcome)
    }

    /// Undoes the last edit, or else redoes the last that was undone.
    pub fn retrace(self: &Arc<Self>, is_undo: bool) -> Result<(), Refusal> {
        let mut desk = self.desk();
        let next = if is_undo { desk.undos.front() } else { desk.redos.front() };
        let Some((edit, project)) = next.cloned() else { return Ok(()) };
        let before = self.adopt(&mut desk, project)?;
        let Desk { undos, redos, .. } = &mut *desk;
        let (from, to) = if is_undo { (undos, redos) } else { (redos, undos) };
        from.pop_front();
        to.push_front((edit, before));
        drop(desk);
        self.consult_layout();
        Ok(())
    }

    /// Stores a project, and gives the one before.
    fn adopt(self: &Arc<Self>, desk: &mut Desk, project: Project) -> Result<Project, Refusal> {
        let saved = self.folder.save(&project, desk.trained.as_ref().map(|trained| &trained.taught));
        saved.map_err(|error| format!("that was not saved. {error}"))?;
        let before = std::mem::replace(&mut desk.project, project);
        if (&before.takes, &before.drawing) != (&desk.project.takes, &desk.project.drawing) {
            desk.fits.clear();
        }
        self.prepare_takes(desk);
        self.announce();
        Ok(before)
    }
}

fn teaches_the_same(a: &Project, b: &Project) -> bool {
    let lessons = |project| Vec::from_iter(lessons(project).map(|take| take.id));
    let accepted = |take: &Take| {
        let parts = take.labelling.parts().iter().filter(|part| part.proposal.is_none());
        Vec::from_iter(parts.map(|part| (part.key, part.class.clone(), part.name.clone(), part.shape)))
    };
    let is_same = |(a, b): (&Take, &Take)| Arc::ptr_eq(&a.labelling, &b.labelling) || accepted(a) == accepted(b);
    a.drawing == b.drawing && lessons(a) == lessons(b) && self::lessons(a).zip(self::lessons(b)).all(is_same)
}

/// The recordings that are taught from.
pub(super) fn lessons(project: &Project) -> impl Iterator<Item = &Take> {
    project.takes.iter().filter(|take| take.purpose == Purpose::Teach)
}

/// A thread that panicked has changed nothing by halves: the desk takes only whole projects.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread that runs until it is told to stop, of which there is one at a time.
#[derive(Default)]
pub(super) struct Errand(Mutex<Option<(Arc<AtomicBool>, JoinHandle<()>)>>);

impl Errand {
    /// Ends any earlier run, and only then calls `prepare` for the new one.
    pub fn start<Run: FnOnce(&AtomicBool) + Send + 'static>(
        &self,
        prepare: impl FnOnce() -> Result<Run, Refusal>,
    ) -> Result<(), Refusal> {
        let mut slot = locked(&self.0);
        Self::end_in(&mut slot);
        let (run, stop) = (prepare()?, Arc::new(AtomicBool::new(false)));
        *slot = Some((Arc::clone(&stop), thread::Builder::new().spawn(move || run(&stop))?));
        Ok(())
    }

    /// Returns once the thread has ended.
    pub fn end(&self) {
        Self::end_in(&mut locked(&self.0));
    }

    fn end_in(slot: &mut Option<(Arc<AtomicBool>, JoinHandle<()>)>) {
        if let Some((stop, thread)) = slot.take() {
            stop.store(true, Relaxed);
            thread.join().ok();
        }
    }
}
