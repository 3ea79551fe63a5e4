//! The loop's thread. It waits for a frame and for nothing else, and it neither allocates nor logs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError};

use super::capture::Arrival;
use super::heap_calls;
use super::sink::Outlet;
use super::stats::{LiveStats, Stats};
use super::supervisor::Vitals;
use crate::pipeline::{FrameLoop, Overlay, State};
use crate::pool::Pool;
use crate::sensor::{Frame, Stamp};

/// With no frame for this long, the names come off. It is longer than a 5 Hz camera's interval, and leaves a display
/// time to show it within half a second.
const STALLED_AFTER: Duration = Duration::from_millis(350);

/// Whom the loop tells of each overlay.
pub(super) struct Audience {
    overlays: Pool<Overlay>,
    outlets: Vec<Outlet>,
    workers: Vec<Thread>,
}

impl Audience {
    /// The sinks behind `outlets` keep up to `held_overlays` between them.
    pub fn new(frame_loop: &FrameLoop, held_overlays: usize, outlets: Vec<Outlet>, workers: Vec<Thread>) -> Self {
        let overlays = Pool::new(held_overlays + 1, || frame_loop.overlay().empty_like());
        Self { overlays, outlets, workers }
    }

    fn post(&mut self, frame: Option<&Arc<Frame>>, overlay: &Overlay) {
        if let Some(shared) = self.overlays.fill(|slot| slot.copy_from(overlay)) {
            self.outlets.iter_mut().for_each(|outlet| outlet.post(frame, &shared));
        }
    }

    fn wake(&self) {
        self.outlets.iter().for_each(Outlet::wake);
        self.workers.iter().for_each(Thread::unpark);
    }
}

/// Steps `frame_loop` with each arrival, until the capture thread or the run ends. A camera that has yet to give
/// its first frame counts as stalled; a recording doesn't.
pub(super) fn run(
    mut frame_loop: FrameLoop,
    arrivals: &Receiver<Arrival>,
    mut audience: Audience,
    is_camera: bool,
    vitals: &Vitals,
) -> (Stats, LiveStats) {
    let (mut stats, mut live) = (Stats::default(), LiveStats::default());
    let (mut last, mut is_stalled) = (None::<(Stamp, Instant)>, true);
    while !vitals.is_ending.load(Relaxed) {
        match arrivals.recv_timeout(STALLED_AFTER) {
            Ok(Arrival { frame, at }) => {
                let overlay = stats.step(&mut frame_loop, &frame);
                let calls_before = heap_calls();
                audience.post(Some(&frame), overlay);
                live.latency_ms.add(at.elapsed());
                (last, is_stalled) = (Some((frame.stamp, at)), false);
                drop(frame);
                stats.loop_allocations += heap_calls() - calls_before;
            }
            Err(RecvTimeoutError::Timeout) if is_camera || last.is_some() => {
                live.stalls += u64::from(!std::mem::replace(&mut is_stalled, true));
                let nanos = last.map_or(0, |(stamp, at)| stamp.nanos.saturating_add(at.elapsed().as_nanos() as i64));
                audience.post(None, &Overlay { stamp: Stamp { nanos }, state: State::Lost, ..Overlay::default() });
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        audience.wake();
        vitals.loop_beats.fetch_add(1, Relaxed);
    }
    live.unwritten = audience.outlets.iter().filter_map(Outlet::losses).collect();
    (stats, live)
}
