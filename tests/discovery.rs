//! Discovery on the simulator: through the library, live, and by its commands.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, mpsc};

use partsight::discover::{
    Catalogue, DEFAULT_RANGE_M, MAX_THINGS, Memory, Model, Rays, Region, Relief, Scene, Sighting, StoredError, segment,
};
use partsight::formats::{read_depth, read_labels, read_overlays, write_calibration, write_colour, write_recording};
use partsight::geometry::{Isometry, Point};
use partsight::image::{DepthImage, Image};
use partsight::machine::{Layout, LayoutPart};
use partsight::pipeline::Scout;
use partsight::runtime::{CountingAllocator, replay};
use partsight::sensor::Source;
use partsight::sim::{Rig, Simulation, Truth, Unit, Walk};
use partsight::{Frame, Overlay, Pipeline, Settings};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;
use serde_json::Value;
use tempfile::TempDir;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// A row of each, and one part that has no like.
const ROWS: [(&str, usize); 4] = [("button_green", 4), ("button_red", 3), ("selector", 5), ("gauge", 1)];

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    let parts = ROWS.iter().enumerate().flat_map(|(row, &(class, count))| {
        (0..count).map(move |n| LayoutPart {
            id: format!("{class}{n}"),
            class: class.into(),
            position: Point::new(0.08 * n as f64, -0.015, 1.5 - 0.09 * row as f64),
        })
    });
    Layout { parts: parts.collect(), in_metres: true }
});

fn visit(seed: u64) -> Simulation {
    Simulation::new(Unit::new(&LAYOUT, seed), Walk::still(&LAYOUT, 2.0), Rig { rate_hz: 10.0, ..Rig::default() })
}

/// The first frame of a visit, with its regions.
fn still(seed: u64) -> (Frame, Truth, Vec<(Region, Sighting)>) {
    let (mut visit, mut frame, mut relief, model) =
        (visit(seed), Frame::default(), Relief::default(), Model::shipped());
    visit.render(0, &mut frame);
    let rays = Rays::of(visit.camera());
    let scene = Scene::new(&frame.colour, &frame.depth, &rays).unwrap();
    relief.measure(&scene, &mut Pcg32::seed_from_u64(seed));
    let regions = segment(&scene, &relief, DEFAULT_RANGE_M).into_iter();
    let seen = regions.filter_map(|region| model.sight(&region, &scene, &relief).map(|seen| (region, seen))).collect();
    (frame, visit.truth(0), seen)
}

fn catalogue(memory: &Memory) -> Catalogue {
    Catalogue::new(Arc::new(Model::shipped()), memory)
}

/// Every overlay, and what was last handed over to be kept.
fn run_live(mut visit: Simulation, memory: &Memory) -> (Vec<Overlay>, Option<Memory>) {
    let (mut pipeline, mut overlays) = (Pipeline::new(visit.camera(), None, Settings::default()), Vec::new());
    let (keep, kept) = mpsc::channel();
    let scout = Scout::new(visit.camera(), catalogue(memory), DEFAULT_RANGE_M);
    pipeline.discover(scout, Box::new(move |memory| keep.send(memory).unwrap()));
    let stats = replay(&mut visit, &mut pipeline, |_, overlay| {
        overlays.push(overlay.clone());
        Ok(())
    });
    assert_eq!(stats.unwrap().loop_allocations, 0);
    drop(pipeline);
    (overlays, kept.iter().last())
}

/// For each finding shown: the class of the part that it is drawn on, its count and its name.
fn shown(overlay: &Overlay, truth: &Truth) -> BTreeSet<(String, usize, Option<String>)> {
    let findings = overlay.findings.iter().map(|finding| {
        let part = truth.parts.iter().find(|part| part.rect.contains(&finding.rect.centre()));
        (part.map_or("nothing", |part| &part.class).into(), finding.count, finding.name.as_deref().map(String::from))
    });
    findings.collect()
}

#[test]
fn counts_each_kind_live_and_knows_a_named_one_on_another_unit() {
    let walk = || Simulation::new(Unit::new(&LAYOUT, 1), Walk::still(&LAYOUT, 2.0), Rig::default());
    let (overlays, kept) = run_live(walk(), &Memory::default());
    let kinds = |name: Option<&str>| {
        let kind =
            |&(class, count): &(&str, usize)| (class.into(), count, name.filter(|_| count == 4).map(String::from));
        BTreeSet::from_iter(ROWS[..3].iter().map(kind))
    };
    assert!(overlays[0].findings.is_empty());
    assert_eq!(shown(overlays.last().unwrap(), &walk().truth(overlays.len() - 1)), kinds(None));

    let mut memory = Memory::from_bytes(&kept.unwrap().to_bytes()).unwrap();
    let number = memory.findings().iter().find(|finding| finding.count() == 4).unwrap().number;
    memory.name(number, "start").unwrap();
    let (overlays, _) = run_live(visit(2), &memory);
    assert_eq!(shown(overlays.last().unwrap(), &visit(2).truth(overlays.len() - 1)), kinds(Some("start")));
}

#[test]
fn a_restart_keeps_numbers_and_counts_nothing_twice() {
    let first = run_live(visit(1), &Memory::default()).1.unwrap();
    let (overlays, _) = run_live(visit(1), &first);
    let groups = BTreeSet::from_iter(overlays.last().unwrap().findings.iter().map(|found| (found.group, found.count)));
    assert_eq!(groups, first.findings().iter().map(|finding| (finding.number, finding.count())).collect());
    assert_eq!(groups.len(), 3);
}

#[test]
fn a_catalogue_stays_bounded_and_forgets_what_was_taken_away() {
    let sightings = Vec::from_iter(still(1).2.into_iter().map(|(_, sighting)| sighting));
    let mut catalogue = catalogue(&Memory::default());
    let mut look = |x_m: f64, sightings: &[Sighting], times: usize| {
        for _ in 0..times {
            catalogue.add_look(0, &Isometry::translation(x_m, 0.0, 0.0), sightings, |_| true);
        }
        while catalogue.step() {}
        catalogue.groups().iter().map(|group| group.things.len()).sum::<usize>()
    };
    assert_eq!((look(0.0, &sightings, 2), look(0.0, &sightings, 1)), (0, 12));
    assert_eq!((look(0.0, &[], 5), look(0.0, &[], 1)), (12, 0));
    let most = (1..60).map(|x_m| look(x_m.into(), &sightings, 3)).max().unwrap();
    assert!((MAX_THINGS * 3 / 4..=MAX_THINGS).contains(&most), "{most}");
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let mut bytes = Model::shipped().to_bytes();
    assert!(bytes.len() < 100_000);
    assert!(matches!(Memory::from_bytes(&bytes), Err(StoredError::Kind(_))));
    assert_eq!(Model::from_bytes(&bytes[..bytes.len() - 1]), Err(StoredError::Damaged));
    bytes[8] = 9;
    assert_eq!(Model::from_bytes(&bytes), Err(StoredError::Version(9)));
}

fn write_png(path: &Path, numbers: &Image<u16>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut encoder = png::Encoder::new(File::create(path).unwrap(), numbers.width() as u32, numbers.height() as u32);
    encoder.set_depth(png::BitDepth::Sixteen);
    let samples = Vec::from_iter(numbers.pixels().iter().flat_map(|number| number.to_be_bytes()));
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
}

/// A folder with `set`, which holds `count` stills and their labels.
fn stills(count: u64) -> TempDir {
    let folder = TempDir::new().unwrap();
    let set = folder.path().join("set");
    write_calibration(&set.join("camera.yaml"), &Rig::default().camera).unwrap();
    for seed in 1..=count {
        let (Frame { colour, mut depth, .. }, truth, seen) = still(seed);
        let mut labels = Image::new(colour.width(), colour.height());
        for (region, _) in seen {
            let part = truth.parts.iter().find(|part| part.rect.overlap(&region.rect()) > 0.4);
            let row = part.and_then(|part| ROWS.iter().position(|(class, _)| *class == part.class));
            region.spots().for_each(|[x, y]| labels.row_mut(y)[x] = row.map_or(0, |row| row as u16 + 1));
        }
        let factor = 5000.0 * depth.metres_per_unit;
        depth.units.pixels_mut().iter_mut().for_each(|units| *units = (f64::from(*units) * factor) as u16);
        write_colour(&set.join(format!("rgb/{seed}.a.jpg")), &colour).unwrap();
        write_png(&set.join(format!("depth/{seed}.a.png")), &depth.units);
        write_png(&set.join(format!("labels/{seed}.a.png")), &labels);
    }
    folder
}

/// The standard output of a command that succeeds, or the standard error of one that fails.
fn partsight(folder: &TempDir, words: &str) -> Result<String, String> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_partsight")).current_dir(folder).args(words.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn clusters(folder: &TempDir) -> Vec<Value> {
    let listing: Value = serde_json::from_slice(&fs::read(folder.path().join("out/clusters.json")).unwrap()).unwrap();
    let mut clusters = listing["clusters"].as_array().unwrap().clone();
    clusters.sort_by_key(|cluster| cluster["count"].as_u64());
    clusters
}

fn counts(folder: &TempDir) -> Vec<u64> {
    clusters(folder).iter().map(|cluster| cluster["count"].as_u64().unwrap()).collect()
}

#[test]
fn one_still_gives_its_groups_and_a_mask_gives_the_regions() {
    let folder = stills(1);
    partsight(&folder, "discover set --out out").unwrap();
    assert_eq!(counts(&folder), [3, 4, 5]);
    let mut numbers = DepthImage::default();
    read_depth(&folder.path().join("out/1.a.png"), &mut numbers).unwrap();
    let regions = Vec::from_iter(
        clusters(&folder).into_iter().flat_map(|cluster| cluster["regions"].as_array().cloned()).flatten(),
    );
    assert!(
        regions.len() == 12
            && regions.iter().all(|number| numbers.units.pixels().contains(&(number.as_u64().unwrap() as u16)))
    );
    assert!(
        partsight(&folder, "discover set --out out --range 0,1")
            .unwrap()
            .contains("Regions: 0.\nNothing was seen twice.")
    );
    fs::rename(folder.path().join("set/labels"), folder.path().join("set/mask")).unwrap();
    assert!(partsight(&folder, "discover set --out out").unwrap().contains("Regions: 4."));
}

#[test]
fn a_set_that_cannot_be_searched_says_why() {
    let folder = stills(1);
    let (set, fails) = (folder.path().join("set"), |words, cause| {
        let message = partsight(&folder, words).unwrap_err();
        assert!(message.contains(cause), "{message}");
    });
    fails("discover set --out set/depth", "would replace the source's depth");
    fails("train-discovery set --out m", "4 are needed");
    write_png(&set.join("depth/1.a.png"), &Image::new(640, 480));
    fails("discover set --out out", "every depth picture is blank");
    write_png(&set.join("depth/1.a.png"), &Image::new(320, 240));
    fails("discover set --out out", "is 320×240, but camera.yaml is for 640×480");
    fs::remove_file(set.join("rgb/1.a.jpg")).unwrap();
    fails("discover set --out out", "holds no .jpg or .png");
    fs::remove_dir_all(set.join("depth")).unwrap();
    fails("discover set --out out", "has no depth/");
    let rig = Rig { depth: false, ..Rig::default() };
    write_recording(
        &folder.path().join("mono"),
        &mut Simulation::new(Unit::new(&LAYOUT, 1), Walk::still(&LAYOUT, 0.1), rig),
    )
    .unwrap();
    fails("discover mono --out out", "needs a depth camera");
}

#[test]
fn a_retrained_model_groups_its_own_objects() {
    let folder = stills(4);
    partsight(&folder, "train-discovery set --out own.model").unwrap();
    partsight(&folder, "discover set --out out --discovery-model own.model").unwrap();
    let views = Vec::from_iter(clusters(&folder).iter().map(|cluster| cluster["regions"].as_array().unwrap().len()));
    assert_eq!(views, [4, 12, 16, 20]);
}

#[test]
fn a_named_group_is_recognised_and_proposes_labels() {
    let folder = TempDir::new().unwrap();
    write_recording(&folder.path().join("visit"), &mut visit(1)).unwrap();
    partsight(&folder, "discover visit --out out").unwrap();
    assert_eq!(counts(&folder), [3, 4, 5]);
    let number = &clusters(&folder)[0]["number"];
    assert!(partsight(&folder, "findings out/findings.bin --name 99=stop").unwrap_err().contains("no group 99"));
    partsight(&folder, &format!("findings out/findings.bin --name {number}=<stop>")).unwrap();

    partsight(&folder, "discover visit --out out").unwrap();
    assert!(fs::read_to_string(folder.path().join("out/index.html")).unwrap().contains(": &lt;stop&gt;</h2>"));
    let images = read_labels(&folder.path().join("out/proposed-labels.json")).unwrap();
    let truth = visit(1).truth(0);
    let is_on_red = |centre| truth.parts.iter().any(|part| part.class == "button_red" && part.rect.contains(&centre));
    assert!(images.iter().all(|image| image.labels.len() == 3));
    assert!(images[0].labels.iter().all(|label| label.class == "<stop>" && is_on_red(label.rect.centre())));

    partsight(&folder, "run visit --findings out/findings.bin --overlays o.jsonl").unwrap();
    let last = read_overlays(&folder.path().join("o.jsonl")).unwrap().pop().unwrap();
    assert_eq!(last.findings.iter().filter(|finding| finding.name.is_some()).count(), 3);
    assert!(partsight(&folder, "findings out/findings.bin").unwrap().contains("recognised: <stop>"));
    assert!(!partsight(&folder, "findings out/findings.bin --forget <stop>").unwrap().contains("<stop>"));
}
