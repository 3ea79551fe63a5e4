//! A capture node's modes. The `v4l` crate's format calls know only single-planar nodes, and Rockchip's camera
//! ports are multi-planar, so those few ioctls are made here.
#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use v4l::capability::Flags;
use v4l::control::{Control, Value};
use v4l::framesize::FrameSizeEnum;
use v4l::v4l_sys as sys;
use v4l::v4l2::vidioc;
use v4l::video::Capture;
use v4l::{Device, FourCC};

use super::failure;
use crate::device::{Error, PixelFormat, PixelLayout, Size};

/// An open node that captures video.
pub struct Node {
    device: Device,
    pub model: String,
    pub is_multi_planar: bool,
}

impl Node {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_any(path)?.ok_or_else(|| Error::new("isn't a camera", "`partsight doctor` lists the nodes that are"))
    }

    /// `None` if it doesn't capture video.
    pub fn open_any(path: &Path) -> Result<Option<Self>, Error> {
        let device = Device::with_path(path).map_err(failure)?;
        let node = Self { device, model: String::new(), is_multi_planar: false };
        // The crate's own call panics on a name that the kernel has cut in mid-character.
        // SAFETY: the struct is all integers, and is the one that this request takes.
        let answer = unsafe {
            let mut answer: sys::v4l2_capability = zeroed();
            node.ioctl(vidioc::VIDIOC_QUERYCAP, &mut answer).map(|()| answer)
        };
        let Ok(sys::v4l2_capability { card, device_caps, .. }) = answer else { return Ok(None) };
        let model = String::from_utf8_lossy(&card).trim_end_matches('\0').to_owned();
        let capabilities = Flags::from(device_caps);
        let is_camera = capabilities.contains(Flags::STREAMING)
            && capabilities.intersects(Flags::VIDEO_CAPTURE | Flags::VIDEO_CAPTURE_MPLANE)
            && !capabilities.intersects(Flags::VIDEO_M2M | Flags::VIDEO_M2M_MPLANE);
        let is_multi_planar = !capabilities.contains(Flags::VIDEO_CAPTURE);
        Ok(is_camera.then_some(Self { model, is_multi_planar, ..node }))
    }

    pub fn buffer_type(&self) -> u32 {
        (if self.is_multi_planar { v4l::buffer::Type::VideoCaptureMplane } else { v4l::buffer::Type::VideoCapture })
            as u32
    }

    /// # Safety
    /// `T` must be the type that `request` takes, and any pointer in it must be valid.
    pub unsafe fn ioctl<T>(&self, request: vidioc::_IOC_TYPE, argument: &mut T) -> io::Result<()> {
        loop {
            // SAFETY: the caller's promise.
            match unsafe { v4l::v4l2::ioctl(self.device.handle().fd(), request, std::ptr::from_mut(argument).cast()) } {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }

    /// The formats that it offers and we can read, best first.
    pub fn formats(&self) -> impl Iterator<Item = PixelFormat> {
        let code_at = |index| {
            // SAFETY: the struct is all integers, and is the one that this request takes.
            unsafe {
                let mut listed = sys::v4l2_fmtdesc { index, type_: self.buffer_type(), ..zeroed() };
                self.ioctl(vidioc::VIDIOC_ENUM_FMT, &mut listed).ok().map(|()| FourCC::from(listed.pixelformat))
            }
        };
        let offered: Vec<FourCC> = (0..).map_while(code_at).collect();
        PixelFormat::ALL.into_iter().map(|(format, _)| format).filter(move |&format| offered.contains(&code_of(format)))
    }

    /// Its sizes and formats in words, such as `yuyv, mjpeg at 320x240 640x480`.
    pub fn modes(&self) -> String {
        let mut groups: Vec<(String, String)> = Vec::new();
        for format in self.formats() {
            let sizes = self.device.enum_framesizes(code_of(format)).unwrap_or_default().into_iter();
            let sizes = sizes.map(|listed| match listed.size {
                FrameSizeEnum::Discrete(size) => format!(" {size}"),
                FrameSizeEnum::Stepwise(range) => format!(" up to {}x{}", range.max_width, range.max_height),
            });
            let sizes: String = sizes.collect();
            match groups.iter_mut().find(|(_, known)| *known == sizes) {
                Some((formats, _)) => *formats += &format!(", {format}"),
                None => groups.push((format.to_string(), sizes)),
            }
        }
        let groups: Vec<String> = groups.into_iter().map(|(formats, sizes)| formats + &sizes).collect();
        if groups.is_empty() { "no format that partsight reads".into() } else { groups.join("; ") }
    }

    /// `None` if the driver would rather give something else.
    pub fn set_format(&self, format: PixelFormat, size: Size) -> Result<Option<PixelLayout>, Error> {
        let wanted @ [width, height, pixelformat] = [size.width as u32, size.height as u32, code_of(format).into()];
        let field = sys::v4l2_field_V4L2_FIELD_NONE;
        // SAFETY: zeroes are a valid format, and the buffer type says which of its variants the kernel uses.
        let (granted, [stride_bytes, space, encoding, quantization]) = unsafe {
            let mut asked = sys::v4l2_format { type_: self.buffer_type(), ..zeroed() };
            if self.is_multi_planar {
                asked.fmt.pix_mp =
                    sys::v4l2_pix_format_mplane { width, height, pixelformat, field, num_planes: 1, ..zeroed() };
            } else {
                asked.fmt.pix = sys::v4l2_pix_format { width, height, pixelformat, field, ..zeroed() };
            }
            match self.ioctl(vidioc::VIDIOC_S_FMT, &mut asked) {
                Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => return Ok(None),
                outcome => outcome.map_err(failure)?,
            }
            if self.is_multi_planar {
                let got = asked.fmt.pix_mp;
                let [encoding, quantization] = [got.__bindgen_anon_1.ycbcr_enc, got.quantization].map(u32::from);
                (
                    [got.width, got.height, got.pixelformat],
                    [got.plane_fmt[0].bytesperline, got.colorspace, encoding, quantization],
                )
            } else {
                let got = asked.fmt.pix;
                (
                    [got.width, got.height, got.pixelformat],
                    [got.bytesperline, got.colorspace, got.__bindgen_anon_1.ycbcr_enc, got.quantization],
                )
            }
        };
        if granted != wanted {
            return Ok(None);
        }
        let mut layout = PixelLayout::new(format, size, (stride_bytes > 0).then_some(stride_bytes as usize))?;
        // Zero means that the colour space decides.
        layout.is_rec709 = encoding == sys::v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709
            || (encoding == 0 && space == sys::v4l2_colorspace_V4L2_COLORSPACE_REC709);
        layout.is_full_range = quantization == sys::v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE
            || (quantization == 0 && space == sys::v4l2_colorspace_V4L2_COLORSPACE_JPEG);
        Ok(Some(layout))
    }

    /// The nearest rate that it grants, or `None` if its rate can't be set.
    pub fn set_rate(&self, rate_hz: u32) -> Option<u32> {
        // SAFETY: zeroes are valid parameters, and a capture node uses the `capture` variant.
        let interval_s = unsafe {
            let mut asked = sys::v4l2_streamparm { type_: self.buffer_type(), ..zeroed() };
            asked.parm.capture.timeperframe = sys::v4l2_fract { numerator: 1, denominator: rate_hz };
            self.ioctl(vidioc::VIDIOC_S_PARM, &mut asked).ok()?;
            asked.parm.capture.timeperframe
        };
        interval_s.denominator.saturating_add(interval_s.numerator / 2).checked_div(interval_s.numerator)
    }

    /// Many webcams would otherwise halve their rate indoors, and blur twice as much. Not all have the control.
    pub fn hold_rate_in_dim_light(&self) {
        let _ =
            self.device.set_control(Control { id: sys::V4L2_CID_EXPOSURE_AUTO_PRIORITY, value: Value::Boolean(false) });
    }
}

impl AsFd for Node {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the device keeps its descriptor open until it is dropped.
        unsafe { BorrowedFd::borrow_raw(self.device.handle().fd()) }
    }
}

fn code_of(format: PixelFormat) -> FourCC {
    FourCC::new(match format {
        PixelFormat::Yuyv => b"YUYV",
        PixelFormat::Uyvy => b"UYVY",
        PixelFormat::Nv12 => b"NV12",
        PixelFormat::Yuv420 => b"YU12",
        PixelFormat::Rgb => b"RGB3",
        PixelFormat::Bgr => b"BGR3",
        PixelFormat::Mjpeg => b"MJPG",
        PixelFormat::Grey => b"GREY",
    })
}
