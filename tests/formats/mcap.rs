use std::fs;
use std::path::Path;

use partsight::formats::{McapWriter, open_recording};
use partsight::sensor::Frame;
use serde_json::json;

use crate::{Scratch, assert_refused, assert_same_frames, camera, frames, in_repository, overlay, replay};

fn record(path: &Path, frames: &[Frame], max_bytes: u64) -> McapWriter {
    let mut writer = McapWriter::create(path, &camera(), max_bytes).unwrap();
    frames.iter().for_each(|frame| writer.write(frame, Some(&overlay(frame.stamp))).unwrap());
    writer
}

#[test]
fn a_recording_replays_repeats_and_is_never_replaced() {
    let (scratch, frames) = (Scratch::new(), frames(40));
    let [first, second] = ["bag/a.mcap", "b.mcap"].map(|name| scratch.path(name));
    drop(record(&first, &[], u64::MAX));
    record(&first, &frames, u64::MAX).finish().unwrap();
    record(&second, &frames, u64::MAX).finish().unwrap();
    assert!(fs::read(&first).unwrap() == fs::read(&second).unwrap());
    assert_same_frames(&replay(&scratch.path("bag")).unwrap(), &frames);
    let source = open_recording(&first).unwrap();
    assert_eq!((source.camera(), source.frame_count()), (&camera(), Some(40)));
    assert_refused(McapWriter::create(&first, &camera(), u64::MAX), &["already exists"]);
}

#[test]
fn the_stored_sample_replays() {
    assert_same_frames(&replay(&in_repository("tests/data/v1/recording.mcap")).unwrap(), &frames(1));
}

/// `tests/interop` holds the sample against ROS's own message definitions.
#[test]
fn messages_and_schemas_are_those_of_the_stored_sample() {
    let (scratch, frames) = (Scratch::new(), frames(1));
    record(&scratch.path("a.mcap"), &frames, u64::MAX).finish().unwrap();
    let [written, sample] = [scratch.path("a.mcap"), in_repository("tests/data/v1/recording.mcap")].map(|path| {
        let bytes = fs::read(path).unwrap();
        let messages = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
        // A picture's bytes are its encoder's to choose.
        Vec::from_iter(messages.filter(|message| !message.channel.topic.contains("image")))
    });
    assert!(written.len() == 7 && written == sample);
}

#[test]
fn a_power_cut_loses_at_most_a_second() {
    let (scratch, frames) = (Scratch::new(), frames(90));
    let _still_open = record(&scratch.path("a.mcap"), &frames, u64::MAX);
    let on_disk = replay(&scratch.path("a.mcap")).unwrap();
    assert!(on_disk.len() >= 90 - 25);
    assert_same_frames(&on_disk, &frames[..on_disk.len()]);
}

#[test]
fn a_file_cut_anywhere_replays_a_prefix() {
    let (scratch, frames) = (Scratch::new(), frames(60));
    record(&scratch.path("whole.mcap"), &frames, u64::MAX).finish().unwrap();
    let (bytes, mut count) = (fs::read(scratch.path("whole.mcap")).unwrap(), 0);
    for length in (8..bytes.len()).step_by(bytes.len() / 23).chain([bytes.len() - 1]) {
        for zeros in [0, 300_000] {
            match replay(&scratch.file("cut.mcap", [&bytes[..length], &vec![0; zeros]].concat())) {
                Ok(replayed) => {
                    assert!(replayed.len() >= count);
                    count = replayed.len();
                    assert_same_frames(&replayed, &frames[..count]);
                }
                refused if count == 0 => assert_refused(refused, &["no camera images", "cut off"]),
                Err(error) => panic!("{error}"),
            }
        }
    }
    assert_eq!(count, 60);
}

#[test]
fn damage_inside_a_complete_file_is_no_early_end() {
    let scratch = Scratch::new();
    record(&scratch.path("a.mcap"), &frames(60), u64::MAX).finish().unwrap();
    let mut bytes = fs::read(scratch.path("a.mcap")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x10;
    assert_refused(replay(&scratch.file("a.mcap", bytes)), &["a.mcap: ", "damaged"]);
    assert_refused(replay(&scratch.file("a.mp4", "some video")), &["isn't a recording"]);
}

#[test]
fn the_size_cap_ends_the_file_cleanly() {
    let (scratch, frames) = (Scratch::new(), frames(200));
    let path = scratch.path("a.mcap");
    let writer = record(&path, &frames, 1_000_000);
    assert!(writer.is_full());
    writer.finish().unwrap();
    assert!((700_000..=1_000_000).contains(&path.metadata().unwrap().len()));
    let count = open_recording(&path).unwrap().frame_count().unwrap();
    assert_same_frames(&replay(&path).unwrap(), &frames[..count]);
}

#[test]
fn stamps_that_run_backwards_are_named() {
    let (scratch, mut frames) = (Scratch::new(), frames(3));
    frames.swap(1, 2);
    record(&scratch.path("a.mcap"), &frames, u64::MAX).finish().unwrap();
    assert_refused(replay(&scratch.path("a.mcap")), &["`/camera/", "run backwards"]);
}

#[test]
fn foxglove_s_json_replays_on_the_recorder_s_clock_when_its_own_stands_still() {
    let scratch = Scratch::new();
    let mut writer = mcap::Writer::new(fs::File::create(scratch.path("a.mcap")).unwrap()).unwrap();
    let image = json!({"width": 96, "height": 64, "step": 288, "encoding": "bgr8", "data": "AQID".repeat(96 * 64)});
    let calibration = json!({"width": 96, "height": 64, "K": [80, 0, 47, 0, 81, 32.5, 0, 0, 1], "D": []});
    for (topic, name, message) in [("/image", "RawImage", image), ("/calibration", "CameraCalibration", calibration)] {
        let schema = writer.add_schema(&format!("foxglove.{name}"), "jsonschema", b"{}").unwrap();
        let channel_id = writer.add_channel(schema, topic, "json", &Default::default()).unwrap();
        for log_time in [100, 200] {
            let header = mcap::records::MessageHeader { channel_id, sequence: 0, log_time, publish_time: 0 };
            writer.write_to_known_channel(&header, message.to_string().as_bytes()).unwrap();
        }
    }
    drop(writer);
    let frames = replay(&scratch.path("a.mcap")).unwrap();
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.stamp.nanos)), [100, 200]);
    assert_eq!(frames[1].colour.get(95, 63), Some([3, 2, 1]));
}
