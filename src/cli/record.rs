//! `partsight record`, and the recorder that `run --record` shares with it.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};

use super::inputs::SourceArgs;
use super::outputs::Shared;
use super::runner::{BoardArgs, Runner};
use crate::formats::{self, McapWriter};
use crate::pipeline::{Overlay, Pipeline, Settings};
use crate::runtime::Sink;
use crate::sensor::{Camera, Frame};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The MCAP file to write; an earlier one is never replaced
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Stop after this long, rather than at Ctrl-C
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    #[command(flatten)]
    cap: CapArgs,
    #[command(flatten)]
    board: BoardArgs,
}

/// How large a recording may grow.
#[derive(clap::Args)]
pub struct CapArgs {
    /// End the recording before it outgrows this; the default fits a FAT32 memory card
    #[arg(long, value_name = "MB", default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    max_mb: u32,
}

/// The camera is tracked as it is recorded, so the summary shows at once whether a walk-round is fit to teach from.
pub fn run(args: Args) -> Result<()> {
    let source = args.source.open()?;
    let runner = Runner::new(&args.board, false)?;
    let recorder = Recorder::create(&args.out, source.camera(), &args.cap)?;
    let pipeline = Pipeline::new(source.camera(), None, Settings::default());
    if source.is_live() && args.seconds.is_none() {
        eprintln!("Recording until Ctrl-C.");
    }
    let mut first = None;
    let sink = Sink::frames("record", |frame, overlay| {
        first = first.or(has_picture(frame).then_some(frame.stamp));
        // The overlays of a stalled camera still tell the time.
        let elapsed_s = first.map_or(0.0, |first| overlay.stamp.seconds_since(first));
        Ok(recorder.0.write(|tape| {
            if tape.writer.is_full() || args.seconds.is_some_and(|seconds| elapsed_s >= seconds.into()) {
                runner.stop.store(true, Ordering::Relaxed);
                return Ok(());
            }
            tape.write(frame, overlay)
        })?)
    });
    let (_, result) = runner.run("Recording", source, pipeline, vec![sink]);
    let frames = result.and(recorder.finish())?;
    ensure!(frames > 0, "no frame was recorded; `partsight doctor` checks the camera");
    eprintln!("Wrote {frames} frames to {}", args.out.display());
    Ok(())
}

pub struct Recorder(Shared<Tape>);

impl Recorder {
    pub fn create(path: &Path, camera: &Camera, cap: &CapArgs) -> Result<Self> {
        let writer = McapWriter::create(path, camera, u64::from(cap.max_mb) * 1_000_000)?;
        Ok(Self(Shared::new(Tape { writer, frames: 0 })))
    }

    /// Records beside a job.
    pub fn sink(&self) -> Sink<'static> {
        let tape = self.0.share();
        Sink::frames("record", move |frame, overlay| Ok(tape.write(|tape| tape.write(frame, overlay))?)).expendable()
    }

    /// Closes the file, and counts its frames. With none it is removed, and can't stand in the way of the next try.
    pub fn finish(self) -> Result<u64> {
        let Some(Tape { writer, frames: frames @ 1.. }) = self.0.take() else { return Ok(0) };
        writer.finish()?;
        Ok(frames)
    }
}

struct Tape {
    writer: McapWriter,
    frames: u64,
}

impl Tape {
    fn write(&mut self, frame: &Frame, overlay: &Overlay) -> Result<(), formats::Error> {
        if has_picture(frame) {
            self.writer.write(frame, Some(overlay))?;
            self.frames += u64::from(!self.writer.is_full());
        }
        Ok(())
    }
}

/// A stalled camera's `lost` overlays come with none.
fn has_picture(frame: &Frame) -> bool {
    !frame.colour.pixels().is_empty()
}
