//! Files: recordings, calibration, labels, layouts and results.
//!
//! Every reader takes a file as people save it, refuses what is ambiguous with an [`Error`] that names the
//! place and the fix, and has a size limit. Every writer replaces its target atomically.

mod bag;
mod calibration;
mod contact_sheet;
mod cosegmentation;
mod detections;
mod discoveries;
mod error;
mod file;
mod findings;
mod frame_index;
mod job_store;
mod json;
mod labels;
mod layout;
mod name;
mod open;
mod picture;
mod preview;
mod procedure;
mod recording;
mod report;
mod results;
mod small_jpeg;
mod stills;
mod table;
mod toml_file;
mod work_folder;
mod yaml;

pub use bag::McapWriter;
pub use calibration::{read_calibration, write_calibration};
pub use cosegmentation::{ClassSummary, CosegmentationWriter};
pub use detections::{DetectedImage, Detections, read_detections};
pub use discoveries::DiscoveryWriter;
pub use error::Error;
pub(crate) use file::read_text;
pub use file::{AtomicFile, read_bytes, write_atomically};
pub use findings::{group_name, read_discovery_model, read_findings, update_findings};
pub use frame_index::FrameIndex;
pub use job_store::{JobStore, StoredJob};
pub use labels::{
    MAX_LABELS_BYTES, labels_as_coco, labels_as_yolo, parse_labels, read_labels, read_labels_for, write_labels,
};
pub use layout::{
    BoardSide, LayoutColumns, LayoutOptions, LayoutPreview, LayoutUnit, MAX_LAYOUT_BYTES, parse_layout, preview_layout,
    read_layout, write_layout,
};
pub use open::{is_recording, open_recording, open_uncalibrated};
pub use picture::{list_photos, read_colour, read_depth, write_colour};
pub use preview::{PreviewWriter, annotate};
pub use procedure::{parse_procedure, read_procedure};
pub use recording::{Recording, write_recording};
pub use report::{Report, ReportFormat, concerns};
pub use results::{DetectionWriter, OverlayWriter, TrajectoryWriter, read_overlays};
pub use small_jpeg::small_jpeg;
pub use stills::Stills;
pub(crate) use toml_file::parse_toml;
pub use work_folder::{Draft, Drawing, Finding, Project, Purpose, Take, Taught, WorkFolder};
