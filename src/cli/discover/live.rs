//! The options that add discovery to `partsight run`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::SearchArgs;
use crate::discover::Memory;
use crate::formats;
use crate::pipeline::{Keeper, Pipeline, Scout};
use crate::sensor::Source;

#[derive(clap::Args)]
#[command(next_help_heading = "Discovery")]
pub struct DiscoveryArgs {
    /// Look for repeated objects in spare cycles, as is the default for a camera
    #[arg(long, overrides_with = "no_discover")]
    discover: bool,
    /// Don't look for repeated objects
    #[arg(long)]
    no_discover: bool,
    /// Keep the findings here [default for a camera: ~/.local/share/partsight/findings.bin]
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    #[command(flatten)]
    search: SearchArgs,
}

impl DiscoveryArgs {
    pub fn store(&self) -> Option<&Path> {
        self.findings.as_deref()
    }

    pub fn model_path(&self) -> Option<&Path> {
        self.search.discovery_model.as_deref()
    }

    /// Adds discovery to `pipeline` if it is wanted and depth is in use.
    pub fn add_to(&self, pipeline: &mut Pipeline, source: &dyn Source, use_depth: bool) -> Result<()> {
        let is_asked_for = !self.no_discover && (self.discover || self.findings.is_some());
        anyhow::ensure!(use_depth || !is_asked_for, "discovery needs depth; leave out --mono");
        if is_asked_for || (source.is_live() && use_depth && !self.no_discover) {
            let (memory, keeper) = self.open_store(source.is_live())?;
            let catalogue = self.search.catalogue(&memory)?;
            pipeline.discover(Scout::new(source.camera(), catalogue, self.search.range.metres), keeper);
        }
        Ok(())
    }

    fn open_store(&self, is_live: bool) -> Result<(Memory, Keeper)> {
        let unkept = (Memory::default(), Box::new(drop) as Keeper);
        let Some(path) = self.findings.clone().or_else(|| default_store().filter(|_| is_live)) else {
            return Ok(unkept);
        };
        let memory = match path.exists().then(|| formats::read_findings(&path)).transpose() {
            // A file that nobody asked for must not keep the headset from starting.
            Err(error) if self.findings.is_none() => {
                log::warn!("{error}. Until then, findings aren't kept");
                return Ok(unkept);
            }
            read => read?.unwrap_or_default(),
        };
        let keep = move |memory| formats::update_findings(&path, memory).unwrap_or_else(|error| log::warn!("{error}"));
        Ok((memory, Box::new(keep)))
    }
}

pub(super) fn default_store() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/share/partsight/findings.bin"))
}
