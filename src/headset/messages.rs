//! The messages that are sent only now and then, in JSON.

use std::collections::BTreeSet;

use axum::extract::ws::Utf8Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Role;
use super::catalogue::Catalogue;
use crate::formats::{StoredJob, concerns};
use crate::job::{Action, Heading, Job, Refusal, Step};
use crate::sensor::{Camera, Intrinsics};

/// Raised when a message changes in a way that an old client would misread; new fields don't count.
const PROTOCOL: u32 = 1;
/// Twice the longest command, even with every character escaped.
pub(super) const MAX_COMMAND_BYTES: usize = 8192;
/// Sent when nothing else has been for a second, so that a client can tell a quiet link from a dead one.
pub(super) const ALIVE: Utf8Bytes = Utf8Bytes::from_static(r#"{"type":"alive"}"#);

pub(super) fn hello(role: Role, camera: &Camera, catalogue: &Catalogue) -> Utf8Bytes {
    let Intrinsics { width, height, focal_px, centre_px, .. } = camera.intrinsics();
    let procedures = catalogue
        .procedures
        .iter()
        .map(|(pack, procedure)| json!({"title": procedure.title, "steps": procedure.steps.len(), "pack": pack}));
    let packs = catalogue.subjects.iter().map(|subject| json!({"name": subject.name, "version": subject.pack_version}));
    text(&json!({
        "type": "hello",
        "protocol": PROTOCOL,
        "role": role,
        "camera": {"width": width, "height": height, "focal_px": focal_px, "centre_px": centre_px},
        "packs": Vec::from_iter(packs),
        "parts": catalogue.entries,
        "procedures": Vec::from_iter(procedures),
    }))
}

pub(super) fn reply(outcome: Result<(), Refusal>) -> Utf8Bytes {
    text(&match outcome {
        Ok(()) => json!({"type": "done"}),
        Err(Refusal(reason)) => json!({"type": "refused", "reason": reason}),
    })
}

/// A job that is neither signed nor abandoned.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct OpenJob {
    pub number: u32,
    /// An index into the catalogue's subjects.
    pub pack: usize,
    /// How often the wearer has vouched for the machine before them since the start.
    pub asset_checks: usize,
}

/// The job as it stands: its message, and what each overlay needs of it.
#[derive(Default)]
pub(super) struct JobView {
    pub message: Utf8Bytes,
    pub turn: u32,
    pub open: Option<OpenJob>,
    /// From 1, or 0 at no step.
    pub step_number: u16,
    pub names_hidden: bool,
    pub expected_absent: BTreeSet<u16>,
    pub awaits_removal: bool,
}

impl JobView {
    pub fn none() -> Self {
        Self { message: text(&json!({"type": "job", "turn": 0, "job": null})), ..Self::default() }
    }

    /// While `paused` it has no step, so nothing is pointed out on what may be a twin machine.
    pub fn of(stored: &StoredJob, paused: bool, catalogue: &Catalogue) -> Self {
        let (job, step) = (&stored.job, stored.job.step().filter(|_| !paused));
        let Heading { technician, work_order, asset } = job.heading();
        let pack =
            catalogue.subjects.iter().position(|subject| subject.pack_version == job.pack_version()).unwrap_or(0);
        let is_skip = |action: &Action| matches!(action, Action::Skip { .. });
        let message = json!({"type": "job", "turn": stored.turn, "job": {
            "number": stored.number,
            "pack": pack,
            "title": job.procedure().title,
            "technician": technician,
            "work_order": work_order,
            "asset": asset,
            "phase": if paused { json!("paused") } else { json!(job.phase()) },
            "settled": job.step_index(),
            "steps": job.procedure().steps.len(),
            "names_hidden": job.names_hidden(),
            "isolation_skipped": job.outcomes().any(|(step, event)| step.isolation && is_skip(&event.action)),
            "concerns": if job.step().is_some() { Vec::new() } else { concerns(job) },
            "step": step.map(|step| step_fields(job, step, pack, catalogue)),
        }});
        let checks =
            job.events().iter().filter(|(_, event)| matches!(event.action, Action::Resume | Action::ShowNames));
        let absent = job.expected_absent().into_iter().filter(|_| job.is_open() && !paused);
        Self {
            message: text(&message),
            turn: stored.turn,
            open: job.is_open().then_some(OpenJob { number: stored.number, pack, asset_checks: checks.count() }),
            step_number: step.map_or(0, |_| job.step_index() as u16 + 1),
            names_hidden: job.names_hidden(),
            expected_absent: absent.filter_map(|tag| catalogue.number(pack, tag)).collect(),
            awaits_removal: step.is_some_and(|step| step.advance_when_removed),
        }
    }
}

fn step_fields(job: &Job, step: &Step, pack: usize, catalogue: &Catalogue) -> Value {
    let targets = step.parts.iter().filter_map(|tag| catalogue.number(pack, tag)).map(|number| {
        let entry = &catalogue.entries[usize::from(number)];
        let is_fellow = |other: &u16| *other != number && catalogue.entries[usize::from(*other)].class == entry.class;
        // Counting the parts that are left would land on a neighbour.
        let has_gaps = job
            .expected_absent()
            .into_iter()
            .filter_map(|tag| catalogue.number(pack, tag))
            .any(|other| is_fellow(&other));
        let place = entry
            .place
            .as_ref()
            .map(|place| if has_gaps { format!("{place}, counting those taken out") } else { place.to_string() });
        json!({"part": number, "id": entry.id, "class": entry.class, "place": place})
    });
    // A job that was read back from the record has no pictures of its own.
    let picture = catalogue
        .procedures
        .iter()
        .position(|(owner, carried)| *owner == pack && carried.title == job.procedure().title)
        .and_then(|index| {
            let picture = catalogue.procedures[index].1.steps.get(job.step_index())?.picture?;
            Some(format!("/v1/pictures/{index}/{picture}"))
        });
    json!({
        "text": step.text,
        "warning": step.warning,
        "isolation": step.isolation,
        "targets": Vec::from_iter(targets),
        "picture": picture,
        "reading": step.reading.as_ref().map(|reading| json!({
            "name": reading.name, "unit": reading.unit, "min": reading.min, "max": reading.max, "limits": reading.limits(),
        })),
    })
}

fn text(value: &Value) -> Utf8Bytes {
    value.to_string().into()
}

/// What a client asks for.
#[derive(Debug, PartialEq)]
pub(super) enum Request {
    /// The `hello` and `job` messages again.
    Hello,
    Command(Command),
}

#[derive(Debug, PartialEq)]
pub(super) struct Command {
    /// The turn that the wearer was looking at, so that a press can't land on a later step.
    pub turn: u32,
    pub headset_unix_ms: Option<i64>,
    pub order: Order,
}

#[derive(Debug, PartialEq)]
pub(super) enum Order {
    Start { procedure: usize, heading: Heading },
    Act(Action),
}

impl Request {
    pub fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        Self::try_parse(bytes).map_err(|cause| format!("this isn't a command: {cause}").into())
    }

    fn try_parse(bytes: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            turn: u32,
            unix_ms: Option<i64>,
            #[serde(default)]
            procedure: usize,
        }

        let fields: Value = serde_json::from_slice(bytes)?;
        if fields["type"] == "hello" {
            return Ok(Self::Hello);
        }
        let Envelope { turn, unix_ms, procedure } = Envelope::deserialize(&fields)?;
        let order = match Action::deserialize(&fields)? {
            Action::Start => Order::Start { procedure, heading: Heading::deserialize(&fields)? },
            action => Order::Act(action),
        };
        Ok(Self::Command(Command { turn, headset_unix_ms: unix_ms, order }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_command_reads_whole_and_is_refused_when_cut(turn: u32, reason: String, cut: prop::sample::Index) {
            let bytes = json!({"type": "skip", "turn": turn, "reason": reason}).to_string().into_bytes();
            let command = Command { turn, headset_unix_ms: None, order: Order::Act(Action::Skip { reason }) };
            prop_assert_eq!(Request::parse(&bytes), Ok(Request::Command(command)));
            prop_assert!(Request::parse(&bytes[..cut.index(bytes.len())]).is_err());
        }
    }
}
