//! An MCAP file as a source of frames.
//!
//! Colour, depth and the IMU each have a pass of their own through the file. So they pair by their stamps however
//! late or out of turn the recorder wrote them, and nothing has to be queued.

use std::path::Path;

use super::message::Body;
use super::stream::Stream;
use super::survey::plan;
use crate::formats::Error;
use crate::formats::recording::{MAX_DEPTH_OFFSET_NANOS, add_imu_sample, imu_sample, stand_in_camera};
use crate::geometry::Rotation;
use crate::image::ColourImage;
use crate::sensor::{Camera, Frame, Source, SourceError, Stamp};

pub(in crate::formats) struct Replay {
    camera: Camera,
    colour: Stream,
    depth: Option<Stream>,
    /// With `camera_from_imu`.
    imu: Option<(Stream, Rotation)>,
    frame_count: Option<usize>,
    frame_name: Option<String>,
}

impl Replay {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let plan = plan(path)?;
        let (camera, stream) = (plan.camera?, |topic| Stream::open(path, topic, plan.uses_log_time));
        let colour = stream(plan.colour)?;
        if !colour.records.is_complete {
            log::warn!("{}: the recording was cut off, and is replayed up to the cut", path.display());
        }
        Ok(Self {
            camera,
            colour,
            depth: plan.depth.map(stream).transpose()?.map(Stream::optional),
            imu: plan.imu.map(|(topic, turn)| stream(topic).map(|stream| (stream.optional(), turn))).transpose()?,
            frame_count: plan.frame_count,
            frame_name: None,
        })
    }

    pub fn open_uncalibrated(path: &Path) -> Result<Self, Error> {
        let plan = plan(path)?;
        let (colour, mut first) = (Stream::open(path, plan.colour, plan.uses_log_time)?, ColourImage::default());
        if let Ok(Body::Picture(picture)) = colour.topic.parse(&colour.next.bytes).map(|message| message.body) {
            picture.read_colour(&mut first).map_err(|problem| colour.error(problem))?;
        }
        let camera = stand_in_camera(&first).map_err(|problem| colour.error(problem))?;
        Ok(Self { camera, colour, depth: None, imu: None, frame_count: plan.frame_count, frame_name: None })
    }

    fn read_depth(&mut self, frame: &mut Frame) -> Result<(), Error> {
        let offset_nanos = |stamp: Option<Stamp>| stamp.map_or(u64::MAX, |it| it.nanos.abs_diff(frame.stamp.nanos));
        if let Some(depth) = &mut self.depth {
            while depth.next_stamp.is_some() && offset_nanos(depth.next_stamp) < offset_nanos(depth.stamp) {
                depth.advance()?;
            }
            if offset_nanos(depth.stamp) <= MAX_DEPTH_OFFSET_NANOS {
                return depth.read_depth(&self.camera, &mut frame.depth);
            }
        }
        frame.depth.clear();
        Ok(())
    }

    fn read_imu(&mut self, frame: &mut Frame) -> Result<(), Error> {
        frame.imu.clear();
        let Some((imu, camera_from_imu)) = &mut self.imu else { return Ok(()) };
        while let Some(stamp) = imu.next_stamp.filter(|&stamp| stamp <= frame.stamp) {
            imu.advance()?;
            let Body::Imu { turn_rate_rad_s, specific_force_m_s2 } = imu.body()? else { continue };
            let sample = imu_sample(stamp, camera_from_imu, turn_rate_rad_s, specific_force_m_s2);
            add_imu_sample(frame, sample.map_err(|problem| imu.error(problem))?);
        }
        Ok(())
    }
}

/// The name that [`write_recording`](crate::formats::write_recording) exports a frame under, for labelling.
pub(super) fn frame_name(stamp: Stamp) -> String {
    format!("{stamp}.jpg")
}

impl Source for Replay {
    fn camera(&self) -> &Camera {
        &self.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let Some(stamp) = self.colour.next_stamp else { return Ok(false) };
        self.colour.advance()?;
        frame.stamp = stamp;
        self.frame_name = Some(frame_name(stamp));
        self.colour.read_colour(&self.camera, &mut frame.colour)?;
        self.read_depth(frame)?;
        self.read_imu(frame)?;
        Ok(true)
    }

    fn frame_count(&self) -> Option<usize> {
        self.frame_count
    }

    fn frame_name(&self) -> Option<&str> {
        self.frame_name.as_deref()
    }
}
