//! Reads a cgroup's CPU time from `cpu.stat`. It includes that of the cgroup's descendants.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use mitax_model::stats::Seconds;

#[derive(Clone, Copy, Debug)]
pub struct Account {
    /// The cgroup's id. A recreated cgroup has a new one, and its times start from zero.
    pub id: u64,
    pub cpu_seconds: Seconds,
    pub user_seconds: Seconds,
}

impl Account {
    pub fn read(directory: &Path) -> Option<Self> {
        let stat = fs::read_to_string(directory.join("cpu.stat")).ok()?;
        let seconds = |key| {
            let value = stat.lines().find_map(|line| line.strip_prefix(key))?;
            Some(Seconds(value.parse::<f64>().ok()? / 1e6))
        };
        Some(Self {
            id: fs::metadata(directory).ok()?.ino(),
            cpu_seconds: seconds("usage_usec ")?,
            user_seconds: seconds("user_usec ")?,
        })
    }
}
