//! Pictures made small enough to stream, or to carry in a pack or a record.

use std::io;

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::image::{ColourImage, shrink};

/// A JPEG of `colour`, shrunk by the least whole factor that brings it within `max_side_px`.
pub fn small_jpeg(colour: &ColourImage, max_side_px: usize, quality: u8) -> io::Result<Vec<u8>> {
    let factor = colour.width().max(colour.height()).div_ceil(max_side_px);
    let shrunk = (factor > 1).then(|| shrink(colour, factor));
    let colour = shrunk.as_ref().unwrap_or(colour);
    let side = |side| u16::try_from(side).map_err(io::Error::other);
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, quality);
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    encoder
        .encode(colour.pixels().as_flattened(), side(colour.width())?, side(colour.height())?, ColorType::Rgb)
        .map_err(io::Error::other)?;
    Ok(bytes)
}
