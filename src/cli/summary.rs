//! How a run went, in a line or two.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::machine::Status;
use crate::pipeline::{Overlay, State};
use crate::runtime::Stats;

#[derive(Default)]
struct Seen {
    /// The most that were locked at one time.
    units: usize,
    named: BTreeSet<Arc<str>>,
    missing: BTreeSet<Arc<str>>,
}

/// What the wearer was shown, counted.
#[derive(Default)]
pub struct Summary {
    /// Indexed by [`State`].
    frames: [usize; 4],
    /// By the name of the type of machine.
    machines: BTreeMap<Arc<str>, Seen>,
}

impl Summary {
    pub fn add(&mut self, overlay: &Overlay) {
        self.frames[overlay.state as usize] += 1;
        for (index, machine) in overlay.machines.iter().enumerate() {
            let seen = self.machines.entry(Arc::clone(&machine.name)).or_default();
            seen.units = seen.units.max(overlay.machines.iter().filter(|other| other.pack == machine.pack).count());
            for part in overlay.parts.iter().filter(|part| part.machine == index) {
                seen.named.insert(Arc::clone(&part.id));
                seen.missing.extend((part.status == Status::Missing).then(|| Arc::clone(&part.id)));
            }
        }
    }

    /// Leaves out the `lost` overlays of a stall, which belong to none of the run's `frames`.
    pub fn keep_to(&mut self, frames: u64) {
        let stalled = self.frames.iter().sum::<usize>().saturating_sub(frames as usize);
        self.frames[State::Lost as usize] = self.frames[State::Lost as usize].saturating_sub(stalled);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [locked, ambiguous, searching, lost] =
            [State::Locked, State::Ambiguous, State::Searching, State::Lost].map(|state| self.frames[state as usize]);
        let all: usize = self.frames.iter().sum();
        write!(f, "{all} frames: {locked} locked, {ambiguous} ambiguous, {searching} searching, {lost} lost.")?;
        for (name, Seen { units, named, missing }) in &self.machines {
            let count = if *units > 1 { format!(", {units} units") } else { String::new() };
            write!(f, "\nMachine: {name}{count}. Named {} parts.", named.len())?;
            if !missing.is_empty() {
                write!(f, " Missing: {}.", missing.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "))?;
            }
        }
        Ok(())
    }
}

/// Says how a run against the clock kept up, and what it lost.
pub fn report_pace(stats: &Stats) {
    let Some(live) = &stats.live else { return };
    eprintln!(
        "Dropped frames: {}. Stalls: {}. Latency: {:.1} ms mean, {:.1} ms p99.",
        stats.dropped,
        live.stalls,
        live.latency_ms.mean_ms(),
        live.latency_ms.p99_ms()
    );
    for (output, frames) in &live.unwritten {
        log::warn!(
            "the {output} output couldn't keep up, and lacks {frames} frames; use a faster disk or smaller frames"
        );
    }
}
