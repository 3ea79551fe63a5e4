//! The faults of real rigs, put into a recording.

use std::ops::Range;

use crate::runtime::capture::put_imu_first;
use crate::sensor::{Camera, Frame, ImuSample, Source, SourceError, Stamp};

/// A month: what a board with no clock battery may gain when it finds the network, and longer than any recording.
const JUMP_NANOS: i64 = 30 * 24 * 3600 * 1_000_000_000;

/// What goes wrong, for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Two frames in three never arrive.
    DroppedFrames,
    /// Frames come without depth.
    DepthLoss,
    /// Nothing arrives.
    Stall,
    /// The stamps jump a month ahead, and at the end back again.
    ClockJump,
}

impl Fault {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::DroppedFrames, Self::DepthLoss, Self::Stall, Self::ClockJump];

    /// What a report calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::DroppedFrames => "dropped frames",
            Self::DepthLoss => "depth loss",
            Self::Stall => "stall",
            Self::ClockJump => "clock jump",
        }
    }
}

/// A source that has `fault` while its stamps are in `window`.
pub struct Faulty {
    source: Box<dyn Source + Send>,
    fault: Fault,
    window: Range<Stamp>,
    frames_in_window: u64,
}

impl Faulty {
    /// Wraps `source`.
    pub fn new(source: Box<dyn Source + Send>, fault: Fault, window: Range<Stamp>) -> Self {
        Self { source, fault, window, frames_in_window: 0 }
    }
}

impl Source for Faulty {
    fn camera(&self) -> &Camera {
        self.source.camera()
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        // The IMU is a device of its own, and runs on while pictures are dropped.
        let mut imu: Vec<ImuSample> = Vec::new();
        while self.source.read(frame)? {
            if self.window.contains(&frame.stamp) {
                self.frames_in_window += 1;
                match self.fault {
                    Fault::Stall => continue,
                    Fault::DroppedFrames if !self.frames_in_window.is_multiple_of(3) => {
                        imu.extend(&frame.imu);
                        continue;
                    }
                    Fault::DroppedFrames => {}
                    Fault::DepthLoss => frame.depth.clear(),
                    Fault::ClockJump => {
                        let stamps = frame.imu.iter_mut().map(|sample| &mut sample.stamp).chain([&mut frame.stamp]);
                        stamps.for_each(|stamp| stamp.nanos = stamp.nanos.saturating_add(JUMP_NANOS));
                    }
                }
            }
            put_imu_first(frame, &imu);
            return Ok(true);
        }
        Ok(false)
    }
}

/// The stamp that a frame had in the recording.
pub(super) fn recorded_stamp(stamp: Stamp, window: &Range<Stamp>, fault: Option<Fault>) -> Stamp {
    let before_jump = Stamp { nanos: stamp.nanos.saturating_sub(JUMP_NANOS) };
    if fault == Some(Fault::ClockJump) && window.contains(&before_jump) { before_jump } else { stamp }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::{Rig, Simulation, Unit, Walk, demo_layout};

    fn window() -> Range<Stamp> {
        Stamp::from_seconds(1000.09)..Stamp::from_seconds(1000.29)
    }

    /// Twelve frames, of which the window holds the fourth to the ninth.
    fn frames_with(fault: Fault) -> Vec<Frame> {
        let walk = Simulation::new(Unit::blank_wall(), Walk::still(&demo_layout(), 0.4), Rig::with_size(320, 240));
        let (mut source, mut frame) = (Faulty::new(Box::new(walk), fault, window()), Frame::default());
        Vec::from_iter(std::iter::from_fn(|| source.read(&mut frame).unwrap().then(|| frame.clone())))
    }

    #[test]
    fn each_fault_touches_its_window_alone() {
        let [dropped, depthless, stalled, jumped] = Fault::ALL.map(frames_with);
        assert_eq!([dropped.len(), depthless.len(), stalled.len(), jumped.len()], [8, 12, 6, 12]);
        let imu = |frames: &[Frame]| Vec::from_iter(frames.iter().flat_map(|frame| frame.imu.clone()));
        assert_eq!(imu(&dropped), imu(&depthless));
        for (jumped, depthless) in jumped.iter().zip(&depthless) {
            let is_in_window = window().contains(&depthless.stamp);
            assert_eq!((depthless.depth.is_empty(), jumped.stamp != depthless.stamp), (is_in_window, is_in_window));
            assert_eq!(recorded_stamp(jumped.stamp, &window(), Some(Fault::ClockJump)), depthless.stamp);
        }
    }
}
