//! The rules that keep the layers apart.

use std::fs;
use std::path::{Path, PathBuf};

/// A module may use only those before it. The bracketed ones don't use one another.
const ROWS: [&[&[&str]]; 8] = [
    &[&["pool"], &["seal"], &["geometry"], &["image"], &["learn"]],
    &[&["sensor"]],
    &[&["slam", "detect", "discover", "cosegment", "calibrate"]],
    &[&["machine"], &["job"], &["pack"]],
    &[&["pipeline"], &["teach"]],
    &[&["formats"], &["device"], &["sim"]],
    &[&["headset"], &["runtime"]],
    &[&["cli"]],
];
/// Up to this row, modules are handed their input, their time and their seed.
const LAST_PURE_ROW: usize = 5;
const IMPURE: [&str; 9] =
    ["std::fs", "std::net", "std::env", "std::process", "std::thread", "Instant", "SystemTime", "println!", "log::"];

/// The row, counted from 1, and the place in the order.
fn rank(module: &str) -> Option<(usize, usize)> {
    let places = ROWS.iter().zip(1..).flat_map(|(row, number)| row.iter().map(move |peers| (number, peers)));
    places.enumerate().find(|(_, (_, peers))| peers.contains(&module)).map(|(place, (row, _))| (row, place))
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.into())),
    }
}

/// Each library file's path, top-level module, and code without comments or unit tests.
fn library() -> Vec<(PathBuf, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: PathBuf| {
        let module = path.strip_prefix(&root).unwrap().with_extension("").iter().next()?.to_str()?.to_owned();
        let text = fs::read_to_string(&path).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next()?;
        let code: Vec<_> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (!["lib", "main"].contains(&module.as_str()) && !path.ends_with("tests.rs"))
            .then(|| (path, module, code.join("\n")))
    };
    let files: Vec<_> = rust_files(&root).into_iter().filter_map(read).collect();
    assert!(files.len() > 50, "the sources weren't found");
    files
}

#[test]
fn a_module_uses_only_those_before_it() {
    for (path, module, code) in library() {
        let own = rank(&module).unwrap_or_else(|| panic!("{module} has no row"));
        for rest in code.split("crate::").skip(1) {
            let used = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
            assert!(!used.is_empty(), "{}: import each module on a line of its own", path.display());
            assert!(used == module || rank(used).is_some_and(|used| used < own), "{} uses {used}", path.display());
        }
    }
}

#[test]
fn the_core_does_no_io_and_reads_no_clock() {
    for (path, _, code) in library().iter().filter(|(_, module, _)| rank(module).unwrap().0 <= LAST_PURE_ROW) {
        for word in IMPURE {
            assert!(!code.contains(word), "{} uses {word}", path.display());
        }
    }
}
