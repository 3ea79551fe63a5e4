//! Telling the kinds of recording apart.

use std::fs;
use std::path::{Path, PathBuf};

use super::bag::Replay;
use super::{Error, Recording};
use crate::sensor::Source;

/// Opens a recording of any kind: a folder in TUM's or EuRoC's layout, an MCAP file, or a ROS 2 bag's folder.
pub fn open_recording(path: &Path) -> Result<Box<dyn Source + Send>, Error> {
    Ok(match mcap_file(path)? {
        Some(file) => Box::new(Replay::open(&file)?),
        None => Box::new(Recording::open(path)?),
    })
}

/// Opens only the colour images of a recording that may have no calibration yet. Its camera is a stand-in, of which
/// nothing is true but the size.
pub fn open_uncalibrated(path: &Path) -> Result<Box<dyn Source + Send>, Error> {
    Ok(match mcap_file(path)? {
        Some(file) => Box::new(Replay::open_uncalibrated(&file)?),
        None => Box::new(Recording::open_uncalibrated(path)?),
    })
}

/// Whether `path` is for [`open_recording`], rather than a plain folder of photos.
pub fn is_recording(path: &Path) -> bool {
    path.is_file() || Recording::is_at(path) || !mcap_files(path).is_empty()
}

/// The MCAP file that `path` stands for, or `None` for any other folder.
pub(super) fn mcap_file(path: &Path) -> Result<Option<PathBuf>, Error> {
    match &mcap_files(path)[..] {
        _ if Recording::is_at(path) => Ok(None),
        [] => Ok(path.is_file().then(|| path.into())),
        [file] => Ok(Some(file.clone())),
        _ => Err(Error::new(path, "holds several MCAP files; name one of them, or join them with `mcap merge`")),
    }
}

fn mcap_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mcap"))).collect()
}
