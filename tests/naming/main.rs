//! The fit and its verdict, on simulated detections.

mod campaign;
mod scene;

use std::f64::consts::TAU;

use partsight::geometry::{Isometry, Point};
use partsight::machine::{Status, Verdict};
use partsight::sim::Rig;
use partsight::teach::check;
use scene::{Spot, Visit, grid, model, spot};

const MIDDLE: Point = Point::new(0.2, 0.0, 0.05);

/// Nine by three look-alikes, with two lamps beyond one corner.
fn panel() -> Vec<Spot> {
    [grid(9, 3, 0.05), vec![spot(1, 0.0, 0.18), spot(2, 0.07, 0.18)]].concat()
}

fn ring() -> Vec<Spot> {
    (0..16).map(|n| (TAU * f64::from(n) / 16.0).sin_cos()).map(|(x, z)| spot(0, 0.15 * x, 0.15 * z)).collect()
}

/// The last of ten verdicts, none of which put a name on the wrong part.
fn settle(visit: &mut Visit, target: Point, distance_m: f64) -> Verdict {
    let (mut verdicts, wrong): (Vec<_>, Vec<_>) = (0..10).map(|_| visit.look(target, distance_m)).unzip();
    assert_eq!(wrong, [0; 10]);
    verdicts.pop().unwrap()
}

#[test]
fn a_close_view_is_ambiguous_until_the_wearer_steps_back_and_then_stays_locked() {
    let mut visit = Visit::new(&panel(), 1);
    let verdict = settle(&mut visit, MIDDLE, 0.2);
    assert!(matches!(verdict, Verdict::Ambiguous { deciding_place: Some(_), .. }), "{verdict:?}");
    assert!(matches!(settle(&mut visit, MIDDLE, 0.7), Verdict::Locked(_)));
    assert!(matches!(settle(&mut visit, MIDDLE, 0.2), Verdict::Locked(_)));
}

#[test]
fn a_ring_of_look_alikes_stays_ambiguous() {
    let verdict = settle(&mut Visit::new(&ring(), 2), Point::origin(), 0.6);
    assert!(matches!(verdict, Verdict::Ambiguous { deciding_place: None, .. }), "{verdict:?}");
}

#[test]
fn only_the_removed_part_is_missing() {
    let mut visit = Visit::new(&panel(), 3);
    visit.present.remove(13);
    visit.miss_chance = 0.03;
    let Verdict::Locked(placement) = settle(&mut visit, MIDDLE, 0.7) else { panic!("no lock") };
    let missing = placement.parts.iter().filter(|placed| placed.status == Status::Missing);
    assert_eq!(missing.map(|placed| placed.part).collect::<Vec<_>>(), [13]);
}

#[test]
fn a_tracker_that_slips_by_one_pitch_moves_no_name() {
    let mut visit = Visit::new(&panel(), 4);
    visit.miss_chance = 0.03;
    assert!(matches!(settle(&mut visit, MIDDLE, 0.7), Verdict::Locked(_)));
    visit.world_from_panel *= Isometry::translation(0.05, 0.0, 0.0);
    assert!(matches!(settle(&mut visit, MIDDLE, 0.7), Verdict::Locked(_)));
}

#[test]
fn another_machine_and_a_sibling_with_moved_parts_get_no_names() {
    let mut sibling = panel();
    [4, 12, 16, 23].into_iter().for_each(|moved| sibling[moved].1.z = 0.17);
    for (seed, present) in (5..).zip([grid(7, 4, 0.062), sibling]) {
        let mut visit = Visit::new(&panel(), seed);
        (visit.present, visit.miss_chance) = (present, 0.03);
        assert!((0..10).all(|_| !matches!(visit.look(MIDDLE, 0.8).0, Verdict::Locked(_))), "case {seed}");
    }
}

/// Two units of [`panel`], with their first parts `offset_m` apart.
fn twins(offset_m: f64, seed: u64) -> Visit {
    let mut visit = Visit::new(&panel(), seed);
    visit.present.extend(panel().into_iter().map(|(class, at)| spot(class, at.x + offset_m, at.z)));
    visit.unit_offsets_m.push(offset_m);
    visit
}

#[test]
fn a_twin_coming_into_view_is_a_second_machine_and_the_first_keeps_its_number() {
    let mut visit = twins(0.8, 7);
    settle(&mut visit, MIDDLE, 0.6);
    let [first] = visit.locked[..] else { panic!("{:?}", visit.locked) };
    settle(&mut visit, Point::new(0.6, 0.0, 0.05), 1.1);
    assert!(visit.locked.len() == 2 && visit.locked.contains(&first), "{:?}", visit.locked);
}

#[test]
fn twins_seen_together_are_both_named_and_never_straddled() {
    // From a row that runs on from one into the next, to a hand's breadth between them.
    for (seed, offset_m) in (0..).zip([0.45, 0.47, 0.5, 0.55].repeat(3)) {
        let mut visit = twins(offset_m, seed);
        settle(&mut visit, Point::new(0.2 + offset_m / 2.0, 0.0, 0.05), 0.25);
        settle(&mut visit, Point::new(0.2 + offset_m / 2.0, 0.0, 0.05), 0.95);
        assert!(visit.locked.len() == 2 || offset_m < 0.55, "{offset_m} m apart: {:?}", visit.locked);
    }
}

#[test]
fn of_two_types_that_differ_at_one_end_neither_is_named_until_that_end_is_seen() {
    let with_end = |z| [panel(), (0..3).map(|n| spot(1, 0.6 + 0.05 * f64::from(n), z)).collect()].concat();
    for (truth, seed) in [(0, 1), (1, 2)] {
        let mut visit = Visit::new(&with_end(0.0), seed);
        visit.carry(&with_end(0.1));
        (visit.present, visit.miss_chance) = (with_end([0.0, 0.1][truth]), 0.1);
        let verdict = settle(&mut visit, Point::new(0.12, 0.0, 0.08), 0.45);
        assert!(matches!(verdict, Verdict::Ambiguous { .. }), "{verdict:?}");
        settle(&mut visit, Point::new(0.35, 0.0, 0.08), 0.8);
        assert_eq!(Vec::from_iter(visit.locked.iter().map(|(pack, _)| *pack)), [truth]);
    }
}

#[test]
fn check_lists_the_middle_of_a_rail_with_the_ends_that_settle_it() {
    let rail =
        [grid(24, 2, 0.04), vec![spot(1, -0.06, 0.0), spot(2, -0.06, 0.05), spot(1, 0.98, 0.05), spot(2, 0.98, 0.0)]]
            .concat();
    let findings = check(&model(&rail), &Rig::default().camera);
    let middle = findings.confusions.iter().find(|remark| remark.parts.contains(&12)).unwrap();
    assert!(findings.is_decidable && !middle.parts.contains(&0) && middle.settled_by.len() == 2, "{findings}");
    assert!(middle.text.contains("(to the left)") && middle.text.contains("stepped back to"), "{findings}");
    assert!(!check(&model(&ring()), &Rig::default().camera).is_decidable);
}

#[test]
fn a_slice_of_the_campaign_names_nothing_wrongly() {
    campaign::run(60);
}

#[test]
#[ignore = "takes a minute"]
fn the_whole_campaign_names_nothing_wrongly() {
    campaign::run(1000);
}
