//! Bringing a RealSense's four streams onto one clock that never runs backwards.

use std::time::SystemTime;

use realsense_rust::frame::FrameEx;
use realsense_rust::kind::Rs2TimestampDomain;

use crate::device::clock::{self, Timeline};
use crate::sensor::Stamp;

/// A stamp that falls back by less is a frame out of order; by more, the clock has wrapped or been set.
const MIN_JUMP_S: f64 = 0.1;

pub enum Clock {
    /// A camera's stamps are by default the library's estimate of the date, which now and then slips for a second in
    /// one stream alone. So each stream is held against its own arrivals.
    Live([Timeline; 4]),
    /// A bag has no arrivals.
    Recorded(Unwrapper),
}

impl Clock {
    /// When a frame of `stream` was taken, or `None` if it is to be left out.
    pub fn place(&mut self, stream: usize, frame: &impl FrameEx, arrival: Stamp) -> Option<Stamp> {
        let mut stamp = Stamp::from_seconds(frame.timestamp() / 1000.0);
        match self {
            Self::Recorded(unwrapper) => unwrapper.unwrap(stream, stamp),
            Self::Live(timelines) => {
                let is_date = frame.timestamp_domain() != Rs2TimestampDomain::HardwareClock;
                if let Some(date) = SystemTime::UNIX_EPOCH.elapsed().ok().filter(|_| is_date) {
                    stamp.nanos = stamp.nanos.saturating_sub(date.as_nanos() as i64 - clock::now().nanos);
                }
                Some(timelines[stream].place(stamp, arrival))
            }
        }
    }
}

/// The streams' shared clock, with its backward jumps taken out.
#[derive(Default)]
pub struct Unwrapper {
    /// What the latest jump took away.
    correction_nanos: i64,
    streams: [Option<Track>; 4],
}

#[derive(Clone, Copy)]
struct Track {
    last: Stamp,
    step_nanos: i64,
    correction_nanos: i64,
}

impl Unwrapper {
    /// `None` for a frame that repeats or is out of order.
    fn unwrap(&mut self, stream: usize, stored: Stamp) -> Option<Stamp> {
        let corrected = |by: i64| Stamp { nanos: stored.nanos.saturating_add(by) };
        let Some(track) = &mut self.streams[stream] else {
            let correction_nanos = self.correction_nanos;
            let track = Track { last: corrected(correction_nanos), step_nanos: 1000, correction_nanos };
            return Some(self.streams[stream].insert(track).last);
        };
        if corrected(track.correction_nanos).seconds_since(track.last) < -MIN_JUMP_S {
            // The first stream to jump measures the jump for all, which keeps them in step.
            if track.correction_nanos == self.correction_nanos {
                self.correction_nanos = track.last.nanos.saturating_add(track.step_nanos).saturating_sub(stored.nanos);
            }
            track.correction_nanos = self.correction_nanos;
        }
        let stamp = Some(corrected(track.correction_nanos)).filter(|stamp| *stamp > track.last)?;
        (track.step_nanos, track.last) = (stamp.nanos.saturating_sub(track.last.nanos), stamp);
        Some(stamp)
    }
}
