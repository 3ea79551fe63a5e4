//! Labels and layouts with the mistakes that people make.

use partsight::Pack;
use partsight::machine::{Layout, Part};
use partsight::pack::PackError;
use partsight::sim::{Simulation, Unit, Walk};
use partsight::teach::{LabelledImage, Material, Note, Settings, TeachError, WalkRound, teach};
use proptest::prelude::{any, prop_assert, proptest};

use crate::{LAYOUT, PACK, rig, walk_round};

/// Teaches the geometry, with next to no training of the detector.
fn lesson(layout: Option<&Layout>, spoil: impl FnOnce(&mut [LabelledImage])) -> Result<(Pack, Vec<Note>), TeachError> {
    let mut walk = walk_round();
    let mut labels = walk.labels(3);
    spoil(&mut labels);
    let settings = Settings { effort: 0.01, ..Settings::default() };
    teach(Material::of(&mut walk, &labels, layout), settings, &mut |_| {}).map(|(pack, report)| (pack, report.notes))
}

fn part<'a>(pack: &'a Pack, id: &str) -> Option<&'a Part> {
    pack.model.parts.iter().find(|part| part.id.as_deref() == Some(id))
}

/// Asserts that `pack` has `a` and `b` as far apart as they truly are.
fn assert_spacing(pack: &Pack, a: &str, b: &str) {
    let drawn = |id| LAYOUT.parts.iter().find(|part| part.id == id).unwrap().position;
    let taught_m = (part(pack, a).unwrap().shape.centre - part(pack, b).unwrap().shape.centre).norm();
    assert!((taught_m - (drawn(a) - drawn(b)).norm()).abs() < 0.005, "{a} to {b}: {taught_m} m");
}

fn rename(image: &mut LabelledImage, names: [&str; 2]) {
    for label in &mut image.labels {
        let position = names.iter().position(|name| label.part.as_deref() == Some(name));
        label.part = position.map(|position| names[1 - position].to_owned()).or(label.part.take());
    }
}

#[test]
fn a_sketch_and_the_labels_fill_each_others_gaps() {
    let mut sketch = Layout { in_metres: false, ..LAYOUT.clone() };
    sketch.parts.retain(|part| part.id != "Q3");
    sketch
        .parts
        .iter_mut()
        .for_each(|part| (part.position.x, part.position.z) = (part.position.x * 41.0, part.position.z * 39.5));
    let unbox = |images: &mut [LabelledImage]| {
        images.iter_mut().for_each(|image| image.labels.retain(|label| label.part.as_deref() != Some("Q17")))
    };
    let (pack, notes) = lesson(Some(&sketch), unbox).unwrap();
    assert_eq!(notes, [Note::NotInLayout("Q3".into())]);
    assert_spacing(&pack, "Q3", "Q17");
}

#[test]
fn without_a_layout_one_box_on_a_neighbour_is_outvoted() {
    let (pack, notes) = lesson(None, |images| rename(&mut images[1], ["Q16", "Q17"])).unwrap();
    assert!(notes.len() == 2 && notes.iter().all(|note| matches!(note, Note::StrayBox { .. })), "{notes:?}");
    assert_spacing(&pack, "Q16", "Q17");
    assert_spacing(&pack, "Q1", "Q17");
}

#[test]
fn parts_that_labels_and_layout_disagree_on_get_no_name() {
    let (pack, notes) =
        lesson(Some(&LAYOUT), |images| images.iter_mut().for_each(|image| rename(image, ["Q16", "Q17"]))).unwrap();
    assert!(notes.len() == 2 && notes.iter().all(|note| matches!(note, Note::AtAnotherPart { .. })), "{notes:?}");
    assert!(part(&pack, "Q16").is_none() && part(&pack, "Q17").is_none() && part(&pack, "Q18").is_some());
}

#[test]
fn a_row_miscounted_by_one_gets_no_names_from_its_boxes() {
    let miscount = |images: &mut [LabelledImage]| {
        for image in images {
            image.labels.retain(|label| {
                label.class != "breaker" || ["Q6", "Q8", "Q10"].map(Some).contains(&label.part.as_deref())
            });
            [["Q6", "Q7"], ["Q8", "Q9"], ["Q10", "Q11"]].into_iter().for_each(|names| rename(image, names));
        }
    };
    let (pack, notes) = lesson(Some(&LAYOUT), miscount).unwrap();
    assert!(notes.contains(&Note::AtAnotherPart { part: "Q7".into(), drawn_there: "Q6".into() }), "{notes:?}");
    assert!(part(&pack, "Q7").is_none());
    assert_spacing(&pack, "Q17", "S2");
}

#[test]
fn names_all_miscounted_alike_are_refused_where_nameless_boxes_show_it() {
    let miscount = |images: &mut [LabelledImage]| {
        for label in images.iter_mut().flat_map(|image| &mut image.labels) {
            let swaps = [("Q2", "Q3"), ("Q8", "Q9"), ("Q15", "Q16"), ("Q25", "Q26")];
            label.part = swaps.iter().find(|(truly, _)| label.part.as_deref() == Some(truly)).map(|swap| swap.1.into());
        }
    };
    let error = lesson(Some(&LAYOUT), miscount).unwrap_err();
    assert!(matches!(error, TeachError::Miscounted { .. }), "{error}");
}

#[test]
fn neither_a_stale_drawing_nor_a_swap_across_classes_moves_a_name() {
    let mut stale = LAYOUT.clone();
    stale.parts.retain(|part| part.id != "Q11");
    stale.parts.iter_mut().filter(|part| part.id == "Q10").for_each(|part| part.id = "Q11".into());
    let (pack, notes) =
        lesson(Some(&stale), |images| images.iter_mut().for_each(|image| rename(image, ["S2", "S3"]))).unwrap();
    assert!(["Q10", "Q11", "S2", "S3"].iter().all(|id| part(&pack, id).is_none()), "{notes:?}");
    assert_eq!(pack.model.parts.len(), LAYOUT.parts.len());
}

#[test]
fn labels_of_a_resized_copy_are_refused() {
    let error =
        lesson(None, |images| images.iter_mut().for_each(|image| image.size_px = Some([320, 240]))).unwrap_err();
    assert!(error.to_string().contains("labelled at 320×240, but is 640×480"), "{error}");
}

#[test]
fn a_pack_survives_its_bytes_and_a_later_version_is_refused_by_name() {
    let mut bytes = PACK.to_bytes();
    assert_eq!(Pack::from_bytes(&bytes).as_ref(), Ok(&*PACK));
    bytes[8] = 99;
    assert_eq!(Pack::from_bytes(&bytes), Err(PackError::Version(99)));
}

proptest! {
    #[test]
    fn a_cut_or_changed_pack_is_refused(place in any::<proptest::sample::Index>(), flip in 1..=255u8) {
        let mut bytes = PACK.to_bytes();
        let place = place.index(bytes.len());
        prop_assert!(Pack::from_bytes(&bytes[..place]).is_err());
        bytes[place] ^= flip;
        prop_assert!(Pack::from_bytes(&bytes).is_err());
    }
}

/// A second unit, walked round with only the `kept` parts boxed.
fn second_walk(kept: &[&str]) -> (Simulation, Vec<LabelledImage>) {
    let walk = Simulation::new(Unit::new(&LAYOUT, 2), Walk::round(&LAYOUT, 3.0), rig());
    let mut labels = walk.labels(3);
    labels.iter_mut().for_each(|image| image.labels.retain(|label| kept.contains(&label.part.as_deref().unwrap())));
    (walk, labels)
}

#[test]
fn a_labelled_further_walk_adds_its_new_part_and_takes_the_name_from_one_that_it_disputes() {
    let mut first = walk_round();
    let mut labels = first.labels(3);
    labels.iter_mut().for_each(|image| image.labels.retain(|label| label.part.as_deref() != Some("Q17")));
    let (mut second, mut more) = second_walk(&["Q1", "Q3", "Q5", "Q10", "Q17", "Q21", "Q25", "Q30", "S2"]);
    more.iter_mut().for_each(|image| rename(image, ["Q5", "Q6"]));
    let mut material = Material::of(&mut first, &labels, None);
    material.walks.push(WalkRound { source: &mut second, labels: &more });
    let (pack, report) = teach(material, Settings { effort: 0.01, ..Settings::default() }, &mut |_| {}).unwrap();
    assert_spacing(&pack, "Q17", "Q16");
    assert!(part(&pack, "Q5").is_none() && part(&pack, "Q4").is_some(), "{report}");
    assert_eq!(pack.model.parts.len(), LAYOUT.parts.len(), "{report}");
}

#[test]
fn a_further_walk_needs_no_labels_but_must_show_the_machine() {
    let teach_with = |further: &mut Simulation, effort| {
        let mut first = walk_round();
        let labels = first.labels(3);
        let mut material = Material::of(&mut first, &labels, Some(&LAYOUT));
        material.walks.push(WalkRound { source: further, labels: &[] });
        teach(material, Settings { effort, ..Settings::default() }, &mut |_| {})
    };
    let (pack, report) = teach_with(&mut second_walk(&[]).0, 0.2).unwrap();
    let breakers = report.classes.iter().find(|class| class.name == "breaker").unwrap();
    assert!(report.notes.is_empty() && breakers.examples > 30 * 80, "{report}");
    assert!(pack.model.parts.iter().map(|part| &part.id).eq(PACK.model.parts.iter().map(|part| &part.id)));

    let mut wall = Simulation::new(Unit::blank_wall(), Walk::round(&LAYOUT, 0.5), rig());
    let error = teach_with(&mut wall, 0.01).unwrap_err().to_string();
    assert!(error.starts_with("walk-round 2: the machine was not recognised"), "{error}");
}
