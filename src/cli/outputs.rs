//! The files that a run writes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::paths::ensure_apart;
use crate::formats::{self, AtomicFile, OverlayWriter, PreviewWriter, TrajectoryWriter};
use crate::pipeline::Overlay;
use crate::runtime::{Sink, Stats};
use crate::sensor::{Frame, SourceError};

/// Which files to write.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Outputs")]
pub struct OutputArgs {
    /// An annotated animation (.gif), contact sheet (.png, .jpg) or folder of pictures
    #[arg(long, value_name = "FILE")]
    pub preview: Option<PathBuf>,
    /// What the wearer was shown, as a line of JSON for each frame
    #[arg(long, value_name = "FILE")]
    overlays: Option<PathBuf>,
    /// The live pose of each tracked frame, in TUM's format
    #[arg(long, value_name = "FILE")]
    trajectory: Option<PathBuf>,
    /// Frame counts, times and heap calls, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

impl OutputArgs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.preview, &self.overlays, &self.trajectory, &self.stats].into_iter().filter_map(Option::as_deref)
    }
}

/// A file that a sink writes on its own thread, and that the command then finishes.
pub struct Shared<Writer>(Arc<Mutex<Option<Writer>>>);

impl<Writer> Shared<Writer> {
    pub fn new(writer: Writer) -> Self {
        Self(Arc::new(Mutex::new(Some(writer))))
    }

    pub fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// A writer that fails is dropped at once. Its draft then gives its room back, which a job's records may need.
    pub fn write(&self, write: impl FnOnce(&mut Writer) -> Result<(), formats::Error>) -> Result<(), formats::Error> {
        let mut writer = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        writer.as_mut().map_or(Ok(()), write).inspect_err(|_| *writer = None)
    }

    /// The writer, unless it failed or its sink hangs. The run has reported either.
    pub fn take(self) -> Option<Writer> {
        Arc::into_inner(self.0)?.into_inner().ok()?
    }
}

/// Open files, which replace their targets only when finished.
pub struct Outputs {
    preview: Option<Shared<PreviewWriter>>,
    overlays: Option<Shared<OverlayWriter>>,
    trajectory: Option<Shared<TrajectoryWriter>>,
    stats: Option<(PathBuf, AtomicFile)>,
}

impl Outputs {
    /// Opens everything now, so that a bad path is reported before the run rather than after it.
    pub fn create(args: &OutputArgs) -> Result<Self> {
        ensure_apart(args.paths(), &[])?;
        Ok(Self {
            preview: args.preview.as_deref().map(PreviewWriter::create).transpose()?.map(Shared::new),
            overlays: args.overlays.as_deref().map(OverlayWriter::create).transpose()?.map(Shared::new),
            trajectory: args.trajectory.as_deref().map(TrajectoryWriter::create).transpose()?.map(Shared::new),
            stats: args.stats.clone().map(|path| AtomicFile::create(&path).map(|file| (path, file))).transpose()?,
        })
    }

    pub fn write(&mut self, frame: &Frame, overlay: &Overlay) -> Result<(), SourceError> {
        self.sinks().iter_mut().try_for_each(|sink| sink.show(frame, overlay))
    }

    /// A sink for each file, so that a slow one holds up no other.
    pub fn sinks(&self) -> Vec<Sink<'static>> {
        let preview = self.preview.as_ref().map(Shared::share).map(|file| {
            Sink::frames("preview", move |frame, overlay| Ok(file.write(|file| file.write(frame, overlay))?))
        });
        let overlays = (self.overlays.as_ref().map(Shared::share))
            .map(|file| Sink::overlays("overlays", move |overlay| Ok(file.write(|file| file.write(overlay))?)));
        let trajectory = (self.trajectory.as_ref().map(Shared::share))
            .map(|file| Sink::overlays("trajectory", move |overlay| Ok(file.write(|file| file.write(overlay))?)));
        [preview, overlays, trajectory].into_iter().flatten().map(Sink::expendable).collect()
    }

    /// One file's failure costs none of the others.
    pub fn finish(self, stats: &Stats) -> Result<()> {
        let write_stats = |(path, mut file): (PathBuf, AtomicFile)| {
            serde_json::to_writer_pretty(&mut file, stats)
                .map_err(Into::into)
                .and_then(|()| writeln!(file))
                .map_err(|error| formats::Error::new(&path, error))?;
            file.commit()
        };
        let outcomes = [
            self.overlays.and_then(Shared::take).map(OverlayWriter::finish),
            self.trajectory.and_then(Shared::take).map(TrajectoryWriter::finish),
            self.stats.map(write_stats),
            self.preview.and_then(Shared::take).map(PreviewWriter::finish),
        ];
        Ok(outcomes.into_iter().flatten().collect::<Result<(), _>>()?)
    }
}
