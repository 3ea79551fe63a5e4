//! What contact sheets share: one page that needs no other file.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

const STYLE: &str = "\
:root { color-scheme: light dark; font: 16px/1.4 system-ui, sans-serif }
body { margin: 2rem auto; padding: 0 1rem; max-width: 64rem }
section { border-top: 1px solid #8886; padding-bottom: 1rem }
h2 { margin-bottom: 0 }
h2 + p { margin-top: 0 }
img { border-radius: 4px; margin: 0 4px 4px 0; vertical-align: top }
td, th { padding: 0 0 0 1rem; text-align: right; font-variant-numeric: tabular-nums }";

pub(super) fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

pub(super) fn picture(jpeg: &[u8], caption: &str) -> Markup {
    html! { img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt=(caption) title=(caption); }
}
