//! Trying a procedure as the technician will see it: the headset's own page and desk, on a recording that plays
//! to and fro. The job's record is in memory, and goes with the trial.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::studio::Studio;
use super::takes::Footage;
use super::{Refusal, Run, Watcher};
use crate::formats::JobStore;
use crate::headset::Subject;
use crate::headset::hub::Hub;
use crate::headset::publisher::Publisher;
use crate::pipeline::Pipeline;
use crate::sensor::{Camera, Frame, Source, SourceError, Stamp};

/// With no page for this long, its tab has been closed.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
/// SQLite's name for a database that has no file.
const IN_MEMORY: &str = ":memory:";

impl Studio {
    pub fn start_trial(self: &Arc<Self>, id: u64, procedure: Option<usize>) -> Result<(), Refusal> {
        let (pack, footage) = (self.assemble(procedure)?, self.desk().footage(id)?);
        let frames = footage.frames()?;
        let (camera, count) = (frames.camera.clone(), frames.count);
        let interval_s = (frames.seconds / count as f64).clamp(0.01, 0.15);
        let hub =
            Arc::new(Hub::new(&camera, vec![Subject::from(&pack)], JobStore::open_or_create(Path::new(IN_MEMORY))?)?);
        let (studio, runtime) = (Arc::clone(self), Handle::current());
        self.trial.start(move || {
            studio.hub.send_replace(Some(Arc::clone(&hub)));
            Ok(move |stop: &AtomicBool| {
                let chores = [
                    runtime.spawn(Arc::clone(&hub).encode_pictures()),
                    runtime.spawn(Arc::clone(&hub).watch_removals()),
                ];
                let (mut publisher, mut watched) = (Publisher::new(hub, &camera), Instant::now());
                let display: Watcher = Box::new(move |frame, overlay| {
                    publisher.publish(frame, overlay);
                    if publisher.hub.job.receiver_count() > 0 {
                        watched = Instant::now();
                    }
                    stop.fetch_or(watched.elapsed() > ABANDONED_AFTER, Relaxed);
                    Ok(())
                });
                let pipeline = Pipeline::new(&camera, Some(&pack), studio.running());
                let source = Box::new(ToAndFro { footage, camera, count, interval_s, played: 0 });
                if let Err(failure) = (studio.player)(Run { source, pipeline, recorders: Vec::new(), display, stop }) {
                    studio.notify(Err(failure.into()));
                }
                chores.iter().for_each(|chore| chore.abort());
                studio.hub.send_replace(None);
            })
        })
    }
}

struct ToAndFro {
    footage: Arc<Footage>,
    camera: Camera,
    count: usize,
    interval_s: f64,
    played: usize,
}

impl Source for ToAndFro {
    fn camera(&self) -> &Camera {
        &self.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        let along = self.played % (2 * self.count);
        let frames = self.footage.frames().map_err(|Refusal(text)| text)?;
        frames.read(along.min(2 * self.count - 1 - along), frame)?;
        frame.stamp = Stamp::from_seconds(self.played as f64 * self.interval_s);
        frame.imu.clear();
        self.played += 1;
        Ok(true)
    }
}
