//! Co-segmentation of clips with planted classes: through the library, and by its command.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use partsight::cosegment::{Classes, Picture, Shot};
use partsight::formats::{list_photos, read_depth, read_labels, write_colour, write_recording};
use partsight::geometry::{Pixel, Point};
use partsight::image::{ColourImage, DepthImage, Image};
use partsight::machine::{Layout, LayoutPart};
use partsight::sim::{Rig, Simulation, Unit, Walk};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use tempfile::TempDir;

type Colour = [f64; 3];

const GREY: Colour = [140.0, 140.0, 140.0];
const SAND: Colour = [190.0, 170.0, 130.0];
const RED: Colour = [210.0, 40.0, 40.0];
const BLUE: Colour = [40.0, 70.0, 210.0];
const GREEN: Colour = [40.0, 170.0, 60.0];

/// A disc's colour, where it starts as shares of the picture, and its own speed to the right in pixels a frame.
type Disc = (Colour, [f64; 2], f64);

/// Mottled discs before a mottled wall, filmed by a camera that pans.
struct Scene {
    size_px: [usize; 2],
    wall: Colour,
    discs: Vec<Disc>,
}

impl Scene {
    fn new(wall: Colour, discs: &[Disc]) -> Self {
        Self { size_px: [200, 140], wall, discs: discs.into() }
    }

    /// The planted colour at a pixel, and the place on what is there.
    fn at(&self, frame: usize, x: usize, y: usize) -> (Colour, [f64; 2]) {
        let ([width, height], time) = (self.size_px.map(|side| side as f64), frame as f64);
        let (x, y) = (x as f64 + (0.5 * time).sin() * 3.0, y as f64);
        let on =
            |&(colour, start, speed): &Disc| (colour, [x - start[0] * width - speed * time, y - start[1] * height]);
        self.discs.iter().map(on).find(|(_, [x, y])| x.hypot(*y) < height / 7.0).unwrap_or((self.wall, [x, y]))
    }

    fn frame(&self, frame: usize) -> ColourImage {
        let mut rng = Pcg32::seed_from_u64(frame as u64);
        Image::from_fn(self.size_px[0], self.size_px[1], |x, y| {
            let (colour, [x, y]) = self.at(frame, x, y);
            let mottle = (0.7 * x + 2.0 * (0.23 * y).sin()).sin() + (0.6 * y + 2.0 * (0.19 * x).sin()).sin();
            colour.map(|level| (level * (1.0 + 0.07 * mottle) + rng.random_range(-2.0..2.0)) as u8)
        })
    }

    fn shot(&self) -> Shot {
        Shot::new(&Vec::from_iter((0..8).map(|frame| Picture::new(&self.frame(frame)))))
    }

    fn write(&self, folder: &Path, frames: usize) {
        (0..frames).for_each(|n| write_colour(&folder.join(format!("f{n}.png")), &self.frame(n)).unwrap());
    }
}

/// The classes, and for each of the `planted` colours the class that overlaps it most over all scenes, with
/// their intersection over union.
fn recovered<const N: usize>(scenes: &[Scene], planted: [Colour; N], seed: u64) -> (Classes, [(usize, f64); N]) {
    let shots = Vec::from_iter(scenes.iter().map(Scene::shot));
    let (classes, mut pixels) = (Classes::learn(&shots, 1.0, &mut Pcg32::seed_from_u64(seed), |_| {}), Vec::new());
    for (scene, shot) in scenes.iter().zip(&shots) {
        for (frame, found) in classes.segment(shot).iter().enumerate() {
            let (found, width) = (found.full_size(), scene.size_px[0]);
            let pair = |(n, &class): (usize, &u8)| (usize::from(class), scene.at(frame, n % width, n / width).0);
            pixels.extend(found.pixels().iter().enumerate().map(pair));
        }
    }
    let overlap = |class: usize, colour: Colour| {
        let both = pixels.iter().filter(|it| it.0 == class && it.1 == colour).count();
        (class, both as f64 / pixels.iter().filter(|it| it.0 == class || it.1 == colour).count() as f64)
    };
    let count = classes.saliencies().len();
    let best = planted
        .map(|colour| (0..count).map(|class| overlap(class, colour)).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap());
    (classes, best)
}

#[test]
fn planted_classes_and_their_number_are_recovered_across_clips() {
    let (left, right) = ([0.35, 0.5], [0.65, 0.5]);
    let scenes = [
        Scene::new(GREY, &[(RED, left, 0.0), (BLUE, right, 0.0)]),
        Scene { size_px: [180, 160], ..Scene::new(SAND, &[(GREEN, left, 0.0), (RED, right, 0.0)]) },
        Scene::new(GREY, &[(BLUE, left, 0.0), (GREEN, right, 0.0)]),
    ];
    for seed in 0..2 {
        let (classes, found) = recovered(&scenes, [RED, GREEN, BLUE, GREY, SAND], seed);
        assert!(found.iter().all(|(_, overlap)| *overlap > 0.9), "{found:?}");
        assert_eq!(found.map(|(class, _)| classes.is_thing(class)), [true, true, true, false, false]);
        assert_eq!(classes.saliencies().len(), 5);
    }
    assert_eq!(recovered(&scenes[..1], [RED], 0).0.saliencies().len(), 3);
}

#[test]
fn motion_alone_shows_a_thing_of_the_walls_own_colour() {
    const CAMOUFLAGE: Colour = [141.0, 140.0, 140.0];
    let scenes = [([0.35, 0.45], 4.0), ([0.65, 0.55], -3.0)]
        .map(|(start, speed)| Scene::new(GREY, &[(CAMOUFLAGE, start, speed)]));
    let (classes, [(class, overlap)]) = recovered(&scenes, [CAMOUFLAGE], 0);
    assert!(classes.is_thing(class) && overlap > 0.5, "{overlap}");
}

#[test]
fn nothing_and_slivers_are_segmented_without_panic() {
    for sizes in [&[][..], &[[0, 0]], &[[1, 1], [1, 1]], &[[3000, 1], [3000, 1], [2, 900], [8, 8], [8, 8], [9, 17]]] {
        let noise = |&[width, height]: &[usize; 2]| {
            Picture::new(&Image::from_fn(width, height, |x, y| [(x * 97 + y * 61) as u8; 3]))
        };
        let shot = Shot::new(&Vec::from_iter(sizes.iter().map(noise)));
        let found = Classes::learn([&shot], 1.0, &mut Pcg32::seed_from_u64(0), |_| {}).segment(&shot);
        assert!(found.iter().map(|it| it.full_size()).map(|it| [it.width(), it.height()]).eq(sizes.iter().copied()));
    }
}

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_partsight"));
    command.current_dir(folder).arg("cosegment").args(words.split(' '));
    command
}

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn cosegment(folder: &Path, words: &str) -> String {
    succeeded(command(folder, words).output().unwrap())
}

fn class_image(path: &Path) -> Image<u16> {
    let mut numbers = DepthImage::default();
    read_depth(path, &mut numbers).unwrap();
    numbers.units
}

fn red_disc(size_px: [usize; 2]) -> Scene {
    Scene { size_px, ..Scene::new(GREY, &[(RED, [0.5, 0.5], 0.0)]) }
}

#[test]
fn clips_of_any_size_and_length_share_a_class_that_is_proposed_as_labels() {
    let folder = TempDir::new().unwrap();
    let (at, clips) = (folder.path(), [("a", [200, 140], 5), ("<b>", [641, 481], 1), ("long", [100, 80], 130)]);
    clips.iter().for_each(|&(name, size_px, frames)| red_disc(size_px).write(&at.join(name), frames));
    assert!(cosegment(at, "a <b> long --out out").contains("1  thing"));
    for (name, [width, height], frames) in clips {
        assert_eq!(list_photos(&at.join("out").join(name)).unwrap().len(), frames);
        for frame in 0..frames {
            let image = class_image(&at.join(format!("out/{name}/f{frame}.png")));
            assert_eq!([image.width(), image.height()], [width, height]);
            assert!(image.row(height / 2)[width / 2] == 1 && image.row(0)[0] > 1, "frame {frame} of {name}");
        }
        let images = read_labels(&at.join(format!("out/{name}/proposed-labels.json"))).unwrap();
        assert_eq!(images.len(), frames.min(3));
        for image in images {
            let [label] = &image.labels[..] else { panic!("{image:?}") };
            assert!(at.join(name).join(&image.name).exists() && label.class == "class-1" && label.part.is_none());
            assert!(label.rect.contains(&(Pixel::new(width as f64, height as f64) / 2.0)));
            assert!((label.rect.size() * 3.5 / height as f64 - 1.0).abs() < 0.15, "{label:?}");
        }
    }
    let sheet = fs::read_to_string(at.join("out/index.html")).unwrap();
    assert!(sheet.contains("Class 1: thing") && sheet.contains("&lt;b&gt;") && !sheet.contains("<b>"));
}

#[test]
fn a_run_repeats_on_any_number_of_cores_and_clips_alone_share_no_number() {
    let folder = TempDir::new().unwrap();
    let at = folder.path();
    ["a", "b"].iter().for_each(|name| red_disc([200, 140]).write(&at.join(name), 3));
    let listing = |cores: &str| {
        succeeded(command(at, "a b --out out").env("RAYON_NUM_THREADS", cores).output().unwrap());
        ["classes.json", "index.html", "b/f2.png"].map(|name| fs::read(at.join("out").join(name)).unwrap())
    };
    assert!(listing("1") == listing("3"));
    cosegment(at, "a b --out out --alone");
    let [a, b] = ["a", "b"].map(|name| class_image(&at.join(format!("out/{name}/f0.png"))));
    assert!(a.pixels().iter().max() < b.pixels().iter().min());
}

#[test]
fn a_recordings_proposals_name_its_frames() {
    let part = |n: usize| LayoutPart {
        id: n.to_string(),
        class: "button_red".into(),
        position: Point::new(0.08 * (n % 3) as f64, -0.015, 1.4 + 0.08 * (n / 3) as f64),
    };
    let (layout, folder) = (Layout { parts: (0..6).map(part).collect(), in_metres: true }, TempDir::new().unwrap());
    let mut simulation = Simulation::new(Unit::new(&layout, 1), Walk::round(&layout, 0.2), Rig::default());
    write_recording(&folder.path().join("walk"), &mut simulation).unwrap();
    cosegment(folder.path(), "walk --out out");
    for image in read_labels(&folder.path().join("out/walk/proposed-labels.json")).unwrap() {
        assert!(image.name.starts_with("rgb/") && folder.path().join("walk").join(&image.name).exists());
        let classes = folder.path().join("out/walk").join(Path::new(&image.name).file_name().unwrap());
        assert_eq!(class_image(&classes.with_extension("png")).width(), image.size_px.unwrap()[0]);
    }
}

#[test]
fn piped_frames_are_filmed_and_kept() {
    let folder = TempDir::new().unwrap();
    let words = "- --out out --size 200x140 --pixel-format rgb";
    let mut child = command(folder.path(), words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(red_disc([200, 140]).frame(0).pixels().as_flattened()).unwrap();
    succeeded(child.wait_with_output().unwrap());
    assert_eq!(class_image(&folder.path().join("out/stdin/00000.png")).row(70)[100], 1);
    let again = command(folder.path(), words).stdin(Stdio::piped()).output().unwrap();
    assert!(String::from_utf8_lossy(&again.stderr).contains("filmed before"));
}

#[test]
fn bad_input_gets_a_message_and_no_frame_is_overwritten() {
    let folder = TempDir::new().unwrap();
    let (at, scene) = (folder.path(), red_disc([60, 40]));
    ["a", "twins", "torn"].iter().for_each(|name| scene.write(&at.join(name), 2));
    write_colour(&at.join("twins/f0.jpg"), &scene.frame(0)).unwrap();
    fs::write(at.join("torn/f1.png"), "not a picture").unwrap();
    fs::create_dir(at.join("empty")).unwrap();
    let before = fs::read(at.join("a/f0.png")).unwrap();
    for (words, message) in [
        ("a --out .", "among the frames of a"),
        ("a a --out out", "twice"),
        ("a absent --out out", "absent"),
        ("a empty --out out", "holds no .jpg or .png"),
        ("torn --out out", "f1.png"),
        ("twins --out out", "rename one"),
        ("a --out a/f0.png", "needs a folder"),
    ] {
        let output = command(at, words).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains(message), "{words}: {said}");
    }
    assert_eq!(fs::read(at.join("a/f0.png")).unwrap(), before);
}
