//! Finds what matching missed, with a detector that is briefly trained on the parts accepted so far.

use super::likeness::{Exemplar, Match, best_views};
use super::search::{best_apart, centre_behind, on_its_panel, proposal};
use super::state::{collide, separation};
use super::{Labelling, Part, Proposals, Survey};
use crate::detect::{Detector, Example, Mark, Scratch, View};
use crate::geometry::Vector;
use crate::machine::Shape;
use crate::teach::walk::Shot;

/// Some seconds of training. A longer one would learn the parts by heart, and find no others.
const EFFORT: f64 = 0.12;
/// The detector is trained and run on about this many shots.
const SHOTS: usize = 32;
/// A place that is this much like a part may be one, so it isn't taught as background.
const DOUBTFUL_LIKENESS: f32 = 0.35;
/// The least mean score of a place over the shots that show it plainly, and the least number of hits.
const MIN_SCORE: f32 = 0.25;
const MIN_HITS: usize = 3;
/// Hits this near to one another are of one part.
const SAME_PLACE: f64 = 0.4;

impl Labelling {
    /// Searches the survey for more parts of every class. It takes some seconds, on all cores, and tells `progress`
    /// the share done.
    pub fn detect_more(&self, survey: &Survey, progress: &mut dyn FnMut(f64)) -> Proposals {
        let classes = self.classes();
        if self.accepted().next().is_none() {
            return Proposals::default();
        }
        let all = &survey.walk.shots;
        let shots: Vec<_> = all.iter().step_by(all.len().div_ceil(SHOTS).max(1)).collect();
        let doubtful: Vec<_> =
            classes.iter().flat_map(|class| self.matches(survey, class, DOUBTFUL_LIKENESS)).collect();
        let parts: Vec<_> = self.parts.iter().chain(&doubtful).collect();
        let examples: Vec<_> = shots.iter().map(|shot| example(survey, shot, &parts, &classes)).collect();
        let focal_px = Some(survey.camera().focal_px());
        let detector = Detector::train(&examples, classes.len(), focal_px, EFFORT, survey.seed, progress);
        let exemplars: Vec<_> = classes.iter().map(|class| self.exemplars(survey, class).into_iter().next()).collect();
        let (mut hits, mut scratch, mut found) = (vec![Vec::new(); classes.len()], Scratch::default(), Vec::new());
        for shot in &shots {
            let view = View { colour: &shot.frame.colour, depth: &shot.frame.depth, focal_px, expected: None };
            detector.detect(&view, &mut scratch, &mut found);
            for hit in &found {
                let Some(exemplar) = &exemplars[hit.class] else { continue };
                let centre = centre_behind(survey, exemplar, shot, &hit.rect);
                hits[hit.class].extend(centre.map(|centre| (hit.score, Shape { centre, ..exemplar.part.shape })));
            }
        }
        let by_class = exemplars.iter().zip(&hits).filter_map(|(exemplar, hits)| Some((exemplar.as_ref()?, hits)));
        let mut found: Vec<_> = by_class.flat_map(|(exemplar, hits)| agreed(survey, &shots, exemplar, hits)).collect();
        found.retain(|proposal| !self.parts.iter().any(|part| collide(&proposal.shape, &part.shape)));
        Proposals(best_apart(found, |part| (part.proposal.unwrap_or(0.0), &part.shape), collide))
    }
}

/// `shot` with the accepted parts marked. The places of proposals are neither part nor background.
fn example(survey: &Survey, shot: &Shot, parts: &[&Part], classes: &[String]) -> Example {
    let mark = |part: &&Part| {
        Some(Mark {
            class: classes.iter().position(|class| part.is_of(class))?,
            rect: survey.box_of(&part.shape, &shot.world_from_camera)?,
            clear: part.is_accepted() && survey.plain_box(&part.shape, shot).is_some(),
        })
    };
    let marks = parts.iter().filter_map(mark).collect();
    Example { colour: shot.frame.colour.clone(), depth: shot.frame.depth.clone(), marks }
}

/// The places that enough of the `shots` which show them have `hits` at.
fn agreed(survey: &Survey, shots: &[&Shot], exemplar: &Exemplar, hits: &[(f32, Shape)]) -> Vec<Part> {
    let is_near = |a: &Shape, b: &Shape| separation(a, b) < SAME_PLACE;
    let place = |(_, seed): (f32, Shape)| {
        let near: Vec<_> = hits.iter().filter(|(_, hit)| is_near(&seed, hit)).collect();
        let total = Some(near.iter().map(|(score, _)| score).sum::<f32>()).filter(|_| near.len() >= MIN_HITS)?;
        let centre: Vector = near.iter().map(|(score, hit)| hit.centre.coords * f64::from(score / total)).sum();
        let shape = on_its_panel(survey, Shape { centre: centre.into(), ..seed });
        let chances = shots.iter().filter(|shot| survey.plain_box(&shape, shot).is_some()).count();
        let (likeness, pin) = (total / chances.max(near.len()) as f32, best_views(survey, &shape).first()?.pin());
        (likeness >= MIN_SCORE).then(|| proposal(exemplar.part, Match { shape, likeness, pin }))
    };
    best_apart(hits.to_vec(), |(score, shape)| (*score, shape), is_near).into_iter().filter_map(place).collect()
}
