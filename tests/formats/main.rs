//! Files as users bring them, and as other tools must find them.

mod cad;
mod calibration;
mod files;
mod limits;
mod mcap;
mod pictures;
mod recordings;
mod results;
mod ros;
mod samples;
mod tables;
mod yolo;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use partsight::geometry::{Isometry, Point, Vector};
use partsight::image::{ColourImage, DepthImage, Image};
use partsight::machine::Status;
use partsight::pipeline::{Overlay, ShownPart, State};
use partsight::sensor::{Camera, Frame, ImuSample, Intrinsics, Lens, Source, SourceError, Stamp};

/// A folder that lasts as long as a test.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl Display>, words: &[&str]) {
    let Err(error) = result else { panic!("accepted, instead of a message with {words:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} aren't all in: {message}");
}

fn camera() -> Camera {
    let lens = Lens::plumb_bob([0.05, -0.02, 0.001, 0.0, 0.0]);
    Camera::new(Intrinsics { width: 96, height: 64, focal_px: [80.0, 81.0], centre_px: [47.0, 32.5], lens }).unwrap()
}

/// Frames at 25 a second with two IMU samples each. Every fourth has no depth.
fn frames(count: usize) -> Vec<Frame> {
    let frame = |n: usize| {
        let stamp = Stamp { nanos: 1_700_000_000_000_000_000 + n as i64 * 40_000_000 };
        let sample = |before_nanos: i64| ImuSample {
            stamp: Stamp { nanos: stamp.nanos - before_nanos },
            turn_rate_rad_s: Vector::new(0.1, -0.2, n as f64),
            specific_force_m_s2: Vector::new(0.0, -9.81, 0.5),
        };
        let units = Image::from_fn(96, 64, |x, y| ((x * x * 7919 + y * y * y * 104_729 + n) % 4000) as u16);
        Frame {
            stamp,
            colour: ColourImage::from_fn(96, 64, |x, y| [2 * x as u8, 3 * y as u8, (n % 250) as u8]),
            depth: if n % 4 == 3 { DepthImage::default() } else { DepthImage { units, metres_per_unit: 0.001 } },
            imu: [sample(20_000_000), sample(0)].into_iter().collect(),
        }
    };
    (0..count).map(frame).collect()
}

fn overlay(stamp: Stamp) -> Overlay {
    let part = |id: &str, x: f64, status| ShownPart {
        machine: 0,
        id: id.into(),
        class: "breaker".into(),
        rect: [x, 10.5, 12.25, 30.0].into(),
        centre_in_camera: Point::new(0.1, -0.05, 0.75),
        status,
    };
    let parts = vec![
        part("-Q1", -2.0, Status::Present),
        part("Ü\"2", 30.0, Status::Missing),
        part("007", 60.0, Status::Unseen),
    ];
    Overlay {
        stamp,
        state: State::Locked,
        world_from_camera: Some(Isometry::translation(1.0, 2.0, -0.5)),
        parts,
        ..Overlay::default()
    }
}

struct Clip(Camera, std::vec::IntoIter<Frame>);

impl Clip {
    fn new(count: usize) -> Self {
        Self(camera(), frames(count).into_iter())
    }
}

impl Source for Clip {
    fn camera(&self) -> &Camera {
        &self.0
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        Ok(self.1.next().map(|next| *frame = next).is_some())
    }
}

fn replay(path: &Path) -> Result<Vec<Frame>, SourceError> {
    let mut source = partsight::formats::open_recording(path)?;
    let (mut frame, mut frames) = (Frame::default(), Vec::new());
    while source.read(&mut frame)? {
        frames.push(frame.clone());
    }
    Ok(frames)
}

/// Colour may differ by what JPEG loses; all else is exact.
#[track_caller]
fn assert_same_frames(found: &[Frame], expected: &[Frame]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!((found.stamp, &found.imu), (expected.stamp, &expected.imu));
        let levels = found.colour.pixels().as_flattened().iter().zip(expected.colour.pixels().as_flattened());
        assert!(levels.map(|(a, b)| a.abs_diff(*b)).max().unwrap() < 8);
        let millimetres = |frame: &Frame| {
            let in_mm = |&units: &u16| (f64::from(units) * frame.depth.metres_per_unit * 1000.0).round();
            Vec::from_iter(frame.depth.units.pixels().iter().map(in_mm))
        };
        assert!(millimetres(found) == millimetres(expected), "the depth differs at {}", found.stamp);
    }
}
