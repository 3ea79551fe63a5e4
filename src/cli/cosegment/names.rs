//! The folder that each clip's results go in.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};

/// Each clip's own name, after as many of the folders above it as tell it from the others: `press-teach`.
pub fn folders(clips: &[PathBuf], out: &Path) -> Result<Vec<String>> {
    let parts = Vec::from_iter(clips.iter().map(|clip| parts(clip)));
    let ending = |parts: &[String], count: usize| parts[parts.len().saturating_sub(count)..].join("-");
    let mut names: Vec<String> = Vec::new();
    for (clip, own) in clips.iter().zip(&parts) {
        // Memory cards don't tell letter cases apart.
        let is_own = |&count: &usize| {
            parts.iter().filter(|it| ending(it, count).eq_ignore_ascii_case(&ending(own, count))).count() == 1
        };
        let name = (1..=own.len()).find(is_own).map(|count| ending(own, count));
        match name.filter(|name| !names.iter().any(|other| other.eq_ignore_ascii_case(name))) {
            Some(name) => names.push(name),
            None => bail!("{}: is given twice, or named as another clip is; leave it out or rename it", clip.display()),
        }
    }
    // Class images are named as the frames are.
    for folder in names.iter().filter_map(|name| out.join(name).canonicalize().ok()) {
        let is_overwritten = |clip: &&PathBuf| {
            clip.canonicalize().is_ok_and(|clip| {
                folder == clip || folder.starts_with(&clip) && !folder.with_file_name("classes.json").exists()
            })
        };
        if let Some(clip) = clips.iter().find(is_overwritten) {
            bail!(
                "{}: the results would go among the frames of {}; choose another --out",
                out.display(),
                clip.display()
            );
        }
    }
    Ok(names)
}

/// The names along the path to a clip, with no extension on a file's.
fn parts(clip: &Path) -> Vec<String> {
    if clip == Path::new("-") {
        return vec!["stdin".into()];
    }
    // A link keeps its own name, but `.` and `..` have none.
    let path = if clip.file_name().is_some() { std::path::absolute(clip) } else { clip.canonicalize() };
    let path = path.unwrap_or_else(|_| clip.into());
    let path = if path.is_file() { path.with_extension("") } else { path };
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy().replace(':', "-")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_of_one_name_are_told_apart_by_their_folders() {
        let names = |clips: &[&str]| folders(&Vec::from_iter(clips.iter().map(PathBuf::from)), "out".as_ref());
        let clips = ["press/teach", "pump/Teach/", "pump/visit", "-", "realsense:12"];
        assert_eq!(names(&clips).unwrap(), ["press-teach", "pump-Teach", "visit", "stdin", "realsense-12"]);
        assert!(names(&["press", "./press"]).unwrap_err().to_string().contains("twice"));
    }
}
