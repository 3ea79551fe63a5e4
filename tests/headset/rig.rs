//! A server for a panel of fifty breakers, and a client written from `docs/protocol.md`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use partsight::formats::parse_procedure;
use partsight::geometry::{Isometry, Point, Rotation, Vector};
use partsight::headset::{Headset, Settings, Subject};
use partsight::image::{ColourImage, Rect};
use partsight::machine::{Class, Model, Part, Shape, Status};
use partsight::pipeline::{Overlay, ShownMachine, ShownPart, State};
use partsight::sensor::Frame;
use partsight::sim::Rig;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

/// The tags of the first three parts; the rest are Q4 to Q50.
pub const AWKWARD_TAGS: [&str; 3] = ["<img src=x onerror=alert(1)>", "=1+1", "-Q12"];
/// Only a hang reaches this.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const PROCEDURE: &str = r#"
title = "Replace Q5"

[[step]]
text = "Isolate"
parts = ["<img src=x onerror=alert(1)>"]
isolation = true

[[step]]
text = "Prove dead"
parts = ["=1+1"]
reading = { name = "Voltage", unit = "V", min = 0, max = 1 }

[[step]]
text = "Take it out"
removes = ["Q5"]
advance_when_removed = true

[[step]]
text = "@Clean;=2+2"
parts = ["-Q12"]
"#;

pub fn model() -> Model {
    let part = |index: usize| Part {
        id: Some(AWKWARD_TAGS.get(index).map_or_else(|| format!("Q{}", index + 1).into(), |tag| (*tag).into())),
        class: 0,
        shape: Shape {
            centre: Point::new(0.03 * (index % 10) as f64, 0.0, -0.1 * (index / 10) as f64),
            machine_from_part: Rotation::new(Vector::x() * std::f64::consts::FRAC_PI_2),
            half_extent_m: Vector::new(0.01, 0.03, 0.01),
        },
        taught_from: Vec::new(),
    };
    Model { classes: vec![Class::unmeasured("breaker")], parts: (0..50).map(part).collect(), ..Model::default() }
}

pub fn subject() -> Subject {
    let procedure = parse_procedure(PROCEDURE, Path::new("test.toml"), &model()).unwrap();
    Subject {
        name: "panel".into(),
        model: Arc::new(model()),
        procedures: vec![Arc::new(procedure)],
        pack_version: "0123456789ab".into(),
    }
}

pub fn settings(data: &Path) -> Settings {
    Settings { address: (Ipv4Addr::LOCALHOST, 0).into(), data: data.into(), certificate: None, display: None }
}

pub fn serve(settings: &Settings) -> Headset {
    Headset::start(settings, &Rig::default().camera, vec![subject()]).unwrap()
}

pub fn frame() -> Frame {
    Frame { colour: ColourImage::from_fn(64, 48, |x, y| [4 * x as u8, 5 * y as u8, 0]), ..Frame::default() }
}

/// Every part named and present.
pub fn locked() -> Overlay {
    let shown = |part: Part| ShownPart {
        machine: 0,
        id: part.id.unwrap(),
        class: "breaker".into(),
        rect: Rect::from([100.25 + 1000.0 * part.shape.centre.x, -3.5, 20.0, 60.0]),
        centre_in_camera: Point::new(part.shape.centre.x, -part.shape.centre.z, 0.7),
        status: Status::Present,
    };
    Overlay {
        state: State::Locked,
        world_from_camera: Some(Isometry::translation(1.0, 2.0, 3.0)),
        machines: vec![ShownMachine { rect: Some(Rect::from([100.0, 0.0, 300.0, 60.0])), ..ShownMachine::default() }],
        parts: model().parts.into_iter().map(shown).collect(),
        ..Overlay::default()
    }
}

pub fn start_command() -> Value {
    json!({"type": "start", "technician": "=Technician", "work_order": "WO-1", "asset": "<b>SB-1</b>"})
}

pub fn tcp(port: u16) -> TcpStream {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub struct Client<Stream = TcpStream> {
    pub socket: WebSocket<Stream>,
    pub hello: Value,
    /// The newest `job` message.
    pub job: Value,
}

impl Client {
    pub fn connect(port: u16, query: &str) -> Self {
        Self::over(tcp(port), query)
    }
}

impl<Stream: Read + Write> Client<Stream> {
    pub fn over(stream: Stream, query: &str) -> Self {
        let (socket, _) = tungstenite::client(format!("ws://localhost/v1/stream?{query}"), stream).ok().unwrap();
        let mut client = Self { socket, hello: Value::Null, job: Value::Null };
        client.hello = client.wait_for(&["hello"]).unwrap();
        client.wait_for(&["job"]).unwrap();
        client
    }

    /// The next message of one of these types, or `None` if the connection ends first.
    pub fn wait_for(&mut self, types: &[&str]) -> Option<Value> {
        loop {
            let Message::Text(text) = self.socket.read().ok()? else { continue };
            let message: Value = serde_json::from_str(&text).unwrap();
            if message["type"] == "job" {
                self.job = message.clone();
            }
            if types.iter().any(|wanted| message["type"] == *wanted) {
                return Some(message);
            }
        }
    }

    /// Sends a command for the newest turn, unless it names one, and waits for its outcome.
    pub fn try_command(&mut self, mut command: Value) -> Option<Result<(), String>> {
        command.as_object_mut()?.entry("turn").or_insert(self.job["turn"].clone());
        self.socket.send(Message::text(command.to_string())).ok()?;
        if let Some(reason) = self.wait_for(&["done", "refused"])?["reason"].as_str() {
            return Some(Err(reason.into()));
        }
        while self.job["turn"] == command["turn"] {
            self.wait_for(&["job"])?;
        }
        Some(Ok(()))
    }

    pub fn command(&mut self, command: Value) -> Result<(), String> {
        self.try_command(command).unwrap()
    }

    /// Publishes `overlay` until it arrives: on a busy machine the server may find one too old to send.
    pub fn see(&mut self, headset: &mut Headset, overlay: &Overlay) -> Vec<u8> {
        headset.publish(&frame(), overlay);
        loop {
            match self.socket.read().unwrap() {
                Message::Binary(bytes) if bytes[8..16] == overlay.stamp.seconds().to_le_bytes() => return bytes.into(),
                Message::Text(_) => headset.publish(&frame(), overlay),
                _ => {}
            }
        }
    }
}
