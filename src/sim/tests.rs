//! The simulator's frames, truth and score agree with one another.

use super::*;
use crate::geometry::{Isometry, Point, Rotation, Vector};
use crate::machine::{Layout, LayoutPart, Status};
use crate::pipeline::{Overlay, ShownPart, State};
use crate::sensor::{Frame, Source};

fn film(unit: Unit, walk: fn(&Layout, f64) -> Walk, rig: Rig) -> Simulation {
    Simulation::new(unit, walk(&demo_layout(), 4.0), rig)
}

fn unit() -> Unit {
    Unit::new(&demo_layout(), 1)
}

fn small() -> Rig {
    Rig::with_size(320, 240)
}

fn frame(simulation: &mut Simulation, index: usize) -> Frame {
    let mut frame = Frame::default();
    simulation.render(index, &mut frame);
    frame
}

fn part(truth: &Truth, id: &str) -> TruePart {
    truth.parts.iter().find(|part| part.id == id).unwrap().clone()
}

#[test]
fn a_seed_decides_every_byte() {
    let mut simulation = film(unit(), Walk::round, small());
    let mut read = Frame::default();
    assert!(simulation.read(&mut read).unwrap() && simulation.read(&mut read).unwrap());
    assert_eq!(simulation.frame_name(), Some("rgb/1000.033333.jpg"));
    assert!(read == frame(&mut film(unit(), Walk::round, small()), 1));
    assert!(read.colour != frame(&mut film(Unit::new(&demo_layout(), 2), Walk::round, small()), 1).colour);
}

#[test]
fn depth_and_boxes_agree_with_the_layout() {
    let mut simulation = film(unit(), Walk::round, small());
    for index in [0, 30, 90] {
        let (frame, truth) = (frame(&mut simulation, index), simulation.truth(index));
        assert!(truth.clear_parts().count() >= 35);
        for drawn in demo_layout().parts.iter().filter(|drawn| part(&truth, &drawn.id).clear) {
            let front = drawn.position - Vector::y() * 0.008;
            let pixel =
                simulation.camera().project(&truth.machine_from_camera.inverse_transform_point(&front)).unwrap();
            assert!(part(&truth, &drawn.id).rect.contains(&pixel), "{}", drawn.id);
            let seen = Point::from(simulation.camera().ray(&pixel) * frame.depth.depth_m_at(&pixel).unwrap());
            assert!((truth.machine_from_camera * seen - front).norm() < 0.012, "{}", drawn.id);
        }
    }
}

#[test]
fn boxes_follow_a_rolling_shutter_through_a_fast_turn() {
    let mut simulation = film(unit(), Walk::glance, Rig { rolling_shutter_s: 0.1, motion_blur_s: 0.004, ..small() });
    let (frame, button) = (frame(&mut simulation, 41), part(&simulation.truth(41), "S0"));
    let unskewed = part(&film(unit(), Walk::glance, small()).truth(41), "S0");
    assert!((button.rect.centre() - unskewed.rect.centre()).norm() > 8.0);
    for pixel in button.rect.scaled(0.3).grid(2) {
        let [red, green, _] = frame.colour.get(pixel.x as usize, pixel.y as usize).unwrap();
        assert!(red > green + 60, "the emergency stop is red");
    }
}

#[test]
fn the_imu_integrates_to_the_path() {
    let rig = Rig { gyro_bias_rad_s: Vector::zeros(), ..Rig::with_size(64, 64) };
    let mut simulation = film(Unit::blank_wall(), Walk::glance, rig);
    let samples: Vec<_> = (0..=60).flat_map(|index| frame(&mut simulation, index).imu).collect();
    let walk = Walk::glance(&demo_layout(), 4.0);
    let mut pose = walk.machine_from_camera(0.0);
    let mut velocity = (walk.machine_from_camera(1e-4).translation.vector - pose.translation.vector) / 1e-4;
    for [a, b] in samples.array_windows() {
        let step_s = b.stamp.seconds_since(a.stamp);
        assert_eq!(step_s, 0.005);
        let turned = pose.rotation * Rotation::new((a.turn_rate_rad_s + b.turn_rate_rad_s) * step_s / 2.0);
        let force = (pose * a.specific_force_m_s2 + turned * b.specific_force_m_s2) / 2.0;
        let gained = (force - Vector::z() * rig::GRAVITY_M_S2) * step_s;
        pose = Isometry::from_parts((pose.translation.vector + (velocity + gained / 2.0) * step_s).into(), turned);
        velocity += gained;
    }
    let error = pose.inv_mul(&simulation.truth(60).machine_from_camera);
    assert!(error.rotation.angle() < 0.002 && error.translation.vector.norm() < 0.01, "{error}");
}

#[test]
fn removed_and_covered_parts_are_not_clear() {
    let mut simulation = film(unit().without("Q17"), Walk::still, Rig { hand_s: Some(1.0..3.0), ..small() });
    let truth = simulation.truth(0);
    assert!(part(&truth, "Q17").missing && truth.clear_parts().count() == 39);
    assert!((10..35).contains(&simulation.truth(60).clear_parts().count()));
    let hole = part(&truth, "Q17").rect.centre();
    assert!(frame(&mut simulation, 0).colour.get(hole.x as usize, hole.y as usize).unwrap()[2] < 70);
}

#[test]
fn labels_show_every_part_of_any_layout() {
    let parts = (0..12).map(|n| LayoutPart {
        id: format!("X{n}"),
        class: ["sprocket", "handwheel", "bolt"][n % 3].to_owned(),
        position: Point::new((n % 4) as f64, 0.2 * (n % 2) as f64, (n / 4) as f64),
    });
    for layout in [Layout { parts: parts.collect(), in_metres: false }, demo_layout()] {
        let images = Simulation::new(Unit::new(&layout, 3), Walk::round(&layout, 6.0), Rig::default()).labels(3);
        let boxed: Vec<_> = images.iter().flat_map(|image| &image.labels).flat_map(|label| &label.part).collect();
        assert!(images.len() == 3 && layout.parts.iter().all(|part| boxed.contains(&&part.id)));
    }
}

#[test]
fn the_score_tells_true_names_from_a_slip_by_one_breaker() {
    let simulation = film(unit(), Walk::approach, small());
    let score = |slip: usize| {
        let mut score = Score::default();
        for truth in (0..120).step_by(10).map(|index| simulation.truth(index)) {
            let parts = truth.parts.iter().zip(&truth.parts[slip..]).map(|(named, under)| ShownPart {
                machine: 0,
                id: named.id.as_str().into(),
                class: named.class.as_str().into(),
                rect: under.rect,
                centre_in_camera: Point::origin(),
                status: Status::Present,
            });
            let world_from_camera = Some(Isometry::new(Vector::x(), Vector::y()) * truth.machine_from_camera);
            let overlay =
                Overlay { state: State::Locked, world_from_camera, parts: parts.collect(), ..Overlay::default() };
            score.add(&truth, &overlay);
        }
        score
    };
    let (right, slipped) = (score(0), score(1));
    assert_eq!((right.named(), right.wrong, right.tracked(), right.first_lock_s), (1.0, 0, 1.0, Some(0.0)));
    assert!(right.trajectory_error_mm().unwrap() < 1e-6);
    assert!(slipped.named() == 0.0 && slipped.wrong * 10 > slipped.shown * 8, "{slipped}");
}
