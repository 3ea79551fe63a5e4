//! What a run cost.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::heap_calls;
use super::system::thread_cpu_time;
use crate::pipeline::{FrameLoop, Overlay};
use crate::sensor::{Frame, Source, SourceError};

/// Heap calls in the first frames aren't counted.
const WARM_UP_FRAMES: u64 = 30;
/// Each bin is 1% wider than the last, from a microsecond to over ten minutes.
const BINS: usize = 2048;
const BINS_PER_E: f64 = 100.0;

/// A distribution of durations, in fixed storage however long the run.
#[derive(Clone, Debug)]
pub struct Timing {
    bins: Box<[u64; BINS]>,
    total: Duration,
    longest: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self { bins: Box::new([0; BINS]), total: Duration::ZERO, longest: Duration::ZERO }
    }
}

impl Timing {
    /// Adds one duration.
    pub fn add(&mut self, duration: Duration) {
        let bin = ((duration.as_secs_f64() * 1e6).ln() * BINS_PER_E).ceil() as usize;
        self.bins[bin.min(BINS - 1)] += 1;
        self.total += duration;
        self.longest = self.longest.max(duration);
    }

    /// The mean, or 0 for none.
    pub fn mean_ms(&self) -> f64 {
        self.total.as_secs_f64() * 1e3 / self.bins.iter().sum::<u64>().max(1) as f64
    }

    /// What 99% were no longer than, rounded up by at most 1%.
    pub fn p99_ms(&self) -> f64 {
        let mut allowed_longer = self.bins.iter().sum::<u64>() / 100;
        let bin = self
            .bins
            .iter()
            .rposition(|&count| allowed_longer.checked_sub(count).map(|left| allowed_longer = left).is_none());
        ((bin.unwrap_or(0) as f64 / BINS_PER_E).exp() / 1e3).min(self.max_ms())
    }

    /// The longest.
    pub fn max_ms(&self) -> f64 {
        self.longest.as_secs_f64() * 1e3
    }
}

impl Serialize for Timing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Timing", 3)?;
        fields.serialize_field("mean", &self.mean_ms())?;
        fields.serialize_field("p99", &self.p99_ms())?;
        fields.serialize_field("max", &self.max_ms())?;
        fields.end()
    }
}

/// A run's figures, as `--stats` writes them.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Stats {
    /// Frames that went through the loop.
    pub frames: u64,
    /// Frames that a newer one overtook.
    pub dropped: u64,
    /// From a decoded frame to its overlay.
    pub loop_ms: Timing,
    /// CPU time from a frame's files to its pixels.
    #[serde(serialize_with = "mean_alone")]
    pub decode_ms: Timing,
    /// Heap calls inside the loop, after the first frames.
    pub loop_allocations: u64,
    /// What only a run against the clock has.
    #[serde(flatten)]
    pub live: Option<LiveStats>,
}

/// The figures of a live or paced run.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct LiveStats {
    /// From a decoded frame's arrival until its overlay is in every sink's queue.
    pub latency_ms: Timing,
    /// How often the frames stopped for long enough to show `lost`.
    pub stalls: u64,
    /// The most that reading a recording fell behind its pace.
    pub behind_ms: f64,
    /// How many frames each output was too slow for, if any.
    pub unwritten: BTreeMap<&'static str, u64>,
    /// The most resident memory, sampled twice a second.
    pub memory_mb: f64,
    /// How far memory rose after the first five minutes, if the run was that long.
    pub memory_growth_mb: Option<f64>,
    /// The processor's highest temperature, if it has a sensor.
    pub hottest_c: Option<f64>,
}

fn mean_alone<S: Serializer>(timing: &Timing, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(timing.mean_ms())
}

impl Stats {
    /// Steps the loop, and notes what that cost.
    pub(super) fn step<'a>(&mut self, frame_loop: &'a mut FrameLoop, frame: &Frame) -> &'a Overlay {
        let (calls_before, start) = (heap_calls(), Instant::now());
        let overlay = frame_loop.step(frame);
        self.loop_ms.add(start.elapsed());
        if self.frames >= WARM_UP_FRAMES {
            self.loop_allocations += heap_calls() - calls_before;
        }
        self.frames += 1;
        overlay
    }
}

/// Reads a frame and gives the CPU time that took, or `None` at the end.
pub(super) fn timed_read(source: &mut dyn Source, frame: &mut Frame) -> Result<Option<Duration>, SourceError> {
    let start = thread_cpu_time();
    Ok(source.read(frame)?.then(|| thread_cpu_time().saturating_sub(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_p99_leaves_out_one_in_a_hundred() {
        let mut timing = Timing::default();
        assert_eq!((timing.mean_ms(), timing.p99_ms()), (0.0, 0.0));
        (1..=200).for_each(|ms| timing.add(Duration::from_millis(ms)));
        assert!((198.0..200.0).contains(&timing.p99_ms()));
        assert_eq!((timing.mean_ms(), timing.max_ms()), (100.5, 200.0));
    }
}
