//! Real ONNX files, written here, in place of the taught detector. Needs the `onnx` feature.

use std::fs;
use std::process::Command;

use partsight::formats::{read_detections, read_overlays, write_colour, write_recording};
use partsight::image::Image;
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout};
use partsight::teach::{self, Material, teach};
use tempfile::TempDir;

/// A protocol buffer. The field numbers are those of `onnx.proto`.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: usize) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(self, field: usize, value: usize) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn bytes(self, field: usize, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.as_ref().len());
        message.0.extend(bytes.as_ref());
        message
    }

    /// Adds a constant of floats to a graph.
    fn floats(self, name: &str, shape: &[usize], values: &[f32]) -> Self {
        let tensor = shape.iter().fold(Self::default(), |tensor, &size| tensor.number(1, size));
        self.bytes(5, tensor.number(2, 1).bytes(8, name).bytes(9, bytemuck::cast_slice::<_, u8>(values)).0)
    }

    /// Adds a constant list of integers to a graph.
    fn integers(self, name: &str, values: &[i64]) -> Self {
        let tensor = Self::default().number(1, values.len()).number(2, 7).bytes(8, name);
        self.bytes(5, tensor.bytes(9, bytemuck::cast_slice::<_, u8>(values)).0)
    }

    /// Adds an operator to a graph, with attributes that are lists of integers.
    fn node(self, operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, [usize; 2])]) -> Self {
        let node = inputs.iter().fold(Self::default(), |node, input| node.bytes(1, input));
        let node = attributes.iter().fold(node, |node, &(name, [first, second])| {
            node.bytes(5, Self::default().bytes(1, name).number(8, first).number(8, second).number(20, 7).0)
        });
        self.bytes(1, node.bytes(2, output).bytes(4, operator).0)
    }

    /// The model of a graph from `images`, of 64×64 pixels, to `output0`, with Ultralytics' metadata.
    fn into_model(self, names: &str) -> Vec<u8> {
        let new = Self::default;
        let shape = [1, 3, 64, 64].into_iter().fold(new(), |shape, size| shape.bytes(1, new().number(1, size).0));
        let input = new().bytes(1, "images").bytes(2, new().bytes(1, new().number(1, 1).bytes(2, shape.0).0).0);
        let graph = self.bytes(11, input.0).bytes(12, new().bytes(1, "output0").0);
        let model = new().number(1, 8).bytes(7, graph.0).bytes(8, new().number(2, 17).0);
        let metadata = [("stride", "32"), ("task", "detect"), ("imgsz", "[64, 64]"), ("names", names)];
        metadata.iter().fold(model, |model, (key, value)| model.bytes(14, new().bytes(1, key).bytes(2, value).0)).0
    }
}

/// In YOLOv8's layout, a box for each 8×8 cell, scored by how much more red or blue than green it is.
fn square_finder() -> Vec<u8> {
    let by_colour = [[0.0; 3], [0.0; 3], [0.0; 3], [0.0; 3], [1.0, -1.0, 0.0], [0.0, -1.0, 1.0]];
    let weights = Vec::from_iter(by_colour.as_flattened().iter().flat_map(|weight| [weight / 64.0; 64]));
    let field = |field: usize, cell: usize| [cell % 8 * 8 + 4, cell / 8 * 8 + 4, 8, 8, 0, 0][field] as f32;
    let cells = Vec::from_iter((0..6 * 64).map(|index| field(index / 64, index % 64)));
    Message::default()
        .floats("weights", &[6, 3, 8, 8], &weights)
        .floats("cells", &[1, 6, 64], &cells)
        .integers("flat", &[1, 6, 64])
        .node("Conv", &["images", "weights"], "contrast", &[("kernel_shape", [8, 8]), ("strides", [8, 8])])
        .node("Relu", &["contrast"], "scores", &[])
        .node("Reshape", &["scores", "flat"], "columns", &[])
        .node("Add", &["columns", "cells"], "output0", &[])
        .into_model("{0: 'red', 1: 'blue'}")
}

/// Whether the command succeeded, and its messages.
fn partsight(folder: &TempDir, words: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
    let output = command.current_dir(folder).args(words.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn detect_finds_coloured_squares_and_refuses_a_damaged_model() {
    let folder = TempDir::new().unwrap();
    let photo = Image::from_fn(128, 96, |x, y| match (x / 16, y / 16) {
        (2, 1) => [255, 0, 0],
        (6, 4) => [0, 0, 204],
        _ => [90; 3],
    });
    write_colour(&folder.path().join("photos/a.png"), &photo).unwrap();
    let model = square_finder();
    fs::write(folder.path().join("m.onnx"), &model).unwrap();
    for (options, classes) in [("", ["red", "blue"]), (" --detector-classes stop,go", ["stop", "go"])] {
        let (succeeded, message) =
            partsight(&folder, &format!("detect photos --detector m.onnx --out d.json{options}"));
        assert!(succeeded, "{message}");
        let detections = read_detections(&folder.path().join("d.json")).unwrap();
        let found = detections.images[0].found.iter();
        let found = found.map(|hit| (&*detections.classes[hit.class], hit.rect.into(), (100.0 * hit.score).round()));
        let squares = [(classes[0], [32.0, 16.0, 16.0, 16.0], 100.0), (classes[1], [96.0, 64.0, 16.0, 16.0], 80.0)];
        assert_eq!(Vec::from_iter(found), squares);
    }
    for length in [0, 7, model.len() / 2] {
        fs::write(folder.path().join("m.onnx"), &model[..length]).unwrap();
        let (succeeded, message) = partsight(&folder, "detect photos --detector m.onnx --out d.json");
        assert!(!succeeded && message.contains("m.onnx: can't be loaded"), "{message}");
    }
}

#[test]
fn run_names_the_parts_that_a_model_finds() {
    let (folder, layout, rig) = (TempDir::new().unwrap(), demo_layout(), || Rig { rate_hz: 15.0, ..Rig::default() });
    let mut walk = Simulation::new(Unit::new(&layout, 1), Walk::round(&layout, 4.0), rig());
    // The pack's own detector is left too weak to name anything.
    let (labels, settings) = (walk.labels(3), teach::Settings { effort: 0.001, ..Default::default() });
    let (pack, _) = teach(Material::of(&mut walk, &labels, Some(&layout)), settings, &mut |_| {}).unwrap();
    fs::write(folder.path().join("m.pack"), pack.to_bytes()).unwrap();
    let mut visit = Simulation::new(Unit::new(&layout, 2), Walk::still(&layout, 1.0), rig());
    write_recording(&folder.path().join("visit"), &mut visit).unwrap();

    // An end-to-end model that knows the still scene by heart, and numbers the classes backwards.
    let (truth, names) = (visit.truth(0), Vec::from_iter(pack.model.classes.iter().rev().map(|class| &*class.name)));
    let rows = Vec::from_iter(truth.clear_parts().map(|part| {
        let (rect, class) = (part.rect, names.iter().position(|name| *name == part.class).unwrap());
        let [left, top, right, bottom] =
            [rect.x, rect.y + 80.0, rect.x + rect.width, rect.y + rect.height + 80.0].map(|px| px as f32 / 10.0);
        [left, top, right, bottom, 0.9, class as f32]
    }));
    let graph = Message::default().floats("rows", &[1, rows.len(), 6], rows.as_flattened());
    let model = graph.node("Relu", &["rows"], "output0", &[]).into_model(&format!("{names:?}"));
    fs::write(folder.path().join("m.onnx"), model).unwrap();

    let (succeeded, message) = partsight(&folder, "run visit --pack m.pack --detector m.onnx --overlays o.jsonl");
    assert!(succeeded, "{message}");
    let last = read_overlays(&folder.path().join("o.jsonl")).unwrap().pop().unwrap();
    assert!(rows.len() > 30);
    for part in truth.clear_parts() {
        assert!(
            last.parts.iter().any(|shown| *shown.id == part.id && shown.rect.overlap(&part.rect) > 0.5),
            "{part:?}"
        );
    }
}
