//! Where each image of an MCAP file lies.
//!
//! The file's own index is by the recorder's clock, and missing if the file was cut off. This one comes from the same
//! pass that a replay makes, so both number the frames alike.

use std::path::Path;

use super::replay::frame_name;
use super::stream::Stream;
use super::survey::plan;
use crate::formats::Error;
use crate::formats::recording::nearest;
use crate::image::ColourImage;
use crate::sensor::{Camera, Frame, Stamp};

pub(in crate::formats) struct BagIndex {
    pub camera: Camera,
    colour: Images,
    depth: Option<Images>,
}

struct Images {
    stream: Stream,
    stamps: Vec<Stamp>,
    places: Vec<u64>,
}

impl BagIndex {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let plan = plan(path)?;
        let (camera, stream) = (plan.camera?, |topic| Stream::open(path, topic, plan.uses_log_time));
        let (colour, depth) = (stream(plan.colour)?, plan.depth.map(stream).transpose()?.map(Stream::optional));
        let (colour, depth) = rayon::join(|| Images::list(colour), || depth.map(Images::list).transpose());
        Ok(Self { camera, colour: colour?, depth: depth? })
    }

    pub fn stamps(&self) -> &[Stamp] {
        &self.colour.stamps
    }

    pub fn name(&self, index: usize) -> Option<String> {
        self.stamps().get(index).copied().map(frame_name)
    }

    pub fn read_colour(&mut self, index: usize, colour: &mut ColourImage) -> Result<(), Error> {
        self.colour.seek(index)?.read_colour(&self.camera, colour)
    }

    /// Gives `frame` the depth that goes with its stamp.
    pub fn read_depth(&mut self, frame: &mut Frame) -> Result<(), Error> {
        if let Some(depth) = &mut self.depth
            && let Some(index) = nearest(&depth.stamps, frame.stamp)
        {
            return depth.seek(index)?.read_depth(&self.camera, &mut frame.depth);
        }
        frame.depth.clear();
        Ok(())
    }
}

impl Images {
    fn list(mut stream: Stream) -> Result<Self, Error> {
        let (mut stamps, mut places) = (Vec::new(), Vec::new());
        while let Some(stamp) = stream.next_stamp {
            stamps.push(stamp);
            places.push(stream.next.place);
            stream.advance()?;
        }
        Ok(Self { stream, stamps, places })
    }

    fn seek(&mut self, index: usize) -> Result<&Stream, Error> {
        self.stream.seek(self.stamps[index], self.places[index]).map(|()| &self.stream)
    }
}
