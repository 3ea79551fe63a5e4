//! The headset's server, from the outside: over sockets and serial ports, and in the files that it leaves.

mod access;
mod commission;
mod jobs;
mod power_cut;
mod procedures;
mod rig;
mod serial;
mod stream;
