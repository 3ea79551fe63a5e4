//! From a camera's or a file's bytes to a frame, and back.

use std::hint::black_box;
use std::path::Path;

use partsight::device::{PixelLayout, Registration, Size};
use partsight::formats::{self, McapWriter};
use partsight::geometry::Isometry;
use partsight::image::{ColourImage, DepthImage};
use partsight::sensor::{Camera, Frame, Intrinsics, Lens};

use crate::case::Case;
use crate::meter::mean_ms;
use crate::table::Table;

/// Enough that opening the file counts for little.
const MCAP_FRAMES: usize = 12;

pub fn rows(table: &mut Table<&Case>) {
    table.row("**The limit: reading colour and depth once**", |case| {
        let frame = case.frame();
        mean_ms(|| read_once(black_box(frame)))
    });
    for format in ["YUYV", "NV12", "YUV420", "BGR", "grey"] {
        table.row(&format!("Convert {format}"), |case| convert(case, format));
    }
    // A D435's depth camera sees more than its colour camera does, and a D415's about the same.
    table.row("Register depth, like a D415's", |case| register(case, 0.98));
    table.row("Register depth, like a D435's", |case| register(case, 0.63));
    for (name, file) in [("JPEG", "colour.jpg"), ("PNG", "colour.png")] {
        table.row(&format!("Decode {name}"), |case| {
            let path = case.file(file, |path| formats::write_colour(path, &case.frame().colour).unwrap());
            let mut colour = ColourImage::default();
            mean_ms(|| formats::read_colour(&path, &mut colour).unwrap())
        });
    }
    table.row("Decode a depth PNG", |case| {
        let (path, mut depth) = (case.clip(1).join(format!("depth/{}.png", case.frame().stamp)), DepthImage::default());
        mean_ms(|| formats::read_depth(&path, &mut depth).unwrap())
    });
    table.row("Read MCAP", |case| {
        let (path, mut frame) = (case.file("visit.mcap", |path| record(case, path)), Frame::default());
        let read_all = || {
            let mut source = formats::open_recording(&path).unwrap();
            while source.read(&mut frame).unwrap() {}
        };
        mean_ms(read_all) / MCAP_FRAMES as f64
    });
    table.row("Record MCAP", |case| {
        case.frame();
        mean_ms(|| record(case, &tempfile::tempdir().unwrap().path().join("visit.mcap"))) / MCAP_FRAMES as f64
    });
}

fn read_once(frame: &Frame) -> (u8, u16) {
    let (colour, depth) = (frame.colour.pixels().as_flattened(), frame.depth.units.pixels());
    (colour.iter().fold(0, |all, byte| all ^ byte), depth.iter().fold(0, |all, units| all ^ units))
}

fn convert(case: &Case, format: &str) -> f64 {
    let size = Size { width: case.rig.camera.width(), height: case.rig.camera.height() };
    let layout = PixelLayout::new(format.parse().unwrap(), size, None).unwrap();
    let (bytes, mut colour) = (case.frame().colour.pixels().as_flattened(), ColourImage::default());
    mean_ms(|| layout.convert(bytes, &mut colour).unwrap())
}

fn register(case: &Case, focal_share: f64) -> f64 {
    let (colour, depth) = (&case.rig.camera, &case.frame().depth);
    let focal_px = [focal_share * colour.focal_px(); 2];
    let camera = Camera::new(Intrinsics { focal_px, lens: Lens::PINHOLE, ..*colour.intrinsics() }).unwrap();
    let colour_from_depth = Isometry::translation(0.015, 0.0, 0.0);
    let mut registration = Registration::new(&camera, depth.metres_per_unit, colour, &colour_from_depth).unwrap();
    let mut registered = DepthImage::default();
    mean_ms(|| registration.register((0..camera.height()).map(|y| depth.units.row(y)), &mut registered))
}

fn record(case: &Case, path: &Path) {
    let (mut writer, mut frame) = (McapWriter::create(path, &case.rig.camera, u64::MAX).unwrap(), case.frame().clone());
    frame.imu.clear();
    for _ in 0..MCAP_FRAMES {
        writer.write(&frame, None).unwrap();
        frame.stamp.nanos += 33_000_000;
    }
    writer.finish().unwrap();
}
