//! The background side of naming: detect, then fit.

use std::sync::Arc;

use super::{KnownMachine, Settings};
use crate::detect::{Detection, View};
use crate::geometry::{Pixel, Point};
use crate::image::{ColourImage, DepthImage, Image, Rect};
use crate::machine::{Judgement, Namer, Observation, Ranges, Status, Verdict, settle_contests};
use crate::pool::Pool;
use crate::sensor::{Camera, Frame, Stamp};
use crate::slam::{Anchors, Pose, Tracker};

/// While locked, one look in this many searches the whole picture, so that rivals stay in the race.
const FULL_SEARCH_EVERY: usize = 5;

/// More than the tracker matches in a frame.
const MAX_LANDMARKS: usize = 512;

/// A copy of a tracked frame, so that the caller's buffer is free as soon as the loop returns.
pub(super) struct LookJob {
    stamp: Stamp,
    colour: ColourImage,
    depth: DepthImage,
    pose: Option<Pose>,
    anchors: Anchors,
    landmarks: Vec<(Pixel, f64)>,
    names_shown: bool,
}

impl LookJob {
    pub fn new(camera: &Camera) -> Self {
        let (width, height) = (camera.width(), camera.height());
        let depth = DepthImage { units: Image::new(width, height), metres_per_unit: 0.0 };
        Self {
            stamp: Stamp::default(),
            colour: Image::new(width, height),
            depth,
            pose: None,
            names_shown: false,
            anchors: Anchors::default(),
            landmarks: Vec::with_capacity(MAX_LANDMARKS),
        }
    }

    pub fn fill(&mut self, frame: &Frame, pose: &Pose, tracker: &Tracker, names_shown: bool) {
        (self.stamp, self.names_shown) = (frame.stamp, names_shown);
        self.colour.copy_from(&frame.colour);
        frame.copy_depth_to(&mut self.depth);
        self.pose = Some(*pose);
        self.anchors.copy_from(tracker.anchors());
        self.landmarks.clear();
        self.landmarks.extend(tracker.landmarks_in_view().take(MAX_LANDMARKS));
    }
}

/// The outcome of a look.
#[derive(Default)]
pub(super) struct Verdicts {
    pub by_pack: Vec<Vec<Judgement>>,
    /// Whether a verdict or a part's status differs from the look before.
    pub are_news: bool,
}

impl Verdicts {
    /// What the wearer would notice a change in.
    fn gist(&self) -> Vec<(u32, Option<Vec<Status>>)> {
        let gist = |Judgement { unit, verdict, .. }: &Judgement| match verdict {
            Verdict::Searching => None,
            Verdict::Ambiguous { .. } => Some((*unit, None)),
            Verdict::Locked(placement) => Some((*unit, Some(placement.parts.iter().map(|part| part.status).collect()))),
        };
        self.by_pack.iter().flatten().filter_map(gist).collect()
    }
}

pub(super) struct Looker {
    camera: Camera,
    machines: Vec<(KnownMachine, Namer)>,
    detections: Vec<Detection>,
    verdicts: Pool<Verdicts>,
    latest: Option<Arc<Verdicts>>,
    looks: usize,
}

impl Looker {
    pub fn new(camera: &Camera, machines: Vec<KnownMachine>, settings: Settings) -> Self {
        let with_namer = |machine: KnownMachine| {
            let namer = Namer::new(Arc::clone(&machine.model), camera, settings.seed).without(settings.ablation);
            (machine, namer)
        };
        Self {
            camera: camera.clone(),
            machines: machines.into_iter().map(with_namer).collect(),
            detections: Vec::new(),
            // The one that the loop holds, and the next.
            verdicts: Pool::new(2, Verdicts::default),
            latest: None,
            looks: 0,
        }
    }

    pub fn step(&mut self, job: &LookJob) -> Option<Arc<Verdicts>> {
        let pose = job.pose.as_ref()?;
        self.looks += 1;
        let (latest, packs) = (self.latest.take(), 0..self.machines.len());
        let relied_on = latest.as_deref().filter(|_| job.names_shown && !self.looks.is_multiple_of(FULL_SEARCH_EVERY));
        let look = |pack: usize| match relied_on.map(|latest| &latest.by_pack[pack]) {
            None => self.look(pack, job, pose, None),
            Some(earlier) => match self.expected_boxes(pack, earlier, pose, &job.anchors) {
                Some(expected) => self.look(pack, job, pose, Some(&expected)),
                // A pack with no names to check waits for the next full search, and its claims stand till then.
                None => earlier.iter().map(Judgement::as_claim_alone).collect(),
            },
        };
        let mut by_pack: Vec<_> = packs.map(look).collect();
        settle_contests(&mut by_pack, &(pose.world_from_camera * Point::origin()));
        let mut verdicts = Verdicts { by_pack, are_news: true };
        verdicts.are_news = latest.is_none_or(|latest| latest.gist() != verdicts.gist());
        self.latest = self.verdicts.fill(|slot| *slot = verdicts);
        self.latest.clone()
    }

    fn look(&mut self, pack: usize, job: &LookJob, pose: &Pose, expected: Option<&[Rect]>) -> Vec<Judgement> {
        let (machine, namer) = &mut self.machines[pack];
        let (depth, ranges) = if pose.in_metres && !machine.model.scale_is_guessed {
            (&job.depth, Ranges::Depth(&job.depth))
        } else {
            (&DepthImage::default(), Ranges::Landmarks(&job.landmarks))
        };
        let view = View { colour: &job.colour, depth, focal_px: Some(self.camera.focal_px()), expected };
        machine.detector.detect(job.stamp, &view, &mut self.detections);
        namer.step(&Observation {
            pose,
            anchors: &job.anchors,
            ranges,
            detections: &self.detections,
            searched: expected,
        })
    }

    /// The boxes of the parts of the locked units among `earlier`, if there are any such units.
    fn expected_boxes(&self, pack: usize, earlier: &[Judgement], pose: &Pose, anchors: &Anchors) -> Option<Vec<Rect>> {
        let boxes = |judgement: &Judgement| {
            let Verdict::Locked(placement) = &judgement.verdict else { return None };
            let camera_from_machine = placement.camera_from_machine(pose, anchors)?;
            let in_view = placement.in_view(&self.machines[pack].0.model, &self.camera, &camera_from_machine);
            Some(Vec::from_iter(in_view.map(|(_, rect)| rect)))
        };
        earlier.iter().filter_map(boxes).reduce(|all, more| [all, more].concat())
    }
}
