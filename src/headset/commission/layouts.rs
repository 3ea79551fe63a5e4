//! The layout's say: the names that it proposes, and the rows that teaching may rely on.

use std::collections::HashSet;
use std::sync::Arc;

use super::Refusal;
use super::studio::{Studio, lessons};
use super::takes::take_mut;
use crate::formats::{Drawing, Project};
use crate::machine::Layout;
use crate::teach::labelling::Labelling;

/// The layout as teaching is to have it.
#[derive(Default)]
pub(super) struct Vetted {
    pub layout: Option<Layout>,
    /// What was left out.
    pub notes: Vec<String>,
}

impl Studio {
    pub fn set_drawing(self: &Arc<Self>, drawing: Option<Drawing>) -> Result<(), Refusal> {
        let edit = if drawing.is_some() { "adding the layout" } else { "removing the layout" };
        self.change(Some(edit.into()), |project| {
            project.drawing = drawing.map(Arc::new);
            Ok(())
        })?;
        self.consult_layout();
        Ok(())
    }

    /// Has the layout propose names and parts. That takes too long to hold the desk for, so the outcome is dropped if
    /// there has been an edit meanwhile, which consults it again.
    pub fn consult_layout(self: &Arc<Self>) {
        let project = self.desk().project.clone();
        let Some(drawing) = project.drawing.clone() else { return };
        self.start_search(move |studio| {
            for take in lessons(&project) {
                let survey = studio.desk().footage(take.id).and_then(|footage| footage.survey());
                let mut labelling = Labelling::clone(&take.labelling);
                // Why a layout doesn't fit is shown with the layout.
                if survey.is_ok_and(|survey| labelling.propose_from(&survey, &drawing.layout).is_ok()) {
                    studio.change(None, |now| {
                        let is_same = now.drawing == project.drawing;
                        if let Some(now) = take_mut(now, take.id).ok().filter(|now| is_same && **now == *take) {
                            now.labelling = Arc::new(labelling);
                        }
                        Ok(())
                    })?;
                }
            }
            Ok(())
        });
    }

    pub fn accept_names(self: &Arc<Self>, id: u64) -> Result<(), Refusal> {
        self.desk().fit(id).ok_or("there is no layout to take names from")??;
        if self.desk().searches > 0 {
            return Err("the proposals are being brought up to date; look at them again in a moment".into());
        }
        self.label(Some("accepting the layout's names".into()), id, |labelling, _| Ok(labelling.accept_names()))
            .map(drop)
    }
}

/// Teaching names a part after any row at its place. So it gets no row at which the engineer has left a part unnamed
/// or deleted one, and no layout at all whose names seem miscounted.
pub(super) fn vetted_layout(project: &Project) -> Result<Vetted, Refusal> {
    let Some(Drawing { layout, .. }) = project.drawing.as_deref() else { return Ok(Vetted::default()) };
    let (mut named, mut doubted, mut is_aligned) = (HashSet::new(), HashSet::new(), false);
    for labelling in lessons(project).map(|take| &take.labelling) {
        named.extend(labelling.parts().iter().filter_map(|part| part.name.as_deref()).map(str::to_lowercase));
        let Ok(fit) = labelling.fit_layout(layout) else { continue };
        if fit.is_disputed {
            return Err("the names seem miscounted against the layout; correct them under Layout, or remove it".into());
        }
        is_aligned = true;
        let unnamed = labelling.parts().iter().filter(|part| part.name.is_none());
        let shapes = Vec::from_iter(unnamed.chain(labelling.deleted()).map(|part| part.shape));
        let rows = fit.rows.into_iter();
        let rows =
            rows.filter(|row| shapes.iter().any(|at| (at.centre - row.position).norm() < at.half_extent_m.norm()));
        doubted.extend(rows.map(|row| row.id));
    }
    let (parts, left): (Vec<_>, Vec<_>) = (layout.parts.iter().cloned())
        .partition(|row| named.contains(&row.id.to_lowercase()) || (is_aligned && !doubted.contains(&row.id)));
    let reason = if is_aligned { "the part there is unnamed or deleted" } else { "too few names align the layout" };
    let notes = left.iter().map(|row| format!("{}: left out, as {reason}; see Layout", row.id)).collect();
    Ok(Vetted { layout: Some(Layout { parts, ..*layout }).filter(|layout| !layout.parts.is_empty()), notes })
}
