//! A recording's lists of which picture was taken when.

use std::path::Path;

use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::MEGABYTE;
use crate::formats::picture::PictureFormat;
use crate::formats::table::{Row, Table};
use crate::sensor::Stamp;

/// Over eight hours at 60 frames a second.
const MAX_IMAGE_LIST_BYTES: u64 = 100 * MEGABYTE;
const MAX_IMAGES: usize = 2_000_000;
/// The year 2255. A [`Stamp`] holds little more, and a larger number is in another unit.
const MAX_SECONDS: f64 = 9e9;

/// Pictures in order of time. Their names share one buffer, since a working day has a million.
#[derive(Debug, Default)]
pub(super) struct ImageList {
    pub stamps: Vec<Stamp>,
    names: String,
    name_ends: Vec<u32>,
}

impl ImageList {
    /// A picture's path from the recording's folder.
    pub fn name(&self, index: usize) -> Option<&str> {
        let end = *self.name_ends.get(index)?;
        Some(&self.names[self.name_ends[..index].last().map_or(0, |&start| start as usize)..end as usize])
    }
}

/// Reads the stamp in a row's column.
pub(super) type StampReader = fn(&Row, usize) -> Result<Stamp, Error>;

/// Reads lines of a stamp and a file name.
pub(super) fn read_image_list(path: &Path, read_stamp: StampReader) -> Result<ImageList, Error> {
    let mut list = ImageList::default();
    let table = Table::open(path, MAX_IMAGE_LIST_BYTES)?;
    if table.is_empty() {
        return Ok(list);
    }
    let has_none = || Error::new(path, "has no line of a stamp and a file name; write it as `1000.5 rgb/1.jpg`");
    let (first, [stamp_column, name_column]) = find_start(&table).ok_or_else(has_none)?;
    for row in table.rows_from(&first) {
        let row = row?;
        if row.is_comment() {
            continue;
        }
        if list.stamps.len() == MAX_IMAGES {
            return Err(row.error(format_args!("a recording holds at most {MAX_IMAGES} images; split it")));
        }
        let stamp = read_stamp(&row, stamp_column)?;
        check_order(&row, list.stamps.last().copied(), stamp)?;
        // Between spaces, a name runs on to its extension.
        let is_spaced = row.separator == b' ' && name_column > stamp_column;
        let last = if is_spaced { picture_column(&row).unwrap_or(row.cells().count() - 1) } else { name_column };
        let words = (name_column..=last).map(|column| row.exact_text(column)).collect::<Result<Vec<_>, _>>()?;
        if words.iter().all(|word| word.is_empty()) {
            return Err(row.error("the file name is missing; is the list cut off?"));
        }
        list.stamps.push(stamp);
        list.names += &words.join(" ").replace('\\', "/");
        list.name_ends.push(list.names.len() as u32);
    }
    list.names.shrink_to_fit();
    Ok(list)
}

/// The first row, and the columns of the stamp and the name.
fn find_start(table: &Table) -> Option<(Row, [usize; 2])> {
    let sound = table.find(|row| columns(row).is_some())?;
    // A picture above it has a faulty stamp, and mustn't pass for a title.
    let is_listed = |row: &Row| row.separator == sound.separator && !row.is_comment() && picture_column(row).is_some();
    let (columns, faulty) = (columns(&sound)?, table.find(|row| row.line < sound.line && is_listed(row)));
    Some((faulty.unwrap_or(sound), columns))
}

/// Where a row has its stamp and its name, if that is clear.
fn columns(row: &Row) -> Option<[usize; 2]> {
    let [stamp, name] = match picture_column(row) {
        Some(0) => [1, 0],
        Some(name) if row.separator != b' ' => {
            let mut numbers = (0..name).filter(|&column| row.is_numeric(column));
            [numbers.next().filter(|_| numbers.next().is_none())?, name]
        }
        Some(_) => [0, 1],
        None => row.text(1).contains('.').then_some([0, 1]).filter(|_| !row.is_numeric(1))?,
    };
    // Split at a decimal comma, the second cell would be the stamp's decimals and the name.
    let has_decimals = row.text(name).split_once(' ').is_some_and(|(start, _)| start.parse::<u64>().is_ok());
    (row.is_numeric(stamp) && !has_decimals && !row.is_comment()).then_some([stamp, name])
}

fn picture_column(row: &Row) -> Option<usize> {
    (0..row.cells().count()).find(|&column| PictureFormat::of(Path::new(row.text(column))).is_some())
}

pub(super) fn stamp_in_seconds(row: &Row, column: usize) -> Result<Stamp, Error> {
    let seconds = row.number(column)?;
    if seconds.abs() > MAX_SECONDS {
        return Err(
            row.error(format_args!("the stamp {} is too large; it must be in seconds", quoted(row.text(column))))
        );
    }
    Ok(Stamp::from_seconds(seconds))
}

pub(super) fn stamp_in_nanos(row: &Row, column: usize) -> Result<Stamp, Error> {
    let cell = row.text(column);
    row.whole_number(column).map(|nanos| Stamp { nanos }).ok_or_else(|| {
        row.error(format_args!("the stamp {} must be a whole number of nanoseconds, with all its digits", quoted(cell)))
    })
}

pub(super) fn check_order(row: &Row, before: Option<Stamp>, stamp: Stamp) -> Result<(), Error> {
    match before {
        Some(before) if stamp < before => {
            Err(row
                .error(format_args!("the stamps run backwards, from {before} s to {stamp} s; sort the lines by time")))
        }
        Some(before) if stamp == before => Err(
            row.error(format_args!("the stamp {stamp} s is repeated; each image needs its own, with all its decimals"))
        ),
        _ => Ok(()),
    }
}
