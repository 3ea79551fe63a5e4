//! What a table's headings mean, as spreadsheets, CAD programs and circuit board tools word them.

use super::{LayoutColumns, LayoutUnit};
use crate::formats::error::quoted;
use crate::formats::table::{Row, heading_words};

// The headings that each column may have, in order of preference.
const IDS: &[&str] =
    &["id", "tag", "designator", "refdesignator", "refdes", "partid", "part", "name", "ref", "reference"];
const CLASSES: &[&str] = &["class", "kind", "type", "category", "footprint", "package"];
const SIDES: &[&str] = &["side", "layer", "tb"];
const ROTATIONS: &[&str] = &["rot", "rotation", "angle"];
/// What may come before an axis's letter. A part's middle is preferred to the point that it is placed by.
const AXIS_STARTS: &[&str] = &["", "mid", "center", "centre", "pos", "position", "location", "ref"];
const AXES: [&str; 3] = ["x", "y", "z"];

/// A table's header.
pub(super) struct Headings {
    pub texts: Vec<String>,
    words: Vec<Vec<String>>,
}

impl Headings {
    pub fn new(texts: Vec<String>) -> Self {
        Self { words: texts.iter().map(|text| heading_words(text)).collect(), texts }
    }

    /// Where spaces part the columns, `Mid X` and `X (mm)` are still one heading each, and KiCad's `#` is none.
    pub fn of(row: &Row) -> Self {
        let mut texts: Vec<String> = Vec::new();
        for cell in (0..row.cells().count()).map(|column| row.text(column)) {
            let continues = |before: &str| {
                let has_axis = ["Mid", "Ref", "Pad", "Center"].contains(&before) && ["X", "Y"].contains(&cell);
                has_axis || cell.starts_with(['(', '['])
            };
            match texts.last_mut() {
                _ if row.separator != b' ' => texts.push(cell.into()),
                Some(before) if continues(before) => before.extend([" ", cell]),
                None if cell == "#" => {}
                _ => texts.push(cell.into()),
            }
        }
        Self::new(texts)
    }

    /// Whether enough of them are known for this to be a layout's header.
    pub fn are_known(&self) -> bool {
        let axes = AXES.iter().filter(|axis| !self.axis(axis).is_empty()).count();
        axes > 0 && axes + [IDS, CLASSES].iter().filter(|names| !self.named(names).is_empty()).count() >= 3
    }

    /// Whether they are a pick-and-place file's: flat, with each part's side or rotation.
    pub fn are_of_a_board(&self) -> bool {
        self.axis("z").is_empty() && [SIDES, ROTATIONS].iter().any(|names| !self.named(names).is_empty())
    }

    pub fn side(&self) -> Option<usize> {
        self.named(SIDES).first().copied().filter(|_| self.are_of_a_board())
    }

    /// Whether the last is free text, which Altium writes without care for separators.
    pub fn end_in_prose(&self) -> bool {
        let is_prose = |words: &Vec<String>| ["comment", "description"].contains(&words.concat().as_str());
        self.are_of_a_board() && self.words.last().is_some_and(is_prose)
    }

    /// The likeliest columns. With no Z, the drawing is taken for a view from the front.
    pub fn guess(&self) -> LayoutColumns {
        let [id, class] = [IDS, CLASSES].map(|names| self.named(names).first().copied());
        match AXES.map(|axis| self.axis(axis).first().copied()) {
            [x, y, None] => LayoutColumns { id, class, x, y: None, z: y },
            [x, y, z] => LayoutColumns { id, class, x, y, z },
        }
    }

    /// The [guess](Self::guess), if it leaves no doubt.
    pub fn columns(&self) -> Result<LayoutColumns, String> {
        let [x, y, z] = AXES.map(|axis| self.axis(axis));
        let found = [("id", self.named(IDS)), ("class", self.named(CLASSES)), ("x", x), ("y", y), ("z", z)];
        for (name, columns) in found {
            if columns.len() > 1 {
                return Err(format!("more than one column could be `{name}`; rename or remove the others"));
            }
            if columns.is_empty() && !(self.are_of_a_board() && ["class", "z"].contains(&name)) {
                return Err(format!(
                    "there is no `{name}` column; a layout has `id,class,x_mm,y_mm,z_mm`, with x to the right, y into \
                     the machine and z up"
                ));
            }
        }
        Ok(self.guess())
    }

    /// The unit in an axis's heading, if it has one. Words after the axis's letter that are no unit are an error.
    pub fn unit(&self, column: usize) -> Result<Option<LayoutUnit>, String> {
        let words = &self.words[column];
        let after_axis = split_axis(words).map(|(_, _, rest)| rest);
        match after_axis.unwrap_or(words.get(1..).unwrap_or_default()).last() {
            Some(word) if after_axis.is_some() && !AXIS_STARTS.contains(&word.as_str()) => {
                LayoutUnit::named(word).map(Some).ok_or_else(|| self.unclear_unit(column))
            }
            word => Ok(word.and_then(|word| LayoutUnit::named(word))),
        }
    }

    pub fn unclear_unit(&self, column: usize) -> String {
        let fix = "end all three axes in `_mm`, `_cm`, `_m`, `_in` or `_ft`, or none of them for a sketch";
        format!("the unit of {} is unclear; {fix}", quoted(&self.texts[column]))
    }

    /// The columns that have the most preferred of `names`.
    fn named(&self, names: &[&str]) -> Vec<usize> {
        self.preferred(names, |words, name| words.iter().flat_map(|word| word.chars()).eq(name.chars()))
    }

    fn axis(&self, axis: &str) -> Vec<usize> {
        self.preferred(AXIS_STARTS, |words, start| {
            split_axis(words).is_some_and(|(before, letter, rest)| (before, letter) == (start, axis) && rest.len() <= 2)
        })
    }

    fn preferred(&self, choices: &[&str], fits: impl Fn(&[String], &str) -> bool) -> Vec<usize> {
        let columns = |choice: &&str| (0..self.words.len()).filter(|&at| fits(&self.words[at], choice)).collect();
        choices.iter().map(columns).find(|columns: &Vec<usize>| !columns.is_empty()).unwrap_or_default()
    }
}

/// `Center-X(mm)` gives `center`, `x` and `mm`; `PosX` gives `pos`, `x` and nothing.
fn split_axis(words: &[String]) -> Option<(&str, &str, &[String])> {
    let (first, rest) = words.split_first()?;
    let start = first.trim_end_matches(['x', 'y', 'z']);
    let (letter, rest) = match &first[start.len()..] {
        "" => rest.split_first().map(|(letter, rest)| (letter.as_str(), rest))?,
        letter => (letter, rest),
    };
    (AXIS_STARTS.contains(&start) && AXES.contains(&letter)).then_some((start, letter, rest))
}

/// The unit that a line above the table states, as KiCad's `## Unit = mm` and Altium's `Units used: mil` do.
pub(super) fn unit_in_title(line: &str) -> Option<LayoutUnit> {
    let (label, value) = line.split_once([':', '='])?;
    let is_about_units = heading_words(label).first().is_some_and(|word| word == "unit" || word == "units");
    LayoutUnit::named(heading_words(value).first().filter(|_| is_about_units)?)
}
