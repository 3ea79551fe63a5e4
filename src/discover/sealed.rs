//! The bytes of a stored model or store of findings.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::seal::{Broken, Seal};

/// Raised with any change to a stored type, or to what a descriptor's numbers mean.
const FORMAT_VERSION: u32 = 1;

/// Why bytes aren't a usable discovery model or store of findings.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredError {
    /// The signature is wrong.
    #[error("this is not {0}")]
    Kind(&'static str),
    /// The version is unknown.
    #[error("the file has format version {0}, and this partsight reads version {FORMAT_VERSION}; upgrade partsight")]
    Version(u32),
    /// The checksum is wrong, or the contents make no sense.
    #[error("the file is damaged or cut short; copy it again, or move it aside to start afresh")]
    Damaged,
}

pub(super) trait Sealed: Serialize + DeserializeOwned {
    const SIGNATURE: &[u8; 8];
    /// What such a file is, and where it comes from.
    const KIND: &str;
    const SEAL: Seal = Seal { signature: Self::SIGNATURE, version: FORMAT_VERSION };

    fn is_sound(&self) -> bool;

    fn seal(&self) -> Vec<u8> {
        Self::SEAL.close(self)
    }

    fn unseal(bytes: &[u8]) -> Result<Self, StoredError> {
        Self::SEAL.open(bytes, Self::is_sound).map_err(|broken| match broken {
            Broken::Signature => StoredError::Kind(Self::KIND),
            Broken::Version(version) => StoredError::Version(version),
            Broken::Checksum | Broken::Contents => StoredError::Damaged,
        })
    }
}
