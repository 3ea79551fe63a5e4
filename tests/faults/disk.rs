//! Disks that are full, read-only or hung, and kills in the middle of a write.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use partsight::formats::read_overlays;
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use crate::{Folder, SURVIVE_LIMIT, eventually};

const TEACH: &str = "teach walk --labels labels.json --effort 0.01 --out";

fn room_for(bytes: u64) -> String {
    format!("{SURVIVE_LIMIT}; ulimit -f {}", bytes / 512)
}

#[test]
fn a_recording_that_fills_the_disk_says_so_and_still_replays() {
    let folder = Folder::new(3.0);
    assert!(folder.command("", "record walk --out whole.mcap").output().unwrap().status.success());
    let two_thirds = folder.path("whole.mcap").metadata().unwrap().len() * 2 / 3;
    let said = folder.refusal(&room_for(two_thirds), "record walk --out cut.mcap");
    assert!(said.contains("cut.mcap: can't be written: File too large") && said.contains("still replays"), "{said}");
    assert!((15..45).contains(&folder.frames_in("cut.mcap")));
}

#[test]
fn a_full_disk_or_a_kill_while_teaching_leaves_the_old_pack() {
    let (folder, words) = (Folder::new(0.4), format!("{TEACH} m.pack"));
    fs::write(folder.path("m.pack"), "old").unwrap();
    let said = folder.refusal(&room_for(1024), &words);
    assert!(said.contains("m.pack: can't be written: File too large") && !folder.has_drafts(), "{said}");
    // Here the kernel kills it, a kilobyte into the pack.
    let killed = folder.command("ulimit -c 0; ulimit -f 2", &words).output().unwrap();
    assert_eq!((killed.status.signal(), folder.text("m.pack").as_str()), (Some(Signal::XFSZ.as_raw()), "old"));
}

#[test]
fn a_read_only_folder_is_named_before_any_work() {
    let folder = Folder::new(0.2);
    fs::create_dir(folder.path("locked")).unwrap();
    fs::set_permissions(folder.path("locked"), Permissions::from_mode(0o555)).unwrap();
    // This thread's children then obey permissions even as root. Any other user has nothing to give up.
    remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE).ok();
    let serve = "run walk --serve --listen 127.0.0.1:0 --data";
    for words in [TEACH, "record walk --out", "run walk --overlays", "run walk --record", serve] {
        let said = folder.refusal("", &format!("{words} locked/new"));
        assert!(said.starts_with("error: locked/new: ") && said.contains("Permission denied"), "{words}: {said}");
    }
}

#[test]
fn a_live_run_outlasts_its_outputs_and_fails_at_the_end() {
    let folder = Folder::new(2.0);
    std::os::unix::fs::symlink("/dev/full", folder.path("full.gif")).unwrap();
    let said = folder.refusal("", "run walk --realtime --preview full.gif --record /dev/full --stats s.json");
    assert!(said.contains("full.gif: can't be written: No space left") && said.contains("goes on without"), "{said}");
    let stats: serde_json::Value = serde_json::from_str(&folder.text("s.json")).unwrap();
    assert_eq!(stats["frames"].as_u64().unwrap() + stats["dropped"].as_u64().unwrap(), 30);
    assert!(!said.contains("couldn't keep up") && !said.contains("panicked"), "{said}");
}

#[test]
fn a_kill_leaves_the_old_results_and_a_recording_that_replays() {
    let folder = Folder::new(4.0);
    fs::write(folder.path("o.jsonl"), "old").unwrap();
    let mut child = folder.command("", "run walk --realtime --overlays o.jsonl --record r.mcap").spawn().unwrap();
    let opens = || partsight::formats::open_recording(&folder.path("r.mcap")).is_ok();
    eventually(opens);
    child.kill().unwrap();
    let was_in_time = child.wait().unwrap().signal().is_some();
    assert!(folder.frames_in("r.mcap") > 0 && (folder.text("o.jsonl") == "old" || !was_in_time));
}

#[test]
fn a_hung_output_costs_neither_the_exit_nor_the_other_outputs() {
    let folder = Folder::new(2.0);
    mkfifoat(CWD, folder.path("stuck.gif"), Mode::RWXU).unwrap();
    let terminate = |words: &str| {
        // Opened, and never read. The first picture is larger than the pipe.
        let pipe = File::options().read(true).write(true).open(folder.path("stuck.gif")).unwrap();
        rustix::pipe::fcntl_setpipe_size(&pipe, 1).unwrap();
        let child = folder.command("", words).stderr(Stdio::piped()).spawn().unwrap();
        eventually(|| rustix::io::ioctl_fionread(&pipe).unwrap() > 0);
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    let said = terminate("run walk --realtime --preview stuck.gif --overlays o.jsonl");
    assert!(said.contains("the preview output hung"), "{said}");
    assert!(!read_overlays(&folder.path("o.jsonl")).unwrap().is_empty());
    // A replay has only the one thread.
    assert!(terminate("run walk --preview stuck.gif").contains("an output hangs"));
}
