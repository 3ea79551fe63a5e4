//! The envelope of the binary files: packs, discovery models and stores of findings.
//!
//! It is an eight-byte signature, the format version and the body's CRC-32 as little-endian `u32`s, and then the body
//! in postcard's wire format.

use postcard::de_flavors::{Flavor, Slice};
use serde::{Deserialize, Serialize};

/// Ten times what the largest real file has. See [`Rationed`].
const MAX_SINGLE_BYTES: usize = 1_000_000;

/// One kind of file.
pub(crate) struct Seal {
    pub signature: &'static [u8; 8],
    pub version: u32,
}

/// Why bytes aren't that kind of file.
pub(crate) enum Broken {
    Signature,
    Version(u32),
    /// Also a header that is cut short.
    Checksum,
    Contents,
}

impl Seal {
    pub fn close(&self, contents: &impl Serialize) -> Vec<u8> {
        let body = postcard::to_allocvec(contents).expect("plain data always fits in a Vec");
        [self.signature.as_slice(), &self.version.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    /// The contents, if they are whole and `is_sound` accepts them.
    pub fn open<'a, T: Deserialize<'a>>(&self, bytes: &'a [u8], is_sound: fn(&T) -> bool) -> Result<T, Broken> {
        let rest = bytes.strip_prefix(self.signature).ok_or(Broken::Signature)?;
        let (&version, rest) = rest.split_first_chunk().ok_or(Broken::Checksum)?;
        let (&checksum, body) = rest.split_first_chunk().ok_or(Broken::Checksum)?;
        if u32::from_le_bytes(version) != self.version {
            return Err(Broken::Version(u32::from_le_bytes(version)));
        }
        if u32::from_le_bytes(checksum) != crc32fast::hash(body) {
            return Err(Broken::Checksum);
        }
        let body = Rationed { bytes: Slice::new(body), singles_left: MAX_SINGLE_BYTES };
        T::deserialize(&mut postcard::Deserializer::from_flavor(body)).ok().filter(is_sound).ok_or(Broken::Contents)
    }
}

/// A body that gives out only so many bytes singly. Those are its lengths, tags and integers, each of which can become
/// a far larger value in memory. Floats, text and pictures are taken in runs, and keep their size.
struct Rationed<'a> {
    bytes: Slice<'a>,
    singles_left: usize,
}

impl<'a> Flavor<'a> for Rationed<'a> {
    type Remainder = &'a [u8];
    type Source = &'a [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        self.singles_left = self.singles_left.checked_sub(1).ok_or(postcard::Error::DeserializeUnexpectedEnd)?;
        self.bytes.pop()
    }

    fn size_hint(&self) -> Option<usize> {
        self.bytes.size_hint()
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'a [u8]> {
        self.bytes.try_take_n(count)
    }

    fn finalize(self) -> postcard::Result<&'a [u8]> {
        self.bytes.finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SEAL: Seal = Seal { signature: b"TESTFILE", version: 1 };

    #[test]
    fn a_small_file_cannot_become_a_large_value() {
        let floats = vec![0.5f32; 2 * MAX_SINGLE_BYTES];
        assert!(SEAL.open::<Vec<f32>>(&SEAL.close(&floats), |_| true).is_ok_and(|opened| opened == floats));
        let empty_texts = SEAL.close(&vec![""; MAX_SINGLE_BYTES]);
        assert!(matches!(SEAL.open::<Vec<String>>(&empty_texts, |_| true), Err(Broken::Contents)));
    }
}
