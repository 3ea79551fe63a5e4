//! `partsight teach`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::inputs::{CameraArgs, SensorArgs, SourceArgs};
use super::paths::ensure_not_an_input;
use super::terminal::{say, teaching_progress};
use crate::formats::{self, AtomicFile};
use crate::image::ColourImage;
use crate::teach::{self, LabelledImage, Material, Settings, TeachError, WalkRound};

/// Each keeps up to 128 frames in memory.
const MAX_SOURCES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Boxes on a few frames: COCO with each part's name in `attributes.part`, or a YOLO folder or zip
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// The parts' positions, as CSV, pick-and-place or glTF; without them, the labelled parts make the layout
    #[arg(long, value_name = "FILE")]
    layout: Option<PathBuf>,
    /// A further walk-round, which needs no labels, or a folder of photos with theirs. May be repeated
    #[arg(long, value_name = "SOURCE[,LABELS]", value_parser = further_source)]
    also: Vec<(PathBuf, Option<PathBuf>)>,
    /// The pack to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How long the detector trains, as a multiple of the default
    #[arg(long, default_value_t = 1.0, value_name = "FACTOR")]
    effort: f64,
    #[command(flatten)]
    sensors: SensorArgs,
}

fn further_source(typed: &str) -> Result<(PathBuf, Option<PathBuf>)> {
    let pair = typed.split_once(',').filter(|_| !Path::new(typed).exists());
    Ok(pair.map_or_else(|| (typed.into(), None), |(source, labels)| (source.into(), Some(labels.into()))))
}

pub fn run(args: Args) -> Result<()> {
    ensure!((0.01..=100.0).contains(&args.effort), "--effort is {}; it must be from 0.01 to 100", args.effort);
    ensure!(args.also.len() < MAX_SOURCES, "there are more than {MAX_SOURCES} sources; keep the most different ones");
    let further =
        args.also.into_iter().map(|(source, labels)| (SourceArgs { source, camera: CameraArgs::default() }, labels));
    let inputs = Vec::from_iter([(args.source, Some(args.labels.clone()))].into_iter().chain(further));
    let paths = inputs.iter().flat_map(|(source, labels)| labels.iter().chain([&source.source]));
    ensure_not_an_input(&args.out, paths.chain(&args.layout).map(PathBuf::as_path))?;

    let (mut recordings, mut photos) = (Vec::new(), Vec::new());
    for (source, labels_path) in &inputs {
        let labels = labels_path.as_deref().map(|path| read_labels(path, source)).transpose()?.unwrap_or_default();
        let folder = source.source.display();
        match source.photos()? {
            Some(paths) => {
                let labels_path = labels_path
                    .as_deref()
                    .with_context(|| format!("{folder}: photos need labels; write --also {folder},LABELS"))?;
                photos.extend(load_photos(labels, &paths, labels_path, &source.source)?);
            }
            None => recordings.push((source.open_recorded()?, labels, labels_path.as_ref().unwrap_or(&source.source))),
        }
    }
    let layout = args.layout.as_deref().map(formats::read_layout).transpose()?;
    ensure!(
        layout.is_none() || !recordings.is_empty(),
        "{}: a layout needs a walk-round, and this folder has no rgb.txt; leave out --layout to teach only a detector",
        inputs[0].0.source.display()
    );
    // A bad path shows now, and an interrupted run leaves no draft behind.
    drop(AtomicFile::create(&args.out)?);

    let settings = Settings { tracking: args.sensors.tracking(), effort: args.effort, ..Settings::default() };
    let walks = recordings.iter_mut().map(|(source, labels, _)| WalkRound { source: source.as_mut(), labels });
    let material = Material { walks: walks.collect(), photos, layout: layout.as_ref() };
    let (pack, report) =
        teach::teach(material, settings, &mut teaching_progress()).map_err(|error| match (error, &args.layout) {
            (error @ TeachError::Source(_), _) => anyhow::Error::from(error),
            (TeachError::FurtherWalk { index, cause }, _) => formats::Error::new(recordings[index].2, cause).into(),
            (error @ TeachError::LayoutMismatch { .. }, Some(layout)) => formats::Error::new(layout, error).into(),
            (error, _) => formats::Error::new(&args.labels, error).into(),
        })?;
    formats::write_atomically(&args.out, &pack.to_bytes())?;
    say(format_args!("{report}\nWrote {}", args.out.display()));
    if !pack.model.parts.is_empty() {
        say(format_args!("Before anyone relies on it, run: partsight check {} SECOND-WALK", args.out.display()));
    }
    Ok(())
}

/// YOLO's boxes are shares of their image, whose size only the source knows.
fn read_labels(path: &Path, source: &SourceArgs) -> Result<Vec<LabelledImage>> {
    let (photos, mut frame_size_px, mut colour) = (source.photos()?, None, ColourImage::default());
    formats::read_labels_for(path, |image| match (&photos, frame_size_px) {
        (Some(paths), _) => {
            formats::read_colour(find_photo(image, paths, path, &source.source)?, &mut colour)?;
            Ok([colour.width(), colour.height()])
        }
        (None, Some(size_px)) => Ok(size_px),
        (None, None) => {
            let recording = source.open_recorded()?;
            Ok(*frame_size_px.insert([recording.camera().width(), recording.camera().height()]))
        }
    })
}

fn find_photo<'a>(image: &LabelledImage, paths: &'a [PathBuf], labels: &Path, folder: &Path) -> Result<&'a PathBuf> {
    paths.iter().find(|path| image.is_for(&path.to_string_lossy())).with_context(|| {
        let (labels, folder) = (labels.display(), folder.display());
        format!("{labels}: {:?} is not in {folder}; are the labels for another folder?", image.name)
    })
}

fn load_photos(
    labels: Vec<LabelledImage>,
    paths: &[PathBuf],
    labels_path: &Path,
    folder: &Path,
) -> Result<Vec<(LabelledImage, ColourImage)>> {
    let load = |image: LabelledImage| {
        let mut colour = ColourImage::default();
        formats::read_colour(find_photo(&image, paths, labels_path, folder)?, &mut colour)?;
        Ok((image, colour))
    };
    // An image without boxes was most likely never labelled, and its parts would be learned as background.
    labels.into_iter().filter(|image| !image.labels.is_empty()).map(load).collect()
}
