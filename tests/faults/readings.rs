//! Frames that no sound sensor would give, straight into the pipeline.

use std::sync::Arc;

use partsight::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model};
use partsight::geometry::Vector;
use partsight::image::Image;
use partsight::pipeline::Scout;
use partsight::runtime::heap_calls;
use partsight::sensor::{Source, Stamp};
use partsight::sim::{Score, Walk, demo_layout};
use partsight::{Frame, Pipeline, Settings, State};

use crate::{PACK, film};

/// Gets the frame's number.
type Damage = fn(&mut Frame, usize);

fn restamp(frame: &mut Frame, change: impl Fn(i64) -> i64) {
    let stamps = frame.imu.iter_mut().map(|sample| &mut sample.stamp).chain([&mut frame.stamp]);
    stamps.for_each(|stamp| stamp.nanos = change(stamp.nanos));
}

const DAMAGES: [(&str, Damage); 11] = [
    ("NaN from the gyro", |frame, _| frame.imu[0].turn_rate_rad_s.y = f64::NAN),
    ("infinite forces", |frame, _| frame.imu.iter_mut().for_each(|it| it.specific_force_m_s2.x = f64::INFINITY)),
    ("no force", |frame, _| frame.imu.iter_mut().for_each(|it| it.specific_force_m_s2 = Vector::zeros())),
    ("IMU samples in reverse", |frame, _| frame.imu.reverse()),
    ("stamps that run backwards", |frame, _| restamp(frame, |nanos| 2_000_000_000_000 - nanos)),
    ("a stopped clock", |frame, _| restamp(frame, |_| Stamp::from_seconds(1002.0).nanos)),
    ("the ends of time", |frame, number| restamp(frame, |_| [i64::MIN, i64::MAX][number % 2])),
    ("NaN for the depth's unit", |frame, _| frame.depth.metres_per_unit = f64::NAN),
    ("an infinite unit", |frame, _| frame.depth.metres_per_unit = f64::INFINITY),
    ("a negative unit", |frame, _| frame.depth.metres_per_unit = -0.001),
    ("depth of another size", |frame, _| frame.depth.units = Image::from_fn(640, 480, |_, _| 300)),
];

#[test]
fn senseless_readings_cause_no_wrong_name_and_the_names_return() {
    let mut visit = film(2, Walk::approach(&demo_layout(), 5.0));
    let mut frames = vec![Frame::default(); visit.frame_count().unwrap()];
    frames.iter_mut().enumerate().for_each(|(number, frame)| visit.render(number, frame));
    let truths = Vec::from_iter((0..frames.len()).map(|number| visit.truth(number)));
    let survives = |damage: Damage| {
        let mut pipeline = Pipeline::new(visit.camera(), Some(&PACK), Settings::default());
        let catalogue = Catalogue::new(Arc::new(Model::shipped()), &Memory::default());
        pipeline.discover(Scout::new(visit.camera(), catalogue, DEFAULT_RANGE_M), Box::new(drop));
        let mut score = Score::default();
        for (number, (mut frame, truth)) in frames.iter().cloned().zip(&truths).enumerate() {
            if (30..50).contains(&number) {
                damage(&mut frame, number);
            }
            let calls = heap_calls();
            let overlay = pipeline.frame_loop.step(&frame);
            if heap_calls() > calls || ["NaN", "inf"].iter().any(|word| format!("{overlay:?}").contains(word)) {
                return Err(format!("frame {number} allocates, or isn't finite"));
            }
            score.add(truth, overlay);
            pipeline.catch_up();
        }
        let is_named = pipeline.frame_loop.overlay().state == State::Locked;
        if is_named && score.wrong == 0 && score.missing.is_empty() { Ok(()) } else { Err(score.to_string()) }
    };
    survives(|_, _| {}).unwrap();
    let failures = DAMAGES.into_iter().filter_map(|(name, damage)| Some((name, survives(damage).err()?)));
    assert_eq!(Vec::from_iter(failures), []);
}
