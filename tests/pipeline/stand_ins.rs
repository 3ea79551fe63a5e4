//! A file of detections in place of the pack's detector.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use partsight::formats::write_recording;
use partsight::sim::{Simulation, Unit, Walk};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{LAYOUT, PACK, rig};

fn visit() -> Simulation {
    Simulation::new(Unit::new(&LAYOUT, 7).without("Q9"), Walk::approach(&LAYOUT, 3.0), rig())
}

/// Whether the command succeeded, and its messages.
fn partsight(folder: &TempDir, words: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
    let output = command.current_dir(folder).args(words.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

fn workspace(mut visit: Simulation) -> TempDir {
    let folder = TempDir::new().unwrap();
    write_recording(&folder.path().join("visit"), &mut visit).unwrap();
    fs::write(folder.path().join("m.pack"), PACK.to_bytes()).unwrap();
    folder
}

/// Runs on `detections`, checks every name against the truth, and gives the last frame's parts with the messages.
fn run(folder: &TempDir, detections: &[Value], options: &str) -> (Vec<Value>, String) {
    static VISIT: LazyLock<Simulation> = LazyLock::new(visit);
    fs::write(folder.path().join("d.json"), json!(detections).to_string()).unwrap();
    let (succeeded, messages) =
        partsight(folder, &format!("run visit --detections d.json --overlays o.jsonl {options}"));
    assert!(succeeded, "{messages}");
    let overlays = partsight::formats::read_overlays(&folder.path().join("o.jsonl")).unwrap();
    for overlay in &overlays {
        let index = (overlay.stamp.seconds_since(VISIT.truth(0).stamp) * rig().rate_hz).round() as usize;
        for truth in VISIT.truth(index).clear_parts() {
            let shown = overlay.parts.iter().find(|part| *part.id == truth.id);
            assert!(shown.is_none_or(|part| truth.rect.contains(&part.rect.centre())), "{shown:?}");
        }
    }
    let text = fs::read_to_string(folder.path().join("o.jsonl")).unwrap();
    let last: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    (last["parts"].as_array().unwrap().clone(), messages)
}

/// The values of `field` among the `parts` with `status`.
fn among<'a>(parts: &'a [Value], status: &str, field: &str) -> Vec<&'a str> {
    let values = parts.iter().filter(|part| part["status"] == status).map(|part| part[field].as_str().unwrap());
    values.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn what_detect_wrote_names_the_parts() {
    let folder = workspace(visit());
    assert!(partsight(&folder, "detect visit --pack m.pack --out d.json").0);
    let mut detections: Vec<Value> = serde_json::from_slice(&fs::read(folder.path().join("d.json")).unwrap()).unwrap();
    let (parts, _) = run(&folder, &detections, "--pack m.pack");
    assert!(among(&parts, "present", "id").len() > 30 && among(&parts, "present", "class").contains(&"lamp"));
    assert_eq!(among(&parts, "missing", "id"), ["Q9"]);
    // How much is named in time depends on the load, but it must run, and name nothing wrongly.
    run(&folder, &detections, "--pack m.pack --realtime");

    // Another tool's file: in its own order and spelling, and with no lamps.
    detections.retain(|detection| detection["class"] != "lamp");
    detections.reverse();
    for detection in &mut detections {
        detection["class"] = detection["class"].as_str().unwrap().to_uppercase().into();
        detection["file"] = detection["file"].as_str().unwrap().replace("rgb/", "C:\\").replace("jpg", "png").into();
    }
    // Beside it, a pack whose classes come in another order.
    let mut other = PACK.clone();
    let model = Arc::make_mut(&mut other.model);
    model.classes.reverse();
    model.parts.truncate(2);
    fs::write(folder.path().join("other.pack"), other.to_bytes()).unwrap();
    let (parts, messages) = run(&folder, &detections, "--pack other.pack --pack m.pack");
    assert!(messages.contains(r#"lacks "lamp" of the pack "m""#), "{messages}");
    assert!(among(&parts, "present", "id").len() > 25 && among(&parts, "unseen", "class").contains(&"lamp"));
    assert_eq!(among(&parts, "missing", "id"), ["Q9"]);
}

#[test]
fn detections_that_cannot_serve_are_refused() {
    let folder = workspace(Simulation::new(Unit::new(&LAYOUT, 7), Walk::still(&LAYOUT, 0.2), rig()));
    let sound = r#"[{"file": "1000.000000.jpg", "class": "lamp", "box": [10, 20, 30, 30], "score": 0.9}]"#;
    let run = "run visit --pack m.pack --overlays o.jsonl --detections d.json";
    for (text, command, words) in [
        (sound.replace("1000.000000", "frame_1"), run, ["\"frame_1.jpg\"", "\"rgb/1000.000000.jpg\""]),
        (sound.replace("lamp", "person"), run, ["\"person\"", "\"breaker\""]),
        (sound.replace("0.9", "NaN"), run, ["d.json", "no NaN"]),
        (sound.replace("[10,", "[1500,"), run, ["d.json", "640×480"]),
        (sound.into(), "run - --pack m.pack --detections d.json", ["is live", "--detector"]),
        (sound.into(), "run visit --detections d.json", ["d.json", "add --pack"]),
        #[cfg(not(feature = "onnx"))]
        (sound.into(), "run visit --pack m.pack --detector m.onnx", ["m.onnx", "--features onnx"]),
    ] {
        fs::write(folder.path().join("d.json"), text).unwrap();
        let (succeeded, message) = partsight(&folder, command);
        assert!(!succeeded && words.iter().all(|word| message.contains(word)), "{message}");
        assert!(!folder.path().join("o.jsonl").exists());
    }
    fs::write(folder.path().join("d.json"), sound).unwrap();
    let (succeeded, message) = partsight(&folder, run);
    assert!(succeeded && message.contains("covers only 1 of 3 frames"), "{message}");
}
