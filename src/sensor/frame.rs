//! One moment's measurements.

use super::Stamp;
use crate::geometry::Vector;
use crate::image::{ColourImage, DepthImage, Image};

/// Enough for a 1 kHz IMU beside a 5 Hz camera.
pub const MAX_IMU_SAMPLES: usize = 256;

/// One inertial reading, in the camera's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImuSample {
    /// When it was taken, on the camera's clock.
    pub stamp: Stamp,
    /// The gyro's reading.
    pub turn_rate_rad_s: Vector,
    /// The accelerometer's reading, which points up when at rest.
    pub specific_force_m_s2: Vector,
}

/// A colour image with the depth and inertial samples that belong to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// When the colour image was taken.
    pub stamp: Stamp,
    /// The raw image, lens distortion and all.
    pub colour: ColourImage,
    /// Empty when there is none.
    pub depth: DepthImage,
    /// The samples since the frame before, oldest first.
    pub imu: heapless::Vec<ImuSample, MAX_IMU_SAMPLES>,
}

impl Frame {
    /// The depth, unless there is none, or it has another size than the colour or a unit that no sensor has.
    pub fn sound_depth(&self) -> Option<&DepthImage> {
        let DepthImage { units, metres_per_unit } = &self.depth;
        let fits = (units.width(), units.height()) == (self.colour.width(), self.colour.height());
        (fits && (1e-6..=1.0).contains(metres_per_unit)).then_some(&self.depth)
    }

    /// Overwrites `depth` with the sound depth, or empties it.
    pub fn copy_depth_to(&self, depth: &mut DepthImage) {
        depth.units.copy_from(self.sound_depth().map_or(&Image::default(), |sound| &sound.units));
        depth.metres_per_unit = self.depth.metres_per_unit;
    }
}
