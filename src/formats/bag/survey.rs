//! Which of a file's topics to replay, settled from the first message of each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::message::{Body, Calibration, Kind, MAX_MOUNTS, Message, Mount, Topic};
use super::records::{Logged, Records};
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::geometry::{Rotation, Vector};
use crate::sensor::{Camera, Stamp};

/// By this many images every sensor has spoken, in a file that has no list of its channels.
const SETTLING_IMAGES: usize = 120;
/// More mounts between two sensors than any robot has: the file's transforms form a loop.
const MAX_MOUNT_DEPTH: usize = 64;

/// What to replay.
pub(super) struct Plan {
    /// An error only for those who need a calibration.
    pub camera: Result<Camera, Error>,
    pub colour: Topic,
    pub depth: Option<Topic>,
    /// With `camera_from_imu`.
    pub imu: Option<(Topic, Rotation)>,
    /// Whether the images' own stamps stand still, so that only the recorder's clock tells the time.
    pub uses_log_time: bool,
    pub frame_count: Option<usize>,
}

/// What a topic's first messages showed.
struct Seen {
    topic: Topic,
    frame: String,
    stamp: Stamp,
    /// Whether a later message had another stamp; `None` until there is one.
    has_clock: Option<bool>,
    is_depth: bool,
    /// Of a picture that can be decoded.
    size_px: Option<[usize; 2]>,
    calibration: Option<Calibration>,
    /// Whether an IMU has given a turn rate that isn't zero.
    has_rate: bool,
    has_force: bool,
}

#[derive(Default)]
struct Survey {
    seen: BTreeMap<u16, Seen>,
    mount_of: HashMap<String, Mount>,
}

pub(super) fn plan(path: &Path) -> Result<Plan, Error> {
    let mut records = Records::open(path)?;
    let counts = Records::open(path)?.into_message_counts().unwrap_or_default();
    let (mut survey, mut logged, mut images) = (Survey::default(), Logged::default(), 0);
    while records.next(|_| true, &mut logged)? {
        let topic = &records.topics[&logged.channel];
        // A topic that can't be parsed matters only if no other will do.
        let Ok(message) = topic.parse(&logged.bytes) else { continue };
        images += usize::from(matches!(message.body, Body::Picture(_)));
        survey.note(topic, message);
        let has_all = || counts.keys().all(|channel| survey.seen.contains_key(channel));
        if images >= SETTLING_IMAGES && has_all() && survey.of(Kind::Calibration).next().is_some() {
            break;
        }
    }
    let colour = survey.colour().ok_or_else(|| {
        let cut = if records.is_complete { "" } else { " before the place where it is cut off" };
        let known = "sensor_msgs Image or CompressedImage from ROS 1 or 2, or Foxglove's images as JSON";
        Error::new(path, format_args!("the file has no camera images{cut}; it needs {known}"))
    })?;
    Ok(Plan {
        camera: survey.camera(colour).map_err(|problem| Error::new(path, problem)),
        colour: colour.topic.clone(),
        depth: survey.depth(colour, path),
        imu: survey.imu(colour, path),
        uses_log_time: colour.has_clock == Some(false),
        frame_count: counts.get(&colour.topic.channel).map(|&count| count as usize),
    })
}

/// ROS 1 may start a frame's name with a slash, which means nothing.
fn frame_name(name: &str) -> String {
    name.trim_start_matches('/').into()
}

impl Survey {
    fn note(&mut self, topic: &Topic, Message { stamp, frame, body }: Message) {
        let again = |seen: &mut Seen| seen.has_clock = Some(seen.has_clock == Some(true) || seen.stamp != stamp);
        let seen = self.seen.entry(topic.channel).and_modify(again).or_insert_with(|| Seen {
            topic: topic.clone(),
            frame: frame_name(&frame),
            stamp,
            has_clock: None,
            is_depth: false,
            size_px: None,
            calibration: None,
            has_rate: false,
            has_force: false,
        });
        match body {
            Body::Picture(picture) if seen.has_clock.is_none() => {
                (seen.is_depth, seen.size_px) = (picture.is_depth(&topic.name), picture.size_px());
            }
            Body::Calibration(calibration) => drop(seen.calibration.get_or_insert(calibration)),
            Body::Mounts(mounts) if self.mount_of.len() < MAX_MOUNTS => {
                self.mount_of.extend(mounts.into_iter().map(|it| (frame_name(&it.child), it)));
            }
            Body::Imu { turn_rate_rad_s, specific_force_m_s2 } => {
                seen.has_rate |= turn_rate_rad_s != Vector::zeros();
                seen.has_force |= specific_force_m_s2 != Vector::zeros();
            }
            Body::Picture(_) | Body::Mounts(_) => {}
        }
    }

    fn of(&self, kind: Kind) -> impl Iterator<Item = &Seen> {
        self.seen.values().filter(move |seen| seen.topic.kind == kind)
    }

    fn pictures(&self) -> impl Iterator<Item = &Seen> {
        self.of(Kind::RawImage).chain(self.of(Kind::CompressedImage))
    }

    /// One that can be decoded, a calibrated one before others, colour before infrared, then by name, which puts left
    /// before right.
    fn colour(&self) -> Option<&Seen> {
        self.pictures().filter(|seen| !seen.is_depth).min_by_key(|seen| {
            let is_colour = ["color", "colour", "rgb"].iter().any(|word| seen.topic.name.contains(word));
            (seen.size_px.is_none(), self.calibration(seen).is_none(), !is_colour, &seen.topic.name)
        })
    }

    /// Another camera's would give wrong rays without a sign, so it must share the image's frame or its namespace.
    fn calibration(&self, image: &Seen) -> Option<&Seen> {
        let namespace = |seen: &Seen| seen.topic.name.rfind('/').map_or(0, |slash| slash + 1);
        let is_beside = |seen: &Seen| image.topic.name.starts_with(&seen.topic.name[..namespace(seen)]);
        let candidates = self.of(Kind::Calibration).filter(|seen| seen.frame == image.frame || is_beside(seen));
        candidates.min_by_key(|seen| {
            (!is_beside(seen), Reverse(namespace(seen)), seen.frame != image.frame, &seen.topic.name)
        })
    }

    fn camera(&self, colour: &Seen) -> Result<Camera, String> {
        let Some(Seen { topic, calibration: Some(calibration), .. }) = self.calibration(colour) else {
            return Err(format!("{} has no calibration; record its camera_info topic too", quoted(&colour.topic.name)));
        };
        // realsense-ros says `image_rect_raw` of a D405's colour, which has its lens's distortion.
        let is_rectified = colour.topic.name.contains("image_rect") && !colour.topic.name.contains("image_rect_raw");
        let camera = calibration.camera(is_rectified, colour.size_px);
        camera.map_err(|problem| format!("on {}, {problem}", quoted(&topic.name)))
    }

    fn depth(&self, colour: &Seen, path: &Path) -> Option<Topic> {
        // A stereo camera's other maps have the same encodings.
        let is_other_map = |seen: &Seen| ["confidence", "disparity"].iter().any(|word| seen.topic.name.contains(word));
        let all = || self.pictures().filter(|seen| seen.is_depth && !is_other_map(seen));
        // Recording every topic also catches depth that image_transport has ruined as JPEG, under `compressed`.
        let registered = all().filter(|seen| seen.frame == colour.frame).min_by_key(|seen| {
            (!seen.topic.name.contains("depth"), seen.topic.name.ends_with("/compressed"), &seen.topic.name)
        });
        if let (None, Some(other)) = (registered, all().next()) {
            let (path, name) = (path.display(), quoted(&other.topic.name));
            log::warn!("{path}: {name} isn't registered to the colour image and is left out; record aligned depth");
        }
        Some(registered?.topic.clone())
    }

    fn imu(&self, colour: &Seen, path: &Path) -> Option<(Topic, Rotation)> {
        let (root, root_from_camera) = self.root_from(&colour.frame);
        // realsense-ros publishes the gyro and the accelerometer apart, each with zeros for the other. A whole IMU at
        // rest may give a rate of zero too, so only the name marks an accelerometer.
        let usable = || self.of(Kind::Imu).filter(|seen| seen.has_rate || !seen.topic.name.contains("accel"));
        let mounted = usable().filter(|seen| self.root_from(&seen.frame).0 == root);
        let chosen = mounted.min_by_key(|seen| (!seen.has_force, !seen.has_rate));
        let warn = |seen: &Seen, problem| log::warn!("{}: {} {problem}", path.display(), quoted(&seen.topic.name));
        match (chosen, usable().next(), self.of(Kind::Imu).next()) {
            (None, Some(loose), _) => {
                warn(loose, "is left out, since nothing says how it is turned from the camera; record /tf_static");
            }
            (Some(half @ Seen { has_force: false, .. }), ..) | (None, None, Some(half)) => {
                warn(half, "is only half an IMU; with realsense-ros, record with unite_imu_method:=2");
            }
            _ => {}
        }
        chosen.map(|seen| (seen.topic.clone(), root_from_camera.inverse() * self.root_from(&seen.frame).1))
    }

    /// The frame at the top of the mounts above `frame`, and the rotation into it.
    fn root_from(&self, frame: &str) -> (String, Rotation) {
        let (mut root, mut root_from_frame) = (frame.to_owned(), Rotation::identity());
        for _ in 0..MAX_MOUNT_DEPTH {
            let Some(mount) = self.mount_of.get(&root) else { break };
            (root, root_from_frame) = (frame_name(&mount.parent), mount.parent_from_child * root_from_frame);
        }
        (root, root_from_frame)
    }
}
