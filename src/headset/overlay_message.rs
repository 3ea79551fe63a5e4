//! The one message that is sent for every frame, in little-endian binary. `docs/protocol.md` has the table.

use super::catalogue::Catalogue;
use super::messages::JobView;
use crate::geometry::{Vector, pose_numbers};
use crate::image::Rect;
use crate::machine::Status;
use crate::pipeline::{MAX_SHOWN_FINDINGS, Overlay, ShownPart, State};

const KIND: u8 = 1;
const HEADER_BYTES: usize = 120;
const PART_BYTES: usize = 17;
const STATE_HIDDEN: u8 = 4;
const STATE_ELSEWHERE: u8 = 5;
const STATUS_REMOVED: u8 = 3;
/// Quarter pixels in an `i16` reach the largest image.
const UNITS_PER_PX: f64 = 4.0;

/// The camera's motion, in its own frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Velocity {
    pub linear_m_s: Vector,
    pub turn_rad_s: Vector,
}

pub(super) struct OverlayMessage<'a> {
    pub overlay: &'a Overlay,
    /// The one of its machines whose parts are sent.
    pub named: Option<usize>,
    pub velocity: Velocity,
    /// On a steady clock, by which a client tells a message that was held up on the way.
    pub published_ms: u32,
    pub job: &'a JobView,
    pub catalogue: &'a Catalogue,
}

impl OverlayMessage<'_> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { overlay, job, velocity, .. } = self;
        let is_hidden = job.names_hidden && overlay.state == State::Locked;
        let named = self.named.filter(|_| overlay.state == State::Locked && !is_hidden);
        let machine = named.map(|index| &overlay.machines[index]);
        let own = overlay.parts.iter().filter(|part| Some(part.machine) == named);
        let parts: Vec<_> =
            own.filter_map(|part| Some((self.catalogue.number(machine?.pack, &part.id)?, part))).collect();
        let machines = overlay.machines.iter().enumerate().filter(|_| overlay.state == State::Locked && !is_hidden);
        let machines: Vec<_> =
            machines.filter(|(index, machine)| machine.rect.is_some() || Some(*index) == named).collect();
        let candidates = &overlay.candidates[..overlay.candidates.len().min(u16::MAX.into())];
        let findings = &overlay.findings[..overlay.findings.len().min(MAX_SHOWN_FINDINGS)];

        let mut bytes = Vec::with_capacity(HEADER_BYTES + PART_BYTES * (parts.len() + candidates.len()));
        bytes.extend([KIND, if is_hidden { STATE_HIDDEN } else { self.state_code() }]);
        bytes.extend(job.step_number.to_le_bytes());
        bytes.extend(job.turn.to_le_bytes());
        bytes.extend(overlay.stamp.seconds().to_le_bytes());
        bytes.extend(self.published_ms.to_le_bytes());
        put_floats(&mut bytes, overlay.world_from_camera.as_ref().map(pose_numbers));
        put_floats(&mut bytes, machine.map(|machine| pose_numbers(&machine.camera_from_machine)));
        put_floats::<3>(&mut bytes, Some(velocity.linear_m_s.into()));
        put_floats::<3>(&mut bytes, Some(velocity.turn_rad_s.into()));
        put_floats::<3>(&mut bytes, overlay.look_towards_in_camera.map(Into::into));
        bytes.extend(
            [parts.len(), candidates.len(), findings.len(), machines.len()]
                .into_iter()
                .flat_map(|count| (count as u16).to_le_bytes()),
        );
        for (number, part) in parts {
            bytes.extend(number.to_le_bytes());
            put_box(&mut bytes, part.rect);
            put_whole(&mut bytes, part.centre_in_camera.iter().map(|metres| metres * 1000.0));
            bytes.push(self.status_code(number, part));
        }
        candidates.iter().for_each(|&rect| put_box(&mut bytes, rect));
        for finding in findings {
            let name = finding.name.as_deref().unwrap_or_default();
            bytes.extend(finding.group.to_le_bytes());
            bytes.extend(u16::try_from(finding.count).unwrap_or(u16::MAX).to_le_bytes());
            put_box(&mut bytes, finding.rect);
            put_whole(&mut bytes, finding.centre_in_camera.iter().map(|metres| metres * 1000.0));
            bytes.extend((name.len() as u16).to_le_bytes().into_iter().chain(name.bytes()));
        }
        for (index, machine) in machines {
            bytes.extend([machine.pack as u8, u8::from(Some(index) == named)]);
            put_box(&mut bytes, machine.rect.unwrap_or(Rect::from([0.0; 4])));
        }
        bytes
    }

    fn state_code(&self) -> u8 {
        match self.overlay.state {
            State::Lost => 0,
            State::Searching => 1,
            State::Ambiguous => 2,
            State::Locked if self.named.is_some() => 3,
            State::Locked if self.overlay.machines.iter().any(|machine| machine.rect.is_some()) => STATE_ELSEWHERE,
            State::Locked => 1 + u8::from(!self.overlay.candidates.is_empty()),
        }
    }

    fn status_code(&self, number: u16, part: &ShownPart) -> u8 {
        match part.status {
            Status::Present => 0,
            Status::Unseen => 1,
            Status::Missing if self.job.expected_absent.contains(&number) => STATUS_REMOVED,
            Status::Missing => 2,
        }
    }
}

/// What is unknown is sent as NaNs.
fn put_floats<const N: usize>(bytes: &mut Vec<u8>, values: Option<[f64; N]>) {
    bytes.extend(values.unwrap_or([f64::NAN; N]).iter().flat_map(|&value| (value as f32).to_le_bytes()));
}

fn put_box(bytes: &mut Vec<u8>, rect: Rect) {
    put_whole(bytes, <[f64; 4]>::from(rect).into_iter().map(|px| px * UNITS_PER_PX));
}

fn put_whole(bytes: &mut Vec<u8>, values: impl Iterator<Item = f64>) {
    bytes.extend(values.flat_map(|value| (value.round() as i16).to_le_bytes()));
}
