//! The text files in a zip or a folder. Pictures are passed over, and nothing is unpacked onto the disk.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};

use super::MAX_LABELS_BYTES;
use crate::formats::file::{MEGABYTE, extension};
use crate::formats::{Error, read_bytes};

const TEXT_EXTENSIONS: [&str; 5] = ["txt", "names", "yaml", "yml", "json"];
/// A picture and a label file for every frame of a quarter of an hour.
const MAX_ENTRIES: usize = 60_000;
/// Twice that of `dataset/labels/train/1.txt`.
const MAX_FOLDER_DEPTH: usize = 8;

pub(super) struct TextFile {
    /// The bundle's path and the file's within it, for messages.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Bundle {
    files: Vec<TextFile>,
    entries: usize,
    total_bytes: u64,
}

impl Bundle {
    pub fn of_zip(path: &Path, zip: &[u8]) -> Result<Self, Error> {
        let damaged = |cause: &dyn ToString| {
            Error::new(path, format_args!("the zip is damaged ({}); export it again", cause.to_string()))
        };
        let archive = ZipArchive::from_slice(zip).map_err(|cause| damaged(&cause))?;
        let (mut bundle, mut entries) = (Self::default(), archive.entries());
        while let Some(entry) = entries.next_entry().map_err(|cause| damaged(&cause))? {
            let name = String::from_utf8_lossy(entry.file_path().as_ref()).replace('\\', "/");
            let inner = path.join(name.trim_start_matches('/').replace(char::is_control, " "));
            bundle.count(path, 1, 0)?;
            if !is_text(&inner) {
                continue;
            }
            // Entries may share their data, so what is packed counts too.
            bundle.count(path, 0, entry.uncompressed_size_hint().max(entry.compressed_size_hint()))?;
            let stored = archive.get_entry(entry.wayfinder()).map_err(|cause| damaged(&cause))?;
            let unpacked: Box<dyn Read> = match entry.compression_method() {
                CompressionMethod::STORE => Box::new(stored.data()),
                CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored.data())),
                _ => {
                    return Err(Error::new(
                        &inner,
                        "is packed in an unknown way; zip it with Deflate, and no password",
                    ));
                }
            };
            let mut bytes = Vec::with_capacity(entry.uncompressed_size_hint() as usize);
            let mut verified = stored.verifying_reader(unpacked.take(entry.uncompressed_size_hint() + 1));
            verified.read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
            bundle.files.push(TextFile { path: inner, bytes });
        }
        Ok(bundle.sorted())
    }

    pub fn of_folder(path: &Path) -> Result<Self, Error> {
        let (mut bundle, mut folders) = (Self::default(), vec![(path.to_owned(), 1)]);
        while let Some((folder, depth)) = folders.pop() {
            for entry in fs::read_dir(&folder).map_err(|cause| Error::reading(&folder, cause))? {
                let inner = entry.map_err(|cause| Error::reading(&folder, cause))?.path();
                bundle.count(path, 1, 0)?;
                if inner.is_dir() && depth < MAX_FOLDER_DEPTH && !is_hidden(&inner) {
                    folders.push((inner, depth + 1));
                } else if is_text(&inner) && inner.is_file() {
                    let bytes = read_bytes(&inner, MAX_LABELS_BYTES)?;
                    bundle.count(path, 0, bytes.len() as u64)?;
                    bundle.files.push(TextFile { path: inner, bytes });
                }
            }
        }
        Ok(bundle.sorted())
    }

    /// The files with one of these extensions, in order of their paths.
    pub fn ending_in(&self, extensions: &[&str]) -> impl Iterator<Item = &TextFile> {
        self.files.iter().filter(|file| extensions.contains(&extension(&file.path).as_str()))
    }

    fn count(&mut self, path: &Path, entries: usize, bytes: u64) -> Result<(), Error> {
        (self.entries, self.total_bytes) = (self.entries + entries, self.total_bytes.saturating_add(bytes));
        if self.entries <= MAX_ENTRIES && self.total_bytes <= MAX_LABELS_BYTES {
            return Ok(());
        }
        let limit = format!("{MAX_ENTRIES} files or {} MB of text", MAX_LABELS_BYTES / MEGABYTE);
        Err(Error::new(path, format_args!("is over the limit of {limit}; keep only the labelled frames")))
    }

    fn sorted(mut self) -> Self {
        self.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        self
    }
}

impl TextFile {
    pub fn is_called(&self, name: &str) -> bool {
        self.path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }
}

/// A zip of files, each with its path. They are small, and so are stored as they are.
pub(super) fn zip(files: &[(String, Vec<u8>)]) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in files {
        let (mut entry, config) = archive.new_file(name.as_str()).start()?;
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes)?;
        let (_, descriptor) = writer.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}

/// macOS adds a `._NAME` to a zip for each file, which is no text.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_text(path: &Path) -> bool {
    !is_hidden(path) && TEXT_EXTENSIONS.contains(&extension(path).as_str())
}
