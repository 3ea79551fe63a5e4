//! Watching a live run from outside its loop: the watchdog, heat, overload and memory.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use sd_notify::NotifyState;

use super::capture::Readings;
use super::stats::LiveStats;
use super::system::{resident_mb, temperature_c};

const CHECK_EVERY: Duration = Duration::from_millis(500);
/// One dropped frame between checks is a hiccup; this many is overload.
const OVERLOAD_DROPS: u64 = 2;
/// Overload is taken to last for this many more checks, or yielding would end as soon as it helped.
const OVERLOAD_CHECKS: u32 = 6;
/// A hot board must cool by this much, for the same reason.
const COOLING_C: f64 = 5.0;
/// By then the map has filled its storage.
const SETTLED_AFTER: Duration = Duration::from_mins(5);

/// What a live run's threads tell one another.
#[derive(Default)]
pub(super) struct Vitals {
    /// Tells the capture thread and the loop to stop.
    pub is_ending: AtomicBool,
    /// Tells the workers to stop, and the sinks to finish what they have.
    pub loop_has_ended: AtomicBool,
    /// Tells the workers to yield.
    pub is_strained: AtomicBool,
    pub dropped: AtomicU64,
    pub loop_beats: AtomicU64,
    pub capture_beats: AtomicU64,
    /// Shared rather than returned, since a driver may never give the capture thread back.
    pub readings: Mutex<Readings>,
}

pub(super) struct Supervisor<'a> {
    vitals: &'a Vitals,
    /// Each watched thread's count, and what it was when the watchdog was last fed.
    beats: Vec<(&'a AtomicU64, u64)>,
    strain: Strain,
    start: Instant,
    next_check: Instant,
    memory: Memory,
}

impl<'a> Supervisor<'a> {
    /// Tells systemd, if that started the process, that the run is up.
    pub fn new(vitals: &'a Vitals, worker_beats: impl Iterator<Item = &'a AtomicU64>, hot_c: f64) -> Self {
        notify(NotifyState::Ready);
        let beats = worker_beats.chain([&vitals.loop_beats, &vitals.capture_beats]).map(|beats| (beats, 0)).collect();
        let strain = Strain { hot_c, ..Strain::default() };
        Self { vitals, beats, strain, start: Instant::now(), next_check: Instant::now(), memory: Memory::default() }
    }

    /// Does the checks, if they are due.
    pub fn check(&mut self) {
        if Instant::now() < self.next_check {
            return;
        }
        self.next_check = Instant::now() + CHECK_EVERY;
        // Any one thread that hangs starves the watchdog. An unplugged camera doesn't: a restart wouldn't cure it.
        if self.beats.iter().all(|(beats, seen)| beats.load(Relaxed) != *seen) {
            self.beats.iter_mut().for_each(|(beats, seen)| *seen = beats.load(Relaxed));
            notify(NotifyState::Watchdog);
        }
        let is_strained = self.strain.update(temperature_c(), self.vitals.dropped.load(Relaxed));
        self.vitals.is_strained.store(is_strained, Relaxed);
        if let Some(now_mb) = resident_mb() {
            self.memory.add(now_mb, self.start.elapsed());
        }
    }

    /// Tells systemd that the run is ending, and adds what was measured to `stats`.
    pub fn finish(self, stats: &mut LiveStats) {
        notify(NotifyState::Stopping);
        (stats.memory_mb, stats.memory_growth_mb) = (self.memory.peak_mb, self.memory.growth_mb());
        stats.hottest_c = self.strain.hottest_c;
    }
}

fn notify(state: NotifyState) {
    // If systemd can't be told, its own time-outs take over.
    sd_notify::notify(&[state]).ok();
}

#[derive(Default)]
struct Strain {
    hot_c: f64,
    hottest_c: Option<f64>,
    is_hot: bool,
    dropped: u64,
    overloaded_checks: u32,
}

impl Strain {
    /// Whether background work should yield, given the frames dropped so far.
    fn update(&mut self, temperature_c: Option<f64>, dropped: u64) -> bool {
        if let Some(now_c) = temperature_c {
            self.hottest_c = Some(self.hottest_c.map_or(now_c, |hottest_c| hottest_c.max(now_c)));
            let is_hot = now_c >= if self.is_hot { self.hot_c - COOLING_C } else { self.hot_c };
            match (std::mem::replace(&mut self.is_hot, is_hot), is_hot) {
                (false, true) => log::warn!("the board is at {now_c:.0} °C, so background work slows; cool it better"),
                (true, false) => log::info!("the board has cooled to {now_c:.0} °C"),
                _ => {}
            }
        }
        if dropped - std::mem::replace(&mut self.dropped, dropped) >= OVERLOAD_DROPS {
            if self.overloaded_checks == 0 {
                log::warn!("frames are being dropped, so background work slows; lower the camera's size or rate");
            }
            self.overloaded_checks = OVERLOAD_CHECKS;
        } else {
            self.overloaded_checks = self.overloaded_checks.saturating_sub(1);
        }
        self.is_hot || self.overloaded_checks > 0
    }
}

#[derive(Default)]
struct Memory {
    peak_mb: f64,
    /// The first reading once settled, and the highest since.
    settled_mb: Option<(f64, f64)>,
}

impl Memory {
    fn add(&mut self, now_mb: f64, elapsed: Duration) {
        self.peak_mb = self.peak_mb.max(now_mb);
        if elapsed >= SETTLED_AFTER {
            let (_, highest_mb) = self.settled_mb.get_or_insert((now_mb, now_mb));
            *highest_mb = highest_mb.max(now_mb);
        }
    }

    fn growth_mb(&self) -> Option<f64> {
        self.settled_mb.map(|(first_mb, highest_mb)| highest_mb - first_mb)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heat_strains_until_the_board_has_cooled_well_below_the_limit() {
        let mut strain = Strain { hot_c: 75.0, ..Strain::default() };
        let strained = [74.0, 76.0, 71.0, 69.0, 74.0].map(|now_c| strain.update(Some(now_c), 0));
        assert_eq!((strained, strain.hottest_c), ([false, true, true, false, false], Some(76.0)));
    }

    #[test]
    fn a_burst_of_drops_strains_for_a_while_and_a_single_drop_not_at_all() {
        let mut strain = Strain::default();
        assert!(!strain.update(None, 1));
        assert_eq!((0..20).take_while(|_| strain.update(None, 5)).count(), OVERLOAD_CHECKS as usize);
    }

    #[test]
    fn growth_counts_from_the_fifth_minute() {
        let mut memory = Memory::default();
        memory.add(30.0, Duration::from_mins(4));
        assert_eq!(memory.growth_mb(), None);
        [40.0, 43.0, 41.0].into_iter().for_each(|now_mb| memory.add(now_mb, SETTLED_AFTER));
        assert_eq!((memory.peak_mb, memory.growth_mb()), (43.0, Some(3.0)));
    }
}
