//! The folder in which a machine is commissioned.
//!
//! `project.json` holds every decision and is replaced whole. Pictures and packs lie in `kept/` under the hash of
//! their contents, and recordings in `recordings/` under a number: no name from outside ever becomes a path.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::file::MEGABYTE;
use super::{Error, Recording, read_bytes, write_atomically};
use crate::job::Step;
use crate::machine::Layout;
use crate::pack::MAX_PACK_BYTES;
use crate::teach::labelling::Labelling;

const VERSION: u32 = 1;
const PROJECT_FILE: &str = "project.json";
const RECORDINGS: &str = "recordings";
const KEPT: &str = "kept";
/// Far above 10,000 parts on each of several recordings.
const MAX_PROJECT_BYTES: u64 = 200 * MEGABYTE;
/// What [`AtomicFile`](super::AtomicFile) calls a file until it is whole.
const DRAFT_PREFIX: &str = ".partsight-";

/// All that the engineer has decided. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// Changes with anything that teaching reads, and never returns to a value except by undoing.
    pub edition: u64,
    /// The recordings and packs that the command line has added, so that running it again adds nothing.
    pub sources: Vec<PathBuf>,
    /// The recordings, oldest first.
    pub takes: Vec<Take>,
    /// The layout, if there is one.
    pub drawing: Option<Arc<Drawing>>,
    /// The procedures, finished or not.
    pub drafts: Vec<Draft>,
    /// The keys of the JPEG files that the steps' pictures are indices into.
    pub pictures: Vec<u64>,
}

/// A recording, with its labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Take {
    /// Never used for another.
    pub id: u64,
    /// What the engineer knows it by.
    pub title: String,
    /// Absolute, or from the folder.
    pub path: PathBuf,
    /// Its number of frames, and its first and last stamps, by which another at the same path is noticed.
    pub signature: String,
    /// What it is for.
    pub purpose: Purpose,
    /// The parts boxed on it.
    pub labelling: Arc<Labelling>,
}

/// What a recording is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// The pack is taught from it.
    Teach,
    /// It is kept back, to try the pack on.
    Check,
}

/// A layout, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drawing {
    /// What the engineer knows it by.
    pub title: String,
    /// Its parts.
    pub layout: Layout,
}

/// A procedure that may not be finished yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// As typed.
    pub title: String,
    /// Their pictures are indices into [`Project::pictures`].
    pub steps: Vec<Step>,
}

/// The pack that was last trained or opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taught {
    /// The key of its bytes.
    pub key: u64,
    /// The [`Project::edition`] that it was made from, if any.
    pub edition: Option<u64>,
    /// What teaching had to say.
    pub notes: Vec<String>,
    /// How near the views are that checking tried.
    pub close_m: f64,
    /// The parts that get no name from such a view alone.
    pub confusions: Vec<Finding>,
    /// What teaching never saw.
    pub gaps: Vec<Finding>,
    /// Whether every part can be named from some view.
    pub is_decidable: bool,
}

/// Something that the pack may confuse or miss.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// In words for the engineer.
    pub text: String,
    /// The tags of the parts concerned.
    pub parts: Vec<String>,
    /// The tags of those that settle it.
    pub settled_by: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<P, T> {
    version: u32,
    project: P,
    taught: Option<T>,
}

/// An open folder, which no other process can open meanwhile.
#[derive(Debug)]
pub struct WorkFolder {
    root: PathBuf,
    _lock: File,
}

impl WorkFolder {
    /// Opens the folder, or makes it.
    pub fn open(root: &Path) -> Result<Self, Error> {
        let unwritable = |cause| Error::writing(root, format_args!("{cause}; choose another folder with --folder"));
        fs::create_dir_all(root.join(RECORDINGS)).map_err(unwritable)?;
        let lock = File::create(root.join(".lock")).map_err(unwritable)?;
        lock.try_lock().map_err(|failure| match failure {
            TryLockError::WouldBlock => Error::new(root, "is open in another `partsight commission`; end that first"),
            TryLockError::Error(cause) => unwritable(cause),
        })?;
        let folder = Self { root: root.canonicalize().map_err(unwritable)?, _lock: lock };
        // An upload that was killed half-way may be gigabytes.
        for draft in folder.entries(RECORDINGS).filter(|name| name.starts_with(DRAFT_PREFIX)) {
            fs::remove_file(folder.root.join(RECORDINGS).join(draft)).ok();
        }
        Ok(folder)
    }

    /// Where a [`Take::path`], or any other path from the folder, leads.
    pub fn path(&self, within: impl AsRef<Path>) -> PathBuf {
        self.root.join(within)
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What was last saved, or an empty project.
    pub fn load(&self) -> Result<(Project, Option<Taught>), Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = self.path(PROJECT_FILE);
        if !path.exists() {
            return Ok(Default::default());
        }
        let bytes = read_bytes(&path, MAX_PROJECT_BYTES)?;
        let damaged = |cause| Error::new(&path, format_args!("{cause}; restore a copy, or choose another --folder"));
        match serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.version {
            VERSION => {
                serde_json::from_slice(&bytes).map(|Stored { project, taught, .. }| (project, taught)).map_err(damaged)
            }
            other => Err(Error::new(&path, format_args!("has version {other}, not {VERSION}; upgrade partsight"))),
        }
    }

    /// Returns once both are on the disk.
    pub fn save(&self, project: &Project, taught: Option<&Taught>) -> Result<(), Error> {
        let path = self.path(PROJECT_FILE);
        let bytes = serde_json::to_vec(&Stored { version: VERSION, project, taught });
        write_atomically(&path, &bytes.map_err(|cause| Error::writing(&path, cause))?)
    }

    /// Stores a picture or a pack, and gives its key.
    pub fn keep(&self, bytes: &[u8]) -> Result<u64, Error> {
        // Six bytes, so that any reader of JSON holds the key exactly.
        let key = digest(&SHA256, bytes).as_ref()[..6].iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
        write_atomically(&self.kept_path(key), bytes).map(|()| key)
    }

    /// What [`keep`](Self::keep) stored.
    pub fn kept(&self, key: u64) -> Result<Vec<u8>, Error> {
        read_bytes(&self.kept_path(key), MAX_PACK_BYTES)
    }

    /// Where that lies.
    pub fn kept_path(&self, key: u64) -> PathBuf {
        self.root.join(KEPT).join(format!("{key:012x}"))
    }

    /// The path from the folder for a new recording with this [`Take::id`].
    pub fn recording_path(id: u64) -> PathBuf {
        Path::new(RECORDINGS).join(format!("{id}.mcap"))
    }

    /// The recordings and packs that lie in the folder or in its `recordings`, as paths from the folder.
    pub fn offers(&self) -> Vec<String> {
        let nested = self.entries(RECORDINGS).map(|name| format!("{RECORDINGS}/{name}"));
        let mut offers = Vec::from_iter(self.entries("").chain(nested).filter(|name| {
            let path = self.path(name);
            let has = |wanted: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
            if path.is_dir() { Recording::is_at(&path) } else { has("mcap") || has("pack") }
        }));
        offers.sort();
        offers
    }

    fn entries(&self, within: &str) -> impl Iterator<Item = String> + use<> {
        let entries = fs::read_dir(self.path(within)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }
}
