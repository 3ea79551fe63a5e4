//! Accepts connections, within limits that keep memory bounded whatever the peers do.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

/// Twenty browsers loading the page at once. WebSockets are counted apart.
const MAX_CONNECTIONS: usize = 128;
/// For a TLS handshake, and for each request's head.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 32 * 1024;

pub(super) fn bind(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = std::net::TcpListener::bind(address)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// The addresses to put in a link: for a wildcard, those of this machine's networks, then loopback.
pub(super) fn reachable_at(address: SocketAddr) -> Vec<SocketAddr> {
    if !address.ip().is_unspecified() {
        return vec![address];
    }
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|interface| (address.is_ipv6() || interface.ip().is_ipv4()) && !interface.is_link_local());
    interfaces.sort_by_key(|interface| (interface.is_loopback(), !interface.is_oper_up(), interface.ip().is_ipv6()));
    interfaces.iter().map(|interface| SocketAddr::new(interface.ip(), address.port())).collect()
}

pub(super) async fn serve(socket: TcpListener, tls: Option<TlsAcceptor>, router: Router, max_age: Duration) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = socket.accept().await else {
            // Most likely out of file descriptors, which spinning won't mend.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let connection = timeout(max_age, connect(stream, tls.clone(), router.clone()));
        tokio::spawn(async move {
            connection.await.ok();
            drop(place);
        });
    }
}

async fn connect(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    match tls {
        Some(tls) => speak_http(timeout(PATIENCE, tls.accept(stream)).await.ok()?.ok()?, router).await,
        None => speak_http(stream, router).await,
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, router: Router) -> Option<()> {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).with_upgrades().await.ok()
}
