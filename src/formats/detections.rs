//! Reads detections as [`DetectionWriter`](super::DetectionWriter) writes them, whichever detector made them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::Error;
use super::error::quoted;
use super::file::{MEGABYTE, read_text};
use super::name::clean_name;
use crate::detect::Detection;
use crate::image::Rect;
use crate::teach::image_stem;

/// Some three million boxes: half an hour of fifty parts at 30 frames a second.
const MAX_BYTES: u64 = 300 * MEGABYTE;
/// Ten times what the taught detector may report.
const MAX_PER_IMAGE: usize = 10_000;
/// Above the largest public vocabulary's 1,200 or so.
const MAX_CLASSES: usize = 5_000;

#[derive(Deserialize)]
#[serde(expecting = "a detection")]
struct Entry<'a> {
    #[serde(borrow)]
    file: Cow<'a, str>,
    #[serde(borrow)]
    class: Cow<'a, str>,
    #[serde(rename = "box")]
    rect: [f64; 4],
    score: f32,
}

/// What was detected in one image.
#[derive(Clone, Debug, PartialEq)]
pub struct DetectedImage {
    /// What the file calls it.
    pub name: String,
    /// Best first. Their classes index [`Detections::classes`].
    pub found: Vec<Detection>,
}

/// A file of detections.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detections {
    /// The classes that occur in it.
    pub classes: Vec<String>,
    /// The images that have any, in the file's order.
    pub images: Vec<DetectedImage>,
    image_by_stem: HashMap<String, usize>,
}

impl Detections {
    /// The index of the image that is the frame called `name`. As with labels, folders and extensions don't count.
    pub fn image_of(&self, name: &str) -> Option<usize> {
        self.image_by_stem.get(image_stem(name)).copied()
    }

    fn add(&mut self, entry: &Entry, class: usize) -> Result<(), String> {
        let (rect, score) = (Rect::from(entry.rect), entry.score);
        let farthest_px = entry.rect.map(f64::abs).into_iter().fold(0.0, f64::max);
        // Shares of the image, as YOLO has them, would pass for boxes under a pixel.
        if rect.width.min(rect.height) <= 0.0 || !(1.0..1e6).contains(&farthest_px) {
            let numbers = entry.rect;
            return Err(format!("the box is {numbers:?}; it must be x, y, width and height in pixels, and not empty"));
        }
        if !(0.0..=1.0).contains(&score) {
            return Err(format!("the score is {score}; it must be from 0 to 1"));
        }
        let index = self.image_of(&entry.file).unwrap_or_else(|| {
            self.image_by_stem.insert(image_stem(&entry.file).into(), self.images.len());
            self.images.push(DetectedImage { name: entry.file.to_string(), found: Vec::new() });
            self.images.len() - 1
        });
        let image = &mut self.images[index];
        if image.name != entry.file {
            return Err(format!("{} would match the same frame; keep only one of the two", quoted(&image.name)));
        }
        if image.found.len() == MAX_PER_IMAGE {
            return Err(format!("the image has over {MAX_PER_IMAGE} detections; apply non-maximum suppression first"));
        }
        image.found.push(Detection { class, rect, score });
        Ok(())
    }
}

/// Reads a JSON list of `{"file", "class", "box", "score"}`, which must not be empty.
pub fn read_detections(path: &Path) -> Result<Detections, Error> {
    parse(&read_text(path, MAX_BYTES)?).map_err(|problem| Error::new(path, problem))
}

fn parse(text: &str) -> Result<Detections, String> {
    let entries: Vec<Entry> = serde_json::from_str(text).map_err(|cause| {
        let example = r#"[{"file": "1.jpg", "class": "lamp", "box": [10, 20, 30, 30], "score": 0.9}]"#;
        format!("{cause}; it must be a list like {example}, with no NaN or Infinity")
    })?;
    if entries.is_empty() {
        return Err("holds no detections; check the detector that wrote it".into());
    }
    let (mut detections, mut class_by_name) = (Detections::default(), HashMap::new());
    for (index, entry) in entries.iter().enumerate() {
        let at_place = |problem| format!("detection number {}, on {}: {problem}", index + 1, quoted(&entry.file));
        let class = *class_by_name.entry(&entry.class).or_insert(detections.classes.len());
        if class == MAX_CLASSES {
            return Err(at_place(format!("there are over {MAX_CLASSES} classes; `class` must be the kind of part")));
        } else if class == detections.classes.len() {
            let name = clean_name(&entry.class).map_err(|problem| at_place(format!("the class {problem}")))?;
            detections.classes.push(name);
        }
        detections.add(entry, class).map_err(at_place)?;
    }
    detections.images.iter_mut().for_each(|image| image.found.sort_by(|a, b| b.score.total_cmp(&a.score)));
    Ok(detections)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::teach::LabelledImage;

    const LAMP: &str = r#"{"file": "rgb/7.25.jpg", "class": "lamp", "box": [10, 20, 30, 40], "score": 0.5}"#;

    #[test]
    fn images_are_gathered_and_found_as_labelled_ones_are() {
        let elsewhere = LAMP.replace("7.25", "8");
        let better = LAMP.replace("0.5", "1, \"track\": 3").replace("lamp", " main  switch");
        let detections = parse(&format!("[{LAMP}, {elsewhere}, {better}]")).unwrap();
        assert_eq!(detections.classes, ["lamp", "main switch"]);
        let found = Vec::from_iter(detections.images[0].found.iter().map(|hit| (hit.class, hit.rect, hit.score)));
        assert_eq!(found, [(1, [10.0, 20.0, 30.0, 40.0].into(), 1.0), (0, [10.0, 20.0, 30.0, 40.0].into(), 0.5)]);
        let labelled = LabelledImage { name: "rgb/7.25.jpg".into(), size_px: None, labels: Vec::new() };
        for name in ["7.25", "C:\\frames\\7.25.PNG", "7.jpg", "7.250.jpg", "8.jpg"] {
            assert_eq!(detections.image_of(name) == Some(0), labelled.is_for(name), "{name}");
        }
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        for (sound, faulty, words) in [
            ("0.5", "NaN", ["line 2", "no NaN"]),
            ("0.5", "50", ["number 2", "from 0 to 1"]),
            ("30", "-30", ["number 2", "not empty"]),
            ("10, 20, 30, 40", "0.1, 0.2, 0.3, 0.4", ["number 2", "in pixels"]),
            ("\"lamp\"", "3", ["line 2", "expected a string"]),
            ("lamp", "", ["number 2", "class is empty"]),
            ("rgb/", "left/", ["`left/7.25.jpg`", "same frame"]),
        ] {
            let message = parse(&format!("[{LAMP},\n{}]", LAMP.replace(sound, faulty))).unwrap_err();
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
        assert!(parse("[]").unwrap_err().contains("no detections"));
    }
}
