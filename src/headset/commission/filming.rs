//! Recording a walk-round from the live camera, with advice as it goes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::studio::{Studio, locked};
use super::{Refusal, Run, Watcher};
use crate::formats::{McapWriter, WorkFolder, small_jpeg};
use crate::pipeline::Pipeline;
use crate::sensor::{Camera, Frame, Source, SourceError};
use crate::teach::labelling::{Advice, Surveyor};

/// Often enough to aim by.
const PICTURE_PERIOD: Duration = Duration::from_millis(100);
const PICTURE_SIDE_PX: usize = 800;
const PICTURE_QUALITY: u8 = 70;

/// The recording under way.
#[derive(Default)]
pub(super) struct Film {
    pub seconds: f64,
    pub advice: Option<Advice>,
    /// Empty while the camera gives none.
    pub jpeg: Vec<u8>,
}

impl Studio {
    pub fn start_filming(self: &Arc<Self>) -> Result<(), Refusal> {
        let shared =
            self.camera.clone().ok_or("there is no camera; start `partsight commission` with one as its source")?;
        self.filming.start(|| {
            let camera = locked(&shared).camera().clone();
            let (studio, id) = (Arc::clone(self), self.unused_recording_id());
            let writer = McapWriter::create(
                &self.folder.path(WorkFolder::recording_path(id)),
                &camera,
                self.max_recording_bytes,
            )?;
            self.show(|desk| (desk.film, desk.notice) = (Some(Film::default()), None));
            Ok(move |stop: &AtomicBool| {
                let filmed = studio.film(Lent { shared, camera }, writer, stop);
                // What was filmed before a failure is worth having.
                let title = format!("Walk-round {}", studio.desk().project.takes.len() + 1);
                let path = WorkFolder::recording_path(id);
                let added = match studio.folder.path(&path).exists() {
                    true => studio.add_take(id, &title, &path),
                    false => Err("the camera gave no picture; `partsight doctor` checks it".into()),
                };
                studio.notify(filmed.and_then(|remark| added.map(|()| remark)));
                studio.show(|desk| desk.film = None);
            })
        })
    }

    /// An id whose file isn't there: removing a recording from the project leaves its file.
    pub fn unused_recording_id(&self) -> u64 {
        let mut ids = std::iter::repeat_with(|| self.serial());
        ids.find(|&id| !self.folder.path(WorkFolder::recording_path(id)).exists()).unwrap_or_default()
    }

    fn film(&self, source: Lent, mut writer: McapWriter, stop: &AtomicBool) -> Result<Option<String>, Refusal> {
        let has_picture = |frame: &Frame| !frame.colour.pixels().is_empty();
        let (mut surveyor, mut first, mut has_frames) = (Surveyor::new(&source.camera, self.teaching), None, false);
        let record: Watcher = Box::new(|frame, _| {
            if has_picture(frame) {
                writer.write(frame, None)?;
                has_frames = true;
            }
            stop.fetch_or(writer.is_full(), Relaxed);
            Ok(())
        });
        let advise: Watcher = Box::new(|frame, _| {
            if has_picture(frame) {
                let (advice, seconds) =
                    (surveyor.feed(frame, ""), frame.stamp.seconds_since(*first.get_or_insert(frame.stamp)));
                self.desk()
                    .film
                    .iter_mut()
                    .for_each(|film| (film.advice, film.seconds) = (Some(advice.clone()), seconds));
            }
            Ok(())
        });
        let mut due = Instant::now();
        let display: Watcher = Box::new(|frame, _| {
            if Instant::now() >= due {
                due = Instant::now() + PICTURE_PERIOD;
                let jpeg = if has_picture(frame) {
                    small_jpeg(&frame.colour, PICTURE_SIDE_PX, PICTURE_QUALITY)?
                } else {
                    Vec::new()
                };
                self.show(|desk| desk.film.get_or_insert_default().jpeg = jpeg);
            }
            Ok(())
        });
        let pipeline = Pipeline::new(&source.camera, None, self.running());
        let played =
            (self.player)(Run { source: Box::new(source), pipeline, recorders: vec![record, advise], display, stop });
        let remark = writer.is_full().then(|| "The recording reached its size limit, and ends there.".into());
        if has_frames {
            writer.finish()?;
        }
        played?;
        Ok(remark)
    }
}

/// The camera, for one recording. It stays open between them, since a pipe can be opened only once.
struct Lent {
    shared: Arc<Mutex<Box<dyn Source + Send>>>,
    camera: Camera,
}

impl Source for Lent {
    fn camera(&self) -> &Camera {
        &self.camera
    }

    fn read(&mut self, frame: &mut Frame) -> Result<bool, SourceError> {
        locked(&self.shared).read(frame)
    }

    fn is_live(&self) -> bool {
        locked(&self.shared).is_live()
    }

    fn take_dropped(&mut self) -> u64 {
        locked(&self.shared).take_dropped()
    }
}
