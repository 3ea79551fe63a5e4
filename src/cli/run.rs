//! `partsight run`.

use std::path::PathBuf;

use anyhow::Result;

use super::discover::live::DiscoveryArgs;
use super::inputs::{SensorArgs, SourceArgs};
use super::machines::read_named_packs;
use super::outputs::{OutputArgs, Outputs};
use super::paths::ensure_apart;
use super::record::{CapArgs, Recorder};
use super::runner::{BoardArgs, Runner};
use super::serve::ServeArgs;
use super::stand_in::StandInArgs;
use crate::headset::Subject;
use crate::pipeline::{Pipeline, Settings};
use crate::runtime::Sink;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// A taught machine; repeat it for several. Without one, the camera is only tracked
    #[arg(long, value_name = "FILE")]
    pack: Vec<PathBuf>,
    #[command(flatten)]
    sensors: SensorArgs,
    /// Play a recording at its own pace through the live threads, as if it were a camera
    #[arg(long)]
    realtime: bool,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    outputs: OutputArgs,
    /// The frames, the pose and the names, as an MCAP file of ROS 2 messages
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    cap: CapArgs,
    #[command(flatten)]
    headset: ServeArgs,
    #[command(flatten)]
    discovery: DiscoveryArgs,
    #[command(flatten)]
    stand_in: StandInArgs,
}

impl Args {
    fn check_paths(&self) -> Result<()> {
        let named = [Some(&*self.source.source), self.source.camera.calibration.as_deref(), self.board.path()];
        let served = self.headset.files();
        let inputs = named.into_iter().flatten().chain(self.pack.iter().chain(&served).map(PathBuf::as_path));
        let outputs = self.outputs.paths().chain(self.record.as_deref()).chain(self.discovery.store());
        ensure_apart(outputs, &Vec::from_iter(inputs.chain(self.discovery.model_path()).chain(self.stand_in.path())))
    }
}

pub fn run(args: Args) -> Result<()> {
    args.check_paths()?;
    let packs = read_named_packs(&args.pack)?;
    let (source, machines) = args.stand_in.open(&args.source, &packs)?;
    let runner = Runner::new(&args.board, args.realtime || args.headset.serve)?;
    let outputs = Outputs::create(&args.outputs)?;
    let recorder = args.record.map(|path| Recorder::create(&path, source.camera(), &args.cap)).transpose()?;
    let settings = Settings { tracking: args.sensors.tracking(), ..Settings::default() };
    let mut pipeline = Pipeline::for_machines(source.camera(), machines, settings);
    args.discovery.add_to(&mut pipeline, source.as_ref(), settings.tracking.use_depth)?;

    let mut sinks = outputs.sinks();
    sinks.extend(recorder.as_ref().map(Recorder::sink));
    if args.headset.serve {
        let subjects = packs.iter().map(|(name, pack)| Subject { name: name.as_str().into(), ..pack.into() });
        let mut headset = args.headset.start(source.camera(), subjects.collect())?;
        sinks.push(Sink::newest("headset", move |frame, overlay| {
            headset.publish(frame, overlay);
            Ok(())
        }));
    }
    let (stats, result) = runner.run("Running", source, pipeline, sinks);

    let written = stats.map_or(Ok(()), |stats| outputs.finish(&stats));
    result.and(written).and(recorder.map(Recorder::finish).transpose().map(drop))
}
