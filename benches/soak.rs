//! A working day, as fast as it goes: `cargo bench --bench soak -- HOURS`.
//!
//! A simulated walk is rendered once and played to and fro, through a pipeline with a pack and discovery, to a
//! WebSocket client. Each half minute has a fault in it. It fails unless memory stays flat and the names keep coming.

use std::f64::consts::PI;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use clap::Parser;
use partsight::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model};
use partsight::geometry::Vector;
use partsight::headset::{self, Headset};
use partsight::pipeline::Scout;
use partsight::runtime::qualify::{Fault, Faulty};
use partsight::runtime::{CountingAllocator, replay, resident_mb};
use partsight::sensor::{Camera, ImuSample, Source, SourceError, Stamp};
use partsight::sim::{Rig, Score, Simulation, Truth, Unit, Walk, demo_layout};
use partsight::teach::{self, Material, teach};
use partsight::{Frame, Pack, Pipeline, Settings};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const RATE_HZ: usize = 30;
const WALK_S: f64 = 8.0;
const STRETCH_FRAMES: usize = 30 * RATE_HZ;
const STRETCHES_PER_HOUR: usize = 3600 * RATE_HZ / STRETCH_FRAMES;
const FAULT_FRAMES: usize = 2 * RATE_HZ;
/// Ten minutes, by when every fault has come a few times and the map has filled its storage.
const SETTLING_STRETCHES: usize = 20;
/// The allocator's own slack, as for `qualify`.
const MAX_GROWTH_MB: f64 = 2.0;
const MIN_NAMED: f64 = 0.85;

#[derive(Parser)]
struct Arguments {
    /// How long a day to simulate
    #[arg(default_value_t = 0.25)]
    hours: f64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Injected(Fault),
    /// The camera is lost, and must be found again.
    CoveredLens,
    NanFromImu,
}

/// The walk's frames, which run forwards and backwards for ever while their stamps rise.
struct Film {
    camera: Camera,
    frames: Vec<Frame>,
    /// The last frame read, as an index into `frames`.
    showing: AtomicUsize,
}

impl Film {
    fn shoot(mut visit: Simulation) -> (Self, Vec<Truth>) {
        let mut frames = vec![Frame::default(); visit.frame_count().unwrap()];
        frames.iter_mut().enumerate().for_each(|(index, frame)| visit.render(index, frame));
        let truths = (0..frames.len()).map(|index| visit.truth(index)).collect();
        (Self { camera: visit.camera().clone(), frames, showing: AtomicUsize::new(0) }, truths)
    }

    fn play(&self, number: usize, frame: &mut Frame) {
        let last = self.frames.len() - 1;
        let [before, index] = [number + 2 * last - 1, number].map(|number| last - (number % (2 * last)).abs_diff(last));
        let shot = &self.frames[index];
        frame.stamp = stamp(number);
        frame.colour.copy_from(&shot.colour);
        frame.depth.units.copy_from(&shot.depth.units);
        frame.depth.metres_per_unit = shot.depth.metres_per_unit;
        // Backwards, the samples between two frames come in the other order, and the gyro reads the opposite.
        let sign = if index > before { 1 } else { -1 };
        let moved = |sample: &ImuSample| ImuSample {
            stamp: Stamp { nanos: stamp(number).nanos + sign * (sample.stamp.nanos - shot.stamp.nanos) },
            turn_rate_rad_s: sample.turn_rate_rad_s * sign as f64,
            ..*sample
        };
        frame.imu = self.frames[index.max(before)].imu.iter().map(moved).collect();
        frame.imu.sort_unstable_by_key(|sample| sample.stamp);
        self.showing.store(index, Relaxed);
    }
}

fn stamp(number: usize) -> Stamp {
    Stamp::from_seconds(1000.0 + number as f64 / RATE_HZ as f64)
}

struct Stretch {
    film: Arc<Film>,
    numbers: Range<usize>,
    trouble: Trouble,
    troubled: Range<Stamp>,
}

impl Stretch {
    /// The troubles take turns, and each meets the walk at another place.
    fn numbered(count: usize, film: &Arc<Film>) -> Box<dyn Source + Send> {
        let troubles = [&Fault::ALL.map(Trouble::Injected)[..], &[Trouble::CoveredLens, Trouble::NanFromImu]].concat();
        let (first, trouble) = (count * STRETCH_FRAMES, troubles[count % troubles.len()]);
        let onset = first + STRETCH_FRAMES / 4 + 37 * count % (STRETCH_FRAMES / 2);
        let (numbers, troubled) = (first..first + STRETCH_FRAMES, stamp(onset)..stamp(onset + FAULT_FRAMES));
        let stretch = Box::new(Self { film: Arc::clone(film), numbers, trouble, troubled: troubled.clone() });
        if let Trouble::Injected(fault) = trouble { Box::new(Faulty::new(stretch, fault, troubled)) } else { stretch }
    }
}

impl Source for Stretch {
    fn camera(&self) -> &Camera {
        &self.film.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let Some(number) = self.numbers.next() else { return Ok(false) };
        self.film.play(number, frame);
        match self.troubled.contains(&frame.stamp).then_some(self.trouble) {
            Some(Trouble::CoveredLens) => {
                frame.colour.pixels_mut().fill([3; 3]);
                frame.depth.units.pixels_mut().fill(0);
            }
            Some(Trouble::NanFromImu) => frame.imu.iter_mut().for_each(|sample| sample.turn_rate_rad_s.x = f64::NAN),
            Some(Trouble::Injected(_)) | None => {}
        }
        Ok(true)
    }
}

/// A headset that keeps leaving and coming back, now and then for pictures. Counts overlays until the server goes.
fn listen(server: SocketAddr) -> usize {
    let visit = |count: usize| {
        let (query, messages) = if count % 4 == 3 { ("pictures=1", 20) } else { ("", 2000) };
        let url = format!("ws://localhost/v1/stream?{query}");
        let (mut socket, _) = tungstenite::client(url, TcpStream::connect(server).ok()?).ok()?;
        Some((0..messages).map_while(|_| socket.read().ok()).filter(|message| message.is_binary()).count())
    };
    (0..).map_while(visit).sum()
}

fn commission() -> (Pack, Simulation) {
    // Played backwards, a gyro's bias would change its sign.
    let rig = Rig { gyro_bias_rad_s: Vector::zeros(), ..Rig::with_size(320, 240) };
    let layout = demo_layout();
    let mut round = Simulation::new(Unit::new(&layout, 1), Walk::round(&layout, 6.0), rig.clone());
    let (labels, settings) = (round.labels(3), teach::Settings { effort: 0.25, ..Default::default() });
    let (pack, _) = teach(Material::of(&mut round, &labels, Some(&layout)), settings, &mut |_| {}).unwrap();
    // It comes to rest at both ends, so that turning round is no jolt.
    let path = Walk::round(&layout, 2.0);
    let walk = Walk::from_fn(WALK_S, move |time_s| path.machine_from_camera(0.4 * (PI * time_s / WALK_S).cos()));
    (pack, Simulation::new(Unit::new(&layout, 2), walk, rig))
}

fn main() {
    let stretches = (Arguments::parse().hours * STRETCHES_PER_HOUR as f64).ceil() as usize;
    let (pack, visit) = commission();
    let (film, mut truths) = Film::shoot(visit);
    let (film, data) = (Arc::new(film), tempfile::tempdir().unwrap());
    let mut pipeline = Pipeline::new(&film.camera, Some(&pack), Settings::default());
    let catalogue = Catalogue::new(Arc::new(Model::shipped()), &Memory::default());
    pipeline.discover(Scout::new(&film.camera, catalogue, DEFAULT_RANGE_M), Box::new(drop));
    let address = (Ipv4Addr::LOCALHOST, 0).into();
    let settings = headset::Settings { address, data: data.path().into(), certificate: None, display: None };
    let mut headset = Headset::start(&settings, &film.camera, vec![(&pack).into()]).unwrap();
    let server = headset.address();
    let client = thread::spawn(move || listen(server));

    println!("Memory includes the rendered walk.\n  hours   frames  memory_mb  named  wrong");
    let (mut day, mut last_printed) = (Tally::default(), Tally::default());
    let mut memory_mb = Vec::with_capacity(stretches);
    for count in 0..stretches {
        let mut score = Score::default();
        let stats = replay(Stretch::numbered(count, &film).as_mut(), &mut pipeline, |frame, overlay| {
            let truth = &mut truths[film.showing.load(Relaxed)];
            truth.stamp = frame.stamp;
            score.add(truth, overlay);
            day.named_frames += u64::from(!overlay.parts.is_empty());
            headset.publish(frame, overlay);
            Ok(())
        });
        let stats = stats.unwrap();
        day.frames += stats.frames;
        (day.shown, day.wrong) = (day.shown + score.shown, day.wrong + score.wrong);
        assert_eq!(stats.loop_allocations, 0, "the loop allocated");
        memory_mb.push(resident_mb().unwrap());
        if (count + 1) % stretches.div_ceil(32) == 0 {
            let (hours, wrong) = ((count + 1) as f64 / STRETCHES_PER_HOUR as f64, day.wrong - last_printed.wrong);
            let named = 100.0 * day.named_since(&last_printed);
            println!("{hours:7.2} {:8} {:10.1} {named:5.1}% {wrong:6}", day.frames, memory_mb[count]);
            last_printed = day;
        }
    }
    drop(headset);
    judge(&day, &memory_mb, client.join().unwrap());
}

#[derive(Clone, Copy, Default)]
struct Tally {
    frames: u64,
    named_frames: u64,
    shown: usize,
    wrong: usize,
}

impl Tally {
    fn named_since(&self, earlier: &Self) -> f64 {
        (self.named_frames - earlier.named_frames) as f64 / (self.frames - earlier.frames) as f64
    }
}

fn judge(day: &Tally, memory_mb: &[f64], heard: usize) {
    let (Tally { frames, shown, wrong, .. }, named) = (day, day.named_since(&Tally::default()));
    println!("{frames} frames, {:.1}% with names; {wrong} of {shown} names wrong.", 100.0 * named);
    println!("The client got {heard} overlays.");
    let (settling, settled) = memory_mb.split_at(SETTLING_STRETCHES.min(memory_mb.len()));
    let peak_mb = |readings: &[f64]| readings.iter().copied().reduce(f64::max);
    match peak_mb(settled).zip(peak_mb(settling)).map(|(later_mb, first_mb)| later_mb - first_mb) {
        Some(growth_mb) => {
            println!("Memory rose by {growth_mb:.1} MB after the first ten minutes.");
            assert!(growth_mb <= MAX_GROWTH_MB, "memory isn't flat");
        }
        None => println!("That was too short to judge memory by."),
    }
    assert!(named >= MIN_NAMED && heard > 0, "the names didn't keep coming");
}
