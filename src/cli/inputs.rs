//! The arguments that several commands read from.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::device::{self, Address, ImuAddress, Mounting, PixelFormat, Settings, Size};
use crate::formats;
use crate::pack::{MAX_PACK_BYTES, Pack};
use crate::sensor::{Camera, Frame, Source, SourceError};
use crate::slam;

const CAMERA_HEADING: &str = "Live camera";

/// Where frames come from.
#[derive(clap::Args)]
pub struct SourceArgs {
    /// A recording (a folder, .mcap or RealSense .bag), /dev/videoN, realsense[:SERIAL], or - for piped raw frames
    pub source: PathBuf,
    #[command(flatten)]
    pub camera: CameraArgs,
}

impl SourceArgs {
    pub fn open(&self) -> Result<Box<dyn Source + Send>> {
        self.open_as(self.camera.settings(self.camera.read_calibration()?))
    }

    /// For a command that reads to the end.
    pub fn open_recorded(&self) -> Result<Box<dyn Source + Send>> {
        if let Some(address) = self.live_address() {
            bail!("{address} is live, and this command needs a recording; make one first with `partsight record`");
        }
        self.open()
    }

    /// For a command that needs only the pictures, so that a camera may be without a calibration.
    pub fn open_pictures(&self) -> Result<Box<dyn Source + Send>> {
        self.open_as(Settings { may_be_uncalibrated: true, ..self.camera.settings(self.camera.read_calibration()?) })
    }

    /// The photos, if the source is a plain folder of them.
    pub fn photos(&self) -> Result<Option<Vec<PathBuf>>> {
        let is_plain = self.source.is_dir() && !formats::is_recording(&self.source);
        Ok(is_plain.then(|| formats::list_photos(&self.source)).transpose()?)
    }

    fn live_address(&self) -> Option<Address> {
        Address::of(&self.source).filter(Address::is_live)
    }

    fn open_as(&self, settings: Settings) -> Result<Box<dyn Source + Send>> {
        if let Some(address) = self.live_address() {
            return Ok(device::open(&address, &settings)?);
        }
        let name = self.source.display();
        if let Some(option) = self.camera.live_option() {
            bail!("{option} is for a live camera, and {name} is a recording; leave it out");
        }
        let source = match Address::of(&self.source) {
            Some(bag) => device::open(&bag, &settings)?,
            None if settings.may_be_uncalibrated => formats::open_uncalibrated(&self.source)?,
            None => formats::open_recording(&self.source)?,
        };
        let Some(camera) = settings.calibration else { return Ok(source) };
        let [recorded, calibrated] = [source.camera(), &camera].map(Size::of);
        ensure!(recorded == calibrated, "{name} is {recorded}, but --calibration is for {calibrated}; name another");
        Ok(Box::new(Recalibrated { source, camera }))
    }
}

/// How to run a camera.
#[derive(Clone, clap::Args, Default)]
pub struct CameraArgs {
    /// The camera's calibration, which also sets its size [default: a recording's or a RealSense's own]
    #[arg(long, value_name = "FILE")]
    pub calibration: Option<PathBuf>,
    /// The picture's size [default: the calibration's, or 640x480]
    #[arg(long, value_name = "WxH", help_heading = CAMERA_HEADING)]
    size: Option<Size>,
    /// Frames a second to ask for [default: 30]
    #[arg(long, value_name = "HZ", value_parser = 1..=1000, help_heading = CAMERA_HEADING)]
    camera_fps: Option<i64>,
    /// yuyv, uyvy, nv12, yuv420, rgb, bgr, mjpeg or grey; a pipe needs it [default: the camera's best]
    #[arg(long, value_name = "FORMAT", help_heading = CAMERA_HEADING)]
    pixel_format: Option<PixelFormat>,
    /// The length of a pipe's rows, if they are padded
    #[arg(long, value_name = "BYTES", help_heading = CAMERA_HEADING)]
    stride: Option<usize>,
    /// A serial IMU: witmotion:PORT[@BAUD] or bno08x:PORT
    #[arg(long, value_name = "KIND:PORT", help_heading = CAMERA_HEADING)]
    imu: Option<ImuAddress>,
    /// Where its x, y and z point, or a quaternion x,y,z,w [default: right,down,forward]
    #[arg(long, value_name = "AXES", requires = "imu", allow_hyphen_values = true, help_heading = CAMERA_HEADING)]
    imu_mounting: Option<Mounting>,
}

impl CameraArgs {
    pub fn calibrated_by(calibration: Option<PathBuf>) -> Self {
        Self { calibration, ..Self::default() }
    }

    pub fn read_calibration(&self) -> Result<Option<Camera>, formats::Error> {
        self.calibration.as_deref().map(formats::read_calibration).transpose()
    }

    pub fn settings(&self, calibration: Option<Camera>) -> Settings {
        Settings {
            calibration,
            may_be_uncalibrated: false,
            size: self.size,
            rate_hz: self.camera_fps.map(|rate_hz| rate_hz as u32),
            format: self.pixel_format,
            stride_bytes: self.stride,
            imu: self.imu.clone(),
            mounting: self.imu_mounting.unwrap_or_default(),
        }
    }

    /// The first option given that a recording has no use for.
    pub fn live_option(&self) -> Option<&'static str> {
        let given = [
            ("--size", self.size.is_some()),
            ("--camera-fps", self.camera_fps.is_some()),
            ("--pixel-format", self.pixel_format.is_some()),
            ("--stride", self.stride.is_some()),
            ("--imu", self.imu.is_some()),
        ];
        given.into_iter().find_map(|(option, is_given)| is_given.then_some(option))
    }
}

/// A recording with a better calibration than the one it was made with.
struct Recalibrated {
    source: Box<dyn Source + Send>,
    camera: Camera,
}

impl Source for Recalibrated {
    fn camera(&self) -> &Camera {
        &self.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        self.source.read(frame)
    }

    fn frame_count(&self) -> Option<usize> {
        self.source.frame_count()
    }

    fn frame_name(&self) -> Option<&str> {
        self.source.frame_name()
    }
}

/// Which sensors to use.
#[derive(clap::Args)]
pub struct SensorArgs {
    /// Ignore depth, and use the colour camera alone
    #[arg(long)]
    mono: bool,
    /// Ignore the IMU
    #[arg(long)]
    no_imu: bool,
}

impl SensorArgs {
    pub fn tracking(&self) -> slam::Settings {
        slam::Settings { use_depth: !self.mono, use_imu: !self.no_imu }
    }
}

pub fn read_pack(path: &Path) -> Result<Pack, formats::Error> {
    Pack::from_bytes(&formats::read_bytes(path, MAX_PACK_BYTES)?).map_err(|error| formats::Error::new(path, error))
}
