//! KVM's own statistics, from debugfs. They count what this host's guests pay for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::Roots;
use crate::roots::read_text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KvmCounters {
    pub exits: u64,
    /// `None` where KVM has no such statistic, as on arm64.
    pub l1d_flushes: Option<u64>,
    /// The totals cover living machines only, so differences are taken machine by machine.
    machines: BTreeMap<OsString, Machine>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Machine {
    exits: u64,
    l1d_flushes: u64,
}

/// `None` without KVM, without debugfs, or without the right to read it.
pub fn read(roots: &Roots) -> Option<KvmCounters> {
    let directory = roots.sysfs.join("kernel/debug/kvm");
    // Under lockdown the directory lists but its files do not open. That is unknown, not zero.
    number(&directory.join("exits"))?;
    let machines = fs::read_dir(&directory)
        .ok()?
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| {
            let machine = Machine {
                exits: number(&entry.path().join("exits"))?,
                l1d_flushes: number(&entry.path().join("l1d_flush")).unwrap_or(0),
            };
            Some((entry.file_name(), machine))
        });
    let counts_flushes = directory.join("l1d_flush").exists();
    Some(KvmCounters::sum(machines.collect(), counts_flushes))
}

impl KvmCounters {
    /// What was added since `earlier`. A machine that has ended takes its last interval with it.
    pub fn since(&self, earlier: &Self) -> Self {
        let machines = self.machines.iter().map(|(name, now)| {
            // The name is `pid-fd`. Fewer exits than before mean a new machine under an old name.
            let before = earlier.machines.get(name).copied();
            let before = before
                .filter(|before| before.exits <= now.exits)
                .unwrap_or_default();
            let added = Machine {
                exits: now.exits - before.exits,
                l1d_flushes: now.l1d_flushes.saturating_sub(before.l1d_flushes),
            };
            (name.clone(), added)
        });
        Self::sum(machines.collect(), self.l1d_flushes.is_some())
    }

    fn sum(machines: BTreeMap<OsString, Machine>, counts_flushes: bool) -> Self {
        Self {
            exits: machines.values().map(|machine| machine.exits).sum(),
            l1d_flushes: counts_flushes
                .then(|| machines.values().map(|machine| machine.l1d_flushes).sum()),
            machines,
        }
    }
}

fn number(path: &Path) -> Option<u64> {
    read_text(path).ok()?.parse().ok()
}
