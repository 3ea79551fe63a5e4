//! What teaching yields, and its bytes.

use std::collections::HashSet;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Deserializer, Serialize};

use crate::detect::Detector;
use crate::job::{Procedure, Step};
use crate::machine::Model;
use crate::seal::{Broken, Seal};

/// Raised with any change to a type inside [`Pack`], along with a migration from the version before.
const FORMAT_VERSION: u32 = 1;
const SEAL: Seal = Seal { signature: b"PARTSGHT", version: FORMAT_VERSION };
/// Far above a pack of 10,000 parts.
pub const MAX_PACK_BYTES: u64 = 64 << 20;

/// Everything needed to name the parts of one type of machine. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pack {
    /// The layout as measured, with the scale and viewpoint prior.
    pub model: Arc<Model>,
    /// Finds the model's classes.
    pub detector: Arc<Detector>,
    /// The jobs that can be done on it, with their pictures.
    #[serde(deserialize_with = "with_whole_pictures")]
    pub procedures: Vec<Arc<Procedure>>,
}

/// Takes each picture as one run of bytes, where serde would count and copy them one by one.
fn with_whole_pictures<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Arc<Procedure>>, D::Error> {
    let stored = Vec::<(String, Vec<Step>, Vec<&[u8]>)>::deserialize(deserializer)?;
    let procedures = stored.into_iter().map(|(title, steps, pictures)| {
        Arc::new(Procedure { title, steps, pictures: pictures.into_iter().map(Vec::from).collect() })
    });
    Ok(procedures.collect())
}

/// Why bytes aren't a usable pack.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PackError {
    /// The signature is wrong.
    #[error("this is not a pack; `partsight teach` makes one")]
    NotAPack,
    /// The version is unknown.
    #[error("the pack has format version {0}, and this partsight reads version {FORMAT_VERSION}; upgrade partsight")]
    Version(u32),
    /// The checksum is wrong.
    #[error("the pack is damaged or cut short: its checksum is wrong; copy it again, or teach the machine again")]
    Checksum,
    /// The checksum is right, but the contents make no sense.
    #[error("the pack is damaged: its contents contradict one another; teach the machine again")]
    Contents,
}

impl Pack {
    /// The bytes of a pack file.
    pub fn to_bytes(&self) -> Vec<u8> {
        SEAL.close(self)
    }

    /// Reads and checks the bytes of a pack file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PackError> {
        SEAL.open(bytes, Self::is_sound).map_err(|broken| match broken {
            Broken::Signature => PackError::NotAPack,
            Broken::Version(version) => PackError::Version(version),
            Broken::Checksum => PackError::Checksum,
            Broken::Contents => PackError::Contents,
        })
    }

    /// Twelve hex digits that name these contents in a job's record: the start of the file's SHA-256.
    pub fn version(&self) -> String {
        digest(&SHA256, &self.to_bytes()).as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Carries `procedure`, in the place of any with the same title.
    pub fn add_procedure(&mut self, procedure: Procedure) {
        match self.procedures.iter_mut().find(|carried| carried.title == procedure.title) {
            Some(carried) => *carried = Arc::new(procedure),
            None => self.procedures.push(Arc::new(procedure)),
        }
    }

    fn procedures_are_sound(&self) -> bool {
        let tags: HashSet<&str> = self.model.parts.iter().filter_map(|part| part.id.as_deref()).collect();
        self.procedures.iter().all(|procedure| {
            procedure.check().is_ok() && procedure.steps.iter().flat_map(Step::tags).all(|tag| tags.contains(tag))
        })
    }

    fn is_sound(&self) -> bool {
        self.procedures_are_sound()
            && self.model.is_sound()
            && self.detector.is_sound()
            && self.detector.class_count() == self.model.classes.len()
    }
}
