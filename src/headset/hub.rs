//! What the publisher, the clients and the desk share. Each slot holds only its newest value.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::ws::Utf8Bytes;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::sleep_until;

use super::Role;
use super::catalogue::{Catalogue, Subject};
use super::desk::Desk;
use super::messages::{self, JobView, Request};
use crate::formats::{self, JobStore, small_jpeg};
use crate::image::ColourImage;
use crate::job::{Actor, Refusal};
use crate::pipeline::{ShownPart, State};
use crate::sensor::Camera;

/// An older overlay is neither sent nor, by the page, shown.
pub(super) const FRESH_FOR: Duration = Duration::from_millis(200);
/// Streamed pictures: smooth enough to aim by, at a fraction of one core and of a weak Wi-Fi link.
const PICTURE_PERIOD: Duration = Duration::from_millis(50);
const PICTURE_SIDE_PX: usize = 800;
const PICTURE_QUALITY: u8 = 60;

/// An overlay's message.
#[derive(Clone)]
pub(super) struct Outgoing {
    pub bytes: Bytes,
    pub published: Instant,
}

impl Outgoing {
    /// The newest message in `slot`, unless it is too old to send.
    pub fn take(slot: &mut watch::Receiver<Option<Self>>) -> Option<Bytes> {
        let newest = slot.borrow_and_update().clone()?;
        (newest.published.elapsed() < FRESH_FOR).then_some(newest.bytes)
    }
}

/// A frame, with what was made of it. The picture is empty while the camera is stalled.
#[derive(Default)]
pub(super) struct Snapshot {
    pub colour: ColourImage,
    pub state: State,
    /// The pack and number of the unit that the parts are on.
    pub unit: Option<(usize, u32)>,
    pub parts: Vec<ShownPart>,
    pub outgoing: Option<Outgoing>,
}

impl Snapshot {
    /// The overlay's message with the picture after it, so that the two can't come apart.
    fn with_picture(&self) -> Option<Outgoing> {
        let Outgoing { bytes, published } = self.outgoing.as_ref()?;
        let jpeg = small_jpeg(&self.colour, PICTURE_SIDE_PX, PICTURE_QUALITY).unwrap_or_default();
        Some(Outgoing { bytes: [bytes, jpeg.as_slice()].concat().into(), published: *published })
    }
}

pub(super) struct Hub {
    pub catalogue: Catalogue,
    pub overlays: watch::Sender<Option<Outgoing>>,
    pub overlays_with_pictures: watch::Sender<Option<Outgoing>>,
    pub snapshots: watch::Sender<Option<Arc<Snapshot>>>,
    pub job: watch::Sender<Arc<JobView>>,
    hellos: [Utf8Bytes; 2],
    desk: Mutex<Desk>,
}

impl Hub {
    pub fn new(camera: &Camera, subjects: Vec<Subject>, store: JobStore) -> Result<Self, formats::Error> {
        let catalogue = Catalogue::new(subjects);
        let desk = Desk::new(store, &catalogue)?;
        Ok(Self {
            overlays: watch::Sender::new(None),
            overlays_with_pictures: watch::Sender::new(None),
            snapshots: watch::Sender::new(None),
            job: watch::Sender::new(Arc::new(desk.view(&catalogue))),
            hellos: Role::ALL.map(|role| messages::hello(role, camera, &catalogue)),
            desk: Mutex::new(desk),
            catalogue,
        })
    }

    /// The first two messages of a connection.
    pub fn greeting(&self, role: Role) -> Vec<Utf8Bytes> {
        vec![self.hellos[role as usize].clone(), self.job.borrow().message.clone()]
    }

    /// The messages that answer one from a client. It waits for the disk.
    pub fn answer(&self, message: &[u8], role: Role, actor: Actor) -> Vec<Utf8Bytes> {
        let outcome = match Request::parse(message) {
            Ok(Request::Hello) => return self.greeting(role),
            Ok(Request::Command(_)) if role != Role::Wearer => Err("a viewer can't change the job".into()),
            Ok(Request::Command(command)) => {
                self.at_desk(|desk, seen| desk.obey(command, actor, seen, &self.catalogue))
            }
            Err(refusal) => Err(refusal),
        };
        vec![messages::reply(outcome)]
    }

    /// It is held while the disk is written, so only a thread that may block takes it.
    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at_desk(&self, work: impl FnOnce(&mut Desk, Option<&Snapshot>) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let mut desk = self.desk();
        let (turn, snapshot) = (desk.turn(), self.snapshots.borrow().clone());
        let outcome = work(&mut desk, snapshot.as_deref());
        if desk.turn() != turn {
            self.job.send_replace(Arc::new(desk.view(&self.catalogue)));
        }
        outcome
    }

    /// Encodes each picture once for all who want it, and none while nobody does.
    pub async fn encode_pictures(self: Arc<Self>) {
        let mut snapshots = self.snapshots.subscribe();
        while snapshots.changed().await.is_ok() {
            let wanted = self.overlays_with_pictures.receiver_count() > 0;
            let Some(snapshot) = snapshots.borrow_and_update().clone().filter(|_| wanted) else { continue };
            let next = Instant::now() + PICTURE_PERIOD;
            self.overlays_with_pictures
                .send_replace(spawn_blocking(move || snapshot.with_picture()).await.ok().flatten());
            sleep_until(next.into()).await;
            // A frame that came during the pause is already old.
            snapshots.mark_unchanged();
        }
    }

    /// Lets the desk see frames while the step may be confirmed by the camera.
    pub async fn watch_removals(self: Arc<Self>) {
        let mut snapshots = self.snapshots.subscribe();
        while snapshots.changed().await.is_ok() {
            if self.job.borrow().awaits_removal {
                let hub = Arc::clone(&self);
                spawn_blocking(move || hub.at_desk(Desk::watch_removal)).await.ok();
            }
        }
    }
}
