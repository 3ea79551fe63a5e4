//! The binary, on files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use partsight::formats::{read_overlays, write_labels, write_layout, write_recording};
use partsight::sim::{Simulation, Unit, Walk};
use tempfile::TempDir;

use crate::{LAYOUT, PACK, rig};

/// A folder with a recording, `visit`, its `labels.json`, and `m.pack`.
fn workspace(seconds: f64) -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut visit = Simulation::new(Unit::new(&LAYOUT, 3), Walk::approach(&LAYOUT, seconds), rig());
    write_labels(&folder.path().join("labels.json"), &visit.labels(3)).unwrap();
    write_recording(&folder.path().join("visit"), &mut visit).unwrap();
    fs::write(folder.path().join("m.pack"), PACK.to_bytes()).unwrap();
    folder
}

fn partsight(folder: &TempDir, words: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_partsight")).current_dir(folder).args(words.split(' ')).output().unwrap()
}

fn succeed(folder: &TempDir, words: &str) -> String {
    let output = partsight(folder, words);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

#[test]
fn replays_give_the_same_bytes_and_a_shorter_recording_a_prefix() {
    let folder = workspace(3.0);
    let replay = || {
        succeed(&folder, "run visit --pack m.pack --overlays o.jsonl --trajectory t.txt");
        ["o.jsonl", "t.txt"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap())
    };
    let whole = replay();
    assert!(whole[0].contains(r#""id":"Q17""#));
    assert_eq!(replay(), whole);
    for list in ["rgb.txt", "depth.txt"] {
        edit(&folder.path().join("visit").join(list), |text| text.split_inclusive('\n').take(25).collect());
    }
    for (short, whole) in replay().iter().zip(&whole) {
        assert!(short.lines().count() > 20 && short.len() < whole.len() && whole.starts_with(short));
    }
}

#[test]
fn a_recorded_run_replays_to_the_same_names() {
    let folder = workspace(3.0);
    succeed(&folder, "run visit --pack m.pack --record run.mcap --overlays first.jsonl");
    succeed(&folder, "run run.mcap --pack m.pack --overlays second.jsonl");
    let [first, second] = ["first.jsonl", "second.jsonl"].map(|name| read_overlays(&folder.path().join(name)).unwrap());
    assert!(first.len() == second.len() && first.last().unwrap().parts.len() > 30);
    // The pictures went through JPEG again, so the first lock may come a look sooner or later.
    for (first, second) in first.iter().zip(&second).skip(15) {
        assert_eq!(first.state, second.state);
        for part in first.parts.iter().filter(|part| rig().camera.bounds().scaled(0.95).contains(&part.rect.centre())) {
            assert!(second.parts.iter().any(|again| again.id == part.id && again.rect.overlap(&part.rect) > 0.7));
        }
    }
}

#[test]
fn teach_reports_a_part_that_the_layout_lacks_and_detect_uses_its_pack() {
    let folder = workspace(3.0);
    let mut layout = LAYOUT.clone();
    layout.parts.retain(|part| part.id != "Q5");
    write_layout(&folder.path().join("layout.csv"), &layout).unwrap();
    let report = succeed(&folder, "teach visit --labels labels.json --layout layout.csv --effort 0.05 --out new.pack");
    assert!(report.contains("Q5: labelled but not in the layout") && report.contains("breaker"), "{report}");
    succeed(&folder, "detect visit --pack new.pack --out found.json");
    let found: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("found.json")).unwrap()).unwrap();
    assert!(found.as_array().unwrap().iter().any(|detection| detection["class"] == "breaker"));
}

#[test]
fn bad_input_is_named_and_leaves_the_old_output() {
    fn an_image(folder: &Path) -> PathBuf {
        fs::read_dir(folder.join("visit/rgb")).unwrap().map(|entry| entry.unwrap().path()).max().unwrap()
    }
    fn halve(path: PathBuf) {
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    type Damage = fn(&Path);
    let cases: [(Damage, [&str; 2]); 5] = [
        (|folder| fs::remove_file(an_image(folder)).unwrap(), [".jpg", "no such"]),
        (|folder| halve(an_image(folder)), [".jpg", "cut"]),
        (|folder| halve(folder.join("m.pack")), ["m.pack", "damaged"]),
        (
            |folder| {
                edit(&folder.join("visit/camera.yaml"), |text| text.replace("image_width: 640", "image_width: 848"))
            },
            ["848", "640"],
        ),
        (
            |folder| edit(&folder.join("visit/camera.yaml"), |text| text.replace("plumb_bob", "omni")),
            ["camera.yaml", "omni"],
        ),
    ];
    for (damage, words) in cases {
        let folder = workspace(0.3);
        fs::write(folder.path().join("o.jsonl"), "old").unwrap();
        damage(folder.path());
        let output = partsight(&folder, "run visit --pack m.pack --overlays o.jsonl");
        let message = String::from_utf8_lossy(&output.stderr).to_lowercase();
        assert!(output.status.code() == Some(1) && words.iter().all(|word| message.contains(word)), "{message}");
        assert_eq!(fs::read_to_string(folder.path().join("o.jsonl")).unwrap(), "old");
    }
}

#[test]
fn check_scores_a_walk_and_a_run_with_two_packs_says_which_machine_it_is() {
    let folder = workspace(2.0);
    let report = succeed(&folder, "check m.pack visit");
    assert!(report.contains("What teaching never saw") && report.contains("Names in "), "{report}");

    let mut stretched = PACK.clone();
    Arc::make_mut(&mut stretched.model).parts.iter_mut().for_each(|part| part.shape.centre.z *= 1.4);
    fs::write(folder.path().join("tall.pack"), stretched.to_bytes()).unwrap();
    succeed(&folder, "run visit --pack tall.pack --pack m.pack --overlays o.jsonl");
    let overlays = read_overlays(&folder.path().join("o.jsonl")).unwrap();
    assert!(overlays.iter().flat_map(|overlay| &overlay.machines).all(|machine| &*machine.name == "m"));
    assert!(overlays.last().unwrap().parts.len() > 20);
}
