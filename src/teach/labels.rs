//! The boxes that an engineer drew.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use super::{MAX_CLASSES, TeachError};
use crate::image::{ColourImage, Rect};

/// The longest tag or class: longer than a full IEC 81346 designation.
pub(crate) const MAX_NAME_CHARS: usize = 100;

/// One drawn box.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// The kind of part.
    pub class: String,
    /// Which part it is, such as `Q17`.
    pub part: Option<String>,
    /// Where it is in the image.
    pub rect: Rect,
}

/// The boxes on one frame or photo.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledImage {
    /// The image's file name, with or without folders before it.
    pub name: String,
    /// The width and height that the boxes were drawn at, if stated.
    pub size_px: Option<[usize; 2]>,
    /// The boxes.
    pub labels: Vec<Label>,
}

impl LabelledImage {
    /// Whether this is the image at `path`. Labelling tools move, convert and rename images, so only their
    /// [stems](Self::stem) are compared, with or without what Label Studio and Roboflow add.
    pub fn is_for(&self, path: &str) -> bool {
        let (own, other) = (self.stem(), image_stem(path));
        let is_hex = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let from_label_studio = own.split_once('-').filter(|(start, _)| start.len() == 8 && is_hex(start));
        // `1000.5.jpg` becomes `1000-5_jpg.rf.HASH.jpg`.
        let from_roboflow = own.split_once(".rf.").and_then(|(name, _)| name.rsplit_once('_'));
        own == other
            || from_label_studio.is_some_and(|(_, name)| name == other)
            || from_roboflow.is_some_and(|(name, _)| name.split(['.', '_', '-']).eq(other.split(['.', '_', '-'])))
    }

    /// The name between the last folder and the extension.
    pub fn stem(&self) -> &str {
        image_stem(&self.name)
    }

    pub(super) fn check_size(&self, image: &ColourImage) -> Result<(), TeachError> {
        let actual = [image.width(), image.height()];
        match self.size_px {
            Some(labelled) if labelled != actual => {
                Err(TeachError::ImageSize { image: self.name.clone(), labelled, actual })
            }
            _ => Ok(()),
        }
    }
}

/// What lies between the last folder and the extension. A stamp's decimals aren't an extension.
pub(crate) fn image_stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).trim();
    name.rsplit_once('.')
        .filter(|(_, extension)| extension.starts_with(char::is_alphabetic))
        .map_or(name, |(stem, _)| stem)
}

/// Text with its accents composed, and single spaces for its gaps: a display breaks lines where it needs to.
pub(crate) fn one_line(typed: &str) -> String {
    Vec::from_iter(typed.split_whitespace()).join(" ").nfc().collect()
}

/// The classes that have a box, sorted. Those that differ only in letter case are one.
pub(super) fn class_names(images: &[LabelledImage]) -> Result<Vec<String>, TeachError> {
    let names: BTreeMap<_, _> =
        images.iter().flat_map(|image| &image.labels).map(|label| (label.class.to_lowercase(), &label.class)).collect();
    match names.len() {
        0 => Err(TeachError::NoLabels),
        1..=MAX_CLASSES => Ok(names.into_values().cloned().collect()),
        count => Err(TeachError::TooManyClasses(count)),
    }
}

pub(super) fn is_same_class(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// The index of `name` in `classes`, to which it is added if need be.
pub(super) fn class_index(classes: &mut Vec<String>, name: &str) -> usize {
    classes.iter().position(|known| is_same_class(known, name)).unwrap_or_else(|| {
        classes.push(name.to_owned());
        classes.len() - 1
    })
}

/// The images worth keeping in memory: an even sample, and any that a part needs for two views.
/// A tool that interpolates boxes labels every frame.
pub(super) fn sample(images: &[LabelledImage]) -> Vec<&LabelledImage> {
    const PLENTY: usize = 24;
    let boxed: Vec<_> = images.iter().filter(|image| !image.labels.is_empty()).collect();
    let (stride, mut views) = (boxed.len().div_ceil(PLENTY), BTreeMap::new());
    let (even, rest): (Vec<_>, Vec<_>) = boxed.into_iter().enumerate().partition(|(number, _)| number % stride == 0);
    let mut count_views = |image: &LabelledImage| {
        let counts = image
            .labels
            .iter()
            .filter_map(|label| label.part.clone())
            .map(|part| *views.entry(part).and_modify(|count| *count += 1).or_insert(1));
        counts.min().unwrap_or(usize::MAX)
    };
    let kept = even.into_iter().chain(rest).filter(|(number, image)| count_views(image) <= 2 || number % stride == 0);
    kept.map(|(_, image)| image).collect()
}
