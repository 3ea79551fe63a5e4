//! What the kernel says of the board and of this process.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Words in the names of the processor's thermal zones. Other zones belong to batteries, radios and regulators.
const PROCESSOR_ZONES: [&str; 5] = ["cpu", "soc", "core", "pkg", "package"];

/// The processor's hottest sensor, if it has any.
pub fn temperature_c() -> Option<f64> {
    hottest_c(Path::new("/sys/class/thermal"))
}

fn hottest_c(zones: &Path) -> Option<f64> {
    let read = |zone: &Path| {
        let name = fs::read_to_string(zone.join("type")).ok()?.to_lowercase();
        PROCESSOR_ZONES.iter().find(|word| name.contains(*word))?;
        Some(f64::from(fs::read_to_string(zone.join("temp")).ok()?.trim().parse::<i32>().ok()?) / 1000.0)
    };
    fs::read_dir(zones).ok()?.flatten().filter_map(|zone| read(&zone.path())).max_by(f64::total_cmp)
}

/// The process's memory that is in RAM.
pub fn resident_mb() -> Option<f64> {
    let pages: f64 = fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as f64 / 1e6)
}

/// How long the calling thread has been running on a core.
pub(super) fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_processors_zones_count() {
        let zones = tempfile::tempdir().unwrap();
        assert_eq!(hottest_c(zones.path()), None);
        for (name, reading) in [("CPU-therm", "61500\n"), ("soc0", "48000\n"), ("PMIC-Die", "100000\n"), ("core", "")] {
            let zone = zones.path().join(name);
            fs::create_dir(&zone).unwrap();
            fs::write(zone.join("type"), name).unwrap();
            fs::write(zone.join("temp"), reading).unwrap();
        }
        assert_eq!(hottest_c(zones.path()), Some(61.5));
    }
}
