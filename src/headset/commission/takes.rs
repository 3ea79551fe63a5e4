//! Recordings: adding one, tracking it in the background, and reading any of its frames.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::Refusal;
use super::studio::{Desk, Edit, Studio, lessons, locked};
use super::tasks::in_background;
use crate::formats::{self, FrameIndex, Project, Purpose, Take, small_jpeg};
use crate::image::ColourImage;
use crate::sensor::{Camera, Frame};
use crate::teach::labelling::{Advice, Labelling, LayoutFit, Survey, Surveyor};

/// Each takes memory for as long as it is open.
const MAX_TAKES: usize = 16;
/// Fine enough to box a small part on.
const PICTURE_SIDE_PX: usize = 1920;
const PICTURE_QUALITY: u8 = 88;

/// With the advice at the last frame.
type Surveyed = (Arc<Survey>, Option<Advice>);

/// What is known of a recording while the process runs.
pub(super) struct Footage {
    pub path: PathBuf,
    signature: String,
    pub frames: OnceLock<Result<Frames, Refusal>>,
    pub survey: OnceLock<Result<Surveyed, Refusal>>,
    pub surveyed_frames: AtomicUsize,
    is_surveying: AtomicBool,
}

pub(super) struct Frames {
    pub camera: Camera,
    pub count: usize,
    pub seconds: f64,
    signature: String,
    index: Mutex<FrameIndex>,
}

impl Frames {
    fn open(path: &Path) -> Result<Self, formats::Error> {
        let index = FrameIndex::open(path)?;
        let count = index.frame_count();
        let ends = index.stamp(0).zip(index.stamp(count.saturating_sub(1)));
        let (first, last) = ends.ok_or_else(|| formats::Error::new(path, "holds no frames; record again"))?;
        Ok(Self {
            camera: index.camera().clone(),
            count,
            seconds: last.seconds_since(first),
            signature: format!("{count} {first} {last}"),
            index: Mutex::new(index),
        })
    }

    pub fn read(&self, number: usize, frame: &mut Frame) -> Result<(), formats::Error> {
        locked(&self.index).read(number, frame)
    }

    pub fn colour(&self, number: usize) -> Result<ColourImage, Refusal> {
        let mut colour = ColourImage::default();
        locked(&self.index).read_colour(number, &mut colour)?;
        Ok(colour)
    }

    pub fn jpeg(&self, number: usize) -> Result<Vec<u8>, Refusal> {
        Ok(small_jpeg(&self.colour(number)?, PICTURE_SIDE_PX, PICTURE_QUALITY)?)
    }
}

impl Footage {
    fn new(path: PathBuf, signature: String) -> Self {
        let (frames, survey, surveyed_frames, is_surveying) = Default::default();
        Self { path, signature, frames, survey, surveyed_frames, is_surveying }
    }

    /// The first call waits for a pass through the file.
    pub fn frames(&self) -> Result<&Frames, Refusal> {
        let open = || {
            let frames = Some(Frames::open(&self.path)?).filter(|frames| frames.signature == self.signature);
            let problem = "is not the recording that was added; put that one back, or remove it here and add it afresh";
            Ok(frames.ok_or_else(|| formats::Error::new(&self.path, problem))?)
        };
        self.frames.get_or_init(open).as_ref().map_err(Refusal::clone)
    }

    pub fn survey(&self) -> Result<Arc<Survey>, Refusal> {
        let surveyed = self.survey.get().ok_or("the recording is still being tracked; wait for that to finish")?;
        surveyed.clone().map(|(survey, _)| survey)
    }
}

impl Desk {
    pub fn footage(&self, id: u64) -> Result<Arc<Footage>, Refusal> {
        Ok(Arc::clone(self.footage.get(&id).ok_or(NO_TAKE)?))
    }

    /// Where the layout lies on a recording's parts, if there is a layout.
    pub fn fit(&mut self, id: u64) -> Option<Result<Arc<LayoutFit>, Refusal>> {
        let (drawing, take) = (self.project.drawing.as_ref()?, take(&self.project, id).ok()?);
        Some(self.fits.entry(id).or_insert_with(|| Ok(Arc::new(take.labelling.fit_layout(&drawing.layout)?))).clone())
    }
}

const NO_TAKE: &str = "that recording has been removed; choose another";

pub(super) fn take(project: &Project, id: u64) -> Result<&Take, Refusal> {
    Ok(project.takes.iter().find(|take| take.id == id).ok_or(NO_TAKE)?)
}

pub(super) fn take_mut(project: &mut Project, id: u64) -> Result<&mut Take, Refusal> {
    Ok(project.takes.iter_mut().find(|take| take.id == id).ok_or(NO_TAKE)?)
}

impl Studio {
    /// Adds the recording or the pack that the command line names.
    pub fn open_at_start(self: &Arc<Self>, path: &Path) -> Result<(), formats::Error> {
        let whole =
            path.canonicalize().map_err(|cause| formats::Error::new(path, format_args!("can't be read: {cause}")))?;
        let project = self.desk().project.clone();
        let has_take = project.takes.iter().any(|take| self.folder.path(&take.path) == whole);
        if has_take || (is_pack(path) && project.sources.contains(&whole)) {
            return Ok(());
        }
        let opened = if is_pack(path) {
            self.open_pack_at(&whole)
        } else {
            let (title, within) =
                (Vec::from_iter(whole.iter().rev().take(2)), whole.strip_prefix(self.folder.root()).unwrap_or(&whole));
            let title =
                if whole.is_dir() { PathBuf::from_iter(title.iter().rev()) } else { PathBuf::from_iter(title.first()) };
            self.add_opened(self.serial(), &title.to_string_lossy(), within, Frames::open(path)?)
        };
        let opened = opened.and_then(|()| {
            self.change(None, |project| {
                project.sources.push(whole);
                Ok(())
            })
        });
        self.desk().undos.clear();
        opened.map_err(|refusal| refusal.of_folder(&self.folder))
    }

    /// Adds one of [`WorkFolder::offers`](formats::WorkFolder::offers), and no other path.
    pub fn open_offer(self: &Arc<Self>, offer: &str) -> Result<(), Refusal> {
        if !self.folder.offers().iter().any(|offered| offered == offer) {
            return Err("there is no such recording or pack in the working folder".into());
        }
        let path = Path::new(offer);
        if is_pack(path) {
            self.open_pack_at(&self.folder.path(path))
        } else {
            self.add_take(self.serial(), offer, path)
        }
    }

    pub fn add_take(self: &Arc<Self>, id: u64, title: &str, within: &Path) -> Result<(), Refusal> {
        self.add_opened(id, title, within, Frames::open(&self.folder.path(within))?)
    }

    /// The first recording is taught from, and later ones are kept back until the engineer says otherwise.
    fn add_opened(self: &Arc<Self>, id: u64, title: &str, within: &Path, frames: Frames) -> Result<(), Refusal> {
        let signature = frames.signature.clone();
        let footage =
            Footage { frames: OnceLock::from(Ok(frames)), ..Footage::new(self.folder.path(within), signature.clone()) };
        self.desk().footage.insert(id, Arc::new(footage));
        self.change(Some("adding a recording".into()), |project| {
            if project.takes.len() == MAX_TAKES {
                return Err(format!("there are {MAX_TAKES} recordings already; remove one first").into());
            }
            let purpose = if lessons(project).next().is_some() { Purpose::Check } else { Purpose::Teach };
            project.takes.push(Take {
                id,
                title: title.into(),
                path: within.into(),
                signature,
                purpose,
                labelling: Arc::default(),
            });
            Ok(())
        })
    }

    /// Closes the recordings that are gone, opens the new, and starts tracking those that are to be labelled.
    pub fn prepare_takes(self: &Arc<Self>, desk: &mut Desk) {
        desk.footage.retain(|&id, _| take(&desk.project, id).is_ok());
        desk.replays.retain(|&id, _| take(&desk.project, id).is_ok());
        for take in &desk.project.takes {
            let footage = desk
                .footage
                .entry(take.id)
                .or_insert_with(|| Footage::new(self.folder.path(&take.path), take.signature.clone()).into());
            let (id, wants_survey) =
                (take.id, take.purpose == Purpose::Teach && !footage.is_surveying.swap(true, Relaxed));
            if wants_survey || footage.frames.get().is_none() {
                let (studio, footage) = (Arc::clone(self), Arc::clone(footage));
                let work = move |studio: &Arc<Self>, footage: &Footage| {
                    footage.frames()?;
                    wants_survey.then(|| studio.survey(id, footage)).transpose()
                };
                let kept = Arc::clone(&footage);
                in_background(
                    studio,
                    move |studio| work(studio, &footage),
                    move |studio, outcome| {
                        if let Some(surveyed) = outcome.transpose() {
                            kept.survey.get_or_init(|| surveyed);
                            studio.consult_layout();
                        }
                        studio.announce();
                    },
                );
            }
        }
    }

    fn survey(&self, id: u64, footage: &Footage) -> Result<Surveyed, Refusal> {
        let mut source = formats::open_recording(&footage.path)?;
        let (mut surveyor, mut frame, mut advice) =
            (Surveyor::new(source.camera(), self.teaching), Frame::default(), None);
        let per_percent = footage.frames()?.count.div_ceil(100).max(10);
        while source.read(&mut frame)? {
            advice = Some(surveyor.feed(&frame, source.frame_name().unwrap_or_default()));
            if footage.surveyed_frames.fetch_add(1, Relaxed).is_multiple_of(per_percent) {
                if !std::ptr::eq(&*self.desk().footage(id)?, footage) {
                    return Err(NO_TAKE.into());
                }
                self.announce();
            }
        }
        let (survey, mut desk) = (surveyor.finish(), self.desk());
        // This decides nothing, so it is no edit and leaves the edition as it is.
        let Desk { project, undos, redos, .. } = &mut *desk;
        let projects = undos.iter_mut().chain(redos).map(|(_, project)| project).chain([project]);
        for take in projects.filter_map(|project| take_mut(project, id).ok()) {
            Arc::make_mut(&mut take.labelling).refit(&survey);
        }
        desk.fits.clear();
        Ok((Arc::new(survey), advice))
    }

    /// Changes a recording's labels, and lets the layout propose whatever then follows.
    pub fn label<T>(
        self: &Arc<Self>,
        edit: Option<Edit>,
        id: u64,
        change: impl FnOnce(&mut Labelling, &Survey) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let survey = self.desk().footage(id)?.survey()?;
        let outcome =
            self.change(edit, |project| change(Arc::make_mut(&mut take_mut(project, id)?.labelling), &survey))?;
        self.consult_layout();
        Ok(outcome)
    }
}

pub(super) fn is_pack(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pack"))
}
