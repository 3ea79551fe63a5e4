//! Pixels, boxes and the vector kernels that work on them.

mod buffer;
mod colour;
mod corner;
mod depth;
mod descriptor;
mod flood;
mod patch;
mod pyramid;
mod rect;
mod shift;

pub use buffer::{ColourImage, GreyImage, Image, MAX_SIDE_PX};
pub use colour::{brightness, shrink, tint};
pub use corner::{Corner, TILE_PX};
pub use depth::DepthImage;
pub use descriptor::Descriptor;
pub use flood::{Spot, around, flood};
pub use patch::{Cutout, PatchMatch};
pub use pyramid::Pyramid;
pub use rect::Rect;
pub use shift::best_shift;
