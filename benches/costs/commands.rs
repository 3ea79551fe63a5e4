//! The binary's commands, each as a process of its own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use partsight::formats::{write_colour, write_recording};
use partsight::geometry::{Pixel, median};
use partsight::image::ColourImage;
use partsight::sim::{Rig, Simulation, Unit, Walk};
use tempfile::tempdir;

use crate::case::Case;
use crate::library::LEAST_EFFORT;
use crate::meter::mean_ms;
use crate::rig::{self, Client};
use crate::table::Table;

/// Every frame is searched in full by `detect`, so a few do.
const SHORT_CLIP_FRAMES: usize = 10;
/// Just over the four seconds that `qualify` needs.
const TRIAL_FRAMES: usize = 130;

pub fn start_rows(table: &mut Table<&Case>) {
    let median_ms = |start: &dyn Fn() -> f64| median(&mut [(); 5].map(|()| start())).unwrap();
    let one_frame = "run FRAME --pack PACK --discover --overlays overlays.jsonl";
    table.row("`run --pack`, to the exit after one frame", |case| {
        let arguments = arguments(case, one_frame);
        median_ms(&|| {
            let (folder, start) = (tempdir().unwrap(), Instant::now());
            run_in(folder.path(), &arguments);
            start.elapsed().as_secs_f64() * 1e3
        })
    });
    table.row("The same in CPU time", |case| command_ms(case, one_frame));
    table.row("`run --pack --serve`, to a client", |case| {
        let arguments = arguments(case, "run VISIT --pack PACK --discover --serve --listen 127.0.0.1:0 --data data");
        median_ms(&|| serve_first_overlay_ms(&arguments))
    });
}

fn serve_first_overlay_ms(arguments: &[PathBuf]) -> f64 {
    let (folder, start) = (tempdir().unwrap(), Instant::now());
    let mut server = partsight(folder.path(), arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let port = lines.find_map(|line| line.split_once("127.0.0.1:")?.1.split('/').next()?.parse().ok());
    let mut client = Client::connect(port.unwrap(), "");
    while !client.socket.read().unwrap().is_binary() {}
    let spent_ms = start.elapsed().as_secs_f64() * 1e3;
    server.kill().and_then(|()| server.wait()).unwrap();
    spent_ms
}

pub fn stream_rows(table: &mut Table<&Case>) {
    for line in [
        "run VISIT",
        "run VISIT --pack PACK",
        "run VISIT --pack PACK --mono",
        "run CLIP --pack PACK --preview preview.gif",
        "record CLIP --out visit.mcap",
        "detect CLIP --pack PACK --out found.json",
        "discover VISIT --out found",
    ] {
        let frame_count = |case: &Case| if line.contains("CLIP") { SHORT_CLIP_FRAMES } else { case.frame_count };
        table.row(&format!("`{line}`"), |case| command_ms(case, line) / frame_count(case) as f64);
    }
}

pub fn other_rows(table: &mut Table<&Case>) {
    for line in [
        "--version",
        &format!("teach VISIT --labels LABELS --layout LAYOUT --effort {LEAST_EFFORT} --out panel.pack"),
        "check PACK VISIT",
        "procedure PACK",
        "report --data JOBS --out job.html",
        "qualify TRIAL --pack PACK --no-faults --max-drops 130 --max-latency-ms 1000 --min-named 0",
        "cosegment VISIT --out classes",
        "calibrate BOARD --out camera.yaml",
        "train-discovery STILLS --out discovery.model",
        "findings FINDINGS",
        "demo",
    ] {
        table.row(&format!("`{line}`"), |case| command_ms(case, line));
    }
}

fn command_ms(case: &Case, line: &str) -> f64 {
    let arguments = arguments(case, line);
    mean_ms(|| run_in(tempdir().unwrap().path(), &arguments))
}

/// The words of `line`, with the case's files for those in capitals.
fn arguments(case: &Case, line: &str) -> Vec<PathBuf> {
    let argument = |word| match word {
        "VISIT" => case.recording(),
        "CLIP" => case.clip(SHORT_CLIP_FRAMES),
        "TRIAL" => case.clip(TRIAL_FRAMES),
        "FRAME" => case.clip(1),
        "PACK" => case.pack_file(),
        "LABELS" => case.labels_file(),
        "LAYOUT" => case.layout_file(),
        "JOBS" => case.file("jobs", start_a_job),
        "BOARD" => case.file("board", |folder| photograph_board(case, folder)).join("rgb"),
        "STILLS" => case.file("stills", |folder| write_labelled_stills(case, folder)),
        "FINDINGS" => case.file("findings.bin", |path| {
            run_in(path.parent().unwrap(), &arguments(case, "run VISIT --findings findings.bin"));
        }),
        _ => word.into(),
    };
    line.split(' ').map(argument).collect()
}

fn partsight(folder: &Path, arguments: &[PathBuf]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
    command.args(arguments).current_dir(folder).env("HOME", folder);
    command
}

fn run_in(folder: &Path, arguments: &[PathBuf]) {
    let output = partsight(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn start_a_job(data: &Path) {
    let headset = rig::serve(&rig::settings(data));
    Client::connect(headset.address().port(), "").command(rig::start_command()).unwrap();
}

fn photograph_board(case: &Case, folder: &Path) {
    let (walk, rig) = (Walk::round_board(&case.rig.camera, 18.0), Rig { rate_hz: 1.0, ..case.rig.clone() });
    write_recording(folder, &mut Simulation::new(Unit::board(case.machine.seed), walk, rig)).unwrap();
}

/// Twelve stills round the machine, in which each part's box has its number.
fn write_labelled_stills(case: &Case, folder: &Path) {
    const STILLS: usize = 12;
    let (visit, camera) = (case.machine.visit(Rig { rate_hz: 1.0, ..case.rig.clone() }, STILLS), &case.rig.camera);
    write_recording(folder, &mut visit.clone()).unwrap();
    fs::create_dir(folder.join("labels")).unwrap();
    for truth in (0..STILLS).map(|index| visit.truth(index)) {
        let number = |id: &String| case.machine.layout.parts.iter().position(|part| part.id == *id).unwrap() as u8 + 1;
        let labels = ColourImage::from_fn(camera.width(), camera.height(), |x, y| {
            let part = truth.clear_parts().find(|part| part.rect.contains(&Pixel::new(x as f64, y as f64)));
            [part.map_or(0, |part| number(&part.id)); 3]
        });
        write_colour(&folder.join(format!("labels/{}.png", truth.stamp)), &labels).unwrap();
    }
}
