//! Runs a pack on a walk-round that it wasn't taught from.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::list;
use crate::machine::Status;
use crate::pack::Pack;
use crate::pipeline::{Overlay, Pipeline, Settings, State};
use crate::sensor::{Frame, Source, SourceError};

/// How a pack did. With no truth to go by, it shows what was named and seen, not whether the names are right.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Rehearsal {
    /// All the frames.
    pub frames: usize,
    /// Those with names.
    pub named_frames: usize,
    /// Those in which the machine was found but couldn't be named.
    pub ambiguous_frames: usize,
    /// Those in which the camera was lost.
    pub lost_frames: usize,
    /// From the first frame to the first name.
    pub first_name_s: Option<f64>,
    /// How often a lock was given up.
    pub dropped_locks: usize,
    /// For each of the pack's tags, the frames in which it was present, missing and unseen.
    pub parts: BTreeMap<Arc<str>, [usize; 3]>,
}

/// Replays `source` with `pack`, and hands each frame and its overlay to `show`.
pub fn rehearse(
    pack: &Pack,
    source: &mut dyn Source,
    settings: Settings,
    show: &mut dyn FnMut(&Frame, &Overlay),
) -> Result<Rehearsal, SourceError> {
    let parts = pack.model.parts.iter().filter_map(|part| Some((part.id.clone()?, [0; 3]))).collect();
    let mut score = Rehearsal { parts, ..Rehearsal::default() };
    let (mut pipeline, mut frame) = (Pipeline::new(source.camera(), Some(pack), settings), Frame::default());
    let (mut start, mut was_locked) = (None, false);
    while source.read(&mut frame)? {
        let (overlay, start) = (pipeline.step(&frame), *start.get_or_insert(frame.stamp));
        let is_locked = overlay.state == State::Locked;
        score.frames += 1;
        score.ambiguous_frames += usize::from(overlay.state == State::Ambiguous);
        score.lost_frames += usize::from(overlay.state == State::Lost);
        score.dropped_locks += usize::from(std::mem::replace(&mut was_locked, is_locked) && !is_locked);
        if !overlay.parts.is_empty() {
            score.named_frames += 1;
            score.first_name_s.get_or_insert(frame.stamp.seconds_since(start));
        }
        for part in &overlay.parts {
            score.parts.entry(Arc::clone(&part.id)).or_default()[part.status as usize] += 1;
        }
        show(&frame, overlay);
    }
    Ok(score)
}

impl fmt::Display for Rehearsal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { frames, named_frames, ambiguous_frames, lost_frames, dropped_locks, .. } = *self;
        let percent = |count: usize| 100 * count / frames.max(1);
        let Some(first_name_s) = self.first_name_s else {
            return writeln!(f, "  No name in {frames} frames: {ambiguous_frames} ambiguous, {lost_frames} lost.");
        };
        let [named, ambiguous, lost] = [named_frames, ambiguous_frames, lost_frames].map(percent);
        writeln!(
            f,
            "  Names in {named}% of {frames} frames, the first after {first_name_s:.1} s; {ambiguous}% ambiguous, {lost}% lost."
        )?;
        let [present, missing, unseen] =
            [Status::Present, Status::Missing, Status::Unseen].map(|status| status as usize);
        let found = self.parts.values().filter(|counts| counts[present] > 0).count();
        writeln!(f, "  Found {found} of {} parts in their places. Locks given up: {dropped_locks}.", self.parts.len())?;
        let mut report = |what: &str, test: &dyn Fn(&[usize; 3]) -> bool| {
            let tags = list(self.parts.iter().filter(|(_, counts)| test(counts)).map(|(tag, _)| &**tag));
            if tags.is_empty() { Ok(()) } else { writeln!(f, "  {what}: {tags}.") }
        };
        report("Called missing", &|counts| counts[missing] > 0)?;
        report("Named, but mostly unseen", &|counts| counts[missing] == 0 && counts[unseen] > counts[present])?;
        report("Never named", &|counts| *counts == [0; 3])
    }
}
