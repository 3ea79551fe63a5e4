//! What everything costs, and how that grows, as Markdown: `cargo bench --bench costs`.
//!
//! A row is one piece of work, and a column one simulated input. Inputs are made when a row first needs them, so a
//! filtered run is quick.

mod case;
mod commands;
mod library;
mod meter;
mod search;
mod sources;
mod stages;
mod table;

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/headset/rig.rs"]
mod rig;
#[path = "../../tests/naming/scene.rs"]
mod scene;

use std::process::ExitCode;
use std::time::UNIX_EPOCH;

use case::{Case, Machine};
use clap::Parser;
use table::Page;

const USUAL_SIZE: [usize; 2] = [640, 480];
/// Ten times the usual size's pixels.
const TENFOLD_SIZE: [usize; 2] = [2032, 1512];
const USUAL_FRAMES: usize = 60;

#[derive(Parser)]
struct Args {
    /// Only the rows whose name, or whose table's title, holds one of these
    filters: Vec<String>,
    /// Repeats an earlier run's inputs [default: a fresh one]
    #[arg(long)]
    seed: Option<u64>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let seed = args.seed.unwrap_or_else(|| UNIX_EPOCH.elapsed().unwrap().as_secs() % 10_000);
    println!("The inputs are those of `--seed {seed}`.");
    let page = Page::new(&args.filters);

    let [few, fifty, many] = [10, 50, 500].map(|parts| Machine::new(parts, seed));
    let usual = &Case::new(&fifty, USUAL_SIZE, USUAL_FRAMES);
    let [small, wide, huge] = [[320, 240], [1280, 720], TENFOLD_SIZE].map(|size| Case::new(&fifty, size, USUAL_FRAMES));
    let [sparse, crowded] = [&few, &many].map(|machine| Case::new(machine, USUAL_SIZE, USUAL_FRAMES));
    let long = Case::new(&fifty, USUAL_SIZE, 10 * USUAL_FRAMES);
    let by_size = [("320×240", &small), ("640×480", usual), ("1280×720", &wide), ("2032×1512", &huge)];
    let by_parts = [("10 parts", &sparse), ("50 parts", usual), ("500 parts", &crowded)];
    let by_length = [("60 frames", usual), ("600 frames", &long)];

    sources::rows(&mut page.growth_table("Sources and outputs", "ms a frame", &by_size, 1));
    let mut table = page.growth_table("Stages by picture size", "ms a frame", &by_size, 1);
    stages::rows(&mut table, |_| 1.0);
    search::picture_rows(&mut table);
    let mut table = page.growth_table("Stages by parts", "ms a frame", &by_parts, 1);
    stages::rows(&mut table, |_| 1.0);
    library::serving_rows(&mut table);
    let mut table = page.growth_table("Stages by length", "ms in all", &by_length, 0);
    stages::rows(&mut table, |case| case.frame_count as f64);
    library::teaching_rows(&mut table);
    stages::full_map_table(&page, seed);
    search::naming_table(&page, seed);
    search::clustering_table(&page, &fifty);

    library::teaching_rows(&mut page.growth_table("Teaching by picture size", "ms", &by_size, 1));
    let mut table = page.growth_table("Teaching and files by parts", "ms", &by_parts, 1);
    library::teaching_rows(&mut table);
    library::pack_rows(&mut table);

    let cases = [by_size[0], ("640×480, 50 parts", usual), by_size[2], by_parts[0], by_parts[2]];
    commands::start_rows(&mut page.table("Start to first overlay", "ms of wall time", &cases));
    commands::stream_rows(&mut page.table("Commands on a recording", "ms a frame", &cases));
    commands::other_rows(&mut page.table("Other commands", "ms", &cases[1..2]));
    page.exit_code()
}
