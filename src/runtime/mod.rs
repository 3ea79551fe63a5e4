//! Threads, clocks and boards: everything that the pipeline is handed rather than reads itself.
//!
//! [`replay`] runs a pipeline on the caller's thread, repeatably. [`live`] runs the same pipeline against the clock:
//!
//! ```text
//! capture ─ newest frame ─► loop ─ a bounded queue each ─► sinks
//!                           │  ▲
//!                           ▼  │
//!                          workers         the caller's thread: watchdog, heat, memory, log
//! ```

mod allocator;
mod background;
mod board;
mod capture;
mod live;
mod pacer;
mod placement;
pub mod qualify;
mod real_time;
mod replay;
mod signals;
mod sink;
mod stats;
mod supervisor;
mod system;

pub use allocator::{CountingAllocator, heap_calls};
pub use board::Board;
pub use live::live;
pub use replay::{replay, replay_until};
pub use signals::stop_on_signal;
pub use sink::Sink;
pub use stats::{LiveStats, Stats, Timing};
pub use system::{resident_mb, temperature_c};
