//! Where overlays go. In a live run each sink has its own thread and queue, so a slow one delays nobody else.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::thread::{self, Thread};

use crossbeam::queue::ArrayQueue;

use super::capture::put_imu_first;
use super::supervisor::Vitals;
use crate::pipeline::Overlay;
use crate::sensor::{Frame, ImuSample, MAX_IMU_SAMPLES, SourceError};

/// A third of a second: enough to ride out a memory card's sync, at 1.5 MB a frame.
const QUEUED_FRAMES: usize = 10;
/// Overlays are small, so four seconds of them can wait.
const QUEUED_OVERLAYS: usize = 120;

type Show<'a> = Box<dyn FnMut(&Frame, &Overlay) -> Result<(), SourceError> + Send + 'a>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Newest,
    Frames,
    Overlays,
}

/// A consumer of overlays. Its error ends the run, unless it is [`expendable`](Sink::expendable).
///
/// While the source is stalled, a live run sends a `lost` overlay about three times a second, with a frame whose
/// images are empty.
pub struct Sink<'a> {
    pub(super) name: &'static str,
    kind: Kind,
    duty: Duty<'a>,
}

enum Duty<'a> {
    Vital(Show<'a>),
    /// It borrows nothing, so its thread can be left behind.
    Expendable(Show<'static>),
}

impl Sink<'static> {
    /// A live run goes on without this sink if it fails or hangs, and gives an error only at its end: a full disk
    /// mustn't take the wearer's names away.
    pub fn expendable(self) -> Self {
        let (Duty::Vital(show) | Duty::Expendable(show)) = self.duty;
        Self { duty: Duty::Expendable(show), ..self }
    }
}

impl<'a> Sink<'a> {
    /// For a display: it runs at once, and when it falls behind it skips to the newest frame.
    pub fn newest(
        name: &'static str,
        show: impl FnMut(&Frame, &Overlay) -> Result<(), SourceError> + Send + 'a,
    ) -> Self {
        Self { name, kind: Kind::Newest, duty: Duty::Vital(Box::new(show)) }
    }

    /// For a file of frames: they wait in a queue. Those that don't fit are counted, and their IMU samples come
    /// with the next that does.
    pub fn frames(
        name: &'static str,
        show: impl FnMut(&Frame, &Overlay) -> Result<(), SourceError> + Send + 'a,
    ) -> Self {
        Self { name, kind: Kind::Frames, duty: Duty::Vital(Box::new(show)) }
    }

    /// For a file of overlays alone: they wait in a long queue, and those that don't fit are counted.
    pub fn overlays(name: &'static str, mut show: impl FnMut(&Overlay) -> Result<(), SourceError> + Send + 'a) -> Self {
        Self { name, kind: Kind::Overlays, duty: Duty::Vital(Box::new(move |_, overlay| show(overlay))) }
    }

    /// Calls it on this thread, as a replay does.
    pub fn show(&mut self, frame: &Frame, overlay: &Overlay) -> Result<(), SourceError> {
        match &mut self.duty {
            Duty::Vital(show) => show(frame, overlay),
            Duty::Expendable(show) => show(frame, overlay),
        }
    }

    pub(super) fn into_expendable(self) -> Result<Sink<'static>, Self> {
        match self.duty {
            Duty::Vital(_) => Err(self),
            Duty::Expendable(show) => Ok(Sink { name: self.name, kind: self.kind, duty: Duty::Expendable(show) }),
        }
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.kind == Kind::Newest
    }

    /// The most overlays that it keeps from their pool: a full queue, and the one being shown.
    pub(super) fn held_overlays(&self) -> usize {
        self.kind.queue_length() + 1
    }

    pub(super) fn held_frames(&self) -> usize {
        if self.kind == Kind::Overlays { 0 } else { self.held_overlays() }
    }

    pub(super) fn inbox(&self) -> Arc<Inbox> {
        let (parcels, imu) = (ArrayQueue::new(self.kind.queue_length()), ArrayQueue::new(4 * MAX_IMU_SAMPLES));
        Arc::new(Inbox { name: self.name, kind: self.kind, parcels, imu })
    }

    /// Shows what arrives, until the loop has ended and the queue is empty.
    pub(super) fn serve(mut self, inbox: &Inbox, vitals: &Vitals) -> Result<(), SourceError> {
        let no_frame = Frame::default();
        loop {
            let is_last_round = vitals.loop_has_ended.load(Acquire);
            while let Some(parcel) = inbox.parcels.pop() {
                let frame = parcel.frame.as_deref().unwrap_or(&no_frame);
                if parcel.missed_imu == 0 {
                    self.show(frame, &parcel.overlay)?;
                } else {
                    let mut frame = frame.clone();
                    put_imu_first(&mut frame, &Vec::from_iter((0..parcel.missed_imu).filter_map(|_| inbox.imu.pop())));
                    self.show(&frame, &parcel.overlay)?;
                }
            }
            if is_last_round {
                return Ok(());
            }
            thread::park();
        }
    }
}

impl Kind {
    fn queue_length(self) -> usize {
        match self {
            Self::Newest => 1,
            Self::Frames => QUEUED_FRAMES,
            Self::Overlays => QUEUED_OVERLAYS,
        }
    }
}

struct Parcel {
    frame: Option<Arc<Frame>>,
    overlay: Arc<Overlay>,
    /// How many of the inbox's IMU samples belong before this frame's.
    missed_imu: usize,
}

/// The queues between the loop and one sink.
pub(super) struct Inbox {
    name: &'static str,
    kind: Kind,
    parcels: ArrayQueue<Parcel>,
    /// The samples of frames that didn't fit.
    imu: ArrayQueue<ImuSample>,
}

/// The loop's end of an [`Inbox`]. It never waits or allocates.
pub(super) struct Outlet {
    inbox: Arc<Inbox>,
    thread: Thread,
    missed: u64,
    missed_imu: usize,
}

impl Outlet {
    pub fn new(inbox: Arc<Inbox>, thread: Thread) -> Self {
        Self { inbox, thread, missed: 0, missed_imu: 0 }
    }

    pub fn post(&mut self, frame: Option<&Arc<Frame>>, overlay: &Arc<Overlay>) {
        let Inbox { kind, parcels, imu, .. } = &*self.inbox;
        let frame = frame.filter(|_| *kind != Kind::Overlays);
        let missed_imu = frame.map_or(0, |_| self.missed_imu);
        let parcel = Parcel { frame: frame.cloned(), overlay: Arc::clone(overlay), missed_imu };
        if *kind == Kind::Newest {
            parcels.force_push(parcel);
        } else if parcels.push(parcel).is_ok() {
            self.missed_imu -= missed_imu;
        } else {
            self.missed += 1;
            let samples = frame.into_iter().flat_map(|frame| &frame.imu);
            self.missed_imu += samples.filter(|&&sample| imu.push(sample).is_ok()).count();
        }
    }

    pub fn wake(&self) {
        self.thread.unpark();
    }

    /// The sink's name and how many frames it missed, if it missed any.
    pub fn losses(&self) -> Option<(&'static str, u64)> {
        (self.missed > 0).then_some((self.inbox.name, self.missed))
    }
}
