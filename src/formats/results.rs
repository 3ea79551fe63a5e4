//! What a run yields: overlays, the trajectory and detections, each streamed to an [`AtomicFile`].
//!
//! Numbers are rounded to what they can mean, so equal runs give equal and short files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use nalgebra::Quaternion;
use serde::{Deserialize, Serialize};

use super::file::MEGABYTE;
use super::{AtomicFile, Error};
use crate::detect::Detection;
use crate::geometry::{Isometry, Rotation, Vector, pose_numbers};
use crate::image::Rect;
use crate::machine::Status;
use crate::pipeline::{Overlay, ShownFinding, ShownMachine, ShownPart, State};
use crate::sensor::Stamp;

const OVERLAY_VERSION: u32 = 1;
/// Room for the most parts that a machine may have, all in view.
const MAX_OVERLAY_BYTES: u64 = 10 * MEGABYTE;

#[derive(Serialize, Deserialize)]
struct OverlayLine {
    version: Option<u32>,
    t: f64,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pose: Option<[f64; 7]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    machines: Vec<MachineEntry>,
    parts: Vec<PartEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    findings: Vec<FindingEntry>,
}

#[derive(Serialize, Deserialize)]
struct MachineEntry {
    name: Arc<str>,
    pack: usize,
    unit: u32,
    #[serde(rename = "box")]
    rect: Option<Rect>,
    pose: [f64; 7],
}

#[derive(Serialize, Deserialize)]
struct FindingEntry {
    group: u32,
    count: usize,
    name: Option<Arc<str>>,
    #[serde(rename = "box")]
    rect: Rect,
    position_m: [f64; 3],
}

#[derive(Serialize, Deserialize)]
struct PartEntry {
    #[serde(default)]
    machine: usize,
    id: String,
    class: String,
    #[serde(rename = "box")]
    rect: Rect,
    status: Status,
    #[serde(default)]
    position_m: [f64; 3],
}

#[derive(Serialize)]
struct DetectionEntry<'a> {
    file: &'a str,
    class: &'a str,
    #[serde(rename = "box")]
    rect: Rect,
    score: f32,
}

/// JSON Lines: for each frame, what the wearer was shown.
#[derive(Debug)]
pub struct OverlayWriter(AtomicFile);

impl OverlayWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self, Error> {
        AtomicFile::create(path).map(Self)
    }

    /// Adds one frame's line.
    pub fn write(&mut self, overlay: &Overlay) -> Result<(), Error> {
        let entry = |part: &ShownPart| PartEntry {
            machine: part.machine,
            id: part.id.to_string(),
            class: part.class.to_string(),
            rect: rounded(part.rect.into(), 2).into(),
            status: part.status,
            position_m: rounded(part.centre_in_camera.into(), 4),
        };
        let finding = |finding: &ShownFinding| FindingEntry {
            group: finding.group,
            count: finding.count,
            name: finding.name.clone(),
            rect: rounded(finding.rect.into(), 2).into(),
            position_m: rounded(finding.centre_in_camera.into(), 4),
        };
        let machine = |machine: &ShownMachine| MachineEntry {
            name: Arc::clone(&machine.name),
            pack: machine.pack,
            unit: machine.unit,
            rect: machine.rect.map(|rect| rounded(rect.into(), 2).into()),
            pose: rounded(pose_numbers(&machine.camera_from_machine), 6),
        };
        let line = OverlayLine {
            version: Some(OVERLAY_VERSION),
            t: overlay.stamp.seconds(),
            state: overlay.state,
            pose: overlay.world_from_camera.as_ref().map(|pose| rounded(pose_numbers(pose), 6)),
            machines: overlay.machines.iter().map(machine).collect(),
            parts: overlay.parts.iter().map(entry).collect(),
            findings: overlay.findings.iter().map(finding).collect(),
        };
        append(&mut self.0, |file| {
            serde_json::to_writer(&mut *file, &line)?;
            writeln!(file)
        })
    }

    /// Puts the file in place.
    pub fn finish(self) -> Result<(), Error> {
        self.0.commit()
    }
}

/// Reads what [`OverlayWriter`] wrote.
pub fn read_overlays(path: &Path) -> Result<Vec<Overlay>, Error> {
    let mut reader = BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?);
    let (mut overlays, mut text) = (Vec::new(), String::new());
    // Every frame repeats the same few names.
    let mut names = std::collections::HashSet::<Arc<str>>::new();
    let mut shared = |name: String| {
        let name = names.get(name.as_str()).cloned().unwrap_or_else(|| name.into());
        names.insert(Arc::clone(&name));
        name
    };
    for number in 1.. {
        text.clear();
        let read = reader.by_ref().take(MAX_OVERLAY_BYTES).read_line(&mut text);
        if read.map_err(|cause| Error::reading(path, cause))? == 0 {
            break;
        }
        if !text.trim().is_empty() {
            overlays.push(parse_overlay(&text, &mut shared).map_err(|problem| Error::on_line(path, number, problem))?);
        }
    }
    Ok(overlays)
}

fn parse_overlay(text: &str, shared: &mut impl FnMut(String) -> Arc<str>) -> Result<Overlay, String> {
    let line: OverlayLine = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| format!("this isn't an overlay ({cause}); write the file again with `run --overlays`"))?;
    if let Some(version) = line.version.filter(|&version| version != OVERLAY_VERSION) {
        return Err(format!(
            "the overlay has version {version}, and this partsight reads {OVERLAY_VERSION}; update it"
        ));
    }
    let pose = |[x, y, z, i, j, k, w]: [f64; 7]| {
        Some(Isometry::from_parts(Vector::new(x, y, z).into(), Rotation::try_new(Quaternion::new(w, i, j, k), 0.5)?))
    };
    let part = |entry: PartEntry| ShownPart {
        machine: entry.machine,
        id: shared(entry.id),
        class: shared(entry.class),
        rect: entry.rect,
        centre_in_camera: entry.position_m.into(),
        status: entry.status,
    };
    let finding = |FindingEntry { group, count, name, rect, position_m }| ShownFinding {
        group,
        count,
        name,
        rect,
        centre_in_camera: position_m.into(),
    };
    let machine = |MachineEntry { name, pack, unit, rect, pose: numbers }| ShownMachine {
        pack,
        name,
        unit,
        rect,
        camera_from_machine: pose(numbers).unwrap_or_default(),
    };
    Ok(Overlay {
        stamp: Stamp::from_seconds(line.t),
        state: line.state,
        world_from_camera: line.pose.and_then(pose),
        machines: line.machines.into_iter().map(machine).collect(),
        parts: line.parts.into_iter().map(part).collect(),
        findings: line.findings.into_iter().map(finding).collect(),
        ..Overlay::default()
    })
}

/// TUM's trajectory format: the camera's pose in the world, for each tracked frame.
#[derive(Debug)]
pub struct TrajectoryWriter(AtomicFile);

impl TrajectoryWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let mut file = AtomicFile::create(path)?;
        append(&mut file, |file| writeln!(file, "# timestamp tx ty tz qx qy qz qw"))?;
        Ok(Self(file))
    }

    /// Adds the frame's line, if it was tracked.
    pub fn write(&mut self, overlay: &Overlay) -> Result<(), Error> {
        let Some(pose) = &overlay.world_from_camera else { return Ok(()) };
        let numbers = rounded(pose_numbers(pose), 6).map(|number| format!("{number:.6}"));
        append(&mut self.0, |file| writeln!(file, "{} {}", overlay.stamp, numbers.join(" ")))
    }

    /// Puts the file in place.
    pub fn finish(self) -> Result<(), Error> {
        self.0.commit()
    }
}

/// A JSON list of `{"file", "class", "box", "score"}`, one to a line.
#[derive(Debug)]
pub struct DetectionWriter {
    file: AtomicFile,
    is_empty: bool,
}

impl DetectionWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Ok(Self { file: AtomicFile::create(path)?, is_empty: true })
    }

    /// Adds one detection in the image called `file`.
    pub fn write(&mut self, file: &str, class: &str, detection: &Detection) -> Result<(), Error> {
        let entry =
            DetectionEntry { file, class, rect: rounded(detection.rect.into(), 2).into(), score: detection.score };
        let before = if std::mem::take(&mut self.is_empty) { '[' } else { ',' };
        append(&mut self.file, |file| {
            writeln!(file, "{before}")?;
            Ok(serde_json::to_writer(file, &entry)?)
        })
    }

    /// Puts the file in place.
    pub fn finish(mut self) -> Result<(), Error> {
        append(&mut self.file, |file| writeln!(file, "{}", if self.is_empty { "[]" } else { "\n]" }))?;
        self.file.commit()
    }
}

fn append(file: &mut AtomicFile, write: impl FnOnce(&mut AtomicFile) -> io::Result<()>) -> Result<(), Error> {
    write(file).map_err(|cause| Error::writing(file.path(), cause))
}

fn rounded<const N: usize>(numbers: [f64; N], decimals: i32) -> [f64; N] {
    let scale = 10f64.powi(decimals);
    // Adding zero turns -0.0 into 0.0.
    numbers.map(|number| (number * scale).round() / scale + 0.0)
}
