//! Flat panels of parts, and the detections that an unreliable detector would make of them.

use std::sync::Arc;

use partsight::detect::Detection;
use partsight::geometry::{Isometry, Pixel, Point, Rotation, Similarity, Vector};
use partsight::image::{DepthImage, Image, Rect};
use partsight::machine::{
    Class, Judgement, Model, Namer, Observation, Part, Placement, Ranges, Shape, Verdict, ViewpointPrior,
    settle_contests,
};
use partsight::sensor::Camera;
use partsight::sim::{Rig, look_at};
use partsight::slam::{Anchors, Pose};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Random = rand_pcg::Pcg32;
/// A part's class, and its place on the panel y = 0.
pub type Spot = (usize, Point);

pub const CLASSES: usize = 3;
pub const PART_M: f64 = 0.03;

pub fn spot(class: usize, x: f64, z: f64) -> Spot {
    (class, Point::new(x, 0.0, z))
}

pub fn grid(columns: usize, rows: usize, pitch_m: f64) -> Vec<Spot> {
    (0..columns * rows).map(|n| spot(0, (n % columns) as f64 * pitch_m, (n / columns) as f64 * pitch_m)).collect()
}

fn shape(centre: Point) -> Shape {
    let machine_from_part = Rotation::new(Vector::x() * std::f64::consts::FRAC_PI_2);
    Shape { centre, machine_from_part, half_extent_m: Vector::new(0.5, 0.5, 0.05) * PART_M }
}

/// What teaching from straight in front would give.
pub fn model(spots: &[Spot]) -> Arc<Model> {
    let class = |index: usize| Class { size_m: PART_M, size_spread: 0.05, ..Class::unmeasured(&index.to_string()) };
    let part = |(index, &(class, centre)): (usize, &Spot)| Part {
        id: Some(format!("P{index}").into()),
        class,
        shape: shape(centre),
        taught_from: (0..9)
            .map(|n| Vector::new(f64::from(n % 3 - 1), -2.0, f64::from(n / 3 - 1)).normalize())
            .collect(),
    };
    let front = look_at(Point::new(0.0, -1.0, 0.0), Point::origin());
    Arc::new(Model {
        classes: (0..CLASSES).map(class).collect(),
        parts: spots.iter().enumerate().map(part).collect(),
        viewpoints: ViewpointPrior::learn(Vector::z(), &[front], 0.2..=1.2),
        scale_is_guessed: false,
    })
}

/// A wearer in front of one unit.
pub struct Visit {
    /// What is really on the panel.
    pub present: Vec<Spot>,
    pub miss_chance: f64,
    /// The tracker's error: where it believes the panel's frame to be.
    pub world_from_panel: Isometry,
    pub camera: Camera,
    /// Where units of the first pack's type stand, along the panel.
    pub unit_offsets_m: Vec<f64>,
    /// The pack and number of each unit that the last look locked.
    pub locked: Vec<(usize, u32)>,
    packs: Vec<(Arc<Model>, Namer)>,
    random: Random,
}

/// One look's input to the namer.
pub struct Glimpse {
    pose: Pose,
    depth: DepthImage,
    detections: Vec<Detection>,
}

impl Visit {
    pub fn new(taught: &[Spot], seed: u64) -> Self {
        let (model, camera) = (model(taught), Rig::default().camera);
        let mut random = Random::seed_from_u64(seed);
        let mut any = || Vector::from_fn(|_, _| random.random_range(-1.5..1.5));
        let world_from_panel = Isometry::new(any(), any());
        let packs = vec![(Arc::clone(&model), Namer::new(model, &camera, seed))];
        Self {
            present: taught.to_vec(),
            miss_chance: 0.3,
            world_from_panel,
            camera,
            unit_offsets_m: vec![0.0],
            locked: Vec::new(),
            packs,
            random,
        }
    }

    /// Most parts in view, a pixel and a few millimetres off, and two false detections.
    pub fn glimpse(&mut self, panel_from_camera: &Isometry) -> Glimpse {
        let camera_from_panel = Similarity::from_isometry(panel_from_camera.inverse(), 1.0);
        let (camera, random) = (&self.camera, &mut self.random);
        let mut depth = DepthImage { units: Image::new(camera.width(), camera.height()), metres_per_unit: 0.001 };
        let ghosts = [(); 2].map(|()| {
            let ray = panel_from_camera
                * camera.ray(&Pixel::new(random.random_range(0.0..640.0), random.random_range(0.0..480.0)));
            let eye = panel_from_camera * Point::origin();
            ((random.random_range(0..CLASSES), eye - ray * eye.y / ray.y), 0.2..0.7, 0.0)
        });
        let mut detections = Vec::new();
        for ((class, centre), scores, miss_chance) in
            self.present.iter().map(|&spot| (spot, 0.6..1.0, self.miss_chance)).chain(ghosts)
        {
            let Some(rect) = shape(centre).project(camera, &camera_from_panel) else { continue };
            if !camera.bounds().contains(&rect.centre()) || random.random_bool(miss_chance) {
                continue;
            }
            let mut noise = || random.sample::<f64, _>(StandardNormal);
            let rect = Rect { x: rect.x + noise(), y: rect.y + noise(), ..rect }.scaled(1.0 + 0.04 * noise());
            let depth_mm = 1000.0 * (camera_from_panel * centre).z * (1.0 + 0.005 * noise());
            let span = |start: f64, length: f64, limit: usize| start as usize..((start + length) as usize).min(limit);
            for y in span(rect.y, rect.height, camera.height()) {
                depth.units.row_mut(y)[span(rect.x, rect.width, camera.width())].fill(depth_mm as u16);
            }
            detections.push(Detection { class, rect, score: random.random_range(scores) });
        }
        Glimpse {
            pose: Pose { world_from_camera: self.world_from_panel * panel_from_camera, ..Pose::default() },
            depth,
            detections,
        }
    }

    /// Lets the wearer carry a pack of another type as well.
    #[allow(dead_code, reason = "the benchmark shares this file")]
    pub fn carry(&mut self, taught: &[Spot]) {
        let model = model(taught);
        self.packs.push((Arc::clone(&model), Namer::new(model, &self.camera, 0)));
    }

    /// Each pack's judgements.
    pub fn decide(&mut self, Glimpse { pose, depth, detections }: &Glimpse) -> Vec<Vec<Judgement>> {
        let (ranges, anchors) = (Ranges::Depth(depth), &Anchors::default());
        let observation = Observation { pose, anchors, ranges, detections, searched: None };
        let mut by_pack = Vec::from_iter(self.packs.iter_mut().map(|(_, namer)| namer.step(&observation)));
        settle_contests(&mut by_pack, &(pose.world_from_camera * Point::origin()));
        by_pack
    }

    /// Looks at `target` from `distance_m`, swaying a little. Returns the boldest verdict, and how many
    /// names are on the wrong place.
    pub fn look(&mut self, target: Point, distance_m: f64) -> (Verdict, usize) {
        let mut sway = || self.random.random_range(-0.04..0.04);
        let panel_from_camera = look_at(target + Vector::new(sway(), -1.0, sway()) * distance_m, target);
        let glimpse = self.glimpse(&panel_from_camera);
        let (mut boldest, mut wrong) = (Verdict::Searching, 0);
        self.locked.clear();
        for (pack, judgements) in self.decide(&glimpse).into_iter().enumerate() {
            for Judgement { unit, verdict, .. } in judgements {
                if let Verdict::Locked(placement) = &verdict {
                    self.locked.push((pack, unit));
                    wrong += self.count_wrong(&self.packs[pack].0, placement, &glimpse.pose, &panel_from_camera);
                }
                if matches!((&verdict, &boldest), (Verdict::Locked(_), _) | (_, Verdict::Searching)) {
                    boldest = verdict;
                }
            }
        }
        (boldest, wrong)
    }

    /// The names that are off their parts, on the unit that `placement` suits best.
    fn count_wrong(&self, model: &Model, placement: &Placement, pose: &Pose, panel_from_camera: &Isometry) -> usize {
        let camera_from_machine = placement.camera_from_machine(pose, &Anchors::default()).unwrap();
        let on_unit = |offset_m: &f64| {
            let truth =
                Similarity::from_isometry(panel_from_camera.inv_mul(&Isometry::translation(*offset_m, 0.0, 0.0)), 1.0);
            let wrong = placement.in_view(model, &self.camera, &camera_from_machine).filter(|(placed, rect)| {
                let truly = model.parts[placed.part].shape.project(&self.camera, &truth);
                !truly.is_some_and(|truly| truly.contains(&rect.centre()))
            });
            wrong.count()
        };
        self.unit_offsets_m.iter().map(on_unit).min().unwrap()
    }
}
