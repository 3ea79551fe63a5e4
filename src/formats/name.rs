//! Tags and classes, which must match between files that different programs wrote.

use super::error::quoted;
use crate::teach::{MAX_NAME_CHARS, one_line};

/// Room for any amount of padding that a person would type.
const MAX_TYPED_BYTES: usize = 10_000;

/// The name as typed, less what nobody can see: how an accent is encoded, and which kind of space parts its words.
/// An error's text follows "the id" or "the class".
pub(super) fn clean_name(typed: &str) -> Result<String, String> {
    let name = one_line(&typed[..typed.ceil_char_boundary(MAX_TYPED_BYTES)]);
    if name.is_empty() {
        Err("is empty; fill it in".into())
    } else if ["#NAME?", "#REF!", "#VALUE!", "#N/A"].contains(&name.as_str()) {
        Err(format!("is `{name}`: a spreadsheet took it for a formula; format the column as text and type it again"))
    } else if name.contains(char::is_control) {
        Err(format!("{} holds a control character; type it again", quoted(&name)))
    } else if name.chars().count() > MAX_NAME_CHARS || typed.len() > MAX_TYPED_BYTES {
        Err(format!("{} is over the limit of {MAX_NAME_CHARS} characters; shorten it", quoted(&name)))
    } else {
        Ok(name)
    }
}
