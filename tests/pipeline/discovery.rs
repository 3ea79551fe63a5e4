//! Discovery beside a taught machine.

use std::sync::Arc;

use partsight::discover::{Catalogue, DEFAULT_RANGE_M, Memory, Model};
use partsight::geometry::Point;
use partsight::machine::LayoutPart;
use partsight::pipeline::Scout;
use partsight::runtime::replay;
use partsight::sensor::Source;
use partsight::sim::{Simulation, Unit, Walk};
use partsight::{Pipeline, Settings, State};

use crate::{LAYOUT, PACK, rig};

#[test]
fn only_what_is_not_in_the_layout_is_a_finding() {
    let mut fitted = LAYOUT.clone();
    fitted.parts.extend([1.57, 1.47, 1.37].map(|z_m| LayoutPart {
        id: format!("X{z_m}"),
        class: "connector".into(),
        position: Point::new(0.122, -0.015, z_m),
    }));
    let mut visit = Simulation::new(Unit::new(&fitted, 7), Walk::approach(&fitted, 4.0), rig());
    let mut pipeline = Pipeline::new(visit.camera(), Some(&PACK), Settings::default());
    let catalogue = Catalogue::new(Arc::new(Model::shipped()), &Memory::default());
    pipeline.discover(Scout::new(visit.camera(), catalogue, DEFAULT_RANGE_M), Box::new(drop));
    let stats = replay(&mut visit, &mut pipeline, |_, _| Ok(())).unwrap();
    let (last, truth) = (pipeline.frame_loop.overlay(), visit.truth(visit.frame_count().unwrap() - 1));
    assert_eq!((last.state, stats.loop_allocations), (State::Locked, 0));
    let under = |centre| truth.parts.iter().find(|part| part.rect.contains(&centre)).map(|part| part.class.as_str());
    let shown = Vec::from_iter(last.findings.iter().map(|finding| (under(finding.rect.centre()), finding.count)));
    assert_eq!(shown, [(Some("connector"), 3); 3]);
}
