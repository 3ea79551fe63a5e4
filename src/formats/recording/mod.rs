//! Recordings that are folders of pictures.

mod imu_log;
mod lists;
mod write;

use std::path::{Path, PathBuf};

use imu_log::ImuLog;
pub(super) use imu_log::{add_imu_sample, imu_sample};
use lists::{ImageList, StampReader, read_image_list, stamp_in_nanos, stamp_in_seconds};
pub use write::write_recording;

use super::calibration::read_body_from_sensor;
use super::file::{read_bytes, read_bytes_into};
use super::picture::{MAX_PICTURE_BYTES, TUM_METRES_PER_UNIT, decode_colour, decode_depth};
use super::{Error, read_calibration};
use crate::geometry::Rotation;
use crate::image::{ColourImage, Image};
use crate::sensor::{Camera, CameraError, Frame, Intrinsics, Lens, Source, SourceError, Stamp};

/// A depth image further than this from the colour image shows another moment.
pub(super) const MAX_DEPTH_OFFSET_NANOS: u64 = 20_000_000;

/// A folder in TUM's layout: `rgb.txt`, `camera.yaml`, and perhaps `depth.txt` and `imu.csv`. Or one in EuRoC's,
/// of which it reads `cam0` and `imu0`.
pub struct Recording {
    /// What the listed names are relative to.
    folder: PathBuf,
    camera: Camera,
    colour: ImageList,
    depth: ImageList,
    imu: Option<ImuLog>,
    frames_read: usize,
    file_bytes: Vec<u8>,
}

impl Recording {
    /// Whether `path` is a recording folder, rather than a plain folder of photos.
    pub fn is_at(path: &Path) -> bool {
        path.join("rgb.txt").exists() || euroc_root(path).is_some()
    }

    /// Reads the calibration and the lists. The pictures are read frame by frame.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut recording = Self::open_without_imu(folder)?;
        let root = euroc_root(folder);
        let path = root.as_ref().map_or_else(|| folder.join("imu.csv"), |root| root.join("imu0/data.csv"));
        if path.exists() {
            let camera_from_imu = root.map_or(Ok(Rotation::identity()), |root| euroc_camera_from_imu(&root))?;
            if let Some((log, span)) = ImuLog::open(&path, camera_from_imu)? {
                recording.warn_if_apart(&path, &span);
                recording.imu = Some(log);
            }
        }
        Ok(recording)
    }

    pub(super) fn open_without_imu(folder: &Path) -> Result<Self, Error> {
        let (pictures, colour) = list_colour(folder)?;
        if let Some(root) = euroc_root(folder) {
            return Ok(Self::colour_only(pictures, colour, read_calibration(&root.join("cam0/sensor.yaml"))?));
        }
        let mut recording = Self::colour_only(pictures, colour, read_calibration(&folder.join("camera.yaml"))?);
        let depth_list = folder.join("depth.txt");
        if depth_list.exists() {
            recording.depth = read_image_list(&depth_list, stamp_in_seconds)?;
            recording.warn_if_apart(&depth_list, &recording.depth.stamps);
        }
        Ok(recording)
    }

    pub(super) fn open_uncalibrated(folder: &Path) -> Result<Self, Error> {
        let (pictures, colour) = list_colour(folder)?;
        let (path, mut first) = (pictures.join(colour.name(0).unwrap_or_default()), Image::default());
        decode_colour(&read_bytes(&path, MAX_PICTURE_BYTES)?, &mut first)
            .map_err(|problem| Error::new(&path, problem))?;
        Ok(Self::colour_only(pictures, colour, stand_in_camera(&first).map_err(|problem| Error::new(&path, problem))?))
    }

    fn colour_only(folder: PathBuf, colour: ImageList, camera: Camera) -> Self {
        Self { folder, camera, colour, depth: ImageList::default(), imu: None, frames_read: 0, file_bytes: Vec::new() }
    }

    /// A list on another clock, or in another unit, would otherwise go unused without a word.
    fn warn_if_apart(&self, list: &Path, stamps: &[Stamp]) {
        let ([first, .., last], [start, .., end]) = (stamps, self.stamps()) else { return };
        if last < start || first > end {
            let list = list.display();
            log::warn!(
                "{list}: its stamps, {first} to {last} s, miss the images' {start} to {end} s; check their unit"
            );
        }
    }

    pub(super) fn stamps(&self) -> &[Stamp] {
        &self.colour.stamps
    }

    pub(super) fn name(&self, index: usize) -> Option<&str> {
        self.colour.name(index)
    }

    pub(super) fn read_colour(&mut self, index: usize, colour: &mut ColourImage) -> Result<(), Error> {
        let path = self.folder.join(self.name(index).unwrap_or_default());
        read_bytes_into(&path, MAX_PICTURE_BYTES, &mut self.file_bytes)?;
        decode_colour(&self.file_bytes, colour).map_err(|problem| Error::new(&path, problem))?;
        check_size(colour, &self.camera).map_err(|problem| Error::new(&path, problem))
    }

    /// Gives `frame` the depth that goes with its stamp.
    pub(super) fn read_depth(&mut self, frame: &mut Frame) -> Result<(), Error> {
        let Some(name) = nearest(&self.depth.stamps, frame.stamp).and_then(|index| self.depth.name(index)) else {
            frame.depth.clear();
            return Ok(());
        };
        let path = self.folder.join(name);
        read_bytes_into(&path, MAX_PICTURE_BYTES, &mut self.file_bytes)?;
        frame.depth.metres_per_unit = TUM_METRES_PER_UNIT;
        decode_depth(&self.file_bytes, &mut frame.depth.units).map_err(|problem| Error::new(&path, problem))?;
        check_size(&frame.depth.units, &self.camera).map_err(|problem| Error::new(&path, problem))
    }
}

impl Source for Recording {
    fn camera(&self) -> &Camera {
        &self.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let index = self.frames_read;
        let Some(&stamp) = self.stamps().get(index) else { return Ok(false) };
        self.frames_read += 1;
        frame.stamp = stamp;
        frame.imu.clear();
        self.imu.iter_mut().try_for_each(|log| log.fill(frame))?;
        self.read_colour(index, &mut frame.colour)?;
        self.read_depth(frame)?;
        Ok(true)
    }

    fn frame_count(&self) -> Option<usize> {
        Some(self.stamps().len())
    }

    fn frame_name(&self) -> Option<&str> {
        self.name(self.frames_read.checked_sub(1)?)
    }
}

/// The colour images, of which there is at least one, and the folder that their names start from.
fn list_colour(folder: &Path) -> Result<(PathBuf, ImageList), Error> {
    folder.metadata().map_err(|cause| Error::reading(folder, cause))?;
    let (pictures, list, read_stamp): (_, _, StampReader) = match euroc_root(folder) {
        Some(root) => (root.join("cam0/data"), root.join("cam0/data.csv"), stamp_in_nanos),
        None if Recording::is_at(folder) => (folder.into(), folder.join("rgb.txt"), stamp_in_seconds),
        None => return Err(Error::new(folder, "isn't a recording: it has no rgb.txt, EuRoC's mav0 or MCAP file")),
    };
    let colour = read_image_list(&list, read_stamp)?;
    if colour.stamps.is_empty() { Err(Error::new(&list, "lists no images")) } else { Ok((pictures, colour)) }
}

/// A pinhole camera of an image's size.
pub(super) fn stand_in_camera(image: &ColourImage) -> Result<Camera, CameraError> {
    let (width, height) = (image.width(), image.height());
    let centre_px = [width, height].map(|side| (side as f64 - 1.0) / 2.0);
    Camera::new(Intrinsics { width, height, focal_px: [width as f64; 2], centre_px, lens: Lens::PINHOLE })
}

/// The folder that holds `cam0`.
fn euroc_root(folder: &Path) -> Option<PathBuf> {
    [folder.join("mav0"), folder.into()].into_iter().find(|root| root.join("cam0/data.csv").exists())
}

fn euroc_camera_from_imu(root: &Path) -> Result<Rotation, Error> {
    let body_from_camera = read_body_from_sensor(&root.join("cam0/sensor.yaml"))?;
    Ok(body_from_camera.inverse() * read_body_from_sensor(&root.join("imu0/sensor.yaml"))?)
}

/// Which of the depth images, if any, goes with a colour image.
pub(super) fn nearest(depth: &[Stamp], colour: Stamp) -> Option<usize> {
    let offset_nanos = |&index: &usize| depth[index].nanos.abs_diff(colour.nanos);
    let after = depth.partition_point(|&stamp| stamp < colour);
    let neighbours = (after.saturating_sub(1)..depth.len()).take(2);
    neighbours.min_by_key(offset_nanos).filter(|index| offset_nanos(index) <= MAX_DEPTH_OFFSET_NANOS)
}

pub(super) fn check_size<T: Copy + Default>(image: &Image<T>, camera: &Camera) -> Result<(), String> {
    if (image.width(), image.height()) == (camera.width(), camera.height()) {
        return Ok(());
    }
    Err(format!(
        "the image is {}×{}, but the calibration is for {}×{}; use a calibration made at the recorded resolution, and \
         depth that is registered to the colour image",
        image.width(),
        image.height(),
        camera.width(),
        camera.height()
    ))
}
