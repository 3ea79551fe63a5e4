//! One frame with its overlay drawn on it, and a banner below.

use super::canvas::{Canvas, Colour, Text};
use super::placement::{Request, Tag, place};
use crate::image::{ColourImage, Rect};
use crate::machine::Status;
use crate::pipeline::{Overlay, ShownPart, State};

pub(super) const DARK: Colour = [16, 20, 28];
const WHITE: Colour = [245, 247, 250];
const GREY: Colour = [160, 170, 186];
const RED: Colour = [232, 44, 56];
const GREEN: Colour = [94, 234, 170];
const AMBER: Colour = [255, 200, 70];
const BLUE: Colour = [120, 200, 255];
/// Light enough to carry dark text. None is red or grey, which mean missing and unseen.
const CLASS_COLOURS: [Colour; 5] = [GREEN, BLUE, [205, 175, 255], [255, 226, 92], [110, 235, 235]];
/// Every flat colour of the drawing, for a palette to hold exactly.
pub(super) const INKS: [&[Colour]; 2] = [&[DARK, WHITE, GREY, RED, AMBER], &CLASS_COLOURS];

/// The image width that the sizes here are meant for.
pub(super) const BASE_WIDTH_PX: usize = 640;
const BANNER_HEIGHT_PX: f64 = 32.0;
/// About as many names as fit on an image side by side.
const MAX_NAMES: usize = 600;

/// Draws each part's box and name, and adds a banner below the image, which grows by a few rows so that the banner
/// hides no part. A missing part is crossed out; an unseen one has a dashed box and its name in brackets.
pub fn annotate(image: &mut ColourImage, overlay: &Overlay) {
    annotate_at(image, overlay, overlay.stamp.seconds());
}

pub(super) fn annotate_at(image: &mut ColourImage, overlay: &Overlay, time_s: f64) {
    let bounds = Rect::from([0.0, 0.0, image.width() as f64, image.height() as f64]);
    let zoom = (bounds.width / BASE_WIDTH_PX as f64).max(1.0);
    let mut parts = Vec::from_iter(overlay.parts.iter().filter(|part| bounds.contains(&part.rect.centre())));
    parts.sort_by_key(|part| {
        [Status::Missing, Status::Present].iter().position(|&first| first == part.status).unwrap_or(2)
    });
    let requests = Vec::from_iter(parts.iter().take(MAX_NAMES).map(|part| Request {
        text: if part.status == Status::Unseen { format!("({})", part.id) } else { part.id.to_string() },
        class: &part.class,
        part: part.rect,
    }));
    let tags = place(&requests, bounds, zoom);
    let named = || parts.iter().zip(&tags).filter_map(|(part, tag)| Some((part, (*tag)?)));

    let canvas = &mut Canvas(image);
    named().for_each(|(part, tag)| draw_leader(canvas, part, tag.plate, zoom));
    parts.iter().rev().for_each(|part| draw_box(canvas, part, zoom.round()));
    named().for_each(|(part, tag)| draw_tag(canvas, part, tag));

    let banner = Rect { y: bounds.height, height: (BANNER_HEIGHT_PX * zoom).round(), ..bounds };
    canvas.0.reshape(banner.width as usize, (banner.y + banner.height) as usize);
    let machines =
        Vec::from_iter(overlay.machines.iter().filter(|machine| machine.rect.is_some()).map(|machine| &*machine.name));
    let which = if machines.is_empty() { String::new() } else { format!("{}  ·  ", machines.join(" + ")) };
    draw_banner(canvas, banner, overlay.state, &(which + &advice(overlay.state, &parts, named().count())), time_s);
}

fn colour(part: &ShownPart) -> Colour {
    match part.status {
        // From the name alone, so that a class keeps its colour as others come into view.
        Status::Present => CLASS_COLOURS[crc32fast::hash(part.class.as_bytes()) as usize % CLASS_COLOURS.len()],
        Status::Missing => RED,
        Status::Unseen => WHITE,
    }
}

fn draw_box(canvas: &mut Canvas, part: &ShownPart, thickness: f64) {
    let Rect { x, y, width, height } = part.rect;
    let is_dash = |x: f64, y: f64| (x + y) % (8.0 * thickness) < 4.0 * thickness;
    match part.status {
        Status::Present => canvas.outline(part.rect, thickness, colour(part), |_, _| 0.85),
        Status::Unseen => {
            canvas.outline(part.rect, thickness, DARK, |_, _| 0.7);
            canvas.outline(part.rect, thickness, WHITE, |x, y| f64::from(is_dash(x, y)));
        }
        Status::Missing => {
            canvas.paint(part.rect, RED, |_, _| 0.22);
            canvas.outline(part.rect, 2.0 * thickness, RED, |_, _| 1.0);
            canvas.line([x + 1.0, y + 1.0], [x + width - 1.0, y + height - 1.0], 2.0 * thickness, RED);
            canvas.line([x + 1.0, y + height - 1.0], [x + width - 1.0, y + 1.0], 2.0 * thickness, RED);
        }
    }
}

/// Ties a name that had to move to its part's centre.
fn draw_leader(canvas: &mut Canvas, part: &ShownPart, plate: Rect, zoom: f64) {
    if !plate.contains(&part.rect.centre()) {
        let [from, to] = [plate, part.rect].map(|rect| [rect.centre().x + 0.5, rect.centre().y + 0.5]);
        for (colour, halo) in [(DARK, 1.5), (colour(part), 0.0)] {
            canvas.line(from, to, (1.2 + halo) * zoom, colour);
            canvas.line(to, to, (3.5 + halo) * zoom, colour);
        }
    }
}

fn draw_tag(canvas: &mut Canvas, part: &ShownPart, Tag { text, plate }: Tag) {
    let (paper, ink) = match part.status {
        Status::Present => (colour(part), DARK),
        Status::Missing => (RED, WHITE),
        Status::Unseen => (DARK, WHITE),
    };
    let margin = (if text.is_turned { plate.width } else { plate.height } - text.capital_px) / 2.0;
    let x = if text.is_turned { plate.x + plate.width - margin } else { plate.x + margin };
    canvas.plate(plate, margin, paper);
    canvas.write(text, [x, plate.y + plate.height - margin], ink);
}

/// What the picture shows, or what the wearer should do next.
fn advice(state: State, parts: &[&ShownPart], names_drawn: usize) -> String {
    match state {
        State::Searching => return "Look at the machine, and move slowly".into(),
        State::Ambiguous => return "Step back, or look at the end of a row".into(),
        State::Lost => return "Hold still, then look back where you were".into(),
        State::Locked if parts.is_empty() => return "No part in view: look at the machine".into(),
        State::Locked => {}
    }
    let with = |status| Vec::from_iter(parts.iter().filter(|part| part.status == status).map(|part| &*part.id));
    let missing = with(Status::Missing);
    let counts = [
        (with(Status::Present).len(), "present".to_string()),
        (
            missing.len(),
            format!(
                "missing: {}{}",
                missing[..missing.len().min(3)].join(", "),
                if missing.len() > 3 { "…" } else { "" }
            ),
        ),
        (with(Status::Unseen).len(), "(unseen)".into()),
        (parts.len() - names_drawn, "unnamed: move closer".into()),
    ];
    let phrases = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    Vec::from_iter(phrases).join("  ·  ")
}

fn draw_banner(canvas: &mut Canvas, banner: Rect, state: State, advice: &str, time_s: f64) {
    let (word, colour) = match state {
        State::Searching => ("SEARCHING", BLUE),
        State::Ambiguous => ("AMBIGUOUS", AMBER),
        State::Locked => ("LOCKED", GREEN),
        State::Lost => ("LOST", RED),
    };
    let px = |size: f64| (size * banner.height / BANNER_HEIGHT_PX).round();
    let text = |text| Text { text, capital_px: px(10.0), is_turned: false };
    let (baseline, time) = (banner.y + px(21.0), format!("{time_s:.1} s"));
    let badge = Rect::from([px(8.0), banner.y + px(6.0), text(word).length_px() + px(16.0), px(20.0)]);
    canvas.paint(banner, DARK, |_, _| 1.0);
    canvas.write(text(advice), [badge.x + badge.width + px(12.0), baseline], WHITE);

    // The time and the state cover advice that is too long.
    let time_x = banner.width - text(&time).length_px() - px(10.0);
    canvas.paint(Rect { x: time_x - px(10.0), ..banner }, DARK, |_, _| 1.0);
    canvas.write(text(&time), [time_x, baseline], GREY);
    canvas.plate(badge, px(4.0), colour);
    canvas.write(text(word), [badge.x + px(8.0), baseline], if state == State::Lost { WHITE } else { DARK });
}
