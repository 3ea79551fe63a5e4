//! Files from the page. A file's name is only ever shown: where its bytes go is decided here.

use std::future::poll_fn;
use std::io::Write;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::Refusal;
use super::studio::Studio;
use crate::formats::{self, AtomicFile, Drawing, LayoutOptions, MAX_LABELS_BYTES, MAX_LAYOUT_BYTES, WorkFolder};
use crate::image::ColourImage;
use crate::pack::MAX_PACK_BYTES;

/// Above a phone's photo.
const MAX_PICTURE_BYTES: u64 = 30_000_000;
/// A sender that is silent for this long has gone.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_TITLE_CHARS: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Upload {
    Recording,
    Pack,
    /// Changes nothing, and gives the columns to choose from.
    LayoutPreview,
    Layout {
        options: LayoutOptions,
    },
    Labels {
        take: u64,
    },
    Picture,
}

pub(super) enum Failure {
    TooLarge(Refusal),
    Refused(Refusal),
}

impl<Cause: Into<Refusal>> From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self::Refused(cause.into())
    }
}

/// The most bytes of each type, for the page to refuse a file before it sends any.
pub(super) fn limits(studio: &Studio) -> Value {
    json!({
        "recording": Upload::Recording.max_bytes(studio),
        "pack": MAX_PACK_BYTES,
        "layout_preview": MAX_LAYOUT_BYTES,
        "layout": MAX_LAYOUT_BYTES,
        "labels": MAX_LABELS_BYTES,
        "picture": MAX_PICTURE_BYTES,
    })
}

impl Upload {
    fn max_bytes(&self, studio: &Studio) -> u64 {
        match self {
            Self::Recording => studio.max_recording_bytes,
            Self::Pack => MAX_PACK_BYTES,
            Self::LayoutPreview | Self::Layout { .. } => MAX_LAYOUT_BYTES,
            Self::Labels { .. } => MAX_LABELS_BYTES,
            Self::Picture => MAX_PICTURE_BYTES,
        }
    }

    /// It waits for the network and the disk.
    pub fn receive(self, studio: &Arc<Studio>, name: &str, body: Body) -> Result<Value, Failure> {
        let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let title = String::from_iter(last.chars().filter(|letter| !letter.is_control()).take(MAX_TITLE_CHARS));
        let incoming = Incoming { body, title: &title, max_bytes: self.max_bytes(studio) };
        let name = Path::new(&title);
        Ok(match self {
            Self::Recording => json!(receive_recording(studio, incoming)?),
            Self::Pack => json!(studio.open_pack(&title, &incoming.whole()?)?),
            Self::LayoutPreview => json!(formats::preview_layout(name, &incoming.whole()?)?),
            Self::Layout { options } => {
                let layout = formats::parse_layout(name, &incoming.whole()?, &options)?;
                json!(studio.set_drawing(Some(Drawing { title, layout }))?)
            }
            Self::Labels { take } => {
                let camera = studio.desk().footage(take)?.survey()?.camera().clone();
                let images = formats::parse_labels(name, &incoming.whole()?, [camera.width(), camera.height()])?;
                let edit = Some("importing labels".into());
                let notes = studio.label(edit, take, |labelling, survey| Ok(labelling.import(survey, &images)?))?;
                json!(Vec::from_iter(notes.iter().map(ToString::to_string)))
            }
            Self::Picture => {
                let (mut file, mut colour) =
                    (tempfile::NamedTempFile::new_in(studio.folder.root())?, ColourImage::default());
                incoming.copy_to(&mut file)?;
                formats::read_colour(file.path(), &mut colour)
                    .map_err(|error| retitled(error.into(), file.path(), &title))?;
                json!(studio.add_picture(&colour)?)
            }
        })
    }
}

fn receive_recording(studio: &Arc<Studio>, incoming: Incoming) -> Result<u64, Failure> {
    let (id, title) = (studio.unused_recording_id(), incoming.title);
    let within = WorkFolder::recording_path(id);
    let path = studio.folder.path(&within);
    let mut file = AtomicFile::create(&path)?;
    incoming.copy_to(&mut file)?;
    file.commit()?;
    studio.add_take(id, title, &within).map_err(|refusal| {
        std::fs::remove_file(&path).ok();
        retitled(refusal, &path, title)
    })?;
    Ok(id)
}

/// The engineer knows the file by the name that it came with.
fn retitled(Refusal(text): Refusal, path: &Path, title: &str) -> Refusal {
    Refusal(text.replace(&*path.to_string_lossy(), title))
}

struct Incoming<'a> {
    body: Body,
    title: &'a str,
    max_bytes: u64,
}

impl Incoming<'_> {
    fn whole(self) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        self.copy_to(&mut bytes).map(|()| bytes)
    }

    /// A stated length over the limit is refused before a byte is read.
    fn copy_to(mut self, target: &mut dyn Write) -> Result<(), Failure> {
        let (title, mut count) = (self.title, 0);
        while count + self.body.size_hint().lower() <= self.max_bytes {
            let next = Handle::current().block_on(async {
                timeout(PATIENCE, poll_fn(|context| Pin::new(&mut self.body).poll_frame(context))).await
            });
            let bytes = match next {
                Ok(None) => return Ok(()),
                Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                _ => return Err(format!("{title}: the upload broke off; try again").into()),
            };
            count += bytes.len() as u64;
            if count <= self.max_bytes {
                target.write_all(&bytes).map_err(|cause| format!("{title}: can't be stored: {cause}"))?;
            }
        }
        let limit_mb = self.max_bytes / 1_000_000;
        Err(Failure::TooLarge(
            format!("{title}: is larger than the limit of {limit_mb} MB; is it the right file?").into(),
        ))
    }
}
