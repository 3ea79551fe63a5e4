//! What `run` and `record` share: choosing between the live threads and a replay, and ending on a signal.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow};

use super::summary::{Summary, report_pace};
use super::terminal::progress_bar;
use crate::pipeline::Pipeline;
use crate::runtime::{Board, Sink, Stats, live, replay_until, stop_on_signal};
use crate::sensor::Source;

/// Which board this is.
#[derive(clap::Args)]
pub struct BoardArgs {
    /// A profile's file, or raspberry-pi-5, raspberry-pi-4, rk3588, jetson-orin-nano or generic
    /// [default: as the device tree says]
    #[arg(long, value_name = "PROFILE")]
    board: Option<PathBuf>,
}

impl BoardArgs {
    pub fn path(&self) -> Option<&Path> {
        self.board.as_deref()
    }

    pub fn load(&self) -> Result<Board> {
        Ok(self.board.as_deref().map_or_else(|| Ok(Board::detect()), Board::load)?)
    }
}

pub struct Runner {
    board: Board,
    is_paced: bool,
    /// Raised by SIGTERM and Ctrl-C, or by a sink that has had enough.
    pub stop: Arc<AtomicBool>,
}

impl Runner {
    /// From here on a signal ends the run rather than the process. A camera is always run against the clock, and
    /// a recording is if `is_paced`.
    pub fn new(board: &BoardArgs, is_paced: bool) -> Result<Self> {
        Ok(Self { board: board.load()?, is_paced, stop: stop_on_signal()? })
    }

    /// Runs to the end and prints a summary. There are figures whenever the outputs are worth keeping: what a
    /// camera saw before a failure can't be had again, but a replay can.
    pub fn run(
        &self,
        activity: &'static str,
        mut source: Box<dyn Source + Send>,
        mut pipeline: Pipeline,
        sinks: Vec<Sink>,
    ) -> (Option<Stats>, Result<()>) {
        let (length, mut summary) = (source.frame_count(), Summary::default());
        let bar = progress_bar(activity, length);
        // Rebound, so that the summary's sink may borrow what is local here.
        let mut sinks = sinks;
        sinks.push(Sink::overlays("summary", |overlay| {
            bar.inc(1);
            summary.add(overlay);
            Ok(())
        }));
        let (stats, result) = if self.is_paced || source.is_live() {
            log::debug!("running with the {} profile", self.board.name);
            let (stats, result) = live(source, pipeline, sinks, &self.board, &self.stop);
            ((result.is_ok() || stats.frames > 0).then_some(stats), result)
        } else {
            let show = move |frame: &_, overlay: &_| sinks.iter_mut().try_for_each(|sink| sink.show(frame, overlay));
            replay_until(&self.stop, source.as_mut(), &mut pipeline, show)
                .map_or_else(|error| (None, Err(error)), |stats| (Some(stats), Ok(())))
        };
        drop(bar);
        if let Some(stats) = &stats {
            if length.is_some() && self.stop.load(Ordering::Relaxed) {
                eprintln!("Stopped before the end of the recording.");
            }
            summary.keep_to(stats.frames);
            eprintln!("{summary}");
            report_pace(stats);
        }
        (stats, result.map_err(|error| anyhow!(error)))
    }
}
