//! Command lines that would destroy or leak something.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::{Folder, PACK};

#[test]
fn an_output_replaces_neither_an_input_nor_another_output() {
    let folder = Folder::new(0.2);
    fs::write(folder.path("m.pack"), PACK.to_bytes()).unwrap();
    symlink("walk", folder.path("link")).unwrap();
    let inputs = || ["m.pack", "walk/rgb.txt", "walk/camera.yaml"].map(|name| fs::read(folder.path(name)).unwrap());
    let before = inputs();
    for (words, reason) in [
        ("run walk --pack m.pack --overlays ./m.pack", "also an input"),
        ("run walk --trajectory link/rgb.txt", "also an input"),
        ("run walk --preview walk/rgb/1000.000000.jpg", "also an input"),
        ("qualify walk --junit walk/camera.yaml", "also an input"),
        ("run walk --overlays new/a --stats ./new/a", "two outputs"),
        ("run walk --record link/a --trajectory walk/a", "two outputs"),
    ] {
        let said = folder.refusal("", words);
        assert!(said.contains(reason), "{words}: {said}");
    }
    assert!(inputs() == before && !folder.path("new").exists());
    for _again in 0..2 {
        let words = "run walk --trajectory walk/poses.txt --overlays /dev/null --stats /dev/null";
        assert!(folder.command("", words).output().unwrap().status.success());
    }
}

#[test]
fn a_log_gets_no_pairing_token() {
    let folder = Folder::new(0.2);
    let output = folder.command("", "run walk --serve --listen 0.0.0.0:0 --data data").output().unwrap();
    let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && log.contains("data/pairing.txt") && !log.contains('█'), "{log}");
    let tokens: serde_json::Value = serde_json::from_str(&folder.text("data/tokens.json")).unwrap();
    for token in ["wearer", "viewer"].map(|role| tokens[role].as_str().unwrap()) {
        assert!(!log.contains(token) && folder.text("data/pairing.txt").contains(token));
    }
    assert_eq!(folder.path("data/pairing.txt").metadata().unwrap().permissions().mode() & 0o077, 0);
}
