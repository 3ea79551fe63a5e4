//! YOLO labels: a list of classes, and for each image a text file of boxes in shares of its size.
//!
//! YOLO has no place for a part's name, so the names travel in a COCO file beside the rest. They are matched by where
//! a box is, not by its line: tools sort, add and delete lines, and a name must never slip to a neighbour.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::bundle::{Bundle, TextFile, zip};
use super::{MAX_BOXES, coco};
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::decode_text;
use crate::formats::name::clean_name;
use crate::formats::yaml::Settings;
use crate::image::Rect;
use crate::teach::{Label, LabelledImage};

const NAMES_FILE: &str = "part-names.json";
/// The text files of a dataset that hold no boxes.
const OTHER_FILES: [&str; 9] =
    ["classes", "train", "val", "valid", "validation", "test", "default", "readme", "license"];
/// Of a box with the one that had the name. Only a box that was nudged gets this far, never its neighbour.
const MIN_OVERLAP: f64 = 0.7;
/// More parts than one picture can show.
const MAX_BOXES_IN_IMAGE: usize = 1000;
/// YOLO's own are a few hundred at most.
const MAX_CLASSES: usize = 10_000;
/// An outline traced pixel by pixel fits.
const MAX_NUMBERS_IN_LINE: usize = 1_000_000;

/// What a dataset says of all its labels.
pub(super) struct Classes {
    names: Vec<String>,
    /// Whether the numbers after a box are keypoints, rather than all being an outline's corners.
    has_keypoints: bool,
}

impl Classes {
    /// From Ultralytics' `data.yaml`, Darknet's `obj.names` or LabelImg's `classes.txt`.
    pub fn find(bundle: &Bundle) -> Result<Option<Self>, Error> {
        let has_names =
            |file: &&TextFile| decode_text(&file.path, &file.bytes).is_ok_and(|text| text.contains("names:"));
        if let Some(file) = bundle.ending_in(&["yaml", "yml"]).find(has_names) {
            let settings = Settings::parse(&file.path, &decode_text(&file.path, &file.bytes)?)?;
            if settings.has("names") {
                let mut names = Vec::from_iter(settings.values("names")?.iter().take(MAX_CLASSES).cloned());
                while settings.has(&format!("names.{}", names.len())) {
                    names.push(settings.values(&format!("names.{}", names.len()))?.join(" "));
                }
                return Ok(Some(Self { names, has_keypoints: settings.has("kpt_shape") }));
            }
        }
        let listed = bundle.ending_in(&["txt"]).filter(|file| file.is_called("classes.txt"));
        let Some(file) = bundle.ending_in(&["names"]).chain(listed).next() else { return Ok(None) };
        let names = decode_text(&file.path, &file.bytes)?.lines().take(MAX_CLASSES).map(String::from).collect();
        Ok(Some(Self { names, has_keypoints: false }))
    }

    /// A line's label, with its box in shares of the image.
    fn label(&self, line: &str) -> Result<Label, String> {
        let malformed = || format!("{} isn't a class's number and a box's centre and size, from 0 to 1", quoted(line));
        let number = |word: &str| word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        let numbers: Option<Vec<f64>> = line.split_whitespace().take(MAX_NUMBERS_IN_LINE).map(number).collect();
        let (class, rect) = match *numbers.ok_or_else(malformed)? {
            // A sixth number is a score or a track.
            [class, x, y, width, height, ref rest @ ..] if rest.len() < 2 || self.has_keypoints => {
                (class, Rect { x: x - width / 2.0, y: y - height / 2.0, width, height })
            }
            [class, ref corners @ ..] if corners.len() >= 6 => (class, around(corners.as_chunks().0)),
            _ => return Err(malformed()),
        };
        let shares = [rect.x + rect.width / 2.0, rect.y + rect.height / 2.0, rect.width, rect.height];
        if rect.width.min(rect.height) <= 0.0 || shares.iter().any(|share| !(-0.5..=1.5).contains(share)) {
            return Err(malformed());
        }
        let name = self.names.get(class as usize).filter(|_| class >= 0.0 && class.fract() == 0.0);
        let name = name.ok_or_else(|| format!("the list of classes has no number {class}; export again"))?;
        Ok(Label { class: clean_name(name).map_err(|problem| format!("the class {problem}"))?, part: None, rect })
    }
}

pub(super) fn parse<E: From<Error>>(
    bundle: &Bundle,
    classes: &Classes,
    mut size_px_of: impl FnMut(&LabelledImage) -> Result<[usize; 2], E>,
) -> Result<Vec<LabelledImage>, E> {
    let names_file = bundle.ending_in(&["json"]).find(|file| file.is_called(NAMES_FILE));
    let named = names_file.map(|file| coco::parse(&file.path, &file.bytes)).transpose()?.unwrap_or_default();
    let named: HashMap<&str, &LabelledImage> = named.iter().map(|image| (image.stem(), image)).collect();
    let (mut images, mut stems, mut count) = (Vec::new(), HashSet::new(), 0);
    for file in bundle.ending_in(&["txt"]) {
        let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
        if OTHER_FILES.contains(&stem.to_lowercase().split('.').next().unwrap_or_default()) {
            continue;
        }
        let labels = parse_file(file, classes)?;
        count += labels.len();
        if count > MAX_BOXES {
            return Err(Error::new(&file.path, format_args!("passes the limit of {MAX_BOXES} boxes in all")).into());
        }
        if labels.is_empty() {
            continue;
        }
        if !stems.insert(stem.clone()) {
            return Err(Error::new(&file.path, "another folder has a file of this name; keep one of them").into());
        }
        let before = named.get(&*stem);
        let name = before.map_or_else(|| format!("{stem}.jpg"), |before| before.name.clone());
        let mut image = LabelledImage { name, size_px: None, labels };
        let size_px = *image.size_px.insert(size_px_of(&image)?);
        image.labels.iter_mut().for_each(|label| label.rect = stretched(label.rect, [1; 2], size_px));
        before.iter().for_each(|before| restore_names(&mut image.labels, size_px, before));
        images.push(image);
    }
    Ok(images)
}

fn parse_file(file: &TextFile, classes: &Classes) -> Result<Vec<Label>, Error> {
    let (text, mut labels) = (decode_text(&file.path, &file.bytes)?, Vec::new());
    let lines = text.lines().zip(1..).flat_map(|(line, number)| line.split('\r').map(move |it| (it.trim(), number)));
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let on_line = |problem| Error::on_line(&file.path, number, problem);
        if labels.len() == MAX_BOXES_IN_IMAGE {
            return Err(on_line(format!("an image holds at most {MAX_BOXES_IN_IMAGE} boxes")));
        }
        labels.push(classes.label(line).map_err(on_line)?);
    }
    Ok(labels)
}

/// Gives each name to the box that is where its own was, if there is just one and no other name claims it.
fn restore_names(labels: &mut [Label], size_px: [usize; 2], before: &LabelledImage) {
    let mut claims = vec![Vec::new(); labels.len()];
    for old in before.labels.iter().filter(|old| old.part.is_some()).take(MAX_BOXES_IN_IMAGE) {
        let rect = stretched(old.rect, before.size_px.unwrap_or(size_px), size_px);
        let mut same = (0..labels.len()).filter(|&index| labels[index].rect.overlap(&rect) >= MIN_OVERLAP);
        if let (Some(index), None) = (same.next(), same.next()) {
            claims[index].push(&old.part);
        }
    }
    for (label, claims) in labels.iter_mut().zip(claims) {
        if let [part] = claims[..] {
            label.part.clone_from(part);
        }
    }
}

/// A zip in the layout of Ultralytics and CVAT, without the pictures. Boxes are cut to their image, whose size must
/// be stated.
pub fn labels_as_yolo(images: &[LabelledImage]) -> Result<Vec<u8>, Error> {
    let images = images.iter().map(cut_to_size).collect::<Result<Vec<_>, _>>()?;
    let labels = images.iter().flat_map(|image| &image.labels);
    let classes = Vec::from_iter(labels.map(|label| &label.class).collect::<BTreeSet<_>>());
    // A string in JSON is one in YAML too.
    let names = classes.iter().enumerate().map(|(number, name)| format!("  {number}: {}\n", serde_json::json!(name)));
    let pictures = images.iter().map(|image| format!("images/train/{}\n", file_name(&image.name)));
    let settings = format!("path: .\ntrain: train.txt\nval: train.txt\nnames:\n{}", String::from_iter(names));
    let mut files = vec![
        ("data.yaml".to_owned(), settings.into_bytes()),
        ("train.txt".to_owned(), String::from_iter(pictures).into_bytes()),
        (NAMES_FILE.to_owned(), coco::labels_as_coco(&images)),
    ];
    let mut stems = HashSet::new();
    for image in &images {
        if !stems.insert(image.stem()) {
            return Err(Error::new(Path::new(&image.name), "another image has this name, and YOLO can't hold both"));
        }
        let line = |label: &Label| {
            let Rect { x, y, width, height } = stretched(label.rect, image.size_px.unwrap_or_default(), [1; 2]);
            let class = classes.partition_point(|&class| class < &label.class);
            format!("{class} {:.6} {:.6} {width:.6} {height:.6}\n", x + width / 2.0, y + height / 2.0)
        };
        let lines = String::from_iter(image.labels.iter().map(line));
        files.push((format!("labels/train/{}.txt", image.stem()), lines.into_bytes()));
    }
    zip(&files).map_err(|cause| Error::writing(Path::new("the YOLO zip"), cause))
}

fn cut_to_size(image: &LabelledImage) -> Result<LabelledImage, Error> {
    let unsized_image = || Error::new(Path::new(&image.name), "YOLO needs the image's size, and the labels state none");
    let [width, height] = image.size_px.ok_or_else(unsized_image)?.map(|side| side as f64);
    let cut = |label: &Label| {
        let Rect { x, y, .. } = label.rect;
        let corners = [[x, y], [x + label.rect.width, y + label.rect.height]];
        let rect = around(&corners.map(|[x, y]| [x.clamp(0.0, width), y.clamp(0.0, height)]));
        (rect.width.min(rect.height) >= 1.0).then(|| Label { rect, ..label.clone() })
    };
    Ok(LabelledImage {
        name: image.name.clone(),
        size_px: image.size_px,
        labels: image.labels.iter().filter_map(cut).collect(),
    })
}

fn around(corners: &[[f64; 2]]) -> Rect {
    let [(x, right), (y, bottom)] = [0, 1].map(|axis| {
        corners.iter().fold((f64::MAX, f64::MIN), |(low, high), corner| (low.min(corner[axis]), high.max(corner[axis])))
    });
    Rect { x, y, width: right - x, height: bottom - y }
}

/// A box on an image of one size, on the same image at another.
fn stretched(rect: Rect, from: [usize; 2], to: [usize; 2]) -> Rect {
    let [across, down] = [0, 1].map(|axis| to[axis] as f64 / from[axis] as f64);
    Rect { x: rect.x * across, y: rect.y * down, width: rect.width * across, height: rect.height * down }
}

fn file_name(image: &str) -> &str {
    image.rsplit(['/', '\\']).next().unwrap_or(image)
}
