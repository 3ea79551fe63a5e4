//! The machines that a run looks for.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::inputs::read_pack;
use crate::pack::Pack;
use crate::pipeline::MAX_KNOWN_MACHINES;

/// Reads a pack that can name parts.
pub fn read_walked_pack(path: &Path) -> Result<Pack> {
    let pack = read_pack(path)?;
    ensure!(
        !pack.model.parts.is_empty(),
        "{}: this pack was taught from photos, so it can only `detect`; teach it from a walk-round",
        path.display()
    );
    Ok(pack)
}

/// Reads the packs of a run, each with its machine's name, which is its file's.
pub fn read_named_packs(paths: &[PathBuf]) -> Result<Vec<(String, Pack)>> {
    ensure!(paths.len() <= MAX_KNOWN_MACHINES, "there are more than {MAX_KNOWN_MACHINES} packs; take only the day's");
    let mut packs: Vec<(String, Pack)> = Vec::new();
    for path in paths {
        let (name, pack) = (path.file_stem().unwrap_or_default().to_string_lossy(), read_walked_pack(path)?);
        for ((other_name, other), other_path) in packs.iter().zip(paths) {
            let [this, that] = [path, other_path].map(|path| path.display());
            ensure!(other.model != pack.model, "{this} is the same machine as {that}; give only one of them");
            ensure!(*other_name != name, "{this} and {that} would both be shown as {name:?}; rename one");
        }
        packs.push((name.into(), pack));
    }
    Ok(packs)
}
