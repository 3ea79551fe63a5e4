//! partsight tells a machine's look-alike parts apart in a head-worn camera's view.
//!
//! [`teach::teach`] turns a walk-round and a few labelled frames into a [`Pack`]. A [`Pipeline`]
//! with that pack turns each [`Frame`] into an [`Overlay`], which names parts only when it is sure.
//!
//! ```no_run
//! use partsight::{Frame, Pack, Pipeline, Settings};
//!
//! let pack = Pack::from_bytes(&std::fs::read("machine.pack")?)?;
//! let mut source = partsight::formats::open_recording("visit".as_ref())?;
//! let mut pipeline = Pipeline::new(source.camera(), Some(&pack), Settings::default());
//! let mut frame = Frame::default();
//! while source.read(&mut frame)? {
//!     for part in &pipeline.step(&frame).parts {
//!         println!("{} is at {:?}", part.id, part.rect);
//!     }
//! }
//! # Ok::<(), partsight::sensor::SourceError>(())
//! ```
//!
//! The modules are declared in layers, and each uses only those before it.

pub mod geometry;
pub mod image;
mod learn;
mod pool;
mod seal;

pub mod sensor;

pub mod calibrate;
pub mod cosegment;
pub mod detect;
pub mod discover;
pub mod slam;

pub mod job;
pub mod machine;
pub mod pack;

pub mod pipeline;
pub mod teach;

pub mod device;
pub mod formats;
pub mod sim;

pub mod headset;
pub mod runtime;

pub mod cli;

pub use pack::Pack;
pub use pipeline::{Overlay, Pipeline, Settings, State};
pub use sensor::Frame;
