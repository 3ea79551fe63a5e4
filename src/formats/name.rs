//! Tags and classes, which must match between files that different programs wrote.

use unicode_normalization::UnicodeNormalization;

use super::error::quoted;

/// Longer than a full IEC 81346 designation.
const MAX_NAME_CHARS: usize = 100;
/// Room for any amount of padding that a person would type.
const MAX_TYPED_BYTES: usize = 10_000;

/// Text with its accents composed, and single spaces for its gaps: a display breaks lines where it needs to.
pub(crate) fn one_line(typed: &str) -> String {
    Vec::from_iter(typed.split_whitespace()).join(" ").nfc().collect()
}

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
