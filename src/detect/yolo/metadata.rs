//! What a model says of itself. Ultralytics' exporters store each entry as Python prints it, which reads as YAML.

use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use super::letterbox::Canvas;
use super::{Graph, YoloError};

/// The size that YOLO models are trained at, unless they say otherwise.
const USUAL_SIDE_PX: usize = 640;
/// A multiple of every YOLO model's coarsest stride.
const SAFE_STRIDE_PX: usize = 64;
/// Twice the largest size in common use.
const MAX_INPUT_SIDE_PX: usize = 4096;

/// Other tasks add numbers to each box, which could pass for classes.
pub(super) fn check_task(graph: &dyn Graph) -> Result<(), YoloError> {
    match graph.metadata("task") {
        None | Some("detect") => Ok(()),
        Some(task) => Err(YoloError(format!("its task is {task:?}; export a model whose task is \"detect\""))),
    }
}

/// The `given` names, or else the model's own.
pub(super) fn classes(graph: &dyn Graph, given: Option<Vec<String>>) -> Result<Vec<String>, YoloError> {
    match (given, own_classes(graph)) {
        (Some(given), Some(own)) if given.len() != own.len() => Err(YoloError(format!(
            "it has {} classes, and --detector-classes names {}; give one name for each of {own:?}",
            own.len(),
            given.len()
        ))),
        (given, own) => given.or(own).filter(|names| !names.is_empty()).ok_or_else(|| {
            YoloError("its metadata has no list of `names`; give the classes in order with --detector-classes".into())
        }),
    }
}

/// `{0: 'breaker', 1: 'lamp'}`, or from older exporters `['breaker', 'lamp']`.
fn own_classes(graph: &dyn Graph) -> Option<Vec<String>> {
    let name = |name: &Yaml| name.as_str().map(str::to_owned).or_else(|| Some(name.as_i64()?.to_string()));
    match entry(graph, "names")? {
        Yaml::Array(names) => names.iter().map(name).collect(),
        Yaml::Hash(names) => {
            let at = |index: i64| names.get(&Yaml::Integer(index)).or(names.get(&Yaml::String(index.to_string())));
            (0..names.len() as i64).map(|index| name(at(index)?)).collect()
        }
        _ => None,
    }
}

/// A side that the model leaves open gets the size that it was exported at.
pub(super) fn canvas(graph: &dyn Graph) -> Result<Canvas, YoloError> {
    let shape = graph.input_shape();
    let [None | Some(1), None | Some(3), height, width] = shape[..] else {
        let sizes = Vec::from_iter(shape.iter().map(|size| size.map_or("any".into(), |size| size.to_string())));
        let sizes = sizes.join(", ");
        return Err(YoloError(format!("its input is [{sizes}]; export it for one picture, as [1, 3, height, width]")));
    };
    let pixels = |value: &Yaml| usize::try_from(value.as_i64()?).ok();
    let exported = entry(graph, "imgsz").unwrap_or(Yaml::Null);
    let open_px = [1, 0].map(|index| pixels(&exported[index]).or(pixels(&exported)).unwrap_or(USUAL_SIDE_PX));
    let stride_px = entry(graph, "stride").as_ref().and_then(pixels).unwrap_or(SAFE_STRIDE_PX);
    let canvas = Canvas {
        room_px: [width.unwrap_or(open_px[0]), height.unwrap_or(open_px[1])],
        step_px: [width, height].map(|fixed| fixed.unwrap_or(stride_px)),
    };
    match [canvas.room_px, canvas.step_px].concat().into_iter().find(|side| !(1..=MAX_INPUT_SIDE_PX).contains(side)) {
        Some(side) => Err(YoloError(format!("its input has a side of {side}; export it at 1 to {MAX_INPUT_SIDE_PX}"))),
        None => Ok(canvas),
    }
}

fn entry(graph: &dyn Graph, key: &str) -> Option<Yaml> {
    let text = graph.metadata(key)?;
    // Python prints none of these, and they could multiply the tree or nest it without limit.
    let is_unbounded = Scanner::new(text.chars()).any(|token| {
        matches!(token.1, TokenType::Alias(_) | TokenType::BlockSequenceStart | TokenType::BlockMappingStart)
    });
    if is_unbounded { None } else { YamlLoader::load_from_str(text).ok()?.pop() }
}
