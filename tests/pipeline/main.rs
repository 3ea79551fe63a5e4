//! The whole job on the simulator: teach one unit, then name the parts of another.

mod commands;
mod discovery;
mod stand_ins;
mod teaching;

use std::sync::LazyLock;

use partsight::machine::Layout;
use partsight::runtime::{CountingAllocator, replay};
use partsight::sensor::Source;
use partsight::sim::{Rig, Score, Simulation, Unit, Walk, demo_layout};
use partsight::teach::{self, Material, teach};
use partsight::{Frame, Overlay, Pack, Pipeline, Settings, State};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

static LAYOUT: LazyLock<Layout> = LazyLock::new(demo_layout);
static PACK: LazyLock<Pack> = LazyLock::new(|| {
    let mut walk = walk_round();
    let (labels, settings) = (walk.labels(3), teach::Settings { effort: 0.25, ..Default::default() });
    teach(Material::of(&mut walk, &labels, Some(&LAYOUT)), settings, &mut |_| {}).unwrap().0
});

fn rig() -> Rig {
    Rig { rate_hz: 15.0, ..Rig::default() }
}

fn walk_round() -> Simulation {
    Simulation::new(Unit::new(&LAYOUT, 1), Walk::round(&LAYOUT, 4.0), rig())
}

/// Replays `visit`, checking that the loop makes no heap call and shows only finite numbers.
fn run(visit: &Simulation, settings: Settings) -> (Score, Vec<Overlay>) {
    let mut pipeline = Pipeline::new(visit.camera(), Some(&PACK), settings);
    let (mut score, mut overlays) = (Score::default(), Vec::new());
    let stats = replay(&mut visit.clone(), &mut pipeline, |_, overlay| {
        assert!(!["NaN", "inf"].iter().any(|word| format!("{overlay:?}").contains(word)), "{overlay:?}");
        score.add(&visit.truth(overlays.len()), overlay);
        overlays.push(overlay.clone());
        Ok(())
    });
    assert_eq!(stats.unwrap().loop_allocations, 0);
    (score, overlays)
}

#[test]
fn names_the_parts_of_another_unit_and_finds_the_missing_one() {
    let visit = Simulation::new(Unit::new(&LAYOUT, 7).without("Q9"), Walk::approach(&LAYOUT, 5.0), rig());
    let (score, _) = run(&visit, Settings::default());
    assert!(score.named() > 0.95 && score.wrong == 0, "{score}");
    assert_eq!(Vec::from_iter(&score.missing), ["Q9"]);
}

#[test]
fn names_nothing_wrongly_through_a_close_start_or_a_glance() {
    for walk in [Walk::close_start(&LAYOUT, 5.0), Walk::glance(&LAYOUT, 5.0)] {
        let (score, overlays) = run(&Simulation::new(Unit::new(&LAYOUT, 8), walk, rig()), Settings::default());
        assert!(score.wrong == 0 && score.missing.is_empty(), "{score}");
        assert_eq!(overlays.last().unwrap().state, State::Locked);
    }
}

#[test]
fn a_pack_taught_with_depth_runs_without_it() {
    let mut settings = Settings::default();
    settings.tracking.use_depth = false;
    let (score, _) =
        run(&Simulation::new(Unit::new(&LAYOUT, 9), Walk::approach(&LAYOUT, 6.0), Rig::default()), settings);
    // Until the map has its shape, a few names may slip before a look notices.
    assert!(score.named() > 0.8 && 200 * score.wrong <= score.shown, "{score}");
}

#[test]
fn a_still_camera_gives_still_names() {
    let (score, overlays) =
        run(&Simulation::new(Unit::new(&LAYOUT, 10), Walk::still(&LAYOUT, 3.0), rig()), Settings::default());
    assert!(score.named() > 0.95 && score.wrong == 0, "{score}");
    for pair in overlays[20..].windows(2) {
        let steps_px =
            pair[0].parts.iter().zip(&pair[1].parts).map(|(a, b)| (a.rect.centre() - b.rect.centre()).norm());
        assert!(steps_px.fold(0.0, f64::max) < 1.0);
    }
}

#[test]
fn a_blank_wall_gets_no_names() {
    let (score, _) =
        run(&Simulation::new(Unit::blank_wall(), Walk::approach(&LAYOUT, 2.5), rig()), Settings::default());
    assert_eq!(score.shown, 0);
}

#[test]
fn depth_that_is_all_zero_causes_no_wrong_name() {
    let blind = Rig { depth_range_m: 0.0..0.0, ..rig() };
    let (score, _) =
        run(&Simulation::new(Unit::new(&LAYOUT, 11), Walk::approach(&LAYOUT, 2.5), blind), Settings::default());
    assert_eq!(score.wrong, 0, "{score}");
}

#[test]
fn a_frame_of_the_wrong_size_is_lost() {
    let mut pipeline = Pipeline::new(&rig().camera, Some(&PACK), Settings::default());
    assert_eq!(pipeline.step(&Frame::default()).state, State::Lost);
}
