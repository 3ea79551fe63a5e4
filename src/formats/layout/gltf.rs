//! The little of glTF 2.0 that places things: nodes, their transforms and their meshes' bounds.
//!
//! The format states the bounds of every mesh in its JSON, so no buffer is read and no URI is followed.

use std::path::Path;

use nalgebra::{Matrix4, Quaternion};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::MAX_LAYOUT_BYTES;
use crate::formats::Error;
use crate::formats::file::{check_length, decode_text, extension};
use crate::formats::json::AtMost;
use crate::geometry::{Point, Rotation, Vector};

/// Ten for each of the most parts.
const MAX_NODES: usize = 100_000;
/// Positions, normals and indices for each node.
const MAX_ACCESSORS: usize = 3 * MAX_NODES;
const GLB_MAGIC: &[u8] = b"glTF";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a glTF object")]
pub(super) struct Gltf {
    asset: Asset,
    #[serde(default)]
    extensions_used: AtMost<String, 1000>,
    scene: Option<u32>,
    #[serde(default)]
    scenes: AtMost<Scene, 1000>,
    #[serde(default)]
    pub nodes: AtMost<Node, MAX_NODES>,
    #[serde(default)]
    pub meshes: AtMost<Mesh, MAX_NODES>,
    #[serde(default)]
    accessors: AtMost<Accessor, MAX_ACCESSORS>,
}

#[derive(Deserialize)]
struct Asset {
    version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scene {
    nodes: AtMost<u32, MAX_NODES>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub name: String,
    pub children: AtMost<u32, MAX_NODES>,
    pub mesh: Option<u32>,
    /// With one, the mesh ignores the node's transform.
    pub skin: Option<IgnoredAny>,
    /// Column by column.
    matrix: Option<Box<[f64; 16]>>,
    translation: [f64; 3],
    /// x, y, z and w.
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
    camera: Option<IgnoredAny>,
    extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
struct NodeExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    light: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    pub name: String,
    primitives: AtMost<Primitive, MAX_NODES>,
}

#[derive(Deserialize)]
struct Primitive {
    attributes: Attributes,
}

#[derive(Deserialize)]
struct Attributes {
    #[serde(rename = "POSITION")]
    position: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Accessor {
    min: AtMost<f64, 16>,
    max: AtMost<f64, 16>,
    component_type: u32,
    normalized: bool,
}

/// The least and the greatest corner of a box.
pub(super) type Bounds = [Point; 2];

pub(super) fn enclosing(points: impl IntoIterator<Item = Point>) -> Option<Bounds> {
    points.into_iter().map(|point| [point; 2]).reduce(|[low, high], [point, _]| [low.inf(&point), high.sup(&point)])
}

pub(super) fn is_gltf(name: &Path, bytes: &[u8]) -> bool {
    let starts_as_json = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"{");
    bytes.starts_with(GLB_MAGIC) || starts_as_json || ["gltf", "glb"].contains(&extension(name).as_str())
}

pub(super) fn parse(name: &Path, bytes: &[u8]) -> Result<Gltf, Error> {
    let faulty = |problem: &str| Error::new(name, format_args!("{problem}; export it again as glTF 2.0"));
    let (length, rest) = match bytes.split_first_chunk::<20>().map(|(header, rest)| (header.as_chunks().0, rest)) {
        Some(([magic, [2, 0, 0, 0], _, length, kind], rest)) if magic == GLB_MAGIC && kind == b"JSON" => {
            (u64::from(u32::from_le_bytes(*length)), rest)
        }
        _ if bytes.starts_with(GLB_MAGIC) => return Err(faulty("the header isn't that of a GLB of version 2")),
        _ => (bytes.len() as u64, bytes),
    };
    check_length(name, length, MAX_LAYOUT_BYTES)?;
    let json = rest.get(..length as usize).ok_or_else(|| faulty("the file is cut off"))?;
    let gltf: Gltf = serde_json::from_str(&decode_text(name, json)?).map_err(|cause| faulty(&cause.to_string()))?;
    if !gltf.asset.version.starts_with("2.") {
        return Err(faulty("this is another version of glTF"));
    }
    if gltf.extensions_used.iter().any(|name| name == "EXT_mesh_gpu_instancing") {
        return Err(Error::new(name, "its instances have no names; export it without GPU instancing"));
    }
    Ok(gltf)
}

impl Gltf {
    /// The top nodes of the scene that a viewer would show, or of all there is if the file has no scene.
    pub fn roots(&self) -> Option<Vec<u32>> {
        if !self.scenes.is_empty() {
            return Some(self.scenes.get(self.scene.unwrap_or(0) as usize)?.nodes.to_vec());
        }
        let mut is_root = vec![true; self.nodes.len()];
        for &child in self.nodes.iter().flat_map(|node| node.children.iter()) {
            *is_root.get_mut(child as usize)? = false;
        }
        Some((0..).zip(is_root).filter_map(|(index, is_root)| is_root.then_some(index)).collect())
    }

    /// `None` if the mesh has no positions, or fails to state their bounds.
    pub fn bounds(&self, mesh: &Mesh) -> Option<Bounds> {
        let positions = mesh.primitives.iter().filter_map(|primitive| primitive.attributes.position);
        let each: Option<Vec<_>> = positions.map(|index| self.accessors.get(index as usize)?.bounds()).collect();
        enclosing(each?.into_iter().flatten())
    }
}

impl Node {
    /// `None` if the rotation is no unit quaternion.
    pub fn parent_from_node(&self) -> Option<Matrix4<f64>> {
        if let Some(matrix) = &self.matrix {
            return Some(Matrix4::from_column_slice(&matrix[..]));
        }
        let [x, y, z, w] = self.rotation.unwrap_or([0.0, 0.0, 0.0, 1.0]);
        let rotation = Rotation::try_new(Quaternion::new(w, x, y, z), 0.5)?.to_homogeneous();
        let scale = Vector::from(self.scale.unwrap_or([1.0; 3]));
        Some(rotation.prepend_nonuniform_scaling(&scale).append_translation(&Vector::from(self.translation)))
    }

    pub fn is_camera_or_light(&self) -> bool {
        self.mesh.is_none() && (self.camera.is_some() || self.extensions.light.is_some())
    }
}

impl Accessor {
    fn bounds(&self) -> Option<Bounds> {
        // Quantised positions are integers that stand for fractions, and so are their bounds.
        let full_scale = match (self.normalized, self.component_type) {
            (true, 5120) => f64::from(i8::MAX),
            (true, 5121) => f64::from(u8::MAX),
            (true, 5122) => f64::from(i16::MAX),
            (true, 5123) => f64::from(u16::MAX),
            _ => 1.0,
        };
        let least = if self.normalized { -1.0 } else { f64::NEG_INFINITY };
        let corner = |stored: &[f64]| {
            Some(Point::from(<[f64; 3]>::try_from(stored).ok()?.map(|it| (it / full_scale).max(least))))
        };
        Some([corner(&self.min)?, corner(&self.max)?])
    }
}
