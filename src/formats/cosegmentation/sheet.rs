//! The contact sheet of the clips and their classes.

use std::io;

use maud::{Markup, html};

use super::{ClassSummary, Clip, View};
use crate::formats::{contact_sheet, small_jpeg};
use crate::image::Image;

/// Four to a row on a laptop.
const TILE_PX: usize = 240;
const TILE_QUALITY: u8 = 80;
/// A class is shown in about so many frames, shared among its clips.
const TILES_A_CLASS: usize = 4;

pub(super) fn page(classes: &[ClassSummary], clips: &[Clip]) -> io::Result<String> {
    let things = classes.iter().filter(|class| class.is_thing).count();
    let body = html! {
        p { "Clips: " (clips.len()) ". Classes: " (classes.len()) ", of which things: " (things) "." }
        @if things == 0 {
            p { "Nothing stands out. A thing must move on its own, or have a colour that the picture's border lacks." }
        } @else {
            p { "Each clip's " code { "proposed-labels.json" } " has boxes round the things. Check them before teaching." }
        }
        @for class in classes { (class_section(class, clips)?) }
        @for clip in clips { (clip_section(clip)?) }
    };
    Ok(contact_sheet::page("What the clips have in common", body))
}

fn class_section(class: &ClassSummary, clips: &[Clip]) -> io::Result<Markup> {
    let [red, green, blue] = colour(class.number);
    let tiles_a_clip = (TILES_A_CLASS / class.clips().count().max(1)).max(1);
    let mut tiles = Vec::new();
    for clip in class.clips().map(|clip| &clips[clip]) {
        let area = |view: &View| {
            view.found.classes().pixels().iter().filter(|&&index| number(clip, index) == class.number).count()
        };
        let mut views = Vec::from_iter(clip.views.iter().map(|view| (area(view), view)).filter(|(area, _)| *area > 0));
        views.sort_by_key(|(area, _)| std::cmp::Reverse(*area));
        for (_, view) in views.into_iter().take(tiles_a_clip) {
            tiles.push(tile(
                clip,
                view,
                |pixel, number| if number == class.number { pixel } else { pixel.map(|level| level / 5) },
            )?);
        }
    }
    let places = Vec::from_iter(class.clips().map(|n| format!("{:.1}% of {}", 100.0 * class.shares[n], clips[n].name)));
    Ok(html! {
        section {
            h2 {
                span style=(format!("color: rgb({red} {green} {blue})")) { "■ " }
                "Class " (class.number) @if class.is_thing { ": thing" } @else { ": background" }
            }
            p { @if places.is_empty() { "Only traces" } @else { (places.join(", ")) } "." }
            @for tile in tiles { (tile) }
        }
    })
}

fn clip_section(clip: &Clip) -> io::Result<Markup> {
    let tinted = |pixel: [u8; 3], number| std::array::from_fn(|channel| pixel[1] / 3 + colour(number)[channel] / 3 * 2);
    Ok(html! {
        section {
            h2 { (clip.name) }
            p { "Frames: " (clip.stems.len()) "." }
            @for view in &clip.views { (tile(clip, view, tinted)?) }
        }
    })
}

fn number(clip: &Clip, index: u8) -> usize {
    clip.first_class + usize::from(index) + 1
}

/// A view, with each pixel painted according to its class's number.
fn tile(clip: &Clip, view: &View, paint: impl Fn([u8; 3], usize) -> [u8; 3]) -> io::Result<Markup> {
    let (picture, classes) = (view.picture.colour(), view.found.classes());
    let painted = Image::from_fn(picture.width(), picture.height(), |x, y| {
        paint(picture.row(y)[x], number(clip, classes.row(y)[x]))
    });
    // A sliver has no row to spare.
    let side_px = if picture.width().min(picture.height()) < 32 { usize::MAX } else { TILE_PX };
    Ok(contact_sheet::picture(
        &small_jpeg(&painted, side_px, TILE_QUALITY)?,
        &format!("{} of {}", view.name, clip.name),
    ))
}

/// Bright colours for the first classes, which stand out most, and dull ones for the background.
fn colour(number: usize) -> [u8; 3] {
    const COLOURS: [u32; 16] = [
        0xff3030, 0xffe020, 0x20e0ff, 0xff50f0, 0x40e040, 0x3050e0, 0xa06020, 0x208070, 0x8050b0, 0xb0b0b0, 0x607020,
        0x203050, 0xe0a090, 0x702040, 0x90c0a0, 0x404040,
    ];
    let [_, red, green, blue] = COLOURS[(number - 1) % COLOURS.len()].to_be_bytes();
    [red, green, blue]
}
