//! MCAP files of ROS messages: replaying anyone's, and recording ones that ROS 2 and Foxglove open.

mod index;
mod message;
mod pixels;
mod publish;
mod records;
mod replay;
mod stream;
mod survey;
mod wire;
mod writer;

pub(super) use index::BagIndex;
pub(super) use replay::Replay;
pub use writer::McapWriter;
