//! Qualifying a board: a recording is paced through the live threads, as it is and with faults, and each of these
//! trials is judged against budgets and against a reference run's names.

mod fault;
mod laps;
mod reference;
mod report;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use fault::{Fault, Faulty};
pub use laps::Laps;
use reference::Comparison;
pub use reference::Reference;
use report::Bound::{AtLeast, AtMost};
pub use report::{Check, Trial, write_junit};

use super::{Board, LiveStats, Sink, Stats, live};
use crate::pipeline::{Overlay, Pipeline, State};
use crate::sensor::{Source, SourceError, Stamp};

/// A camera's driver holds about three frames; a reader that is later than this would have lost one.
const MAX_BEHIND_MS: f64 = 100.0;
/// Any longer, and names stay up while the head turns away from their parts.
const MAX_UNNOTICED_STALL_MS: f64 = 500.0;
/// The allocator's own slack.
const MAX_GROWTH_MB: f64 = 2.0;

/// The limits that depend on the board and the job.
#[derive(Clone, Copy, Debug)]
pub struct Budgets {
    /// For the 99th percentile, from a decoded frame to its overlay.
    pub latency_ms: f64,
    /// Frames that the loop may miss in one trial.
    pub drops: u32,
    /// For the process's resident memory.
    pub memory_mb: f64,
    /// The share of the reference's names that must be shown, from 0 to 1.
    pub named: f64,
    /// From the end of a fault until the names are back.
    pub recovery_s: f64,
}

/// What every trial shares.
pub struct Qualifier<'a> {
    /// The profile to run with.
    pub board: &'a Board,
    /// The limits.
    pub budgets: Budgets,
    /// What a good run of the recording shows.
    pub reference: &'a Reference,
    /// Abandons the trial.
    pub stop: &'a AtomicBool,
}

impl Qualifier<'_> {
    /// Plays the recording once, with `fault` if there is one.
    pub fn play(
        &self,
        source: Box<dyn Source + Send>,
        pipeline: Pipeline,
        fault: Option<Fault>,
    ) -> Result<Trial, SourceError> {
        let (start, window) = (Instant::now(), self.reference.fault_window());
        let source = match fault {
            Some(fault) => Box::new(Faulty::new(source, fault, window.clone())),
            None => source,
        };
        let (mut names, mut stall) = (Comparison::new(self.reference, window.end), StallTimer::default());
        let judge = Sink::overlays("judge", |overlay| {
            stall.add(overlay, &window);
            names.add(fault::recorded_stamp(overlay.stamp, &window, fault), overlay);
            Ok(())
        });
        let (stats, live) = self.run(source, pipeline, vec![judge])?;
        if 2 * names.frames < stats.frames {
            return Err("the reference lacks most of this recording's frames; make it with `run --overlays`".into());
        }

        let mut checks = self.costs(&stats, &live);
        if self.reference.has_names() {
            checks.push(Check::new("wrong names", Some(names.wrong as f64), AtMost(0.0), ""));
            if fault.is_none() {
                let least = AtLeast(100.0 * self.budgets.named);
                checks.push(Check::new("names shown", Some(100.0 * names.shown_share()), least, " %"));
            }
        }
        if fault == Some(Fault::Stall) {
            checks.push(Check::new("lost shown after", stall.noticed_ms, AtMost(MAX_UNNOTICED_STALL_MS), " ms"));
        }
        if fault.is_some() && names.could_recover() {
            checks.push(Check::new("recovered after", names.recovery_s, AtMost(self.budgets.recovery_s), " s"));
        }
        Ok(Trial { name: fault.map_or("steady", Fault::name), duration: start.elapsed(), checks })
    }

    /// Plays a long source, to see the board warm and its memory settled.
    pub fn soak(&self, source: Box<dyn Source + Send>, pipeline: Pipeline) -> Result<Trial, SourceError> {
        let start = Instant::now();
        let (stats, live) = self.run(source, pipeline, Vec::new())?;
        let mut checks = self.costs(&stats, &live);
        checks.push(Check::new("memory growth", live.memory_growth_mb, AtMost(MAX_GROWTH_MB), " MB"));
        checks.extend(live.hottest_c.map(|c| Check::new("temperature", Some(c), AtMost(self.board.hot_c), " °C")));
        Ok(Trial { name: "soak", duration: start.elapsed(), checks })
    }

    fn run(
        &self,
        source: Box<dyn Source + Send>,
        pipeline: Pipeline,
        sinks: Vec<Sink>,
    ) -> Result<(Stats, LiveStats), SourceError> {
        let (mut stats, result) = live(source, pipeline, sinks, self.board, self.stop);
        let live = stats.live.take().unwrap_or_default();
        result.map(|()| (stats, live))
    }

    fn costs(&self, stats: &Stats, live: &LiveStats) -> Vec<Check> {
        vec![
            Check::new("latency p99", Some(live.latency_ms.p99_ms()), AtMost(self.budgets.latency_ms), " ms"),
            Check::new("frames dropped", Some(stats.dropped as f64), AtMost(self.budgets.drops.into()), ""),
            Check::new("replay behind by", Some(live.behind_ms), AtMost(MAX_BEHIND_MS), " ms"),
            Check::new("loop allocations", Some(stats.loop_allocations as f64), AtMost(0.0), ""),
            Check::new("memory", Some(live.memory_mb), AtMost(self.budgets.memory_mb), " MB"),
        ]
    }
}

/// The time from the last overlay before a stall to the first `lost` one in it, as a sink sees them.
#[derive(Default)]
struct StallTimer {
    last_before: Option<Instant>,
    noticed_ms: Option<f64>,
}

impl StallTimer {
    fn add(&mut self, overlay: &Overlay, stall: &Range<Stamp>) {
        if overlay.stamp < stall.start {
            self.last_before = Some(Instant::now());
        } else if overlay.stamp < stall.end && overlay.state == State::Lost && self.noticed_ms.is_none() {
            self.noticed_ms = self.last_before.map(|last| last.elapsed().as_secs_f64() * 1e3);
        }
    }
}
