//! `partsight detect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::inputs::{SourceArgs, read_pack};
use super::paths::ensure_not_an_input;
use super::stand_in::{ClassMatch, ModelArgs, frame_name};
use super::terminal::progress_bar;
use crate::detect::{Detection, Scratch, View};
use crate::formats::{self, DetectionWriter};
use crate::sensor::Frame;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The taught machine. With --detector, only its classes are kept
    #[arg(long, value_name = "FILE", required_unless_present = "detector")]
    pack: Option<PathBuf>,
    /// The JSON file of detections to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    model: ModelArgs,
}

type Search = Box<dyn FnMut(&View, &mut Vec<Detection>) -> Result<()>>;

pub fn run(args: Args) -> Result<()> {
    let (classes, mut search) = choose_detector(args.pack.as_deref(), &args.model)?;
    let inputs = [args.pack.as_deref(), args.model.path(), Some(&args.source.source)];
    ensure_not_an_input(&args.out, inputs.into_iter().flatten())?;
    let mut out = DetectionWriter::create(&args.out)?;
    let (mut frame, mut found) = (Frame::default(), Vec::new());
    let mut detect = |name: &str, frame: &Frame, focal_px: Option<f64>| -> Result<()> {
        let view = View { colour: &frame.colour, depth: &frame.depth, focal_px, expected: None };
        search(&view, &mut found).with_context(|| format!("the model failed on {name}"))?;
        Ok(found.iter().try_for_each(|detection| out.write(name, &classes[detection.class], detection))?)
    };
    if let Some(paths) = args.source.photos()? {
        for path in progress_bar("Detecting", Some(paths.len())).wrap_iter(paths.iter()) {
            formats::read_colour(path, &mut frame.colour)?;
            detect(&path.file_name().unwrap_or_default().to_string_lossy(), &frame, None)?;
        }
    } else {
        let mut source = args.source.open_recorded()?;
        let bar = progress_bar("Detecting", source.frame_count());
        while source.read(&mut frame).map_err(|error| anyhow!(error))? {
            detect(&frame_name(source.as_ref(), &frame), &frame, Some(source.camera().focal_px()))?;
            bar.inc(1);
        }
    }
    Ok(out.finish()?)
}

/// The model if there is one, or else the pack's detector, with the names of the classes that it reports.
fn choose_detector(pack_path: Option<&Path>, model: &ModelArgs) -> Result<(Vec<String>, Search)> {
    let yolo = model.load()?.zip(model.path());
    let Some(pack_path) = pack_path else {
        let (mut yolo, _) = yolo.context("give --pack or --detector")?;
        return Ok((yolo.classes().to_vec(), Box::new(move |view, found| Ok(yolo.detect(view.colour, found)?))));
    };
    let pack = read_pack(pack_path)?;
    let classes = pack.model.classes.iter().map(|class| class.name.to_string()).collect();
    let search: Search = if let Some((mut yolo, path)) = yolo {
        let matched = ClassMatch::new(path, yolo.classes(), &pack_path.to_string_lossy(), &pack.model)?;
        Box::new(move |view, found| Ok(yolo.detect(view.colour, found).map(|()| matched.translate(found))?))
    } else {
        let mut scratch = Scratch::default();
        Box::new(move |view, found| {
            pack.detector.detect(view, &mut scratch, found);
            Ok(())
        })
    };
    Ok((classes, search))
}
