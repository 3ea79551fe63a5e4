//! RealSense cameras, and the bags that they record. Both go through the same calls to librealsense.

mod assembly;
mod library;
mod stamps;
mod streams;

use std::path::Path;
use std::time::{Duration, Instant};

use assembly::{Assembly, MAX_LEAD};
use crossbeam::channel::{Receiver, bounded};
use library::{Delivery, Rig};
use stamps::Clock;
use streams::{Request, Streams};

use super::live::{Driver, Grab, Live};
use super::{Address, Error, Settings, clock};
use crate::sensor::{Camera, Frame, Source, SourceError, Stamp};

/// A seventh of a second of every stream.
const QUEUE_LENGTH: usize = 64;
/// How long a live colour image waits for its depth and its IMU samples, which may never come.
const MAX_WAIT_S: f64 = 0.015;
/// How often a silent bag is asked whether it has ended.
const END_CHECK: Duration = Duration::from_millis(20);

pub fn open_camera(serial: Option<&str>, settings: &Settings) -> Result<Box<dyn Source + Send>, Error> {
    let request = Request { size: settings.size(), rate_hz: settings.rate_hz(), wants_imu: settings.imu.is_none() };
    let session = Session::camera(serial, request)?;
    let camera = settings.calibration.as_ref().unwrap_or(&session.assembly.streams.camera).clone();
    // Only the same unit has the same calibration.
    let unit = session.rig.serial();
    let address = Address::RealSense(serial.map(str::to_owned));
    Ok(Live::start(address, camera, settings, session, move || Session::camera(Some(&unit), request)))
}

pub fn open_bag(path: &Path) -> Result<Box<dyn Source + Send>, Error> {
    std::fs::File::open(path).map_err(|cause| Error::new(format_args!("can't be read: {cause}"), "check its name"))?;
    let (sender, deliveries) = bounded(QUEUE_LENGTH);
    let listener = move |delivery| drop(sender.send((delivery, Stamp::default())));
    let mut rig = Rig::bag(path, Box::new(listener)).map_err(|why| {
        let problem = format_args!("isn't a whole RealSense recording ({})", why.problem);
        Error::new(problem, "convert other ROS 1 bags with `mcap convert`, and mend cut ones with `rosbag reindex`")
    })?;
    let assembly = Assembly::new(Streams::start(&mut rig, None)?, Clock::Recorded(Default::default()));
    rig.play()?;
    Ok(Box::new(Bag(Session { deliveries, assembly, dropped: 0, rig })))
}

/// A rig that is streaming. Its frames are released before it is.
struct Session {
    /// Each with its arrival. Dropping it frees a listener that is waiting for room.
    deliveries: Receiver<(Delivery, Stamp)>,
    assembly: Assembly,
    dropped: u64,
    rig: Rig,
}

impl Session {
    fn camera(serial: Option<&str>, request: Request) -> Result<Self, Error> {
        let (sender, deliveries) = bounded(QUEUE_LENGTH);
        let mut rig = Rig::camera(serial, Box::new(move |delivery| drop(sender.try_send((delivery, clock::now())))))?;
        let assembly = Assembly::new(Streams::start(&mut rig, Some(request))?, Clock::Live(Default::default()));
        Ok(Self { deliveries, assembly, dropped: 0, rig })
    }

    /// Whether anything came.
    fn receive(&mut self, deadline: Instant) -> bool {
        self.deliveries.recv_deadline(deadline).map(|(delivery, arrival)| self.assembly.add(delivery, arrival)).is_ok()
    }
}

impl Driver for Session {
    fn grab(&mut self, frame: &mut Frame, deadline: Instant) -> Result<Grab, Error> {
        while !self.assembly.is_complete() {
            let waited_s = self.assembly.colour.front().map(|waiting| clock::now().seconds_since(waiting.arrival));
            let due =
                waited_s.map(|waited_s| Instant::now() + Duration::from_secs_f64((MAX_WAIT_S - waited_s).max(0.0)));
            if !self.receive(due.unwrap_or(deadline)) {
                break;
            }
        }
        // While another stream is silent, images queue up behind the oldest, and names must not lag with them.
        self.dropped += self.assembly.colour.drain(..self.assembly.colour.len().saturating_sub(2)).count() as u64;
        let Some(taken) = self.assembly.take(frame) else { return Ok(Grab::Nothing) };
        Ok(Grab::Frame { arrival: taken.arrival })
    }

    fn take_dropped(&mut self) -> u64 {
        std::mem::take(&mut self.dropped)
    }
}

struct Bag(Session);

impl Source for Bag {
    fn camera(&self) -> &Camera {
        &self.0.assembly.streams.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let session = &mut self.0;
        while !session.assembly.is_complete() && session.assembly.colour.len() < MAX_LEAD {
            // Asked first, so that nothing can be delivered between the last look and the answer.
            let is_playing = session.rig.is_playing();
            if !session.receive(Instant::now() + if is_playing { END_CHECK } else { Duration::ZERO }) && !is_playing {
                break;
            }
        }
        if session.assembly.colour.is_empty() {
            return Ok(false);
        }
        session.assembly.take(frame).ok_or("a colour image in the bag is damaged; record it again")?;
        Ok(true)
    }
}
