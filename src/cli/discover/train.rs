//! `partsight train-discovery`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValue;

use super::RangeArgs;
use crate::cli::paths::ensure_not_an_input;
use crate::cli::terminal::{progress_bar, say};
use crate::discover::{Feature, Rays, Scene, Trainer};
use crate::formats::{self, Stills};
use crate::sensor::Frame;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of stills with labels/, in which each object's pixels have its number
    stills: PathBuf,
    /// The model to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Compare regions by these alone, to measure what each is worth [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    features: Vec<Feature>,
    #[command(flatten)]
    range: RangeArgs,
}

impl clap::ValueEnum for Feature {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::BoxSize => "box-size",
            Self::SpinImage => "spin-image",
            Self::Gradients => "gradients",
            Self::MeanColour => "mean-colour",
            Self::ShapeDistribution => "shape-distribution",
            Self::ColourHistogram => "colour-histogram",
            Self::LogSize => "log-size",
            Self::Proportions => "proportions",
            Self::Hue => "hue",
            Self::Saturation => "saturation",
            Self::Brightness => "brightness",
            Self::Tint => "tint",
            Self::Contrast => "contrast",
        }))
    }
}

pub fn run(args: Args) -> Result<()> {
    ensure_not_an_input(&args.out, [&*args.stills])?;
    let (stills, folder) = (Stills::open(&args.stills)?, args.stills.display());
    let (rays, mut frame, mut trainer) = (Rays::of(stills.camera()), Frame::default(), Trainer::new(args.range.metres));
    for photo in progress_bar("Describing objects", Some(stills.photos().len())).wrap_iter(stills.photos().iter()) {
        let labels = stills.read_numbers(photo, "labels")?;
        let labels = labels.with_context(|| {
            format!("{folder}: has no labels/; give each still a PNG there with its objects' numbers")
        })?;
        stills.read(photo, &mut frame)?;
        trainer.add(&Scene::new(&frame.colour, &frame.depth, &rays).context("the pictures differ in size")?, &labels);
    }
    let features = if args.features.is_empty() { &Feature::ALL } else { &args.features[..] };
    let bytes = trainer.finish(features).with_context(|| folder.to_string())?.to_bytes();
    formats::write_atomically(&args.out, &bytes)?;
    say(format_args!(
        "Wrote {} ({} kB) from {} stills.",
        args.out.display(),
        bytes.len() / 1000,
        stills.photos().len()
    ));
    Ok(())
}
