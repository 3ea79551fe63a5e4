//! `partsight demo --serve`: a job on the simulated switchboard, in real time and without end.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use super::runner::{BoardArgs, Runner};
use super::serve::ServeArgs;
use super::terminal::say;
use crate::formats::{parse_procedure, small_jpeg};
use crate::image::ColourImage;
use crate::job::Procedure;
use crate::machine::Layout;
use crate::pack::Pack;
use crate::pipeline::Pipeline;
use crate::runtime::Sink;
use crate::sensor::{Camera, Frame, Source, SourceError};
use crate::sim::{Rig, Simulation, Unit, Walk};

const PROCEDURE: &str = include_str!("../../examples/switchboard.toml");
/// The breaker that the procedure replaces, and the steps during which it is out.
const REPLACED: &str = "Q21";
const STEPS_WITHOUT_IT: RangeInclusive<u16> = 3..=4;
/// One unhurried walk from side to side.
const LAP_S: f64 = 40.0;
const YEAR_S: f64 = 365.0 * 86_400.0;

/// The sample procedure, with a close-up of the rails for its removal step.
pub fn sample_procedure(pack: &Pack, layout: &Layout) -> Result<Procedure> {
    let mut procedure = parse_procedure(PROCEDURE, Path::new("switchboard.toml"), &pack.model)?;
    let (unit, mut frame) = (Unit::new(layout, 1).without(REPLACED), Frame::default());
    let mut still = Simulation::new(unit, Walk::still(layout, 1.0), Rig::with_size(1280, 960));
    still.render(0, &mut frame);
    if let Some(gap) = still.truth(0).parts.iter().find(|part| part.id == REPLACED) {
        let (left, top) = ((gap.rect.centre().x - 200.0) as usize, (gap.rect.centre().y - 125.0) as usize);
        let close_up = ColourImage::from_fn(400, 250, |x, y| frame.colour.get(left + x, top + y).unwrap_or_default());
        procedure.pictures.push(small_jpeg(&close_up, close_up.width(), 85)?);
        procedure.steps[usize::from(*STEPS_WITHOUT_IT.start()) - 1].picture = Some(0);
    }
    Ok(procedure)
}

pub fn serve(args: &ServeArgs, board: &BoardArgs, pack: &Pack, layout: &Layout) -> Result<()> {
    let lap = Walk::round(layout, LAP_S);
    let walk = Walk::from_fn(YEAR_S, move |time_s| lap.machine_from_camera(time_s));
    let units = [Unit::new(layout, 2), Unit::new(layout, 2).without(REPLACED)];
    let is_removed = Arc::new(AtomicBool::new(false));
    let views = units.map(|unit| Simulation::new(unit, walk.clone(), Rig::default()));
    let tour = Tour { views, is_removed: Arc::clone(&is_removed), next_frame: 0 };

    say("Walking about another unit, in another room. Open the page; Ctrl-C ends the demo.");
    let (runner, mut headset) = (Runner::new(board, true)?, args.start(tour.camera(), vec![pack.into()])?);
    let pipeline = Pipeline::new(tour.camera(), Some(pack), Default::default());
    let sink = Sink::newest("headset", move |frame, overlay| {
        headset.publish(frame, overlay);
        is_removed.store(STEPS_WITHOUT_IT.contains(&headset.step_number()), Relaxed);
        Ok(())
    });
    runner.run("Serving", Box::new(tour), pipeline, vec![sink]).1
}

/// The switchboard with and without its breaker, as the job requires.
struct Tour {
    views: [Simulation; 2],
    is_removed: Arc<AtomicBool>,
    next_frame: usize,
}

impl Source for Tour {
    fn camera(&self) -> &Camera {
        self.views[0].camera()
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        self.views[usize::from(self.is_removed.load(Relaxed))].render(self.next_frame, frame);
        self.next_frame += 1;
        Ok(true)
    }
}
