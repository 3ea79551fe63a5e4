//! Capture from the kernel's `vivid` driver, whose controls inject faults. `.ci/devices` boots it in a virtual
//! machine, with a single-planar camera and then a multi-planar one.

use std::path::Path;

use partsight::device::{self, Address, PixelFormat, Settings};
use partsight::sensor::{Frame, Source};
use rustix::time::{ClockId, clock_gettime};
use v4l::control::{Control, Value};

use crate::{eventually, next_frame, outcome, partsight, try_read, uncalibrated};

const NODES: [&str; 2] = ["/dev/video0", "/dev/video1"];
/// The bars of the default test pattern, at 75%.
const BARS: [[u8; 3]; 8] =
    [[191; 3], [191, 191, 0], [0, 191, 191], [0, 191, 0], [191, 0, 191], [191, 0, 0], [0, 0, 191], [0; 3]];

/// Offsets from vivid's first control.
#[derive(Clone, Copy)]
enum Fault {
    WrapClock = 39,
    DropPercent = 64,
    Disconnect = 65,
    BreakQueue = 70,
}

fn inject(fault: Fault, value: i64) {
    let node = v4l::Device::with_path(NODES[0]).unwrap();
    assert_eq!(node.query_caps().unwrap().driver, "vivid");
    node.set_control(Control { id: 0x00f0_f000 + fault as u32, value: Value::Integer(value) }).unwrap();
}

fn open(node: &str, settings: &Settings) -> Result<Box<dyn Source + Send>, device::Error> {
    device::open(&Address::of(Path::new(node)).unwrap(), settings)
}

fn bars_of(frame: &Frame) -> [[u8; 3]; 8] {
    std::array::from_fn(|bar| frame.colour.get(20 + 40 * bar, 170).unwrap())
}

fn age_s(frame: &Frame) -> f64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as f64 + now.tv_nsec as f64 / 1e9 - frame.stamp.seconds()
}

#[test]
#[ignore = "needs vivid"]
fn every_format_gives_the_colour_bars() {
    use PixelFormat::{Bgr, Grey, Nv12, Rgb, Uyvy, Yuv420, Yuyv};
    for (node, format) in NODES.iter().flat_map(|node| [Yuyv, Uyvy, Nv12, Yuv420, Rgb, Bgr, Grey].map(|it| (node, it)))
    {
        let mut source = open(node, &Settings { format: Some(format), ..uncalibrated(320, 180) }).unwrap();
        let bars = bars_of(&next_frame(source.as_mut()));
        if format == Grey {
            assert!(bars.is_sorted_by(|a, b| a[0] > b[0] && a[0] == a[2]), "{node}: {bars:?}");
        } else {
            let mut levels = bars.as_flattened().iter().zip(BARS.as_flattened());
            assert!(levels.all(|(a, b)| a.abs_diff(*b) <= 4), "{node} {format}: {bars:?}");
        }
    }
}

#[test]
#[ignore = "needs vivid"]
fn frames_carry_the_kernels_stamps() {
    let mut source = open(NODES[0], &uncalibrated(320, 180)).unwrap();
    // A frame that waits in the driver is older than the call that fetches it.
    eventually(|| {
        std::thread::sleep(std::time::Duration::from_millis(150));
        let before = clock_gettime(ClockId::Monotonic);
        let waited_s = before.tv_sec as f64 + before.tv_nsec as f64 / 1e9 - next_frame(source.as_mut()).stamp.seconds();
        (waited_s > 0.05).then_some(())
    });
}

#[test]
#[ignore = "needs vivid"]
fn a_camera_counts_its_drops_and_comes_back_from_a_stall_an_error_unplugging_and_a_wrapping_clock() {
    let mut source = open(NODES[0], &uncalibrated(320, 180)).unwrap();
    let mut frames = vec![next_frame(source.as_mut())];
    for fault in [Fault::DropPercent, Fault::BreakQueue, Fault::Disconnect] {
        inject(fault, if matches!(fault, Fault::DropPercent) { 100 } else { 0 });
        let words = ["sends no frames", "Input/output error", "plug it in"][frames.len() - 1];
        eventually(|| try_read(source.as_mut()).err().filter(|why| why.starts_with(NODES[0]) && why.contains(words)));
        if matches!(fault, Fault::DropPercent) {
            inject(fault, 0);
        }
        frames.push(next_frame(source.as_mut()));
    }
    source.take_dropped();
    inject(Fault::DropPercent, 50);
    eventually(|| try_read(source.as_mut()).ok().filter(|_| source.take_dropped() > 0));
    assert_eq!(source.take_dropped(), 0);
    inject(Fault::DropPercent, 0);
    drop(source);
    inject(Fault::WrapClock, 1);
    let mut source = open(NODES[0], &uncalibrated(320, 180)).unwrap();
    // The stamps start 16 seconds before they overflow.
    while frames.len() < 5 || frames.last().unwrap().stamp.seconds_since(frames[4].stamp) < 17.0 {
        frames.push(next_frame(source.as_mut()));
        assert!(age_s(frames.last().unwrap()) > 0.0);
    }
    drop(source);
    inject(Fault::WrapClock, 0);
    assert!(frames.is_sorted_by(|a, b| a.stamp < b.stamp && bars_of(a) == bars_of(b)));
}

#[test]
#[ignore = "needs vivid"]
fn a_busy_camera_or_a_missing_mode_is_explained() {
    let refusal = |settings| open(NODES[0], &settings).err().unwrap().to_string();
    assert!(refusal(uncalibrated(322, 180)).contains("640x360"));
    let _first = open(NODES[0], &uncalibrated(320, 180)).unwrap();
    assert!(refusal(uncalibrated(320, 180)).contains("another program"));
}

#[test]
#[ignore = "needs vivid"]
fn doctor_lists_both_cameras_and_tries_one() {
    let (_, said) = outcome(&mut partsight("doctor /dev/video1 --size 320x180"));
    println!("{said}");
    assert!(NODES.iter().all(|node| said.lines().any(|line| line.contains(node) && line.contains("yuyv"))));
    assert!(said.contains("/dev/video1 gives 320x180 at") && said.contains("`partsight calibrate`"));
}
