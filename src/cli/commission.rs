//! `partsight commission`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::inputs::{CameraArgs, SensorArgs};
use super::runner::BoardArgs;
use super::serve::{DataArgs, address, offer_pairing, qr_code};
use super::terminal::say;
use crate::device::{self, Address};
use crate::formats::WorkFolder;
use crate::headset::commission::{Commissioning, Run, Setup};
use crate::headset::{Certificate, Settings};
use crate::runtime::{Sink, live, stop_on_signal};
use crate::teach;

const USUAL_FOLDER: &str = "commissioning";
/// How soon a signal is noticed.
const POLL_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// A walk-round (a folder or .mcap), a camera to record one with, or a pack to reopen [default: choose in the page]
    source: Option<PathBuf>,
    /// Where the work is saved, and taken up again [default: ./commissioning]
    #[arg(long, value_name = "FOLDER")]
    folder: Option<PathBuf>,
    /// How long the detector trains, as a multiple of the default
    #[arg(long, default_value_t = 1.0, value_name = "FACTOR")]
    effort: f64,
    /// The largest recording that may be uploaded or recorded
    #[arg(long, value_name = "MB", default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    max_mb: u32,
    /// An IP address, with or without a port; any but loopback gets TLS and a pairing code
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7017", value_parser = address)]
    listen: SocketAddr,
    /// A TLS certificate in PEM form [default: a self-signed one]
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    sensors: SensorArgs,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    camera: CameraArgs,
}

pub fn run(args: Args) -> Result<()> {
    ensure!((0.01..=100.0).contains(&args.effort), "--effort is {}; it must be from 0.01 to 100", args.effort);
    let camera = match args.source.as_deref().and_then(Address::of) {
        Some(address) if address.is_live() => {
            Some(device::open(&address, &args.camera.settings(args.camera.read_calibration()?))?)
        }
        Some(bag) => bail!("{bag}: make an MCAP file of it first, with `partsight record`"),
        None => None,
    };
    let option = args.camera.live_option().or(args.camera.calibration.as_ref().map(|_| "--calibration"));
    if let Some(option) = option.filter(|_| camera.is_none()) {
        bail!("{option} is for a live camera, and the source is none; leave it out");
    }
    let opening = args.source.filter(|_| camera.is_none());
    let folder = WorkFolder::open(args.folder.as_deref().unwrap_or(Path::new(USUAL_FOLDER)))?;
    if let (Some(path), None) = (&opening, &args.folder) {
        ensure_same_machine(&folder, path)?;
    }
    let (root, board, stop) = (folder.root().to_owned(), args.board.load()?, stop_on_signal()?);
    let player = Box::new(move |run: Run| {
        let recorders = run.recorders.into_iter().map(|recorder| Sink::frames("record", recorder));
        let sinks = recorders.chain([Sink::newest("display", run.display)]).collect();
        live(run.source, run.pipeline, sinks, &board, run.stop).1
    });
    let teaching = teach::Settings { tracking: args.sensors.tracking(), effort: args.effort, ..Default::default() };
    let max_recording_bytes = u64::from(args.max_mb) * 1_000_000;
    let setup = Setup { folder, opening, camera, teaching, max_recording_bytes, player };
    let certificate = args.certificate.zip(args.key).map(|(chain, key)| Certificate { chain, key });
    let settings = Settings { address: args.listen, data: args.data.folder()?, certificate, display: None };
    let server = Commissioning::start(&settings, setup)?;
    let links = Vec::from_iter(server.links().iter().map(|link| format!("Open:        {link}"))).join("\n");
    if let Some(link) = server.links().first().filter(|_| !args.listen.ip().is_loopback()) {
        say(format_args!("Listening:   {}", server.address()));
        let invitation = "Scan this with a tablet. Whoever has it can change the pack.";
        offer_pairing(&format!("{invitation}\n{}\n{links}", qr_code(link)?), &settings.data);
    } else {
        say(links);
    }
    server.fingerprint().iter().for_each(|hash| say(format_args!("Certificate: SHA-256 {hash}")));
    say(format_args!("Saving to:   {}\nCtrl-C ends it; the same command takes the work up again.", root.display()));
    while !stop.load(Relaxed) {
        thread::sleep(POLL_EVERY);
    }
    Ok(())
}

/// The usual folder may hold another machine, which a new source must not join by accident.
fn ensure_same_machine(folder: &WorkFolder, source: &Path) -> Result<()> {
    let ((project, taught), whole) = (folder.load()?, source.canonicalize().unwrap_or_default());
    let is_known = project.sources.contains(&whole);
    ensure!(
        is_known || (project.takes.is_empty() && taught.is_none()),
        "./{USUAL_FOLDER} holds other work; give --folder with a new name for another machine, or `--folder {USUAL_FOLDER}` to add {} to that one",
        source.display()
    );
    Ok(())
}
