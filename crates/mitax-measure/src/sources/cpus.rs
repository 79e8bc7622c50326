//! Decides which CPUs are sampled, get windows, and may be calibrated on.

use std::collections::BTreeSet;
use std::io;

use mitax_host::{Roots, core_kinds, isolated_cpus};
use mitax_model::counting::CoreKind;
use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;
use procfs::process::{Process, Task};
use serde::{Deserialize, Serialize};

use crate::Settings;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cpus {
    /// mitax leaves these CPUs alone.
    pub excluded: BTreeSet<usize>,
    /// Calibration never runs on these CPUs either.
    pub excluded_from_calibration: Vec<usize>,
}

impl Cpus {
    pub fn chosen_by(settings: &Settings, roots: &Roots) -> Self {
        Self {
            excluded: settings
                .excluded_cpus
                .clone()
                .map_or_else(|| isolated_cpus(roots), BTreeSet::from_iter),
            excluded_from_calibration: settings.calibration_excluded_cpus.clone(),
        }
    }

    /// Returns whether an excluded CPU exists here, even offline. One config may serve hosts of any
    /// size.
    pub fn excludes_any_of_this_host(&self, roots: &Roots) -> bool {
        let directory = |cpu| roots.sysfs.join(format!("devices/system/cpu/cpu{cpu}"));
        self.excluded.iter().any(|cpu| directory(cpu).exists())
    }

    /// Returns the CPUs that the sampler and the windows run on. Hotplug can change them at any
    /// time.
    pub fn watched(&self) -> io::Result<Vec<u32>> {
        let mut online = aya::util::online_cpus()
            .map_err(|(path, error)| io::Error::other(format!("cannot read {path}: {error}")))?;
        online.retain(|&cpu| !self.excluded.contains(&(cpu as usize)));
        Ok(online)
    }

    /// Moves all of this process's threads and children off the excluded CPUs.
    pub fn keep_off_excluded(&self) -> io::Result<()> {
        if self.excluded.is_empty() {
            return Ok(());
        }
        let mut allowed = sched_getaffinity(Pid::from_raw(0))?;
        for &cpu in self.excluded.range(..CpuSet::count()) {
            allowed.unset(cpu)?;
        }
        let threads = Process::myself().and_then(|own| own.tasks());
        let with_children = |thread: Task| {
            let children = thread.children().unwrap_or_default().into_iter();
            children.map(u32::cast_signed).chain([thread.tid])
        };
        for task in threads
            .map_err(io::Error::other)?
            .flatten()
            .flat_map(with_children)
        {
            match sched_setaffinity(Pid::from_raw(task), &allowed) {
                Ok(()) | Err(Errno::ESRCH) => {}
                Err(Errno::EINVAL) => {
                    return Err(io::Error::other("mitax may run on no other CPU"));
                }
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    /// Returns each kind of core, with the choice of CPUs that keeps calibration on it. The first
    /// is the same on every boot, so that their baskets compare, and it can be calibrated if any
    /// can.
    pub fn by_kind(&self, roots: &Roots) -> Vec<(Option<CoreKind>, Self)> {
        let online = aya::util::online_cpus().unwrap_or_default();
        let online: Vec<_> = online.into_iter().map(|it| it as usize).collect();
        let kinds = core_kinds(roots, &online);
        if kinds.len() < 2 {
            return vec![(None, self.clone())];
        }
        let confined = |(name, cpus): (String, BTreeSet<usize>)| {
            let mut choice = self.clone();
            choice
                .excluded_from_calibration
                .extend(online.iter().filter(|it| !cpus.contains(it)));
            let cpus = cpus.difference(&self.excluded).count();
            (cpus > 0).then_some((Some(CoreKind { name, cpus }), choice))
        };
        let mut kinds: Vec<_> = kinds.into_iter().filter_map(confined).collect();
        if kinds.is_empty() {
            kinds.push((None, self.clone()));
        }
        kinds.sort_by_key(|(_, choice)| choice.for_calibration().is_err());
        kinds
    }

    /// Keeps the calling thread, and its later children, on one CPU that may be calibrated on.
    pub fn settle_on_one(&self) -> io::Result<()> {
        let mut only = CpuSet::new();
        only.set(self.for_calibration()?)?;
        Ok(sched_setaffinity(Pid::from_raw(0), &only)?)
    }

    /// Returns the caller's present CPU, or another if calibration must not run there.
    fn for_calibration(&self) -> io::Result<usize> {
        let allowed = sched_getaffinity(Pid::from_raw(0))?;
        std::iter::once(sched_getcpu()?)
            .chain((0..CpuSet::count()).rev())
            .filter(|cpu| !self.excluded.contains(cpu))
            .find(|cpu| {
                allowed.is_set(*cpu) == Ok(true) && !self.excluded_from_calibration.contains(cpu)
            })
            .ok_or_else(|| io::Error::other("every CPU is to be kept free of calibration"))
    }
}
