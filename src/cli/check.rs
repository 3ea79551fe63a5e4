//! `partsight check`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::inputs::{CameraArgs, SensorArgs, SourceArgs};
use super::machines::read_walked_pack;
use super::terminal::{progress_bar, say};
use crate::pipeline::Settings;
use crate::sim::Rig;
use crate::teach::{check, rehearse};

#[derive(clap::Args)]
pub struct Args {
    /// The taught machine
    pack: PathBuf,
    /// A second walk-round, best of another unit or in other light
    source: Option<PathBuf>,
    /// The camera's calibration [default: the recording's own, or a 640x480 camera with a usual lens]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// The walk-round with its names, as an animation (.gif), contact sheet (.png, .jpg) or folder of pictures
    #[arg(long, value_name = "FILE", requires = "source")]
    preview: Option<PathBuf>,
    #[command(flatten)]
    sensors: SensorArgs,
}

pub fn run(args: Args) -> Result<()> {
    let pack = read_walked_pack(&args.pack)?;
    let given = CameraArgs::calibrated_by(args.calibration);
    let calibration = given.read_calibration()?;
    let mut source = args.source.map(|source| SourceArgs { source, camera: given }.open_recorded()).transpose()?;
    let camera = source.as_ref().map(|source| source.camera().clone()).or(calibration);
    let mut preview = args.preview.as_deref().map(crate::formats::PreviewWriter::create).transpose()?;

    let findings = check(&pack.model, &camera.unwrap_or_else(|| Rig::default().camera));
    say(&findings);
    if let Some(source) = &mut source {
        let (bar, mut written) = (progress_bar("Rehearsing", source.frame_count()), Ok(()));
        let settings = Settings { tracking: args.sensors.tracking(), ..Settings::default() };
        let rehearsal = rehearse(&pack, source.as_mut(), settings, &mut |frame, overlay| {
            bar.inc(1);
            if let (Ok(()), Some(preview)) = (&written, &mut preview) {
                written = preview.write(frame, overlay);
            }
        });
        drop(bar);
        let rehearsal = rehearsal.map_err(|error| anyhow!(error))?;
        say(format_args!("The second walk-round:\n{rehearsal}"));
        written.and_then(|()| preview.map_or(Ok(()), |preview| preview.finish()))?;
        ensure!(
            rehearsal.named_frames > 0,
            "the pack named nothing in the walk-round; if it is this machine, add it to the teaching with `teach --also`"
        );
    }
    ensure!(findings.is_decidable, "{}: no view tells its parts apart", args.pack.display());
    Ok(())
}
