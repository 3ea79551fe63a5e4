//! A job on the real program, whose camera is a named pipe, through a full disk and a pulled cable.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use crossbeam::channel::{Sender, bounded};
use partsight::formats::JobStore;
use partsight::headset::JOBS_FILE;
use partsight::sensor::Frame;
use partsight::sim::{Walk, demo_layout};
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, prlimit};
use serde_json::json;
use tungstenite::Message;

use crate::rig::{Client, start_command};
use crate::{Folder, PACK, SURVIVE_LIMIT, eventually, film};

const STATE_LOST: u8 = 0;

/// The program, which a failed test mustn't leave running.
struct Board(Child);

impl Drop for Board {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Feeds the pipe until what it returns is dropped.
fn plug_in(folder: &Folder) -> Sender<()> {
    let (mut frame, path, (cable, pulled)) = (Frame::default(), folder.path("camera"), bounded(0));
    film(2, Walk::still(&demo_layout(), 1.0)).render(0, &mut frame);
    thread::spawn(move || {
        let mut pipe = File::options().read(true).write(true).open(path).unwrap();
        while pulled.recv_timeout(Duration::from_millis(33)).is_err_and(|cause| cause.is_timeout()) {
            pipe.write_all(frame.colour.pixels().as_flattened()).unwrap();
        }
    });
    cable
}

fn next_state(client: &mut Client) -> Option<u8> {
    if let Message::Binary(overlay) = client.socket.read().unwrap() { Some(overlay[1]) } else { None }
}

fn wait_until_tracked(client: &mut Client) {
    eventually(|| next_state(client).is_some_and(|state| state != STATE_LOST));
}

#[test]
fn a_job_loses_nothing_to_a_full_disk_or_an_unplugged_camera() {
    let folder = Folder::new(0.2);
    fs::write(folder.path("m.pack"), PACK.to_bytes()).unwrap();
    mkfifoat(CWD, folder.path("camera"), Mode::RWXU).unwrap();
    let words = "run camera --pixel-format rgb --calibration walk/camera.yaml --pack m.pack --no-discover \
                 --serve --listen 127.0.0.1:0 --data . --overlays o.jsonl --trajectory t.txt --record r.mcap";
    let mut command = folder.command(SURVIVE_LIMIT, words);
    let mut board = Board(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let (pid, mut log) = (Pid::from_child(&board.0), BufReader::new(board.0.stderr.take().unwrap()));
    let link = BufReader::new(board.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let port = link.rsplit(':').next().unwrap().trim_end_matches('/').parse().unwrap();
    let (cable, mut client) = (plug_in(&folder), Client::connect(port, ""));
    wait_until_tracked(&mut client);
    client.command(start_command()).unwrap();
    client.command(json!({"type": "confirm", "attested": true})).unwrap();

    let (roomy, reading) = (getrlimit(Resource::Fsize), json!({"type": "confirm", "reading": 0}));
    prlimit(Some(pid), Resource::Fsize, Rlimit { current: Some(0), ..roomy }).unwrap();
    assert!(client.command(reading.clone()).unwrap_err().contains("not saved"));
    assert!(log.by_ref().lines().any(|line| line.unwrap().contains("goes on without this output")));
    assert_eq!(Client::connect(port, "").job["job"]["settled"], 1);
    wait_until_tracked(&mut Client::connect(port, ""));
    prlimit(Some(pid), Resource::Fsize, roomy).unwrap();
    client.command(reading).unwrap();

    drop(cable);
    assert!(log.by_ref().lines().any(|line| line.unwrap().contains("] camera: ")));
    eventually(|| next_state(&mut client) == Some(STATE_LOST));
    eventually(|| client.command(json!({"type": "photo"})).is_err_and(|reason| reason.contains("check its cable")));
    client.command(json!({"type": "skip", "reason": "No camera"})).unwrap();
    let _cable = plug_in(&folder);
    wait_until_tracked(&mut Client::connect(port, ""));

    kill_process(pid, Signal::TERM).unwrap();
    let mut rest = String::new();
    log.read_to_string(&mut rest).unwrap();
    assert!(board.0.wait().unwrap().code() == Some(1) && rest.contains("can't be written"), "{rest}");
    assert_eq!(JobStore::open(&folder.path(JOBS_FILE)).unwrap().load(1).unwrap().job.step_index(), 3);
}
