//! `partsight discover`, and the commands and options that go with it.

pub mod findings;
pub mod live;
pub mod train;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rand_core::SeedableRng;
use rand_pcg::Pcg32;

use super::terminal::{progress_bar, say};
use crate::discover::{
    Catalogue, DEFAULT_RANGE_M, MAX_REGIONS, MAX_STILL_REGIONS, Memory, Model, Rays, Region, Relief, Scene, Sighting,
    segment,
};
use crate::formats::{self, DiscoveryWriter, Stills};
use crate::pipeline::{Pipeline, Scout, Settings};
use crate::sensor::Frame;

/// However many regions each has, they can all be numbered. A long recording's looks are spread out to fit.
const MAX_LOOKS: usize = DiscoveryWriter::MAX_REGIONS / MAX_REGIONS;

#[derive(clap::Args)]
pub struct Args {
    /// A recording with depth, or a folder of stills: rgb/, depth/, camera.yaml and perhaps mask/
    source: PathBuf,
    /// The folder for the region images, clusters.json, index.html and findings.bin
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Also recognise the groups named in this store, besides those in FOLDER/findings.bin
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    #[command(flatten)]
    search: SearchArgs,
}

#[derive(clap::Args)]
struct RangeArgs {
    /// Discover nothing further from the camera than this
    #[arg(long = "range", value_name = "METRES", default_value_t = DEFAULT_RANGE_M, value_parser = range_m)]
    metres: f64,
}

/// How to search, for `discover` and `run` alike.
#[derive(clap::Args)]
struct SearchArgs {
    #[command(flatten)]
    range: RangeArgs,
    /// A model from `train-discovery`, in place of the one built in
    #[arg(long, value_name = "FILE")]
    discovery_model: Option<PathBuf>,
}

impl SearchArgs {
    /// An empty catalogue that recognises the kinds named in `memory`.
    fn catalogue(&self, memory: &Memory) -> Result<Catalogue> {
        let own = self.discovery_model.as_deref().map(formats::read_discovery_model).transpose()?;
        Ok(Catalogue::new(Arc::new(own.unwrap_or_else(Model::shipped)), memory))
    }
}

fn range_m(text: &str) -> Result<f64, &'static str> {
    let metres = text.replace(',', ".").parse().ok().filter(|metres| (0.1..=20.0).contains(metres));
    metres.ok_or("give a distance in metres, from 0.1 to 20")
}

pub fn run(args: Args) -> Result<()> {
    refuse_to_overwrite(&args.source, &args.out)?;
    let store = args.out.join("findings.bin");
    let mut named = Memory::default();
    for path in args.findings.iter().chain(store.exists().then_some(&store)) {
        named.add_templates(&formats::read_findings(path)?);
    }
    let catalogue = args.search.catalogue(&named)?;
    let (mut out, mut rng) = (DiscoveryWriter::new(&args.out), Pcg32::seed_from_u64(0));
    let mut catalogue = if formats::is_recording(&args.source) {
        search_recording(&args, catalogue, &mut out)?
    } else {
        search_stills(&args, catalogue, &mut out, &mut rng)?
    };
    catalogue.settle(&mut rng);
    let (pictures, regions) = out.counts();
    out.finish(&catalogue.groups())?;
    let memory = Memory::of(&catalogue);
    say(format_args!("Pictures: {pictures}. Regions: {regions}.\n{}", findings::table(&memory)));
    formats::update_findings(&store, memory)?;
    say(format_args!("Contact sheet: {}", args.out.join("index.html").display()));
    Ok(())
}

/// Region images are named as the pictures are.
fn refuse_to_overwrite(source: &Path, out: &Path) -> Result<()> {
    let is_input = |name: &&str| {
        out.canonicalize().is_ok_and(|out| source.join(name).canonicalize().is_ok_and(|input| input == out))
    };
    let clash = ["rgb", "depth", "mask", "labels"].into_iter().find(is_input);
    clash.map_or(Ok(()), |name| {
        Err(anyhow!("{}: the results would replace the source's {name} pictures; choose another --out", out.display()))
    })
}

fn search_stills(
    args: &Args,
    mut catalogue: Catalogue,
    out: &mut DiscoveryWriter,
    rng: &mut Pcg32,
) -> Result<Catalogue> {
    let stills = Stills::open(&args.source)?;
    let (rays, mut frame, mut relief, mut has_depth) =
        (Rays::of(stills.camera()), Frame::default(), Relief::default(), false);
    for (index, photo) in
        progress_bar("Discovering", Some(stills.photos().len())).wrap_iter(stills.photos().iter().enumerate())
    {
        stills.read(photo, &mut frame)?;
        has_depth = has_depth || frame.depth.units.pixels().iter().any(|&units| units != 0);
        let scene = Scene::new(&frame.colour, &frame.depth, &rays).context("the pictures differ in size")?;
        let (regions, sightings): (Vec<Region>, Vec<Sighting>) =
            if let Some(mask) = stills.read_numbers(photo, "mask")? {
                let regions = Region::numbered(&mask).into_iter().map(|(_, region)| region);
                regions.filter_map(|region| Sighting::of_object(&region, &scene).map(|seen| (region, seen))).unzip()
            } else {
                relief.measure(&scene, rng);
                let regions = segment(&scene, &relief, args.search.range.metres).into_iter();
                regions
                    .filter_map(|region| catalogue.model().sight(&region, &scene, &relief).map(|seen| (region, seen)))
                    .unzip()
            };
        ensure!(
            out.counts().1 + regions.len() <= MAX_STILL_REGIONS,
            "{}: the set passes the limit of {MAX_STILL_REGIONS} regions here; split it",
            photo.display()
        );
        let name = photo.file_name().unwrap_or_default().to_string_lossy();
        out.add(&name, &frame.colour, &regions, &catalogue.add_still(index, &sightings))?;
    }
    ensure!(has_depth, "{}: every depth picture is blank, and discovery needs depth", args.source.display());
    Ok(catalogue)
}

fn search_recording(args: &Args, catalogue: Catalogue, out: &mut DiscoveryWriter) -> Result<Catalogue> {
    let mut source = formats::open_recording(&args.source)?;
    let mut pipeline = Pipeline::new(source.camera(), None, Settings::default());
    let mut scout = Scout::new(source.camera(), catalogue, args.search.range.metres);
    let frames_per_look = source.frame_count().unwrap_or(0).div_ceil(MAX_LOOKS) as u64;
    let (mut frame, mut last_look, mut next_frame) = (Frame::default(), None, 0);
    let bar = progress_bar("Discovering", source.frame_count());
    while source.read(&mut frame).map_err(|error| anyhow!(error))? {
        pipeline.step(&frame);
        bar.inc(1);
        let pose = pipeline
            .frame_loop
            .pose()
            .filter(|pose| bar.position() >= next_frame && Scout::is_due(&frame, pose, last_look));
        if let Some(pose) = pose {
            while scout.step(&frame.colour, &frame.depth, pose) {}
            let (regions, things) = scout.seen();
            out.add(
                &source.frame_name().map_or_else(|| format!("{}.jpg", frame.stamp), str::to_owned),
                &frame.colour,
                regions,
                things,
            )?;
            (last_look, next_frame) = (Some(frame.stamp), bar.position() + frames_per_look);
        }
    }
    ensure!(
        last_look.is_some(),
        "{}: no frame has depth and was tracked; discovery needs a depth camera, moved slowly",
        args.source.display()
    );
    Ok(scout.catalogue)
}
