use partsight::formats::{Error, labels_as_coco, read_labels, read_layout, write_labels, write_layout};
use partsight::geometry::Point;
use partsight::machine::{Layout, LayoutPart};
use partsight::teach::LabelledImage;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Scratch, assert_refused, in_repository};

const CLEAN: &str = "id,class,x_mm,y_mm,z_mm\n-Q12,breaker,-153.5,0,1610\n007,lamp,20,-18.25,1500\nÜ1,lamp,45,0,1500\n";

fn layout(text: impl AsRef<[u8]>) -> Result<Layout, Error> {
    read_layout(&Scratch::new().file("layout.csv", text))
}

#[test]
fn a_layout_keeps_its_tags_and_comes_in_metres() {
    let layout = read_layout(&in_repository("tests/data/layout.csv")).unwrap();
    assert_eq!(Vec::from_iter(layout.parts.iter().map(|part| &part.id)), ["-Q12", "007", "Ü1"]);
    assert!(layout.in_metres && (layout.parts[0].position - Point::new(-0.1535, 0.0, 1.61)).norm() < 1e-12);
}

#[test]
fn the_suffix_gives_the_unit() {
    for (suffix, x, in_metres) in [("_m", 20.0, true), (" (cm)", 0.2, true), (" [IN]", 0.508, true), ("", 20.0, false)]
    {
        let layout = layout(CLEAN.replace("_mm", suffix)).unwrap();
        assert!((layout.parts[1].position.x - x).abs() < 1e-12 && layout.in_metres == in_metres);
    }
}

#[test]
fn a_layout_reads_the_same_however_it_was_saved() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let reversed = |line: &str| Vec::from_iter(line.rsplit(',')).join(",") + ",remark\n";
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("sep=;\nCabinet 4, \"door;;;\n;;;;\n{german};;;;\n"),
        german.replace("1610", "1.610,0").replace("1500", "1\u{a0}500"),
        CLEAN.replace("1610", "\"1,610\"").replace("-153", "−153"),
        CLEAN.replace("id,class,x_mm", "Tag,TYPE,X (mm)").replace(',', " , "),
        CLEAN.replace('\n', "\n\n# checked\n").replace(',', "   "),
        CLEAN.replace("Ü1,lamp", "U\u{308}1,Lamp"),
        CLEAN.lines().map(reversed).collect(),
    ];
    let unicode_text =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in variants.map(String::into_bytes).into_iter().chain([unicode_text]) {
        assert_eq!(layout(&bytes).unwrap(), layout(CLEAN).unwrap(), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn what_is_unclear_in_a_layout_is_refused_with_its_line() {
    let with = |old, new| layout(CLEAN.replacen(old, new, 1));
    assert_refused(with("Ü1", "\n\n007"), &["layout.csv: line 6", "`007` is already on line 3"]);
    assert_refused(with("y_mm", "y"), &["line 1", "unit of `y`"]);
    assert_refused(with("x_mm", "x_px"), &["line 1", "`x_px`"]);
    assert_refused(with("z_mm", "height"), &["line 1", "no `z` column"]);
    assert_refused(with("-18.25", "-18,25"), &["line 3", "6 cells"]);
    assert_refused(with("-18.25", "NaN"), &["line 3", "`NaN`"]);
    assert_refused(with("-Q12", "#NAME?"), &["line 2", "formula"]);
    assert_refused(with("-Q12", ""), &["line 2", "id is empty"]);
    assert_refused(layout("id;class;x;y;z\nQ1;a;1.610;0;0"), &["line 2", "`1.610` is ambiguous"]);
    assert_refused(layout(b"id,class,x,y,z\n\xdc1,a,0,0,0"), &["line 2", "UTF-8"]);
    assert_refused(layout(""), &["no header"]);
    let rows = String::from_iter((0..10_000).map(|n| format!("P{n},a,0,0,0\n")));
    assert_refused(layout(CLEAN.to_owned() + &rows), &["at most 10000 parts"]);
}

proptest! {
    // Each written file is synced to the disk.
    #![proptest_config(ProptestConfig { cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn any_layout_is_read_back_and_holds_no_formula(
        names in prop::collection::btree_set("[-=+@'#a-zÜ0-9]( ?[-,;|'\"a-z]){0,4}", 1..6),
        position in prop::array::uniform3(-9_000_000..9_000_000),
    ) {
        let position = Point::from(position.map(|thousandths| f64::from(thousandths) / 1000.0));
        let parts = names.into_iter().map(|id| LayoutPart { class: id.clone(), id, position }).collect();
        let (scratch, sketch) = (Scratch::new(), Layout { parts, in_metres: false });
        write_layout(&scratch.path("a.csv"), &sketch).unwrap();
        prop_assert_eq!(read_layout(&scratch.path("a.csv")).unwrap(), sketch);
        let text = std::fs::read_to_string(scratch.path("a.csv")).unwrap();
        prop_assert!(text.lines().all(|line| !line.trim_start_matches('"').starts_with(['=', '+', '-', '@'])));
    }

    #[test]
    fn any_rows_give_finite_positions_or_a_line(rows in "([-0-9.,;\"'eE\r\n\t #Ü−]{0,7},){0,12}") {
        match layout(format!("{CLEAN}{rows}")) {
            Ok(layout) => prop_assert!(layout.parts.iter().all(|part| part.position.coords.norm().is_finite())),
            Err(error) => prop_assert!(error.to_string().contains("layout.csv: line ")),
        }
    }
}

fn labels(annotations: &[Value]) -> Result<Vec<LabelledImage>, Error> {
    let annotation = |changes: &Value| {
        let mut annotation = json!({"image_id": 7, "category_id": 1, "bbox": [10, "20", 30.5, 40]});
        annotation.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        annotation
    };
    let coco = json!({
        "images": [{"id": 6, "file_name": "unlabelled.jpg"}, {"id": 7, "file_name": "rgb\\7.jpg", "width": 96, "height": 64}],
        "categories": [{"id": 1, "name": "breaker"}],
        "annotations": Vec::from_iter(annotations.iter().map(annotation)),
    });
    read_labels(&Scratch::new().file("labels.json", coco.to_string()))
}

fn named(part: Value) -> Value {
    json!({"attributes": {"part": part}})
}

#[test]
fn a_part_may_be_text_a_number_empty_or_absent() {
    let parts = [json!("007"), json!(17), json!(10.0), json!(" "), json!(null)].map(named);
    let images = labels(&[&parts[..], &[json!({})]].concat()).unwrap();
    assert_eq!((images.len(), images[0].name.as_str(), images[0].size_px), (1, "rgb/7.jpg", Some([96, 64])));
    let parts = Vec::from_iter(images[0].labels.iter().map(|label| label.part.as_deref()));
    assert_eq!(parts, [Some("007"), Some("17"), Some("10"), None, None, None]);

    let scratch = Scratch::new();
    write_labels(&scratch.path("a.json"), &images).unwrap();
    assert_eq!(read_labels(&scratch.path("a.json")).unwrap(), images);
}

#[test]
fn written_labels_have_the_fields_that_cvat_insists_on() {
    let coco: Value = serde_json::from_slice(&labels_as_coco(&labels(&[json!({})]).unwrap())).unwrap();
    assert!(
        coco["annotations"][0]["segmentation"].is_array() && coco["licenses"].is_array() && coco["info"].is_object()
    );
}

#[test]
fn an_image_is_known_under_the_name_that_a_labelling_tool_gave_it() {
    let is_for =
        |name: &str| LabelledImage { name: name.into(), size_px: None, labels: Vec::new() }.is_for("rgb/10.25.png");
    assert!(["images/10.25.jpg", "upload/3f2a9c01-10.25.png", "10-25_png.rf.0123abcd.jpg"].into_iter().all(is_for));
    assert!(!["110.25.png", "cabinet1-10.25.png", "102-5_png.rf.0123abcd.jpg"].into_iter().any(is_for));
}

#[test]
fn a_turned_box_becomes_the_upright_one_round_it() {
    let rect = labels(&[json!({"attributes": {"rotation": 90}})]).unwrap()[0].labels[0].rect;
    assert!(rect.overlap(&[5.25, 24.75, 40.0, 30.5].into()) > 0.999);
}

#[test]
fn faulty_labels_are_refused_with_their_place() {
    assert_refused(labels(&[named(json!("Q1")), named(json!("Q1"))]), &["number 2", "rgb/7.jpg", "named `Q1`"]);
    assert_refused(labels(&[json!({"image_id": 9})]), &["number 1", "`images`", "`9`"]);
    assert_refused(labels(&[json!({"bbox": [0.1, 0.2, 0.3, 0.1]})]), &["in pixels"]);
    assert_refused(labels(&[]), &["no boxes"]);
    assert_refused(read_labels(&Scratch::new().file("a.json", "{\n\"shapes\": []}")), &["line 2", "COCO"]);
}
