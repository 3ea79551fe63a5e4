//! The real-time half: a pose for each frame, and the decisions that grow the map.

use std::sync::Arc;

use fearless_simd::Level;

use super::follow::Stride;
use super::frontend::Frontend;
use super::inertial::{Gravity, ImuHistory};
use super::view::{Grid, View};
use super::{Anchors, KeyframeId, MapId, MapJob, MapUpdate};
use crate::geometry::{Isometry, Pixel, Vector};
use crate::image::Pyramid;
use crate::pool::Pool;
use crate::sensor::{Camera, Frame, Stamp};

/// Stands in for the interval when stamps repeat or run backwards.
const USUAL_INTERVAL_S: f64 = 1.0 / 30.0;
/// After a longer gap, the motion before it says nothing anyway.
const MAX_INTERVAL_S: f64 = 1.0;

/// Which sensors to use besides the colour camera.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Without depth, whether by choice or because frames have none, the world's
    /// unit is arbitrary, but constant within a [`MapId`].
    pub use_depth: bool,
    /// An IMU that disagrees with the camera is ignored in any case.
    pub use_imu: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { use_depth: true, use_imu: true }
    }
}

/// Where the camera was when the middle row of a frame was exposed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// The world is the first tracked frame's camera.
    pub world_from_camera: Isometry,
    /// The keyframe that hosts most of this frame's matches.
    pub anchor: KeyframeId,
    /// Poses in different maps are related only by a guess.
    pub map: MapId,
    /// Whether the world's unit is the metre, as it is from the first frame with a depth image on.
    pub in_metres: bool,
    /// How fast the camera is turning, in its own frame.
    pub turn_rate_rad_s: Vector,
    /// Against gravity, of unit length. `None` without a trusted IMU.
    pub up_in_world: Option<Vector>,
}

/// Finds each frame's pose and keeps the map. After [`Tracker::new`] it never allocates or frees.
#[derive(Debug)]
pub struct Tracker {
    camera: Camera,
    settings: Settings,
    simd: Level,
    pyramid: Pyramid,
    frames: u64,
    stamp: Option<Stamp>,
    imu: ImuHistory,
    gravity: Gravity,
    frontend: Frontend,
    jobs: Pool<MapJob>,
    anchors: Anchors,
}

impl Tracker {
    /// Allocates all the storage it will ever use. `seed` makes its random choices repeatable.
    pub fn new(camera: &Camera, settings: Settings, seed: u64) -> Self {
        let levels = Grid::new(camera).pyramid_levels();
        let pyramid = Pyramid::new(camera.width(), camera.height(), levels);
        Self {
            camera: camera.clone(),
            settings,
            simd: Level::new(),
            frames: 0,
            stamp: None,
            imu: ImuHistory::new(),
            gravity: Gravity::default(),
            frontend: Frontend::new(pyramid.level(levels - 1).clone(), seed),
            pyramid,
            jobs: Pool::new(2, MapJob::new),
            anchors: Anchors::default(),
        }
    }

    /// The pose of `frame`, or `None` if the camera is lost or the frame isn't the camera's size.
    pub fn step(&mut self, frame: &Frame) -> Option<Pose> {
        if self.settings.use_imu {
            self.imu.extend(&frame.imu);
        }
        let size = (self.camera.width(), self.camera.height());
        if (frame.colour.width(), frame.colour.height()) != size {
            self.frontend.follower.locator.clear();
            return None;
        }
        let stride = self.stride_to(frame.stamp);
        self.frames += 1;
        self.pyramid.build(&frame.colour);
        let depth = frame.sound_depth().filter(|_| self.settings.use_depth);
        let (camera, pyramid) = (&self.camera, &self.pyramid);
        let view = View { camera, grid: Grid::new(camera), simd: self.simd, pyramid, depth, number: self.frames };
        let anchor = self.frontend.step(&view, &stride);
        self.refresh_anchors();
        let up_in_camera = self.feel_gravity(frame, stride.interval_s);
        let state = &self.frontend.follower.motion.state;
        Some(Pose {
            world_from_camera: state.world_from_camera,
            anchor: anchor?,
            map: self.frontend.current,
            in_metres: self.frontend.in_metres,
            turn_rate_rad_s: state.turn_rate_rad_s,
            up_in_world: up_in_camera.map(|up| state.world_from_camera * up),
        })
    }

    /// The mapper's next piece of work, if there is any. Work that isn't taken waits, and is merged
    /// with what comes after it.
    pub fn take_job(&mut self) -> Option<Arc<MapJob>> {
        let frontend = &mut self.frontend;
        let job = frontend.needs_mapping.then(|| self.jobs.fill(|job| job.fill(&frontend.map, frontend.current)))??;
        frontend.needs_mapping = false;
        Some(job)
    }

    /// Takes on the result of a job, however late it is.
    pub fn adopt(&mut self, update: &MapUpdate) {
        let frontend = &mut self.frontend;
        if let Some((new_from_old, _)) = update.apply(&mut frontend.map).filter(|(_, map)| *map == frontend.current) {
            frontend
                .follower
                .motion
                .shift_world(|state| state.world_from_camera = new_from_old * state.world_from_camera);
        }
        self.refresh_anchors();
    }

    /// The keyframes' poses, in the same world as the last [`Pose`].
    pub fn anchors(&self) -> &Anchors {
        &self.anchors
    }

    /// The landmarks matched in the last frame whose depth is known to a tenth, with that depth in world units.
    pub fn landmarks_in_view(&self) -> impl Iterator<Item = (Pixel, f64)> {
        let placed = self.frontend.follower.locator.inliers().filter(|found| found.is_placed());
        placed.map(|found| (found.pixel, found.inverse_depth_here.recip()))
    }

    fn stride_to(&mut self, stamp: Stamp) -> Stride {
        match self.stamp.replace(stamp).map(|last| stamp.seconds_since(last)) {
            None => Stride { interval_s: 0.0, gyro: None },
            Some(..1e-3) => Stride { interval_s: USUAL_INTERVAL_S, gyro: None },
            Some(MAX_INTERVAL_S..) => Stride { interval_s: MAX_INTERVAL_S, gyro: None },
            Some(interval_s) => {
                Stride { interval_s, gyro: self.frontend.follower.gyro.read(&self.imu, stamp, interval_s) }
            }
        }
    }

    /// The up direction in the camera's frame. An accelerometer is believed only as far as its gyro is.
    fn feel_gravity(&mut self, frame: &Frame, interval_s: f64) -> Option<Vector> {
        let follower = &self.frontend.follower;
        if follower.gyro.is_trusted() {
            let camera_from_imu = follower.gyro.camera_from_imu();
            // The matrix also holds the gyro's scale, which isn't the accelerometer's.
            let to_camera =
                |force: Vector| (camera_from_imu * force).try_normalize(0.0).unwrap_or_default() * force.norm();
            self.gravity.update(&follower.motion.last_turn(), interval_s, &frame.imu, to_camera);
        } else {
            self.gravity = Gravity::default();
        }
        self.gravity.up_in_camera()
    }

    fn refresh_anchors(&mut self) {
        let keyframes = self.frontend.map.keyframes();
        self.anchors
            .refill(keyframes.map(|(_, keyframe)| (keyframe.id, keyframe.map, keyframe.state.world_from_camera)));
    }
}
