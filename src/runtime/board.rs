//! Board profiles: which cores and priority each thread gets, and how hot is too hot.

use std::fs;
use std::path::Path;

use rustix::thread::CpuSet;
use serde::Deserialize;

use crate::formats::{self, Error};

const VERSION: u32 = 1;
const MAX_PROFILE_BYTES: u64 = 100_000;
const GENERIC: &str = include_str!("../../boards/generic.toml");
const BUILT_IN: [(&str, &str); 5] = [
    ("raspberry-pi-5", include_str!("../../boards/raspberry-pi-5.toml")),
    ("raspberry-pi-4", include_str!("../../boards/raspberry-pi-4.toml")),
    ("rk3588", include_str!("../../boards/rk3588.toml")),
    ("jetson-orin-nano", include_str!("../../boards/jetson-orin-nano.toml")),
    ("generic", GENERIC),
];

/// How to run on one kind of computer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    version: u32,
    /// What to call it in messages.
    pub name: String,
    /// The device-tree names that choose it.
    compatible: Vec<String>,
    /// From this temperature on, background work yields.
    pub hot_c: f64,
    #[serde(rename = "loop")]
    pub(super) frame_loop: Role,
    /// Also the sinks that the wearer is waiting for.
    pub(super) capture: Role,
    /// Workers, and the sinks that write files.
    pub(super) background: Role,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Role {
    /// Empty for any.
    pub cores: Vec<usize>,
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Priority {
    /// `SCHED_FIFO`.
    Fifo(u8),
    /// Added to the process's own niceness.
    Nice(i32),
}

impl Board {
    /// The profile that the device tree names, or the generic one.
    pub fn detect() -> Self {
        Self::compatible_with(&fs::read_to_string("/sys/firmware/devicetree/base/compatible").unwrap_or_default())
    }

    /// The built-in profile called `choice`, or else the one in that file.
    pub fn load(choice: &Path) -> Result<Self, Error> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(name, _)| choice.as_os_str().eq_ignore_ascii_case(name)) {
            return Ok(Self::built_in(text));
        }
        if !choice.exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::new(choice, format_args!("is neither a profile's file nor one of {names}")));
        }
        Self::parse(choice, &formats::read_text(choice, MAX_PROFILE_BYTES)?)
    }

    /// `names` is as the device tree has it: each name ends in a zero byte.
    fn compatible_with(names: &str) -> Self {
        let mut boards = BUILT_IN.iter().map(|(_, text)| Self::built_in(text));
        let found = boards.find(|board| names.split('\0').any(|name| board.compatible.iter().any(|own| own == name)));
        found.unwrap_or_else(|| Self::built_in(GENERIC))
    }

    fn built_in(text: &str) -> Self {
        Self::parse(Path::new(""), text).expect("a test parses every built-in profile")
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let board: Self = formats::parse_toml(path, text)?;
        board.check().map_err(|problem| Error::new(path, problem))?;
        Ok(Self { name: crate::teach::one_line(&board.name), ..board })
    }

    fn check(&self) -> Result<(), String> {
        if self.version != VERSION {
            return Err(format!("has version {}, and this partsight reads {VERSION}; update it", self.version));
        }
        if !(30.0..=120.0).contains(&self.hot_c) {
            return Err("`hot_c` must be from 30 to 120, in degrees Celsius".into());
        }
        let roles = [("loop", &self.frame_loop), ("capture", &self.capture), ("background", &self.background)];
        for (name, role) in roles {
            let others = roles.iter().filter(|(other, _)| *other != name).map(|(_, role)| *role);
            role.check(name == "loop", others).map_err(|problem| format!("[{name}]: {problem}"))?;
        }
        Ok(())
    }
}

impl Role {
    fn check<'a>(&self, is_loop: bool, mut others: impl Iterator<Item = &'a Self>) -> Result<(), String> {
        if let Some(core) = self.cores.iter().find(|&&core| core >= CpuSet::MAX_CPU) {
            return Err(format!("there is no core {core}; `lscpu` lists them"));
        }
        let may_meet = |other: &Self| {
            self.cores.is_empty() || other.cores.is_empty() || other.cores.iter().any(|core| self.cores.contains(core))
        };
        match self.priority {
            Priority::Nice(..-20 | 20..) => Err("`nice` must be from -20 to 19".into()),
            Priority::Fifo(0 | 100..) => Err("`fifo` must be from 1 to 99".into()),
            Priority::Fifo(_) if !is_loop => Err("only the loop can be `fifo`; use `nice`".into()),
            // A queue's reader spins while its writer is part way through, so it must never keep that writer waiting.
            Priority::Fifo(_) if others.any(may_meet) => {
                Err("`fifo` needs a core to itself; list `cores` in all three sections, or use `nice`".into())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_device_tree_picks_the_profile() {
        for (names, expected) in [
            ("raspberrypi,5-model-b\0brcm,bcm2712\0", "Raspberry Pi 5"),
            ("raspberrypi,4-compute-module\0brcm,bcm2711\0", "Raspberry Pi 4"),
            ("xunlong,orangepi-5\0rockchip,rk3588s\0", "RK3588"),
            ("nvidia,p3768-0000+p3767-0005-super\0nvidia,p3767-0005\0nvidia,tegra234\0", "Jetson Orin Nano"),
            ("raspberrypi,3-model-b\0brcm,bcm2837\0", "generic"),
            ("", "generic"),
        ] {
            assert_eq!(Board::compatible_with(names).name, expected);
        }
    }

    #[test]
    fn a_bad_profile_is_refused_with_its_cause() {
        for (good, bad, cause) in [
            ("version = 1", "version = 2", "version 2"),
            ("hot_c = 75", "hot_c = 167", "Celsius"),
            ("hot_c = 75", "hot_c = nan", "Celsius"),
            ("hot_c", "hot", "line 6"),
            ("cores = [3]", "cores = [2]", "[loop]: `fifo` needs a core to itself"),
            ("cores = [3]", "cores = []", "[loop]: `fifo` needs a core to itself"),
            ("cores = [3]", "cores = [5000]", "no core 5000"),
            ("fifo = 20", "fifo = 100", "1 to 99"),
            ("nice = 5", "nice = 20", "[background]: `nice`"),
            ("nice = 0", "fifo = 5", "[capture]: only the loop"),
        ] {
            let problem = Board::parse(Path::new("a.toml"), &BUILT_IN[0].1.replace(good, bad)).unwrap_err().to_string();
            assert!(problem.contains(cause), "{problem}");
        }
    }
}
