use std::fs;
use std::path::Path;

use partsight::detect::Detection;
use partsight::formats::{
    DetectionWriter, Error, OverlayWriter, PreviewWriter, TrajectoryWriter, annotate, list_photos, read_colour,
    read_overlays,
};
use partsight::image::ColourImage;
use partsight::machine::Status;
use partsight::pipeline::{Overlay, State};
use partsight::sensor::Stamp;
use serde_json::{Value, json};

use crate::{Scratch, assert_refused, frames, in_repository, overlay};

fn overlays() -> [Overlay; 2] {
    let lost = Overlay { stamp: Stamp::from_seconds(1000.5), state: State::Lost, ..Overlay::default() };
    [overlay(Stamp::from_seconds(1000.033333)), lost]
}

fn preview(path: &Path, frame_count: usize) -> Result<(), Error> {
    let mut writer = PreviewWriter::create(path)?;
    frames(frame_count).iter().try_for_each(|frame| writer.write(frame, &overlay(frame.stamp)))?;
    writer.finish()
}

#[test]
fn overlays_are_written_as_the_stored_sample_and_read_back() {
    let (scratch, sample) = (Scratch::new(), in_repository("tests/data/v1/overlays.jsonl"));
    let mut writer = OverlayWriter::create(&scratch.path("a.jsonl")).unwrap();
    overlays().iter().for_each(|overlay| writer.write(overlay).unwrap());
    writer.finish().unwrap();
    let text = fs::read_to_string(&sample).unwrap();
    assert_eq!(fs::read_to_string(scratch.path("a.jsonl")).unwrap(), text);
    assert_eq!(read_overlays(&sample).unwrap(), overlays());
    assert_refused(read_overlays(&scratch.file("b", text.replace("n\":1", "n\":2"))), &["line 1", "version 2"]);
    assert_refused(read_overlays(&scratch.file("c", &text[..text.len() - 5])), &["line 2", "isn't an overlay"]);
}

#[test]
fn the_trajectory_has_tracked_frames_only() {
    let scratch = Scratch::new();
    let mut writer = TrajectoryWriter::create(&scratch.path("a.txt")).unwrap();
    overlays().iter().for_each(|overlay| writer.write(overlay).unwrap());
    writer.finish().unwrap();
    let text = fs::read_to_string(scratch.path("a.txt")).unwrap();
    let expected = "1000.033333 1.000000 2.000000 -0.500000 0.000000 0.000000 0.000000 1.000000";
    assert_eq!(Vec::from_iter(text.lines().skip(1)), [expected]);
}

#[test]
fn any_number_of_detections_is_a_json_list() {
    let (scratch, detection) =
        (Scratch::new(), Detection { class: 0, rect: [1.004, 2.0, 3.0, 4.0].into(), score: 0.5 });
    for count in 0..3 {
        let mut writer = DetectionWriter::create(&scratch.path("a.json")).unwrap();
        (0..count).for_each(|_| writer.write("a \"b\".jpg", "lamp", &detection).unwrap());
        writer.finish().unwrap();
        let entry = json!({"file": "a \"b\".jpg", "class": "lamp", "box": [1.0, 2.0, 3.0, 4.0], "score": 0.5});
        let written: Vec<Value> = serde_json::from_slice(&fs::read(scratch.path("a.json")).unwrap()).unwrap();
        assert_eq!(written, vec![entry; count]);
    }
}

#[test]
fn an_animation_plays_in_real_time() {
    let scratch = Scratch::new();
    preview(&scratch.path("a.GIF"), 26).unwrap();
    let decoder = gif::DecodeOptions::new().read_info(fs::File::open(scratch.path("a.GIF")).unwrap()).unwrap();
    let delays_cs = Vec::from_iter(decoder.into_iter().map(|picture| picture.unwrap().delay));
    assert_eq!((delays_cs.len(), delays_cs[..10].iter().sum::<u16>()), (11, 100));
}

#[test]
fn a_sheet_spreads_six_frames_over_the_whole_stream() {
    let (scratch, mut sheet) = (Scratch::new(), ColourImage::default());
    preview(&scratch.path("a.png"), 101).unwrap();
    read_colour(&scratch.path("a.png"), &mut sheet).unwrap();
    // A test frame's blue is its number.
    let number = |tile: usize| sheet.get(sheet.width() / 3 * (tile % 3) + 600, sheet.height() / 2 * (tile / 3) + 400);
    assert!((0..6).all(|tile| usize::from(number(tile).unwrap()[2]).abs_diff(20 * tile) <= 8));
}

#[test]
fn a_folder_holds_this_run_s_pictures_only() {
    let scratch = Scratch::new();
    preview(&scratch.path("pictures"), 3).unwrap();
    preview(&scratch.path("pictures"), 2).unwrap();
    assert_eq!(list_photos(&scratch.path("pictures")).unwrap().len(), 2);
    assert_refused(preview(&scratch.path("a.mp4"), 1), &[".gif"]);
    assert_refused(preview(&scratch.path("a.gif"), 0), &["no frames"]);
}

#[test]
fn statuses_differ_in_shape_and_not_only_in_colour() {
    let inked = |status| {
        let (mut image, mut overlay) = (ColourImage::from_fn(320, 200, |_, _| [128; 3]), overlay(Stamp::default()));
        overlay.parts.truncate(1);
        (overlay.parts[0].rect, overlay.parts[0].status) = ([100.0, 50.0, 80.0, 80.0].into(), status);
        annotate(&mut image, &overlay);
        let is_crossed = image.get(115, 65) != image.get(140, 65);
        let is_dashed = (110..130).any(|x| image.get(x, 50) != image.get(110, 50));
        (is_crossed, is_dashed)
    };
    assert_eq!(
        [Status::Present, Status::Missing, Status::Unseen].map(inked),
        [(false, false), (true, false), (false, true)]
    );
}

#[test]
fn absurd_boxes_are_clipped_or_left_out() {
    let (mut image, mut overlay) = (ColourImage::new(640, 480), overlay(Stamp::default()));
    overlay.parts[0].rect = [f64::NAN; 4].into();
    overlay.parts[1].rect = [-1e12, -1e12, 2e12 + 600.0, 2e12 + 400.0].into();
    overlay.parts[2].rect = [600.0, 400.0, 0.0, 0.0].into();
    annotate(&mut image, &overlay);
    assert_eq!((image.width(), image.height()), (640, 512));
}
