//! The messages that a replay needs, from ROS 2, ROS 1 and Foxglove's JSON.

use std::borrow::Cow;

use base64::Engine;
use nalgebra::Quaternion;
use serde::Deserialize;

use super::wire::{Fields, NANOS_PER_S};
use crate::formats::calibration::CameraInfo;
use crate::formats::json::AtMost;
use crate::geometry::{Rotation, Vector};
use crate::sensor::{Camera, Stamp};

/// More frames than a factory of robots has.
pub(super) const MAX_MOUNTS: usize = 10_000;

/// What a channel carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    RawImage,
    CompressedImage,
    Calibration,
    Imu,
    StaticTransforms,
}

/// A channel whose messages can be parsed.
#[derive(Clone, Debug)]
pub(super) struct Topic {
    pub channel: u16,
    pub name: String,
    pub kind: Kind,
    encoding: String,
}

pub(super) struct Message<'a> {
    pub stamp: Stamp,
    /// The name of the sensor's coordinate frame.
    pub frame: String,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Picture(Picture<'a>),
    Calibration(Calibration),
    Imu { turn_rate_rad_s: Vector, specific_force_m_s2: Vector },
    Mounts(Vec<Mount>),
}

pub(super) struct Calibration {
    raw: CameraInfo,
    rectified_matrix: [f64; 9],
    /// Binning across and down, then the x, y, height and width of the region of interest. Zeros stand for none.
    window: [usize; 6],
}

pub(super) struct Picture<'a> {
    /// A raw image's encoding, or a compressed one's format.
    pub encoding: String,
    /// `None` if compressed.
    pub rows: Option<Rows>,
    pub data: Cow<'a, [u8]>,
}

#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub width: usize,
    pub height: usize,
    pub step: usize,
    pub is_big_endian: bool,
}

/// How one sensor is fixed to another.
pub(super) struct Mount {
    pub parent: String,
    pub child: String,
    pub parent_from_child: Rotation,
}

impl Calibration {
    fn new(raw: CameraInfo, projection: [f64; 12], window: [usize; 6]) -> Self {
        Self { raw, rectified_matrix: std::array::from_fn(|index| projection[index + index / 3]), window }
    }

    /// The camera that took an image of `size_px`.
    pub fn camera(&self, is_rectified: bool, size_px: Option<[usize; 2]>) -> Result<Camera, String> {
        let mut info = self.raw.clone();
        if is_rectified {
            (info.model, info.coefficients, info.matrix) = ("none".into(), Vec::new(), self.rectified_matrix);
        }
        // Some drivers report their binning, but have applied it to the numbers already.
        if size_px != Some([info.width, info.height]) {
            let [across, down, x, y, height, width] = self.window;
            let shrink = |side: &mut usize, row: &mut [f64], binning: usize, offset: usize, length: usize| {
                *side = if length == 0 { *side } else { length } / binning.max(1);
                row[2] -= offset as f64;
                row.iter_mut().for_each(|entry| *entry /= binning.max(1) as f64);
            };
            shrink(&mut info.width, &mut info.matrix[..3], across, x, width);
            shrink(&mut info.height, &mut info.matrix[3..6], down, y, height);
        }
        info.camera()
    }
}

impl Topic {
    /// `None` for a channel that a replay has no use for.
    pub fn new(channel: u16, name: &str, schema: &str, encoding: &str) -> Option<Self> {
        let kind = match (encoding, schema.replace("/msg/", "/").as_str()) {
            ("cdr" | "ros1", "sensor_msgs/Image") | ("json", "foxglove.RawImage") => Kind::RawImage,
            ("cdr" | "ros1", "sensor_msgs/CompressedImage") | ("json", "foxglove.CompressedImage") => {
                Kind::CompressedImage
            }
            ("cdr" | "ros1", "sensor_msgs/CameraInfo") | ("json", "foxglove.CameraCalibration") => Kind::Calibration,
            ("cdr" | "ros1", "sensor_msgs/Imu") => Kind::Imu,
            ("cdr" | "ros1", "tf2_msgs/TFMessage") if name.ends_with("tf_static") => Kind::StaticTransforms,
            _ => return None,
        };
        Some(Self { channel, name: name.into(), kind, encoding: encoding.into() })
    }

    pub fn parse<'a>(&self, bytes: &'a [u8]) -> Result<Message<'a>, String> {
        let message = match self.encoding.as_str() {
            "cdr" => Fields::cdr(bytes).and_then(|fields| parse_ros(self.kind, fields)),
            "ros1" => parse_ros(self.kind, Fields::ros1(bytes)),
            _ => parse_json(self.kind, bytes),
        };
        message.ok_or_else(|| "a message doesn't match its standard schema; record it again".into())
    }
}

fn parse_ros(kind: Kind, mut fields: Fields) -> Option<Message> {
    let (stamp, frame) = if kind == Kind::StaticTransforms { Default::default() } else { fields.header()? };
    let body = match kind {
        Kind::RawImage => {
            let (height, width, encoding) = (fields.count()?, fields.count()?, fields.text()?);
            let rows = Rows { width, height, is_big_endian: fields.number()? != [0], step: fields.count()? };
            Body::Picture(Picture { encoding, rows: Some(rows), data: fields.bytes()?.into() })
        }
        Kind::CompressedImage => {
            Body::Picture(Picture { encoding: fields.text()?, rows: None, data: fields.bytes()?.into() })
        }
        Kind::Calibration => {
            let (height, width, model) = (fields.count()?, fields.count()?, fields.text()?);
            let coefficients = (0..fields.count()?).map(|_| fields.float()).collect::<Option<_>>()?;
            let (matrix, _rectification, projection) = (fields.floats()?, fields.floats::<9>()?, fields.floats()?);
            let window = std::array::from_fn(|_| fields.count().unwrap_or(0));
            Body::Calibration(Calibration::new(
                CameraInfo { width, height, model, coefficients, matrix },
                projection,
                window,
            ))
        }
        Kind::Imu => {
            let _orientation_with_covariance = fields.floats::<13>()?;
            let (turn_rate, _covariance, force) = (fields.floats()?, fields.floats::<9>()?, fields.floats()?);
            Body::Imu { turn_rate_rad_s: turn_rate.into(), specific_force_m_s2: force.into() }
        }
        Kind::StaticTransforms => {
            Body::Mounts((0..fields.count()?.min(MAX_MOUNTS)).map(|_| parse_mount(&mut fields)).collect::<Option<_>>()?)
        }
    };
    Some(Message { stamp, frame, body })
}

fn parse_mount(fields: &mut Fields) -> Option<Mount> {
    let ((_, parent), child, [_, _, _, i, j, k, w]) = (fields.header()?, fields.text()?, fields.floats()?);
    let turn = Some(Quaternion::new(w, i, j, k)).filter(|turn| turn.norm().is_finite())?;
    Some(Mount { parent, child, parent_from_child: Rotation::try_new(turn, 0.5)? })
}

/// The fields of Foxglove's `RawImage`, `CompressedImage` and `CameraCalibration`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Foxglove {
    timestamp: FoxgloveTime,
    frame_id: String,
    width: usize,
    height: usize,
    step: usize,
    #[serde(alias = "format")]
    encoding: String,
    data: String,
    distortion_model: String,
    #[serde(rename = "D")]
    coefficients: AtMost<f64, 100>,
    #[serde(rename = "K")]
    matrix: [f64; 9],
    #[serde(rename = "P")]
    projection: [f64; 12],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FoxgloveTime {
    sec: u32,
    nsec: u32,
}

fn parse_json(kind: Kind, bytes: &[u8]) -> Option<Message<'static>> {
    let json: Foxglove = serde_json::from_slice(bytes).ok()?;
    let Foxglove { width, height, step, coefficients: AtMost(coefficients), matrix, .. } = json;
    let body = if kind == Kind::Calibration {
        let raw = CameraInfo { width, height, model: json.distortion_model, coefficients, matrix };
        Body::Calibration(Calibration::new(raw, json.projection, [0; 6]))
    } else {
        let rows = (kind == Kind::RawImage).then_some(Rows { width, height, step, is_big_endian: false });
        let data = base64::engine::general_purpose::STANDARD.decode(json.data).ok()?.into();
        Body::Picture(Picture { encoding: json.encoding, rows, data })
    };
    let nanos = i64::from(json.timestamp.sec) * NANOS_PER_S + i64::from(json.timestamp.nsec);
    Some(Message { stamp: Stamp { nanos }, frame: json.frame_id, body })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_bytes_parse_or_are_refused(
            tail in prop::collection::vec(prop_oneof![6 => Just(0u8), 2 => 0..5u8, 1 => any::<u8>()], 0..400),
            schema in prop::sample::select(vec!["Image", "CompressedImage", "CameraInfo", "Imu"]),
            encoding in prop::sample::select(vec!["cdr", "ros1"]),
        ) {
            let topic = Topic::new(0, "/a", &format!("sensor_msgs/{schema}"), encoding).unwrap();
            if let Ok(Message { body: Body::Picture(picture), .. }) = topic.parse(&tail) {
                prop_assert!(picture.data.len() < tail.len());
                prop_assert!(picture.read_colour(&mut Default::default()).is_err());
            }
        }
    }
}
