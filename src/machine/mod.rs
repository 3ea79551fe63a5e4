//! The machine: its layout, and the fit of that layout to what the camera has seen.
//!
//! The method is Chiu et al.'s (Object Disambiguation for Augmented Reality Applications).
//! Detections gather in 3D clouds; RANSAC proposes ways to lay the taught [`Model`] over them, and
//! an energy ranks those fits. The [`Namer`] adds a [`Verdict`]: it names parts only while the best
//! fit is good in itself and beats every rival that would name them differently. Each unit in
//! sight gets its own, and [`settle_contests`] decides between the packs that fit it.

mod audit;
mod clouds;
mod contest;
mod estimate;
mod evidence;
mod fit;
mod index;
mod layout;
mod look;
mod model;
mod namer;
mod placement;
mod search;
mod shape;
mod sighting;
mod sites;
mod status;
mod triangles;
mod unit;
mod verdict;
mod viewpoint;

pub use contest::settle_contests;
pub(crate) use estimate::{Estimate, depth_sigma_m};
pub use fit::Term;
pub use layout::{Layout, LayoutPart, MAX_PARTS};
pub(crate) use look::covered_share;
pub use model::{Class, Model, Part};
pub use namer::{Judgement, Namer, Observation};
pub use placement::{PlacedPart, Placement};
pub use shape::Shape;
pub use sighting::Ranges;
pub use sites::MAX_UNITS;
pub use status::Status;
pub use verdict::Verdict;
pub use viewpoint::ViewpointPrior;
pub(crate) use viewpoint::distinct_directions;
