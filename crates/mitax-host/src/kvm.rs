//! Reads KVM's statistics from debugfs. They count the events for which this host's guests pay.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::Path;

use procfs::FromRead;
use procfs::process::Stat;

use crate::roots::read_text;
use crate::{Roots, cgroups};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KvmCounters {
    /// Whether KVM counts L1D flushes, which it does not on arm64.
    pub counts_flushes: bool,
    /// Each machine's counters, by `pid-fd`. KVM's own totals omit ended machines, so they can
    /// fall.
    pub machines: BTreeMap<OsString, VmCounters>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VmCounters {
    pub exits: u64,
    pub l1d_flushes: u64,
    /// The time that its process has spent in guests.
    pub guest_seconds: f64,
    /// The id of its process's cgroup.
    pub cgroup: Option<u64>,
    /// Whether the machine has ended. Its counts are then its last totals, not an increase.
    pub has_ended: bool,
}

/// Returns `None` without KVM, without debugfs, or without the right to read it.
pub fn read(roots: &Roots) -> Option<KvmCounters> {
    let directory = roots.sysfs.join("kernel/debug/kvm");
    // Under lockdown the directory lists but its files do not open. That is unknown, not zero.
    number(&directory.join("exits"))?;
    let mut seen_pids = BTreeSet::new();
    let machine = |entry: DirEntry| {
        let name = entry.file_name();
        let (pid, _) = name.to_str()?.split_once('-')?;
        let process = roots.procfs.join(pid);
        // One process may have several machines, and its time must count once.
        let stat = seen_pids
            .insert(pid.to_owned())
            .then(|| Stat::from_file(process.join("stat")));
        let guest_ticks = stat.and_then(|stat| stat.ok()?.guest_time).unwrap_or(0);
        let machine = VmCounters {
            exits: number(&entry.path().join("exits"))?,
            l1d_flushes: number(&entry.path().join("l1d_flush")).unwrap_or(0),
            guest_seconds: guest_ticks as f64 / procfs::ticks_per_second() as f64,
            cgroup: cgroups::id_of(roots, &process),
            has_ended: false,
        };
        Some((name, machine))
    };
    Some(KvmCounters {
        counts_flushes: directory.join("l1d_flush").exists(),
        machines: fs::read_dir(&directory)
            .ok()?
            .flatten()
            .filter_map(machine)
            .collect(),
    })
}

impl KvmCounters {
    /// Returns each machine's increase since `earlier`, and marks the machines that have ended.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut machines = earlier.machines.clone();
        for machine in machines.values_mut() {
            machine.has_ended = true;
        }
        for (name, now) in &self.machines {
            // Fewer exits than before mean a new machine under an old name.
            let before = earlier.machines.get(name).copied();
            let before = before
                .filter(|before| before.exits <= now.exits)
                .unwrap_or_default();
            let added = VmCounters {
                exits: now.exits - before.exits,
                l1d_flushes: now.l1d_flushes.saturating_sub(before.l1d_flushes),
                guest_seconds: (now.guest_seconds - before.guest_seconds).max(0.0),
                ..*now
            };
            machines.insert(name.clone(), added);
        }
        Self { machines, ..*self }
    }
}

fn number(path: &Path) -> Option<u64> {
    read_text(path).ok()?.parse().ok()
}
