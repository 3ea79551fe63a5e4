//! A type of machine that the pipeline is to look for.

use std::sync::Arc;

use crate::detect::{Detect, Trained};
use crate::machine::Model;
use crate::pack::Pack;

/// Each type costs a pass of its detector in every full search.
pub const MAX_KNOWN_MACHINES: usize = 16;

/// A pack made ready to run. Replace `detector` to have another stand in for the pack's own.
pub struct KnownMachine {
    /// What to call it, such as the pack's file name.
    pub name: Arc<str>,
    /// Its layout.
    pub model: Arc<Model>,
    /// Finds the model's classes.
    pub detector: Box<dyn Detect>,
}

impl KnownMachine {
    /// The machine of `pack`, with the detector that was taught with it.
    pub fn new(name: &str, pack: &Pack) -> Self {
        let detector = Box::new(Trained::new(Arc::clone(&pack.detector)));
        Self { name: name.into(), model: Arc::clone(&pack.model), detector }
    }
}
