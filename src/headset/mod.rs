//! What the technician sees: a server with its page, and the same messages over a serial port.
//!
//! [`Headset::publish`] puts each overlay in a slot that holds only the newest, and returns. One
//! thread serves every client from that slot at the client's own pace, so none can delay the loop or
//! another client. Commands go to the desk, which stores each before anyone is told of it.
//! `docs/protocol.md` gives the bytes.

mod access;
mod attention;
mod catalogue;
mod client;
pub mod commission;
mod desk;
mod hub;
mod listener;
mod messages;
mod overlay_message;
mod places;
mod publisher;
mod routes;
mod secrets;
mod serial;
mod server;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

pub use access::Role;
pub use catalogue::Subject;
pub use secrets::Certificate;
pub use serial::SerialDisplay;

use crate::formats::{self, JobStore};
use crate::pipeline::Overlay;
use crate::sensor::{Camera, Frame};
use hub::Hub;
use publisher::Publisher;
use routes::{PAGE_FILES, PAGE_POLICY};
use server::Server;

/// The job records' file in [`Settings::data`].
pub const JOBS_FILE: &str = "jobs.sqlite";
/// Enough for a report full of photos over poor Wi-Fi.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);

/// Where and how to serve.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Any address but loopback gets TLS and needs a token.
    pub address: SocketAddr,
    /// The folder for job records, tokens and the generated certificate.
    pub data: PathBuf,
    /// Used instead of a generated certificate.
    pub certificate: Option<Certificate>,
    /// A microcontroller's display, to serve as well.
    pub display: Option<SerialDisplay>,
}

/// Why serving couldn't start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is at fault.
    #[error(transparent)]
    File(#[from] formats::Error),
    /// The address is taken, or isn't this machine's.
    #[error("can't listen on {0}: {1}; choose another address or port with --listen")]
    Listen(SocketAddr, std::io::Error),
    /// The system gave no thread or socket.
    #[error("can't start the server: {0}")]
    System(#[from] std::io::Error),
}

/// A running server, which stops when dropped.
pub struct Headset {
    publisher: Publisher,
    server: Server,
}

impl Headset {
    /// Starts serving, and takes up the job that was under way with one of these packs, if there is one. They are in
    /// the pipeline's order.
    pub fn start(settings: &Settings, camera: &Camera, subjects: Vec<Subject>) -> Result<Self, Error> {
        let (mut server, entrance) = Server::bind(settings)?;
        let hub = Arc::new(Hub::new(camera, subjects, JobStore::open_or_create(&settings.data.join(JOBS_FILE))?)?);
        if let Some(display) = &settings.display {
            let link = serial::Link::open(display, Arc::clone(&hub))?;
            server.spawn("display", move |stop| link.run(stop))?;
        }
        let api = routes::job_api(watch::channel(Some(Arc::clone(&hub))).1);
        let runtime = server.serve(entrance, api, routes::page(PAGE_FILES, PAGE_POLICY), MAX_CONNECTION_AGE)?;
        runtime.spawn(Arc::clone(&hub).encode_pictures());
        runtime.spawn(Arc::clone(&hub).watch_removals());
        Ok(Self { publisher: Publisher::new(hub, camera), server })
    }

    /// Offers a frame and its overlay to every client. It waits for none of them.
    pub fn publish(&mut self, frame: &Frame, overlay: &Overlay) {
        self.publisher.publish(frame, overlay);
    }

    /// The job's step, counted from 1, or 0 while it is at none.
    pub fn step_number(&self) -> u16 {
        self.publisher.hub.job.borrow().step_number
    }

    /// The address listened on, with the port that the system chose if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    /// The links that open the page in `role`, one for each address that it can be reached at.
    pub fn links(&self, role: Role) -> Vec<String> {
        self.server.links(role)
    }

    /// The SHA-256 of the certificate, as a browser shows it, if TLS is on.
    pub fn fingerprint(&self) -> Option<&str> {
        self.server.fingerprint.as_deref()
    }
}
