//! The per-frame step and the background work behind it.
//!
//! Only the [`FrameLoop`] has a deadline. It hands jobs to [`Worker`]s through lock-free queues and
//! never waits for them. A [`Pipeline`] runs the workers inline after each frame; a live runtime
//! takes it apart and gives them threads. Both run the same code.

mod discovery;
mod errand;
mod frame_loop;
mod known;
mod looker;
mod naming;
mod overlay;
mod pace;
mod scout;

pub use discovery::{Keeper, MAX_SHOWN_FINDINGS};
pub use errand::Worker;
pub use frame_loop::FrameLoop;
pub use known::{KnownMachine, MAX_KNOWN_MACHINES};
pub use overlay::{Overlay, ShownFinding, ShownMachine, ShownPart, State};
pub use scout::Scout;

use std::sync::Arc;

use crate::machine::{Model, Term};
use crate::pack::Pack;
use crate::sensor::{Camera, Frame};
use crate::slam;

/// How to run a [`Pipeline`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Which sensors the tracker uses.
    pub tracking: slam::Settings,
    /// The same frames and seed give the same overlays.
    pub seed: u64,
    /// A term to leave out of the fit's energy, to measure what it is worth. Names are then not to be trusted.
    pub ablation: Option<Term>,
}

/// Frames in, overlays out, on the caller's thread.
pub struct Pipeline {
    /// The real-time step.
    pub frame_loop: FrameLoop,
    /// The work behind it, most urgent first.
    pub workers: Vec<Box<dyn Worker>>,
    models: Vec<Arc<Model>>,
}

impl Pipeline {
    /// Makes all the storage that the loop will need. Without a `pack` it only tracks.
    pub fn new(camera: &Camera, pack: Option<&Pack>, settings: Settings) -> Self {
        Self::for_machines(camera, Vec::from_iter(pack.map(|pack| KnownMachine::new("machine", pack))), settings)
    }

    /// [`Pipeline::new`] for several types of machine, or for a detector other than the pack's own.
    pub fn for_machines(camera: &Camera, machines: Vec<KnownMachine>, settings: Settings) -> Self {
        let (models, mut workers) = (machines.iter().map(|machine| Arc::clone(&machine.model)).collect(), Vec::new());
        Self { frame_loop: FrameLoop::new(camera, machines, settings, &mut workers), workers, models }
    }

    /// Has `scout` look for repeated objects in spare cycles, other than the parts of the machines.
    pub fn discover(&mut self, scout: Scout, keeper: Keeper) {
        self.frame_loop.show_findings(discovery::Discovery::new(scout, self.models.clone(), keeper, &mut self.workers));
    }

    /// The overlay for `frame`, followed by any background work that it calls for.
    pub fn step(&mut self, frame: &Frame) -> &Overlay {
        self.frame_loop.step(frame);
        self.catch_up();
        self.frame_loop.overlay()
    }

    /// Runs the workers until none has anything to do.
    pub fn catch_up(&mut self) {
        for worker in &mut self.workers {
            while worker.step() {}
        }
    }
}
