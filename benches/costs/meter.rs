//! CPU time, which a busy machine disturbs far less than wall time.

use std::hint::black_box;

use rustix::time::{ClockId, clock_gettime};

/// Quick work is repeated for this long: ten of the ticks in which children's time is counted.
const ENOUGH_MS: f64 = 100.0;

/// The mean time of one call, in all of this process's threads and its children.
pub fn mean_ms<T>(mut work: impl FnMut() -> T) -> f64 {
    let mut calls = 1;
    loop {
        let start_ms = process_ms() + children_ms();
        (0..calls).for_each(|_| drop(black_box(work())));
        let spent_ms = process_ms() + children_ms() - start_ms;
        if spent_ms >= ENOUGH_MS {
            return spent_ms / f64::from(calls);
        }
        calls = (f64::from(calls) * (1.2 * ENOUGH_MS / spent_ms).min(10.0)).ceil() as u32;
    }
}

/// Does `work` once, and adds this process's time to `total_ms`.
pub fn timed<T>(total_ms: &mut f64, work: impl FnOnce() -> T) -> T {
    let start_ms = process_ms();
    let result = black_box(work());
    *total_ms += process_ms() - start_ms;
    result
}

fn process_ms() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

/// `cutime` and `cstime`, which follow the bracketed name by 14 and 15 fields.
fn children_ms() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks: f64 = fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    1e3 * ticks / rustix::param::clock_ticks_per_second() as f64
}
