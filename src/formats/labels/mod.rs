//! Labels, as COCO or YOLO.

mod bundle;
mod coco;
mod yolo;

use std::path::Path;

use bundle::Bundle;
pub use coco::labels_as_coco;
pub use yolo::labels_as_yolo;

use super::file::{MEGABYTE, check_length, read_bytes};
use super::{Error, write_atomically};
use crate::teach::LabelledImage;

/// The most for a file of labels, and for the text in a zip or a folder of them: some 100,000 boxes as COCO.
pub const MAX_LABELS_BYTES: u64 = 50 * MEGABYTE;
const MAX_BOXES: usize = 200_000;

/// Reads the images that have boxes from a COCO file.
pub fn read_labels(path: &Path) -> Result<Vec<LabelledImage>, Error> {
    with_boxes(path, coco::parse(path, &read_bytes(path, MAX_LABELS_BYTES)?)?)
}

/// Reads a COCO file, or a zip or folder of YOLO or COCO. YOLO states no sizes, so `size_px_of` is asked for each
/// image's width and height.
pub fn read_labels_for<E: From<Error>>(
    path: &Path,
    size_px_of: impl FnMut(&LabelledImage) -> Result<[usize; 2], E>,
) -> Result<Vec<LabelledImage>, E> {
    if path.is_dir() {
        from_bundle(path, &Bundle::of_folder(path)?, size_px_of)
    } else {
        from_bytes(path, &read_bytes(path, MAX_LABELS_BYTES)?, size_px_of)
    }
}

/// [`read_labels_for`] a recording, given the `bytes` of a file called `name`, which is never opened.
pub fn parse_labels(name: &Path, bytes: &[u8], frame_size_px: [usize; 2]) -> Result<Vec<LabelledImage>, Error> {
    check_length(name, bytes.len() as u64, MAX_LABELS_BYTES)?;
    from_bytes(name, bytes, |_| Ok(frame_size_px))
}

/// Writes what [`read_labels`] reads.
pub fn write_labels(path: &Path, images: &[LabelledImage]) -> Result<(), Error> {
    write_atomically(path, &labels_as_coco(images))
}

fn from_bytes<E: From<Error>>(
    path: &Path,
    bytes: &[u8],
    size_px_of: impl FnMut(&LabelledImage) -> Result<[usize; 2], E>,
) -> Result<Vec<LabelledImage>, E> {
    if bytes.starts_with(b"PK") {
        from_bundle(path, &Bundle::of_zip(path, bytes)?, size_px_of)
    } else {
        Ok(with_boxes(path, coco::parse(path, bytes)?)?)
    }
}

fn from_bundle<E: From<Error>>(
    path: &Path,
    bundle: &Bundle,
    size_px_of: impl FnMut(&LabelledImage) -> Result<[usize; 2], E>,
) -> Result<Vec<LabelledImage>, E> {
    let images = match (yolo::Classes::find(bundle)?, &Vec::from_iter(bundle.ending_in(&["json"]))[..]) {
        (Some(classes), _) => yolo::parse(bundle, &classes, size_px_of)?,
        (None, [file]) => coco::parse(&file.path, &file.bytes)?,
        (None, _) => {
            let expected =
                "holds neither YOLO labels with a data.yaml, obj.names or classes.txt, nor just one COCO file";
            return Err(Error::new(path, expected).into());
        }
    };
    Ok(with_boxes(path, images)?)
}

fn with_boxes(path: &Path, images: Vec<LabelledImage>) -> Result<Vec<LabelledImage>, Error> {
    if images.is_empty() {
        return Err(Error::new(path, "holds no boxes; draw one round each part, and export again"));
    }
    Ok(images)
}
