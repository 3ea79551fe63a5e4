//! The live runtime, driven in lock step with its sinks so that no result depends on the machine's speed.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam::channel::{Receiver, bounded, unbounded};
use partsight::formats::{open_recording, read_overlays, write_recording};
use partsight::pipeline::{Pipeline, Settings, State, Worker};
use partsight::runtime::{Board, CountingAllocator, Sink, Stats, live};
use partsight::sensor::{Camera, Frame, ImuSample, Source, SourceError, Stamp, Unavailable};
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout};
use rustix::process::{Pid, Signal, kill_process};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn film(seconds: f64, rate_hz: f64) -> Simulation {
    let layout = demo_layout();
    Simulation::new(Unit::new(&layout, 1), Walk::still(&layout, seconds), Rig { rate_hz, ..Rig::with_size(320, 240) })
}

fn frames_of(mut source: impl Source) -> Vec<Frame> {
    let mut frame = Frame::default();
    Vec::from_iter(std::iter::from_fn(|| source.read(&mut frame).unwrap().then(|| frame.clone())))
}

fn imu_of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Vec<ImuSample> {
    frames.into_iter().flat_map(|frame| frame.imu.clone()).collect()
}

/// A camera that gives what the test sends it, and is unplugged in between.
struct Fed(Camera, Receiver<Result<Frame, SourceError>>);

impl Source for Fed {
    fn camera(&self) -> &Camera {
        &self.0
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        match self.1.recv_timeout(Duration::from_millis(100)) {
            Ok(next) => *frame = next?,
            Err(cause) if cause.is_timeout() => return Err(Unavailable("unplugged".into()).into()),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }

    fn is_live(&self) -> bool {
        true
    }
}

fn run_fed(feed: Receiver<Result<Frame, SourceError>>, sinks: Vec<Sink>) -> (Stats, Result<(), SourceError>) {
    let camera = Rig::with_size(320, 240).camera;
    let pipeline = Pipeline::new(&camera, None, Settings::default());
    live(Box::new(Fed(camera, feed)), pipeline, sinks, &generic(), &AtomicBool::new(false))
}

fn generic() -> Board {
    Board::load("generic".as_ref()).unwrap()
}

#[test]
fn a_stuck_recorder_delays_nothing_and_its_losses_are_counted() {
    let frames = frames_of(film(1.2, 30.0));
    let ((feeder, feed), (shown, display), (release, gate)) = (unbounded(), unbounded(), bounded::<()>(0));
    let ((written, disk), mut recorded) = (unbounded(), Vec::new());
    let sinks = vec![
        Sink::frames("display", move |frame, overlay| Ok(shown.send((frame.stamp, overlay.state))?)),
        Sink::frames("record", |frame, _| {
            gate.recv().ok();
            recorded.extend((!frame.colour.pixels().is_empty()).then(|| frame.clone()));
            Ok(written.send(())?)
        }),
    ];
    let (stats, result) = std::thread::scope(|scope| {
        let run = scope.spawn(|| run_fed(feed, sinks));
        let show = |frame: &Frame| {
            feeder.send(Ok(frame.clone())).unwrap();
            display.iter().find(|(stamp, _)| *stamp == frame.stamp).unwrap().1
        };
        let (last, rest) = frames.split_last().unwrap();
        assert!(rest.iter().all(|frame| show(frame) == State::Searching));
        drop(release);
        assert_eq!(disk.iter().take(10).count(), 10);
        show(last);
        drop(feeder);
        run.join().unwrap()
    });
    result.unwrap();
    assert_eq!((stats.frames, stats.dropped, stats.loop_allocations), (36, 0, 0));
    assert!(recorded.len() <= 12 && stats.live.unwrap().unwritten["record"] >= 24);
    assert_eq!(imu_of(&recorded), imu_of(&frames));
}

#[test]
fn an_unplugged_camera_shows_as_lost_until_it_is_back() {
    let frames = frames_of(film(0.1, 30.0));
    let ((feeder, feed), (shown, display)) = (unbounded(), unbounded());
    let sink = Sink::frames("display", move |frame, overlay| Ok(shown.send((frame.stamp, overlay.clone()))?));
    let (stats, result) = std::thread::scope(|scope| {
        let run = scope.spawn(|| run_fed(feed, vec![sink]));
        for frame in &frames {
            let (_, stalled) = display.recv().unwrap();
            assert_eq!((stalled.state, stalled.world_from_camera), (State::Lost, None));
            feeder.send(Ok(frame.clone())).unwrap();
            let (_, back) = display.iter().find(|(stamp, _)| *stamp == frame.stamp).unwrap();
            assert_eq!(back.state, State::Searching);
        }
        feeder.send(Err("the wrong size".into())).unwrap();
        run.join().unwrap()
    });
    assert_eq!((stats.frames, result.unwrap_err().to_string().as_str()), (3, "the wrong size"));
    assert!(stats.live.unwrap().stalls >= 2);
}

#[test]
fn a_driver_that_hangs_shows_as_lost_and_cannot_hold_up_the_end() {
    struct Hung(Camera);
    impl Source for Hung {
        fn camera(&self) -> &Camera {
            &self.0
        }

        fn read(&mut self, _: &mut Frame) -> Result<bool, SourceError> {
            loop {
                std::thread::park();
            }
        }

        fn is_live(&self) -> bool {
            true
        }
    }
    let (camera, stop) = (Rig::with_size(320, 240).camera, AtomicBool::new(false));
    let pipeline = Pipeline::new(&camera, None, Settings::default());
    let sink = Sink::overlays("stop", |overlay| {
        stop.store(overlay.state == State::Lost, Ordering::Relaxed);
        Ok(())
    });
    let (stats, result) = live(Box::new(Hung(camera)), pipeline, vec![sink], &generic(), &stop);
    assert!(result.is_ok() && stats.frames == 0);
}

#[test]
fn frames_that_the_driver_drops_are_counted() {
    struct Lossy(Option<Frame>, Camera);
    impl Source for Lossy {
        fn camera(&self) -> &Camera {
            &self.1
        }

        fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
            Ok(self.0.take().map(|only| *frame = only).is_some())
        }

        fn take_dropped(&mut self) -> u64 {
            7
        }
    }
    let source = Lossy(frames_of(film(0.1, 10.0)).pop(), Rig::with_size(320, 240).camera);
    let pipeline = Pipeline::new(source.camera(), None, Settings::default());
    let (stats, result) = live(Box::new(source), pipeline, vec![], &generic(), &AtomicBool::new(false));
    assert_eq!((result.is_ok(), stats.frames, stats.dropped), (true, 1, 7));
}

#[test]
fn the_display_outlasts_expendable_sinks_that_fail_or_hang() {
    let (frames, stop) = (frames_of(film(0.8, 30.0)), AtomicBool::new(false));
    let ((feeder, feed), (shown, display), (_never, gate)) = (unbounded(), unbounded(), bounded::<()>(0));
    let sinks = vec![
        Sink::frames("stuck", move |_, _| Ok(gate.recv()?)).expendable(),
        Sink::frames("full", |_, _| Err("the disk is full".into())).expendable(),
        Sink::frames("display", move |frame, _| Ok(shown.send(frame.stamp)?)),
    ];
    let camera = Rig::with_size(320, 240).camera;
    let pipeline = Pipeline::new(&camera, None, Settings::default());
    let (stats, result) = std::thread::scope(|scope| {
        let run = scope.spawn(|| live(Box::new(Fed(camera, feed)), pipeline, sinks, &generic(), &stop));
        for frame in &frames {
            feeder.send(Ok(frame.clone())).unwrap();
            assert!(display.iter().any(|stamp| stamp == frame.stamp));
        }
        stop.store(true, Ordering::Relaxed);
        run.join().unwrap()
    });
    assert!(result.unwrap_err().to_string().contains("the stuck output hung"));
    assert_eq!((stats.frames, stats.loop_allocations, stats.live.unwrap().unwritten.len()), (24, 0, 0));
}

#[test]
fn a_failed_sink_or_a_crashed_worker_ends_the_run() {
    let (_feeder, feed) = unbounded();
    let (_, result) = run_fed(feed.clone(), vec![Sink::overlays("full", |_| Err("the disk is full".into()))]);
    assert_eq!(result.unwrap_err().to_string(), "the disk is full");

    struct Crash;
    impl Worker for Crash {
        fn name(&self) -> &'static str {
            "crash"
        }

        fn step(&mut self) -> bool {
            panic!("as the test wants")
        }
    }
    let camera = Rig::with_size(320, 240).camera;
    let mut pipeline = Pipeline::new(&camera, None, Settings::default());
    pipeline.workers.push(Box::new(Crash));
    let (_, result) = live(Box::new(Fed(camera, feed)), pipeline, vec![], &generic(), &AtomicBool::new(false));
    assert!(result.unwrap_err().to_string().contains("crashed"));
}

/// These start the binary, which an emulated test can't.
mod commands {
    use super::*;

    fn folder_with_walk(seconds: f64, rate_hz: f64) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        write_recording(&folder.path().join("walk"), &mut film(seconds, rate_hz)).unwrap();
        folder
    }

    fn partsight(folder: &Path, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
        command.current_dir(folder).args(words.split(' '));
        command
    }

    fn errors(output: &Output) -> String {
        String::from_utf8_lossy(&output.stderr).into()
    }

    fn stamps_in(path: &Path) -> Vec<Stamp> {
        let (mut source, mut frame) = (open_recording(path).unwrap(), Frame::default());
        Vec::from_iter(std::iter::from_fn(|| source.read(&mut frame).unwrap().then_some(frame.stamp)))
    }

    #[test]
    fn systemd_hears_of_the_run_and_a_signal_finishes_its_files() {
        let folder = folder_with_walk(60.0, 0.5);
        for (name, signal) in [("term", Signal::TERM), ("int", Signal::INT)] {
            let path = |extension| folder.path().join(name).with_extension(extension);
            let systemd = UnixDatagram::bind(path("socket")).unwrap();
            systemd.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            let words = format!("run walk --realtime --overlays {name}.jsonl --stats {name}.json --record {name}.mcap");
            let mut child = partsight(folder.path(), &words).env("NOTIFY_SOCKET", path("socket")).spawn().unwrap();
            let mut messages = std::iter::repeat_with(|| {
                let mut bytes = [0; 64];
                let length = systemd.recv(&mut bytes).unwrap();
                String::from_utf8_lossy(&bytes[..length]).trim().to_owned()
            });
            // The second feed shows that the capture thread has come round with a frame.
            assert_eq!(Vec::from_iter(messages.by_ref().take(3)), ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert!(messages.any(|message| message == "STOPPING=1") && child.wait().unwrap().success());

            let stats: serde_json::Value = serde_json::from_slice(&fs::read(path("json")).unwrap()).unwrap();
            let (overlays, stamps) = (read_overlays(&path("jsonl")).unwrap(), stamps_in(&path("mcap")));
            assert!(stats["frames"] == stamps.len() && stats["latency_ms"]["p99"].as_f64() > Some(0.0), "{stats}");
            assert!(stamps.len() < 30 && stamps.iter().all(|stamp| overlays.iter().any(|it| it.stamp == *stamp)));
            assert!(overlays.iter().any(|overlay| overlay.state == State::Lost));
        }
    }

    #[test]
    fn record_stops_on_time_and_never_replaces_a_recording() {
        let folder = folder_with_walk(2.0, 5.0);
        let record = || partsight(folder.path(), "record walk --out a.mcap --seconds 1").output().unwrap();
        let (first, second) = (record(), record());
        assert!(first.status.success(), "{}", errors(&first));
        assert!(!second.status.success() && errors(&second).contains("already exists"));
        assert_eq!(stamps_in(&folder.path().join("a.mcap")), stamps_in(&folder.path().join("walk"))[..5]);
    }

    #[test]
    fn qualify_reports_a_missed_budget_in_its_exit_code_and_in_junit() {
        let folder = folder_with_walk(4.4, 5.0);
        let words = "qualify walk --no-faults --max-memory-mb 1 --junit report.xml";
        let output = partsight(folder.path(), words).output().unwrap();
        assert!(output.status.code() == Some(1) && errors(&output).contains("not qualified"), "{}", errors(&output));
        let report = fs::read_to_string(folder.path().join("report.xml")).unwrap();
        let case = |name| report.split("<testcase").find(|case| case.contains(&format!("name=\"{name}\""))).unwrap();
        assert!(case("memory").contains("<failure") && !case("loop allocations").contains("<failure"), "{report}");
    }
}
