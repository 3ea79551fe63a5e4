//! Any source as a clip that can be read twice.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use crate::cli::inputs::SourceArgs;
use crate::cli::terminal::progress_bar;
use crate::cosegment::Picture;
use crate::device::Address;
use crate::formats;
use crate::sensor::{Frame, Source, Unavailable};

/// A camera that gives no frame for so long isn't just starting.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Clip {
    pub name: String,
    /// As the source states it.
    pub frames: usize,
    source: SourceArgs,
    photos: Option<Vec<PathBuf>>,
}

impl Clip {
    /// A live camera is filmed now, for `live_frames` frames, into the clip's `folder` of results.
    pub fn open(name: String, source: SourceArgs, folder: &Path, live_frames: usize) -> Result<Self> {
        let is_live = Address::of(&source.source).is_some_and(|address| address.is_live());
        let mut photos =
            if is_live { Some(film(&source, &folder.join("frames"), live_frames)?) } else { source.photos()? };
        photos.iter_mut().for_each(|photos| photos.sort_by_cached_key(|photo| counting_order(photo)));
        let frames = photos.as_ref().map_or_else(|| count(&source), |photos| Ok(photos.len()))?;
        ensure!(frames > 0, "{}: has no frames", source.source.display());
        Ok(Self { name, frames, source, photos })
    }

    /// From the first frame.
    pub fn reader(&self) -> Result<Reader<'_>> {
        let input = match &self.photos {
            Some(photos) => Input::Photos(photos.iter()),
            None => Input::Recording(self.source.open_pictures()?),
        };
        Ok(Reader { input, frame: Frame::default() })
    }
}

/// Puts `frame9` before `frame10`.
fn counting_order(photo: &Path) -> (String, Option<u128>) {
    let stem = photo.file_stem().unwrap_or_default().to_string_lossy();
    let prefix = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (prefix.into(), stem[prefix.len()..].parse().ok())
}

fn count(source: &SourceArgs) -> Result<usize> {
    let (mut source, mut frame, mut count) = (source.open_pictures()?, Frame::default(), 0);
    if let Some(stated) = source.frame_count() {
        return Ok(stated);
    }
    while source.read(&mut frame).map_err(|error| anyhow!(error))? {
        count += 1;
    }
    Ok(count)
}

fn film(source: &SourceArgs, folder: &Path, frames: usize) -> Result<Vec<PathBuf>> {
    ensure!(
        !folder.exists(),
        "{}: holds frames filmed before; give it as the clip, or choose another --out",
        folder.display()
    );
    let (mut source, mut frame, mut photos) = (source.open_pictures()?, Frame::default(), Vec::new());
    let (bar, mut last_frame) = (progress_bar("Filming", Some(frames)), Instant::now());
    while photos.len() < frames {
        match source.read(&mut frame) {
            Ok(true) => {
                let photo = folder.join(format!("{:05}.jpg", photos.len()));
                formats::write_colour(&photo, &frame.colour)?;
                photos.push(photo);
                last_frame = Instant::now();
                bar.inc(1);
            }
            Ok(false) => break,
            Err(error) if error.is::<Unavailable>() && last_frame.elapsed() < PATIENCE => {}
            // A named pipe's writer has finished, or the camera was unplugged: what was filmed is a clip.
            Err(error) if error.is::<Unavailable>() && !photos.is_empty() => {
                log::warn!("{error}; the clip ends after {} frames", photos.len());
                break;
            }
            Err(error) => return Err(anyhow!(error)),
        }
    }
    Ok(photos)
}

enum Input<'a> {
    Photos(std::slice::Iter<'a, PathBuf>),
    Recording(Box<dyn Source + Send>),
}

pub struct Reader<'a> {
    input: Input<'a>,
    frame: Frame,
}

impl Reader<'_> {
    /// The next `count` frames, or as many as are left, and what a label file calls them.
    pub fn take(&mut self, count: usize) -> Result<(Vec<String>, Vec<Picture>)> {
        let (mut names, mut pictures) = (Vec::new(), Vec::new());
        while names.len() < count
            && let Some(name) = self.read()?
        {
            names.push(name);
            pictures.push(Picture::new(&self.frame.colour));
        }
        Ok((names, pictures))
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        if let Input::Photos(photos) = &mut self.input {
            photos.take(count).for_each(drop);
            return Ok(());
        }
        (0..count).try_for_each(|_| self.read().map(drop))
    }

    fn read(&mut self) -> Result<Option<String>> {
        match &mut self.input {
            Input::Photos(photos) => {
                let Some(photo) = photos.next() else { return Ok(None) };
                formats::read_colour(photo, &mut self.frame.colour)?;
                Ok(Some(photo.file_name().unwrap_or_default().to_string_lossy().into()))
            }
            Input::Recording(source) => {
                let has_frame = source.read(&mut self.frame).map_err(|error| anyhow!(error))?;
                Ok(has_frame
                    .then(|| source.frame_name().map_or_else(|| format!("{}.jpg", self.frame.stamp), str::to_owned)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_numbered_without_leading_zeros_are_in_order() {
        let mut names = ["f10.png", "f9.png", "g1.png", "f100.jpg"];
        names.sort_by_key(|name| counting_order(name.as_ref()));
        assert_eq!(names, ["f9.png", "f10.png", "f100.jpg", "g1.png"]);
    }
}
