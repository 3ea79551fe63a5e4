//! `--serve`, for `run` and `demo`.

use std::io::{self, IsTerminal, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use super::terminal::say;
use crate::headset::{Certificate, Headset, JOBS_FILE, Role, SerialDisplay, Settings, Subject};
use crate::sensor::Camera;

const DEFAULT_PORT: u16 = 7017;
const PAIRING_FILE: &str = "pairing.txt";

/// Where job records and pairing secrets are kept.
#[derive(clap::Args)]
pub struct DataArgs {
    /// The folder for job records, pairing tokens and the certificate [default: ~/.local/share/partsight]
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
}

impl DataArgs {
    /// The default doesn't depend on the working folder, or a job wouldn't be found again after a restart.
    pub fn folder(&self) -> Result<PathBuf> {
        let usual = || Some(std::env::home_dir()?.join(".local/share/partsight"));
        self.data.clone().or_else(usual).context("there is no home folder to keep job records in; give one with --data")
    }

    /// Unless a folder was given, uses one of this `name` inside the usual one.
    pub fn set_apart(&mut self, name: &str) -> Result<()> {
        if self.data.is_none() {
            self.data = Some(self.folder()?.join(name));
        }
        Ok(())
    }
}

/// Whether and how to serve a headset.
#[derive(clap::Args)]
#[command(next_help_heading = "Headset")]
pub struct ServeArgs {
    /// Serve the headset's page, and guide the pack's procedures
    #[arg(long)]
    pub serve: bool,
    /// An IP address, with or without a port; any but loopback gets TLS and a pairing code
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7017", value_parser = address, requires = "serve")]
    listen: SocketAddr,
    /// A TLS certificate in PEM form [default: a self-signed one]
    #[arg(long, value_name = "FILE", requires_all = ["serve", "key"])]
    certificate: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// Also serve a microcontroller's display on this serial port
    #[arg(long, value_name = "PORT", requires = "serve")]
    display: Option<PathBuf>,
    /// That port's speed
    #[arg(long, value_name = "RATE", default_value_t = 921_600, requires = "display")]
    #[arg(value_parser = clap::value_parser!(u32).range(9600..))]
    display_baud: u32,
    #[command(flatten)]
    pub data: DataArgs,
}

impl ServeArgs {
    /// The files that serving relies on.
    pub fn files(&self) -> Vec<PathBuf> {
        let jobs = self.data.folder().ok().map(|folder| folder.join(JOBS_FILE));
        [self.certificate.clone(), self.key.clone(), jobs].into_iter().flatten().collect()
    }

    /// Starts the server and says how to reach it.
    pub fn start(&self, camera: &Camera, subjects: Vec<Subject>) -> Result<Headset> {
        let settings = Settings {
            address: self.listen,
            data: self.data.folder()?,
            certificate: self.certificate.clone().zip(self.key.clone()).map(|(chain, key)| Certificate { chain, key }),
            display: self.display.clone().map(|port| SerialDisplay { port, baud: self.display_baud }),
        };
        let headset = Headset::start(&settings, camera, subjects)?;
        let (wearers, viewers) = (headset.links(Role::Wearer), headset.links(Role::Viewer));
        let lines = wearers.iter().map(|link| format!("Headset:     {link}"));
        let lines = lines.chain(viewers.first().map(|link| format!("Watch only:  {link}")));
        let links = Vec::from_iter(lines).join("\n");
        match wearers.first().filter(|_| !self.listen.ip().is_loopback()) {
            Some(link) => {
                let invitation = "Scan this with the headset. Whoever has it can work the job.";
                offer_pairing(&format!("{invitation}\n{}\n{links}", qr_code(link)?), &settings.data);
            }
            None => say(links),
        }
        headset.fingerprint().iter().for_each(|hash| say(format_args!("Certificate: SHA-256 {hash}")));
        say(format_args!("Job records: {}", settings.data.display()));
        Ok(headset)
    }
}

/// The links hold the tokens. A service's journal or a log file has more readers than may work the job, so only a
/// terminal is shown them.
pub fn offer_pairing(text: &str, data: &Path) {
    let path = data.join(PAIRING_FILE);
    // A temporary file is readable by its owner alone.
    let kept = tempfile::NamedTempFile::new_in(data).and_then(|mut file| {
        writeln!(file, "{text}")?;
        Ok(file.persist(&path)?)
    });
    match kept {
        _ if io::stdout().is_terminal() => say(text),
        Ok(_) => say(format_args!("Pairing:     the code and the links are in {}", path.display())),
        Err(cause) => log::warn!("{}: can't be written: {cause}; to pair a headset, run in a terminal", path.display()),
    }
}

pub fn address(typed: &str) -> Result<SocketAddr, &'static str> {
    let bare = || typed.parse::<IpAddr>().map(|address| SocketAddr::new(address, DEFAULT_PORT));
    typed.parse().or_else(|_| bare()).map_err(|_| "give an IP address, such as 0.0.0.0 or 192.168.4.1:7017")
}

/// Light modules are drawn, for a terminal with a dark background; most scanners read the negative too.
pub fn qr_code(link: &str) -> Result<String> {
    let code = QrCode::new(link).ok().context("the link is too long for a QR code")?;
    Ok(code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}
