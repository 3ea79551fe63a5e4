//! From the loop's output to the slots that clients read.

use std::sync::Arc;
use std::time::Instant;

use super::attention::Attention;
use super::hub::{FRESH_FOR, Hub, Outgoing, Snapshot};
use super::overlay_message::{OverlayMessage, Velocity};
use crate::geometry::Isometry;
use crate::pipeline::{Overlay, ShownMachine, State};
use crate::pool::Pool;
use crate::sensor::{Camera, Frame, Stamp};

/// The newest, the next, one being streamed and one being photographed.
const SNAPSHOTS: usize = 4;

pub(super) struct Publisher {
    pub hub: Arc<Hub>,
    started: Instant,
    snapshots: Pool<Snapshot>,
    previous: Poses,
    attention: Attention,
}

impl Publisher {
    pub fn new(hub: Arc<Hub>, camera: &Camera) -> Self {
        Self {
            hub,
            started: Instant::now(),
            snapshots: Pool::new(SNAPSHOTS, Snapshot::default),
            previous: Poses::default(),
            attention: Attention::new(camera.bounds().centre()),
        }
    }

    pub fn publish(&mut self, frame: &Frame, overlay: &Overlay) {
        let (published, job) = (Instant::now(), Arc::clone(&self.hub.job.borrow()));
        let named = self.attention.choose(overlay, job.open);
        let poses = Poses::of(overlay, named.map(|index| &overlay.machines[index]));
        let message = OverlayMessage {
            overlay,
            named,
            velocity: poses.velocity_since(&self.previous).unwrap_or_default(),
            published_ms: (published - self.started).as_millis() as u32,
            job: &job,
            catalogue: &self.hub.catalogue,
        };
        let outgoing = Outgoing { bytes: message.to_bytes().into(), published };
        let unit = poses.unit;
        self.previous = poses;
        self.hub.overlays.send_replace(Some(outgoing.clone()));
        let snapshot = self.snapshots.fill(|snapshot| {
            snapshot.colour.copy_from(&frame.colour);
            snapshot.state =
                if overlay.state == State::Locked && named.is_none() { State::Ambiguous } else { overlay.state };
            snapshot.unit = unit;
            snapshot.parts.clear();
            snapshot.parts.extend(overlay.parts.iter().filter(|part| Some(part.machine) == named).cloned());
            snapshot.outgoing = Some(outgoing);
        });
        self.hub.snapshots.send_replace(snapshot);
    }
}

#[derive(Default)]
struct Poses {
    stamp: Stamp,
    /// The pack and number of the named unit.
    unit: Option<(usize, u32)>,
    machine_from_camera: Option<Isometry>,
    world_from_camera: Option<Isometry>,
}

impl Poses {
    fn of(overlay: &Overlay, named: Option<&ShownMachine>) -> Self {
        let machine_from_camera = named.map(|machine| machine.camera_from_machine.inverse());
        let unit = named.map(|machine| (machine.pack, machine.unit));
        Self { stamp: overlay.stamp, unit, machine_from_camera, world_from_camera: overlay.world_from_camera }
    }

    /// Taken against the machine where possible: without depth, the world's unit is not the metre.
    fn velocity_since(&self, earlier: &Self) -> Option<Velocity> {
        let elapsed_s = self.stamp.seconds_since(earlier.stamp);
        let against_machine =
            self.machine_from_camera.zip(earlier.machine_from_camera).filter(|_| self.unit == earlier.unit);
        let (now, before) = against_machine.or(self.world_from_camera.zip(earlier.world_from_camera))?;
        let now_from_before = now.inv_mul(&before);
        (elapsed_s > 0.0 && elapsed_s <= FRESH_FOR.as_secs_f64()).then(|| Velocity {
            linear_m_s: -now_from_before.translation.vector / elapsed_s,
            turn_rad_s: -now_from_before.rotation.scaled_axis() / elapsed_s,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Point, Vector};

    #[test]
    fn the_velocity_predicts_where_a_still_point_appears_next() {
        let world_from_camera = |time_s: f64| {
            Isometry::new(Vector::new(0.4, -0.2, 0.1) * time_s, Vector::new(0.2, 1.0, -0.3) * (0.7 + time_s))
        };
        let poses = |time_s| Poses {
            stamp: Stamp::from_seconds(time_s),
            unit: None,
            machine_from_camera: None,
            world_from_camera: Some(world_from_camera(time_s)),
        };
        let seen = |time_s| world_from_camera(time_s).inverse_transform_point(&Point::new(0.5, 0.1, 0.6));
        let Velocity { linear_m_s, turn_rad_s } = poses(0.03).velocity_since(&poses(0.0)).unwrap();
        let predicted = seen(0.03) - 0.05 * (linear_m_s + turn_rad_s.cross(&seen(0.03).coords));
        assert!((predicted - seen(0.08)).norm() < 0.05 * (seen(0.03) - seen(0.08)).norm());
        assert!(poses(1.0).velocity_since(&poses(0.0)).is_none());
    }
}
