//! `partsight demo`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::outputs::{OutputArgs, Outputs};
use super::runner::BoardArgs;
use super::serve::ServeArgs;
use super::terminal::{progress_bar, say, teaching_progress};
use super::tour;
use crate::formats;
use crate::pipeline::Pipeline;
use crate::runtime::replay;
use crate::sensor::Source;
use crate::sim::{Rig, Score, Simulation, Unit, Walk, demo_layout};
use crate::teach::{self, Material, teach};

/// The simulator's parts are simple, and the demo should be short.
const EFFORT: f64 = 0.25;
/// Taken out of the second unit, to be found missing.
const REMOVED: &str = "Q21";

#[derive(clap::Args)]
#[command(mut_arg("serve", |serve| serve.conflicts_with_all(["keep", "preview", "overlays", "trajectory", "stats"])))]
pub struct Args {
    /// Also write the recordings, labels, layout and pack here, to try the other commands on
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    outputs: OutputArgs,
    #[command(flatten)]
    headset: ServeArgs,
}

pub fn run(mut args: Args) -> Result<()> {
    let preview = args.outputs.preview.clone().unwrap_or_else(|| "partsight-demo.gif".into());
    args.outputs.preview = (!args.headset.serve).then(|| preview.clone());
    let mut outputs = Outputs::create(&args.outputs)?;
    let layout = demo_layout();
    let walk_round = Simulation::new(Unit::new(&layout, 1), Walk::round(&layout, 6.0), Rig::default());
    let visit = Simulation::new(Unit::new(&layout, 2).without(REMOVED), Walk::approach(&layout, 6.0), Rig::default());
    let labels = walk_round.labels(3);

    say("Teaching a simulated switchboard from one walk-round and three labelled frames.");
    let settings = teach::Settings { effort: EFFORT, ..teach::Settings::default() };
    let (mut pack, report) =
        teach(Material::of(&mut walk_round.clone(), &labels, Some(&layout)), settings, &mut teaching_progress())?;
    say(report);
    pack.add_procedure(tour::sample_procedure(&pack, &layout)?);
    if args.headset.serve {
        // Trial jobs don't belong among real ones.
        args.headset.data.set_apart("demo")?;
        return tour::serve(&args.headset, &args.board, &pack, &layout);
    }

    say(format_args!("Walking up to another unit, in another room, with {REMOVED} taken out."));
    let mut pipeline = Pipeline::new(visit.camera(), Some(&pack), Default::default());
    let (bar, mut score, mut index) = (progress_bar("Running", visit.frame_count()), Score::default(), 0);
    let stats = replay(&mut visit.clone(), &mut pipeline, |frame, overlay| {
        score.add(&visit.truth(index), overlay);
        index += 1;
        bar.inc(1);
        outputs.write(frame, overlay)
    })
    .map_err(|error| anyhow!(error))?;
    outputs.finish(&stats)?;
    drop(bar);
    say(format_args!("{score}\n\nWrote {}", preview.display()));

    if let Some(folder) = args.keep {
        formats::write_recording(&folder.join("teach"), &mut walk_round.clone())?;
        formats::write_recording(&folder.join("visit"), &mut visit.clone())?;
        formats::write_labels(&folder.join("labels.json"), &labels)?;
        formats::write_layout(&folder.join("layout.csv"), &layout)?;
        formats::write_atomically(&folder.join("switchboard.pack"), &pack.to_bytes())?;
        say(format_args!("Wrote the recordings, labels, layout and pack to {}", folder.display()));
    }
    Ok(())
}
