//! Who is served. The exposed listener is a wildcard one, reached over loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use partsight::headset::{Certificate, Headset, Role, Settings};
use partsight::sim::Rig;
use serde_json::json;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tungstenite::Message;

use crate::rig::{Client, serve, settings, start_command, subject, tcp};

const GUARDED: [&str; 4] = ["/v1/role", "/v1/stream", "/v1/pictures/0/0", "/v1/jobs/1/report.html"];

/// The status code, or 0 for an answer that isn't HTTP.
pub fn status(mut stream: impl Read + Write, path: &str, headers: &str) -> u16 {
    write!(stream, "GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").ok();
    let mut start = [0; 12];
    stream.read_exact(&mut start).ok();
    String::from_utf8_lossy(&start[9..]).parse().unwrap_or(0)
}

pub fn tls(port: u16, certificate: &Path) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(&std::fs::read(certificate).unwrap()).unwrap()).unwrap();
    #[expect(deprecated, reason = "it speaks to a server that uses ring")]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    StreamOwned::new(ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap(), tcp(port))
}

fn exposed(data: &Path) -> Settings {
    Settings { address: (Ipv4Addr::UNSPECIFIED, 0).into(), ..settings(data) }
}

fn token_query(headset: &Headset, role: Role) -> String {
    headset.links(role)[0].split_once('#').unwrap().1.into()
}

#[test]
fn on_loopback_another_origin_gets_nothing() {
    let data = tempfile::tempdir().unwrap();
    let headset = serve(&settings(data.path()));
    let port = headset.address().port();
    assert_eq!(status(tcp(port), "/v1/role", "Host: localhost:1\r\nOrigin: http://localhost:1"), 200);
    for headers in [
        "Host: localhost:1\r\nOrigin: http://localhost:2",
        "Host: localhost\r\nOrigin: null",
        "Host: localhost\r\nSec-Fetch-Site: same-site",
        "Host: rebound.example\r\nOrigin: http://rebound.example",
        "Host: 127.0.0.1.example",
    ] {
        assert_eq!(GUARDED.map(|path| status(tcp(port), path, headers)), [403; 4], "{headers}");
    }
}

#[test]
fn off_loopback_everything_needs_tls_and_a_token_that_outlasts_a_restart() {
    let data = tempfile::tempdir().unwrap();
    let (wearer, certificate) =
        (token_query(&serve(&exposed(data.path())), Role::Wearer), data.path().join("certificate.pem"));
    let headset = serve(&exposed(data.path()));
    let port = headset.address().port();
    let ask = |path: &str| status(tls(port, &certificate), path, "Host: localhost");
    assert_eq!(status(tcp(port), &format!("/v1/role?{wearer}"), "Host: localhost"), 0);
    for query in ["", "token=", &wearer[..wearer.len() - 1], "role=wearer"] {
        assert_eq!(GUARDED.map(|path| ask(&format!("{path}?{query}"))), [401; 4]);
    }
    assert_eq!([ask("/"), ask(&format!("/v1/role?{wearer}"))], [200; 2]);
    assert_eq!(
        status(
            tls(port, &certificate),
            &format!("/v1/role?{wearer}"),
            "Host: localhost\r\nOrigin: https://other.example"
        ),
        403
    );

    let viewer = token_query(&headset, Role::Viewer);
    assert!(Client::over(tls(port, &certificate), &viewer).command(start_command()).unwrap_err().contains("viewer"));
    Client::over(tls(port, &certificate), &wearer).command(start_command()).unwrap();
    assert_eq!([wearer, viewer].map(|query| ask(&format!("/v1/jobs/1/report.csv?{query}"))), [200, 403]);
    for secret in [certificate, data.path().join("tokens.json")] {
        assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_supplied_certificate_is_used_and_a_wrong_key_is_named() {
    let [ours, other, data] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let [chain, wrong_key] = [&ours, &other].map(|folder| {
        serve(&exposed(folder.path()));
        folder.path().join("certificate.pem")
    });
    let with_key = |key: &Path| Settings {
        certificate: Some(Certificate { chain: chain.clone(), key: key.into() }),
        ..exposed(data.path())
    };
    let headset = serve(&with_key(&chain));
    assert_eq!(status(tls(headset.address().port(), &chain), "/", "Host: localhost"), 200);
    let error = Headset::start(&with_key(&wrong_key), &Rig::default().camera, vec![subject()]).err().unwrap();
    assert!(error.to_string().contains("is not the key of"), "{error}");
}

#[test]
fn nonsense_is_refused_and_a_flood_or_a_huge_message_ends_only_that_connection() {
    let data = tempfile::tempdir().unwrap();
    let headset = serve(&settings(data.path()));
    let [mut polite, mut flooding, mut huge] = [(); 3].map(|()| Client::connect(headset.address().port(), ""));
    assert!(polite.command(json!({"type": "explode"})).unwrap_err().contains("isn't a command"));
    assert!((0..5000).any(|_| flooding.try_command(json!({"type": "back"})).is_none()));
    huge.socket.send(Message::text("x".repeat(9000))).unwrap();
    assert_eq!(huge.wait_for(&["refused"]), None);
    polite.command(start_command()).unwrap();
}

#[test]
fn a_headset_that_was_paired_with_version_1_tokens_stays_paired() {
    let data = tempfile::tempdir().unwrap();
    std::fs::write(data.path().join("tokens.json"), include_str!("../data/v1/tokens.json")).unwrap();
    assert!(token_query(&serve(&exposed(data.path())), Role::Wearer).contains("sample-wearer-"));
}
