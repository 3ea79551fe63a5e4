//! A job from its start to its report.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use partsight::formats::{JobStore, Report, ReportFormat};
use partsight::headset::{Headset, JOBS_FILE, Subject};
use partsight::job::{Action, Actor, Event, Heading, Job, Sight};
use partsight::machine::Status;
use partsight::pipeline::Overlay;
use partsight::sim::Rig;
use serde_json::{Value, json};

use crate::rig::{AWKWARD_TAGS, Client, locked, serve, settings, start_command, subject};
use crate::stream::{HEADER_BYTES, PART_BYTES, at};

fn report(data: &Path, format: ReportFormat) -> String {
    let report = Report::load(&JobStore::open(&data.join(JOBS_FILE)).unwrap(), 1).unwrap();
    String::from_utf8(report.to_bytes(format)).unwrap()
}

fn skip() -> Value {
    json!({"type": "skip", "reason": "No access"})
}

#[test]
fn a_job_survives_a_restart_and_its_reports_keep_text_as_text() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let mut client = Client::connect(headset.address().port(), "");
    client.command(start_command()).unwrap();
    assert!(client.command(json!({"type": "confirm"})).unwrap_err().contains("isolation"));
    assert!(client.command(json!({"type": "photo"})).unwrap_err().contains("no picture"));
    let turn = client.job["turn"].clone();
    client.command(json!({"type": "confirm", "attested": true})).unwrap();
    assert!(
        client.command(json!({"type": "skip", "reason": "Bounce", "turn": turn})).unwrap_err().contains("moved on")
    );

    drop(headset);
    let another_pack = Subject { pack_version: "another".into(), ..subject() };
    headset = Headset::start(&settings(data.path()), &Rig::default().camera, vec![another_pack]).unwrap();
    assert_eq!(Client::connect(headset.address().port(), "").job["job"], Value::Null);
    headset = serve(&settings(data.path()));
    client = Client::connect(headset.address().port(), "");
    assert_eq!((&client.job["job"]["phase"], &client.job["job"]["step"]), (&json!("paused"), &Value::Null));
    assert!(client.command(skip()).unwrap_err().contains("asset tag"));
    client.command(json!({"type": "resume"})).unwrap();
    assert_eq!(client.job["job"]["step"]["targets"][0]["id"], "=1+1");
    assert!((0..20).any(|_| {
        client.see(&mut headset, &locked());
        client.command(json!({"type": "photo"})).is_ok()
    }));
    let overruled = json!({"type": "confirm", "reading": -2.5, "reason": "Leads reversed"});
    for command in [overruled, skip(), json!({"type": "confirm"}), json!({"type": "sign", "name": "Signer"})] {
        client.command(command).unwrap();
    }

    let record: Value = serde_json::from_str(&report(data.path(), ReportFormat::Json)).unwrap();
    assert_eq!([&record["signed_by"], &record["pack_version"]], ["Signer", "0123456789ab"]);
    assert_eq!(record["steps"][0]["outcome"]["tracking"], "no_camera");
    assert_eq!(record["steps"][1]["outcome"]["reading"]["within_limits"], false);
    assert_eq!(record["events"][3]["tracking"], "locked");
    assert_eq!(record["events"][3]["parts_in_view"], json!({"=1+1": "present"}));
    assert_eq!(record["concerns"].as_array().unwrap().len(), 3);

    let html = report(data.path(), ReportFormat::Html);
    assert!(html.contains("&lt;img src=x onerror=alert(1)&gt;") && html.contains("data:image/jpeg;base64,/9j/"));
    assert!(!html.contains(AWKWARD_TAGS[0]) && !html.contains("<b>SB-1"));

    let table = report(data.path(), ReportFormat::Csv);
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap).collect();
    let cells: Vec<&str> = rows.iter().flatten().collect();
    assert!(["'=1+1", "'-Q12", "'=Technician", "'@Clean;'=2+2", "-2.5"].iter().all(|cell| cells.contains(cell)));
    assert!(cells.iter().all(|cell| !cell.starts_with(['=', '+', '-', '@']) || cell.parse::<f64>().is_ok()));
}

#[test]
fn a_removal_is_an_alarm_before_its_step_and_is_confirmed_only_when_seen_to_happen() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let [mut client, mut eye] = [(); 2].map(|()| Client::connect(headset.address().port(), ""));
    let (mut without, mut stamp_s) = (locked(), 0.0);
    without.parts[4].status = Status::Missing;
    let mut status_in = |headset: &mut Headset, overlay: &Overlay| {
        stamp_s += 1.0;
        std::thread::sleep(std::time::Duration::from_millis(5));
        eye.see(headset, &at(stamp_s, overlay.clone()))[HEADER_BYTES + 5 * PART_BYTES - 1]
    };
    client.command(start_command()).unwrap();
    assert_eq!(status_in(&mut headset, &without), 2);
    (0..2).for_each(|_| client.command(skip()).unwrap());
    assert!((0..10).all(|_| status_in(&mut headset, &without) == 3));
    assert_eq!(headset.step_number(), 3);
    assert!((0..1000).any(|_| {
        status_in(&mut headset, &locked());
        status_in(&mut headset, &without);
        headset.step_number() == 4
    }));
    assert!(report(data.path(), ReportFormat::Html).contains("Confirmed by the camera"));
}

#[test]
fn the_report_command_lists_jobs_and_flags_a_clock_that_was_never_set() {
    let data = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
        let output = command.current_dir(&data).args(["report", "--data", "."]).args(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run(&[]).contains("no job records"));
    let heading = Heading { technician: "Technician".into(), work_order: "WO-1".into(), asset: "SB-1".into() };
    let job = Job::new(Arc::clone(&subject().procedures[0]), "0".into(), heading).unwrap();
    let start = Event {
        action: Action::Start,
        actor: Actor::Buttons,
        unix_ms: 41_000,
        headset_unix_ms: None,
        sight: Sight::default(),
    };
    JobStore::open_or_create(&data.path().join(JOBS_FILE)).unwrap().begin(job, start).unwrap();

    assert!(run(&[]).contains("1970-01-01T00:00:41Z  at step 1"));
    assert!(run(&["2", "--out", "a.csv"]).contains("has no job 2"));
    assert!(run(&["--out", "a.pdf"]).contains("must end in"));
    run(&["--out", "a.html", "--out", "a.json", "--out", "a.csv"]);
    for (name, flag) in [("a.html", "clock was never set"), ("a.json", "never_set"), ("a.csv", "never_set")] {
        assert!(std::fs::read_to_string(data.path().join(name)).unwrap().contains(flag));
    }
    std::fs::write(data.path().join(JOBS_FILE), "not a database, but long enough to have a header").unwrap();
    assert!(run(&[]).contains("jobs.sqlite: can't be read"));
}
