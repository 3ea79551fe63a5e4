//! What several clips have in common: Chiu and Fritz's multi-class video co-segmentation.
//!
//! Consecutive [`Picture`]s make a [`Shot`]: superpixels with their optical flow, each a bag of words. Within a shot, a
//! distance-dependent Chinese restaurant process over space, time and motion groups them into instances. A
//! hierarchical Dirichlet process gives every instance one of the [`Classes`], which all clips share and whose number
//! is inferred. Learnt from a bounded sample of each clip (its [`Plan`]), the classes give any frame a
//! [`Segmentation`].

mod classes;
mod flow;
mod lists;
mod menu;
mod mosaic;
mod plan;
mod saliency;
mod sampler;
mod segmentation;
mod shot;
mod smoothing;
mod superpixels;
mod words;

pub use classes::Classes;
pub use plan::Plan;
pub use segmentation::{Instance, Picture, Segmentation};
pub use shot::Shot;
