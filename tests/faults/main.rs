//! What goes wrong in the field: full disks, kills, pulled cables and senseless readings.

mod disk;
mod job;
mod readings;
#[expect(dead_code, reason = "the headset's tests use the rest")]
#[path = "../headset/rig.rs"]
mod rig;
mod slips;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use partsight::Pack;
use partsight::formats::{open_recording, parse_procedure, write_labels, write_recording};
use partsight::runtime::CountingAllocator;
use partsight::sensor::Frame;
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout};
use partsight::teach::{self, Material, teach};
use tempfile::TempDir;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

static PACK: LazyLock<Pack> = LazyLock::new(|| {
    let (mut walk, layout) = (film(1, Walk::round(&demo_layout(), 4.0)), demo_layout());
    let (labels, settings) = (walk.labels(3), teach::Settings { effort: 0.25, ..Default::default() });
    let (mut pack, _) = teach(Material::of(&mut walk, &labels, Some(&layout)), settings, &mut |_| {}).unwrap();
    let procedure = include_str!("../../examples/switchboard.toml");
    pack.add_procedure(parse_procedure(procedure, "switchboard.toml".as_ref(), &pack.model).unwrap());
    pack
});

fn film(seed: u64, walk: Walk) -> Simulation {
    Simulation::new(Unit::new(&demo_layout(), seed), walk, Rig { rate_hz: 15.0, ..Rig::with_size(320, 240) })
}

/// A folder with a recording, `walk`, and its `labels.json`.
struct Folder(TempDir);

impl Folder {
    fn new(seconds: f64) -> Self {
        let (folder, mut walk) = (Self(TempDir::new().unwrap()), film(1, Walk::still(&demo_layout(), seconds)));
        write_labels(&folder.path("labels.json"), &walk.labels(1)).unwrap();
        write_recording(&folder.path("walk"), &mut walk).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program, once a shell has run `setup`.
    fn command(&self, setup: &str, words: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setup}\nexec \"$0\" {words}"), env!("CARGO_BIN_EXE_partsight")]);
        command.current_dir(&self.0).env("HOME", self.0.path());
        command
    }

    /// What the program says as it fails with exit code 1.
    fn refusal(&self, setup: &str, words: &str) -> String {
        let output = self.command(setup, words).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{words}: {said}");
        said
    }

    fn frames_in(&self, name: &str) -> usize {
        let (mut source, mut frame) = (open_recording(&self.path(name)).unwrap(), Frame::default());
        (0..).take_while(|_| source.read(&mut frame).unwrap()).count()
    }

    fn has_drafts(&self) -> bool {
        fs::read_dir(&self.0)
            .unwrap()
            .any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with(".partsight"))
    }
}

/// A write past the limit on a file's size then fails as on a full disk, rather than kill the process.
const SURVIVE_LIMIT: &str = "trap '' XFSZ";

fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < rig::PATIENCE, "gave up waiting");
        std::thread::sleep(Duration::from_millis(10));
    }
}
