//! One topic of an MCAP file, in order of time.

use std::path::Path;

use super::message::{Body, Topic};
use super::records::{Logged, Records};
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::recording::check_size;
use crate::image::{ColourImage, DepthImage};
use crate::sensor::{Camera, Stamp};

/// One topic's current message, and the one after it.
pub(super) struct Stream {
    pub records: Records,
    pub topic: Topic,
    uses_log_time: bool,
    /// How many messages were left out for a stamp that stepped back; `None` where that is an error.
    steps_back: Option<usize>,
    /// `None` before the first message.
    pub stamp: Option<Stamp>,
    current: Logged,
    /// `None` after the last message.
    pub next_stamp: Option<Stamp>,
    pub next: Logged,
}

impl Stream {
    pub fn open(path: &Path, topic: Topic, uses_log_time: bool) -> Result<Self, Error> {
        let (records, current, next) = (Records::open(path)?, Logged::default(), Logged::default());
        let mut stream =
            Self { records, topic, uses_log_time, steps_back: None, stamp: None, current, next_stamp: None, next };
        stream.advance()?;
        Ok(stream)
    }

    /// For depth and the IMU, which a replay can do without for a moment. A camera's estimate of the host's clock
    /// glitches now and then.
    pub fn optional(self) -> Self {
        Self { steps_back: Some(0), ..self }
    }

    pub fn advance(&mut self) -> Result<(), Error> {
        std::mem::swap(&mut self.current, &mut self.next);
        self.stamp = self.next_stamp.take();
        while self
            .records
            .next(|topic| topic.name == self.topic.name && topic.kind == self.topic.kind, &mut self.next)?
        {
            let message = self.topic.parse(&self.next.bytes).map_err(|problem| self.error(problem))?;
            let stamp = if self.uses_log_time { self.next.log_time } else { message.stamp };
            if Some(stamp) < self.stamp {
                let backwards = format!("the stamps run backwards, to {stamp} s");
                match self.steps_back {
                    None => return Err(self.error(format_args!("{backwards}; cut the recording there"))),
                    Some(0) => log::warn!("{}", self.error(format_args!("{backwards}; such messages are left out"))),
                    Some(_) => {}
                }
                self.steps_back = self.steps_back.map(|count| count + 1);
                continue;
            }
            // Drivers send an image again when no new one is ready, but may give a batch of IMU samples one stamp.
            if Some(stamp) > self.stamp || matches!(message.body, Body::Imu { .. }) {
                self.next_stamp = Some(stamp);
                break;
            }
        }
        Ok(())
    }

    /// Makes the message with `stamp` the current one, given its [place](Logged::place).
    pub fn seek(&mut self, stamp: Stamp, place: u64) -> Result<(), Error> {
        if self.stamp > Some(stamp) || self.next_stamp.is_none() || self.next.place < place {
            self.records.seek(place);
            self.next_stamp = None;
            self.advance()?;
        }
        while self.next_stamp.is_some_and(|next| next <= stamp) {
            self.advance()?;
        }
        if self.stamp == Some(stamp) { Ok(()) } else { Err(self.error("the file has changed; open it again")) }
    }

    pub fn read_colour(&self, camera: &Camera, colour: &mut ColourImage) -> Result<(), Error> {
        let Body::Picture(picture) = self.body()? else { return Ok(()) };
        picture.read_colour(colour).and_then(|()| check_size(colour, camera)).map_err(|problem| self.error(problem))
    }

    pub fn read_depth(&self, camera: &Camera, depth: &mut DepthImage) -> Result<(), Error> {
        let Body::Picture(picture) = self.body()? else { return Ok(()) };
        picture.read_depth(depth).and_then(|()| check_size(&depth.units, camera)).map_err(|problem| self.error(problem))
    }

    pub fn body(&self) -> Result<Body<'_>, Error> {
        self.topic.parse(&self.current.bytes).map(|message| message.body).map_err(|problem| self.error(problem))
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        let time = self.stamp.map_or(String::new(), |stamp| format!(" at {stamp} s"));
        Error::new(&self.records.path, format_args!("{}{time}: {problem}", quoted(&self.topic.name)))
    }
}
