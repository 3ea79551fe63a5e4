use std::fs;
use std::path::PathBuf;

use partsight::formats::{
    FrameIndex, McapWriter, Recording, is_recording, open_recording, open_uncalibrated, write_colour, write_recording,
};
use partsight::geometry::Vector;
use partsight::image::ColourImage;
use partsight::sensor::{Frame, MAX_IMU_SAMPLES, Source};

use crate::{Clip, Scratch, assert_refused, assert_same_frames, camera, frames, replay};

const FIRST_IMAGE: &str = "rgb/1700000000.000000.jpg";

fn recorded(count: usize) -> (Scratch, PathBuf) {
    let scratch = Scratch::new();
    let folder = scratch.path("");
    write_recording(&folder, &mut Clip::new(count)).unwrap();
    (scratch, folder)
}

fn edit(scratch: &Scratch, name: &str, change: impl Fn(String) -> String) {
    scratch.file(name, change(fs::read_to_string(scratch.path(name)).unwrap()));
}

#[test]
fn a_written_recording_reads_back_and_is_never_replaced() {
    let (_scratch, folder) = recorded(6);
    assert_same_frames(&replay(&folder).unwrap(), &frames(6));
    let mut recording = Recording::open(&folder).unwrap();
    recording.read(&mut Frame::default()).unwrap();
    assert_eq!((recording.camera(), recording.frame_count()), (&camera(), Some(6)));
    assert_eq!(recording.frame_name(), Some(FIRST_IMAGE));
    assert!(is_recording(&folder) && !is_recording(&folder.join("rgb")));
    assert_refused(write_recording(&folder, &mut Clip::new(1)), &["isn't empty"]);
}

#[test]
fn colour_can_be_read_before_there_is_a_calibration() {
    let (scratch, folder) = recorded(1);
    fs::remove_file(scratch.path("camera.yaml")).unwrap();
    assert_refused(Recording::open(&folder), &["camera.yaml", "No such file"]);
    let mut writer = McapWriter::create(&scratch.path("a.mcap"), &camera(), u64::MAX).unwrap();
    writer.write(&frames(1)[0], None).unwrap();
    writer.finish().unwrap();
    for path in [folder, scratch.path("a.mcap")] {
        let (mut source, mut frame) = (open_uncalibrated(&path).unwrap(), Frame::default());
        assert!(source.read(&mut frame).unwrap() && !source.read(&mut frame).unwrap());
        assert_eq!((source.camera().width(), frame.colour.width(), frame.depth.is_empty()), (96, 96, true));
    }
}

#[test]
fn any_frame_is_found_by_its_number_as_a_replay_gives_it() {
    let (scratch, folder) = recorded(70);
    let mut writer = McapWriter::create(&scratch.path("a.mcap"), &camera(), u64::MAX).unwrap();
    // A repeated image is no frame.
    let twice = |frame: Frame| [frame.clone(), Frame { imu: Default::default(), ..frame }];
    frames(70).into_iter().flat_map(twice).for_each(|frame| writer.write(&frame, None).unwrap());
    writer.finish().unwrap();
    let whole = fs::read(scratch.path("a.mcap")).unwrap();
    for path in [folder, scratch.path("a.mcap"), scratch.file("cut.mcap", &whole[..whole.len() * 7 / 8])] {
        let (mut source, mut frame, mut replayed) = (open_recording(&path).unwrap(), Frame::default(), Vec::new());
        while source.read(&mut frame).unwrap() {
            replayed.push((Frame { imu: Default::default(), ..frame.clone() }, source.frame_name().map(String::from)));
        }
        let (mut index, count) = (FrameIndex::open(&path).unwrap(), replayed.len());
        assert!(count > 40 && index.frame_count() == count);
        for number in (0..count).map(|step| step * 29 % count).chain([count - 1, count - 1, 0, 0, 1, 2]) {
            index.read(number, &mut frame).unwrap();
            assert!((frame.clone(), index.name(number)) == replayed[number], "frame {number} of {path:?}");
        }
        assert_refused(index.read(count, &mut frame), &["no frame"]);
    }
}

#[test]
fn a_recording_cut_short_gives_a_prefix() {
    let (scratch, folder) = recorded(6);
    let whole = replay(&folder).unwrap();
    edit(&scratch, "rgb.txt", |list| list.split_inclusive('\n').take(4).collect());
    assert!(replay(&folder).unwrap() == whole[..3]);
}

#[test]
fn depth_is_the_nearest_within_twenty_milliseconds() {
    let (scratch, folder) = recorded(3);
    let whole = replay(&folder).unwrap();
    let list = [("1699999999.985", "000"), ("1700000000.005", "040"), ("1700000000.1", "080")];
    scratch.file("depth.txt", list.map(|(stamp, ms)| format!("{stamp} depth/1700000000.{ms}000.png\n")).concat());
    let paired = replay(&folder).unwrap();
    assert!(paired[0].depth == whole[1].depth && paired[1].depth.is_empty() && paired[2].depth == whole[2].depth);
}

#[test]
fn of_too_many_imu_samples_the_newest_are_kept() {
    let (scratch, folder) = recorded(1);
    let first_nanos = frames(1)[0].stamp.nanos - 999;
    scratch.file("imu.csv", String::from_iter((0..1005).map(|n| format!("{},{n},0,0,0,0,0\n", first_nanos + n))));
    let imu = &replay(&folder).unwrap()[0].imu;
    assert_eq!((imu.len(), imu.last().unwrap().turn_rate_rad_s.x), (MAX_IMU_SAMPLES, 999.0));
}

#[test]
fn lists_read_the_same_from_a_spreadsheet() {
    let (scratch, folder) = recorded(3);
    let clean = replay(&folder).unwrap();
    edit(&scratch, "rgb.txt", |list| format!("Walk 2\n\n{}", list.replace(' ', "\t").replace("rgb/", "rgb\\")));
    edit(&scratch, "depth.txt", |list| list.replace(' ', "   ").replace('\n', " \r\n\r\n"));
    edit(&scratch, "imu.csv", |log| {
        let reversed = |line: &str| Vec::from_iter(line.rsplit(',')).join(";").replace('.', ",").to_uppercase() + "\n";
        log.lines().map(reversed).collect()
    });
    assert!(replay(&folder).unwrap() == clean);
    edit(&scratch, "rgb.txt", |list| {
        list.lines()
            .map(|line| Vec::from_iter(line.rsplit('\t')).join(";").replace("0.0", "0,0") + ";checked\n")
            .collect()
    });
    edit(&scratch, "rgb.txt", |list| list.replace("\\1700000000,", "\\1700000000."));
    edit(&scratch, "depth.txt", |list| list.replace(".png", ".png checked"));
    assert!(replay(&folder).unwrap() == clean);
}

#[test]
fn each_fault_is_named() {
    let faulty = |spoil: &dyn Fn(&Scratch)| {
        let (scratch, folder) = recorded(3);
        spoil(&scratch);
        replay(&folder)
    };
    let replacing = |name: &str, old: &str, new: &str| faulty(&|it| edit(it, name, |text| text.replacen(old, new, 1)));
    assert_refused(faulty(&|it| fs::remove_file(it.path(FIRST_IMAGE)).unwrap()), &[FIRST_IMAGE, "No such file"]);
    assert_refused(faulty(&|it| drop(it.file(FIRST_IMAGE, ""))), &[FIRST_IMAGE, "cut off"]);
    assert_refused(faulty(&|it| drop(it.file("rgb.txt", "# nothing\n"))), &["rgb.txt", "no images"]);
    assert_refused(replacing("camera.yaml", "96", "128"), &[FIRST_IMAGE, "96×64", "calibration is for 128×64"]);
    assert_refused(replacing("rgb.txt", "0.080000 ", "0.030000 "), &["rgb.txt: line 4", "run backwards"]);
    assert_refused(replacing("rgb.txt", "0.080000 ", "0.040000 "), &["rgb.txt: line 4", "repeated"]);
    assert_refused(replacing("rgb.txt", "0.000000 ", "0000000000 "), &["line 2", "in seconds"]);
    assert_refused(replacing("rgb.txt", "1700000000.000000 ", "nan "), &["rgb.txt: line 2", "`nan`"]);
    assert_refused(replacing("rgb.txt", "1700000000.000000 ", "n/a "), &["rgb.txt: line 2", "`n/a`"]);
    assert_refused(replacing("imu.csv", "-9.81", "1e300"), &["imu.csv: line 2", "no IMU gives"]);
    assert_refused(replacing("imu.csv", "-9.81", "NaN"), &["imu.csv: line 2", "`NaN`"]);
    assert_refused(replacing("imu.csv", "1700000000000000000", "1.7E+18"), &["line 3", "nanoseconds"]);
    assert_refused(replacing("imu.csv", "[rad s^-1]", "[deg/s]"), &["imu.csv: line 1", "rad/s"]);
}

#[test]
fn euroc_s_imu_is_turned_into_the_camera_s_frame() {
    let scratch = Scratch::new();
    // The camera's x is the body's y.
    let camera = "T_BS:\n  data: [0,-1,0,0.1, 1,0,0,0, 0,0,1,0, 0,0,0,1]\nresolution: [96, 64]\n\
        intrinsics: [80, 81, 47, 32.5]\ndistortion_model: radial-tangential\ndistortion_coefficients: [0, 0, 0, 0]\n";
    scratch.file("mav0/cam0/sensor.yaml", camera);
    scratch.file("mav0/cam0/data.csv", "#timestamp [ns],filename\r\n1403636579763555584,a.png\r\n");
    write_colour(&scratch.path("mav0/cam0/data/a.png"), &ColourImage::new(96, 64)).unwrap();
    scratch.file("mav0/imu0/sensor.yaml", "T_BS:\n  data: [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]\n");
    let header = "#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y,w_RS_S_z,a_RS_S_x [m s^-2],a_RS_S_y,a_RS_S_z";
    scratch.file("mav0/imu0/data.csv", format!("{header}\n1403636579758555392,0,2,0,9,0,0\n"));

    let frame = &replay(&scratch.path("")).unwrap()[0];
    assert_eq!(frame.stamp.nanos, 1403636579763555584);
    assert!((frame.imu[0].turn_rate_rad_s - Vector::new(2.0, 0.0, 0.0)).norm() < 1e-9);
    assert!((frame.imu[0].specific_force_m_s2 - Vector::new(0.0, -9.0, 0.0)).norm() < 1e-9);
}
