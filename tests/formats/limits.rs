//! Small files that would claim much time or memory.

use std::path::Path;

use partsight::formats::{
    LayoutOptions, parse_labels, parse_layout, parse_procedure, read_calibration, read_colour, write_colour,
};
use partsight::image::ColourImage;
use partsight::machine::Model;

use crate::{Scratch, assert_refused, replay};

#[test]
fn a_table_s_header_is_sought_only_near_its_top() {
    let layout = |text: String| parse_layout(Path::new("a.csv"), text.as_bytes(), &LayoutOptions::default());
    let long_title = ("\"a\t".repeat(20_000) + "\n").repeat(5);
    assert_refused(layout(long_title + "id,class,x,y,z\nQ1,a,0,0,0\n"), &["no header"]);
    assert_refused(layout(format!("id,class,x,y,z\n\"Q1{}", ",a\n".repeat(50_000))), &["line 2", "never closed"]);
}

#[test]
fn lists_and_names_in_json_are_limited_as_they_are_read() {
    let labels = |json: String| parse_labels(Path::new("a.json"), json.as_bytes(), [96, 64]);
    assert_refused(
        labels(format!(r#"{{"categories": [{}"#, r#"{"id":1,"name":1},"#.repeat(10_001))),
        &["10000 entries"],
    );
    let lists = r#""images": [{"id": 1, "file_name": "a"}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1,1,9,9]}]"#;
    let name = "a ".repeat(100_000);
    assert_refused(
        labels(format!(r#"{{{lists}, "categories": [{{"id": 1, "name": "{name}"}}]}}"#)),
        &["100 characters"],
    );
}

#[test]
fn toml_is_limited_in_depth_and_in_tables() {
    let procedure = |text: String| parse_procedure(&text, Path::new("a.toml"), &Model::default());
    assert_refused(procedure(format!("step = {}", "[".repeat(1000))), &["line 1", "depth"]);
    assert_refused(procedure(format!("\nstep = [{}]", "{a.a.a.a=1},".repeat(30_000))), &["line 2", "brackets"]);
}

#[test]
fn a_yaml_alias_is_neither_expanded_nor_taken_for_nothing() {
    let text = "a: &a [0.3, 0, 0, 0]\nimage_width: 96\nimage_height: 64\n\
        camera_matrix: [80, 0, 47, 0, 81, 32, 0, 0, 1]\ndistortion_coefficients: *a\n";
    assert_refused(read_calibration(&Scratch::new().file("a.yaml", text)), &["line 5", "alias"]);
}

#[test]
fn a_picture_s_header_is_not_believed_beyond_what_the_file_can_hold() {
    let (scratch, mut colour) = (Scratch::new(), ColourImage::new(16, 16));
    write_colour(&scratch.path("a.jpg"), &colour).unwrap();
    let mut bytes = std::fs::read(scratch.path("a.jpg")).unwrap();
    let size_at = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap() + 5;
    for (high_byte, cause) in [(0x20, "too short for 8192×8192"), (0x21, "over the limit")] {
        bytes[size_at..][..4].copy_from_slice(&[high_byte, 0, high_byte, 0]);
        assert_refused(read_colour(&scratch.file("a.jpg", &bytes), &mut colour), &[cause]);
        assert_eq!(colour.width(), 16);
    }
}

#[test]
fn a_length_in_an_mcap_record_is_not_believed_beyond_the_record() {
    for (opcode, ids) in [(mcap::records::op::SCHEMA, &[1, 0][..]), (mcap::records::op::CHANNEL, &[1, 0, 1, 0])] {
        let length = (ids.len() as u64 + 4).to_le_bytes();
        let bytes = [mcap::MAGIC, &[opcode], &length, ids, &[0xff; 4], mcap::MAGIC].concat();
        assert_refused(replay(&Scratch::new().file("a.mcap", bytes)), &["damaged", "longer than it can be"]);
    }
}
