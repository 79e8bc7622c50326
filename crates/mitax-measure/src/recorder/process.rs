//! Finds a process that is running already, its descendants and their CPU time.

use std::os::unix::fs::MetadataExt;
use std::{fs, io, process};

use mitax_host::{parse_lossily, printable};
use mitax_model::stats::Seconds;
use procfs::process::{Stat, Status, all_processes};
use tracing::warn;

use crate::sources::used::ResourceUsage;

/// The kernel's `PROC_PID_INIT_INO`. The probes know processes by their numbers there.
const FIRST_PID_NAMESPACE: u64 = 0xEFFF_FFFC;

pub struct RunningProcess {
    pub name: String,
    pid: i32,
    /// The start time tells this process from a later one with the same PID.
    started_at: u64,
}

/// Reads a process's name as a sample gives it. The kernel may have cut it inside a character.
pub(super) fn name_of(pid: i32) -> io::Result<String> {
    let name = fs::read(format!("/proc/{pid}/comm"))?;
    Ok(printable(name.strip_suffix(b"\n").unwrap_or(&name)))
}

impl RunningProcess {
    /// Finds the process with this PID, or the one that has this thread.
    pub fn open(pid: i32) -> io::Result<Self> {
        if fs::metadata("/proc/self/ns/pid")?.ino() != FIRST_PID_NAMESPACE {
            return Err(io::Error::other(
                "mitax is in a container: run it in the host's PID namespace, or use --cgroup",
            ));
        }
        let status: Status =
            parse_lossily(format!("/proc/{pid}/status")).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => io::Error::other("there is no such process"),
                _ => error,
            })?;
        let stat: Stat = parse_lossily(format!("/proc/{}/stat", status.tgid))?;
        Ok(Self {
            name: format!("{} ({})", name_of(stat.pid)?, stat.pid),
            pid: stat.pid,
            started_at: stat.starttime,
        })
    }

    pub(super) fn pids(&self) -> Vec<u32> {
        self.tree()
            .iter()
            .map(|it| it.pid.cast_unsigned())
            .collect()
    }

    /// Returns the CPU time since the process started, or `None` once it has ended.
    pub(super) fn used(&self) -> Option<ResourceUsage> {
        let tree = self.tree();
        let seconds = |ticks: fn(&Stat) -> u64| {
            Seconds(tree.iter().map(ticks).sum::<u64>() as f64 / procfs::ticks_per_second() as f64)
        };
        let user_seconds = seconds(|it| it.utime + it.cutime.cast_unsigned());
        (!tree.is_empty()).then(|| ResourceUsage {
            user_seconds,
            cpu_seconds: user_seconds + seconds(|it| it.stime + it.cstime.cast_unsigned()),
            ..ResourceUsage::default()
        })
    }

    /// Returns the CPU time since `before`, or `None` if the process has ended or a descendant has
    /// left the tree with its time.
    pub(super) fn used_since(&self, before: Option<ResourceUsage>) -> Option<ResourceUsage> {
        let used = self
            .used()
            .zip(before)
            .map(|(now, before)| now.since(before));
        used.filter(|it| it.user_seconds.min(it.cpu_seconds) >= Seconds::ZERO).or_else(|| {
            warn!("the process or one of its children has gone, so this run's CPU time comes from samples alone");
            None
        })
    }

    fn tree(&self) -> Vec<Stat> {
        let all = all_processes()
            .into_iter()
            .flatten()
            .filter_map(|it| it.ok()?.stat().ok());
        let (mut tree, mut rest): (Vec<_>, Vec<_>) = all
            .filter(|it| it.pid.cast_unsigned() != process::id())
            .partition(|it| (it.pid, it.starttime) == (self.pid, self.started_at));
        let mut visited = 0;
        while let Some(parent) = tree.get(visited).map(|it| it.pid) {
            tree.extend(rest.extract_if(.., |it| it.ppid == parent));
            visited += 1;
        }
        tree
    }
}
