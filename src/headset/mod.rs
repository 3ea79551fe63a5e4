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

use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

pub use access::Role;
pub use catalogue::Subject;
pub use secrets::Certificate;
pub use serial::SerialDisplay;

use crate::formats::{self, JobStore};
use crate::pipeline::Overlay;
use crate::sensor::{Camera, Frame};
use access::Access;
use hub::Hub;
use publisher::Publisher;
use secrets::{Identity, Tokens};

/// The job records' file in [`Settings::data`].
pub const JOBS_FILE: &str = "jobs.sqlite";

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
    address: SocketAddr,
    access: Arc<Access>,
    fingerprint: Option<String>,
    /// Each thread ends when its sender is dropped.
    threads: Vec<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Headset {
    /// Starts serving, and takes up the job that was under way with one of these packs, if there is one. They are in
    /// the pipeline's order.
    pub fn start(settings: &Settings, camera: &Camera, subjects: Vec<Subject>) -> Result<Self, Error> {
        let socket = listener::bind(settings.address).map_err(|cause| Error::Listen(settings.address, cause))?;
        let (address, data) = (socket.local_addr()?, &settings.data);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(data);
        made.map_err(|cause| formats::Error::new(data, format_args!("{cause}; choose another folder with --data")))?;
        let is_exposed = !address.ip().is_loopback();
        let identity = match &settings.certificate {
            Some(certificate) => Some(Identity::read(certificate)?),
            None => is_exposed.then(|| Identity::own(data, &listener::reachable_at(address))).transpose()?,
        };
        let tokens = is_exposed.then(|| Tokens::own(data)).transpose()?;
        let access = Arc::new(Access::new(tokens, identity.is_some()));
        let hub = Arc::new(Hub::new(camera, subjects, JobStore::open_or_create(&data.join(JOBS_FILE))?)?);
        let mut headset = Self {
            publisher: Publisher::new(Arc::clone(&hub), camera),
            address,
            access: Arc::clone(&access),
            fingerprint: identity.as_ref().map(|identity| identity.fingerprint.clone()),
            threads: Vec::new(),
        };
        if let Some(display) = &settings.display {
            let link = serial::Link::open(display, Arc::clone(&hub))?;
            headset.spawn("display", move |stop| link.run(stop))?;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_name("headset-work").build()?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(socket) })?;
        let router = routes::router(Arc::clone(&hub), access);
        headset.spawn("headset-server", move |stop| {
            runtime.spawn(listener::serve(socket, identity.map(|identity| identity.acceptor), router));
            runtime.spawn(Arc::clone(&hub).encode_pictures());
            runtime.spawn(hub.watch_removals());
            runtime.block_on(stop).ok();
        })?;
        Ok(headset)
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
        self.address
    }

    /// The links that open the page in `role`, one for each address that it can be reached at.
    pub fn links(&self, role: Role) -> Vec<String> {
        listener::reachable_at(self.address).into_iter().map(|address| self.access.link(address, role)).collect()
    }

    /// The SHA-256 of the certificate, as a browser shows it, if TLS is on.
    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    fn spawn(&mut self, name: &str, run: impl FnOnce(oneshot::Receiver<()>) + Send + 'static) -> std::io::Result<()> {
        let (keep_going, stop) = oneshot::channel();
        self.threads.push((keep_going, thread::Builder::new().name(name.into()).spawn(move || run(stop))?));
        Ok(())
    }
}

impl Drop for Headset {
    fn drop(&mut self) {
        for (keep_going, thread) in self.threads.drain(..) {
            drop(keep_going);
            thread.join().ok();
        }
    }
}
