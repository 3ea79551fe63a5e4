//! Bags as ROS drivers make them, with more topics than a replay needs.

use std::fs::File;

use partsight::formats::open_recording;
use partsight::sensor::{Frame, Intrinsics, Lens, SourceError};

use crate::{Scratch, assert_refused, replay};

/// A type in `sensor_msgs`, and the fields after its header in ROS 1's encoding.
type Body = (&'static str, Vec<u8>);

const COLOUR: &str = "/camera/color/image_raw";
const INFO: &str = "/camera/color/camera_info";

fn counts(counts: &[usize]) -> Vec<u8> {
    counts.iter().flat_map(|&count| (count as u32).to_le_bytes()).collect()
}

fn floats(floats: &[f64]) -> Vec<u8> {
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

fn sized(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&counts(&[bytes.as_ref().len()]), bytes.as_ref()].concat()
}

fn image(encoding: &str, pixel: &[u8]) -> Body {
    let rows = [vec![0], counts(&[96 * pixel.len()]), sized(pixel.repeat(96 * 64))].concat();
    ("Image", [counts(&[64, 96]), sized(encoding), rows].concat())
}

/// `window` is the binning across and down, then the region's x, y, height and width.
fn info([width, height]: [usize; 2], window: [usize; 6]) -> Body {
    let lens = [sized("plumb_bob"), counts(&[5]), floats(&[-0.05, 0.0, 0.0, 0.0, 0.0])].concat();
    let matrix = floats(&[160.0, 0.0, 60.0, 0.0, 160.0, 40.0, 0.0, 0.0, 1.0]);
    let projection = floats(&[150.0, 0.0, 60.0, 0.0, 0.0, 150.0, 40.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    let fields = [counts(&[height, width]), lens, matrix, floats(&[0.0; 9]), projection, counts(&window), vec![0]];
    ("CameraInfo", fields.concat())
}

fn imu(rate: f64, force: f64) -> Body {
    let mut fields = [0.0; 37];
    (fields[13], fields[25]) = (rate, force);
    ("Imu", floats(&fields))
}

/// Each message is its topic, its stamp in seconds and its body.
fn bag(messages: impl IntoIterator<Item = (&'static str, usize, Body)>) -> Scratch {
    let scratch = Scratch::new();
    let mut writer = mcap::Writer::new(File::create(scratch.path("a.mcap")).unwrap()).unwrap();
    for (topic, seconds, (kind, fields)) in messages {
        let schema = writer.add_schema(&format!("sensor_msgs/{kind}"), "ros1msg", b"").unwrap();
        let channel_id = writer.add_channel(schema, topic, "ros1", &Default::default()).unwrap();
        let header = mcap::records::MessageHeader { channel_id, sequence: 0, log_time: 0, publish_time: 0 };
        writer.write_to_known_channel(&header, &[counts(&[0, seconds, 0]), sized("optical"), fields].concat()).unwrap();
    }
    writer.finish().unwrap();
    scratch
}

/// The one frame of a bag with `others` before its colour image, which is at 5 s.
fn frame_with(others: Vec<(&'static str, usize, Body)>) -> Result<Frame, SourceError> {
    let camera = [(INFO, 5, info([96, 64], [0; 6])), (COLOUR, 5, image("rgb8", &[1, 2, 3]))];
    Ok(replay(&bag(others.into_iter().chain(camera)).path("a.mcap"))?.remove(0))
}

fn intrinsics(topic: &'static str, info: Body) -> Intrinsics {
    let scratch = bag([(INFO, 5, info), (topic, 5, image("mono8", &[7]))]);
    *open_recording(&scratch.path("a.mcap")).unwrap().camera().intrinsics()
}

#[test]
fn depth_packed_with_zstd_is_not_the_colour_camera() {
    let packed = ("CompressedImage", [sized("zstd"), sized([0x28, 0xb5, 0x2f, 0xfd])].concat());
    let frame = frame_with(vec![
        ("/camera/aligned_depth_to_color/camera_info", 5, info([96, 64], [0; 6])),
        ("/camera/aligned_depth_to_color/image_raw/zstd", 5, packed),
    ]);
    assert_eq!(frame.unwrap().colour.get(0, 0), Some([1, 2, 3]));
}

#[test]
fn a_confidence_map_is_not_depth() {
    let map = |topic, value: f32| (topic, 5, image("32FC1", &value.to_le_bytes()));
    let both = frame_with(vec![map("/zed/confidence/confidence_map", 50.0), map("/zed/depth/depth_registered", 1.5)]);
    assert_eq!(both.unwrap().depth.units.get(0, 0), Some(1500));
    assert!(frame_with(vec![map("/zed/confidence/confidence_map", 50.0)]).unwrap().depth.is_empty());
}

#[test]
fn only_a_rectified_image_loses_its_lens() {
    let of = |topic| intrinsics(topic, info([96, 64], [0; 6]));
    assert_eq!(of("/camera/color/image_rect_raw"), of(COLOUR));
    let rectified = of("/camera/color/image_rect_color");
    assert!(rectified.lens == Lens::PINHOLE && rectified.focal_px == [150.0; 2] && of(COLOUR).lens != Lens::PINHOLE);
}

#[test]
fn binning_and_cropping_are_applied_once() {
    let cropped = intrinsics(COLOUR, info([400, 300], [2, 2, 10, 4, 128, 192]));
    assert_eq!((cropped.width, cropped.height, cropped.focal_px, cropped.centre_px), (96, 64, [80.0; 2], [25.0, 18.0]));
    assert_eq!(intrinsics(COLOUR, info([192, 128], [2, 2, 0, 0, 0, 0])).centre_px, [30.0, 20.0]);
    assert_eq!(intrinsics(COLOUR, info([96, 64], [2, 2, 0, 0, 0, 0])).focal_px, [160.0; 2]);
}

#[test]
fn a_whole_imu_comes_before_a_gyro_and_an_accelerometer_is_none() {
    let topics = [("/accel/sample", 5, imu(0.0, 9.8)), ("/gyro/sample", 5, imu(0.1, 0.0)), ("/imu", 5, imu(0.0, 9.7))];
    let read = |count: usize| {
        let frame = frame_with(topics[..count].to_vec()).unwrap();
        frame.imu.first().map(|sample| (sample.turn_rate_rad_s.x, sample.specific_force_m_s2.x))
    };
    assert_eq!([1, 2, 3].map(read), [None, Some((0.1, 0.0)), Some((0.0, 9.7))]);
}

#[test]
fn an_imu_sample_that_steps_back_is_left_out_and_one_that_is_no_number_is_named() {
    let frame = frame_with([2, 3, 1, 4].map(|seconds| ("/imu", seconds, imu(0.1, 9.8))).into()).unwrap();
    assert_eq!(Vec::from_iter(frame.imu.iter().map(|sample| sample.stamp.nanos / 1_000_000_000)), [2, 3, 4]);
    for wild in [f64::NAN, f64::INFINITY, 1e300] {
        assert_refused(frame_with(vec![("/imu", 4, imu(wild, 9.8))]), &["`/imu` at 4.0", "no IMU gives"]);
    }
}
