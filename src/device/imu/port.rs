//! The thread that reads an IMU's port, stamps its samples, and reopens it.

use std::io::{self, Read};
use std::sync::{PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::Access;
use serialport::{ClearBuffer, SerialPort, TTYPort};

use super::protocol::{Decoder, Protocol, Reading};
use super::{ImuAddress, Mounting, Shared};
use crate::device::Error;
use crate::device::clock::{self, Cadence};
use crate::sensor::{ImuSample, Stamp};

/// How often the thread looks up from a silent port, and tries an absent one.
const TICK: Duration = Duration::from_millis(100);
/// A working IMU sends dozens of samples in this time.
const MAX_SILENCE: Duration = Duration::from_millis(400);
/// Slower samples miss too much of a head's turn to predict it.
const MAX_PERIOD_S: f64 = 1.0 / 40.0;
/// A few late batches don't make an IMU slow.
const MAX_SLOW_BATCHES: u32 = 8;

/// Reads until nobody wants the samples.
pub fn run(address: &ImuAddress, mounting: Mounting, shared: &Weak<Shared>) {
    let mut port = None;
    while let Some(shared) = shared.upgrade() {
        let open = port.take().map_or_else(|| Port::open(address), Ok);
        let outcome = open.and_then(|open| port.insert(open).pump(address, mounting, &shared));
        if matches!(outcome, Ok(Heard::Nothing)) {
            continue;
        }
        let trouble = match outcome {
            Ok(Heard::Trouble(why)) => Some(why.at(address)),
            Ok(_) => None,
            Err(why) => {
                port = None;
                Some(why.at(address))
            }
        };
        report(&shared, trouble);
        if port.is_none() {
            thread::sleep(TICK);
        }
    }
}

fn report(shared: &Shared, trouble: Option<Error>) {
    let mut known = shared.trouble.lock().unwrap_or_else(PoisonError::into_inner);
    match &trouble {
        _ if *known == trouble => {}
        Some(why) => log::warn!("carrying on without the IMU: {why}"),
        None => log::info!("the IMU is back"),
    }
    *known = trouble;
}

enum Heard {
    Nothing,
    Samples,
    /// The port works, but what is on it doesn't.
    Trouble(Error),
}

struct Port {
    tty: TTYPort,
    decoder: Decoder,
    readings: Vec<Reading>,
    cadence: Cadence,
    last_stamp: Stamp,
    last_reading: Instant,
    has_heard_noise: bool,
    slow_batches: u32,
}

impl Port {
    fn open(address: &ImuAddress) -> Result<Self, Error> {
        // serialport's own errors have lost the system's error number.
        rustix::fs::access(&address.port, Access::READ_OK | Access::WRITE_OK)
            .map_err(|cause| Error::from_os(cause, "dialout"))?;
        let tty = serialport::new(address.port.to_string_lossy(), address.baud).timeout(TICK).open_native();
        // What has waited in the buffer can't be stamped.
        let tty = tty.and_then(|tty| tty.clear(ClearBuffer::Input).map(|()| tty)).map_err(|cause| {
            Error::new(format_args!("can't be opened: {cause}"), "name a serial port that no other program is using")
        })?;
        Ok(Self {
            tty,
            decoder: Decoder::new(address.protocol),
            readings: Vec::new(),
            cadence: Cadence::default(),
            last_stamp: Stamp::default(),
            last_reading: Instant::now(),
            has_heard_noise: false,
            slow_batches: 0,
        })
    }

    fn pump(&mut self, address: &ImuAddress, mounting: Mounting, shared: &Shared) -> Result<Heard, Error> {
        let mut bytes = [0; 4096];
        let count = match self.tty.read(&mut bytes) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::TimedOut | io::ErrorKind::Interrupted) => 0,
            Ok(0) | Err(_) => return Err(Error::new("was unplugged", "plug it in again")),
            Ok(count) => count,
        };
        let arrival = clock::now();
        self.readings.clear();
        self.readings.extend(bytes[..count].iter().filter_map(|&byte| self.decoder.push(byte)));
        if self.readings.is_empty() {
            self.has_heard_noise |= count > 0;
            let is_silent = self.last_reading.elapsed() > MAX_SILENCE;
            return Ok(if is_silent { Heard::Trouble(self.silence(address)) } else { Heard::Nothing });
        }
        (self.last_reading, self.has_heard_noise) = (Instant::now(), false);
        let periods = self.readings.iter().map(|reading| reading.periods).sum();
        let span = self.cadence.advance(periods, arrival);
        if self.cadence.period_s().is_some_and(|period_s| period_s <= MAX_PERIOD_S) {
            self.slow_batches = 0;
            self.deliver(span, periods, mounting, shared);
            return Ok(Heard::Samples);
        }
        self.slow_batches = self.slow_batches.saturating_add(1);
        let slow =
            || Error::new("sends under 40 samples a second", "set it to 200 Hz and 115200 baud with its maker's tool");
        Ok(if self.slow_batches > MAX_SLOW_BATCHES { Heard::Trouble(slow()) } else { Heard::Nothing })
    }

    /// Spreads the readings over the time that they took.
    fn deliver(&mut self, [start, end]: [Stamp; 2], periods: u32, mounting: Mounting, shared: &Shared) {
        let (period_s, mut passed) = (end.seconds_since(start) / f64::from(periods), 0.0);
        for reading in &self.readings {
            passed += f64::from(reading.periods);
            let stamp = clock::shifted(start, (passed - reading.age_periods) * period_s);
            self.last_stamp = stamp.max(clock::shifted(self.last_stamp, 2e-6));
            shared.samples.force_push(ImuSample {
                stamp: self.last_stamp,
                turn_rate_rad_s: mounting.camera_from_imu * reading.turn_rate_rad_s,
                specific_force_m_s2: mounting.camera_from_imu * reading.specific_force_m_s2,
            });
        }
    }

    fn silence(&self, address: &ImuAddress) -> Error {
        let setup = match address.protocol {
            Protocol::WitMotion => {
                "have it send acceleration and angular velocity at 200 Hz and 115200 baud (BLE models can't)"
            }
            Protocol::Bno08x => "tie PS0 high and PS1 low, for UART-RVC mode at 115200 baud",
        };
        if self.has_heard_noise {
            Error::new(format_args!("sends nothing readable at {} baud", address.baud), setup)
        } else {
            Error::new("sends nothing", format_args!("check its power and its TX wire, and {setup}"))
        }
    }
}
