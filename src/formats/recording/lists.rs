//! A recording's lists of which picture was taken when.

use std::path::Path;

use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::MEGABYTE;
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
    // Split at a decimal comma, the second cell would be the stamp's decimals and the name.
    let is_first = |row: &Row| {
        let starts_with_number = row.text(1).split_once(' ').is_some_and(|(start, _)| start.parse::<u64>().is_ok());
        row.number(0).is_ok() && !starts_with_number && row.cells().skip(1).any(|cell| cell.contains('.'))
    };
    let first = table.find(is_first).ok_or_else(|| Error::new(path, "has no line of a stamp and a file name"))?;
    for row in table.rows_from(&first) {
        let row = row?;
        if row.is_comment() {
            continue;
        }
        if list.stamps.len() == MAX_IMAGES {
            return Err(row.error(format_args!("a recording holds at most {MAX_IMAGES} images; split it")));
        }
        let stamp = read_stamp(&row, 0)?;
        check_order(&row, list.stamps.last().copied(), stamp)?;
        let words = (1..row.cells().count()).map(|column| row.exact_text(column)).collect::<Result<Vec<_>, _>>()?;
        if words.is_empty() {
            return Err(row.error("a file name must follow the stamp; is the list cut off?"));
        }
        list.stamps.push(stamp);
        list.names += &words.join(" ").replace('\\', "/");
        list.name_ends.push(list.names.len() as u32);
    }
    list.names.shrink_to_fit();
    Ok(list)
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
