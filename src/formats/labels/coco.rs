//! COCO labels, with each part's identity in `attributes.part`, as CVAT exports it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::Path;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::MAX_BOXES;
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::decode_text;
use crate::formats::json::AtMost;
use crate::formats::name::clean_name;
use crate::image::Rect;
use crate::teach::{Label, LabelledImage};

/// Tools list every frame of a video, and this is over an hour's.
const MAX_IMAGES: usize = 200_000;
const MAX_CATEGORIES: usize = 10_000;

#[derive(Deserialize)]
#[serde(expecting = "COCO labels: an object with `images`, `categories` and `annotations`")]
struct Coco {
    images: AtMost<CocoImage, MAX_IMAGES>,
    categories: AtMost<Category, MAX_CATEGORIES>,
    annotations: AtMost<Annotation, MAX_BOXES>,
}

#[derive(Deserialize)]
struct CocoImage {
    id: Text,
    file_name: String,
    width: Option<Number>,
    height: Option<Number>,
}

#[derive(Deserialize)]
struct Category {
    id: Text,
    name: Text,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Text,
    category_id: Text,
    bbox: [Number; 4],
    attributes: Option<Attributes>,
}

#[derive(Default, Deserialize)]
struct Attributes {
    #[serde(alias = "Part", alias = "PART")]
    part: Option<Text>,
    /// In degrees about the box's centre.
    rotation: Option<Number>,
}

/// A name or an id, which some tools write as a number.
#[derive(PartialEq, Eq, Hash)]
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or a number")
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(Text(text.trim().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Text, E> {
        Ok(Text(number.to_string()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Text, E> {
        Ok(Text(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Text, E> {
        Ok(Text(format!("{number:?}").trim_end_matches(".0").into()))
    }
}

/// A finite number, which some converters write as text.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Text")]
struct Number(f64);

impl TryFrom<Text> for Number {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.map(Self).ok_or_else(|| format!("expected a number, not {}", quoted(&text)))
    }
}

/// Reads the images that have boxes. Tools list a video's unlabelled frames too, and those are left out.
pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<LabelledImage>, Error> {
    let coco: Coco = serde_json::from_str(&decode_text(path, bytes)?)
        .map_err(|cause| Error::new(path, format_args!("{cause}; export the labels as COCO JSON")))?;
    labelled_images(coco).map_err(|problem| Error::new(path, problem))
}

fn labelled_images(coco: Coco) -> Result<Vec<LabelledImage>, String> {
    let image_by_id = index_by_id("images", coco.images.iter().map(|image| &image.id))?;
    let category_by_id = index_by_id("categories", coco.categories.iter().map(|category| &category.id))?;
    let mut images: Vec<LabelledImage> = coco.images.iter().map(unlabelled).collect();
    let mut named = HashSet::new();
    for (index, annotation) in coco.annotations.0.into_iter().enumerate() {
        let place = format!("annotation number {}", index + 1);
        let find = |by_id: &HashMap<&Text, usize>, id: &Text, list: &str| {
            let unknown = || format!("{place}: no entry of `{list}` has the id {}; export again", quoted(&id.0));
            by_id.get(id).copied().ok_or_else(unknown)
        };
        let image = find(&image_by_id, &annotation.image_id, "images")?;
        let class = &coco.categories[find(&category_by_id, &annotation.category_id, "categories")?].name.0;
        let at_place = |problem| format!("{place}, on {}: {problem}", quoted(&images[image].name));
        let label = label(annotation, class).map_err(at_place)?;
        if let Some(part) = label.part.as_ref().filter(|&part| !named.insert((image, part.clone()))) {
            return Err(at_place(format!("two boxes are named {}; rename one of them", quoted(part))));
        }
        images[image].labels.push(label);
    }
    images.retain(|image| !image.labels.is_empty());
    Ok(images)
}

fn index_by_id<'a>(list: &str, ids: impl Iterator<Item = &'a Text>) -> Result<HashMap<&'a Text, usize>, String> {
    let mut by_id = HashMap::new();
    match ids.enumerate().find(|&(index, id)| by_id.insert(id, index).is_some()) {
        Some((_, id)) => Err(format!("two entries of `{list}` have the id {}; give each its own", quoted(&id.0))),
        None => Ok(by_id),
    }
}

fn unlabelled(image: &CocoImage) -> LabelledImage {
    let size_px = image.width.zip(image.height).map(|(width, height)| [width.0 as usize, height.0 as usize]);
    let name = image.file_name.trim().replace('\\', "/");
    LabelledImage { name, size_px: size_px.filter(|size| !size.contains(&0)), labels: Vec::new() }
}

fn label(annotation: Annotation, class: &str) -> Result<Label, String> {
    let (bbox, attributes) = (annotation.bbox.map(|number| number.0), annotation.attributes.unwrap_or_default());
    let mut rect = Rect::from(bbox);
    let farthest_px = bbox.map(f64::abs).into_iter().fold(0.0, f64::max);
    // Shares of the image, as YOLO has them, would pass for boxes under a pixel.
    if rect.width.min(rect.height) <= 0.0 || !(1.0..1e6).contains(&farthest_px) {
        return Err(format!("the box is {bbox:?}; it must be x, y, width and height in pixels, and not empty"));
    }
    if let Some(Number(degrees)) = attributes.rotation.filter(|degrees| degrees.0 != 0.0) {
        let (sin, cos) = (degrees.to_radians().sin().abs(), degrees.to_radians().cos().abs());
        rect = Rect::around(rect.centre(), rect.width * cos + rect.height * sin, rect.width * sin + rect.height * cos);
    }
    let part = attributes.part.filter(|part| !part.0.is_empty()).map(|part| clean_name(&part.0));
    Ok(Label {
        class: clean_name(class).map_err(|problem| format!("the class {problem}"))?,
        part: part.transpose().map_err(|problem| format!("the part's name {problem}"))?,
        rect,
    })
}

/// The bytes of a COCO file that CVAT imports.
pub fn labels_as_coco(images: &[LabelledImage]) -> Vec<u8> {
    let labels = || images.iter().zip(1..).flat_map(|(image, id)| image.labels.iter().map(move |label| (label, id)));
    let classes = Vec::from_iter(labels().map(|(label, _)| &label.class).collect::<BTreeSet<_>>());
    let image = |(image, id): (&LabelledImage, usize)| {
        let [width, height] = image.size_px.unwrap_or_default();
        json!({"id": id, "file_name": image.name, "width": width, "height": height})
    };
    let annotation = |((label, image_id), id): ((&Label, usize), usize)| {
        json!({
            "id": id,
            "image_id": image_id,
            "category_id": classes.partition_point(|&class| class <= &label.class),
            "bbox": label.rect,
            "area": label.rect.area(),
            "segmentation": [],
            "iscrowd": 0,
            "attributes": {"part": label.part.as_deref().unwrap_or_default()},
        })
    };
    let coco = json!({
        "info": {},
        "licenses": [],
        "images": Vec::from_iter(images.iter().zip(1..).map(image)),
        "categories": Vec::from_iter(classes.iter().zip(1..).map(|(name, id)| json!({"id": id, "name": name}))),
        "annotations": Vec::from_iter(labels().zip(1..).map(annotation)),
    });
    format!("{coco:#}\n").into_bytes()
}
