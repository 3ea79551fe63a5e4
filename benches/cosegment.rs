//! The time of each stage of co-segmentation, on a simulated walk-round at 640×480. It should double with the frames.

use divan::Bencher;
use partsight::cosegment::{Classes, Picture, Shot};
use partsight::sensor::Frame;
use partsight::sim::{Rig, Simulation, Unit, Walk, demo_layout};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;

const FRAMES: [usize; 3] = [24, 48, 96];

fn main() {
    divan::main();
}

fn pictures(frames: usize) -> Vec<Picture> {
    let (layout, mut frame) = (demo_layout(), Frame::default());
    let mut simulation = Simulation::new(Unit::new(&layout, 1), Walk::round(&layout, 12.0), Rig::default());
    let picture = |number| {
        simulation.render(number, &mut frame);
        Picture::new(&frame.colour)
    };
    (0..frames).map(picture).collect()
}

fn learnt(shot: &Shot) -> Classes {
    Classes::learn([shot], 1.0, &mut Pcg32::seed_from_u64(1), |_| {})
}

#[divan::bench(args = FRAMES, sample_count = 3, sample_size = 1)]
fn analyse(bencher: Bencher, frames: usize) {
    let pictures = pictures(frames);
    bencher.bench_local(|| Shot::new(&pictures));
}

#[divan::bench(args = FRAMES, sample_count = 3, sample_size = 1)]
fn learn(bencher: Bencher, frames: usize) {
    let shot = Shot::new(&pictures(frames));
    bencher.bench_local(|| learnt(&shot));
}

#[divan::bench(args = FRAMES, sample_count = 3, sample_size = 1)]
fn segment(bencher: Bencher, frames: usize) {
    let shot = Shot::new(&pictures(frames));
    let classes = learnt(&shot);
    bencher.bench_local(|| classes.segment(&shot));
}
