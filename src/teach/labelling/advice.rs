//! What to tell someone who is scanning a machine.

use std::fmt;

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use serde::Serialize;

use super::quality::Quality;
use crate::geometry::{Pixel, Plane, Point, Vector, median};
use crate::sensor::{Camera, Frame, Stamp};
use crate::slam::Pose;

/// At a usual indoor exposure, a faster turn smears a picture by more than five pixels.
const MAX_TURN_RAD_S: f64 = 1.0;
/// An edge is then spread over about five pixels.
const MIN_SHARPNESS: f64 = 0.27;
/// More than a lamp or a highlight on a pipe.
const MAX_CLIPPED_SHARE: f64 = 0.08;
const MIN_BRIGHTNESS: f64 = 30.0;
/// A problem is told once it has lasted this long, and for [`HOLD_S`] after, so that the advice can be read.
const ONSET_S: f64 = 0.09;
const HOLD_S: f64 = 0.7;
/// The viewpoint is noted this often, and a side is covered by [`LOOKS_A_SIDE`] such looks.
const LOOK_INTERVAL_S: f64 = 0.15;
const LOOKS_A_SIDE: usize = 3;
/// Degrees off the machine's front that count as a side, and as above or below, where there is less room.
const SIDE_DEG: f64 = 20.0;
const ABOVE_DEG: f64 = 8.0;
/// The furthest look should be this many times as far as the nearest.
const RANGE_RATIO: f64 = 1.4;
/// Hands work at about this distance.
const ARMS_LENGTH_M: f64 = 0.7;

/// What spoils the frames just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each one's message describes it")]
pub enum Problem {
    Lost,
    TooFast,
    Blurred,
    Glare,
    Dark,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Lost => "The camera has no fix: look at a part you have filmed, and step slowly sideways.",
            Self::TooFast => "Move more slowly.",
            Self::Blurred => "The picture is blurred: hold steadier, step back or add light.",
            Self::Glare => "Glare hides part of the picture: step to one side or shade the light.",
            Self::Dark => "The picture is dark: add light.",
        })
    }
}

/// A viewpoint that the scan doesn't have yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each one's message describes it")]
pub enum Lack {
    Front,
    Left,
    Right,
    Above,
    Below,
    Near,
    Far,
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Front => "Face the machine squarely.",
            Self::Left => "Look at it from the left.",
            Self::Right => "Look at it from the right.",
            Self::Above => "Look at it from higher up.",
            Self::Below => "Look at it from lower down.",
            Self::Near => "Go closer, as if to work on it.",
            Self::Far => "Step back, as if walking up to it.",
        })
    }
}

/// How a scan is going.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    /// The most pressing one.
    pub problem: Option<Problem>,
    /// What is still to be filmed, most important first.
    pub lacking: Vec<Lack>,
    /// The share of the viewpoints that the scan has, from 0 to 1.
    pub coverage: f64,
}

/// The surface that a frame looks at.
pub(super) struct Subject {
    /// Its normal, on the camera's side.
    pub facing_in_camera: Vector,
    pub distance: f64,
}

impl Subject {
    /// From the landmarks in the middle of the picture, if there are enough.
    pub fn of(camera: &Camera, landmarks: &[(Pixel, f64)], rng: &mut impl Rng) -> Option<Self> {
        let points: Vec<_> = central(camera, landmarks).collect();
        let distance = median(&mut points.iter().map(|point| point.z).collect::<Vec<_>>())?;
        let normal = Plane::dominant(&points, 0.03 * distance, rng).filter(|_| points.len() >= 12)?.normal;
        Some(Self { facing_in_camera: -normal * normal.z.signum(), distance })
    }
}

/// The landmarks in the middle of the picture, where people keep what they are filming, in the camera's frame.
pub(super) fn central(camera: &Camera, landmarks: &[(Pixel, f64)]) -> impl Iterator<Item = Point> {
    let middle = camera.bounds().scaled(0.6);
    let inside = landmarks.iter().filter(move |(pixel, _)| middle.contains(pixel));
    inside.map(|(pixel, depth)| (camera.ray(pixel) * *depth).into())
}

pub(super) struct Adviser {
    camera: Camera,
    rng: Pcg32,
    /// The last frame's problem, and when it began.
    current: Option<(Problem, Stamp)>,
    /// The problem being told, and when it was last seen.
    told: Option<(Problem, Stamp)>,
    last_look: Option<Stamp>,
    /// The looks so far from each of [`Self::SIDES`].
    looks: [usize; 5],
    /// The nearest and furthest looks, each [`LOOKS_A_SIDE`] of them, in order.
    distances: Vec<f64>,
    in_metres: bool,
}

impl Adviser {
    const SIDES: [Lack; 5] = [Lack::Front, Lack::Left, Lack::Right, Lack::Above, Lack::Below];

    pub fn new(camera: &Camera, seed: u64) -> Self {
        let (current, told, last_look, looks, distances, in_metres) = Default::default();
        let (camera, rng) = (camera.clone(), Pcg32::seed_from_u64(seed));
        Self { camera, rng, current, told, last_look, looks, distances, in_metres }
    }

    pub fn step(&mut self, frame: &Frame, pose: Option<&Pose>, landmarks: &[(Pixel, f64)]) -> Advice {
        let (now, problem) = (frame.stamp, problem(&Quality::of(&frame.colour), pose));
        self.current = problem.map(|problem| (problem, self.current.map_or(now, |(_, since)| since)));
        self.told = match self.current {
            Some((problem, since)) if now.seconds_since(since) >= ONSET_S => Some((problem, now)),
            _ => self.told.filter(|&(_, last)| now.seconds_since(last) < HOLD_S),
        };
        let is_due = self.last_look.is_none_or(|last| now.seconds_since(last).abs() >= LOOK_INTERVAL_S);
        if let Some(pose) = pose.filter(|_| is_due && matches!(problem, None | Some(Problem::Glare)))
            && let Some(subject) = Subject::of(&self.camera, landmarks, &mut self.rng)
        {
            (self.last_look, self.in_metres) = (Some(now), pose.in_metres);
            self.note(&subject);
        }
        let sides = Self::SIDES.into_iter().zip(self.looks).filter(|&(_, looks)| looks < LOOKS_A_SIDE);
        let lacking: Vec<_> = sides.map(|(side, _)| side).chain(self.lacking_distance()).collect();
        let coverage = 1.0 - lacking.len() as f64 / (Self::SIDES.len() + 1) as f64;
        Advice { problem: self.told.map(|(problem, _)| problem), lacking, coverage }
    }

    fn note(&mut self, Subject { facing_in_camera: facing, distance }: &Subject) {
        // Seen from its left, a panel faces the right of the picture; seen from above, the bottom.
        let (left_deg, above_deg) = (facing.x.asin().to_degrees(), facing.y.asin().to_degrees());
        let is_front = left_deg.abs() < SIDE_DEG && above_deg.abs() < 1.5 * SIDE_DEG;
        let sides =
            [is_front, left_deg > SIDE_DEG, left_deg < -SIDE_DEG, above_deg > ABOVE_DEG, above_deg < -ABOVE_DEG];
        self.looks.iter_mut().zip(sides).for_each(|(looks, is_from_there)| *looks += usize::from(is_from_there));
        self.distances.insert(self.distances.partition_point(|other| other < distance), *distance);
        if self.distances.len() > 2 * LOOKS_A_SIDE {
            self.distances.remove(LOOKS_A_SIDE);
        }
    }

    fn lacking_distance(&self) -> Option<Lack> {
        match self.distances.get(LOOKS_A_SIDE - 1..=LOOKS_A_SIDE) {
            Some(&[near, far]) if far >= RANGE_RATIO * near => None,
            Some(&[near, _]) if self.in_metres && near < ARMS_LENGTH_M => Some(Lack::Far),
            _ => Some(Lack::Near),
        }
    }
}

fn problem(quality: &Quality, pose: Option<&Pose>) -> Option<Problem> {
    let problems = [
        (Problem::Dark, quality.brightness < MIN_BRIGHTNESS),
        (Problem::Lost, pose.is_none()),
        (Problem::TooFast, pose.is_some_and(|pose| pose.turn_rate_rad_s.norm() > MAX_TURN_RAD_S)),
        (Problem::Blurred, quality.sharpness < MIN_SHARPNESS),
        (Problem::Glare, quality.clipped_share > MAX_CLIPPED_SHARE),
    ];
    problems.into_iter().find_map(|(problem, is_there)| is_there.then_some(problem))
}
