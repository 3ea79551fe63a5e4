//! Non-maximum suppression: one box for each thing.

use crate::detect::Detection;
use crate::detect::votes::MAX_DETECTIONS;

/// Boxes that overlap more are on one thing, whatever their classes. Breakers in a row, seen at a slant, overlap by
/// more than the 0.45 that is often used: this keeps neighbours whose pitch is a fifth of their width.
const SAME_THING: f64 = 0.7;
/// A model gives about ten boxes for each thing. The limit bounds the time that a flood of them takes.
const MAX_CANDIDATES: usize = 10 * MAX_DETECTIONS;

/// Sorts `found`, best first, and drops each box that repeats a better one.
pub(super) fn keep_distinct(found: &mut Vec<Detection>) {
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept = 0;
    for index in 0..found.len().min(MAX_CANDIDATES) {
        let is_repeat = |better: &Detection| better.rect.overlap(&found[index].rect) > SAME_THING;
        if kept < MAX_DETECTIONS && !found[..kept].iter().any(is_repeat) {
            found.swap(kept, index);
            kept += 1;
        }
    }
    found.truncate(kept);
}
