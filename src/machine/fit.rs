//! One way of laying the model over the clouds, and its energy.

use nalgebra::{Matrix3, SMatrix, SVector};

use super::clouds::pair_greedily;
use super::evidence::Evidence;
use super::index::{Gate, PartIndex};
use super::look::Sight;
use super::sighting::Gauge;
use super::{Estimate, Model};
use crate::geometry::{Isometry, NormalEquations, Point, Rotation, Similarity, Vector};
use crate::sensor::Camera;
use crate::slam::Pose;

/// What a cloud of full strength is worth when a part explains it, in nats like every energy.
const MATCH_WORTH: f64 = 3.5;
/// What a part costs that was often in plain view and never found. Parts do get removed.
const MISS_COST: f64 = 1.8;
/// χ² with three degrees of freedom at which a match is worth nothing.
pub(super) const MATCH_GATE: f64 = 14.0;
/// How little a single row of parts says about the turn round it.
const TURN_SIGMA_RAD: f64 = 0.4;

/// A term of the energy, as an ablation names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// Without it, every cloud counts in full, however weak its detections.
    Appearance,
    /// Without it, a match within the gate costs nothing for its distance, and nor does an unmatched part.
    Deformation,
    /// Without it, the machine may be any size.
    Scale,
    /// Without it, the machine may be any way up.
    Viewpoint,
}

/// The paper's terms. Lower is better.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Energy {
    /// Minus the worth of the matched clouds, so that weak or unexplained ones are a loss.
    pub appearance: f64,
    /// For matched clouds that lie off their parts.
    pub deformation: f64,
    /// For parts in plain view with no cloud.
    pub unmatched: f64,
    pub scale: f64,
    pub viewpoint: f64,
}

impl Energy {
    pub fn total(&self) -> f64 {
        self.appearance + self.deformation + self.unmatched + self.scale + self.viewpoint
    }
}

/// A cloud as the fit sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub class: usize,
    /// Where a part must be to explain it, allowing for the class's play.
    pub estimate: Estimate,
    pub strength: f64,
    whitening: Matrix3<f64>,
}

impl Target {
    /// Something seen at `estimate`, for a class whose parts stray by `play` from their places.
    pub fn new(class: usize, estimate: &Estimate, play: f64, strength: f64) -> Self {
        let estimate = estimate.widened(play);
        match estimate.covariance.cholesky().and_then(|cholesky| cholesky.l().try_inverse()) {
            Some(whitening) => Self { class, estimate, strength, whitening },
            None => Self { class, estimate, strength: 0.0, whitening: Matrix3::identity() * 1e9 },
        }
    }

    /// The parts that could explain it, each with its mismatch.
    pub fn explanations<'a>(
        &self,
        index: &'a PartIndex,
        world_from_machine: &Similarity,
    ) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let linear =
            world_from_machine.isometry.rotation.to_rotation_matrix().into_inner() * world_from_machine.scaling();
        let centre = world_from_machine.inverse_transform_point(&self.estimate.position);
        index.inside(self.class, Gate { centre, whitening: self.whitening * linear, max_mismatch: MATCH_GATE })
    }

    /// Whether it is more likely a part than clutter.
    pub fn is_strong(&self) -> bool {
        self.strength > 0.45
    }

    pub fn worth(&self) -> f64 {
        MATCH_WORTH * self.strength
    }

    pub fn whitened_gap(&self, place: &Point) -> Vector {
        self.whitening * (place - self.estimate.position)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Match {
    pub target: usize,
    pub part: usize,
    /// The squared Mahalanobis distance between them.
    pub mismatch: f64,
}

/// A transform, with the assignment and energy that follow from it.
#[derive(Clone, Debug)]
pub(super) struct Fit {
    pub world_from_machine: Similarity,
    pub matches: Vec<Match>,
    pub energy: Energy,
    /// For each class, how many parts should have been found and weren't, each weighted by how sure that is.
    pub absent_parts: Vec<f64>,
}

/// The model and the evidence that it is being fitted to.
pub(super) struct Problem<'a> {
    pub model: &'a Model,
    pub index: &'a PartIndex,
    pub camera: &'a Camera,
    pub evidence: &'a Evidence,
    pub gauge: Gauge,
    /// One for each cloud, in order.
    pub targets: Vec<Target>,
    /// The view that the viewpoint prior is asked about.
    pub world_from_camera: Isometry,
    pub up_in_world: Option<Vector>,
    without: Option<Term>,
}

impl<'a> Problem<'a> {
    pub fn new(
        model: &'a Model,
        index: &'a PartIndex,
        camera: &'a Camera,
        evidence: &'a Evidence,
        gauge: Gauge,
        viewer: &Pose,
        without: Option<Term>,
    ) -> Self {
        let gauge = if without == Some(Term::Scale) { Gauge { sigma: 1.0, ..gauge } } else { gauge };
        let targets = evidence.clouds.iter().map(|cloud| {
            Target::new(
                cloud.class,
                &cloud.estimate,
                model.classes[cloud.class].play_m * gauge.units_per_metre,
                if without == Some(Term::Appearance) { 1.0 } else { cloud.strength() },
            )
        });
        Self {
            model,
            index,
            camera,
            evidence,
            gauge,
            targets: targets.collect(),
            world_from_camera: viewer.world_from_camera,
            up_in_world: viewer.up_in_world,
            without,
        }
    }

    pub fn viewpoint_energy(&self, world_from_machine: &Rotation) -> f64 {
        if self.without == Some(Term::Viewpoint) {
            return 0.0;
        }
        let world_from_camera = self.world_from_camera.rotation;
        let up_in_camera = self.up_in_world.map(|up| world_from_camera.inverse() * up);
        self.model.viewpoints.energy(&(world_from_machine.inverse() * world_from_camera), up_in_camera)
    }

    fn scale_error(&self, world_from_machine: &Similarity) -> f64 {
        (world_from_machine.scaling() / self.gauge.units_per_metre).ln()
    }

    /// The fit at `world_from_machine`, without the costly `unmatched` term: a lower bound on its energy.
    pub fn associate(&self, world_from_machine: Similarity) -> Fit {
        let mut pairs = Vec::new();
        for (index, target) in self.targets.iter().enumerate().filter(|(_, target)| target.strength > 0.0) {
            let cost = |mismatch: f64| target.worth() * (mismatch / MATCH_GATE - 1.0);
            pairs.extend(
                target
                    .explanations(self.index, &world_from_machine)
                    .map(|(part, mismatch)| (cost(mismatch), index, part)),
            );
        }
        let mut energy = Energy {
            scale: 0.5 * (self.scale_error(&world_from_machine) / self.gauge.sigma).powi(2),
            viewpoint: self.viewpoint_energy(&world_from_machine.isometry.rotation),
            ..Energy::default()
        };
        let matches =
            pair_greedily(pairs, self.targets.len(), self.model.parts.len()).into_iter().map(|(cost, target, part)| {
                let worth = self.targets[target].worth();
                energy.appearance -= worth;
                energy.deformation += if self.without == Some(Term::Deformation) { 0.0 } else { cost + worth };
                Match { target, part, mismatch: (cost / worth + 1.0) * MATCH_GATE }
            });
        Fit { world_from_machine, matches: matches.collect(), energy, absent_parts: Vec::new() }
    }

    /// Alternates least squares and re-association while the energy falls.
    pub fn refine(&self, mut fit: Fit) -> Fit {
        for _ in 0..6 {
            let Some(next) = self.step(&fit.world_from_machine, &fit.matches).map(|next| self.associate(next)) else {
                break;
            };
            let gain = fit.energy.total() - next.energy.total();
            if gain > -0.5 {
                fit = next;
            }
            if gain < 0.02 {
                break;
            }
        }
        fit
    }

    /// One Gauss-Newton step of the transform towards `matches`.
    pub fn step(&self, world_from_machine: &Similarity, matches: &[Match]) -> Option<Similarity> {
        let (equations, pivot) = self.linearise(world_from_machine, matches);
        equations.solve().filter(|step| step[6].abs() < 1.0).map(|step| stepped(world_from_machine, &pivot, &step))
    }

    /// Adds the `unmatched` term.
    pub fn charge_for_absent_parts(&self, fit: &mut Fit) {
        let mut chances = vec![Some(0.0); self.model.parts.len()];
        fit.matches.iter().for_each(|found| chances[found.part] = None);
        for (look, _) in self.evidence.looks.iter().filter(|_| self.without != Some(Term::Deformation)) {
            let sight_of = look.sights(self.camera, &fit.world_from_machine);
            for (part, chance) in self.model.parts.iter().zip(&mut chances) {
                let Some(chance) = chance else { continue };
                *chance += match sight_of(part) {
                    Sight::Plain(_) => 1.0,
                    // A hand moves on, but a wrong fit may bury parts in a wall for good.
                    Sight::Covered => 0.1,
                    Sight::Poor => 0.0,
                };
            }
        }
        fit.absent_parts = vec![0.0; self.model.classes.len()];
        for (part, chances) in self.model.parts.iter().zip(chances) {
            fit.absent_parts[part.class] += chances.map_or(0.0, |chances| chances / (chances + 0.7));
        }
        fit.energy.unmatched = MISS_COST * fit.absent_parts.iter().sum::<f64>();
    }

    /// Where `fit` puts a point of the machine, and how sure that is.
    pub fn predictions(&self, fit: &Fit) -> impl Fn(&Point) -> Estimate + use<> {
        let (equations, pivot) = self.linearise(&fit.world_from_machine, &fit.matches);
        let covariance = equations.covariance().unwrap_or_else(SMatrix::identity);
        let world_from_machine = fit.world_from_machine;
        move |point_in_machine| {
            let position = world_from_machine * point_in_machine;
            let jacobian = step_jacobian(&(position - pivot));
            Estimate { position, covariance: jacobian * covariance * jacobian.transpose() }
        }
    }

    /// The equations of a step about the middle of the matched clouds, and that middle.
    fn linearise(&self, world_from_machine: &Similarity, matches: &[Match]) -> (NormalEquations<7>, Point) {
        let positions = matches.iter().map(|found| self.targets[found.target].estimate.position.coords);
        let pivot = Point::from(positions.sum::<Vector>() / matches.len().max(1) as f64);
        let mut equations = NormalEquations::default();
        for found in matches {
            let (target, place) =
                (&self.targets[found.target], world_from_machine * self.model.parts[found.part].shape.centre);
            let weight = target.strength / (1.0 + found.mismatch / 6.0);
            equations.add(&(target.whitening * step_jacobian(&(place - pivot))), &target.whitened_gap(&place), weight);
        }
        (3..6).for_each(|axis| equations.add_prior(axis, 0.0, TURN_SIGMA_RAD.powi(-2)));
        equations.add_prior(6, self.scale_error(world_from_machine), self.gauge.sigma.powi(-2));
        (equations, pivot)
    }
}

/// Applies a shift, a turn and a log scale, the last two about `pivot`.
fn stepped(world_from_machine: &Similarity, pivot: &Point, step: &SVector<f64, 7>) -> Similarity {
    let (turn, scaling) = (Rotation::new(step.fixed_rows::<3>(3).into_owned()), step[6].exp());
    let shift = step.fixed_rows::<3>(0) + pivot.coords - turn * pivot.coords * scaling;
    Similarity::from_parts(shift.into(), turn, scaling) * world_from_machine
}

/// How a point at `arm` from the pivot moves with a step.
fn step_jacobian(arm: &Vector) -> SMatrix<f64, 3, 7> {
    nalgebra::matrix![
        1.0, 0.0, 0.0, 0.0, arm.z, -arm.y, arm.x;
        0.0, 1.0, 0.0, -arm.z, 0.0, arm.x, arm.y;
        0.0, 0.0, 1.0, arm.y, -arm.x, 0.0, arm.z;
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::assert_jacobian;

    #[test]
    fn the_step_jacobian_matches_finite_differences() {
        let world_from_machine = Similarity::new(Vector::new(0.2, -0.1, 0.9), Vector::new(0.4, -1.0, 0.3), 1.05);
        let (pivot, point) = (Point::new(0.1, 0.3, 0.8), Point::new(-0.2, 0.1, 0.4));
        let jacobian = step_jacobian(&(world_from_machine * point - pivot));
        assert_jacobian(&jacobian, |step| (stepped(&world_from_machine, &pivot, step) * point).coords);
    }
}
