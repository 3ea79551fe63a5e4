//! Which nodes of a glTF scene are parts, and where their centres are.
//!
//! A named node is a part unless it is an assembly of other parts. What tells the two apart is the names below it:
//! every breaker has its `body` and its `lever`, whereas `Q1` is on one rail only.

use std::collections::{HashMap, HashSet};

use nalgebra::Matrix4;

use super::gltf::{Bounds, Gltf, enclosing};
use super::{PartList, class_from_tag};
use crate::formats::error::quoted;
use crate::formats::name::clean_name;
use crate::geometry::Point;
use crate::machine::Layout;

/// Several times the depth of a CAD assembly.
const MAX_DEPTH: usize = 64;

/// A named node, with what the unnamed ones below it add.
#[derive(Default)]
struct Thing<'a> {
    node: u32,
    name: &'a str,
    origin: Point,
    /// Of all its meshes and its children's, in the scene's frame.
    bounds: Option<Bounds>,
    /// The first of those meshes.
    mesh: Option<u32>,
    children: Vec<Thing<'a>>,
}

struct Walk<'a> {
    gltf: &'a Gltf,
    mesh_bounds: Vec<Option<Bounds>>,
    is_visited: Vec<bool>,
}

pub(super) fn layout(gltf: &Gltf) -> Result<Layout, String> {
    let mesh_bounds = gltf.meshes.iter().map(|mesh| gltf.bounds(mesh)).collect();
    let mut walk = Walk { gltf, mesh_bounds, is_visited: vec![false; gltf.nodes.len()] };
    let mut scene = Thing::default();
    for root in gltf.roots().ok_or("the scene or one of its nodes is missing; export it again")? {
        walk.visit(root, &Matrix4::identity(), 1, &mut scene)?;
    }
    let (mut parents_with, mut parts) = (HashMap::new(), Vec::new());
    scene.count_pieces(&mut parents_with);
    scene.collect_parts(&parents_with, &mut parts);

    let mut users_of_mesh = HashMap::<u32, usize>::new();
    parts.iter().filter_map(|part| part.mesh).for_each(|mesh| *users_of_mesh.entry(mesh).or_default() += 1);
    let mut list = PartList::default();
    for part in parts {
        let in_node = |problem| format!("node {}: {problem}", part.node);
        let id = clean_name(part.name).map_err(|problem| in_node(format!("the name {problem}")))?;
        let class = match part.mesh.filter(|mesh| users_of_mesh[mesh] > 1) {
            Some(mesh) => clean_name(&gltf.meshes[mesh as usize].name).unwrap_or_else(|_| format!("mesh {mesh}")),
            None => class_from_tag(&id),
        };
        // CAD programs often leave every origin at the assembly's, so a mesh tells more than its node.
        let centre = part.bounds.map_or(part.origin, |[low, high]| nalgebra::center(&low, &high));
        // In glTF y is up, and the front faces +z.
        let position = Point::new(centre.x, -centre.z, centre.y);
        list.add(format!("that of node {}", part.node), id, class, position).map_err(in_node)?;
    }
    if list.parts.is_empty() {
        return Err("the scene has no named nodes; name each part by its tag, and export it again".into());
    }
    Ok(Layout { parts: list.parts, in_metres: true })
}

impl<'a> Walk<'a> {
    /// Adds a node and all below it to `owner`, the nearest named node above.
    fn visit(
        &mut self,
        index: u32,
        scene_from_parent: &Matrix4<f64>,
        depth: usize,
        owner: &mut Thing<'a>,
    ) -> Result<(), String> {
        let node =
            self.gltf.nodes.get(index as usize).ok_or_else(|| format!("node {index} is missing; export again"))?;
        let faulty = |problem: &str| format!("node {index}, {}: {problem}; export it again", quoted(&node.name));
        if std::mem::replace(&mut self.is_visited[index as usize], true) {
            return Err(faulty("it has two parents, or is its own ancestor"));
        }
        if depth > MAX_DEPTH {
            return Err(format!("node {index} is over the limit of {MAX_DEPTH} levels deep; flatten the assembly"));
        }
        if node.skin.is_some() {
            return Err(format!(
                "node {index}, {}: it is posed by bones; export it without skinning",
                quoted(&node.name)
            ));
        }
        let scene_from_node =
            scene_from_parent * node.parent_from_node().ok_or_else(|| faulty("it has no rotation"))?;
        let in_scene = |point: Point| Point::from((scene_from_node * point.to_homogeneous()).xyz());
        let mut thing =
            Thing { node: index, name: node.name.trim(), origin: in_scene(Point::origin()), ..Thing::default() };
        if let Some(mesh) = node.mesh {
            let bounds = self.mesh_bounds.get(mesh as usize).copied().flatten();
            let bounds = bounds.ok_or_else(|| faulty("its mesh is missing, or states no bounds"))?;
            let corner = |bits: usize| Point::from([0, 1, 2].map(|axis| bounds[bits >> axis & 1][axis]));
            (thing.bounds, thing.mesh) = (enclosing((0..8).map(corner).map(in_scene)), Some(mesh));
        }
        for &child in node.children.iter() {
            self.visit(child, &scene_from_node, depth + 1, &mut thing)?;
        }
        owner.bounds = enclosing(owner.bounds.into_iter().chain(thing.bounds).flatten());
        owner.mesh = owner.mesh.or(thing.mesh);
        // Blender hangs a camera or a light below a node that only aims it.
        let is_prop = |index: &u32| self.gltf.nodes[*index as usize].is_camera_or_light();
        if thing.name.is_empty()
            || is_prop(&index)
            || (node.mesh.is_none() && node.children.iter().any(is_prop) && node.children.len() == 1)
        {
            owner.children.append(&mut thing.children);
        } else {
            owner.children.push(thing);
        }
        Ok(())
    }
}

impl<'a> Thing<'a> {
    /// The name less the `.001` with which Blender numbers copies.
    fn kind(&self) -> &'a str {
        let is_count = |digits: &str| digits.len() == 3 && digits.bytes().all(|digit| digit.is_ascii_digit());
        self.name.rsplit_once('.').filter(|(_, digits)| is_count(digits)).map_or(self.name, |(kind, _)| kind)
    }

    /// Counts, for each kind, the nodes that have a child of it.
    fn count_pieces(&self, parents_with: &mut HashMap<&'a str, usize>) {
        for kind in self.children.iter().map(Self::kind).collect::<HashSet<_>>() {
            *parents_with.entry(kind).or_default() += 1;
        }
        self.children.iter().for_each(|child| child.count_pieces(parents_with));
    }

    fn collect_parts<'t>(&'t self, parents_with: &HashMap<&str, usize>, parts: &mut Vec<&'t Self>) {
        for child in &self.children {
            if child.is_part(parents_with) { parts.push(child) } else { child.collect_parts(parents_with, parts) }
        }
    }

    /// Whether its children are only its pieces: a lone shape, or different ones that other nodes have too.
    fn is_part(&self, parents_with: &HashMap<&str, usize>) -> bool {
        let mut kinds = HashSet::new();
        matches!(&self.children[..], [only] if only.children.is_empty())
            || self.children.iter().all(|child| kinds.insert(child.kind()) && parents_with[child.kind()] > 1)
    }
}
