//! Reading a file within a limit, and replacing one all at once.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Error;

pub(super) const MEGABYTE: u64 = 1_000_000;
pub(super) const NOT_UTF_8: &str = "this isn't UTF-8 text; save it as UTF-8 (\"CSV UTF-8\" in Excel)";

/// The whole of a file, which is refused if longer than `max_bytes`.
pub fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    read_bytes_into(path, max_bytes, &mut bytes)?;
    Ok(bytes)
}

pub(super) fn read_bytes_into(path: &Path, max_bytes: u64, bytes: &mut Vec<u8>) -> Result<(), Error> {
    let file = open_within(path, max_bytes)?;
    bytes.clear();
    bytes.reserve(file.metadata().map_or(0, |metadata| metadata.len().min(max_bytes)) as usize);
    // A pipe states no length.
    file.take(max_bytes.saturating_add(1)).read_to_end(bytes).map_err(|cause| Error::reading(path, cause))?;
    check_length(path, bytes.len() as u64, max_bytes)
}

/// Opens a file, unless it states a length over `max_bytes`.
pub(super) fn open_within(path: &Path, max_bytes: u64) -> Result<File, Error> {
    let unreadable = |cause| Error::reading(path, cause);
    let file = File::open(path).map_err(unreadable)?;
    check_length(path, file.metadata().map_err(unreadable)?.len(), max_bytes).map(|()| file)
}

pub(super) fn check_length(path: &Path, length: u64, max_bytes: u64) -> Result<(), Error> {
    if length <= max_bytes {
        return Ok(());
    }
    let limit_mb = max_bytes as f64 / MEGABYTE as f64;
    Err(Error::new(path, format_args!("is larger than the limit of {limit_mb} MB; is it the right file?")))
}

/// A text file, with `\n` for every line end.
pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<String, Error> {
    Ok(decode_text(path, &read_bytes(path, max_bytes)?)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8, or the UTF-16 that a byte-order mark announces.
pub(super) fn decode_text<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        let is_foreign = |line: &[u8]| line.contains(&0) || str::from_utf8(line).is_err();
        Error::on_line(path, bytes.split(|&byte| byte == b'\n').position(is_foreign).unwrap_or(0) + 1, NOT_UTF_8)
    })
}

/// The extension of `path`, in lower case.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Replaces the file at `path` with `bytes`, or leaves it as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes).map_err(|cause| Error::writing(path, cause))?;
    file.commit()
}

/// A buffered file that takes its target's place only on [`commit`](Self::commit). Dropped before that, it leaves
/// the target as it was. A device, a pipe or `/dev/stdout` can't be replaced, and is written through.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    writer: BufWriter<File>,
    /// The draft, and the file that it will replace, with links followed.
    replacement: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts the file, and makes the folders above it.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let (file, replacement) = Self::open(path).map_err(|cause| Error::writing(path, cause))?;
        Ok(Self { path: path.to_owned(), writer: BufWriter::new(file), replacement })
    }

    fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        let old = fs::metadata(path).ok();
        // A redirected descriptor looks like an ordinary file, but the shell holds it open.
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
        if is_descriptor || old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok((File::options().append(true).open(path)?, None));
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let (file, draft) = tempfile::Builder::new()
            .prefix(".partsight-")
            .make_in(folder, |draft| File::create_new(draft))?
            .into_parts();
        if let Some(old) = old {
            // FAT, as on most memory cards, has no permissions to keep.
            file.set_permissions(old.permissions()).ok();
        }
        Ok((file, Some((draft, target))))
    }

    /// The path that it was created with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gets the contents onto the disk, then puts them in the target's place.
    pub fn commit(mut self) -> Result<(), Error> {
        let committed = self.writer.flush().and_then(|()| {
            let Some((draft, target)) = self.replacement else { return Ok(()) };
            self.writer.get_ref().sync_all()?;
            draft.persist(&target)?;
            // The new name survives a power cut once its folder is synced, which not every file system offers.
            target.parent().and_then(|folder| File::open(folder).ok()?.sync_all().ok());
            Ok(())
        });
        committed.map_err(|cause| Error::writing(&self.path, cause))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
