//! Pictures made small enough to stream, or to carry in a pack or a record.

use std::io;

use super::picture::encode_jpeg;
use crate::image::{ColourImage, shrink};

/// A JPEG of `colour`, shrunk by the least whole factor that brings it within `max_side_px`.
pub fn small_jpeg(colour: &ColourImage, max_side_px: usize, quality: u8) -> io::Result<Vec<u8>> {
    let factor = colour.width().max(colour.height()).div_ceil(max_side_px);
    let shrunk = (factor > 1).then(|| shrink(colour, factor));
    encode_jpeg(shrunk.as_ref().unwrap_or(colour), quality)
}
