//! A listening socket with its certificate, tokens and threads: what the headset's page and commissioning's share.

use std::fs::DirBuilder;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

use super::access::Access;
use super::secrets::{Identity, Tokens};
use super::{Error, Role, Settings, listener, routes};
use crate::formats;

/// Stops when dropped.
pub(super) struct Server {
    pub address: SocketAddr,
    pub fingerprint: Option<String>,
    access: Arc<Access>,
    /// Each thread ends when its sender is dropped.
    threads: Vec<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// A socket that is bound, but not yet answered.
pub(super) struct Entrance {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Server {
    /// Takes the address, and reads or makes the secrets that it calls for.
    pub fn bind(settings: &Settings) -> Result<(Self, Entrance), Error> {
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
        let (tls, fingerprint) = identity.map(|identity| (identity.acceptor, identity.fingerprint)).unzip();
        Ok((Self { address, fingerprint, access, threads: Vec::new() }, Entrance { socket, tls }))
    }

    /// Serves `api` under `/v1`, to those whom the access rules admit, and `pages` to anyone. No connection
    /// outlasts `max_age`.
    pub fn serve(&mut self, entrance: Entrance, api: Router, pages: Router, max_age: Duration) -> io::Result<Handle> {
        let runtime = Builder::new_current_thread().enable_all().thread_name("headset-work").build()?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(entrance.socket) })?;
        runtime.spawn(listener::serve(
            socket,
            entrance.tls,
            routes::site(api, pages, Arc::clone(&self.access)),
            max_age,
        ));
        let handle = runtime.handle().clone();
        self.spawn("headset-server", move |stop| drop(runtime.block_on(stop)))?;
        Ok(handle)
    }

    pub fn links(&self, role: Role) -> Vec<String> {
        listener::reachable_at(self.address).into_iter().map(|address| self.access.link(address, role)).collect()
    }

    pub fn spawn(&mut self, name: &str, run: impl FnOnce(oneshot::Receiver<()>) + Send + 'static) -> io::Result<()> {
        let (keep_going, stop) = oneshot::channel();
        self.threads.push((keep_going, thread::Builder::new().name(name.into()).spawn(move || run(stop))?));
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (keep_going, thread) in self.threads.drain(..) {
            drop(keep_going);
            thread.join().ok();
        }
    }
}
