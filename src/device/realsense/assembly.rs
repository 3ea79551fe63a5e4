//! Joining a RealSense's separate streams into frames.

use std::collections::VecDeque;

use realsense_rust::frame::{ColorFrame, DepthFrame};

use super::library::{Delivery, bytes_of};
use super::stamps::Clock;
use super::streams::Streams;
use crate::device::{PixelLayout, Size, clock};
use crate::geometry::Vector;
use crate::sensor::{Frame, ImuSample, MAX_IMU_SAMPLES, Stamp};

/// As in recordings: depth further than this from the colour image shows another moment.
const MAX_DEPTH_OFFSET_S: f64 = 0.02;
/// An older reading of the accelerometer says nothing of the force now.
const MAX_FORCE_AGE_S: f64 = 0.1;
/// How far one stream may run ahead of another, in frames: more than the library's own queues hold.
pub const MAX_LEAD: usize = 32;

/// A colour image that is waiting for its depth and its IMU samples.
pub struct Waiting {
    stamp: Stamp,
    image: ColorFrame,
    pub arrival: Stamp,
}

pub struct Assembly {
    pub streams: Streams,
    pub colour: VecDeque<Waiting>,
    depth: VecDeque<(Stamp, DepthFrame)>,
    rates: VecDeque<(Stamp, Vector)>,
    forces: VecDeque<(Stamp, Vector)>,
    clock: Clock,
    /// Of the colour, the depth, the gyro and the accelerometer.
    newest: [Option<Stamp>; 4],
}

impl Assembly {
    pub fn new(streams: Streams, clock: Clock) -> Self {
        let (colour, depth, rates, forces, newest) = Default::default();
        Self { streams, colour, depth, rates, forces, clock, newest }
    }

    pub fn add(&mut self, delivery: Delivery, arrival: Stamp) {
        let (stream, stamp) = match &delivery {
            Delivery::Colour(it) => (0, self.clock.place(0, it, arrival)),
            Delivery::Depth(it) => (1, self.clock.place(1, it, arrival)),
            Delivery::Gyro(it) => (2, self.clock.place(2, it, arrival)),
            Delivery::Accel(it) => (3, self.clock.place(3, it, arrival)),
        };
        let Some(stamp) = stamp else { return };
        self.newest[stream] = Some(stamp);
        let vector = |reading: &[f32; 3]| Vector::from(reading.map(f64::from));
        match delivery {
            Delivery::Colour(image) => self.colour.push_back(Waiting { stamp, image, arrival }),
            Delivery::Depth(image) => keep(&mut self.depth, MAX_LEAD, stamp, image),
            Delivery::Gyro(it) => keep(&mut self.rates, 4 * MAX_IMU_SAMPLES, stamp, vector(it.rotational_velocity())),
            Delivery::Accel(it) => keep(&mut self.forces, 4 * MAX_IMU_SAMPLES, stamp, vector(it.acceleration())),
        }
    }

    /// Whether nothing that is still to come can belong to the oldest colour image.
    pub fn is_complete(&self) -> bool {
        let Some(&Waiting { stamp, .. }) = self.colour.front() else { return false };
        let has_reached = |stream: usize, slack_s: f64| {
            self.newest[stream].is_some_and(|newest| stamp.seconds_since(newest) <= slack_s)
        };
        self.streams.depth.as_ref().is_none_or(|depth| has_reached(1, (depth.period_s / 2.0).min(MAX_DEPTH_OFFSET_S)))
            && (self.streams.colour_from_imu.is_none() || (has_reached(2, 0.0) && has_reached(3, 0.0)))
    }

    /// Overwrites `frame` from the oldest colour image. `None` if there is none, or it is damaged.
    pub fn take(&mut self, frame: &mut Frame) -> Option<Waiting> {
        let waiting = self.colour.pop_front()?;
        let layout =
            PixelLayout::new(self.streams.format, Size::of(&self.streams.camera), Some(waiting.image.stride()));
        layout.ok()?.convert(bytes_of(&waiting.image), &mut frame.colour)?;
        frame.stamp = waiting.stamp;
        if self.register_depth(frame).is_none() {
            frame.depth.clear();
        }
        self.take_samples(frame);
        Some(waiting)
    }

    fn register_depth(&mut self, frame: &mut Frame) -> Option<()> {
        let offset_s = |(stamp, _): &(Stamp, _)| stamp.seconds_since(frame.stamp).abs();
        while self.depth.get(1).is_some_and(|next| offset_s(next) < offset_s(&self.depth[0])) {
            self.depth.pop_front();
        }
        let (_, image) = self.depth.front().filter(|nearest| offset_s(nearest) <= MAX_DEPTH_OFFSET_S)?;
        let units: &[u16] = bytemuck::try_cast_slice(bytes_of(image)).ok()?;
        let stride = Some(image.stride() / 2).filter(|&stride| stride >= image.width().max(1))?;
        let rows = units.chunks_exact(stride).map(|row| &row[..image.width()]);
        self.streams.depth.as_mut()?.registration.register(rows, &mut frame.depth);
        Some(())
    }

    /// Each gyro reading gets the accelerometer's latest, which runs at a rate of its own.
    fn take_samples(&mut self, frame: &mut Frame) {
        frame.imu.clear();
        let due = self.rates.partition_point(|(stamp, _)| *stamp <= frame.stamp);
        for (stamp, rate) in self.rates.drain(..due).skip(due.saturating_sub(MAX_IMU_SAMPLES)) {
            while self.forces.get(1).is_some_and(|(next, _)| *next <= stamp) {
                self.forces.pop_front();
            }
            let force = self.forces.front().filter(|(taken, _)| *taken > clock::shifted(stamp, -MAX_FORCE_AGE_S));
            frame.imu.extend(self.streams.colour_from_imu.zip(force).map(|(turn, (_, force))| ImuSample {
                stamp,
                turn_rate_rad_s: turn * rate,
                specific_force_m_s2: turn * force,
            }));
        }
    }
}

fn keep<T>(queue: &mut VecDeque<(Stamp, T)>, capacity: usize, stamp: Stamp, item: T) {
    queue.push_back((stamp, item));
    if queue.len() > capacity {
        queue.pop_front();
    }
}
