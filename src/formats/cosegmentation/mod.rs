//! What `cosegment` writes: a picture of class numbers for each frame, proposed labels for each clip, `classes.json`
//! and a contact sheet.

mod sheet;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde_json::json;

use super::error::quoted;
use super::picture::encode_depth;
use super::{Error, write_atomically, write_labels};
use crate::cosegment::{Classes, Instance, Picture, Segmentation};
use crate::image::{DepthImage, Image};
use crate::teach::{Label, LabelledImage};

const CLASSES_VERSION: u32 = 1;
/// So many frames of a clip are shown. Every second one is proposed as labels, since someone must check each.
const VIEWS: usize = 6;
/// The shares of a frame that a proposed part may cover: above half a superpixel, and below a machine's whole front.
const PART_SHARES: std::ops::Range<f64> = 0.0006..0.4;

/// One class, over all clips.
#[derive(Clone, Debug, Serialize)]
pub struct ClassSummary {
    /// Its value in the class images, from one.
    pub number: usize,
    /// Whether it stands out from the background, and so is proposed as a kind of part.
    pub is_thing: bool,
    /// The share of it that stands out.
    pub saliency: f64,
    /// The share of each clip's pixels that it covers.
    pub shares: Vec<f64>,
}

impl ClassSummary {
    /// A clip with less of a class has only stray superpixels of it.
    const MIN_SHARE: f64 = 0.001;

    /// The indices of the clips that show it.
    pub fn clips(&self) -> impl Iterator<Item = usize> {
        (0..self.shares.len()).filter(|&clip| self.shares[clip] >= Self::MIN_SHARE)
    }
}

/// A frame that is kept for the contact sheet.
struct View {
    name: String,
    picture: Picture,
    found: Segmentation,
}

struct Clip {
    name: String,
    /// Where its classes begin among all.
    first_class: usize,
    expected_frames: usize,
    stems: HashSet<OsString>,
    /// For each of its classes, the sum over the frames of the share covered.
    covered: Vec<f64>,
    views: Vec<View>,
}

/// A folder of results that is being written.
pub struct CosegmentationWriter {
    folder: PathBuf,
    classes: Vec<ClassSummary>,
    /// Where the latest classes begin.
    first_class: usize,
    clips: Vec<Clip>,
}

impl CosegmentationWriter {
    /// Writes nothing yet.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), classes: Vec::new(), first_class: 0, clips: Vec::new() }
    }

    /// Sets the classes of the clips that follow. They are numbered after any earlier ones.
    pub fn begin_classes(&mut self, classes: &Classes) {
        self.first_class = self.classes.len();
        self.classes.extend(classes.saliencies().iter().enumerate().map(|(class, &saliency)| ClassSummary {
            number: self.first_class + class + 1,
            is_thing: classes.is_thing(class),
            saliency,
            shares: Vec::new(),
        }));
    }

    /// Begins the folder `name`, for a clip of about `expected_frames` frames.
    pub fn begin_clip(&mut self, name: &str, expected_frames: usize) {
        self.clips.push(Clip {
            name: name.into(),
            first_class: self.first_class,
            expected_frames: expected_frames.max(1),
            stems: HashSet::new(),
            covered: vec![0.0; self.classes.len() - self.first_class],
            views: Vec::new(),
        });
    }

    /// Writes the class image of the clip's next frame, which a label file would call `name`.
    pub fn add(&mut self, name: String, picture: Picture, found: Segmentation) -> Result<(), Error> {
        let clip = self.clips.last_mut().ok_or_else(|| Error::new(&self.folder, "no clip was begun"))?;
        let (stem, frame) = (Path::new(&name).file_stem().unwrap_or_default(), clip.stems.len());
        let path = self.folder.join(&clip.name).join(stem).with_added_extension("png");
        if !clip.stems.insert(stem.into()) {
            return Err(Error::new(
                &path,
                format_args!("is wanted for {} and an earlier frame; rename one", quoted(&name)),
            ));
        }
        let classes = found.full_size();
        let mut units = Image::new(classes.width(), classes.height());
        let mut counts = vec![0usize; clip.covered.len()];
        for (number, &class) in units.pixels_mut().iter_mut().zip(classes.pixels()) {
            *number = (clip.first_class + 1) as u16 + u16::from(class);
            counts[usize::from(class)] += 1;
        }
        let area = classes.pixels().len() as f64;
        clip.covered.iter_mut().zip(counts).for_each(|(covered, count)| *covered += count as f64 / area);
        // The middle frame of each of the clip's equal parts.
        if (0..VIEWS).any(|view| (2 * view + 1) * clip.expected_frames / (2 * VIEWS) == frame) {
            clip.views.push(View { name, picture, found });
        }
        let png = encode_depth(&DepthImage { units, metres_per_unit: 1.0 }, 1.0);
        write_atomically(&path, &png.map_err(|cause| Error::writing(&path, cause))?)
    }

    /// Writes each clip's `proposed-labels.json`, `classes.json` and `index.html`.
    pub fn finish(mut self) -> Result<Vec<ClassSummary>, Error> {
        for (index, class) in self.classes.iter_mut().enumerate() {
            let share = |clip: &Clip| {
                Some(clip.covered.get(index.checked_sub(clip.first_class)?)? / clip.stems.len().max(1) as f64)
            };
            class.shares = self.clips.iter().map(|clip| share(clip).unwrap_or(0.0)).collect();
        }
        self.clips.iter().try_for_each(|clip| self.propose(clip))?;
        let clips =
            Vec::from_iter(self.clips.iter().map(|clip| json!({"name": clip.name, "frames": clip.stems.len()})));
        let listing = json!({"version": CLASSES_VERSION, "clips": clips, "classes": self.classes});
        write_atomically(&self.folder.join("classes.json"), format!("{listing:#}\n").as_bytes())?;
        let path = self.folder.join("index.html");
        let page = sheet::page(&self.classes, &self.clips).map_err(|cause| Error::writing(&path, cause))?;
        write_atomically(&path, page.as_bytes())?;
        Ok(self.classes)
    }

    fn propose(&self, clip: &Clip) -> Result<(), Error> {
        let label = |instance: Instance| {
            let class = &self.classes[clip.first_class + instance.class];
            let label = Label { class: format!("class-{}", class.number), part: None, rect: instance.rect };
            (class.is_thing && PART_SHARES.contains(&instance.share)).then_some(label)
        };
        let labelled = |View { name, found, .. }: &View| LabelledImage {
            name: name.clone(),
            size_px: Some(found.frame_px()),
            labels: found.instances().into_iter().filter_map(label).collect(),
        };
        let images = Vec::from_iter(clip.views.iter().step_by(2).map(labelled).filter(|it| !it.labels.is_empty()));
        let path = self.folder.join(&clip.name).join("proposed-labels.json");
        if !images.is_empty() {
            return write_labels(&path, &images);
        }
        // An earlier run's proposals would name classes that are gone.
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::writing(&path, cause)),
            _ => Ok(()),
        }
    }
}
