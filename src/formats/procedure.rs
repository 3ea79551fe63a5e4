//! Procedures, as TOML.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::error::quoted;
use super::file::{MEGABYTE, check_length, read_text};
use super::name::clean_name;
use super::toml_file::{line_at, parse_toml};
use super::{Error, read_colour, small_jpeg};
use crate::image::ColourImage;
use crate::job::{Procedure, Reading, Step};
use crate::machine::Model;
use crate::teach::one_line;

const VERSION: u32 = 1;
/// Room for the most steps, each with the longest text.
const MAX_PROCEDURE_BYTES: u64 = MEGABYTE;
/// As much as a headset's display shows.
const PICTURE_SIDE_PX: usize = 1280;
const PICTURE_QUALITY: u8 = 80;

// Unknown keys are refused: a misspelt `isolation` must not quietly make an ordinary step.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProcedureFile {
    version: Option<u32>,
    title: String,
    #[serde(default, alias = "steps")]
    step: Vec<Spanned<StepEntry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepEntry {
    text: String,
    parts: Vec<String>,
    warning: Option<String>,
    picture: Option<PathBuf>,
    reading: Option<Reading>,
    isolation: bool,
    removes: Vec<String>,
    refits: Vec<String>,
    advance_when_removed: bool,
}

/// Reads a procedure for the machine `model`, along with the pictures that it names.
pub fn read_procedure(path: &Path, model: &Model) -> Result<Procedure, Error> {
    parse_procedure(&read_text(path, MAX_PROCEDURE_BYTES)?, path, model)
}

/// [`read_procedure`], given the `text` of the file at `path`.
pub fn parse_procedure(text: &str, path: &Path, model: &Model) -> Result<Procedure, Error> {
    check_length(path, text.len() as u64, MAX_PROCEDURE_BYTES)?;
    let file: ProcedureFile = parse_toml(path, text)?;
    if let Some(version) = file.version.filter(|&version| version != VERSION) {
        return Err(Error::new(path, format_args!("has version {version}, not {VERSION}; upgrade partsight")));
    }
    let mut reader = StepReader::new(path.parent().unwrap_or(path), model);
    let steps = file.step.into_iter().zip(1..).map(|(entry, number)| {
        let start = entry.span().start;
        let step = reader.read(entry.into_inner());
        step.map_err(|problem| Error::on_line(path, line_at(text, start), format_args!("step {number}: {problem}")))
    });
    let steps = steps.collect::<Result<_, _>>()?;
    let procedure = Procedure { title: one_line(&file.title), steps, pictures: reader.pictures };
    procedure.check().map_err(|problem| Error::new(path, problem))?;
    Ok(procedure)
}

struct StepReader<'a> {
    folder: &'a Path,
    /// The model's tags, by their lower-case spelling.
    tags: HashMap<String, Vec<&'a str>>,
    picture_numbers: HashMap<PathBuf, usize>,
    pictures: Vec<Vec<u8>>,
}

impl<'a> StepReader<'a> {
    fn new(folder: &'a Path, model: &'a Model) -> Self {
        let mut tags = HashMap::<_, Vec<_>>::new();
        for tag in model.parts.iter().filter_map(|part| part.id.as_deref()) {
            tags.entry(tag.to_lowercase()).or_default().push(tag);
        }
        Self { folder, tags, picture_numbers: HashMap::new(), pictures: Vec::new() }
    }

    fn read(&mut self, entry: StepEntry) -> Result<Step, String> {
        let tags = |typed: &[String]| typed.iter().map(|tag| self.tag(tag)).collect::<Result<Vec<_>, _>>();
        let (mut parts, removes, refits) = (tags(&entry.parts)?, tags(&entry.removes)?, tags(&entry.refits)?);
        if parts.is_empty() {
            parts = [removes.as_slice(), &refits].concat();
            parts.dedup();
        }
        let step = Step {
            text: one_line(&entry.text),
            parts,
            warning: entry.warning.as_deref().map(one_line).filter(|warning| !warning.is_empty()),
            picture: entry.picture.map(|name| self.picture(name)).transpose()?,
            reading: entry.reading.map(|it| Reading { name: one_line(&it.name), unit: one_line(&it.unit), ..it }),
            isolation: entry.isolation,
            removes,
            refits,
            advance_when_removed: entry.advance_when_removed,
        };
        step.check().map(|()| step)
    }

    fn tag(&self, typed: &str) -> Result<String, String> {
        let name = clean_name(typed).map_err(|problem| format!("a part's tag {problem}"))?;
        match self.tags.get(&name.to_lowercase()).map(Vec::as_slice) {
            Some([only]) => Ok((*only).into()),
            Some(several) if several.contains(&name.as_str()) => Ok(name),
            Some(_) => Err(format!("several tags differ from {} only by letter case; type it exactly", quoted(&name))),
            None => Err(format!("the pack has no part {}; check the tag against the layout", quoted(&name))),
        }
    }

    /// Encoding it afresh turns it upright and leaves behind where and by whom it was taken.
    fn picture(&mut self, name: PathBuf) -> Result<usize, String> {
        if let Some(&number) = self.picture_numbers.get(&name) {
            return Ok(number);
        }
        let mut colour = ColourImage::default();
        read_colour(&self.folder.join(&name), &mut colour).map_err(|error| error.to_string())?;
        self.pictures.push(small_jpeg(&colour, PICTURE_SIDE_PX, PICTURE_QUALITY).map_err(|cause| cause.to_string())?);
        self.picture_numbers.insert(name, self.pictures.len() - 1);
        Ok(self.pictures.len() - 1)
    }
}
