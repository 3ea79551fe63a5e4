//! The contact sheet of the groups.

use std::io;

use maud::{Markup, html};

use super::{Cluster, DiscoveryWriter, places};
use crate::discover::Region;
use crate::formats::contact_sheet;
use crate::formats::picture::PictureFormat;
use crate::image::{ColourImage, Image};

const THUMBNAIL_PX: usize = 72;
/// Two rows on a laptop: enough to see that a group is one kind of thing.
const VIEWS_SHOWN: usize = 24;

/// A square JPEG around `region`, with all else dimmed.
pub(super) fn thumbnail(colour: &ColourImage, region: &Region) -> io::Result<Vec<u8>> {
    let (rect, side) = (region.rect(), THUMBNAIL_PX as f64);
    let (centre, scale) = (rect.centre(), 1.3 * rect.width.max(rect.height) / side);
    let source = |at: usize, centre: f64| (centre + 0.5 + (at as f64 + 0.5 - side / 2.0) * scale) as usize;
    PictureFormat::Jpeg.encode(&Image::from_fn(THUMBNAIL_PX, THUMBNAIL_PX, |x, y| {
        let (x, y) = (source(x, centre.x), source(y, centre.y));
        let pixel = colour.get(x, y).unwrap_or_default();
        if region.contains(x, y) { pixel } else { pixel.map(|level| level / 2) }
    }))
}

pub(super) fn page(results: &DiscoveryWriter, clusters: &[Cluster]) -> String {
    let (pictures, regions) = results.counts();
    let body = html! {
        p { "Pictures: " (pictures) ". Regions: " (regions) ". Groups: " (clusters.len()) "." }
        @if clusters.is_empty() {
            p { "Nothing was seen twice. Objects must be in range, have depth, and stand clear of one another." }
        } @else {
            p { "To name a group: " code { "partsight findings findings.bin --name NUMBER=NAME" } }
        }
        @for cluster in clusters { (section(results, cluster)) }
    };
    contact_sheet::page("Repeated objects", body)
}

fn section(results: &DiscoveryWriter, Cluster { group, views }: &Cluster) -> Markup {
    let [length, width, depth] = group.size_m().map(|side_m| (1000.0 * side_m).round());
    let shown = views.iter().step_by(views.len().div_ceil(VIEWS_SHOWN).max(1));
    html! {
        section {
            h2 { "Group " (group.number) @if let Some(name) = &group.name { ": " (name) } }
            p { "At least " (group.count) " of these, about " (length) " × " (width) " × " (depth) " mm. Views: " (views.len()) "." }
            @for &index in shown {
                @let view = &results.views[index];
                @let caption = format!("Region {} of {}", index + 1, results.pictures[view.picture]);
                (contact_sheet::picture(&view.thumbnail, &caption))
            }
            details {
                summary { "Places, in metres" }
                table {
                    tr { th { "Measured in" } th { "x" } th { "y" } th { "z" } }
                    @for thing in places(group) {
                        tr { td { (results.frame_of(thing)) } @for metres in thing.centre.iter() { td { (format!("{metres:.3}")) } } }
                    }
                }
            }
        }
    }
}
