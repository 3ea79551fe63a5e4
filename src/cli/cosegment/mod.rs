//! `partsight cosegment`.

mod clip;
mod names;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;

use self::clip::Clip;
use super::inputs::{CameraArgs, SourceArgs};
use super::terminal::{progress_bar, say};
use crate::cosegment::{Classes, Plan, Shot};
use crate::formats::{ClassSummary, CosegmentationWriter};

/// Each clip keeps at least one shot in memory.
const MAX_CLIPS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// Folders of frames, recordings or cameras
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<PathBuf>,
    /// The folder for the class images, the proposed labels, classes.json and index.html
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// From 1 to 10: more gives more classes, and tells smaller parts apart
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=10))]
    detail: u8,
    /// Give each clip classes of its own, to see what sharing them adds
    #[arg(long)]
    alone: bool,
    /// The sampler's seed: the same one gives the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Frames to film with each live camera, which are kept in FOLDER/CLIP/frames
    #[arg(long, value_name = "N", default_value_t = 150, value_parser = clap::value_parser!(u16).range(1..))]
    live_frames: u16,
    #[command(flatten)]
    camera: CameraArgs,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.clips.len() <= MAX_CLIPS, "{} clips are over the limit of {MAX_CLIPS}; name fewer", args.clips.len());
    ensure!(!args.out.is_file(), "{}: this is a file; --out needs a folder", args.out.display());
    let open = |(path, name): (&PathBuf, String)| {
        let (source, folder) = (SourceArgs { source: path.clone(), camera: args.camera.clone() }, args.out.join(&name));
        Clip::open(name, source, &folder, args.live_frames.into())
    };
    let names = names::folders(&args.clips, &args.out)?;
    let clips = args.clips.iter().zip(names).map(open).collect::<Result<Vec<_>>>()?;
    let mut out = CosegmentationWriter::new(&args.out);
    for group in clips.chunks(if args.alone { 1 } else { clips.len() }) {
        let samples = sample(group)?;
        let bar = progress_bar("Finding the classes", Some(100));
        let shots = samples.iter().flat_map(BTreeMap::values);
        let progress = move |share: f64| bar.set_position((100.0 * share) as u64);
        let classes = Classes::learn(shots, args.detail.into(), &mut Pcg32::seed_from_u64(args.seed), progress);
        segment(group, samples, &classes, &mut out)?;
    }
    say(table(&out.finish()?, &clips));
    say(format_args!("Contact sheet: {}", args.out.join("index.html").display()));
    Ok(())
}

/// The shots of each clip that the classes are learnt from, by their places in it.
fn sample(group: &[Clip]) -> Result<Vec<BTreeMap<usize, Shot>>> {
    let bar = progress_bar("Sampling the clips", Some(group.iter().map(|clip| clip.frames).sum()));
    let sample = |clip: &Clip| {
        let (plan, mut reader, mut shots) = (Plan::new(clip.frames, group.len()), clip.reader()?, BTreeMap::new());
        for shot in 0..plan.shots() {
            if plan.is_sampled(shot) {
                shots.insert(shot, Shot::new(&reader.take(plan.length(shot))?.1));
            } else {
                reader.skip(plan.length(shot))?;
            }
            bar.inc(plan.length(shot) as u64);
        }
        Ok(shots)
    };
    group.iter().map(sample).collect()
}

/// Writes every frame's classes, a shot at a time.
fn segment(
    group: &[Clip],
    samples: Vec<BTreeMap<usize, Shot>>,
    classes: &Classes,
    out: &mut CosegmentationWriter,
) -> Result<()> {
    let bar = progress_bar("Segmenting", Some(group.iter().map(|clip| clip.frames).sum()));
    out.begin_classes(classes);
    for (clip, mut shots) in group.iter().zip(samples) {
        let (plan, mut reader) = (Plan::new(clip.frames, group.len()), clip.reader()?);
        out.begin_clip(&clip.name, clip.frames);
        for shot in 0.. {
            let (names, pictures) = reader.take(plan.length(shot))?;
            if pictures.is_empty() {
                break;
            }
            let found = classes.segment(&shots.remove(&shot).unwrap_or_else(|| Shot::new(&pictures)));
            let is_same = found.iter().map(|it| it.frame_px()).eq(pictures.iter().map(|it| it.frame_px()));
            ensure!(is_same, "{} changed while it was read; run again", clip.name);
            for ((name, picture), found) in names.into_iter().zip(pictures).zip(found) {
                out.add(name, picture, found)?;
                bar.inc(1);
            }
        }
    }
    Ok(())
}

fn table(classes: &[ClassSummary], clips: &[Clip]) -> String {
    let row = |class: &ClassSummary| {
        let kind = if class.is_thing { "thing" } else { "background" };
        let places =
            Vec::from_iter(class.clips().map(|n| format!("{} {:.1}%", clips[n].name, 100.0 * class.shares[n])));
        format!(
            "\n{:>5}  {kind:10}  {}",
            class.number,
            if places.is_empty() { "traces".into() } else { places.join(", ") }
        )
    };
    format!("Class  Kind        Covers{}", String::from_iter(classes.iter().map(row)))
}
