//! Checks on the paths that a command is given.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// What a recording or a set of stills is made of. Results may be kept beside these.
const FOLDER_ENTRIES: [&str; 9] =
    ["rgb", "depth", "mask", "labels", "rgb.txt", "depth.txt", "imu.csv", "camera.yaml", "groundtruth.txt"];

/// Refuses an `output` that would replace one of the command's own `inputs`, or a part of one that is a folder.
pub fn ensure_not_an_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let target = resolved(output);
    let replaces = |input: &Path| {
        resolved(input) == target || FOLDER_ENTRIES.iter().any(|entry| target.starts_with(resolved(&input.join(entry))))
    };
    let clashes = target.is_file() && inputs.into_iter().any(replaces);
    ensure!(!clashes, "{}: this is also an input, and would be overwritten; choose another name", output.display());
    Ok(())
}

/// Refuses `outputs` that would replace one another, or any of the `inputs`. Several may share a device or a pipe.
pub fn ensure_apart<'a>(outputs: impl IntoIterator<Item = &'a Path>, inputs: &[&Path]) -> Result<()> {
    let mut taken = Vec::new();
    for output in outputs.into_iter().filter(|output| output.is_file() || !output.exists()) {
        ensure_not_an_input(output, inputs.iter().copied())?;
        let target = resolved(output);
        ensure!(!taken.contains(&target), "{}: two outputs have this name; give each its own", output.display());
        taken.push(target);
    }
    Ok(())
}

/// One spelling for each place, whether or not anything is there yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let real = |above: &Path| {
        Some(above.canonicalize().ok()?.components().chain(path.strip_prefix(above).ok()?.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}
