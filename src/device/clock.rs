//! Bringing every device's time onto the host's monotonic clock.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::sensor::Stamp;

/// No camera holds a frame for longer, so an older stamp is on another clock.
const MAX_LAG_NANOS: i64 = 500_000_000;
/// Stamps are stored to the microsecond, and must still differ then.
const MIN_STEP_NANOS: i64 = 1000;
/// Jitter may put an estimate this far ahead of the true time, which must still be able to take over again.
const MAX_OVERSHOOT_NANOS: i64 = 15_000_000;
/// A stream that falls this far behind its rhythm was interrupted, not merely delayed.
const MAX_DELAY_S: f64 = 0.25;
/// The share of each delay that is put down to lost samples, or a slow clock, and not to the delivery.
const CATCH_UP: f64 = 0.1;
/// About how long the period is averaged over.
const MEMORY_S: f64 = 5.0;
/// Fewer samples may all have waited in one buffer.
const MIN_PERIODS: f64 = 4.0;

/// The clock that V4L2 stamps frames with. Setting the date doesn't move it.
pub fn now() -> Stamp {
    let time = clock_gettime(ClockId::Monotonic);
    Stamp { nanos: Duration::try_from(time).map_or(0, |time| time.as_nanos() as i64) }
}

pub fn shifted(stamp: Stamp, seconds: f64) -> Stamp {
    Stamp { nanos: stamp.nanos.saturating_add((seconds * 1e9) as i64) }
}

/// Places a device's stamps on the host's clock, keeping their spacing across jumps, wraps and restarts.
#[derive(Debug, Default)]
pub struct Timeline {
    host_from_device_nanos: i64,
    /// How late the last stamp that was on the host's clock arrived.
    lag_nanos: i64,
    last: Stamp,
}

impl Timeline {
    /// The host's time for `stamp`, which is always later than the one before.
    pub fn place(&mut self, stamp: Stamp, arrival: Stamp) -> Stamp {
        let earliest = self.last.nanos + MIN_STEP_NANOS;
        let plausible = |from: i64| from.max(arrival.nanos - MAX_LAG_NANOS)..=arrival.nanos;
        let carried_on = stamp.nanos.wrapping_add(self.host_from_device_nanos);
        // A stamp that is on the host's clock already is better than any estimate.
        let nanos = if plausible(earliest - MAX_OVERSHOOT_NANOS).contains(&stamp.nanos) {
            self.lag_nanos = arrival.nanos - stamp.nanos;
            stamp.nanos
        } else if plausible(earliest).contains(&carried_on) {
            carried_on
        } else {
            arrival.nanos - self.lag_nanos
        };
        self.last.nanos = nanos.max(earliest);
        self.host_from_device_nanos = self.last.nanos.wrapping_sub(stamp.nanos);
        self.last
    }
}

/// Recovers when evenly spaced samples were taken from when they arrived, which is late and in batches.
#[derive(Debug, Default)]
pub struct Cadence {
    /// The newest sample's stamp, and its arrival.
    last: Option<(Stamp, Stamp)>,
    elapsed_s: f64,
    periods: f64,
}

impl Cadence {
    /// The time between samples, once a few have come.
    pub fn period_s(&self) -> Option<f64> {
        (self.periods >= MIN_PERIODS).then(|| self.elapsed_s / self.periods)
    }

    /// The span that a batch of `periods` samples covers: from the sample before it to its newest.
    pub fn advance(&mut self, periods: u32, arrival: Stamp) -> [Stamp; 2] {
        let Some((last, last_arrival)) = self.last else {
            self.last = Some((arrival, arrival));
            return [arrival; 2];
        };
        let (periods, elapsed_s) = (f64::from(periods), arrival.seconds_since(last_arrival));
        let expected_s = self.period_s().map_or(elapsed_s.min(MAX_DELAY_S), |period_s| period_s * periods);
        let delay_s = arrival.seconds_since(last) - expected_s;
        let span = if delay_s > MAX_DELAY_S {
            (self.elapsed_s, self.periods) = (0.0, 0.0);
            [shifted(arrival, -expected_s), arrival]
        } else {
            let kept = (-elapsed_s / MEMORY_S).exp();
            (self.elapsed_s, self.periods) = (self.elapsed_s * kept + elapsed_s, self.periods * kept + periods);
            [last, shifted(last, expected_s + delay_s * CATCH_UP).clamp(last, arrival.max(last))]
        };
        self.last = Some((span[1], arrival));
        span
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn at_ms(ms: i64) -> Stamp {
        Stamp { nanos: 100_000_000_000 + ms * 1_000_000 }
    }

    #[test]
    fn kernel_stamps_are_kept_and_return_after_a_glitch() {
        let mut timeline = Timeline::default();
        let placed = [(0, 20), (-9000, 50), (66, 90)].map(|(ms, arrival)| timeline.place(at_ms(ms), at_ms(arrival)));
        assert_eq!(placed, [0, 30, 66].map(at_ms));
    }

    #[test]
    fn a_stream_whose_clock_dips_for_a_second_stays_in_step_with_the_others() {
        for (period_ms, lag_ms) in [(33, 60), (2, 9)] {
            let mut timeline = Timeline::default();
            for (n, ms) in (0..3000).step_by(period_ms).enumerate() {
                let dip_ms = if (1000..2000).contains(&ms) { 200 } else { 0 };
                let placed = timeline.place(at_ms(ms - dip_ms), at_ms(ms + lag_ms + n as i64 * 3 % 7));
                let error_s = placed.seconds_since(at_ms(ms)).abs();
                assert!(error_s <= if ms < 2020 { 0.007 } else { 0.0 }, "{error_s} s at {ms} ms");
            }
        }
    }

    #[test]
    fn spacing_survives_a_wrap_and_jumps_either_way() {
        for jump_ms in [-4_294_967, -200, 3_600_000] {
            let mut timeline = Timeline::default();
            let place = |n: i64| {
                let device = at_ms(7_000_000 + 33 * n + if n >= 50 { jump_ms } else { 0 });
                timeline.place(device, at_ms(33 * n + n * 7 % 5))
            };
            let placed: Vec<Stamp> = (0..100).map(place).collect();
            assert_eq!(placed, (0..100).map(|n| at_ms(33 * n)).collect::<Vec<_>>());
        }
    }

    proptest! {
        #[test]
        fn any_stamps_come_out_rising(stamps: Vec<(i64, u8)>) {
            let (mut timeline, mut arrival_ms, mut last) = (Timeline::default(), 0, Stamp::default());
            for (nanos, wait_ms) in stamps {
                arrival_ms += i64::from(wait_ms);
                let placed = timeline.place(Stamp { nanos }, at_ms(arrival_ms));
                prop_assert!(placed > last && placed.seconds_since(at_ms(arrival_ms)).abs() <= 0.5);
                last = placed;
            }
        }
    }

    #[test]
    fn samples_that_come_in_16_ms_batches_are_placed_within_3_ms() {
        let (mut cadence, mut delivered) = (Cadence::default(), 0);
        for batch in 1..600 {
            let taken = 16 * batch / 5;
            let [_, newest] = cadence.advance((taken - delivered) as u32, at_ms(16 * batch));
            delivered = taken;
            assert!(batch < 30 || newest.seconds_since(at_ms(5 * taken)).abs() < 0.003, "batch {batch}");
        }
        assert!((cadence.period_s().unwrap() - 0.005).abs() < 2e-5);
        assert_eq!(cadence.advance(1, at_ms(20_000))[1], at_ms(20_000));
    }
}
