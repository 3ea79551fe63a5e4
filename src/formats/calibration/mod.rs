//! Camera calibration, as ROS, OpenCV, Kalibr, EuRoC and ORB-SLAM write it. The file's keys tell which it is.

mod camera_info;

use std::path::Path;

pub(super) use camera_info::CameraInfo;
use camera_info::{lens, split_matrix};
use nalgebra::{Matrix4, Rotation3};

use super::error::quoted;
use super::yaml::Settings;
use super::{Error, write_atomically};
use crate::geometry::Rotation;
use crate::sensor::{Camera, Intrinsics};

/// Reads a calibration in any of the known layouts. Of a rig's cameras it takes the first.
pub fn read_calibration(path: &Path) -> Result<Camera, Error> {
    let settings = Settings::read(path)?;
    let intrinsics = if settings.has("camera_matrix") || settings.has("image_width") {
        from_matrix(&settings, ["image_width", "image_height", "camera_matrix", "distortion_coefficients"])
    } else if settings.has("k") && settings.has("d") {
        // What `ros2 topic echo --once camera_info` prints.
        from_matrix(&settings, ["width", "height", "k", "d"])
    } else if let Some(prefix) = ["", "cam0."].iter().find(|prefix| settings.has(&format!("{prefix}intrinsics"))) {
        from_kalibr(&settings, prefix)
    } else if let Some(prefix) = ["camera.", "camera1."].iter().find(|prefix| settings.has(&format!("{prefix}fx"))) {
        from_orb_slam(&settings, prefix)
    } else {
        let expected = "has no `camera_matrix`, so it isn't a calibration from ROS, OpenCV, Kalibr, EuRoC or ORB-SLAM";
        Err(Error::new(path, expected))
    };
    Camera::new(intrinsics?).map_err(|problem| Error::new(path, problem))
}

/// Writes ROS camera_info.
pub fn write_calibration(path: &Path, camera: &Camera) -> Result<(), Error> {
    let info = CameraInfo::of(camera);
    let matrix = |name: &str, rows: usize, data: &[f64]| {
        format!("{name}:\n  rows: {rows}\n  cols: {}\n  data: {data:?}\n", data.len() / rows)
    };
    let text = [
        format!("image_width: {}\nimage_height: {}\ncamera_name: colour\n", info.width, info.height),
        matrix("camera_matrix", 3, &info.matrix),
        format!("distortion_model: {}\n", info.model),
        matrix("distortion_coefficients", 1, &info.coefficients),
        matrix("rectification_matrix", 3, &CameraInfo::RECTIFICATION),
        matrix("projection_matrix", 3, &info.projection()),
    ];
    write_atomically(path, text.concat().as_bytes())
}

/// How a sensor is turned on its rig: the rotation of `T_BS` in EuRoC's `sensor.yaml`.
pub(super) fn read_body_from_sensor(path: &Path) -> Result<Rotation, Error> {
    let settings = Settings::read(path)?;
    let matrix = Matrix4::from_row_slice(&settings.numbers::<16>("t_bs")?).fixed_view::<3, 3>(0, 0).into_owned();
    if (matrix.transpose() * matrix).is_identity(1e-3) && matrix.determinant() > 0.0 {
        Ok(Rotation::new_normalize(*Rotation::from_rotation_matrix(&Rotation3::from_matrix_unchecked(matrix))))
    } else {
        Err(settings.error("t_bs", "isn't a rigid transform; give its 16 numbers row by row"))
    }
}

/// ROS and OpenCV.
fn from_matrix(settings: &Settings, [width, height, matrix, coefficients]: [&str; 4]) -> Result<Intrinsics, Error> {
    let (focal_px, centre_px) = split_matrix(settings.numbers(matrix)?).map_err(|why| settings.error(matrix, why))?;
    let model = if settings.has("distortion_model") {
        settings.word("distortion_model")?
    } else if settings.has("fisheye_model") && settings.number("fisheye_model")? != 0.0 {
        "equidistant".into()
    } else {
        "plumb_bob".into()
    };
    let culprit = settings.first_of(&["distortion_model", coefficients]);
    let lens = lens(&model, &settings.list(coefficients)?).map_err(|why| settings.error(culprit, why))?;
    let side = |name| side_px(settings, name, settings.number(name)?);
    Ok(Intrinsics { width: side(width)?, height: side(height)?, focal_px, centre_px, lens })
}

/// Kalibr's camera chain, and EuRoC's `sensor.yaml`.
fn from_kalibr(settings: &Settings, prefix: &str) -> Result<Intrinsics, Error> {
    let [projection, intrinsics, resolution, model, short, long] = [
        "camera_model",
        "intrinsics",
        "resolution",
        "distortion_model",
        "distortion_coeffs",
        "distortion_coefficients",
    ]
    .map(|name| format!("{prefix}{name}"));
    if settings.has(&projection) && settings.word(&projection)? != "pinhole" {
        let found = quoted(&settings.word(&projection)?);
        let why = format_args!("is {found}, an unknown lens model; calibrate as `pinhole-radtan` or `pinhole-equi`");
        return Err(settings.error(&projection, why));
    }
    let [fx, fy, cx, cy] = settings.numbers(&intrinsics)?;
    let [width, height] = settings.numbers(&resolution)?.map(|side| side_px(settings, &resolution, side));
    let coefficients = settings.list(settings.first_of(&[&short, &long]))?;
    let lens = lens(&settings.word(&model)?, &coefficients).map_err(|why| settings.error(&model, why))?;
    Ok(Intrinsics { width: width?, height: height?, focal_px: [fx, fy], centre_px: [cx, cy], lens })
}

fn from_orb_slam(settings: &Settings, prefix: &str) -> Result<Intrinsics, Error> {
    let number = |name: &str| settings.number(&format!("{prefix}{name}"));
    let kind = if settings.has("camera.type") { settings.word("camera.type")? } else { "pinhole".into() };
    let (model, names): (&str, &[&str]) = match kind.as_str() {
        "pinhole" if settings.has(&format!("{prefix}k3")) => ("plumb_bob", &["k1", "k2", "p1", "p2", "k3"]),
        "pinhole" if settings.has(&format!("{prefix}k1")) => ("plumb_bob", &["k1", "k2", "p1", "p2"]),
        "pinhole" | "rectified" => ("none", &[]),
        "kannalabrandt8" => ("equidistant", &["k1", "k2", "k3", "k4"]),
        unknown => (unknown, &[]),
    };
    let coefficients = names.iter().map(|name| number(name)).collect::<Result<Vec<_>, _>>()?;
    let side = |name| side_px(settings, name, settings.number(name)?);
    Ok(Intrinsics {
        width: side("camera.width")?,
        height: side("camera.height")?,
        focal_px: [number("fx")?, number("fy")?],
        centre_px: [number("cx")?, number("cy")?],
        lens: lens(model, &coefficients).map_err(|why| settings.error("camera.type", why))?,
    })
}

fn side_px(settings: &Settings, name: &str, side: f64) -> Result<usize, Error> {
    if side >= 0.0 && side.fract() == 0.0 {
        Ok(side as usize)
    } else {
        Err(settings.error(name, format_args!("is {side}; it must be a whole number of pixels")))
    }
}
