//! What is known of one part.

use serde::{Deserialize, Serialize};

use crate::geometry::{Point, Vector};

/// Whether a part is where the layout says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It was detected there.
    Present,
    /// Its place is in plain view and it isn't there.
    Missing,
    /// It is covered, or hasn't been seen well enough to say.
    #[default]
    Unseen,
}

/// Looks in a row that must find a part's place empty before it is called missing.
const EMPTY_LOOKS: u8 = 5;

/// What one look says of one part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Finding {
    /// A sure detection is on it.
    Found,
    /// Its place is in plain view, in a look that found its fellows, and nothing is there.
    Empty,
    /// Something is in front of it, or something else seems to be in its place.
    Covered,
    /// Nothing can be said.
    Unclear,
}

/// One part's recent findings.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Presence {
    pub status: Status,
    /// Where its name was last put, in the machine's frame.
    pub drawn_at: Option<Point>,
    empty_looks: u8,
    /// The direction that it was last found from, in the machine's frame.
    pub found_from: Option<Vector>,
}

impl Presence {
    /// Whether it was there, and no longer seems to be.
    pub fn has_gone(&self) -> bool {
        self.found_from.is_some() && self.empty_looks > 0
    }

    pub fn note(&mut self, finding: Finding) {
        match finding {
            // One hit doesn't undo a run of empty looks: a hand or a tool may resemble the part.
            Finding::Found => self.empty_looks = self.empty_looks.saturating_sub(EMPTY_LOOKS / 2),
            Finding::Empty => self.empty_looks = (self.empty_looks + 1).min(EMPTY_LOOKS),
            Finding::Covered | Finding::Unclear => {}
        }
        self.status = match (finding, self.empty_looks) {
            (Finding::Covered, _) => Status::Unseen,
            (Finding::Found, 0) => Status::Present,
            (_, EMPTY_LOOKS) => Status::Missing,
            (_, 2..) => Status::Unseen,
            _ => self.status,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Finding::{Covered, Empty, Found, Unclear};
    use super::*;

    fn after(findings: &[Finding]) -> Status {
        let mut presence = Presence::default();
        findings.iter().for_each(|&finding| presence.note(finding));
        presence.status
    }

    #[test]
    fn missing_takes_a_run_of_empty_looks_and_survives_one_false_hit() {
        assert_eq!(after(&[Found, Empty, Unclear]), Status::Present);
        assert_eq!(after(&[Found, Covered]), Status::Unseen);
        assert_eq!(after(&[Found, Empty, Empty, Empty, Empty, Empty]), Status::Missing);
        assert_eq!(after(&[Empty, Empty, Empty, Empty, Empty, Found]), Status::Unseen);
        assert_eq!(after(&[Empty, Empty, Empty, Empty, Empty, Found, Found, Found]), Status::Present);
    }
}
