//! A recording's frames in any order, for scrubbing through it.

use std::path::{Path, PathBuf};

use super::bag::BagIndex;
use super::open::mcap_file;
use super::{Error, Recording};
use crate::image::ColourImage;
use crate::sensor::{Camera, Frame, Source, Stamp};

/// The frames of a recording, numbered from 0 as [`open_recording`](super::open_recording) gives them.
pub struct FrameIndex {
    path: PathBuf,
    frames: Frames,
}

enum Frames {
    Folder(Box<Recording>),
    Bag(Box<BagIndex>),
}

impl FrameIndex {
    /// Lists the frames. That reads an MCAP file to its end, though it decodes no picture.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let frames = match mcap_file(path)? {
            Some(file) => Frames::Bag(BagIndex::open(&file)?.into()),
            None => Frames::Folder(Recording::open_without_imu(path)?.into()),
        };
        Ok(Self { path: path.into(), frames })
    }

    /// The calibration that every frame's size matches.
    pub fn camera(&self) -> &Camera {
        match &self.frames {
            Frames::Folder(folder) => folder.camera(),
            Frames::Bag(bag) => &bag.camera,
        }
    }

    /// How many frames there are.
    pub fn frame_count(&self) -> usize {
        self.stamps().len()
    }

    /// When a frame was taken.
    pub fn stamp(&self, index: usize) -> Option<Stamp> {
        self.stamps().get(index).copied()
    }

    /// What a label file calls a frame, as [`Source::frame_name`] has it.
    pub fn name(&self, index: usize) -> Option<String> {
        match &self.frames {
            Frames::Folder(folder) => folder.name(index).map(String::from),
            Frames::Bag(bag) => bag.name(index),
        }
    }

    /// Overwrites `frame` with a frame's stamp, colour and depth. It gets no IMU samples.
    pub fn read(&mut self, index: usize, frame: &mut Frame) -> Result<(), Error> {
        self.read_colour(index, &mut frame.colour)?;
        frame.stamp = self.stamps()[index];
        frame.imu.clear();
        match &mut self.frames {
            Frames::Folder(folder) => folder.read_depth(frame),
            Frames::Bag(bag) => bag.read_depth(frame),
        }
    }

    /// Overwrites `colour` with a frame's picture.
    pub fn read_colour(&mut self, index: usize, colour: &mut ColourImage) -> Result<(), Error> {
        let count = self.frame_count();
        match &mut self.frames {
            _ if index >= count => Err(Error::new(&self.path, format_args!("has {count} frames, so no frame {index}"))),
            Frames::Folder(folder) => folder.read_colour(index, colour),
            Frames::Bag(bag) => bag.read_colour(index, colour),
        }
    }

    fn stamps(&self) -> &[Stamp] {
        match &self.frames {
            Frames::Folder(folder) => folder.stamps(),
            Frames::Bag(bag) => bag.stamps(),
        }
    }
}
