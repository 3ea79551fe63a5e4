//! The pipeline's stages over a whole visit, each as often as the pipeline calls for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use partsight::detect::{Detect, Detection, View};
use partsight::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model};
use partsight::geometry::{Point, Vector};
use partsight::pipeline::{KnownMachine, Scout};
use partsight::sensor::{Frame, Source, Stamp};
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout, look_at};
use partsight::{Overlay, Pipeline, Settings, State, slam};

use crate::case::Case;
use crate::meter::timed;
use crate::table::{Page, Table};

/// One run through a case's recording, with its pack and with discovery.
pub struct Replay {
    /// By worker, and for `decode`, `loop`, `detect` and `mono`.
    spent_ms: HashMap<&'static str, f64>,
    locked_frames: usize,
    /// The last frame's.
    pub overlay: Overlay,
}

impl Replay {
    pub fn of(case: &Case) -> Self {
        let (camera, detect_ms) = (&case.rig.camera, Arc::new(Mutex::new(0.0)));
        let mut machine = KnownMachine::new("panel", case.pack());
        machine.detector = Box::new(Timed { detector: machine.detector, spent_ms: Arc::clone(&detect_ms) });
        let mut pipeline = Pipeline::for_machines(camera, vec![machine], Settings::default());
        let catalogue = Catalogue::new(Arc::new(Model::shipped()), &Memory::default());
        pipeline.discover(Scout::new(camera, catalogue, DEFAULT_RANGE_M), Box::new(drop));
        let tracking = slam::Settings { use_depth: false, use_imu: true };
        let mut mono = Pipeline::new(camera, None, Settings { tracking, ..Settings::default() });

        let (mut source, mut frame) = (case.source(), Frame::default());
        let (mut spent_ms, mut locked_frames) = (HashMap::new(), 0);
        while timed(spent_ms.entry("decode").or_default(), || source.read(&mut frame)).unwrap() {
            step(&mut pipeline, &frame, &mut spent_ms);
            locked_frames += usize::from(pipeline.frame_loop.overlay().state == State::Locked);
            timed(spent_ms.entry("mono").or_default(), || mono.step(&frame).state);
        }
        spent_ms.insert("detect", *detect_ms.lock().unwrap());
        Self { spent_ms, locked_frames, overlay: pipeline.frame_loop.overlay().clone() }
    }
}

fn step(pipeline: &mut Pipeline, frame: &Frame, spent_ms: &mut HashMap<&'static str, f64>) {
    timed(spent_ms.entry("loop").or_default(), || pipeline.frame_loop.step(frame).state);
    for worker in &mut pipeline.workers {
        timed(spent_ms.entry(worker.name()).or_default(), || while worker.step() {});
    }
}

/// Tells the detector's time from the fit's, which shares its worker.
struct Timed {
    detector: Box<dyn Detect>,
    spent_ms: Arc<Mutex<f64>>,
}

impl Detect for Timed {
    fn detect(&mut self, stamp: Stamp, view: &View, found: &mut Vec<Detection>) {
        timed(&mut self.spent_ms.lock().unwrap(), || self.detector.detect(stamp, view, found));
    }
}

/// Each stage's time for so many `frames`.
pub fn rows(table: &mut Table<&Case>, frames: fn(&Case) -> f64) {
    let ms = |case: &Case, stage| case.replay().spent_ms[stage] * frames(case) / case.frame_count as f64;
    table.row("Decode JPEG and depth PNG", |case| ms(case, "decode"));
    table.row("Loop", |case| ms(case, "loop"));
    table.row("Map", |case| ms(case, "map"));
    table.row("Detect", |case| ms(case, "detect"));
    table.row("Fit", |case| ms(case, "name") - ms(case, "detect"));
    table.row("Discovery", |case| ms(case, "discover"));
    table.row("**All but decoding**", |case| ["loop", "map", "name", "discover"].map(|of| ms(case, of)).iter().sum());
    table.row("Loop and map without depth", |case| ms(case, "mono"));
    table.row("*Frames locked, in percent*", |case| {
        100.0 * case.replay().locked_frames as f64 / case.frame_count as f64
    });
}

/// A wander that makes a keyframe of every frame, so that the map is full after about 130.
pub fn full_map_table(page: &Page, seed: u64) {
    const TIMED_FRAMES: usize = 40;
    let columns = [("After 130 frames", 130), ("After 1,300", 1300)];
    page.growth_table("A full map", "ms a frame, at 320×240", &columns, 0).row("Loop and map", |frames_before| {
        let wander = Walk::from_fn(300.0, |time_s| {
            let eye = Point::new(1.2 * (0.11 * time_s).sin(), -2.1 + 0.9 * (0.17 * time_s).cos(), 1.5);
            look_at(eye, eye + Vector::new((1.1 * time_s).sin(), (1.1 * time_s).cos(), 0.0))
        });
        let rig = Rig { rate_hz: 5.0, ..Rig::with_size(320, 240) };
        let mut pipeline = Pipeline::new(&rig.camera, None, Settings::default());
        let (mut source, mut frame) = (Simulation::new(Unit::new(&demo_layout(), seed), wander, rig), Frame::default());
        let [mut before_ms, mut spent_ms] = [0.0; 2];
        for index in 0..frames_before + TIMED_FRAMES {
            source.read(&mut frame).unwrap();
            timed(if index < frames_before { &mut before_ms } else { &mut spent_ms }, || pipeline.step(&frame).state);
        }
        spent_ms / TIMED_FRAMES as f64
    });
}
