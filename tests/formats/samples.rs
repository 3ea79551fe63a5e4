//! Files of version 1, as they were first written. They are never made again: users have such files too.
//!
//! The samples of MCAP and of overlays are opened with those formats' other tests.

use std::fs;
use std::path::PathBuf;

use partsight::Pack;
use partsight::discover::Finding;
use partsight::formats::{JobStore, WorkFolder, parse_procedure, read_discovery_model, read_findings, read_procedure};
use partsight::geometry::Vector;
use partsight::job::{Action, Phase, Tracking};
use partsight::pack::PackError;
use partsight::runtime::Board;

use crate::{Scratch, assert_refused, frames, in_repository, replay};

fn sample(name: &str) -> PathBuf {
    in_repository("tests/data/v1").join(name)
}

fn pack() -> Pack {
    Pack::from_bytes(&fs::read(sample("switchboard.pack")).unwrap()).unwrap()
}

#[test]
fn the_pack_opens_and_is_written_as_it_was() {
    let (pack, mut bytes) = (pack(), fs::read(sample("switchboard.pack")).unwrap());
    let feeder = pack.model.parts.iter().find(|part| part.id.as_deref() == Some("Q17")).unwrap();
    assert_eq!((pack.model.parts.len(), &*pack.model.classes[feeder.class].name), (40, "breaker"));
    assert_eq!(
        Vec::from_iter(pack.procedures.iter().map(|it| &it.title)),
        ["Replace breaker Q21", "Inspect the lamps"]
    );
    assert!(pack.procedures[1].pictures[0].starts_with(&[0xff, 0xd8]));
    assert!(pack.to_bytes() == bytes && pack.version() == "0ac4d81fc495");

    assert_eq!(Pack::from_bytes(&bytes[..1000]).err(), Some(PackError::Checksum));
    bytes[8] = 2;
    assert_eq!(Pack::from_bytes(&bytes).err(), Some(PackError::Version(2)));
}

#[test]
fn the_procedure_is_the_one_in_the_pack() {
    let (pack, path) = (pack(), sample("procedure.toml"));
    let procedure = read_procedure(&path, &pack.model).unwrap();
    assert!(procedure.steps == pack.procedures[1].steps && procedure.steps[0].isolation);
    assert_eq!(procedure.steps[1].reading.as_ref().unwrap().limits(), "0 to 1.5 V");

    let pasted = fs::read_to_string(&path).unwrap().replace(' ', "\u{a0}").replace("lamps\"", "La\u{308}mps\"");
    let pasted = parse_procedure(&pasted, &path, &pack.model).unwrap();
    assert_eq!((pasted.title.as_str(), pasted.steps), ("Inspect the Lämps", procedure.steps));
}

#[test]
fn the_recording_folder_replays() {
    let replayed = replay(&sample("recording")).unwrap();
    assert!(replayed.iter().map(|frame| frame.stamp).eq(frames(3).iter().map(|frame| frame.stamp)));
    let last = &replayed[2];
    assert_eq!((last.depth.units.get(5, 5), last.depth.metres_per_unit), (Some(6000), 1.0 / 5000.0));
    assert_eq!((last.imu.len(), last.imu[1].turn_rate_rad_s), (2, Vector::new(0.125, -0.2, 2.0)));
    assert!(
        last.colour.get(50, 30).unwrap().into_iter().zip([100, 90, 2]).all(|(found, drawn)| found.abs_diff(drawn) < 8)
    );
}

#[test]
fn the_job_store_holds_its_signed_job() {
    let scratch = Scratch::new();
    let store = JobStore::open(&scratch.file("jobs.sqlite", fs::read(sample("jobs.sqlite")).unwrap())).unwrap();
    let job = store.newest_with(&pack().version()).unwrap().unwrap().job;
    assert_eq!((job.phase(), job.heading().asset.as_str(), job.events().len()), (Phase::Signed, "SB-Ü1", 8));
    let (_, event) = &job.events()[2];
    assert_eq!(event.action, Action::Confirm { reading: Some(0.25), attested: false, reason: None });
    assert_eq!((event.unix_ms, event.sight.tracking), (1_800_000_015_000, Tracking::Locked));
    assert!(store.photo(1, 3).unwrap().unwrap().starts_with(&[0xff, 0xd8]));
}

#[test]
fn discovery_s_files_open_and_are_written_as_they_were() {
    let (findings, model) = (sample("findings.bin"), sample("discovery.model"));
    let memory = read_findings(&findings).unwrap();
    assert_eq!(Vec::from_iter(memory.findings().iter().map(Finding::count)), [3, 3, 2, 2, 2]);
    assert_eq!(Vec::from_iter(memory.names()), ["lamp"]);
    assert!(memory.to_bytes() == fs::read(&findings).unwrap());
    assert!(read_discovery_model(&model).unwrap().to_bytes() == fs::read(&model).unwrap());
    assert_refused(read_findings(&model), &["not a store of findings"]);
}

#[test]
fn the_board_profile_loads() {
    let board = Board::load(&sample("board.toml")).unwrap();
    assert_eq!((board.name.as_str(), board.hot_c), ("Raspberry Pi 5", 75.0));
}

#[test]
fn the_commissioning_project_opens() {
    let scratch = Scratch::new();
    let file = scratch.file("project.json", fs::read(sample("project.json")).unwrap());
    let (project, taught) = WorkFolder::open(file.parent().unwrap()).unwrap().load().unwrap();
    let names = project.takes[0].labelling.parts().iter().filter_map(|part| part.name.as_deref());
    assert_eq!(Vec::from_iter(names), ["P1", "H1", "H2", "H3", "S2"]);
    assert_eq!(project.drawing.unwrap().layout.parts.len(), 40);
    assert_eq!(project.drafts[0].steps[0].parts, ["P1"]);
    assert_eq!(taught.unwrap().edition, Some(project.edition));
}
