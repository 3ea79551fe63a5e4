//! A YAML file as a flat list of settings, such as `camera_matrix.data`, each with its line.
//!
//! Calibrations and YOLO's lists of classes are shallow, so no tree is built: aliases can't multiply it, and every message can name a line.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

use super::Error;
use super::error::quoted;
use super::file::{MEGABYTE, check_length, read_text};

/// OpenCV's sample program can add every detected corner of every view.
const MAX_BYTES: u64 = MEGABYTE;
/// Twice the nesting of a ROS parameter file.
const MAX_DEPTH: usize = 12;
/// Several times the longest real name, with those of its parents.
const MAX_NAME_BYTES: usize = 256;
/// A stereo rig's file has about a hundred.
const MAX_SETTINGS: usize = 10_000;

#[derive(Default)]
struct Setting {
    line: usize,
    /// Nested lists are flattened, so a matrix is its rows in turn.
    values: Vec<String>,
    repeated_on_line: Option<usize>,
}

/// A collection that the parser is inside.
enum Open {
    List,
    /// With the key whose value comes next, if the key has been read.
    Map(Option<String>),
}

pub(super) struct Settings<'a> {
    path: &'a Path,
    /// Names are in lower case.
    by_name: HashMap<String, Setting>,
}

impl<'a> Settings<'a> {
    pub fn read(path: &'a Path) -> Result<Self, Error> {
        Self::parse(path, &read_text(path, MAX_BYTES)?)
    }

    pub fn parse(path: &'a Path, typed: &str) -> Result<Self, Error> {
        check_length(path, typed.len() as u64, MAX_BYTES)?;
        let hint = if typed.contains('\t') { "; indent with spaces, not tabs" } else { "" };
        let mut text = typed.replace('\t', "  ").replace('\u{a0}', " ");
        // OpenCV's dialect has its own first line, and needs no space after a key.
        if text.contains("%YAML:") {
            text = text.replace("%YAML:", "#").split_inclusive('\n').map(|line| line.replacen(':', ": ", 1)).collect();
        }
        let mut settings = Self { path, by_name: HashMap::new() };
        let (mut parser, mut open) = (Parser::new_from_str(&text), Vec::new());
        loop {
            let (event, mark) = parser.next_token().map_err(|cause| {
                Error::on_line(
                    path,
                    cause.marker().line(),
                    format_args!("this isn't valid YAML: {}{hint}", cause.info()),
                )
            })?;
            // `ros2 topic echo` prints a document for each message.
            if event == Event::StreamEnd || (event == Event::DocumentEnd && !settings.by_name.is_empty()) {
                return Ok(settings);
            }
            if settings.take(event, mark.line(), &mut open).is_none() {
                return Err(Error::on_line(
                    path,
                    mark.line(),
                    "this is nested too deep or has too many settings; is it the right file?",
                ));
            }
        }
    }

    /// `None` past a limit.
    fn take(&mut self, event: Event, line: usize, open: &mut Vec<Open>) -> Option<()> {
        match (event, open.last_mut()) {
            (Event::SequenceStart(..), _) => open.push(Open::List),
            (Event::MappingStart(..), _) => open.push(Open::Map(None)),
            (Event::Scalar(text, ..), Some(Open::Map(key @ None))) => {
                *key = Some(text.to_lowercase());
                let name = Some(full_name(open)).filter(|name| name.len() <= MAX_NAME_BYTES)?;
                let setting = self.by_name.entry(name).and_modify(|first| first.repeated_on_line = Some(line));
                setting.or_insert(Setting { line, ..Setting::default() });
            }
            (event @ (Event::Scalar(..) | Event::Alias(_) | Event::SequenceEnd | Event::MappingEnd), _) => {
                match event {
                    Event::Scalar(text, ..) => self.by_name.entry(full_name(open)).or_default().values.push(text),
                    // Left out, it would pass for an empty list.
                    Event::Alias(_) => self.by_name.entry(full_name(open)).or_default().values.push("*alias".into()),
                    _ => drop(open.pop()),
                }
                if let Some(Open::Map(key)) = open.last_mut() {
                    *key = None;
                }
            }
            _ => {}
        }
        (open.len() <= MAX_DEPTH && self.by_name.len() <= MAX_SETTINGS).then_some(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The first of `names` that the file has; failing that the first of all, for a message to ask for.
    pub fn first_of<'n>(&self, names: &[&'n str]) -> &'n str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    /// A setting's value in lower case.
    pub fn word(&self, name: &str) -> Result<String, Error> {
        Ok(self.values(name)?.join(" ").trim().to_lowercase())
    }

    /// A number, a list, or the `data` of a ROS or OpenCV matrix.
    pub fn list(&self, name: &str) -> Result<Vec<f64>, Error> {
        let data = format!("{name}.data");
        let number = |text: &String| {
            let parsed = text.parse().ok().filter(|number: &f64| number.is_finite());
            parsed
                .ok_or_else(|| self.error(name, format_args!("holds {}; it needs a number, such as 1.5", quoted(text))))
        };
        self.values(if self.has(&data) { &data } else { name })?.iter().map(number).collect()
    }

    /// A [list](Self::list) of exactly `N` numbers.
    pub fn numbers<const N: usize>(&self, name: &str) -> Result<[f64; N], Error> {
        let wrong_count = |list: Vec<f64>| self.error(name, format_args!("has {} numbers; it needs {N}", list.len()));
        self.list(name)?.try_into().map_err(wrong_count)
    }

    pub fn number(&self, name: &str) -> Result<f64, Error> {
        self.numbers(name).map(|[number]| number)
    }

    /// A message that reads "`name` `problem`".
    pub fn error(&self, name: &str, problem: impl Display) -> Error {
        match self.by_name.get(name) {
            Some(setting) => Error::on_line(self.path, setting.line, format_args!("`{name}` {problem}")),
            None => Error::new(self.path, format_args!("`{name}` {problem}")),
        }
    }

    /// A value or a list, as typed.
    pub fn values(&self, name: &str) -> Result<&[String], Error> {
        let setting = self.by_name.get(name).ok_or_else(|| self.error(name, "is missing; add it"))?;
        match setting.repeated_on_line {
            Some(line) => Err(self.error(name, format_args!("is given again on line {line}; keep one of them"))),
            None => Ok(&setting.values),
        }
    }
}

fn full_name(open: &[Open]) -> String {
    let keys = open.iter().filter_map(|collection| match collection {
        Open::Map(key) => key.as_deref(),
        Open::List => None,
    });
    keys.collect::<Vec<_>>().join(".")
}
