//! Labelling the simulated switchboard as a person would: a few boxes, a few strokes, and some mistakes.

use std::sync::LazyLock;

use partsight::Frame;
use partsight::geometry::Pixel;
use partsight::image::Rect;
use partsight::machine::Layout;
use partsight::sensor::Source;
use partsight::sim::{Rig, Simulation, TruePart, Unit, Walk, demo_layout};
use partsight::teach::labelling::{Advice, LabelError, Labelling, Lack, Part, PartKey, Problem, Survey, Surveyor};
use partsight::teach::{Material, Note, Settings, teach};

static LAYOUT: LazyLock<Layout> = LazyLock::new(demo_layout);
static DESK: LazyLock<Desk> = LazyLock::new(|| Desk::new(Rig { rate_hz: 15.0, ..Rig::default() }));
/// Every part boxed and accepted, and none named.
static BOXED: LazyLock<Labelling> = LazyLock::new(|| {
    let (labelling, boxes, deletions) = DESK.box_everything();
    assert!(boxes <= 10 && deletions <= 4, "{boxes} boxes and {deletions} deletions");
    labelling
});

/// A surveyed walk-round, and the frame that is labelled.
struct Desk {
    walk: Simulation,
    survey: Survey,
    advice: Vec<Advice>,
    frame: usize,
}

fn scan(walk: &Simulation, spoil: impl Fn(usize, &mut Frame)) -> (Survey, Vec<Advice>) {
    let (mut source, mut frame, mut advice) = (walk.clone(), Frame::default(), Vec::new());
    let mut surveyor = Surveyor::new(walk.camera(), Settings::default());
    while source.read(&mut frame).unwrap() {
        spoil(advice.len(), &mut frame);
        advice.push(surveyor.feed(&frame, source.frame_name().unwrap()));
    }
    (surveyor.finish(), advice)
}

impl Desk {
    fn new(rig: Rig) -> Self {
        let walk = Simulation::new(Unit::new(&LAYOUT, 1), Walk::round(&LAYOUT, 4.0), rig);
        let (survey, advice) = scan(&walk, |_, _| {});
        let shows_all = |frame: &usize| walk.truth(*frame).clear_parts().count() == LAYOUT.parts.len();
        let frame = survey.suggested().iter().copied().find(shows_all).expect("an overview is suggested");
        Self { walk, survey, advice, frame }
    }

    fn picture(&self, frame: usize) -> Frame {
        let mut picture = Frame::default();
        self.walk.clone().render(frame, &mut picture);
        picture
    }

    fn true_part(&self, frame: usize, id: &str) -> TruePart {
        self.walk.truth(frame).parts.into_iter().find(|part| part.id == id).unwrap()
    }

    fn draw(&self, labelling: &mut Labelling, id: &str) -> PartKey {
        let part = self.true_part(self.frame, id);
        labelling.draw(&self.survey, self.frame, &self.picture(self.frame), part.rect, &part.class).unwrap()
    }

    fn box_of(&self, labelling: &Labelling, frame: usize, key: PartKey) -> Option<Rect> {
        labelling.boxes_in(&self.survey, frame).iter().find(|known| known.key == key).map(|known| known.rect)
    }

    /// The tag of the true part that `part` is on.
    fn identify(&self, labelling: &Labelling, part: &Part) -> Option<String> {
        let rect = self.box_of(labelling, self.frame, part.key)?;
        let mut parts = self.walk.truth(self.frame).parts.into_iter();
        parts.find(|true_part| true_part.class == part.class && true_part.rect.overlap(&rect) > 0.5).map(|part| part.id)
    }

    fn key_of(&self, labelling: &Labelling, id: &str) -> Option<PartKey> {
        let is_it = |part: &&Part| self.identify(labelling, part).as_deref() == Some(id);
        labelling.parts().iter().find(is_it).map(|part| part.key)
    }

    fn stroke(&self, labelling: &mut Labelling, ends: [&str; 2], names: &str) -> Result<Vec<PartKey>, LabelError> {
        let stroke: [Pixel; 2] = ends.map(|id| self.true_part(self.frame, id).rect.centre());
        labelling.name_row(&self.survey, self.frame, &stroke, names, None)
    }

    /// Boxes each part that isn't proposed by then, deletes the wrong proposals, and counts both.
    fn box_everything(&self) -> (Labelling, usize, usize) {
        let (mut labelling, mut boxes) = (Labelling::default(), 0);
        for row in &LAYOUT.parts {
            if self.key_of(&labelling, &row.id).is_none() {
                self.draw(&mut labelling, &row.id);
                labelling.offer(labelling.look_alikes(&self.survey, &row.class));
                boxes += 1;
            }
        }
        let wrong = labelling.parts().iter().filter(|part| self.identify(&labelling, part).is_none());
        let wrong: Vec<_> = wrong.map(|part| part.key).collect();
        wrong.iter().for_each(|&key| labelling.delete(key).unwrap());
        LAYOUT.parts.iter().for_each(|row| _ = labelling.accept_class(&row.class));
        (labelling, boxes, wrong.len())
    }

    /// How far the part's box is from the true one, at worst over the walk, in widths of the box.
    fn worst_miss(&self, labelling: &Labelling, key: PartKey, id: &str) -> f64 {
        let miss = |frame: usize| {
            let part = self.walk.truth(frame).parts.into_iter().find(|part| part.id == id && part.clear)?;
            self.survey.world_from_camera(frame)?;
            Some((self.box_of(labelling, frame, key).unwrap().centre() - part.rect.centre()).norm() / part.rect.width)
        };
        (0..self.survey.frame_count()).step_by(3).filter_map(miss).reduce(f64::max).unwrap()
    }
}

/// [`BOXED`], with each of `names` given to the part that truly is the first of its pair.
fn named(names: &[(&str, &str)]) -> Labelling {
    let mut labelling = BOXED.clone();
    for (id, name) in names {
        labelling.name(DESK.key_of(&labelling, id).unwrap(), name).unwrap();
    }
    labelling
}

fn assert_names_are_true(labelling: &Labelling) {
    for part in labelling.parts() {
        if let Some(name) = part.name.as_ref().or(part.proposed_name.as_ref()) {
            assert_eq!(DESK.identify(labelling, part).as_ref(), Some(name));
        }
    }
}

const CORNERS: [(&str, &str); 3] = [("Q1", "Q1"), ("Q21", "Q21"), ("S0", "S0")];

#[test]
fn a_few_boxes_and_strokes_teach_every_part_at_its_place() {
    let mut labelling = named(&[("S0", "S0")]);
    let rows = [
        (["Q1", "Q11"], "Q1…Q11"),
        (["Q20", "Q12"], "Q20-Q12"),
        (["Q21", "Q30"], "Q21..30"),
        (["H1", "S1"], "H1…H3, S1"),
        (["P1", "P1"], "P1"),
        (["S2", "S3"], "S2, S3"),
        (["S4", "S5"], "S4, S5"),
    ];
    rows.into_iter().for_each(|(ends, names)| _ = DESK.stroke(&mut labelling, ends, names).unwrap());
    assert_names_are_true(&labelling);
    let (labels, settings) = (labelling.export(&DESK.survey), Settings { effort: 0.01, ..Settings::default() });
    assert!(labels.len() <= 8, "{} frames", labels.len());
    let (pack, report) = teach(Material::of(&mut DESK.walk.clone(), &labels, None), settings, &mut |_| {}).unwrap();
    assert_eq!(report.notes, []);
    let taught = |id: &str| pack.model.parts.iter().find(|part| part.id.as_deref() == Some(id)).unwrap().shape.centre;
    for pair in LAYOUT.parts.windows(2) {
        let drawn_m = (pair[0].position - pair[1].position).norm();
        assert!(((taught(&pair[0].id) - taught(&pair[1].id)).norm() - drawn_m).abs() < 0.006, "{}", pair[1].id);
    }
}

#[test]
fn a_box_stays_on_its_part_in_every_frame_with_or_without_depth() {
    for desk in [&*DESK, &Desk::new(Rig { depth: false, ..Rig::default() })] {
        let mut labelling = Labelling::default();
        for id in ["Q7", "Q24", "P1", "S4"] {
            let key = desk.draw(&mut labelling, id);
            let miss = desk.worst_miss(&labelling, key, id);
            assert!(miss < 0.3, "{id} is {miss} widths off, with depth: {}", desk.survey.in_metres());
        }
        labelling.offer(labelling.look_alikes(&desk.survey, "breaker"));
        let found = (1..=30).filter(|number| desk.key_of(&labelling, &format!("Q{number}")).is_some()).count();
        assert!(found >= 27, "{found} breakers, with depth: {}", desk.survey.in_metres());
    }
}

#[test]
fn correcting_a_sloppy_box_also_corrects_its_look_alikes() {
    let (mut labelling, picture) = (Labelling::default(), DESK.picture(DESK.frame));
    let rect = DESK.true_part(DESK.frame, "Q7").rect;
    let sloppy = Rect { y: rect.y + 0.25 * rect.height, ..rect };
    let key = labelling.draw(&DESK.survey, DESK.frame, &picture, sloppy, "breaker").unwrap();
    labelling.offer(labelling.look_alikes(&DESK.survey, "breaker"));
    let other = DESK.key_of(&labelling, "Q8").unwrap();
    let before = DESK.worst_miss(&labelling, other, "Q8");
    assert_eq!(labelling.draw(&DESK.survey, DESK.frame, &picture, rect, " Breaker").unwrap(), key);
    assert!(DESK.worst_miss(&labelling, other, "Q8") < 0.6 * before);

    let apart = |frame: &usize| {
        let eye = |frame: usize| DESK.walk.truth(frame).machine_from_camera.translation.vector;
        (eye(*frame) - eye(DESK.frame)).norm()
    };
    let side = (0..DESK.survey.frame_count()).max_by(|a, b| apart(a).total_cmp(&apart(b))).unwrap();
    labelling.correct(&DESK.survey, key, side, &DESK.picture(side), DESK.true_part(side, "Q7").rect).unwrap();
    assert!(DESK.worst_miss(&labelling, key, "Q7") < 0.15);
    for frame in [side, DESK.frame] {
        assert!(labelling.boxes_in(&DESK.survey, frame).iter().any(|known| known.key == key && known.drawn));
    }
}

#[test]
fn a_miscounted_row_or_a_used_name_changes_nothing() {
    let mut labelling = named(&[("Q21", "Q21")]);
    labelling.delete(DESK.key_of(&labelling, "Q6").unwrap()).unwrap();
    let before = labelling.clone();
    let error = DESK.stroke(&mut labelling, ["Q1", "Q11"], "Q1…Q11").unwrap_err();
    assert!(error.to_string().contains("crosses 10 parts and you typed 11 names"), "{error}");
    assert!(matches!(DESK.stroke(&mut labelling, ["Q1", "Q11"], "Q1…Q10"), Err(LabelError::GapInRow(..))));
    assert!(matches!(DESK.stroke(&mut labelling, ["Q12", "Q20"], "q13…q21"), Err(LabelError::NameInUse(_))));
    assert_eq!(labelling, before);
}

#[test]
fn moving_a_box_moves_no_name_to_another_part() {
    let (mut labelling, picture) = (BOXED.clone(), DESK.picture(DESK.frame));
    let keys = DESK.stroke(&mut labelling, ["Q1", "Q11"], "Q1…Q11").unwrap();
    let (before, rect) = (labelling.clone(), |id| DESK.true_part(DESK.frame, id).rect);
    let correct =
        |labelling: &mut Labelling, rect| labelling.correct(&DESK.survey, keys[0], DESK.frame, &picture, rect);
    assert!(matches!(correct(&mut labelling, rect("Q2")), Err(LabelError::PlaceTaken)));
    correct(&mut labelling, Rect { x: rect("Q1").x - 0.4 * rect("Q1").width, ..rect("Q1") }).unwrap();
    assert!(
        keys[1..].iter().all(|&key| DESK.box_of(&labelling, DESK.frame, key) == DESK.box_of(&before, DESK.frame, key))
    );
    labelling.delete(keys[5]).unwrap();
    correct(&mut labelling, rect("Q6")).unwrap();
    assert_names_are_true(&labelling);
}

#[test]
fn bad_edits_are_refused() {
    let (mut labelling, picture) = (Labelling::default(), DESK.picture(0));
    let mut draw = |frame, rect: [f64; 4], class| labelling.draw(&DESK.survey, frame, &picture, rect.into(), class);
    for rect in [[9.0, 9.0, 0.0, 20.0], [9.0, 9.0, -20.0, 20.0], [f64::NAN, 9.0, 20.0, 20.0], [900.0, 9.0, 20.0, 20.0]]
    {
        assert!(matches!(draw(0, rect, "lamp"), Err(LabelError::BadBox)));
    }
    assert!(matches!(draw(9999, [9.0; 4], "lamp"), Err(LabelError::NotTracked(9999))));
    assert!(matches!(draw(0, [9.0; 4], " "), Err(LabelError::NoClass)));
    assert!(matches!(labelling.delete(PartKey(1)), Err(LabelError::NoSuchPart)));
    assert_eq!(labelling, Labelling::default());
}

#[test]
fn proposals_are_not_exported_and_do_not_come_back_once_deleted() {
    let mut labelling = Labelling::default();
    let key = DESK.draw(&mut labelling, "Q7");
    let found = labelling.look_alikes(&DESK.survey, "breaker");
    assert!(labelling.offer(found.clone()) >= 20);
    assert!(labelling.export(&DESK.survey).iter().all(|image| image.labels.len() == 1));
    labelling.reject_class("breaker");
    assert_eq!(labelling.offer(found), 0);
    assert!(labelling.parts().iter().map(|part| part.key).eq([key]));
}

#[test]
fn the_detector_finds_the_breakers_that_are_left() {
    let mut labelling = Labelling::default();
    (1..=11).for_each(|number| _ = DESK.draw(&mut labelling, &format!("Q{number}")));
    let proposed = labelling.offer(labelling.detect_more(&DESK.survey, &mut |_| {}));
    let found = (12..=30).filter(|number| DESK.key_of(&labelling, &format!("Q{number}")).is_some()).count();
    assert!(found >= 15 && proposed <= found + 2, "{found} of {proposed} are right");
}

#[test]
fn three_names_and_a_layout_propose_the_rest_and_box_what_is_left() {
    let mut labelling = named(&CORNERS);
    let mut partial = Labelling::default();
    for (id, name) in CORNERS.into_iter().chain([("Q11", "Q11")]) {
        let key = DESK.draw(&mut partial, id);
        partial.name(key, name).unwrap();
    }
    assert_eq!(partial.propose_from(&DESK.survey, &LAYOUT).unwrap(), 27);
    assert_names_are_true(&partial);

    assert_eq!(labelling.propose_from(&DESK.survey, &LAYOUT).unwrap(), LAYOUT.parts.len() - 3);
    assert_eq!(labelling.parts().iter().filter(|part| part.name.is_some()).count(), 3);
    assert_eq!(labelling.accept_names(), LAYOUT.parts.len() - 3);
    assert_names_are_true(&labelling);
    assert_eq!(labelling.fit_layout(&LAYOUT).unwrap().disagreements, []);
}

#[test]
fn a_stale_drawing_is_shown_up_and_names_nothing_between_neighbours() {
    let mut stale = LAYOUT.clone();
    stale.parts.retain(|row| row.id != "Q7");
    stale.parts.iter_mut().filter(|row| row.id == "Q6").for_each(|row| row.position.x += 0.013);
    let mut labelling = named(&CORNERS);
    assert_eq!(labelling.propose_from(&DESK.survey, &stale).unwrap(), LAYOUT.parts.len() - 5);
    assert_names_are_true(&labelling);
    let concerned: Vec<_> = labelling.fit_layout(&stale).unwrap().disagreements.iter().map(|it| it.part).collect();
    assert_eq!(concerned.len(), 3);
    assert!(
        [DESK.key_of(&labelling, "Q6"), DESK.key_of(&labelling, "Q7"), None].iter().all(|it| concerned.contains(it))
    );
}

#[test]
fn a_part_without_a_row_does_not_take_the_name_of_a_neighbour_without_a_box() {
    let mut stale = LAYOUT.clone();
    stale.parts.retain(|row| row.id != "Q12");
    stale.parts.iter_mut().filter(|row| row.id == "Q13").for_each(|row| row.position.x -= 0.009);
    let mut labelling = named(&CORNERS);
    for id in ["Q13", "Q14"] {
        labelling.delete(DESK.key_of(&labelling, id).unwrap()).unwrap();
    }
    stale.parts.retain(|row| row.id != "Q14");
    assert_eq!(labelling.propose_from(&DESK.survey, &stale).unwrap(), LAYOUT.parts.len() - 6);
    assert_names_are_true(&labelling);
}

#[test]
fn a_layout_proposes_nothing_from_one_row_or_from_a_wrong_name() {
    let mut in_line = named(&[("Q1", "Q1"), ("Q5", "Q5"), ("Q11", "Q11")]);
    assert!(matches!(in_line.propose_from(&DESK.survey, &LAYOUT), Err(LabelError::TooFewNamed(3))));
    let slips = [
        [("Q2", "Q1"), ("Q21", "Q21"), ("S0", "S0")],
        [("Q6", "Q7"), ("Q15", "Q16"), ("Q27", "Q28")],
        [("Q1", "Q1"), ("Q21", "Q21"), ("Q9", "Q10")],
    ];
    for names in slips {
        let mut labelling = named(&names);
        labelling.propose_from(&DESK.survey, &LAYOUT).unwrap();
        assert!(labelling.parts().iter().all(|part| part.proposed_name.is_none()), "{names:?}");
        let fit = labelling.fit_layout(&LAYOUT).unwrap();
        assert!(!fit.disagreements.is_empty() && (fit.is_disputed || names != slips[1]));
    }
}

#[test]
fn labels_without_tags_come_in_as_proposals_to_accept_by_class() {
    let (mut labelling, mut images) = (Labelling::default(), DESK.walk.labels(3));
    images.iter_mut().flat_map(|image| &mut image.labels).for_each(|label| label.part = None);
    labelling.import(&DESK.survey, &images).unwrap();
    assert!(labelling.parts().iter().all(|part| part.proposal.is_some()));
    assert!(labelling.accept_class("breaker") >= 25);
}

#[test]
fn a_label_file_comes_in_once_and_a_contradiction_is_told() {
    let (mut labelling, mut images) = (Labelling::default(), DESK.walk.labels(3));
    for _ in 0..2 {
        assert_eq!(labelling.import(&DESK.survey, &images).unwrap(), []);
        assert_eq!(labelling.parts().iter().filter(|part| part.name.is_some()).count(), LAYOUT.parts.len());
    }
    assert_names_are_true(&labelling);
    images.truncate(1);
    images[0].labels.truncate(1);
    let known = images[0].labels[0].part.replace("F1".into()).unwrap();
    assert_eq!(labelling.import(&DESK.survey, &images).unwrap(), [Note::NameKept(known, "F1".into())]);
    images[0].name = "elsewhere.jpg".into();
    assert!(labelling.import(&DESK.survey, &images).is_err());
}

#[test]
fn stored_labels_carry_over_to_a_survey_with_another_world() {
    let mut labelling: Labelling = serde_json::from_str(&serde_json::to_string(&named(&CORNERS)).unwrap()).unwrap();
    let (survey, _) = scan(&DESK.walk, |number, frame| {
        if number < 8 {
            frame.colour.reshape(0, 0);
        }
    });
    let mut again = Labelling::default();
    let frame = 30;
    again.draw(&survey, frame, &DESK.picture(frame), DESK.true_part(frame, "Q7").rect, "breaker").unwrap();
    labelling.refit(&survey);
    let key = DESK.key_of(&BOXED, "Q7").unwrap();
    let part = labelling.parts().iter().find(|part| part.key == key).unwrap();
    assert!((part.shape.centre - again.parts()[0].shape.centre).norm() < 0.006);
}

#[test]
fn advice_names_what_is_lacking_and_what_spoils_the_picture() {
    let last = DESK.advice.last().unwrap();
    assert!(![Lack::Front, Lack::Left, Lack::Right].iter().any(|side| last.lacking.contains(side)), "{last:?}");
    // The walk-round goes to the left first.
    assert!(
        DESK.advice.iter().any(|advice| !advice.lacking.contains(&Lack::Left) && advice.lacking.contains(&Lack::Right))
    );

    let still =
        Simulation::new(Unit::new(&LAYOUT, 1), Walk::still(&LAYOUT, 1.0), Rig { rate_hz: 8.0, ..Rig::default() });
    let told =
        |spoil: &dyn Fn(&mut [[u8; 3]])| scan(&still, |_, frame| spoil(frame.colour.pixels_mut())).1.pop().unwrap();
    let sound = told(&|_| {});
    assert!(sound.problem.is_none() && sound.lacking.contains(&Lack::Left) && sound.coverage < 0.5, "{sound:?}");
    assert_eq!(told(&|pixels| pixels[640 * 200..640 * 260].fill([255; 3])).problem, Some(Problem::Glare));
    assert_eq!(
        told(&|pixels| pixels.as_flattened_mut().iter_mut().for_each(|level| *level /= 10)).problem,
        Some(Problem::Dark)
    );
    assert_eq!(told(&|pixels| pixels.fill([128; 3])).problem, Some(Problem::Lost));
    let smear = |pixels: &mut [[u8; 3]]| {
        for at in 0..pixels.len() - 8 {
            pixels[at] = [0, 1, 2].map(|channel| pixels[at..at + 8].iter().map(|pixel| pixel[channel] / 8).sum());
        }
    };
    assert_eq!(told(&smear).problem, Some(Problem::Blurred));
}

#[test]
fn a_survey_of_nothing_answers_with_nothing() {
    let survey = Surveyor::new(DESK.survey.camera(), Settings::default()).finish();
    assert!(survey.suggested().is_empty() && survey.cloud().is_empty() && survey.path().is_empty());
    assert!(BOXED.boxes_in(&survey, 0).is_empty() && BOXED.export(&survey).is_empty());
    assert_eq!(Labelling::default().offer(BOXED.look_alikes(&survey, "breaker")), 0);
    assert_eq!(Labelling::default().offer(Labelling::default().detect_more(&survey, &mut |_| {})), 0);
}
