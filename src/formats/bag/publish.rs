//! A frame and its overlay as standard ROS 2 messages. `schemas.msg` has their fields, as from Humble on.

use std::io;

use super::pixels::{DEPTH_PREAMBLE_BYTES, ROS_METRES_PER_UNIT};
use super::wire::Cdr;
use crate::formats::calibration::CameraInfo;
use crate::formats::picture::{PictureFormat, encode_depth};
use crate::geometry::Point;
use crate::geometry::pose_numbers;
use crate::machine::Status;
use crate::pipeline::{Overlay, ShownPart};
use crate::sensor::{Camera, Frame, ImuSample, Stamp};

const CAMERA_FRAME: &str = "camera_optical_frame";
const WORLD_FRAME: &str = "world";

/// A topic's name and its message's type.
pub(super) type Outlet = (&'static str, &'static str);

const COLOUR: Outlet = ("/camera/color/image_raw/compressed", "sensor_msgs/CompressedImage");
const CALIBRATION: Outlet = ("/camera/color/camera_info", "sensor_msgs/CameraInfo");
const DEPTH: Outlet = ("/camera/aligned_depth_to_color/image_raw/compressedDepth", "sensor_msgs/CompressedImage");
const IMU: Outlet = ("/camera/imu", "sensor_msgs/Imu");
const POSE: Outlet = ("/partsight/pose", "geometry_msgs/PoseStamped");
const TRANSFORMS: Outlet = ("/tf", "tf2_msgs/TFMessage");
const STATE: Outlet = ("/partsight/state", "std_msgs/String");
const PARTS: Outlet = ("/partsight/parts", "visualization_msgs/MarkerArray");

/// A `Marker`'s `type` and `action`.
type MarkerKind = [usize; 2];
const ADD_CUBE: MarkerKind = [1, 0];
const ADD_TEXT: MarkerKind = [9, 0];
const DELETE_ALL: MarkerKind = [0, 3];
/// About a breaker's width, so that names on a rail stay apart.
const TEXT_HEIGHT_M: f64 = 0.012;

/// Every message of one frame, oldest first.
pub(super) fn messages(
    frame: &Frame,
    overlay: Option<&Overlay>,
    camera: &Camera,
) -> io::Result<Vec<(Outlet, Stamp, Cdr)>> {
    let mut messages = Vec::from_iter(frame.imu.iter().map(|sample| (IMU, sample.stamp, imu(sample))));
    let mut add = |outlet, message| messages.push((outlet, frame.stamp, message));
    let in_camera = || Cdr::new().header(frame.stamp, CAMERA_FRAME);
    add(CALIBRATION, calibration(in_camera(), &CameraInfo::of(camera)));
    if !frame.depth.is_empty() {
        let data = [&[0; DEPTH_PREAMBLE_BYTES][..], &encode_depth(&frame.depth, ROS_METRES_PER_UNIT)?].concat();
        add(DEPTH, in_camera().text("16UC1; compressedDepth png").bytes(&data));
    }
    add(COLOUR, in_camera().text("rgb8; jpeg compressed bgr8").bytes(&PictureFormat::Jpeg.encode(&frame.colour)?));
    if let Some(overlay) = overlay {
        if let Some(pose) = overlay.world_from_camera.as_ref().map(pose_numbers) {
            add(POSE, Cdr::new().header(frame.stamp, WORLD_FRAME).floats(&pose));
            add(TRANSFORMS, Cdr::new().count(1).header(frame.stamp, WORLD_FRAME).text(CAMERA_FRAME).floats(&pose));
        }
        add(STATE, Cdr::new().text(&format!("{:?}", overlay.state).to_lowercase()));
        add(PARTS, markers(frame.stamp, &overlay.parts, camera));
    }
    Ok(messages)
}

fn calibration(header: Cdr, info: &CameraInfo) -> Cdr {
    let message = header.count(info.height).count(info.width).text(&info.model);
    let message = message.count(info.coefficients.len()).floats(&info.coefficients);
    let message = message.floats(&info.matrix).floats(&CameraInfo::RECTIFICATION).floats(&info.projection());
    // No binning, and no region of interest.
    zeros(message, 6).flag(false)
}

fn imu(sample: &ImuSample) -> Cdr {
    // A covariance that starts with -1 marks the orientation as absent, and one of zeros is unknown.
    let message = Cdr::new().header(sample.stamp, CAMERA_FRAME).floats(&[0.0, 0.0, 0.0, 1.0, -1.0]).floats(&[0.0; 8]);
    let message = message.floats(sample.turn_rate_rad_s.as_slice()).floats(&[0.0; 9]);
    message.floats(sample.specific_force_m_s2.as_slice()).floats(&[0.0; 9])
}

/// A pane and a name for each part, after a marker that clears those of the frame before.
fn markers(stamp: Stamp, parts: &[ShownPart], camera: &Camera) -> Cdr {
    let marker = |message: Cdr, (space, id): (&str, usize), [shape, action]: MarkerKind, at: Point| {
        let message = message.header(stamp, CAMERA_FRAME).text(space).count(id).count(shape).count(action);
        message.floats(at.coords.as_slice()).floats(&[0.0, 0.0, 0.0, 1.0])
    };
    let styled = |message: Cdr, size_m: [f64; 3], rgba: [f32; 4], text: &str| {
        let message = rgba.iter().fold(message.floats(&size_m), |message, level| message.number(level.to_le_bytes()));
        // No lifetime, points, colours, texture or mesh.
        let message = zeros(zeros(message, 2).flag(false), 2).text("").header(Stamp::default(), "").text("");
        zeros(message, 2).text(text).text("").text("").count(0).flag(false)
    };
    let cleared = marker(Cdr::new().count(1 + 2 * parts.len()), ("", 0), DELETE_ALL, Point::origin());
    parts.iter().enumerate().fold(styled(cleared, [0.0; 3], [0.0; 4], ""), |message, (id, part)| {
        let (rgba, text) = match part.status {
            Status::Present => ([0.37, 0.92, 0.67, 0.4], part.id.to_string()),
            Status::Missing => ([0.91, 0.17, 0.22, 0.6], format!("{} missing", part.id)),
            Status::Unseen => ([0.63, 0.67, 0.73, 0.3], format!("({})", part.id)),
        };
        let (centre, metres_per_px) = (part.centre_in_camera, part.centre_in_camera.z / camera.focal_px());
        let size_m = [part.rect.width * metres_per_px, part.rect.height * metres_per_px, 0.001];
        let message = styled(marker(message, ("boxes", id), ADD_CUBE, centre), size_m, rgba, "");
        styled(marker(message, ("names", id), ADD_TEXT, centre), [0.0, 0.0, TEXT_HEIGHT_M], [1.0; 4], &text)
    })
}

/// `count` 32-bit fields that are zero, or lists that are empty.
fn zeros(message: Cdr, count: usize) -> Cdr {
    (0..count).fold(message, |message, _| message.count(0))
}

/// A type's fields, then those of every type that it uses, as MCAP's `ros2msg` schemas have them.
pub(super) fn schema(name: &str) -> String {
    let fields = |name: &str| {
        let mut sections = include_str!("schemas.msg").split("MSG: ").filter_map(|section| section.split_once('\n'));
        sections.find(|(title, _)| title.trim() == name).map_or("", |(_, fields)| fields)
    };
    let (mut used, mut text, mut index) = (vec![name], String::new(), 0);
    while let Some(&name) = used.get(index) {
        if index > 0 {
            text += &format!("{}\nMSG: {name}\n", "=".repeat(80));
        }
        text += fields(name);
        for word in fields(name).split(['\n', ' ', '[']) {
            if word.contains('/') && !used.contains(&word) {
                used.push(word);
            }
        }
        index += 1;
    }
    text
}
