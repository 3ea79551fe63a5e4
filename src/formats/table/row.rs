//! One row of a table, and the numbers in it.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;

use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::NOT_UTF_8;

/// What the world puts between thousands.
const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The cells of one line, or of several where a quoted cell holds a line break.
pub struct Row {
    path: Arc<Path>,
    /// Counted from 1, as editors do.
    pub line: usize,
    pub separator: u8,
    cells: StringRecord,
}

impl Row {
    pub(super) fn new(path: Arc<Path>, line: usize, separator: u8, cells: StringRecord) -> Self {
        Self { path, line, separator, cells }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.as_slice().is_empty()
    }

    /// The cells, up to the last that isn't empty.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let empty_at_end = self.cells.iter().rev().take_while(|cell| cell.is_empty()).count();
        self.cells.iter().take(self.cells.len() - empty_at_end)
    }

    /// Empty past the row's end.
    pub fn text(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        // After `, ` a quote no longer opens its cell, so the parser leaves it in.
        cell.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(cell)
    }

    /// [`text`](Self::text) of which every character counts, so none may have been lost to another encoding.
    pub fn exact_text(&self, column: usize) -> Result<&str, Error> {
        Some(self.text(column)).filter(|cell| !cell.contains('\u{fffd}')).ok_or_else(|| self.error(NOT_UTF_8))
    }

    pub fn is_comment(&self) -> bool {
        self.text(0).starts_with('#')
    }

    /// A finite number from a program's log: with a decimal point or comma, and no mark between thousands.
    pub fn number(&self, column: usize) -> Result<f64, Error> {
        self.parse_number(column, self.text(column))
    }

    /// Whether a program wrote the cell as a number, even if as NaN.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.text(column).parse::<f64>().is_ok() || self.number(column).is_ok()
    }

    /// A finite number as a person or a spreadsheet writes it, in a table with the given [`decimal_mark`], and the
    /// letters after it, which may be its unit.
    pub fn quantity(&self, column: usize, decimal_mark: Option<char>) -> Result<(f64, &str), Error> {
        let (digits, unit) = split_unit(self.text(column));
        Ok((self.typed_number(column, digits, decimal_mark)?, unit))
    }

    /// Whether the cell is a [`quantity`](Self::quantity) by either decimal mark.
    pub fn is_quantity(&self, column: usize) -> bool {
        ['.', ','].into_iter().any(|mark| self.quantity(column, Some(mark)).is_ok())
    }

    fn typed_number(&self, column: usize, cell: &str, decimal_mark: Option<char>) -> Result<f64, Error> {
        let (whole, decimals) = cell.split_at(decimal_mark.and_then(|mark| cell.rfind(mark)).unwrap_or(cell.len()));
        if !is_grouped(whole) {
            return self.parse_number(column, cell);
        }
        if decimal_mark.is_none() && cell.contains(['.', ',']) {
            let fix = "its mark may be for decimals or for thousands; write it without, or with a fourth decimal";
            return Err(self.error(format_args!("the number {} is ambiguous: {fix}", quoted(cell))));
        }
        self.parse_number(column, &(whole.replace(GROUP_MARKS, "") + decimals))
    }

    /// A whole number with every digit exact, which a float can't promise.
    pub fn whole_number(&self, column: usize) -> Option<i64> {
        let cell = self.text(column);
        if is_grouped(cell) {
            return cell.replace(GROUP_MARKS, "").parse().ok();
        }
        let (whole, decimals) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
        whole.parse().ok().filter(|_| decimals.bytes().all(|digit| digit == b'0'))
    }

    fn parse_number(&self, column: usize, digits: &str) -> Result<f64, Error> {
        let parsed = digits.parse().or_else(|_| digits.replace(',', ".").replace('−', "-").parse::<f64>());
        parsed.ok().filter(|number| number.is_finite()).ok_or_else(|| {
            let found = if self.text(column).is_empty() { "nothing".into() } else { quoted(self.text(column)) };
            let column = column + 1;
            self.error(format_args!("column {column} holds {found}; it needs a plain number, such as 1234.5"))
        })
    }

    /// Refuses a row wider than the first, whose cells would be read from the wrong columns.
    pub fn check_width(&self, width: usize) -> Result<(), Error> {
        let count = self.cells().count();
        if count <= width {
            return Ok(());
        }
        let fix = "give each column a heading, and with commas between cells use decimal points";
        Err(self.error(format_args!("the row has {count} cells, but the first has {width}; {fix}")))
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::on_line(&self.path, self.line, problem)
    }
}

/// A heading's words in lower case: `X (mm)`, `x_mm` and `#x [MM]` all give `x` and `mm`.
pub fn heading_words(heading: &str) -> Vec<String> {
    heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The decimal mark of the numbers in `columns`, or `None` if they don't tell or disagree.
pub fn decimal_mark(rows: &[Row], columns: &[usize]) -> Option<char> {
    let cells = rows.iter().flat_map(|row| columns.iter().map(|&column| split_unit(row.text(column)).0));
    let mut marks = cells.filter(|cell| !is_grouped(cell)).filter_map(|cell| cell.chars().rfind(|c| ".,".contains(*c)));
    match marks.next() {
        Some(first) => marks.all(|mark| mark == first).then_some(first),
        None => {
            let has_comma = rows.iter().any(|row| columns.iter().any(|&column| row.text(column).contains(',')));
            (rows.first()?.separator == b',' && !has_comma).then_some('.')
        }
    }
}

fn split_unit(cell: &str) -> (&str, &str) {
    let (digits, unit) = cell.split_at(cell.trim_end_matches(|c: char| c.is_alphabetic() || c == '"').len());
    (digits.trim_end(), unit)
}

/// Whether `text` could be a whole number with one kind of mark between its thousands, as `-1.610` could.
fn is_grouped(text: &str) -> bool {
    let Some(mark) = text.chars().find(|c| GROUP_MARKS.contains(c)) else { return false };
    let mut groups = text.trim_start_matches(['-', '−', '+']).split(mark);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|first| matches!(first.len(), 1..=3) && !first.starts_with('0') && is_digits(first))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}
