//! Commissioning in the browser: from a walk-round to a checked pack with its procedures.
//!
//! The page holds nothing of value. Each of its commands changes the [`Project`](crate::formats::Project), which is on
//! the disk before the answer leaves, and the page then draws whatever state it is told. Tracking, training and
//! replaying run on threads of their own, through the same calls as the command line's.

mod api;
mod commands;
mod filming;
mod layouts;
mod packs;
mod studio;
mod takes;
mod tasks;
mod trial;
mod uploads;
mod views;

use std::fmt::Display;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::server::Server;
use super::{Error, Role, Settings};
use crate::formats::{self, WorkFolder};
use crate::pipeline::{Overlay, Pipeline};
use crate::sensor::{Frame, Source, SourceError};
use crate::teach;
use studio::Studio;

/// Enough to upload the largest recording over poor Wi-Fi.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(2 * 3600);

/// Takes each frame of a run, with its overlay.
pub type Watcher<'a> = Box<dyn FnMut(&Frame, &Overlay) -> Result<(), SourceError> + Send + 'a>;

/// A run against the clock, for the caller's runtime to carry out.
pub struct Run<'a> {
    /// A camera, or a recording to be paced by its stamps.
    pub source: Box<dyn Source + Send>,
    /// Makes the overlays.
    pub pipeline: Pipeline,
    /// Each is to get every frame, on a thread of its own.
    pub recorders: Vec<Watcher<'a>>,
    /// Is to get the newest frame.
    pub display: Watcher<'a>,
    /// Ends the run.
    pub stop: &'a AtomicBool,
}

/// Carries out a [`Run`].
pub type Player = Box<dyn Fn(Run) -> Result<(), SourceError> + Send + Sync>;

/// What to commission with.
pub struct Setup {
    /// Where the work is kept.
    pub folder: WorkFolder,
    /// A recording or a pack to add, unless the folder has it already.
    pub opening: Option<PathBuf>,
    /// A live camera to record with.
    pub camera: Option<Box<dyn Source + Send>>,
    /// How to track and train.
    pub teaching: teach::Settings,
    /// The most that a recording may take, whether uploaded or recorded.
    pub max_recording_bytes: u64,
    /// Runs the camera, and trials.
    pub player: Player,
}

/// A running server, which stops when dropped.
pub struct Commissioning {
    studio: Arc<Studio>,
    server: Server,
}

impl Commissioning {
    /// Takes up the work in the folder, and starts serving. No job is recorded in the settings' `data`.
    pub fn start(settings: &Settings, mut setup: Setup) -> Result<Self, Error> {
        let (mut server, entrance) = Server::bind(settings)?;
        let opening = setup.opening.take();
        let studio = Studio::open(setup)?;
        if let Some(path) = opening {
            studio.open_at_start(&path)?;
        }
        server.serve(entrance, api::api(&studio), api::pages(), MAX_CONNECTION_AGE)?;
        Ok(Self { studio, server })
    }

    /// The address listened on, with the port that the system chose if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    /// The links that open the page, one for each address that it can be reached at.
    pub fn links(&self) -> Vec<String> {
        self.server.links(Role::Wearer)
    }

    /// The SHA-256 of the certificate, as a browser shows it, if TLS is on.
    pub fn fingerprint(&self) -> Option<&str> {
        self.server.fingerprint.as_deref()
    }
}

impl Drop for Commissioning {
    fn drop(&mut self) {
        self.studio.filming.end();
        self.studio.trial.end();
    }
}

/// Why something wasn't done, in words for the engineer.
#[derive(Clone, Debug)]
struct Refusal(String);

impl<Cause: Display> From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self(cause.to_string())
    }
}

impl Refusal {
    fn of_folder(self, folder: &WorkFolder) -> formats::Error {
        formats::Error::new(folder.root(), self.0)
    }
}
