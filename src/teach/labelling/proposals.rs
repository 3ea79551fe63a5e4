//! Proposals: taking them in, and accepting or rejecting them.

use super::state::{collide, separation};
use super::{LabelError, Labelling, Part, PartKey};

/// A proposal this near to a deleted one is that one again. One further off may be the part that it missed.
const DELETED_SEPARATION: f64 = 0.25;

/// What a search found, to be [offered](Labelling::offer) to the labelling as it is by then.
#[derive(Clone, Debug, Default)]
pub struct Proposals(pub(super) Vec<Part>);

impl Labelling {
    /// Adds the proposals for whose places there is no part and no better proposal, and returns how many are new.
    pub fn offer(&mut self, found: Proposals) -> usize {
        found.0.into_iter().map(|proposal| usize::from(self.take_in(proposal))).sum()
    }

    /// Makes a proposal a part, with the name that is proposed for it, if any.
    pub fn accept(&mut self, key: PartKey) -> Result<(), LabelError> {
        let index = self.index(key)?;
        self.parts[index].proposal = None;
        self.parts[index].proposed_name.clone().map_or(Ok(()), |name| self.name_all(&[key], vec![name]))
    }

    /// Accepts every proposal of `class`, but not their names, and returns how many there were.
    pub fn accept_class(&mut self, class: &str) -> usize {
        self.parts.iter_mut().filter(|part| part.is_of(class)).filter_map(|part| part.proposal.take()).count()
    }

    /// Deletes every proposal of `class`, and returns how many there were.
    pub fn reject_class(&mut self, class: &str) -> usize {
        let before = self.deleted.len();
        self.deleted.extend(self.parts.extract_if(.., |part| part.is_of(class) && !part.is_accepted()));
        self.deleted.len() - before
    }

    /// Accepts every proposed name, with its part, and returns how many there were.
    pub fn accept_names(&mut self) -> usize {
        let keys: Vec<_> = self.parts.iter().filter(|part| part.proposed_name.is_some()).map(|part| part.key).collect();
        keys.into_iter().filter(|&key| self.accept(key).is_ok()).count()
    }

    /// Whether `proposal` became a new one.
    pub(super) fn take_in(&mut self, mut proposal: Part) -> bool {
        let is_rival = |part: &Part| collide(&proposal.shape, &part.shape);
        let was_deleted =
            |part: &Part| part.is_of(&proposal.class) && separation(&proposal.shape, &part.shape) < DELETED_SEPARATION;
        // The part that it was found by may have been deleted or changed during the search.
        let is_current = self
            .accepted()
            .any(|part| part.is_of(&proposal.class) && proposal.like.is_none_or(|like| like == part.key));
        let is_beaten = |part: &Part| is_rival(part) && (part.is_accepted() || part.proposal >= proposal.proposal);
        if !is_current || self.deleted.iter().any(was_deleted) || self.parts.iter().any(is_beaten) {
            return false;
        }
        let beaten: Vec<_> = self.parts.extract_if(.., |part| is_rival(part)).collect();
        match &beaten[..] {
            [earlier] if earlier.is_of(&proposal.class) => {
                proposal.key = earlier.key;
                self.parts.insert(self.parts.partition_point(|part| part.key < earlier.key), proposal);
                false
            }
            _ => self.add(proposal).is_ok(),
        }
    }
}
