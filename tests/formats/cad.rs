//! Layouts from other programs: mapped tables, pick-and-place files and glTF.

use std::path::Path;

use partsight::formats::{
    BoardSide, Error, LayoutColumns, LayoutOptions, LayoutUnit, parse_layout, preview_layout, read_layout,
};
use partsight::geometry::Point;
use partsight::machine::Layout;
use serde_json::{Value, json};

use crate::{Scratch, assert_refused};

const KICAD: &str = "### Footprint positions - created on 2026-03-02 ###\n## Unit = inches, Angle = deg.\n## Side : All\n\
    # Ref     Val       Package     PosX       PosY       Rot  Side\n\
    C1        0,1uF     C_0603    1.0000    -2.0000   90.0000  top\n\
    R7        10k       R_0603    0.5000    -1.0000    0.0000  bottom\n## End\n";

fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Layout, Error> {
    parse_layout(Path::new(name), bytes.as_ref(), &LayoutOptions::default())
}

#[track_caller]
fn assert_parts(layout: Result<Layout, Error>, expected: &[(&str, &str, [f64; 3])]) {
    let layout = layout.unwrap();
    assert!(layout.in_metres && layout.parts.len() == expected.len(), "{layout:?}");
    for (part, &(id, class, position_mm)) in layout.parts.iter().zip(expected) {
        assert_eq!((part.id.as_str(), part.class.as_str()), (id, class));
        assert!((part.position * 1000.0 - Point::from(position_mm)).norm() < 1e-3, "{part:?}");
    }
}

#[test]
fn each_tool_s_pick_and_place_file_gives_the_same_board() {
    let altium = "Altium Designer Pick and Place Locations\r\nC:\\a, b\\c.csv\r\n\r\nUnits used: mil\r\n\r\n";
    let altium_csv = format!(
        "{altium}\"Designator\",\"Comment\",\"Layer\",\"Footprint\",\"Center-X(mil)\",\"Center-Y(mil)\",\"Rotation\",\"Description\"\r\n\
         \"C1\",\"1uF\",\"TopLayer\",\"C_0603\",\"1000.000\",\"-2000.000\",\"90\",\"0.06\" wide, grey\"\r\n"
    );
    let altium_text = format!(
        "{altium}Designator Comment Layer    Footprint Center-X(mil) Center-Y(mil) Rotation Description\r\n\
         C1         \"\"      TopLayer C_0603    1000.000      -2000.000     90       \"CAP 1uF, X7R\"\r\n"
    );
    let protel = "Designator Footprint  Mid X   Mid Y    Ref X   Ref Y    Pad X   Pad Y TB Rotation Comment\n\n\
        C1 C_0603 25.4mm -50.8mm 25mm -50mm 24mm -50mm T 90.00 1 uF\n";
    for (name, text) in [
        ("a.pos", KICAD),
        ("a.csv", &altium_csv),
        ("a.txt", &altium_text),
        ("a.txt", protel),
        ("cpl.csv", "Designator,Footprint,Mid X,Mid Y,Layer,Rotation\nC1,C_0603,25.400mm,-2000mil,Top,90\n"),
        ("a.mnt", "C1 25.40 -50.80  90  C_0603\n"),
        ("a.MNT", "C1 25.40 -50.80  90 1 uF C_0603\n"),
        ("PnP_a_front.txt", "C1\t25.40\t-50.80\t90.00\t\tC_0603\n"),
    ] {
        assert_parts(parse(name, text), &[("C1", "C_0603", [25.4, 0.0, -50.8])]);
    }
    // Altium writes Windows-1252, which matters only in a cell that is used.
    let (before, after) = altium_csv.split_once("uF").unwrap();
    assert_eq!(parse("a.csv", [before.as_bytes(), b"\xb5F", after.as_bytes()].concat()).unwrap().parts.len(), 1);
}

#[test]
fn a_board_with_no_stated_unit_is_a_sketch() {
    let kicad =
        parse("a-pos.csv", "Ref,Val,Package,PosX,PosY,Rot,Side\n\"C1\",\"1u\",\"C_0603\",25.400000,-5.0,90,top\n");
    let jlcpcb = parse("cpl.csv", "Designator,Mid X,Mid Y,Layer,Rotation\nC1,25.4,-5,T,90\n");
    for (layout, class) in [(kicad.unwrap(), "C_0603"), (jlcpcb.unwrap(), "C")] {
        let part = &layout.parts[0];
        assert_eq!((layout.in_metres, part.class.as_str(), part.position), (false, class, Point::new(25.4, 0.0, -5.0)));
    }
    assert_refused(parse("a.csv", "Designator,Mid X,Mid Y,Layer\nC1,1mm,2mm,T\nC2,3,4,T"), &["line 3", "unit of `3`"]);
    assert_refused(parse("a.csv", "Designator,Mid X,Mid Y,Layer\nC1,1px,2px,T"), &["line 2", "unit of `1px`"]);
}

#[test]
fn the_bottom_of_a_board_is_seen_from_below() {
    let (name, expected) = (Path::new("a.pos"), [("R7", "R_0603", [-12.7, 0.0, -25.4])]);
    let preview = preview_layout(name, KICAD.as_bytes()).unwrap().unwrap();
    assert!(preview.has_sides && preview.guess.unit == Some(LayoutUnit::In) && preview.headings[0] == "Ref");
    let bottom = LayoutOptions { side: Some(BoardSide::Bottom), ..preview.guess };
    assert_parts(parse_layout(name, KICAD.as_bytes(), &bottom), &expected);
    assert_parts(parse("a.mnb", "R7 12.70 -25.40   0 10k R_0603\n"), &expected);
    assert_refused(parse("a.pos", KICAD.replace("10k", "10 k")), &["line 6", "side is `0.0000`"]);
}

#[test]
fn unknown_headings_are_shown_and_read_as_mapped() {
    let rows = "-Q1;Schalter;12,5;1.610,0\n007;Lampe;30;1.500,0\n";
    for (top, heading) in [("Schrank 4 von 12\n\nBMK;Art;Breite;Höhe\n", "Höhe"), ("", "Column 4")] {
        let (name, text) = (Path::new("a.csv"), format!("{top}{rows}"));
        let preview = preview_layout(name, text.as_bytes()).unwrap().unwrap();
        assert_eq!(
            (preview.headings[3].as_str(), preview.rows.len(), preview.rows[1][0].as_str()),
            (heading, 2, "007")
        );
        assert_refused(parse("a.csv", &text), &["no `id` column"]);

        let read = |columns| {
            let options = LayoutOptions { columns: Some(columns), unit: Some(LayoutUnit::Mm), side: None };
            parse_layout(name, text.as_bytes(), &options)
        };
        let columns = LayoutColumns { id: Some(0), class: Some(1), x: Some(2), y: None, z: Some(3) };
        assert_parts(read(columns), &[("-Q1", "Schalter", [12.5, 0.0, 1610.0]), ("007", "Lampe", [30.0, 0.0, 1500.0])]);
        assert_refused(read(LayoutColumns { z: None, ..columns }), &["two or three axes"]);
        assert_refused(read(LayoutColumns { z: Some(2), ..columns }), &["chosen twice"]);
        assert_refused(read(LayoutColumns { z: Some(9), ..columns }), &["only 4 columns"]);
    }
    assert_refused(parse("a.xlsx", b"PK\x03\x04\0\0"), &["save the sheet as CSV"]);
}

/// Mesh 0 is a box of 20 mm whose centre is 100 mm along x. Mesh 1 is the same, quantised, at the origin.
fn gltf(nodes: Value) -> String {
    let mesh = |name, accessor| json!({"name": name, "primitives": [{"attributes": {"POSITION": accessor}}]});
    let accessors = json!([
        {"min": [0.09, -0.01, -0.01], "max": [0.11, 0.01, 0.01], "componentType": 5126},
        {"min": [-327, -327, -327], "max": [327, 327, 327], "componentType": 5122, "normalized": true},
    ]);
    json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes, "accessors": accessors,
        "meshes": [mesh("breaker", 0), mesh("lever", 1)], "buffers": [{"uri": "absent.bin", "byteLength": 4}],
    })
    .to_string()
}

fn glb(json: &str, binary: &[u8]) -> Vec<u8> {
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let header = [*b"glTF", length(2), length(20 + json.len() + binary.len()), length(json.len()), *b"JSON"];
    [header.as_flattened(), json.as_bytes(), binary].concat()
}

#[test]
fn gltf_nodes_are_placed_through_their_parents_and_meshes() {
    let quarter_turn_about_z = [0.0, 0.0, 0.5f64.sqrt(), 0.5f64.sqrt()];
    let scene = gltf(json!([
        {"name": "Cabinet", "translation": [0, 1, 0], "children": [1, 4, 5]},
        {"matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0.05, 1], "children": [2, 3]},
        {"name": "Q1", "mesh": 0},
        {"name": "Q2", "mesh": 0, "translation": [0.5, 0, 0], "rotation": quarter_turn_about_z, "scale": [2, 1, 1]},
        {"name": "-H1", "translation": [0.2, 0, 0]},
        {"name": "Camera", "camera": 0},
        {"name": "in no scene"},
    ]));
    let expected = [
        ("Q1", "breaker", [100.0, -50.0, 1000.0]),
        ("Q2", "breaker", [500.0, -50.0, 1200.0]),
        ("-H1", "H", [200.0, 0.0, 1000.0]),
    ];
    assert_parts(parse("a.gltf", &scene), &expected);
    assert_parts(read_layout(&Scratch::new().file("a.glb", glb(&scene, &[0; 64]))), &expected);
    assert_eq!(preview_layout(Path::new("a.gltf"), scene.as_bytes()).unwrap(), None);
}

#[test]
fn a_part_s_pieces_are_no_parts() {
    let scene = gltf(json!([
        {"name": "Rail", "children": [1, 2, 7]},
        {"name": "Q1", "children": [3, 4]},
        {"name": "Q2", "children": [5, 6], "translation": [0.018, 0, 0]},
        {"name": "body", "mesh": 0}, {"name": "lever", "mesh": 0},
        {"name": "body.001", "mesh": 0}, {"name": "lever.001", "mesh": 0},
        {"name": "S1", "children": [8]}, {"name": "switch", "mesh": 1, "translation": [0, 0.3, 0]},
    ]));
    let expected =
        [("Q1", "breaker", [100.0, 0.0, 0.0]), ("Q2", "breaker", [118.0, 0.0, 0.0]), ("S1", "S", [0.0, 0.0, 300.0])];
    assert_parts(parse("a.gltf", scene), &expected);
}

#[test]
fn faulty_gltf_is_refused_with_its_node() {
    let with = |nodes| parse("a.gltf", gltf(nodes));
    assert_refused(with(json!([{"children": [1, 2]}, {"name": "Q1"}, {"name": "Q1"}])), &["node 2", "that of node 1"]);
    assert_refused(with(json!([{"children": [1]}, {"children": [0]}])), &["node 0", "own ancestor"]);
    assert_refused(with(json!([{"children": [5]}])), &["node 5 is missing"]);
    assert_refused(with(json!([{"name": "Q1", "mesh": 2}])), &["`Q1`", "mesh is missing"]);
    assert_refused(with(json!([{"name": "Q1", "mesh": 0, "scale": [1e308, 1e308, 1]}])), &["beyond any drawing"]);
    assert_refused(with(json!([{"mesh": 0}])), &["no named nodes"]);
    assert_refused(with((1..100).map(|child| json!({"children": [child]})).collect()), &["64 levels"]);
    assert_refused(parse("a.glb", &glb(&gltf(json!([])), &[])[..40]), &["cut off"]);
    assert_refused(parse("a.gltf", r#"{"asset": {"version": "1.0"}}"#), &["glTF 2.0"]);
}
