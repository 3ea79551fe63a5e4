//! JPEG and PNG files, decoded into buffers that are reused.

mod decode;
mod encode;
mod orientation;

use std::fs;
use std::path::{Path, PathBuf};

pub(super) use decode::{decode_colour, decode_depth, reshape, stated_size};
pub(super) use encode::{PictureFormat, encode_depth, encode_jpeg};

use super::Error;
use super::file::{MEGABYTE, read_bytes, write_atomically};
use crate::image::{ColourImage, DepthImage};

/// Above a 48-megapixel photo saved as PNG.
pub(super) const MAX_PICTURE_BYTES: u64 = 128 * MEGABYTE;
/// The unit of depth pictures in TUM's layout: 5,000 to the metre.
pub(super) const TUM_METRES_PER_UNIT: f64 = 1.0 / 5000.0;

/// Reads a JPEG or PNG photo, turned upright as its EXIF data says, which is how labelling tools show it.
pub fn read_colour(path: &Path, colour: &mut ColourImage) -> Result<(), Error> {
    let bytes = read_bytes(path, MAX_PICTURE_BYTES)?;
    decode_colour(&bytes, colour).map_err(|problem| Error::new(path, problem))?;
    orientation::turn_upright(&bytes, colour);
    Ok(())
}

/// Reads a 16-bit PNG of depth at 5,000 to the metre.
pub fn read_depth(path: &Path, depth: &mut DepthImage) -> Result<(), Error> {
    depth.metres_per_unit = TUM_METRES_PER_UNIT;
    decode_depth(&read_bytes(path, MAX_PICTURE_BYTES)?, &mut depth.units).map_err(|problem| Error::new(path, problem))
}

/// Writes a JPEG or a PNG, as the path's extension says.
pub fn write_colour(path: &Path, colour: &ColourImage) -> Result<(), Error> {
    let format = PictureFormat::of(path).ok_or_else(|| Error::new(path, "must end in .jpg or .png"))?;
    write_atomically(path, &format.encode(colour).map_err(|cause| Error::writing(path, cause))?)
}

/// The JPEG and PNG files directly in `folder`, sorted by name. A folder without any is an error.
pub fn list_photos(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut photos: Vec<PathBuf> = paths.map_err(|cause| Error::reading(folder, cause))?;
    photos.retain(|path| is_photo(path));
    photos.sort();
    if photos.is_empty() {
        return Err(Error::new(folder, "holds no .jpg or .png photos; export other kinds, such as HEIC, as JPEG"));
    }
    Ok(photos)
}

fn is_photo(path: &Path) -> bool {
    // macOS leaves a `._NAME.jpg` that is no picture beside each file on a memory card.
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && PictureFormat::of(path).is_some() && path.is_file()
}
