//! Layouts that are tables: a spreadsheet's, or a circuit board's pick-and-place file.

use std::path::Path;

use super::headings::{Headings, unit_in_title};
use super::{
    BoardSide, FORMULA_STARTS, LayoutColumns, LayoutOptions, LayoutPreview, LayoutUnit, PartList, class_from_tag,
    too_many_parts,
};
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::{MEGABYTE, check_length, extension};
use crate::formats::name::clean_name;
use crate::formats::table::{Row, Table, decimal_mark};
use crate::geometry::Point;
use crate::machine::{Layout, MAX_PARTS};

/// A kilobyte for each of the most parts, which leaves room for a parts list's other columns.
const MAX_TABLE_BYTES: u64 = 10 * MEGABYTE;
/// Enough to tell the columns apart.
const PREVIEW_ROWS: usize = 8;
/// What Eagle writes, with no header.
const EAGLE_HEADINGS: [&str; 6] = ["Name", "X (mm)", "Y (mm)", "Angle", "Value", "Package"];

/// A table whose columns haven't been settled yet.
pub(super) struct Sheet {
    /// The header, or the first row if there is none.
    first: Row,
    headings: Headings,
    rows: Vec<Row>,
    title_unit: Option<LayoutUnit>,
    /// The side that the file's name gives to all its parts.
    named_side: Option<BoardSide>,
    /// Eagle's own script leaves values unquoted, so they may be no word or several, and the package is the last.
    is_ragged: bool,
}

impl Sheet {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        check_length(path, bytes.len() as u64, MAX_TABLE_BYTES)?;
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::new(
                path,
                "is a workbook or an archive; save the sheet as CSV (\"CSV UTF-8\" in Excel)",
            ));
        }
        let (table, named_side) = (Table::new(path, bytes)?, eagle_side(path));
        let (first, made_up) = find_start(&table, named_side.is_some())
            .ok_or_else(|| Error::new(path, "has no header; start it with `id,class,x_mm,y_mm,z_mm`"))?;
        let title_unit = table.title(&first).iter().find_map(|line| unit_in_title(line));
        let is_ragged = named_side.is_some() && made_up.is_some() && first.separator == b' ';

        let mut rows = Vec::new();
        for row in table.rows_from(&first) {
            let row = row?;
            // A tag may start with `#` too, so only a row with no position is a comment.
            let is_remark = row.is_comment() && quantities(&row) < 2;
            if is_remark || (made_up.is_none() && row.cells().eq(first.cells())) {
                continue;
            }
            if rows.len() == MAX_PARTS {
                return Err(row.error(too_many_parts()));
            }
            rows.push(row);
        }
        let headings = made_up.unwrap_or_else(|| Headings::of(&first));
        Ok(Self { first, headings, rows, title_unit, named_side, is_ragged })
    }

    pub fn preview(&self) -> LayoutPreview {
        let (columns, width) = (self.headings.guess(), self.headings.texts.len());
        let cells = |row| (0..width).map(|column| Row::text(row, self.column_in(row, column)).into()).collect();
        let units = self.units(&columns).unwrap_or_default();
        let mut stated = units.into_iter().flatten();
        let unit = stated.next().filter(|first| stated.all(|other| other == *first));
        let has_sides = [BoardSide::Top, BoardSide::Bottom].into_iter().all(|side| self.has_parts_on(side));
        LayoutPreview {
            headings: self.headings.texts.clone(),
            rows: self.rows.iter().take(PREVIEW_ROWS).map(cells).collect(),
            guess: LayoutOptions { columns: Some(columns), unit, side: has_sides.then_some(BoardSide::Top) },
            has_sides,
        }
    }

    pub fn layout(&self, options: &LayoutOptions) -> Result<Layout, Error> {
        let in_header = |problem| self.first.error(problem);
        let columns = options.columns.map_or_else(|| self.headings.columns(), Ok).map_err(in_header)?;
        let id = self.check(&columns).map_err(in_header)?;
        let units = options.unit.map_or_else(|| self.units(&columns), |unit| Ok([Some(unit); 3])).map_err(in_header)?;
        let (side, rows) = self.rows_on(options.side)?;
        let mark = decimal_mark(&self.rows, &Vec::from_iter(columns.axes().into_iter().flatten()));
        let (mut list, mut in_metres) = (PartList::default(), None);
        let may_be_wider = self.is_ragged || self.headings.end_in_prose();
        for row in rows {
            if !may_be_wider {
                row.check_width(self.headings.texts.len())?;
            }
            let mut position = Point::origin();
            for (axis, column) in columns.axes().into_iter().enumerate() {
                let Some(column) = column else { continue };
                position[axis] = coordinate(row, column, mark, units[axis], &mut in_metres)?;
            }
            if side == BoardSide::Bottom {
                position.x = -position.x;
            }
            let id = name(row, id, "id")?;
            let class = columns.class.map(|class| name(row, self.column_in(row, class), "class")).transpose()?;
            let class = class.unwrap_or_else(|| class_from_tag(&id));
            list.add(format!("on line {}", row.line), id, class, position).map_err(|problem| row.error(problem))?;
        }
        let in_metres = in_metres.ok_or_else(|| self.first.error("no parts follow the header; add a row for each"))?;
        Ok(Layout { parts: list.parts, in_metres })
    }

    /// The tag's column, if `columns` make a layout.
    fn check(&self, columns: &LayoutColumns) -> Result<usize, String> {
        let axes = Vec::from_iter(columns.axes().into_iter().flatten());
        let id =
            columns.id.filter(|_| axes.len() >= 2).ok_or("choose the columns of the tag and of two or three axes")?;
        let width = self.headings.texts.len();
        if axes.iter().chain([&id]).chain(&columns.class).any(|&column| column >= width) {
            return Err(format!("there are only {width} columns; choose among them"));
        }
        if axes.iter().enumerate().any(|(index, axis)| *axis == id || axes[..index].contains(axis)) {
            return Err("one column is chosen twice; give the tag and each axis its own".into());
        }
        Ok(id)
    }

    /// Each axis's unit, as its heading or else the title states it.
    fn units(&self, columns: &LayoutColumns) -> Result<[Option<LayoutUnit>; 3], String> {
        let [x, y, z] = columns.axes().map(|column| {
            column.map_or(Ok(None), |column| self.headings.unit(column).map(|unit| unit.or(self.title_unit)))
        });
        let units = [x?, y?, z?];
        match columns.axes().into_iter().zip(units).find_map(|(column, unit)| column.filter(|_| unit.is_none())) {
            Some(bare) if units.iter().any(Option::is_some) => Err(self.headings.unclear_unit(bare)),
            _ => Ok(units),
        }
    }

    fn column_in(&self, row: &Row, column: usize) -> usize {
        if self.is_ragged && column == EAGLE_HEADINGS.len() - 1 { row.cells().count().max(5) - 1 } else { column }
    }

    fn has_parts_on(&self, side: BoardSide) -> bool {
        let is_on_it = |column| self.rows.iter().any(|row| BoardSide::named(row.text(column)) == Some(side));
        self.headings.side().map_or(self.named_side == Some(side), is_on_it)
    }

    /// The side to read, and its rows. A table that names no sides is all top.
    fn rows_on(&self, chosen: Option<BoardSide>) -> Result<(BoardSide, Vec<&Row>), Error> {
        let present =
            Vec::from_iter([BoardSide::Top, BoardSide::Bottom].into_iter().filter(|&it| self.has_parts_on(it)));
        let side = chosen.filter(|_| present.len() > 1).or(present.first().copied()).unwrap_or(BoardSide::Top);
        // A drawing's `Layer` may have nothing to do with sides.
        let Some(column) = self.headings.side().filter(|_| !present.is_empty()) else {
            return Ok((side, self.rows.iter().collect()));
        };
        if let Some(row) = self.rows.iter().find(|row| BoardSide::named(row.text(column)).is_none()) {
            let found = quoted(row.text(column));
            return Err(row.error(format_args!("the side is {found}; it must be `top` or `bottom`")));
        }
        if chosen.is_none() && present.len() > 1 {
            log::warn!("{}", self.first.error("only the board's top is read; for its bottom, export that side alone"));
        }
        Ok((side, self.rows.iter().filter(|row| BoardSide::named(row.text(column)) == Some(side)).collect()))
    }
}

/// The header. Where there is none, the first row and headings to go with it.
fn find_start(table: &Table, is_eagle: bool) -> Option<(Row, Option<Headings>)> {
    if let Some(header) = table.find(|row| Headings::of(row).are_known()) {
        return Some((header, None));
    }
    if is_eagle && let Some(first) = table.find(|row| (1..4).all(|column| row.number(column).is_ok())) {
        return Some((first, Some(Headings::new(EAGLE_HEADINGS.map(String::from).into()))));
    }
    // A title with numbers in it would pass for a row that is aligned with spaces.
    let is_part = |row: &Row| row.cells().count() >= 3 && quantities(row) >= 2;
    let first = table.find(|row| row.separator != b' ' && is_part(row)).or_else(|| table.find(is_part))?;
    let width = first.cells().count();
    let header =
        table.find(|row| row.line < first.line && row.separator == first.separator && row.cells().count() >= width);
    let numbered = || Headings::new((1..=width).map(|number| format!("Column {number}")).collect());
    Some(header.map_or_else(|| (first, Some(numbered())), |header| (header, None)))
}

/// Eagle writes a file for each side, and only its name tells which.
fn eagle_side(path: &Path) -> Option<BoardSide> {
    let stem = path.file_stem()?.to_str()?;
    match extension(path).as_str() {
        "mnt" => Some(BoardSide::Top),
        "mnb" => Some(BoardSide::Bottom),
        _ => BoardSide::named(stem.strip_prefix("PnP_")?.rsplit('_').next()?),
    }
}

fn quantities(row: &Row) -> usize {
    let starts_like_one = |column: &usize| row.text(*column).starts_with(|c: char| !c.is_alphabetic());
    (0..row.cells().count()).filter(starts_like_one).filter(|&column| row.is_quantity(column)).take(2).count()
}

/// A cell in metres, or as it stands in a sketch. `in_metres` holds which of the two the cells before it were.
fn coordinate(
    row: &Row,
    column: usize,
    decimal_mark: Option<char>,
    column_unit: Option<LayoutUnit>,
    in_metres: &mut Option<bool>,
) -> Result<f64, Error> {
    let unclear = |fix: &str| row.error(format_args!("the unit of {} is unclear; {fix}", quoted(row.text(column))));
    let (number, unit) = match row.quantity(column, decimal_mark)? {
        (number, "") => (number, column_unit),
        (number, own) => (number, Some(LayoutUnit::named(own).ok_or_else(|| unclear("use mm, cm, m, in, ft or mil"))?)),
    };
    let metres = unit.and_then(LayoutUnit::metres);
    if *in_metres.get_or_insert(metres.is_some()) != metres.is_some() {
        return Err(unclear("give every position a unit, or put one in the headings"));
    }
    Ok(number * metres.unwrap_or(1.0))
}

fn name(row: &Row, column: usize, what: &str) -> Result<String, Error> {
    let cell = row.exact_text(column)?;
    let escaped = cell.strip_prefix('\'').filter(|rest| rest.trim_start_matches('\'').starts_with(FORMULA_STARTS));
    clean_name(escaped.unwrap_or(cell)).map_err(|problem| row.error(format_args!("the {what} {problem}")))
}
