//! The engineer's drawing of where each part is.

use serde::{Deserialize, Serialize};

use crate::geometry::Point;

/// The most parts that one machine may have.
pub const MAX_PARTS: usize = 10_000;

/// One row of a drawing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayoutPart {
    /// The tag that the wearer is shown, such as `Q17`; unique in the layout.
    pub id: String,
    /// The kind of part, which its look-alikes share.
    pub class: String,
    /// Its centre: x to the right, y into the machine, z up.
    pub position: Point,
}

/// Where a machine's parts are, as drawn. It may be incomplete and need not be to scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// In the file's order.
    pub parts: Vec<LayoutPart>,
    /// Whether the positions are in metres; a sketch's have no unit.
    pub in_metres: bool,
}
