//! The layout: each part's tag, class and position, from a spreadsheet, a pick-and-place file or a glTF scene.

mod gltf;
mod headings;
mod options;
mod scene;
mod sheet;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use options::{BoardSide, LayoutColumns, LayoutOptions, LayoutPreview, LayoutUnit};
use sheet::Sheet;

use super::error::quoted;
use super::file::MEGABYTE;
use super::{Error, write_atomically};
use crate::geometry::Point;
use crate::machine::{Layout, LayoutPart, MAX_PARTS};

/// The most of a layout's file that is read: a large assembly as glTF. A GLB's meshes lie beyond, and aren't needed.
pub const MAX_LAYOUT_BYTES: u64 = 50 * MEGABYTE;
/// Survey coordinates in millimetres fit, and squares stay far from overflow.
const MAX_COORDINATE: f64 = 1e11;
/// A spreadsheet runs a cell that starts with one of these, as tags such as `-Q12` do, unless `'` comes first.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// Reads a layout of any kind, as its own headings and units describe it.
pub fn read_layout(path: &Path) -> Result<Layout, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_LAYOUT_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::reading(path, cause))?;
    parse_layout(path, &bytes, &LayoutOptions::default())
}

/// Reads the `bytes` of a file called `name`, which is never opened. `options` apply to tables.
pub fn parse_layout(name: &Path, bytes: &[u8], options: &LayoutOptions) -> Result<Layout, Error> {
    if gltf::is_gltf(name, bytes) {
        scene::layout(&gltf::parse(name, bytes)?).map_err(|problem| Error::new(name, problem))
    } else {
        Sheet::parse(name, bytes)?.layout(options)
    }
}

/// What a person needs to choose a table's [`LayoutOptions`], or `None` for glTF, which has no columns.
pub fn preview_layout(name: &Path, bytes: &[u8]) -> Result<Option<LayoutPreview>, Error> {
    (!gltf::is_gltf(name, bytes)).then(|| Ok(Sheet::parse(name, bytes)?.preview())).transpose()
}

/// Writes what [`read_layout`] reads: in millimetres, or without a unit for a sketch.
pub fn write_layout(path: &Path, layout: &Layout) -> Result<(), Error> {
    let (suffix, scale, decimals) = if layout.in_metres { ("_mm", 1000.0, 2) } else { ("", 1.0, 6) };
    let as_text = |name: &str| {
        format!("{}{name}", if name.trim_start_matches('\'').starts_with(FORMULA_STARTS) { "'" } else { "" })
    };
    let mut bytes = format!("id,class,x{suffix},y{suffix},z{suffix}\n").into_bytes();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    for part in &layout.parts {
        let [x, y, z] = [0, 1, 2].map(|axis| format!("{:.decimals$}", part.position[axis] * scale));
        let row = [as_text(&part.id), as_text(&part.class), x, y, z];
        writer.write_record(row).map_err(|cause| Error::writing(path, cause))?;
    }
    drop(writer);
    write_atomically(path, &bytes)
}

/// The parts read so far, held to the rules that every kind of file shares.
#[derive(Default)]
struct PartList {
    parts: Vec<LayoutPart>,
    place_of_id: HashMap<String, String>,
    spelling_of_class: HashMap<String, String>,
}

impl PartList {
    /// Adds a part whose names are clean. `place` completes "the id is already", as in `on line 3`.
    fn add(&mut self, place: String, id: String, class: String, position: Point) -> Result<(), String> {
        if self.parts.len() == MAX_PARTS {
            return Err(too_many_parts());
        }
        if !position.iter().all(|coordinate| coordinate.abs() <= MAX_COORDINATE) {
            return Err("the position is beyond any drawing; check its digits".into());
        }
        if let Some(first) = self.place_of_id.insert(id.clone(), place) {
            return Err(format!("the id {} is already {first}; give each part its own", quoted(&id)));
        }
        let class = self.spelling_of_class.entry(class.to_lowercase()).or_insert(class).clone();
        self.parts.push(LayoutPart { id, class, position });
        Ok(())
    }
}

fn too_many_parts() -> String {
    format!("a layout holds at most {MAX_PARTS} parts; split the machine into sections")
}

/// The class of a part whose file gives none: its tag less the running number, so `Q` for `-Q12`.
fn class_from_tag(tag: &str) -> String {
    let letters = tag.trim_end_matches(|c: char| !c.is_alphabetic()).trim_start_matches(|c: char| !c.is_alphanumeric());
    if letters.is_empty() { "part" } else { letters }.into()
}
