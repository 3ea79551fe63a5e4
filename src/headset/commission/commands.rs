//! What the page may ask for.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Refusal;
use super::packs::set_draft;
use super::studio::{Edit, Studio};
use super::takes::{take, take_mut};
use crate::formats::{Draft, Purpose, group_name};
use crate::geometry::Pixel;
use crate::image::Rect;
use crate::sensor::Frame;
use crate::teach::labelling::{Labelling, PartKey};

/// A `take` is a recording's id, and a `frame` counts its frames from 0.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Command {
    Undo,
    Redo,
    Open {
        offer: String,
    },
    SetPurpose {
        take: u64,
        purpose: Purpose,
    },
    RemoveTake {
        take: u64,
    },
    StartFilming,
    StopFilming,
    Draw {
        take: u64,
        frame: usize,
        rect: Rect,
        class: String,
        name: String,
    },
    Correct {
        take: u64,
        frame: usize,
        rect: Rect,
        key: PartKey,
    },
    Describe {
        take: u64,
        key: PartKey,
        class: String,
        name: String,
    },
    Delete {
        take: u64,
        key: PartKey,
    },
    /// Changes nothing, and gives the parts that `NameRow` would name.
    Cross {
        take: u64,
        frame: usize,
        stroke: Vec<Pixel>,
    },
    NameRow {
        take: u64,
        frame: usize,
        stroke: Vec<Pixel>,
        names: String,
    },
    AcceptClass {
        take: u64,
        class: String,
    },
    RejectClass {
        take: u64,
        class: String,
    },
    AcceptNames {
        take: u64,
    },
    FindMore {
        take: u64,
    },
    Recognise {
        take: u64,
    },
    RemoveLayout,
    Train,
    Replay {
        take: u64,
    },
    /// `count` is how many procedures the page expects there to be afterwards.
    SetDraft {
        index: usize,
        count: usize,
        draft: Option<Draft>,
        field: Option<String>,
    },
    /// Gives the index of a step's picture, made from a frame.
    Snapshot {
        take: u64,
        frame: usize,
    },
    StartTrial {
        take: u64,
        procedure: Option<usize>,
    },
    EndTrial,
}

impl Command {
    /// Returns once any change is on the disk.
    pub fn obey(self, studio: &Arc<Studio>) -> Result<Value, Refusal> {
        let edit = |what: &'static str| Some(Edit::from(what));
        match self {
            Self::Undo => studio.retrace(true)?,
            Self::Redo => studio.retrace(false)?,
            Self::Open { offer } => studio.open_offer(&offer)?,
            Self::SetPurpose { take, purpose } => studio.change(edit("changing a recording's use"), |project| {
                take_mut(project, take).map(|take| take.purpose = purpose)
            })?,
            Self::RemoveTake { take } => studio.change(edit("removing a recording"), |project| {
                project.takes.retain(|other| other.id != take);
                Ok(())
            })?,
            Self::StartFilming => studio.start_filming()?,
            Self::StopFilming => studio.filming.end(),
            Self::Draw { take, frame, rect, class, name } => {
                let (picture, class) = (read_frame(studio, take, frame)?, kind(&class)?);
                let key = studio.label(edit("drawing a box"), take, |labelling, survey| {
                    let key = labelling.draw(survey, frame, &picture, rect, &class)?;
                    // A box on a part that has a name only corrects it.
                    if !name.trim().is_empty() {
                        rename(labelling, key, &name)?;
                    }
                    Ok(key)
                })?;
                studio.search(take, class);
                return Ok(json!(key));
            }
            Self::Correct { take, frame, rect, key } => {
                let picture = read_frame(studio, take, frame)?;
                studio.label(edit("moving a box"), take, |labelling, survey| {
                    Ok(labelling.correct(survey, key, frame, &picture, rect)?)
                })?;
            }
            Self::Describe { take, key, class, name } => {
                studio.label(edit("naming a part"), take, |labelling, _| {
                    labelling.set_class(key, &kind(&class)?)?;
                    rename(labelling, key, &name)
                })?
            }
            Self::Delete { take, key } => {
                studio.label(edit("deleting a part"), take, |labelling, _| Ok(labelling.delete(key)?))?
            }
            Self::Cross { take: id, frame, stroke } => {
                let desk = studio.desk();
                return Ok(json!(take(&desk.project, id)?.labelling.crossed(
                    &*desk.footage(id)?.survey()?,
                    frame,
                    &stroke,
                    None
                )));
            }
            Self::NameRow { take, frame, stroke, names } => {
                studio.label(edit("naming a row"), take, |labelling, survey| {
                    Ok(labelling.name_row(survey, frame, &stroke, &names, None).map(drop)?)
                })?
            }
            Self::AcceptClass { take, class } => {
                studio.label(edit("accepting look-alikes"), take, |labelling, _| Ok(labelling.accept_class(&class)))?;
            }
            Self::RejectClass { take, class } => {
                studio.label(edit("rejecting look-alikes"), take, |labelling, _| Ok(labelling.reject_class(&class)))?;
            }
            Self::AcceptNames { take } => studio.accept_names(take)?,
            Self::FindMore { take } => studio.find_more(take)?,
            Self::Recognise { take } => studio.recognise(take)?,
            Self::RemoveLayout => studio.set_drawing(None)?,
            Self::Train => studio.train()?,
            Self::Replay { take } => studio.replay(take)?,
            Self::SetDraft { index, count, draft, field } => {
                studio.change(Some(Edit { what: "changing a procedure", field }), |project| {
                    set_draft(project, index, draft, count)
                })?;
            }
            Self::Snapshot { take, frame } => {
                let footage = studio.desk().footage(take)?;
                return Ok(json!(studio.add_picture(&footage.frames()?.colour(frame)?)?));
            }
            Self::StartTrial { take, procedure } => studio.start_trial(take, procedure)?,
            Self::EndTrial => studio.trial.end(),
        }
        Ok(Value::Null)
    }
}

fn read_frame(studio: &Studio, take: u64, number: usize) -> Result<Frame, Refusal> {
    let (footage, mut frame) = (studio.desk().footage(take)?, Frame::default());
    footage.frames()?.read(number, &mut frame)?;
    Ok(frame)
}

fn kind(typed: &str) -> Result<String, Refusal> {
    if typed.trim().is_empty() {
        Err("say what kind of part it is, such as breaker".into())
    } else {
        Ok(group_name(typed)?)
    }
}

fn rename(labelling: &mut Labelling, key: PartKey, typed: &str) -> Result<(), Refusal> {
    let name = if typed.trim().is_empty() { String::new() } else { group_name(typed)? };
    Ok(labelling.name(key, &name)?)
}
