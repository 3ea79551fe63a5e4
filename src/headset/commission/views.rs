//! What the page is told. `page/store.js` has the same shapes as types.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::packs::{PACK_FILE, Trained};
use super::studio::{Desk, Studio};
use super::takes::{is_pack, take};
use super::tasks::Replay;
use super::{Refusal, uploads};
use crate::formats::{Project, Take};
use crate::geometry::Point;
use crate::teach::labelling::{Advice, LayoutFit, Part, Survey};

/// Everything but what belongs to one frame.
pub(super) fn state(studio: &Studio) -> Value {
    let mut offers = studio.folder.offers();
    let mut desk = studio.desk();
    let project = desk.project.clone();
    offers.retain(|offer| project.takes.iter().all(|take| take.path != *offer.as_str()));
    offers.retain(|offer| desk.trained.is_none() || !is_pack(offer.as_ref()));
    let takes = Vec::from_iter(project.takes.iter().map(|take| recording(&mut desk, take)));
    json!({
        "revision": *studio.revision.borrow(),
        "folder": studio.folder.root().to_string_lossy(),
        "pack_path": studio.folder.path(PACK_FILE).to_string_lossy(),
        "limits": uploads::limits(studio),
        "offers": if desk.film.is_some() { Vec::new() } else { offers },
        "has_camera": studio.camera.is_some(),
        "film": desk.film.as_ref().map(|film| json!({
            "seconds": film.seconds,
            "has_picture": !film.jpeg.is_empty(),
            "advice": film.advice.as_ref().map(advice),
        })),
        "undo": desk.undos.front().map(|(edit, _)| edit.what),
        "redo": desk.redos.front().map(|(edit, _)| edit.what),
        "task": desk.task,
        "notice": desk.notice,
        "is_searching": desk.searches > 0,
        "takes": takes,
        "layout": project.drawing.as_ref().map(|drawing| json!({
            "title": drawing.title,
            "in_metres": drawing.layout.in_metres,
            "parts": Vec::from_iter(drawing.layout.parts.iter().map(|part| json!({"name": part.id, "class": part.class}))),
        })),
        "pack": desk.trained.as_ref().map(|trained| pack(trained, &project)),
        "drafts": project.drafts,
        "draft_problems": desk.draft_problems(),
    })
}

fn advice(advice: &Advice) -> Value {
    json!({
        "problem": advice.problem.as_ref().map(ToString::to_string),
        "lacking": Vec::from_iter(advice.lacking.iter().map(ToString::to_string)),
        "coverage": advice.coverage,
    })
}

fn recording(desk: &mut Desk, take: &Take) -> Value {
    let (footage, fitted) = (desk.footage(take.id).ok(), desk.fit(take.id));
    let frames = footage.as_ref().and_then(|footage| footage.frames.get());
    let surveyed = footage.as_ref().and_then(|footage| footage.survey.get());
    let failure =
        frames.and_then(|frames| frames.as_ref().err()).or(surveyed.and_then(|surveyed| surveyed.as_ref().err()));
    json!({
        "id": take.id,
        "title": take.title,
        "purpose": take.purpose,
        "failure": failure.map(|Refusal(text)| text),
        "frames": frames.and_then(|frames| frames.as_ref().ok()).map(|frames| json!({
            "count": frames.count,
            "seconds": frames.seconds,
            "width": frames.camera.width(),
            "height": frames.camera.height(),
        })),
        "surveyed_frames": footage.as_ref().map_or(0, |footage| footage.surveyed_frames.load(Relaxed)),
        "survey": surveyed.and_then(|surveyed| surveyed.as_ref().ok()).map(|(survey, last)| json!({
            "tracked": runs((0..survey.frame_count()).map(|frame| survey.world_from_camera(frame).is_some())),
            "suggested": survey.suggested(),
            "advice": last.as_ref().map(advice),
        })),
        "parts": Vec::from_iter(take.labelling.parts().iter().map(|each| part(each, surveyed.is_some() && matches!(fitted, Some(Ok(_)))))),
        "fit": fitted.map(|fitted| match fitted {
            Ok(fitted) => fit(&fitted),
            Err(Refusal(problem)) => json!({"problem": problem, "rows": [], "disagreements": []}),
        }),
        "replay": replay(desk, take.id).map(|replay| json!({
            "summary": replay.rehearsal.to_string(),
            "states": runs(replay.overlays.iter().map(|overlay| overlay.state)),
        })),
    })
}

/// A name that a layout proposed lapses once no layout fits.
fn part(part: &Part, has_fit: bool) -> Value {
    json!({
        "key": part.key,
        "class": part.class,
        "name": part.name,
        "proposed_name": part.proposed_name.as_ref().filter(|_| has_fit),
        "is_proposal": part.proposal.is_some(),
        "centre": brief(&part.shape.centre),
    })
}

fn fit(fit: &LayoutFit) -> Value {
    let rows = fit.rows.iter().map(|row| json!({"name": row.id, "centre": brief(&row.position), "key": row.part}));
    let disagreements = fit
        .disagreements
        .iter()
        .map(|at| json!({"text": at.message, "key": at.part, "drawn": at.drawn.as_ref().map(brief)}));
    json!({"problem": null, "is_disputed": fit.is_disputed, "rows": Vec::from_iter(rows), "disagreements": Vec::from_iter(disagreements)})
}

/// A replay counts only while its pack is the one that would be exported.
fn replay(desk: &Desk, id: u64) -> Option<&Arc<Replay>> {
    desk.replays
        .get(&id)
        .filter(|replay| desk.trained.as_ref().is_some_and(|trained| trained.taught.key == replay.pack))
}

fn pack(trained: &Trained, project: &Project) -> Value {
    let model = &trained.pack.model;
    let parts = model.parts.iter().filter_map(|part| {
        Some(json!({
            "name": part.id.as_ref()?,
            "class": model.classes[part.class].name,
            "centre": brief(&part.shape.centre),
            "size": 2.0 * part.shape.half_extent_m.xy(),
        }))
    });
    json!({
        "is_current": trained.is_current(project),
        "parts": Vec::from_iter(parts),
        "taught": trained.taught,
    })
}

/// What to draw on one frame.
pub(super) fn marks(desk: &mut Desk, id: u64, frame: usize) -> Result<Value, Refusal> {
    let survey = desk.footage(id)?.survey().ok().filter(|survey| frame < survey.frame_count());
    let fit = desk.fit(id).and_then(Result::ok);
    let labelling = &take(&desk.project, id)?.labelling;
    let boxes = survey.iter().flat_map(|survey| labelling.boxes_in(survey, frame));
    let spot = |point: &Point| survey.as_ref()?.project(frame, point).map(|pixel| [pixel.x + 0.5, pixel.y + 0.5]);
    let overlay = replay(desk, id).and_then(|replay| replay.overlays.get(frame));
    Ok(json!({
        "boxes": Vec::from_iter(boxes.map(|placed| json!({"key": placed.key, "rect": placed.rect}))),
        "rows": fit.as_ref().map(|fit| Vec::from_iter(fit.rows.iter().map(|row| spot(&row.position)))),
        "disagreements": fit.as_ref().map(|fit| Vec::from_iter(fit.disagreements.iter().map(|at| spot(at.drawn.as_ref()?)))),
        "eye": survey.as_ref().and_then(|survey| survey.world_from_camera(frame)).map(|pose| brief(&pose.translation.vector.into())),
        "overlay": overlay.map(|overlay| json!({
            "state": overlay.state,
            "candidates": overlay.candidates,
            "parts": Vec::from_iter(overlay.parts.iter().map(|part| json!({"name": part.id, "rect": part.rect, "status": part.status}))),
        })),
    }))
}

/// The cloud and the camera's path.
pub(super) fn space(survey: &Survey) -> Value {
    json!({
        "up": survey.up(),
        "points": Vec::from_iter(survey.cloud().iter().map(|(point, _)| brief(point))),
        "colours": Vec::from_iter(survey.cloud().iter().map(|(_, colour)| colour)),
        "path": Vec::from_iter(survey.path().iter().map(brief)),
    })
}

/// To a tenth of a millimetre, which keeps the text short.
fn brief(point: &Point) -> [f64; 3] {
    point.coords.map(|value| (value * 1e4).round() / 1e4).into()
}

/// Each value with the number of times in a row that it comes.
fn runs<T: PartialEq + Copy>(values: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    Vec::from_iter(values).chunk_by(T::eq).map(|run| (run[0], run.len())).collect()
}
