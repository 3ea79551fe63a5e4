//! `partsight qualify`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Error, Result, ensure};

use super::inputs::{SensorArgs, SourceArgs};
use super::machines::read_walked_pack;
use super::paths::ensure_apart;
use super::runner::BoardArgs;
use super::terminal::say;
use crate::formats::{self, AtomicFile};
use crate::pipeline::{Pipeline, Settings};
use crate::runtime::qualify::{Budgets, Fault, Laps, Qualifier, Reference, Trial, write_junit};
use crate::runtime::{replay_until, stop_on_signal};
use crate::sensor::Frame;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The taught machine; without one, only tracking is qualified
    #[arg(long, value_name = "FILE")]
    pack: Option<PathBuf>,
    /// An earlier run's overlays, to compare the names with [default: an unpaced replay, made first]
    #[arg(long, value_name = "FILE", requires = "pack")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    sensors: SensorArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// Leave out the trials with injected faults
    #[arg(long)]
    no_faults: bool,
    /// Then repeat the recording for this long, to check heat and memory growth
    #[arg(long, value_name = "MINUTES", value_parser = clap::value_parser!(u64).range(6..100_000))]
    soak: Option<u64>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    budgets: BudgetArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets")]
struct BudgetArgs {
    /// From a decoded frame to its overlay, for 99% of frames
    #[arg(long, value_name = "MS", default_value_t = 10.0)]
    max_latency_ms: f64,
    /// Frames that the loop may miss in one trial
    #[arg(long, value_name = "FRAMES", default_value_t = 0)]
    max_drops: u32,
    /// Resident memory
    #[arg(long, value_name = "MB", default_value_t = 150)]
    max_memory_mb: u32,
    /// The share of the reference's names that must be shown
    #[arg(long, value_name = "PERCENT", default_value_t = 97, value_parser = clap::value_parser!(u8).range(..=100))]
    min_named: u8,
    /// From the end of a fault until the names are back
    #[arg(long, value_name = "SECONDS", default_value_t = 2.0)]
    max_recovery_s: f64,
}

impl BudgetArgs {
    fn budgets(&self) -> Budgets {
        Budgets {
            latency_ms: self.max_latency_ms,
            drops: self.max_drops,
            memory_mb: self.max_memory_mb.into(),
            named: f64::from(self.min_named) / 100.0,
            recovery_s: self.max_recovery_s,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let inputs = [&args.pack, &args.reference, &args.source.camera.calibration].into_iter().map(Option::as_deref);
    let inputs = inputs.chain([Some(&*args.source.source), args.board.path()]).flatten();
    ensure_apart(args.junit.as_deref(), &Vec::from_iter(inputs))?;
    let args = Arc::new(args);
    let (pack, board) = (args.pack.as_deref().map(read_walked_pack).transpose()?, args.board.load()?);
    let (mut source, mut first) = (args.source.open()?, Frame::default());
    ensure!(!source.is_live(), "qualifying needs a recording; make one first with `partsight record`");
    source.read(&mut first).map_err(Error::from_boxed)?;
    let (camera, tracking) = (source.camera().clone(), args.sensors.tracking());
    let has_depth = tracking.use_depth && !first.depth.is_empty();
    drop((source, first));
    let pipeline = || Pipeline::new(&camera, pack.as_ref(), Settings { tracking, ..Settings::default() });
    let stop = stop_on_signal()?;
    let junit = args.junit.as_deref().map(AtomicFile::create).transpose()?;

    say(format_args!("Qualifying with the {} profile.", board.name));
    let reference = reference(&args, pipeline, &stop)?;
    let qualifier = Qualifier { board: &board, budgets: args.budgets.budgets(), reference: &reference, stop: &stop };
    let mut trials = Vec::new();
    let mut add = |trial: Result<Trial, _>| {
        go_on(&stop)?;
        trials.push(trial.map_err(Error::from_boxed).inspect(|trial| say(trial))?);
        anyhow::Ok(())
    };
    let faults = Fault::ALL.into_iter().filter(|&fault| !args.no_faults && (has_depth || fault != Fault::DepthLoss));
    for fault in [None].into_iter().chain(faults.map(Some)) {
        add(qualifier.play(args.source.open()?, pipeline(), fault))?;
    }
    if let Some(minutes) = args.soak {
        let args = Arc::clone(&args);
        let laps = Laps::new(move || Ok(args.source.open()?), Duration::from_secs(60 * minutes));
        add(laps.and_then(|laps| qualifier.soak(Box::new(laps), pipeline())))?;
    }

    if let Some(mut file) = junit {
        write_junit(&mut file, &board.name, &trials).map_err(|error| formats::Error::new(file.path(), error))?;
        file.commit()?;
    }
    let checks: usize = trials.iter().map(|trial| trial.checks.len()).sum();
    let failures: usize = trials.iter().map(Trial::failures).sum();
    ensure!(failures == 0, "not qualified: {failures} of {checks} checks failed");
    say(format_args!("Qualified: all {checks} checks passed."));
    Ok(())
}

fn reference(args: &Args, pipeline: impl Fn() -> Pipeline, stop: &AtomicBool) -> Result<Reference> {
    let mut overlays = Vec::new();
    if let Some(path) = &args.reference {
        overlays = formats::read_overlays(path)?;
    } else {
        replay_until(stop, args.source.open()?.as_mut(), &mut pipeline(), |_, overlay| {
            overlays.push(overlay.clone());
            Ok(())
        })
        .map_err(Error::from_boxed)?;
        go_on(stop)?;
    }
    let path = args.reference.as_ref().unwrap_or(&args.source.source);
    let reference = Reference::new(overlays).map_err(|problem| formats::Error::new(path, problem))?;
    ensure!(
        args.pack.is_none() || reference.has_names(),
        "{}: no part is named in it, so there is nothing to compare; use a recording of the pack's machine",
        path.display()
    );
    Ok(reference)
}

/// Half a qualification must not pass for a whole one.
fn go_on(stop: &AtomicBool) -> Result<()> {
    ensure!(!stop.load(Ordering::Relaxed), "stopped before the trials were over");
    Ok(())
}
