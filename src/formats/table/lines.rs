//! Text of any length, a line at a time.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::formats::Error;
use crate::formats::file::NOT_UTF_8;

/// A spreadsheet's row of 16,384 empty cells fits.
pub(super) const MAX_ROW_BYTES: usize = 65_536;

/// Lines of UTF-8, or of the UTF-16 that a byte-order mark announces, whichever way they end. Other bytes become
/// U+FFFD, and matter only in a cell that is used.
pub(super) struct Lines<'a> {
    pub path: Arc<Path>,
    text: BufReader<Box<dyn Read + Send + 'a>>,
    count: usize,
}

impl<'a> Lines<'a> {
    pub fn new(path: &Path, bytes: impl Read + Send + 'a) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self { path: path.into(), text: BufReader::new(Box::new(text)), count: 0 }
    }

    /// Stops early once the line is over the limit.
    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        while line.len() <= MAX_ROW_BYTES {
            let buffer = self.text.fill_buf()?;
            let length = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(buffer.len());
            line.extend(&buffer[..length]);
            let ending = buffer.get(length).copied();
            self.text.consume(length + usize::from(ending.is_some()));
            match ending {
                Some(b'\r') if self.text.fill_buf()?.starts_with(b"\n") => self.text.consume(1),
                None if length > 0 => continue,
                None if line.is_empty() => return Ok(None),
                _ => {}
            }
            break;
        }
        Ok(Some(line))
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.count += 1;
        let problem = match self.read_line().transpose()? {
            Err(cause) => return Some(Err(Error::reading(&self.path, cause))),
            Ok(line) if line.contains(&0) => NOT_UTF_8,
            Ok(line) if line.len() > MAX_ROW_BYTES => "the line is too long for a row; is it the right file?",
            Ok(line) => return Some(Ok(String::from_utf8_lossy(&line).into())),
        };
        Some(Err(Error::on_line(&self.path, self.count, problem)))
    }
}
