//! How to read a table whose headings don't say it all.

use serde::{Deserialize, Serialize};

/// A person's choices. Whatever is `None` is taken from the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LayoutOptions {
    /// Which column holds what.
    pub columns: Option<LayoutColumns>,
    /// The unit of the numbers that have none of their own after them.
    pub unit: Option<LayoutUnit>,
    /// Which side of a circuit board to take: by default the top, or the only one in the file.
    pub side: Option<BoardSide>,
}

/// Columns, counted from 0. A layout needs the tag and two axes; a third that is left out is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LayoutColumns {
    /// The tag.
    pub id: Option<usize>,
    /// The kind of part. Without it, tags that differ only in their number are of one kind.
    pub class: Option<usize>,
    /// To the right.
    pub x: Option<usize>,
    /// Into the machine.
    pub y: Option<usize>,
    /// Up, which a flat drawing calls Y.
    pub z: Option<usize>,
}

/// What a position is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LayoutUnit {
    /// Millimetres.
    Mm,
    /// Centimetres.
    Cm,
    /// Metres.
    M,
    /// Inches.
    In,
    /// Feet.
    Ft,
    /// Thousandths of an inch.
    Mil,
    /// None: teaching finds the scale.
    Sketch,
}

/// A face of a circuit board.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BoardSide {
    /// The side that the drawing is seen from.
    Top,
    /// The other, which is laid out as seen with the board turned over.
    Bottom,
}

/// The top of a table, and how it would be read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LayoutPreview {
    /// One for each column; `Column 1` and so on if the file has none.
    pub headings: Vec<String>,
    /// The first few, each with a cell for every heading.
    pub rows: Vec<Vec<String>>,
    /// What the file says of itself, as far as it can be understood.
    pub guess: LayoutOptions,
    /// Whether it has parts on both sides of a circuit board.
    pub has_sides: bool,
}

impl LayoutColumns {
    pub(super) fn axes(&self) -> [Option<usize>; 3] {
        [self.x, self.y, self.z]
    }
}

impl LayoutUnit {
    pub(super) fn named(word: &str) -> Option<Self> {
        let word = word.to_lowercase().replace("meter", "metre");
        Some(match word.as_str() {
            "mm" | "millimetre" | "millimetres" => Self::Mm,
            "cm" | "centimetre" | "centimetres" => Self::Cm,
            "m" | "metre" | "metres" => Self::M,
            "in" | "inch" | "inches" | "\"" => Self::In,
            "ft" | "foot" | "feet" => Self::Ft,
            "mil" | "mils" | "thou" => Self::Mil,
            _ => return None,
        })
    }

    /// `None` for a sketch.
    pub(super) fn metres(self) -> Option<f64> {
        match self {
            Self::Mm => Some(0.001),
            Self::Cm => Some(0.01),
            Self::M => Some(1.0),
            Self::In => Some(0.0254),
            Self::Ft => Some(0.3048),
            Self::Mil => Some(0.000_025_4),
            Self::Sketch => None,
        }
    }
}

impl BoardSide {
    pub(super) fn named(cell: &str) -> Option<Self> {
        match cell.to_lowercase().trim_end_matches("layer").trim_end_matches(".cu").trim() {
            "top" | "t" | "front" | "f" => Some(Self::Top),
            "bottom" | "bot" | "b" | "back" => Some(Self::Bottom),
            _ => None,
        }
    }
}
