//! The simulated inputs. Each is made when it is first asked for, and only once.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use partsight::Pack;
use partsight::formats::{open_recording, write_atomically, write_labels, write_layout, write_recording};
use partsight::geometry::Point;
use partsight::machine::{Layout, LayoutPart};
use partsight::sensor::{Frame, Source};
use partsight::sim::{Rig, Simulation, Unit, Walk};
use partsight::teach::{LabelledImage, Material, Settings, teach};
use rand::seq::{IndexedRandom, SliceRandom};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;
use tempfile::TempDir;

use crate::meter::timed;
use crate::stages::Replay;

/// Enough for the simulator's simple parts.
pub const EFFORT: f64 = 0.2;
/// The head never rests, so nothing idles down.
const LAP_S: f64 = 12.0;

/// A type of machine.
pub struct Machine {
    pub layout: Layout,
    pub seed: u64,
    taught: OnceCell<(Pack, f64)>,
}

impl Machine {
    /// A panel of four kinds of part, most of them alike, with one place in seven empty.
    pub fn new(parts: usize, seed: u64) -> Self {
        const PITCH_M: f64 = 0.05;
        const KINDS: [&str; 6] = ["lamp", "lamp", "lamp", "selector", "button_green", "button_red"];
        let (mut places, random) = (Vec::from_iter(0..parts * 7 / 6 + 1), &mut Pcg32::seed_from_u64(seed));
        let columns = (1.4 * places.len() as f64).sqrt().ceil() as usize;
        places.shuffle(random);
        let part = |&place: &usize| LayoutPart {
            id: format!("P{place}"),
            class: KINDS.choose(random).unwrap().to_string(),
            position: Point::new(PITCH_M * (place % columns) as f64, -0.015, 1.1 + PITCH_M * (place / columns) as f64),
        };
        let layout = Layout { parts: places[..parts].iter().map(part).collect(), in_metres: true };
        Self { layout, seed, taught: OnceCell::new() }
    }

    /// The pack, from another unit than the visits', and the milliseconds that teaching it took.
    pub fn taught(&self) -> &(Pack, f64) {
        self.taught.get_or_init(|| {
            let (layout, mut spent_ms) = (&self.layout, 0.0);
            let round = Simulation::new(Unit::new(layout, self.seed), Walk::round(layout, 4.0), Rig::default());
            let folder = tempfile::tempdir().unwrap();
            write_recording(folder.path(), &mut round.clone()).unwrap();
            let (mut source, labels) = (open_recording(folder.path()).unwrap(), round.labels(3));
            let material = Material::of(source.as_mut(), &labels, Some(layout));
            let settings = Settings { effort: EFFORT, ..Settings::default() };
            (timed(&mut spent_ms, || teach(material, settings, &mut |_| {})).unwrap().0, spent_ms)
        })
    }

    /// Lap after lap round the second unit.
    pub fn visit(&self, rig: Rig, frame_count: usize) -> Simulation {
        let lap = Walk::round(&self.layout, LAP_S);
        let walk = Walk::from_fn(frame_count as f64 / rig.rate_hz, move |time_s| lap.machine_from_camera(time_s));
        Simulation::new(Unit::new(&self.layout, self.seed + 1), walk, rig)
    }
}

/// One visit to a machine.
pub struct Case<'a> {
    pub machine: &'a Machine,
    pub frame_count: usize,
    pub rig: Rig,
    folder: TempDir,
    frame: OnceCell<Frame>,
    labels: OnceCell<Vec<LabelledImage>>,
    replay: OnceCell<Replay>,
}

impl<'a> Case<'a> {
    pub fn new(machine: &'a Machine, [width, height]: [usize; 2], frame_count: usize) -> Self {
        let (frame, labels, replay) = Default::default();
        let (rig, folder) = (Rig::with_size(width, height), tempfile::tempdir().unwrap());
        Self { machine, frame_count, rig, folder, frame, labels, replay }
    }

    pub fn pack(&self) -> &Pack {
        &self.machine.taught().0
    }

    /// The visit's first frames, rendered as they are read.
    pub fn simulation(&self, frame_count: usize) -> Simulation {
        self.machine.visit(self.rig.clone(), frame_count)
    }

    /// The first frame.
    pub fn frame(&self) -> &Frame {
        self.frame.get_or_init(|| {
            let mut frame = Frame::default();
            self.simulation(1).render(0, &mut frame);
            frame
        })
    }

    pub fn labels(&self) -> &[LabelledImage] {
        self.labels.get_or_init(|| self.simulation(self.frame_count).labels(3))
    }

    pub fn replay(&self) -> &Replay {
        self.replay.get_or_init(|| Replay::of(self))
    }

    /// The path of the file or folder called `name`, which `make` writes unless it is there.
    pub fn file(&self, name: &str, make: impl FnOnce(&Path)) -> PathBuf {
        let path = self.folder.path().join(name);
        if !path.exists() {
            make(&path);
        }
        path
    }

    /// A recording of the visit's first frames.
    pub fn clip(&self, frame_count: usize) -> PathBuf {
        let write = |path: &Path| write_recording(path, &mut self.simulation(frame_count)).unwrap();
        self.file(&format!("{frame_count}-frames"), write)
    }

    pub fn recording(&self) -> PathBuf {
        self.clip(self.frame_count)
    }

    pub fn source(&self) -> Box<dyn Source + Send> {
        open_recording(&self.recording()).unwrap()
    }

    pub fn pack_file(&self) -> PathBuf {
        self.file("panel.pack", |path| write_atomically(path, &self.pack().to_bytes()).unwrap())
    }

    pub fn labels_file(&self) -> PathBuf {
        self.file("labels.json", |path| write_labels(path, self.labels()).unwrap())
    }

    pub fn layout_file(&self) -> PathBuf {
        self.file("layout.csv", |path| write_layout(path, &self.machine.layout).unwrap())
    }
}
