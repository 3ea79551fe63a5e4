//! The stand-in on graphs that answer with set numbers.

use proptest::prelude::*;

use super::*;
use crate::image::Rect;

const NAMES: (&str, &str) = ("names", "{0: 'breaker', 1: 'lamp'}");

struct Canned {
    input: Vec<Option<usize>>,
    metadata: Vec<(&'static str, &'static str)>,
    output: Output,
}

impl Graph for Canned {
    fn input_shape(&self) -> Vec<Option<usize>> {
        self.input.clone()
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    fn run(&mut self, shape: [usize; 4], planes: &[f32]) -> Result<Output, YoloError> {
        assert_eq!(planes.len(), shape.iter().product::<usize>());
        Ok(self.output.clone())
    }
}

fn canned(metadata: &[(&'static str, &'static str)], output: Output) -> Canned {
    Canned { input: [1, 3, 320, 320].map(Some).into(), metadata: metadata.into(), output }
}

fn rows<const N: usize>(rows: &[[f32; N]]) -> Output {
    Output { shape: [1, rows.len(), N], values: rows.concat() }
}

fn columns<const N: usize>(columns: &[[f32; N]]) -> Output {
    let values = (0..N).flat_map(|field| columns.iter().map(move |column| column[field])).collect();
    Output { shape: [1, N, columns.len()], values }
}

/// What `output` says of a 640×480 picture, which is halved and lies 40 px down the input.
fn found(names: &'static str, output: Output) -> Vec<(usize, [f64; 4], f32)> {
    let (mut yolo, mut found) = (Yolo::new(Box::new(canned(&[("names", names)], output)), None).unwrap(), Vec::new());
    yolo.detect(&Image::new(640, 480), &mut found).unwrap();
    found.iter().map(|hit| (hit.class, hit.rect.into(), hit.score)).collect()
}

#[test]
fn every_layout_gives_the_same_box() {
    let rect = [180.0, 90.0, 40.0, 60.0];
    let weak = [200.0, 200.0, 9.0, 9.0, 0.01, 0.0];
    let in_padding = [100.0, 20.0, 20.0, 30.0, 0.9, 0.0];
    for output in [
        columns(&[weak, [100.0, 100.0, 20.0, 30.0, 0.25, 0.5], in_padding]),
        rows(&[[100.0, 100.0, 20.0, 30.0, 0.8, 0.1, 0.625], [200.0, 200.0, 9.0, 9.0, 0.01, 0.9, 0.1]]),
        rows(&[[90.0, 85.0, 110.0, 115.0, 0.5, 1.0], [0.0; 6]]),
    ] {
        assert_eq!(found(NAMES.1, output), [(1, rect, 0.5)]);
    }
    // With one class, both of these have rows of six.
    for row in [[100.0, 100.0, 20.0, 30.0, 0.5, 0.5], [90.0, 85.0, 110.0, 115.0, 0.5, 0.0]] {
        assert_eq!(found("['lamp']", rows(&[row])), [(0, rect, 0.5)]);
    }
    assert_eq!(found("['lamp']", rows::<6>(&[])), []);
}

#[test]
fn packed_neighbours_stay_and_their_repeats_go() {
    let boxes = (0..12).flat_map(|place| {
        let x = 50.0 + 8.0 * place as f32;
        [[x, 100.0, 30.0, 50.0, 0.9, 0.0], [x + 1.0, 101.0, 31.0, 49.0, 0.8, 0.0], [x, 99.0, 30.0, 50.0, 0.0, 0.3]]
    });
    let found = found(NAMES.1, columns(&Vec::from_iter(boxes)));
    let lefts = Vec::from_iter(found.iter().map(|(class, rect, _)| (*class, rect[0])));
    assert_eq!(lefts, Vec::from_iter((0..12).map(|place| (0, 70.0 + 16.0 * f64::from(place)))));
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause() {
    let sound = || columns(&[[100.0, 100.0, 20.0, 30.0, 0.25, 0.5]]);
    let cases = [
        (canned(&[], sound()), "--detector-classes"),
        (canned(&[("names", "{0: 'breaker', 2: 'lamp'}")], sound()), "--detector-classes"),
        (canned(&[("names", "[&first 'lamp', *first]")], sound()), "--detector-classes"),
        (canned(&[NAMES, ("task", "obb")], sound()), "\"obb\""),
        (Canned { input: [1, 320, 320, 3].map(Some).into(), ..canned(&[NAMES], sound()) }, "[1, 320, 320, 3]"),
        (Canned { input: vec![None; 4], ..canned(&[NAMES, ("imgsz", "[90000, 640]")], sound()) }, "90000"),
        (canned(&[("names", "['a', 'b', 'c']")], sound()), "[1, 7, N]"),
        (canned(&[NAMES], columns(&[[100.0, 100.0, 20.0, 30.0, -9.0, 2.5]])), "from 0 to 1"),
        (canned(&[NAMES], columns(&[[0.5, 0.5, 0.1, 0.1, 0.25, 0.5]])), "in pixels"),
        (canned(&[NAMES], rows(&[[90.0, 85.0, 110.0, 115.0, 0.5, 2.0]])), "index of a class"),
        (canned(&[NAMES], rows(&[[100.0, 100.0, 20.0, 30.0, 0.5, 1.0]])), "two corners"),
        (canned(&[NAMES], rows(&[[0.0; 7]; 6])), "more than one way"),
    ];
    for (graph, cause) in cases {
        let YoloError(message) = Yolo::new(Box::new(graph), None).err().expect(cause);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn names_are_read_by_their_index_or_replaced() {
    let graph = canned(&[("names", r#"{1: "driver's key", 0: 'fuse, 10 A', 2: '7'}"#)], rows::<6>(&[]));
    assert_eq!(metadata::classes(&graph, None).unwrap(), ["fuse, 10 A", "driver's key", "7"]);
    let given = |names: &[&str]| metadata::classes(&graph, Some(names.iter().map(|&name| name.into()).collect()));
    assert_eq!(given(&["a", "b", "a"]).unwrap(), ["a", "b", "a"]);
    assert!(given(&["a", "b"]).unwrap_err().0.contains("it has 3 classes"));
}

#[test]
fn an_open_input_is_padded_only_to_the_stride() {
    let shape = |metadata: &[_]| {
        let graph = Canned { input: vec![None, Some(3), None, None], ..canned(metadata, rows::<6>(&[])) };
        Letterbox::new(&Image::new(1280, 720), metadata::canvas(&graph).unwrap()).shape()
    };
    assert_eq!(shape(&[("imgsz", "[480, 480]"), ("stride", "32")]), [1, 3, 288, 480]);
    assert_eq!(shape(&[]), [1, 3, 384, 640]);
}

proptest! {
    #[test]
    fn a_patch_of_the_input_maps_back_to_where_it_was(
        [width, height] in [60usize..200, 60..200],
        room_px in [64usize..160, 64..160],
        [x, y] in [0usize..40, 0..40],
    ) {
        let patch = Rect::from([x as f64, y as f64, 20.0, 20.0]);
        let is_on_patch = |column, row| (x..x + 20).contains(&column) && (y..y + 20).contains(&row);
        let image = Image::from_fn(width, height, |column, row| [255 * u8::from(is_on_patch(column, row)), 0, 51]);
        let (letterbox, mut planes) = (Letterbox::new(&image, Canvas { room_px, step_px: room_px }), Vec::new());
        letterbox.fill(&image, &mut planes);
        let [red, _, blue] = [0, 1, 2].map(|plane| &planes[plane * planes.len() / 3..][..planes.len() / 3]);
        prop_assert!(blue.iter().all(|value| [0.2, 114.0 / 255.0].contains(value)));
        let pixel = |index: usize| Rect::from([index % room_px[0], index / room_px[0], 1, 1].map(|side| side as f64));
        let lit = (0..red.len()).filter(|&index| red[index] > 0.5).map(pixel).reduce(|hull, next| hull.hull(&next));
        let back = letterbox.rect_in_image(&lit.unwrap()).unwrap();
        let input_pixel_px = (width as f64 / room_px[0] as f64).max(height as f64 / room_px[1] as f64);
        prop_assert!((back.centre() - patch.centre()).amax() <= 0.6 * input_pixel_px, "{back:?}");
    }

    #[test]
    fn any_numbers_decode_to_sound_detections(numbers in prop::collection::vec(prop::num::f32::ANY, 42)) {
        for layout in [Layout::Columns, Layout::Objectness, Layout::EndToEnd] {
            let shape = if layout == Layout::EndToEnd { [1, 7, 6] } else { [1, 6, 7] };
            for hit in layout.decode(&Output { shape, values: numbers.clone() }, 2).unwrap() {
                prop_assert!(hit.class < 2 && (0.0..=1.0).contains(&hit.score) && hit.rect.area().is_finite());
            }
        }
    }
}
