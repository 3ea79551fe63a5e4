//! Commissioning's server, through the real binary. `tests/browser/commission.test.js` takes the whole path.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use partsight::formats::{McapWriter, write_calibration, write_layout};
use partsight::image::Rect;
use partsight::sensor::{Frame, Source};
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout};
use rand::RngExt;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::access::{status, tls};
use crate::rig::{PATIENCE, tcp};

const PATHS: [&str; 4] =
    ["/v1/commission/state/0", "/v1/commission/film", "/v1/commission/takes/1/frames/0/picture", "/v1/role"];

/// A process, which is killed when dropped.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn command(home: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
        command.current_dir(home).args(["commission", "--data", "data"]).args(arguments);
        if !arguments.contains(&"--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        command
    }

    fn start(home: &Path, arguments: &[&str]) -> Self {
        let mut process = Self::command(home, arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.starts_with("Open:") || line.starts_with("Listening:")).unwrap();
        let port = line.trim_end_matches('/').rsplit(':').next().unwrap().parse().unwrap();
        Self { process, port }
    }

    fn order(&self, command: Value) -> Result<Value, String> {
        match post(self.port, "commands", command.to_string().as_bytes()).unwrap() {
            (200, body) => Ok(serde_json::from_str(&body).unwrap()),
            (_, refusal) => Err(refusal),
        }
    }

    fn upload(&self, kind: &str, name: &str, bytes: &[u8]) -> (u16, String) {
        post(self.port, &upload_path(kind, name), bytes).unwrap()
    }

    fn state_when(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut revision = json!(0);
        loop {
            let (_, body) = request(self.port, &format!("GET /v1/commission/state/{revision}"), "", b"").unwrap();
            let state: Value = serde_json::from_str(&body).unwrap();
            if is_wanted(&state) {
                return state;
            }
            assert_ne!(state["revision"], revision, "nothing more happens: {state}");
            revision = state["revision"].clone();
        }
    }

    fn surveyed(&self) -> Value {
        self.state_when(|state| state["takes"][0]["survey"].is_object())["takes"][0].take()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// The status and the body, unless the server goes first.
fn request(port: u16, line: &str, headers: &str, body: &[u8]) -> Option<(u16, String)> {
    let (mut stream, mut answer) = (TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?, Vec::new());
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let head = format!("{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{headers}\r\n");
    // A refusal may come, and the connection close, before the body is all sent.
    stream.write_all(&[head.as_bytes(), body].concat()).ok();
    stream.read_to_end(&mut answer).ok();
    let answer = String::from_utf8_lossy(&answer);
    Some((answer.get(9..12)?.parse().ok()?, answer.split_once("\r\n\r\n")?.1.into()))
}

fn post(port: u16, path: &str, body: &[u8]) -> Option<(u16, String)> {
    request(port, &format!("POST /v1/commission/{path}"), &format!("Content-Length: {}\r\n", body.len()), body)
}

fn upload_path(kind: &str, name: &str) -> String {
    let escaped = |text: &str| String::from_iter(text.bytes().map(|byte| format!("%{byte:02x}")));
    format!("uploads/{}/{}", escaped(&json!({"type": kind}).to_string()), escaped(name))
}

fn record(path: &Path, mut simulation: Simulation) {
    let (mut writer, mut frame) =
        (McapWriter::create(path, simulation.camera(), u64::MAX / 2).unwrap(), Frame::default());
    while simulation.read(&mut frame).unwrap() {
        writer.write(&frame, None).unwrap();
    }
    writer.finish().unwrap();
}

fn glimpse() -> Simulation {
    Simulation::new(Unit::new(&demo_layout(), 1), Walk::still(&demo_layout(), 0.3), Rig::with_size(320, 240))
}

fn home_with_a_walk() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    record(&home.path().join("walk.mcap"), glimpse());
    home
}

fn draw_the_gauge(server: &Server) -> (Value, Value) {
    let take = server.surveyed()["id"].take();
    let rect = glimpse().truth(4).parts.iter().find(|part| part.id == "P1").unwrap().rect;
    let draw = json!({"type": "draw", "take": take, "frame": 4, "rect": rect, "class": "gauge", "name": "0"});
    (take, server.order(draw).unwrap()["outcome"].take())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }));
    files.sort();
    files
}

#[test]
#[ignore = "makes the browser test's input; `.ci/browser` runs it"]
fn write_the_browsers_recordings() {
    let (folder, layout) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join("commission"), demo_layout());
    fs::remove_dir_all(&folder).ok();
    write_layout(&folder.join("layout.csv"), &layout).unwrap();
    for (name, seed, walk) in [("walk", 1, Walk::round(&layout, 5.0)), ("visit", 2, Walk::approach(&layout, 3.0))] {
        let simulation = Simulation::new(Unit::new(&layout, seed), walk, Rig { rate_hz: 15.0, ..Rig::default() });
        let boxes = |frame| {
            let named = |id: &str, Rect { x, y, width, height }| {
                (id.into(), json!({"x": x, "y": y, "width": width, "height": height}))
            };
            Map::from_iter(simulation.truth(frame).clear_parts().map(|part| named(&part.id, part.rect)))
        };
        let ends = json!({"first": boxes(0), "last": boxes(simulation.frame_count().unwrap() - 1)});
        fs::write(folder.join(format!("{name}.json")), ends.to_string()).unwrap();
        record(&folder.join(format!("{name}.mcap")), simulation);
    }
}

#[test]
fn twenty_kills_lose_no_label_that_was_acknowledged() {
    let (home, mut random) = (home_with_a_walk(), rand_pcg::Pcg32::new(1, 1));
    let (take, key) = draw_the_gauge(&Server::start(home.path(), &["walk.mcap"]));
    let mut acknowledged = 0;
    for _ in 0..20 {
        let server = Server::start(home.path(), &["walk.mcap"]);
        let stored: u32 = server.surveyed()["parts"][0]["name"].as_str().unwrap().parse().unwrap();
        assert!([acknowledged, acknowledged + 1].contains(&stored), "{stored} after {acknowledged}");
        acknowledged = stored;
        let (port, delay) = (server.port, Duration::from_micros(random.random_range(0..20_000)));
        let mut rename = || {
            let name = (acknowledged + 1).to_string();
            let command = json!({"type": "describe", "take": take, "key": key, "class": "gauge", "name": name});
            let answer = post(port, "commands", command.to_string().as_bytes());
            answer.inspect(|(status, body)| assert_eq!(*status, 200, "{body}")).map(|_| acknowledged += 1)
        };
        rename().unwrap();
        let killer = thread::spawn(move || {
            thread::sleep(delay);
            drop(server);
        });
        while rename().is_some() {}
        killer.join().unwrap();
    }
}

#[test]
fn edits_undo_and_a_refused_or_unsaved_one_changes_nothing() {
    let home = home_with_a_walk();
    let server = Server::start(home.path(), &["walk.mcap"]);
    let (take, key) = draw_the_gauge(&server);
    let name_after =
        |command| server.order(command).map(|mut answer| answer["state"]["takes"][0]["parts"][0]["name"].take());
    let describe = |class, name| json!({"type": "describe", "take": take, "key": key, "class": class, "name": name});
    assert_eq!(name_after(describe("gauge", " P1 ")), Ok(json!("P1")));
    assert!(name_after(describe(" ", "P2")).unwrap_err().contains("what kind"));
    assert_eq!(name_after(json!({"type": "undo"})), Ok(json!("0")));
    assert_eq!(name_after(json!({"type": "redo"})), Ok(json!("P1")));

    server.state_when(|state| state["is_searching"] == false);
    let file = home.path().join("commissioning/project.json");
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    assert!(name_after(describe("gauge", "P3")).unwrap_err().contains("not saved"));
    assert_eq!(server.surveyed()["parts"][0]["name"], "P1");
}

#[test]
fn an_upload_past_the_limit_is_refused_and_leaves_nothing() {
    let home = tempfile::tempdir().unwrap();
    let server = Server::start(home.path(), &["--max-mb", "1"]);
    let before = files_in(home.path());
    for kind in ["recording", "pack", "layout_preview", "picture"] {
        let line = format!("POST /v1/commission/{}", upload_path(kind, "large"));
        let (status, refusal) = request(server.port, &line, "Content-Length: 9000000000\r\n", b"").unwrap();
        assert!(status == 413 && refusal.starts_with("large: is larger than the limit"), "{refusal}");
    }
    let line = format!("POST /v1/commission/{}", upload_path("recording", "unstated"));
    let chunk = [format!("{:x}\r\n", 1_000_001).as_bytes(), &vec![0; 1_000_001]].concat();
    assert_eq!(request(server.port, &line, "Transfer-Encoding: chunked\r\n", &chunk).unwrap().0, 413);
    for kind in ["recording", "pack", "picture"] {
        let (status, refusal) = server.upload(kind, "notes.txt", b"no such thing");
        assert!(status == 422 && refusal.starts_with("notes.txt: "), "{refusal}");
    }
    assert_eq!(files_in(home.path()), before);
}

#[test]
fn no_name_leads_outside_the_working_folder() {
    let home = home_with_a_walk();
    let (server, folder) = (Server::start(home.path(), &[]), home.path().join("commissioning"));
    let (walk, absolute) = (fs::read(home.path().join("walk.mcap")).unwrap(), home.path().join("out.mcap"));
    for name in ["../out.mcap", "../../out.mcap", "..\\out.mcap", absolute.to_str().unwrap(), "project.json", ".."] {
        assert_eq!(server.upload("recording", name, &walk).0, 200, "{name}");
    }
    let (inside, outside): (Vec<_>, Vec<_>) =
        files_in(home.path()).into_iter().partition(|path| path.starts_with(&folder));
    assert_eq!(outside, [home.path().join("walk.mcap")]);
    assert_eq!(inside.iter().filter(|path| path.starts_with(folder.join("recordings"))).count(), 6);

    for offer in ["../walk.mcap", "recordings/../../walk.mcap", home.path().join("walk.mcap").to_str().unwrap()] {
        assert!(server.order(json!({"type": "open", "offer": offer})).unwrap_err().contains("no such recording"));
    }
    fs::write(folder.join("copied.mcap"), walk).unwrap();
    assert_eq!(
        server.order(json!({"type": "open", "offer": "copied.mcap"})).unwrap()["state"]["takes"][6]["title"],
        "copied.mcap"
    );
    assert_eq!(request(server.port, "GET /../project.json", "", b"").unwrap().0, 404);
}

#[test]
fn the_headsets_access_rules_hold() {
    let home = home_with_a_walk();
    let server = Server::start(home.path(), &["walk.mcap"]);
    assert_eq!(PATHS.map(|path| status(tcp(server.port), path, "Host: localhost")), [200; 4]);
    for headers in ["Host: localhost:1\r\nOrigin: http://localhost:2", "Host: rebound.example"] {
        assert_eq!(PATHS.map(|path| status(tcp(server.port), path, headers)), [403; 4], "{headers}");
    }
    let foreign = "Origin: http://elsewhere.example\r\nContent-Length: 15\r\n";
    assert_eq!(request(server.port, "POST /v1/commission/commands", foreign, br#"{"type":"undo"}"#).unwrap().0, 403);
    drop(server);

    let server = Server::start(home.path(), &["--listen", "0.0.0.0:0"]);
    let tokens: Value = serde_json::from_slice(&fs::read(home.path().join("data/tokens.json")).unwrap()).unwrap();
    let statuses = |token: &str| {
        let stream = || tls(server.port, &home.path().join("data/certificate.pem"));
        PATHS.map(|path| status(stream(), &format!("{path}?token={token}"), "Host: localhost"))
    };
    assert_eq!(statuses(""), [401; 4]);
    assert_eq!(statuses(tokens["viewer"].as_str().unwrap()), [403; 4]);
    assert_eq!(statuses(tokens["wearer"].as_str().unwrap()), [200; 4]);
}

#[test]
fn a_folder_takes_one_process_and_no_other_machine_by_accident() {
    let home = home_with_a_walk();
    fs::copy(home.path().join("walk.mcap"), home.path().join("other.mcap")).unwrap();
    let refusal =
        |arguments| String::from_utf8(Server::command(home.path(), arguments).output().unwrap().stderr).unwrap();
    let server = Server::start(home.path(), &["walk.mcap"]);
    assert!(refusal(&[]).contains("is open in another"));
    drop(server);
    assert!(refusal(&["other.mcap"]).contains("holds other work"));
    let server = Server::start(home.path(), &["other.mcap", "--folder", "commissioning"]);
    assert_eq!(server.state_when(|_| true)["takes"][1]["purpose"], "check");
    drop(server);
    fs::write(home.path().join("commissioning/project.json"), r#"{"version": 2}"#).unwrap();
    assert!(refusal(&[]).contains("has version 2"));
}

#[test]
fn labels_are_not_laid_on_another_recording_of_the_same_name() {
    let home = home_with_a_walk();
    draw_the_gauge(&Server::start(home.path(), &["walk.mcap"]));
    let (path, layout) = (home.path().join("walk.mcap"), demo_layout());
    fs::remove_file(&path).unwrap();
    record(&path, Simulation::new(Unit::new(&layout, 1), Walk::still(&layout, 0.2), Rig::with_size(320, 240)));
    let state = Server::start(home.path(), &["walk.mcap"]).state_when(|state| state["takes"][0]["failure"].is_string());
    assert!(state["takes"][0]["failure"].as_str().unwrap().contains("is not the recording"));
    assert!(state["takes"][0]["survey"].is_null() && state["takes"][0]["parts"][0]["name"] == "0");
}

#[test]
fn a_camera_is_recorded_with_advice() {
    let (home, mut frame) = (tempfile::tempdir().unwrap(), Frame::default());
    write_calibration(&home.path().join("camera.yaml"), glimpse().camera()).unwrap();
    let mut server = Server::start(home.path(), &["-", "--calibration", "camera.yaml", "--pixel-format", "rgb"]);
    glimpse().render(0, &mut frame);
    let (mut pipe, dark) = (
        server.process.stdin.take().unwrap(),
        Vec::from_iter(frame.colour.pixels().as_flattened().iter().map(|level| level / 20)),
    );
    let camera = thread::spawn(move || {
        while pipe.write_all(&dark).is_ok() {
            thread::sleep(Duration::from_millis(30));
        }
    });
    server.order(json!({"type": "start_filming"})).unwrap();
    let film = server.state_when(|state| state["film"]["seconds"].as_f64() > Some(0.3))["film"].take();
    assert!(film["advice"]["problem"].is_string(), "{film}");
    let state = server.order(json!({"type": "stop_filming"})).unwrap()["state"].take();
    assert!(state["film"].is_null() && state["takes"][0]["frames"]["count"].as_u64() > Some(1), "{state}");
    drop(server);
    camera.join().unwrap();
}
