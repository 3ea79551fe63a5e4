//! Ending a run from outside.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Time to drain the sinks and sync their files, and less than the 15 s after which systemd kills the service.
const GRACE: Duration = Duration::from_secs(12);
/// The log may be the very thing that hangs.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// A flag that SIGTERM and Ctrl-C raise. A second Ctrl-C ends the process at once, and SIGTERM within 13 s.
pub fn stop_on_signal() -> io::Result<Arc<AtomicBool>> {
    let (stop, interrupted) = (Arc::default(), Arc::default());
    flag::register_conditional_default(SIGINT, Arc::clone(&interrupted))?;
    flag::register(SIGINT, interrupted)?;
    flag::register(SIGINT, Arc::clone(&stop))?;
    flag::register(SIGTERM, Arc::clone(&stop))?;
    let (mut terminated, handlers_end) = UnixStream::pair()?;
    low_level::pipe::register(SIGTERM, handlers_end)?;
    thread::Builder::new().name("deadline".into()).spawn(move || {
        if terminated.read_exact(&mut [0]).is_ok() {
            thread::sleep(GRACE);
            thread::spawn(|| log::error!("an output hangs, so partsight ends unfinished; check the disk and any pipe"));
            thread::sleep(LAST_WORDS);
            low_level::exit(1);
        }
    })?;
    Ok(stop)
}
