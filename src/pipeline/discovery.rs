//! Live discovery: the loop's side, which calls for looks and draws findings, and the worker that it calls.

use std::sync::Arc;

use super::errand::{Errand, Worker};
use super::scout::map_number;
use super::{Overlay, Scout, ShownFinding};
use crate::discover::{Group, MAX_THINGS, Memory, Space};
use crate::geometry::{Isometry, Point};
use crate::image::{ColourImage, DepthImage, Image, Rect};
use crate::machine::{MAX_UNITS, Model};
use crate::pool::Pool;
use crate::sensor::{Camera, Frame, Stamp};
use crate::slam::{MapId, Pose};

/// More boxes than this hide the machine.
pub const MAX_SHOWN_FINDINGS: usize = 64;
/// A board's memory card is written no oftener than this.
const KEEPING_PERIOD_S: f64 = 10.0;
/// A part's visible surface may lie this far outside its taught shape.
const KNOWN_MARGIN_M: f64 = 0.005;

/// Stores the findings, on the worker's thread.
pub type Keeper = Box<dyn FnMut(Memory) + Send>;

/// A copy of a tracked frame.
struct Job {
    stamp: Stamp,
    colour: ColourImage,
    depth: DepthImage,
    pose: Pose,
    /// The pack and the `camera_from_machine` of each locked unit.
    units: Vec<(usize, Isometry)>,
}

/// The findings in one map, group after group.
struct Board {
    map: MapId,
    marks: Vec<Mark>,
}

struct Mark {
    group: u32,
    count: usize,
    name: Option<Arc<str>>,
    centre_in_world: Point,
    length_m: f64,
}

pub(super) struct Discovery {
    camera: Camera,
    range_m: f64,
    jobs: Pool<Job>,
    errand: Errand<Arc<Job>, Option<Arc<Board>>>,
    board: Option<Arc<Board>>,
    last_look: Option<Stamp>,
}

impl Discovery {
    pub fn new(scout: Scout, models: Vec<Arc<Model>>, keeper: Keeper, workers: &mut Vec<Box<dyn Worker>>) -> Self {
        let (camera, range_m) = (scout.camera.clone(), scout.range_m);
        let (width, height) = (camera.width(), camera.height());
        let unit_count = MAX_UNITS * models.len();
        let job = || Job {
            stamp: Stamp::default(),
            colour: Image::new(width, height),
            depth: DepthImage { units: Image::new(width, height), metres_per_unit: 0.0 },
            pose: Pose::default(),
            units: Vec::with_capacity(unit_count),
        };
        // The one that the loop holds, and the next.
        let boards = Pool::new(2, || Board { map: MapId::default(), marks: Vec::with_capacity(MAX_THINGS) });
        let mut reporter =
            Reporter { kept: summary(&scout), scout, models, boards, keeper, kept_at: None, is_looking: false };
        Self {
            camera,
            range_m,
            jobs: Pool::new(1, job),
            errand: Errand::resumable("discover", workers, move |job: &Arc<Job>| reporter.step(job)),
            board: None,
            last_look: None,
        }
    }

    /// Adds the findings to the `overlay` of a tracked frame. A frame that `is_busy` already isn't copied as well.
    pub fn step(&mut self, frame: &Frame, pose: &Pose, is_busy: bool, overlay: &mut Overlay) {
        if let Some(board) = self.errand.collect(frame.stamp) {
            self.board = board;
        }
        self.draw(pose, overlay);
        if !is_busy && Scout::is_due(frame, pose, self.last_look) {
            self.errand.offer(frame.stamp, || {
                self.last_look = Some(frame.stamp);
                self.jobs.fill(|job| {
                    job.colour.copy_from(&frame.colour);
                    frame.copy_depth_to(&mut job.depth);
                    (job.stamp, job.pose) = (frame.stamp, *pose);
                    job.units.clear();
                    job.units.extend(overlay.machines.iter().map(|unit| (unit.pack, unit.camera_from_machine)));
                })
            });
        }
    }

    fn draw(&self, pose: &Pose, overlay: &mut Overlay) {
        let Some(board) = self.board.as_ref().filter(|board| board.map == pose.map) else { return };
        let camera_from_world = pose.world_from_camera.inverse();
        let shown = board.marks.iter().filter_map(|mark| {
            let centre_in_camera = camera_from_world * mark.centre_in_world;
            let pixel = self.camera.project(&centre_in_camera).filter(|pixel| self.camera.bounds().contains(pixel))?;
            // The worker learns of a lock a look later than the wearer does.
            let is_taken = overlay
                .parts
                .iter()
                .map(|part| &part.rect)
                .chain(&overlay.candidates)
                .any(|rect| rect.contains(&pixel));
            let side_px = mark.length_m * self.camera.focal_px() / centre_in_camera.z;
            (centre_in_camera.z < self.range_m && !is_taken).then(|| ShownFinding {
                group: mark.group,
                count: mark.count,
                name: mark.name.clone(),
                rect: Rect::around(pixel, side_px, side_px),
                centre_in_camera,
            })
        });
        overlay.findings.extend(shown.take(MAX_SHOWN_FINDINGS));
    }
}

/// Runs the scout, and passes what it finds to the loop and the keeper.
struct Reporter {
    scout: Scout,
    models: Vec<Arc<Model>>,
    boards: Pool<Board>,
    keeper: Keeper,
    kept: Vec<(u32, usize)>,
    kept_at: Option<Stamp>,
    is_looking: bool,
}

impl Reporter {
    /// The reply, once the look is done.
    fn step(&mut self, job: &Job) -> Option<Option<Arc<Board>>> {
        if !self.is_looking {
            self.place_known_parts(job);
        }
        self.is_looking = self.scout.step(&job.colour, &job.depth, &job.pose);
        if self.is_looking {
            return None;
        }
        let is_too_soon = self.kept_at.is_some_and(|at| (0.0..KEEPING_PERIOD_S).contains(&job.stamp.seconds_since(at)));
        if !is_too_soon && self.keep_changes() {
            self.kept_at = Some(job.stamp);
        }
        Some(self.post(job.pose.map))
    }

    /// They stay where they were last placed when the lock lapses, as it does once the wearer looks away.
    fn place_known_parts(&mut self, job: &Job) {
        let parts = |&(pack, camera_from_machine): &(usize, Isometry)| {
            let world_from_machine = job.pose.world_from_camera * camera_from_machine;
            let shapes = self.models[pack].parts.iter().filter(|part| part.id.is_some()).map(|part| &part.shape);
            shapes.map(move |shape| (world_from_machine * shape.centre, shape.half_extent_m.norm() + KNOWN_MARGIN_M))
        };
        if !job.units.is_empty() {
            self.scout.known = job.units.iter().flat_map(parts).collect();
        }
    }

    fn post(&mut self, map: MapId) -> Option<Arc<Board>> {
        let (groups, space) = (self.scout.catalogue.groups(), Space::Map(map_number(map)));
        self.boards.fill(|board| {
            board.map = map;
            board.marks.clear();
            for group in groups.into_iter().filter(Group::is_finding) {
                board.marks.extend(group.things.iter().filter(|thing| thing.space == space).map(|thing| Mark {
                    group: group.number,
                    count: group.count,
                    name: group.name.clone(),
                    centre_in_world: thing.centre,
                    length_m: thing.size_m()[0],
                }));
            }
        })
    }

    fn keep_changes(&mut self) -> bool {
        let now = summary(&self.scout);
        let has_changed = now != self.kept;
        if has_changed {
            (self.keeper)(Memory::of(&self.scout.catalogue));
            self.kept = now;
        }
        has_changed
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.keep_changes();
    }
}

/// Each group's number and count.
fn summary(scout: &Scout) -> Vec<(u32, usize)> {
    scout.catalogue.groups().iter().map(|group| (group.number, group.count)).collect()
}
