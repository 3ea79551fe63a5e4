//! From pixels to a picture's bytes.

use std::io;
use std::path::Path;

use png::{BitDepth, ColorType};

use crate::image::{ColourImage, DepthImage};

/// Above the camera's own noise for tracking, and with no ringing round a preview's names.
const JPEG_QUALITY: u8 = 92;

/// How a colour image is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureFormat {
    Jpeg,
    Png,
}

impl PictureFormat {
    /// The format that a path's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "jpg" | "jpeg" => Some(Self::Jpeg),
            "png" => Some(Self::Png),
            _ => None,
        }
    }

    pub fn encode(self, colour: &ColourImage) -> io::Result<Vec<u8>> {
        match self {
            Self::Png => encode_png(
                colour.pixels().as_flattened(),
                [colour.width(), colour.height()],
                ColorType::Rgb,
                BitDepth::Eight,
            ),
            Self::Jpeg => encode_jpeg(colour, JPEG_QUALITY),
        }
    }
}

pub fn encode_jpeg(colour: &ColourImage, quality: u8) -> io::Result<Vec<u8>> {
    let [width, height] = [colour.width(), colour.height()].map(|side| u16::try_from(side).map_err(io::Error::other));
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
    encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_0);
    encoder
        .encode(colour.pixels().as_flattened(), width?, height?, jpeg_encoder::ColorType::Rgb)
        .map_err(io::Error::other)?;
    Ok(bytes)
}

/// A 16-bit PNG in units of `metres_per_unit`. A reading too far for 16 bits becomes no reading.
pub fn encode_depth(depth: &DepthImage, metres_per_unit: f64) -> io::Result<Vec<u8>> {
    let factor = (depth.metres_per_unit / metres_per_unit) as f32;
    let stored = |&units: &u16| u16::try_from((f32::from(units) * factor + 0.5) as u32).unwrap_or(0).to_be_bytes();
    let samples: Vec<[u8; 2]> = depth.units.pixels().iter().map(stored).collect();
    let size = [depth.units.width(), depth.units.height()];
    encode_png(samples.as_flattened(), size, ColorType::Grayscale, BitDepth::Sixteen)
}

fn encode_png(samples: &[u8], [width, height]: [usize; 2], channels: ColorType, bits: BitDepth) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(channels);
    encoder.set_depth(bits);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(samples)?;
    writer.finish()?;
    Ok(bytes)
}
