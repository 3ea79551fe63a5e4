//! Packs: keeping the one that was trained, reopening one, and putting the procedures in.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Refusal;
use super::studio::{Desk, Studio, lessons};
use crate::formats::{self, Draft, Drawing, Finding, Project, Taught, WorkFolder, small_jpeg};
use crate::image::ColourImage;
use crate::job::{MAX_STEPS, Procedure, Step};
use crate::machine::{Layout, LayoutPart, Model};
use crate::pack::{MAX_PACK_BYTES, Pack};
use crate::sensor::Camera;
use crate::sim::Rig;
use crate::teach::{Findings, Remark, check};

/// The exported pack, in the working folder.
pub(super) const PACK_FILE: &str = "machine.pack";
/// As much as a headset's display shows.
const PICTURE_SIDE_PX: usize = 1280;
const PICTURE_QUALITY: u8 = 80;
/// More than a wearer can choose from.
const MAX_PROCEDURES: usize = 100;

/// A pack without its procedures.
pub(super) struct Trained {
    pub taught: Taught,
    pub pack: Pack,
}

impl Trained {
    pub fn load(folder: &WorkFolder, taught: Taught) -> Result<Self, formats::Error> {
        let pack = Pack::from_bytes(&folder.kept(taught.key)?);
        Ok(Self { pack: pack.map_err(|cause| formats::Error::new(&folder.kept_path(taught.key), cause))?, taught })
    }

    pub fn is_current(&self, project: &Project) -> bool {
        self.taught.edition == Some(project.edition)
    }
}

impl Desk {
    /// What keeps each procedure out of a pack, if anything does.
    pub fn draft_problems(&self) -> Vec<Option<String>> {
        let (drafts, model) = (&self.project.drafts, self.trained.as_ref().map(|trained| &trained.pack.model));
        let tags: Option<HashSet<_>> =
            model.map(|model| model.parts.iter().filter_map(|part| part.id.as_deref()).collect());
        let problem = |(index, draft): (usize, &Draft)| {
            let procedure = tidied(draft).without_pictures();
            let unknown = draft.steps.iter().zip(1..).find_map(|(step, number)| {
                let tag = step.tags().find(|tag| tags.as_ref().is_some_and(|tags| !tags.contains(tag)))?;
                Some(format!("step {number}: the pack has no part {tag}; take it out, or label it and train again"))
            });
            let is_repeat = drafts[..index].iter().any(|earlier| one_line(&earlier.title) == procedure.title);
            let repeat = is_repeat.then(|| "another procedure has this title; change one of them".into());
            let empty = draft.steps.is_empty().then(|| "it has no step; add one".into());
            empty.or(procedure.check().err()).or(unknown).or(repeat)
        };
        drafts.iter().enumerate().map(problem).collect()
    }
}

impl Studio {
    pub fn trained(&self) -> Result<Arc<Trained>, Refusal> {
        Ok(self.desk().trained.clone().ok_or("there is no pack yet; train one first")?)
    }

    /// Checks a pack, and makes it the one that is replayed, tried and exported.
    pub fn adopt_pack(
        &self,
        pack: Pack,
        camera: &Camera,
        edition: Option<u64>,
        notes: Vec<String>,
    ) -> Result<(), Refusal> {
        let tags = |parts: &[usize]| {
            Vec::from_iter(parts.iter().filter_map(|&part| pack.model.parts[part].id.as_deref().map(String::from)))
        };
        let finding =
            |Remark { text, parts, settled_by }| Finding { text, parts: tags(&parts), settled_by: tags(&settled_by) };
        let Findings { close_m, confusions, gaps, is_decidable } = check(&pack.model, camera);
        let [confusions, gaps] = [confusions, gaps].map(|remarks| remarks.into_iter().map(finding).collect());
        let key = self.folder.keep(&pack.to_bytes())?;
        let taught = Taught { key, edition, notes, close_m, confusions, gaps, is_decidable };
        let mut desk = self.desk();
        self.folder.save(&desk.project, Some(&taught))?;
        desk.trained = Some(Arc::new(Trained { taught, pack }));
        self.announce();
        Ok(())
    }

    pub fn open_pack_at(self: &Arc<Self>, path: &Path) -> Result<(), Refusal> {
        self.open_pack(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            &formats::read_bytes(path, MAX_PACK_BYTES)?,
        )
    }

    /// Its procedures become the drafts. Its parts become the layout, so that training again keeps those that a new
    /// recording doesn't show.
    pub fn open_pack(self: &Arc<Self>, title: &str, bytes: &[u8]) -> Result<(), Refusal> {
        let mut pack = Pack::from_bytes(bytes).map_err(|cause| format!("{title}: {cause}"))?;
        if pack.model.parts.is_empty() {
            return Err(format!("{title}: this pack was taught from photos, so it has no parts to reopen").into());
        }
        let (procedures, has_pack) = (std::mem::take(&mut pack.procedures), self.desk().trained.is_some());
        let edition = self
            .change(Some("opening a pack".into()), |project| {
                if !project.drafts.is_empty() || (has_pack && project.drawing.is_some()) {
                    return Err(format!(
                        "{title}: would be mixed with the work that is here; open it in another --folder"
                    )
                    .into());
                }
                project
                    .drawing
                    .get_or_insert_with(|| Arc::new(Drawing { title: title.into(), layout: layout_of(&pack.model) }));
                for procedure in procedures {
                    let first = project.pictures.len();
                    for jpeg in &procedure.pictures {
                        project.pictures.push(self.folder.keep(jpeg)?);
                    }
                    let steps = procedure
                        .steps
                        .iter()
                        .map(|step| Step { picture: step.picture.map(|index| first + index), ..step.clone() });
                    project.drafts.push(Draft { title: procedure.title.clone(), steps: steps.collect() });
                }
                Ok(lessons(project).all(|take| take.labelling.parts().is_empty()))
            })?
            .then(|| self.desk().project.edition);
        self.adopt_pack(pack, &Rig::default().camera, edition, Vec::new())
    }

    /// The pack with the procedures: all of them, or `only` one.
    pub fn assemble(&self, only: Option<usize>) -> Result<Pack, Refusal> {
        let (trained, desk) = (self.trained()?, self.desk());
        if !trained.is_current(&desk.project) {
            return Err("the labels, the layout or the recordings have changed since training; train again".into());
        }
        let mut pack = trained.pack.clone();
        let drafts = desk.project.drafts.iter().zip(desk.draft_problems()).enumerate();
        for (_, (draft, problem)) in drafts.filter(|(index, _)| only.is_none_or(|only| only == *index)) {
            let mut procedure = tidied(draft);
            if let Some(problem) = problem {
                return Err(format!("the procedure “{}” isn't finished: {problem}", procedure.title).into());
            }
            let mut carried = Vec::new();
            for index in procedure.steps.iter_mut().filter_map(|step| step.picture.as_mut()) {
                let key = *desk.project.pictures.get(*index).ok_or("a step's picture is lost; choose it again")?;
                if !carried.contains(&key) {
                    carried.push(key);
                    procedure.pictures.push(self.folder.kept(key)?);
                }
                *index = carried.iter().take_while(|&&other| other != key).count();
            }
            pack.add_procedure(procedure);
        }
        Ok(pack)
    }

    /// Writes the pack into the working folder, and gives its bytes.
    pub fn export(&self) -> Result<Vec<u8>, Refusal> {
        let bytes = self.assemble(None)?.to_bytes();
        if bytes.len() as u64 > MAX_PACK_BYTES {
            return Err(format!("the pack would be over {} MiB; use fewer pictures", MAX_PACK_BYTES >> 20).into());
        }
        formats::write_atomically(&self.folder.path(PACK_FILE), &bytes)?;
        Ok(bytes)
    }

    /// Gives the picture's index. Encoding it afresh leaves behind where and by whom it was taken.
    pub fn add_picture(self: &Arc<Self>, colour: &ColourImage) -> Result<usize, Refusal> {
        let key = self.folder.keep(&small_jpeg(colour, PICTURE_SIDE_PX, PICTURE_QUALITY)?)?;
        self.change(None, |project| {
            project.pictures.push(key);
            Ok(project.pictures.len() - 1)
        })
    }
}

/// Puts `draft` at `index`, which may be one past the end, or takes out the one there.
pub(super) fn set_draft(
    project: &mut Project,
    index: usize,
    draft: Option<Draft>,
    count: usize,
) -> Result<(), Refusal> {
    let replaced = index..project.drafts.len().min(index.saturating_add(1));
    if index > project.drafts.len() || project.drafts.len() - replaced.len() + usize::from(draft.is_some()) != count {
        return Err("another page has added or deleted a procedure; look at them again".into());
    } else if index >= MAX_PROCEDURES || draft.as_ref().is_some_and(|draft| draft.steps.len() > MAX_STEPS) {
        return Err(format!("a pack holds up to {MAX_PROCEDURES} procedures of {MAX_STEPS} steps").into());
    }
    project.drafts.splice(replaced, draft);
    Ok(())
}

fn tidied(draft: &Draft) -> Procedure {
    let tidy = |step: &Step| Step {
        text: one_line(&step.text),
        warning: step.warning.as_deref().map(one_line).filter(|warning| !warning.is_empty()),
        ..step.clone()
    };
    Procedure { title: one_line(&draft.title), steps: draft.steps.iter().map(tidy).collect(), pictures: Vec::new() }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn layout_of(model: &Model) -> Layout {
    let parts = model.parts.iter().filter_map(|part| {
        let class = model.classes[part.class].name.to_string();
        Some(LayoutPart { id: part.id.as_deref()?.into(), class, position: part.shape.centre })
    });
    Layout { parts: parts.collect(), in_metres: !model.scale_is_guessed }
}
