//! The library's other entry points: teaching, packs, files and the server.

use std::thread;
use std::time::Duration;

use partsight::formats::{self, OverlayWriter};
use partsight::headset::Headset;
use partsight::teach::labelling::{Labelling, Survey, Surveyor};
use partsight::teach::{Material, Settings, check, teach};
use partsight::{Frame, Pack, Pipeline};

use crate::case::{Case, EFFORT};
use crate::meter::{mean_ms, timed};
use crate::rig::{self, Client};
use crate::table::Table;

/// Training's time doesn't depend on the input, so most rows all but leave it out.
pub const LEAST_EFFORT: f64 = 0.01;
/// The server drops what comes faster than a camera's frames, so these are paced.
const SERVED_FRAMES: u32 = 30;

pub fn teaching_rows(table: &mut Table<&Case>) {
    table.row(&format!("Teach from the visit, at an effort of {LEAST_EFFORT}"), |case| {
        let (mut source, mut spent_ms) = (case.source(), 0.0);
        let material = Material::of(source.as_mut(), case.labels(), Some(&case.machine.layout));
        let settings = Settings { effort: LEAST_EFFORT, ..Settings::default() };
        timed(&mut spent_ms, || teach(material, settings, &mut |_| {})).unwrap();
        spent_ms
    });
}

pub fn pack_rows(table: &mut Table<&Case>) {
    table.row(&format!("Teach from 120 frames, at an effort of {EFFORT}"), |case| case.machine.taught().1);
    table.row("Survey the visit for labelling", |case| {
        case.recording();
        mean_ms(|| survey(case))
    });
    table.row("Propose the look-alikes of one box", |case| {
        let (survey, mut labelling, truth) = (survey(case), Labelling::default(), case.simulation(1).truth(0));
        let part = truth.clear_parts().next().unwrap();
        labelling.draw(&survey, 0, case.frame(), part.rect, &part.class).unwrap();
        mean_ms(|| labelling.look_alikes(&survey, &part.class))
    });
    table.row("Check a pack", |case| {
        let model = &case.pack().model;
        mean_ms(|| check(model, &case.rig.camera))
    });
    table.row("Load a pack", |case| {
        let bytes = case.pack().to_bytes();
        mean_ms(|| Pack::from_bytes(&bytes).unwrap())
    });
    table.row("Make a pipeline", |case| {
        let pack = case.pack();
        mean_ms(|| Pipeline::new(&case.rig.camera, Some(pack), Default::default()))
    });
    table.row("Read the labels", |case| {
        let path = case.labels_file();
        mean_ms(|| formats::read_labels(&path).unwrap())
    });
    table.row("Read the layout", |case| {
        let path = case.layout_file();
        mean_ms(|| formats::read_layout(&path).unwrap())
    });
}

fn survey(case: &Case) -> Survey {
    let (mut source, mut frame) = (case.source(), Frame::default());
    let mut surveyor = Surveyor::new(source.camera(), Default::default());
    while source.read(&mut frame).unwrap() {
        surveyor.feed(&frame, source.frame_name().unwrap());
    }
    surveyor.finish()
}

pub fn serving_rows(table: &mut Table<&Case>) {
    table.row("Serve overlays, and receive them", |case| serve(case, ""));
    table.row("Serve them with pictures", |case| serve(case, "pictures=1"));
    table.row("Write an overlay as JSON", |case| {
        let (overlay, folder) = (&case.replay().overlay, tempfile::tempdir().unwrap());
        let mut writer = OverlayWriter::create(&folder.path().join("overlays.jsonl")).unwrap();
        mean_ms(|| writer.write(overlay).unwrap())
    });
}

fn serve(case: &Case, query: &str) -> f64 {
    let (frame, overlay, data) = (case.frame(), &case.replay().overlay, tempfile::tempdir().unwrap());
    let mut headset = Headset::start(&rig::settings(data.path()), &case.rig.camera, vec![case.pack().into()]).unwrap();
    let mut client = Client::connect(headset.address().port(), query);
    let mut spent_ms = 0.0;
    thread::scope(|scope| {
        scope.spawn(move || while client.socket.read().is_ok() {});
        for _ in 0..SERVED_FRAMES {
            timed(&mut spent_ms, || {
                headset.publish(frame, overlay);
                thread::sleep(Duration::from_secs(1) / 30);
            });
        }
        drop(headset);
    });
    spent_ms / f64::from(SERVED_FRAMES)
}
