//! From a picture's bytes to its pixels. A picture that is cut off is an error, never a half-grey image.

use std::io::Cursor;

use png::{BitDepth, ColorType, Transformations};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::image::{ColourImage, Image, MAX_SIDE_PX};

/// A block of 8×8 takes a bit at the least.
const MAX_JPEG_PIXELS_PER_BYTE: usize = 64 * 8;
/// A pixel takes a bit at the least, and Deflate packs 1,032 bytes into one at the most.
const MAX_PNG_PIXELS_PER_BYTE: usize = 8 * 1032;

type PngReader<'a> = png::Reader<Cursor<&'a [u8]>>;

/// Why bytes aren't a picture.
#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    #[error("the image is empty or cut off; copy or record it again")]
    Empty,
    #[error("the image is neither JPEG nor PNG; convert it to one of them")]
    Format,
    #[error("the image is cut off or damaged ({0}); copy or record it again")]
    Damaged(String),
    #[error("the image is {0}×{1}, over the limit of {MAX_SIDE_PX} pixels a side; scale it down")]
    Size(usize, usize),
    #[error("the image isn't depth, which is a PNG with one 16-bit channel")]
    NotDepth,
}

fn damaged(cause: impl ToString) -> PictureError {
    PictureError::Damaged(cause.to_string().trim().trim_matches('"').into())
}

/// Decodes JPEG or PNG, whichever the first bytes announce, as the pixels are stored.
pub fn decode_colour(bytes: &[u8], colour: &mut ColourImage) -> Result<(), PictureError> {
    match bytes {
        [0xff, 0xd8, ..] => decode_jpeg(bytes, colour),
        [0x89, b'P', ..] => decode_colour_png(bytes, colour),
        [] | [_] => Err(PictureError::Empty),
        _ => Err(PictureError::Format),
    }
}

/// The width and height in a JPEG's or PNG's header.
pub fn stated_size(bytes: &[u8]) -> Option<[usize; 2]> {
    if bytes.starts_with(&[0xff, 0xd8]) {
        let mut decoder = jpeg_decoder(bytes);
        return decoder.decode_headers().ok().and(decoder.output_dimensions()).map(Into::into);
    }
    let (width, height) = png::Decoder::new(Cursor::new(bytes)).read_header_info().ok()?.size();
    Some([width as usize, height as usize])
}

/// Decodes a 16-bit PNG.
pub fn decode_depth(bytes: &[u8], units: &mut Image<u16>) -> Result<(), PictureError> {
    if bytes.starts_with(&[0xff, 0xd8]) {
        return Err(PictureError::NotDepth);
    }
    let mut reader = open_png(bytes, Transformations::IDENTITY, units)?;
    if reader.output_color_type() != (ColorType::Grayscale, BitDepth::Sixteen) {
        return Err(PictureError::NotDepth);
    }
    reader.next_frame(bytemuck::cast_slice_mut(units.pixels_mut())).map_err(damaged)?;
    units.pixels_mut().iter_mut().for_each(|unit| *unit = u16::from_be(*unit));
    Ok(())
}

pub(super) fn jpeg_decoder(bytes: &[u8]) -> JpegDecoder<ZCursor<&[u8]>> {
    // Unless strict, the decoder fills in whatever is missing.
    let options = DecoderOptions::new_fast().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_max_width(usize::MAX).set_max_height(usize::MAX))
}

fn decode_jpeg(bytes: &[u8], colour: &mut ColourImage) -> Result<(), PictureError> {
    let mut decoder = jpeg_decoder(bytes);
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.output_dimensions().ok_or(PictureError::Empty)?;
    reshape_for(colour, [width, height], bytes.len().saturating_mul(MAX_JPEG_PIXELS_PER_BYTE))?;
    decoder.decode_into(colour.pixels_mut().as_flattened_mut()).map_err(damaged)
}

fn decode_colour_png(bytes: &[u8], colour: &mut ColourImage) -> Result<(), PictureError> {
    let mut reader = open_png(bytes, Transformations::normalize_to_color8(), colour)?;
    let channels = reader.output_color_type().0.samples();
    if channels == 3 {
        return reader.next_frame(colour.pixels_mut().as_flattened_mut()).map(drop).map_err(damaged);
    }
    let mut samples = vec![0; colour.pixels().len() * channels];
    reader.next_frame(&mut samples).map_err(damaged)?;
    for (pixel, stored) in colour.pixels_mut().iter_mut().zip(samples.chunks_exact(channels)) {
        *pixel = stored.first_chunk().copied().unwrap_or([stored[0]; 3]);
    }
    Ok(())
}

fn open_png<'a, T: Copy + Default>(
    bytes: &'a [u8],
    transformations: Transformations,
    image: &mut Image<T>,
) -> Result<PngReader<'a>, PictureError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(transformations);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    reshape_for(image, [width as usize, height as usize], bytes.len().saturating_mul(MAX_PNG_PIXELS_PER_BYTE))?;
    decoder.read_info().map_err(damaged)
}

/// [`reshape`] for a file that can hold only `most_pixels`, so that a damaged header claims no memory.
fn reshape_for<T: Copy + Default>(
    image: &mut Image<T>,
    [width, height]: [usize; 2],
    most_pixels: usize,
) -> Result<(), PictureError> {
    if width.max(height) <= MAX_SIDE_PX && width * height > most_pixels {
        return Err(damaged(format_args!("too short for {width}×{height} pixels")));
    }
    reshape(image, width, height)
}

/// Gives `image` the size that a file states, if that is within the limit.
pub fn reshape<T: Copy + Default>(image: &mut Image<T>, width: usize, height: usize) -> Result<(), PictureError> {
    if width.max(height) > MAX_SIDE_PX {
        return Err(PictureError::Size(width, height));
    }
    image.reshape(width, height);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::PictureFormat;
    use super::*;

    #[test]
    fn a_picture_cut_anywhere_is_refused_unless_every_pixel_survived() {
        let image = ColourImage::from_fn(40, 24, |x, y| [(x * y * 37) as u8, (x * x * 11) as u8, (y * 91) as u8]);
        let jpeg = |is_progressive, restart_interval| {
            let mut bytes = Vec::new();
            let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, 95);
            encoder.set_progressive(is_progressive);
            encoder.set_restart_interval(restart_interval);
            encoder.encode(image.pixels().as_flattened(), 40, 24, jpeg_encoder::ColorType::Rgb).unwrap();
            bytes
        };
        let files = [PictureFormat::Png.encode(&image).unwrap(), jpeg(false, 0), jpeg(true, 0), jpeg(false, 2)];
        for (kind, bytes) in files.iter().enumerate() {
            let (mut whole, mut colour) = Default::default();
            decode_colour(bytes, &mut whole).unwrap();
            // A power cut can also leave the file its length, with zeros for the rest.
            for (length, padded) in (2..bytes.len()).flat_map(|length| [(length, length), (length, bytes.len())]) {
                let mut cut = bytes[..length].to_vec();
                cut.resize(padded, 0);
                match decode_colour(&cut, &mut colour) {
                    Ok(()) => assert!(colour == whole, "file {kind} passed when cut at {length} of {padded}"),
                    Err(problem) => assert!(problem.to_string().contains("cut off"), "{problem}"),
                }
            }
        }
    }
}
