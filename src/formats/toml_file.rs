//! The one reader of TOML: procedures and board profiles.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::Error;

/// Any of `.`, `[` and `{` may open a table, which takes a kilobyte in memory. The longest procedure has a tenth of this.
const MAX_OPENERS: usize = 100_000;

/// What `text` describes, or the first fault with its line in the file at `path`.
pub(crate) fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    if let Some((offset, _)) = text.match_indices(['.', '[', '{']).nth(MAX_OPENERS) {
        let problem = format!("there are over {MAX_OPENERS} brackets and dots; is it the right file?");
        return Err(Error::on_line(path, line_at(text, offset), problem));
    }
    // Text copied from a web page has no-break spaces. Each takes two bytes, so two spaces keep every offset.
    toml::from_str(&text.replace('\u{a0}', "  ")).map_err(|cause| {
        let problem = cause.message().replace(char::is_control, " ");
        Error::on_line(path, line_at(text, cause.span().map_or(0, |span| span.start)), problem)
    })
}

/// The line, counted from 1, that holds a byte of `text`.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
