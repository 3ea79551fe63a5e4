//! How much a place looks like a known part, judged in several views at once.

use super::patch::Patch;
use super::state::{Pin, size_m};
use super::{Part, Survey};
use crate::geometry::{Point, Vector, median, quantile};
use crate::image::Rect;
use crate::machine::Shape;
use crate::teach::walk::Shot;

/// A place is judged in up to this many views.
const VIEWS: usize = 6;
/// From this much further round, a view counts in full again.
const NEW_VIEW_RAD: f64 = 0.25;
/// The side of the patches that places are judged by.
const FINE: usize = 16;
/// Taken off the likeness of a place that is flat where the part stands out, or the reverse. Below
/// [`MIN_PROMINENCE`], depth's noise hides the difference.
const PROMINENCE_COST: f32 = 0.25;
const MIN_PROMINENCE: f64 = 0.35;
/// Taken off the likeness of a place on another panel than the part's, whose tilt is known to [`PANEL_TILT_RAD`].
const OFF_PANEL_COST: f32 = 0.1;
const PANEL_TILT_RAD: f64 = 0.12;

/// One shot of a place.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub shot: &'a Shot<'static>,
    /// Towards the camera, in the part's own frame.
    direction: Vector,
    distance: f64,
}

impl<'a> View<'a> {
    pub fn of(shape: &Shape, shot: &'a Shot<'static>) -> Self {
        let to_eye = shape.machine_from_part.inverse_transform_vector(&(shot.eye() - shape.centre));
        Self { shot, direction: to_eye.normalize(), distance: to_eye.norm() }
    }

    pub fn patch<const SIDE: usize>(&self, survey: &Survey, shape: &Shape) -> Option<Patch<SIDE>> {
        Patch::of(survey.camera(), &self.shot.world_from_camera, &self.shot.frame.colour, shape)
    }

    pub fn pin(&self) -> Pin {
        Pin { frame: self.shot.number, world_from_camera: self.shot.world_from_camera }
    }

    /// How differently a part would look in `other`, in radians of turn.
    fn difference(&self, other: &Self) -> f64 {
        (self.direction - other.direction).norm() + 0.3 * (self.distance / other.distance).ln().abs()
    }
}

/// The best plain views of `shape`, best first: near, square on, sharp, and unlike one another.
pub(super) fn best_views<'a>(survey: &'a Survey, shape: &Shape) -> Vec<View<'a>> {
    let plain =
        survey.walk.shots.iter().zip(&survey.sharpness).filter(|(shot, _)| survey.plain_box(shape, shot).is_some());
    let worth = |(shot, sharpness): (_, &f64)| {
        let view = View::of(shape, shot);
        (view, sharpness * view.direction.z.powi(2) / view.distance)
    };
    let (mut rest, mut views): (Vec<_>, Vec<View>) = (plain.map(worth).collect(), Vec::new());
    while views.len() < VIEWS {
        let gain = |index: &usize| {
            let (view, worth) = &rest[*index];
            worth * views.iter().map(|chosen| chosen.difference(view) / NEW_VIEW_RAD).fold(1.0, f64::min)
        };
        let Some(best) = (0..rest.len()).max_by(|a, b| gain(a).total_cmp(&gain(b))) else { break };
        views.push(rest.swap_remove(best).0);
    }
    views
}

/// How far the surface that depth shows in `shape`'s box stands in front of its centre.
fn relief_m(survey: &Survey, shape: &Shape, views: &[View]) -> Option<f64> {
    let relief_m = |View { shot, direction, .. }: &View| {
        let surface_m = shot.frame.depth.foreground_m(&survey.box_of(shape, &shot.world_from_camera)?)?;
        Some((shot.world_from_camera.inverse_transform_point(&shape.centre).z - surface_m) * direction.z)
    };
    median(&mut views.iter().filter_map(relief_m).collect::<Vec<_>>())
}

/// How far the middle of `shape` stands out from what lies round it, as a share of its size from 0 to 1.
fn prominence(survey: &Survey, shape: &Shape, views: &[View]) -> Option<f64> {
    let size_m = size_m(shape);
    let prominence = |View { shot, .. }: &View| {
        let rect = survey.box_of(shape, &shot.world_from_camera)?;
        let height_m = |rect: Rect, share: f64| {
            let lifted = |pixel| Some(Point::from(survey.camera().ray(&pixel) * shot.frame.depth.depth_m_at(&pixel)?));
            let points = rect.grid(6).filter_map(lifted).map(|point| shot.world_from_camera * point);
            quantile(&mut points.map(|point| (point - shape.centre).dot(&shape.facing())).collect::<Vec<_>>(), share)
        };
        Some(((height_m(rect.scaled(0.6), 0.6)? - height_m(rect.scaled(2.2), 0.2)?) / size_m).clamp(0.0, 1.0))
    };
    median(&mut views.iter().filter_map(prominence).collect::<Vec<_>>())
}

/// A known part, as it looks from every side that it was seen from.
pub(super) struct Exemplar<'a> {
    pub part: &'a Part,
    pub relief_m: Option<f64>,
    prominence: Option<f64>,
    survey: &'a Survey,
    looks: Vec<(View<'a>, Patch<FINE>)>,
}

/// A place that was compared with an [`Exemplar`].
pub(super) struct Match {
    pub shape: Shape,
    pub likeness: f32,
    pub pin: Pin,
}

impl<'a> Exemplar<'a> {
    /// `None` if no shot shows it plainly.
    pub fn of(survey: &'a Survey, part: &'a Part) -> Option<Self> {
        let shape = &part.shape;
        let plain = survey.walk.shots.iter().filter(|shot| survey.plain_box(shape, shot).is_some());
        let views = plain.map(|shot| View::of(shape, shot));
        let looks: Vec<_> = views.filter_map(|view| Some((view, view.patch(survey, shape)?))).collect();
        let best = best_views(survey, shape);
        let (relief_m, prominence) = (relief_m(survey, shape, &best), prominence(survey, shape, &best));
        (!looks.is_empty()).then_some(Self { part, relief_m, prominence, survey, looks })
    }

    /// Its look that is most as in `view`. A part has depth, so it is matched with a look from its own angle.
    pub fn look_as_in(&self, view: &View) -> &(View<'a>, Patch<FINE>) {
        let difference = |index: &usize| self.looks[*index].0.difference(view);
        &self.looks[(0..self.looks.len()).min_by(|a, b| difference(a).total_cmp(&difference(b))).unwrap_or(0)]
    }

    /// How alike it is at just the place of `shape`.
    pub fn compare(&self, shape: &Shape) -> Option<Match> {
        let views = best_views(self.survey, shape);
        let pin = views.first()?.pin();
        Some(Match { shape: *shape, likeness: self.judge(&views)(shape) - self.misfit(shape, &views), pin })
    }

    /// The place near `shape` that is most alike, unless that is far below `wanted`.
    pub fn settle(&self, mut shape: Shape, wanted: f32) -> Option<Match> {
        let views = best_views(self.survey, &shape);
        let (pin, judge) = (views.first()?.pin(), self.judge(&views));
        let (half_m, mut likeness) = (shape.half_extent_m, 0.0);
        for (step, slack) in [(0.3, 0.25), (0.12, 0.12), (0.05, 0.05)] {
            // Where there is depth, it gives the height; elsewhere the views' agreement must.
            let rise_m = relief_m(self.survey, &shape, &views).zip(self.relief_m).map(|(here, own)| here - own);
            shape.centre += shape.facing() * rise_m.unwrap_or(0.0);
            let steps_m = [Vector::x() * half_m.x, Vector::y() * half_m.y, Vector::z() * 2.0 * half_m.xy().min()];
            let steps_m = steps_m.map(|along| shape.machine_from_part * along * step);
            likeness = climb(&mut shape, &steps_m[..if rise_m.is_some() { 2 } else { 3 }], &judge);
            if likeness < wanted - slack {
                return None;
            }
        }
        Some(Match { shape, likeness: likeness - self.misfit(&shape, &views), pin })
    }

    /// What geometry holds against a place: a stain is flat, and the next room's clutter isn't on the machine.
    fn misfit(&self, shape: &Shape, views: &[View]) -> f32 {
        let own = &self.part.shape;
        let (offset, size_m) = (shape.centre - own.centre, 2.0 * own.half_extent_m.max());
        let is_off_panel = offset.dot(&own.facing()).abs() > size_m + PANEL_TILT_RAD * offset.norm();
        let unlike = (prominence(self.survey, shape, views).zip(self.prominence))
            .map_or(0.0, |(here, own)| (here - own).abs() / here.max(own).max(MIN_PROMINENCE));
        PROMINENCE_COST * (2.0 * unlike as f32 - 0.7).clamp(0.0, 1.0) + if is_off_panel { OFF_PANEL_COST } else { 0.0 }
    }

    /// The mean likeness of a place over `views`. The worst third may be of glare, or of something in front.
    fn judge(&self, views: &[View]) -> impl Fn(&Shape) -> f32 {
        let looks: Vec<_> = views.iter().map(|view| &self.look_as_in(view).1).collect();
        move |shape| {
            let likeness = |(view, look): (&View, &&Patch<FINE>)| {
                view.patch(self.survey, shape).map_or(0.0, |patch| look.likeness(&patch))
            };
            let mut all: Vec<_> = views.iter().zip(&looks).map(likeness).collect();
            all.sort_by(f32::total_cmp);
            let kept = &all[all.len() / 3..];
            kept.iter().sum::<f32>() / kept.len().max(2) as f32
        }
    }
}

/// Moves `shape` by a few of `steps`, either way, for as long as `judge` rises, and returns its last value.
fn climb(shape: &mut Shape, steps: &[Vector], judge: impl Fn(&Shape) -> f32) -> f32 {
    let mut best = judge(shape);
    for step in steps {
        for step in [*step, -step] {
            let start = shape.centre;
            for _ in 0..3 {
                let moved = Shape { centre: shape.centre + step, ..*shape };
                let value = judge(&moved);
                if value <= best {
                    break;
                }
                (*shape, best) = (moved, value);
            }
            if shape.centre != start {
                break;
            }
        }
    }
    best
}
