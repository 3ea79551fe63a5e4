//! Names as people type them: one, a list, or a range such as `Q1…Q12`.

use std::collections::BTreeSet;

use super::LabelError;
use crate::machine::MAX_PARTS;
use crate::teach::{MAX_NAME_CHARS, TeachError, one_line};

/// What always means a range, longest first. A hyphen may also be part of a name.
const RANGE_SIGNS: [&str; 6] = ["...", "..", "…", "–", "—", " to "];

/// The name with its spaces and accents in one form, or `None` if nothing was typed.
pub(super) fn tidy(typed: &str) -> Result<Option<String>, LabelError> {
    let name = one_line(typed);
    if name.contains(char::is_control) || name.chars().count() > MAX_NAME_CHARS {
        return Err(LabelError::BadName);
    }
    Ok(Some(name).filter(|name| !name.is_empty()))
}

/// The names that a list of names and ranges stands for. `Q1-12` may be one name, and is a range only where it is all
/// that was typed for `several` parts.
pub(super) fn expand(typed: &str, several: bool) -> Result<Vec<String>, LabelError> {
    let items: Vec<_> = typed.split([',', ';', '\n', '\t']).filter_map(|item| tidy(item).transpose()).collect();
    let (is_alone, mut names) = (items.len() == 1, Vec::new());
    for item in items {
        let item = item?;
        let range = match RANGE_SIGNS.iter().find_map(|sign| item.split_once(sign)) {
            Some((first, last)) => Some(Range::between(first, last).ok_or_else(|| LabelError::BadRange(item.clone()))?),
            None => item.match_indices('-').find_map(|(at, _)| {
                let (first, last) = (&item[..at], &item[at + 1..]);
                Range::between(first, last).filter(|_| (several && is_alone) || !is_number(last) || is_number(first))
            }),
        };
        let count = names.len() + range.as_ref().map_or(1, |range| range.first.abs_diff(range.last) as usize + 1);
        if count > MAX_PARTS {
            return Err(TeachError::TooManyParts(count).into());
        }
        names.extend(range.map_or_else(|| vec![item.clone()], |range| range.names()));
    }
    let mut seen = BTreeSet::new();
    match names.iter().find(|name| !seen.insert(name.to_ascii_lowercase())) {
        Some(twice) => Err(LabelError::NameTwice(twice.clone())),
        None => Ok(names),
    }
}

/// Names that differ in one number.
struct Range {
    before: String,
    first: u32,
    last: u32,
    /// Numbers are padded with zeros to this width.
    width: usize,
    after: String,
}

impl Range {
    /// `last` may be a bare number, which stands for the last number in `first`.
    fn between(first: &str, last: &str) -> Option<Self> {
        let (first, last) = (runs(first.trim()), runs(last.trim()));
        let (at, end) = if let [end] = last[..] {
            (first.iter().rposition(|run| is_number(run))?, end)
        } else {
            let mut differing =
                (0..first.len().min(last.len())).filter(|&at| !first[at].eq_ignore_ascii_case(last[at]));
            let at = differing.next().filter(|_| differing.next().is_none() && first.len() == last.len())?;
            (at, last[at])
        };
        let padded = [first[at], end].into_iter().filter(|number| number.starts_with('0'));
        Some(Self {
            before: first[..at].concat(),
            first: first[at].parse().ok()?,
            last: end.parse().ok()?,
            width: padded.map(str::len).max().unwrap_or(0),
            after: first[at + 1..].concat(),
        })
    }

    fn names(&self) -> Vec<String> {
        let Self { before, first, last, width, after } = self;
        let number = |step: u32| if first <= last { first + step } else { first - step };
        (0..=first.abs_diff(*last)).map(|step| format!("{before}{:0width$}{after}", number(step))).collect()
    }
}

fn is_number(text: &str) -> bool {
    text.trim().bytes().all(|byte| byte.is_ascii_digit())
}

/// `name` cut into its runs of digits and what lies between them.
fn runs(name: &str) -> Vec<&str> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.filter_map(|run| str::from_utf8(run).ok()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranges_are_read_as_people_write_them() {
        let cases = [
            ("Q1…Q3", "Q1 Q2 Q3"),
            ("Q9 .. q11", "Q9 Q10 Q11"),
            ("Q1-Q3", "Q1 Q2 Q3"),
            ("Q1-3", "Q1 Q2 Q3"),
            ("Q1 to 3", "Q1 Q2 Q3"),
            ("-Q08...-Q10", "-Q08 -Q09 -Q10"),
            ("-Q1--Q2", "-Q1 -Q2"),
            ("X10–X08", "X10 X09 X08"),
            ("=A1-X1.1..=A1-X1.2", "=A1-X1.1 =A1-X1.2"),
            ("X1-1-X1-2", "X1-1 X1-2"),
            ("1Q1a…3Q1a", "1Q1a 2Q1a 3Q1a"),
            ("X1-1, X1-2; main, 7-8,", "X1-1 X1-2 main 7 8"),
            ("A1-B2", "A1-B2"),
        ];
        for (typed, names) in cases {
            assert_eq!(expand(typed, true).unwrap().join(" "), names, "{typed}");
        }
        assert_eq!(expand("X1-3", false).unwrap(), ["X1-3"]);
    }

    #[test]
    fn what_is_no_range_is_refused() {
        for typed in ["Q1…F3", "A…F", "Q1…", "1Q1..2Q2"] {
            assert!(matches!(expand(typed, true), Err(LabelError::BadRange(_))), "{typed}");
        }
        assert!(matches!(expand("Q1..Q3, q2", true), Err(LabelError::NameTwice(_))));
        assert!(matches!(expand("Q1..Q999999999", true), Err(LabelError::Teach(_))));
    }

    proptest! {
        #[test]
        fn a_range_has_both_its_ends_and_all_between(
            prefix in "-?[A-ZÄ]{1,3}", first in 0..200u32, last in 0..200u32, sign in "…|\\.\\.|-| - ",
        ) {
            prop_assume!(first != last);
            let names = expand(&format!("{prefix}{first}{sign}{prefix}{last}"), true).unwrap();
            prop_assert_eq!(names.len(), first.abs_diff(last) as usize + 1);
            prop_assert_eq!([&names[0], &names[names.len() - 1]], [&format!("{prefix}{first}"), &format!("{prefix}{last}")]);
        }

        #[test]
        fn any_text_gives_tidy_names_or_an_error(typed in "[-Q0-9.,… ä]{0,20}") {
            for name in expand(&typed, true).unwrap_or_default() {
                prop_assert_eq!(tidy(&name).unwrap(), Some(name));
            }
        }
    }
}
