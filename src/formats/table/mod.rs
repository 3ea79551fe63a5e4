//! The one reader of tables: layouts, image lists and IMU logs, as spreadsheets and editors save them.
//!
//! A table starts at the first line that its caller recognises when split at one of the usual separators, which
//! settles the separator and passes over any title. Empty rows are skipped and cells are trimmed. Only the top of
//! the file is held in memory.

mod lines;
mod row;

use std::io::Read;
use std::path::Path;

use csv::StringRecord;
use csv_core::ReadRecordResult;
use lines::{Lines, MAX_ROW_BYTES};
pub(super) use row::{Row, decimal_mark, heading_words};

use super::Error;
use super::file::open_within;

/// The comma comes late, since beside the others it is a decimal mark.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// More than any title block or tool's preamble.
const MAX_LINES_ABOVE: usize = 200;
/// Bounds the search for the first row, however long the lines are.
const MAX_BYTES_ABOVE: usize = 4 * MAX_ROW_BYTES;

/// Text that holds a table somewhere near its top.
pub(super) struct Table<'a> {
    top: Vec<String>,
    /// Whether the text ends within `top`.
    is_short: bool,
    rest: Lines<'a>,
}

/// A table's rows, in turn.
pub(super) struct Rows<'a> {
    top: std::vec::IntoIter<String>,
    rest: Lines<'a>,
    lines_read: usize,
    splitter: Splitter,
}

impl<'a> Table<'a> {
    pub fn open(path: &Path, max_bytes: u64) -> Result<Self, Error> {
        Self::new(path, open_within(path, max_bytes)?.take(max_bytes))
    }

    /// The table in `bytes`, which messages call `path`.
    pub fn new(path: &Path, bytes: impl Read + Send + 'a) -> Result<Self, Error> {
        let (mut table, mut length) = (Self { top: Vec::new(), is_short: false, rest: Lines::new(path, bytes) }, 0);
        while !table.is_short && table.top.len() < MAX_LINES_ABOVE && length < MAX_BYTES_ABOVE {
            let line = table.rest.next().transpose()?;
            (table.is_short, length) = (line.is_none(), length + line.as_ref().map_or(0, String::len));
            table.top.extend(line);
        }
        Ok(table)
    }

    /// Whether there is nothing but `#` comments.
    pub fn is_empty(&self) -> bool {
        let is_blank = |line: &str| line.is_empty() || line.starts_with('#');
        self.is_short && self.top.iter().map(|line| line.trim()).all(is_blank)
    }

    /// The first row near the top that `is_it` accepts.
    pub fn find(&self, is_it: impl Fn(&Row) -> bool) -> Option<Row> {
        let mut splitters = SEPARATORS.map(Splitter::new);
        self.top.iter().zip(1..).find_map(|(text, line)| {
            let rows = splitters.iter_mut().filter_map(|splitter| {
                let cells = splitter.split(text, || None)?;
                Some(Row::new(self.rest.path.clone(), line, splitter.separator, cells))
            });
            rows.into_iter().find(|row| !row.is_empty() && is_it(row))
        })
    }

    /// The lines above a row that was [found](Self::find).
    pub fn title(&self, first: &Row) -> &[String] {
        &self.top[..first.line - 1]
    }

    /// A row that was [found](Self::find), and all below it.
    pub fn rows_from(mut self, first: &Row) -> Rows<'a> {
        let (lines_read, splitter) = (first.line - 1, Splitter::new(first.separator));
        Rows { top: self.top.split_off(lines_read).into_iter(), rest: self.rest, lines_read, splitter }
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (line, mut fault) = (self.lines_read + 1, None);
            let mut next_line = || {
                self.lines_read += 1;
                self.top.next().or_else(|| self.rest.next()?.map_err(|error| fault = Some(error)).ok())
            };
            let cells = next_line().map(|text| self.splitter.split(&text, next_line));
            if let Some(error) = fault {
                return Some(Err(error));
            }
            let Some(cells) = cells? else {
                let problem = "a cell's opening quote is never closed; close it or remove it";
                return Some(Err(Error::on_line(&self.rest.path, line, problem)));
            };
            let row = Row::new(self.rest.path.clone(), line, self.splitter.separator, cells);
            if !row.is_empty() {
                return Some(Ok(row));
            }
        }
    }
}

/// Cuts lines into cells.
struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    unquoted: Vec<u8>,
    cell_ends: Vec<usize>,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { separator, parser, unquoted: vec![0; MAX_ROW_BYTES + 1], cell_ends: vec![0; MAX_ROW_BYTES + 1] }
    }

    /// The cells of the row that starts with `line`, or `None` if a quoted cell doesn't end.
    fn split(&mut self, line: &str, mut next_line: impl FnMut() -> Option<String>) -> Option<StringRecord> {
        if self.separator == b' ' || line.trim().is_empty() {
            return Some(words(line).collect());
        }
        self.parser.reset();
        let (mut text, mut length, mut count) = (format!("{line}\n"), 0, 0);
        loop {
            let (state, _, bytes, cells) =
                self.parser.read_record(text.as_bytes(), &mut self.unquoted[length..], &mut self.cell_ends[count..]);
            (length, count) = (length + bytes, count + cells);
            match state {
                ReadRecordResult::Record => break,
                ReadRecordResult::InputEmpty => text = next_line()? + "\n",
                _ => return None,
            }
        }
        let (unquoted, mut start) = (str::from_utf8(&self.unquoted[..length]).ok()?, 0);
        let mut cells = StringRecord::with_capacity(length, count);
        for &end in &self.cell_ends[..count] {
            cells.push_field(unquoted.get(std::mem::replace(&mut start, end)..end)?.trim());
        }
        Some(cells)
    }
}

/// The cells of a line that is aligned with spaces. Quotes hold one together, or stand for an empty one.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let in_quotes = rest.strip_prefix('"').and_then(|inner| inner.split_once('"'));
        let in_quotes = in_quotes.filter(|(_, after)| after.chars().next().is_none_or(char::is_whitespace));
        let (cell, after) = in_quotes.or_else(|| rest.split_once([' ', '\t'])).unwrap_or((rest, ""));
        (!std::mem::replace(&mut rest, after).is_empty()).then(|| cell.trim())
    })
}
