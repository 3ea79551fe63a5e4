use std::io::Write;
use std::path::Path;

use partsight::formats::{Error, labels_as_coco, labels_as_yolo, parse_labels, read_labels_for};
use partsight::teach::{Label, LabelledImage};

use crate::{Scratch, assert_refused};

const SIZE_PX: [usize; 2] = [200, 100];

fn labelled() -> Vec<LabelledImage> {
    let label = |class: &str, part: Option<&str>, rect: [f64; 4]| Label {
        class: class.into(),
        part: part.map(String::from),
        rect: rect.into(),
    };
    let labels = vec![
        label("no: \"yes\"", Some("007"), [10.0, 20.0, 20.0, 40.0]),
        label("no: \"yes\"", Some("Ü1"), [30.0, 20.0, 20.0, 40.0]),
        label("lamp", None, [190.0, 0.0, 10.0, 10.0]),
    ];
    vec![LabelledImage { name: "rgb/1000.033333.png".into(), size_px: Some(SIZE_PX), labels }]
}

fn parse(bytes: &[u8]) -> Result<Vec<LabelledImage>, Error> {
    parse_labels(Path::new("labels.zip"), bytes, SIZE_PX)
}

/// Deflated, as tools write them.
fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for &(name, bytes) in files {
        let file = archive.new_file(name).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, config) = file.start().unwrap();
        let mut writer = config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(bytes).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

#[test]
fn labels_come_back_with_their_names_and_are_cut_to_the_image() {
    let (expected, mut drawn) = (labelled(), labelled());
    drawn[0].labels[2].rect = [190.0, -5.0, 30.0, 15.0].into();
    let found = parse(&labels_as_yolo(&drawn).unwrap()).unwrap();
    assert_eq!((found.len(), &found[0].name, found[0].labels.len()), (1, &expected[0].name, 3));
    for (found, expected) in found[0].labels.iter().zip(&expected[0].labels) {
        assert!((&found.class, &found.part) == (&expected.class, &expected.part));
        assert!(found.rect.overlap(&expected.rect) > 0.999);
    }
    let coco = labels_as_coco(&expected);
    assert_eq!(parse(&coco).unwrap(), expected);
    assert_eq!(parse(&zip(&[("annotations/instances_default.json", &coco)])).unwrap(), expected);
}

#[test]
fn a_name_follows_its_box_and_never_its_line() {
    let scratch = Scratch::new();
    scratch.file("part-names.json", labels_as_coco(&labelled()));
    scratch.file("obj.names", "\u{feff}breaker\r\n");
    scratch.file("train.txt", "data/obj_train_data/1000.033333.png\n");
    // The first box was moved by half its width, and the second nudged and listed first.
    scratch.file("obj_train_data/1000.033333.txt", "0 0.205 0.4 0.1 0.4\r\n\r\n0 0.05 0.4 0.1 0.4\r\n");
    scratch.file("obj_train_data/1000.066667.txt", "");
    let images = read_labels_for(&scratch.path(""), |_| Ok::<_, Error>([400, 200])).unwrap();
    let parts = Vec::from_iter(images[0].labels.iter().map(|label| label.part.as_deref()));
    assert_eq!((images.len(), parts), (1, vec![Some("Ü1"), None]));
}

#[test]
fn scores_outlines_and_keypoints_give_their_box() {
    for (settings, line) in [
        ("names: [a, b]", "1 0.2 0.4 0.2 0.4 0.93"),
        ("names:\n  0: a\n  1: b", "1 0.1 0.2 0.3 0.2 0.2 0.6"),
        ("kpt_shape: [2, 2]\nnames:\n- a\n- b", "1 0.2 0.4 0.2 0.4 0.9 0.9 0.8 0.8"),
    ] {
        let files = [("x/data.yaml", settings.as_bytes()), ("x/7.txt", line.as_bytes()), ("__MACOSX/._7.txt", b"\0")];
        let image = &parse(&zip(&files)).unwrap()[0];
        assert!(image.is_for("rgb/7.png") && image.labels[0].class == "b");
        assert!(image.labels[0].rect.overlap(&[20.0, 20.0, 40.0, 40.0].into()) > 0.999);
    }
}

#[test]
fn faulty_yolo_is_refused_with_its_file_and_line() {
    let with = |lines: &str| parse(&zip(&[("classes.txt", b"a\n"), ("7.txt", lines.as_bytes())]));
    assert_refused(with("\n1 0.5 0.5 0.1 0.1"), &["labels.zip/7.txt: line 2", "no number 1"]);
    assert_refused(with("0 320 240 20 40"), &["line 1", "from 0 to 1"]);
    assert_refused(with("0 0.5 nan 0.1 0.1"), &["line 1", "nan"]);
    assert_refused(with(""), &["no boxes"]);
    assert_refused(with(&" ".repeat(50_000_000)), &["50 MB of text"]);
    assert_refused(parse(&zip(&[("7.txt", b"0 0.5 0.5 0.1 0.1")])), &["data.yaml"]);
    assert_refused(parse(&labels_as_yolo(&labelled()).unwrap()[..100]), &["damaged"]);
}
