//! Judging overlays against the truth.

use std::collections::BTreeSet;
use std::fmt;

use super::{TruePart, Truth};
use crate::geometry::{Pixel, Point, Scale, align_points};
use crate::image::Rect;
use crate::machine::Status;
use crate::pipeline::{Overlay, ShownPart, State};
use crate::sensor::Stamp;

/// The time that the pipeline has to find the machine before unnamed parts count against it.
const SETTLE_S: f64 = 2.0;

/// How well a run named the parts and tracked the camera.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// Names drawn inside the image, over all frames.
    pub shown: usize,
    /// Those of them on a look-alike neighbour or far from their part.
    pub wrong: usize,
    /// When the first name was shown, from the first frame.
    pub first_lock_s: Option<f64>,
    /// The parts that were ever reported missing.
    pub missing: BTreeSet<String>,
    start: Option<Stamp>,
    frames: usize,
    clear: usize,
    named: usize,
    /// The tracked and the true position of the camera.
    positions: Vec<(Point, Point)>,
}

impl Score {
    /// Judges the next frame.
    pub fn add(&mut self, truth: &Truth, overlay: &Overlay) {
        let time_s = truth.stamp.seconds_since(*self.start.get_or_insert(truth.stamp));
        self.frames += 1;
        let true_position = truth.machine_from_camera * Point::origin();
        self.positions.extend(overlay.world_from_camera.map(|pose| (pose * Point::origin(), true_position)));
        for shown in overlay.parts.iter().filter(|shown| truth.image.contains(&shown.rect.centre())) {
            self.first_lock_s.get_or_insert(time_s);
            self.shown += 1;
            self.wrong += usize::from(is_wrong(shown, truth));
            if shown.status == Status::Missing {
                self.missing.insert(shown.id.to_string());
            }
        }
        if time_s >= SETTLE_S {
            self.clear += truth.clear_parts().count();
            self.named += truth.clear_parts().filter(|part| is_named(part, truth, overlay)).count();
        }
    }

    /// The share of clear parts, after the first 2 s, with their own name on them; 0 if none was clear.
    pub fn named(&self) -> f64 {
        self.named as f64 / self.clear.max(1) as f64
    }

    /// The share of frames with a pose.
    pub fn tracked(&self) -> f64 {
        self.positions.len() as f64 / self.frames.max(1) as f64
    }

    /// The RMS error of the camera's position after a rigid alignment; `None` if it was never tracked.
    pub fn trajectory_error_mm(&self) -> Option<f64> {
        let (first, first_true) = self.positions.first()?;
        let true_from_tracked = align_points(self.positions.iter().copied(), Scale::Fixed);
        // A still camera's path has no extent to align.
        let aligned = |tracked: &Point| true_from_tracked.map_or(first_true + (tracked - first), |fit| fit * tracked);
        let squares: f64 =
            self.positions.iter().map(|(tracked, truly)| (aligned(tracked) - truly).norm_squared()).sum();
        Some(1000.0 * (squares / self.positions.len() as f64).sqrt())
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "named       {:.1}% of the parts in clear view", 100.0 * self.named())?;
        writeln!(f, "wrong       {} of {} names shown", self.wrong, self.shown)?;
        match self.first_lock_s {
            Some(time_s) => writeln!(f, "first name  after {time_s:.2} s")?,
            None => writeln!(f, "first name  never")?,
        }
        let missing = Vec::from_iter(self.missing.iter().map(String::as_str)).join(", ");
        writeln!(f, "missing     {}", if missing.is_empty() { "none" } else { &missing })?;
        write!(f, "tracked     {:.1}% of frames", 100.0 * self.tracked())?;
        self.trajectory_error_mm().map_or(Ok(()), |error_mm| write!(f, ", {error_mm:.1} mm from the true path"))
    }
}

fn is_named(part: &TruePart, truth: &Truth, overlay: &Overlay) -> bool {
    overlay.state == State::Locked
        && overlay.parts.iter().any(|shown| {
            *shown.id == part.id
                && shown.status != Status::Missing
                && shown.rect.overlap(&part.rect) >= 0.2
                && part_under(&shown.rect.centre(), &part.class, truth).is_some_and(|under| under.id == part.id)
        })
}

fn is_wrong(shown: &ShownPart, truth: &Truth) -> bool {
    let Some(own) = truth.parts.iter().find(|part| part.id == *shown.id) else { return true };
    let at = shown.rect.centre();
    let astray = (at - own.rect.centre()).norm() > (1.5 * shown.rect.width.hypot(shown.rect.height)).max(30.0);
    astray || part_under(&at, &own.class, truth).is_some_and(|under| under.id != own.id)
}

/// The part of `class` that a wearer would take a name at `at` to mean.
fn part_under<'a>(at: &Pixel, class: &str, truth: &'a Truth) -> Option<&'a TruePart> {
    /// A name this close still reads as being on a tiny part.
    const MIN_TARGET_PX: f64 = 16.0;
    let distance = |part: &TruePart| (part.rect.centre() - at).norm();
    let nearest =
        truth.parts.iter().filter(|part| part.class == class).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let Rect { width, height, .. } = nearest.rect;
    Rect::around(nearest.rect.centre(), width.max(MIN_TARGET_PX), height.max(MIN_TARGET_PX))
        .contains(at)
        .then_some(nearest)
}
