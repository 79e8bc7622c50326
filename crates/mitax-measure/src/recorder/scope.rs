//! Decides whose work a recording counts.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io, process};

use mitax_ebpf::OWNER_COMMAND;
use mitax_host::Roots;
use mitax_host::cgroups::{self, Account};
use tracing::warn;
use walkdir::{DirEntry, WalkDir};

use super::process::RunningProcess;
use crate::session::OwnerRef;
use crate::sources::used::ResourceUsage;

/// All of the recorded work has this name as its owner.
pub const OWNER: &str = "recorded";

pub enum Scope {
    Command,
    Process(RunningProcess),
    Host,
    Cgroup(Cgroup),
}

/// A cgroup and those below it. It is known by its path, so it outlasts a service's restart.
pub struct Cgroup {
    /// The path is relative to the root of the hierarchy.
    pub path: PathBuf,
    directory: PathBuf,
    /// This caches, by id, whether each cgroup that has been seen is in the subtree.
    members: HashMap<u64, bool>,
    walked_in_batch: bool,
}

impl Scope {
    pub fn cgroup(&self) -> Option<&Cgroup> {
        match self {
            Self::Cgroup(cgroup) => Some(cgroup),
            Self::Command | Self::Process(_) | Self::Host => None,
        }
    }

    pub fn process(&self) -> Option<&RunningProcess> {
        match self {
            Self::Process(process) => Some(process),
            Self::Command | Self::Cgroup(_) | Self::Host => None,
        }
    }

    /// Returns a function that names owners for one batch, and walks the cgroup's tree at most
    /// once.
    pub(super) fn namer(&mut self) -> impl FnMut(OwnerRef) -> Option<String> {
        if let Self::Cgroup(cgroup) = self {
            cgroup.walked_in_batch = false;
        }
        |owner_ref| self.includes(owner_ref.owner).then(|| OWNER.to_owned())
    }

    pub(super) fn includes(&mut self, owner: u64) -> bool {
        match self {
            Self::Command | Self::Process(_) => owner == OWNER_COMMAND,
            Self::Host => true,
            Self::Cgroup(cgroup) => cgroup.includes(owner),
        }
    }
}

impl Cgroup {
    /// Opens a cgroup by its path in `/proc/PID/cgroup`, with or without the mount point before it.
    pub fn open(roots: &Roots, path: &Path) -> io::Result<Self> {
        let mount = cgroups::mount(roots)
            .ok_or_else(|| io::Error::other("no cgroup v2 hierarchy is mounted"))?;
        let below = path.strip_prefix(&mount).unwrap_or(path).components();
        let below: PathBuf = below.filter(|part| *part != Component::RootDir).collect();
        let cgroup = Self {
            path: Path::new("/").join(&below),
            directory: mount.join(&below),
            members: HashMap::new(),
            walked_in_batch: false,
        };
        if cgroup.read().is_none() {
            return Err(io::Error::other(format!(
                "{} has no such cgroup; `systemctl show -P ControlGroup UNIT` gives a service's",
                mount.display()
            )));
        }
        Ok(cgroup)
    }

    pub(super) fn read(&self) -> Option<Account> {
        Account::read(&self.directory)
    }

    /// Returns the CPU time since `before`, or `None` if the cgroup has been removed.
    pub(super) fn used_since(&self, before: Option<Account>) -> Option<ResourceUsage> {
        let readings = before.zip(self.read());
        let Some((before, now)) = readings.filter(|(before, now)| before.id == now.id) else {
            warn!("the cgroup was removed, so this run's CPU time comes from samples alone");
            return None;
        };
        Some(ResourceUsage {
            cpu_seconds: now.cpu_seconds - before.cpu_seconds,
            user_seconds: now.user_seconds - before.user_seconds,
            ..ResourceUsage::default()
        })
    }

    fn includes(&mut self, id: u64) -> bool {
        if !self.members.contains_key(&id) && !self.walked_in_batch {
            self.walked_in_batch = true;
            // Only a walk that comes after an id was seen can show that it is outside.
            self.members.insert(id, false);
            let found = self.tree().into_iter().flat_map(fs::metadata);
            self.members.extend(found.map(|found| (found.ino(), true)));
        }
        self.members.get(&id) == Some(&true)
    }

    pub(super) fn holds_mitax(&self) -> bool {
        let own = process::id().to_string();
        let tree = self.tree().into_iter();
        let mut lists = tree.flat_map(|cgroup| fs::read_to_string(cgroup.join("cgroup.procs")));
        lists.any(|list| list.lines().any(|pid| pid == own))
    }

    fn tree(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.directory).into_iter().flatten();
        let cgroups = entries.filter(|entry| entry.file_type().is_dir());
        cgroups.map(DirEntry::into_path).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cgroup_includes_its_children_even_late_ones_and_no_sibling() -> io::Result<()> {
        let sysfs = tempfile::tempdir()?;
        let mount = sysfs.path().join("fs/cgroup");
        let create = |name| {
            fs::create_dir_all(mount.join(name))?;
            fs::write(
                mount.join(name).join("cpu.stat"),
                "usage_usec 5\nuser_usec 3\n",
            )?;
            fs::metadata(mount.join(name)).map(|directory| directory.ino())
        };
        let ids = [create("web")?, create("web/a")?, create("web2")?];
        fs::write(mount.join("cgroup.controllers"), "")?;
        let roots = Roots {
            sysfs: sysfs.path().into(),
            ..Roots::default()
        };
        assert!(Cgroup::open(&roots, Path::new("/db")).is_err());
        for path in ["web".into(), "/web/".into(), mount.join("web")] {
            assert_eq!(Cgroup::open(&roots, &path)?.path.as_os_str(), "/web");
        }
        let mut scope = Scope::Cgroup(Cgroup::open(&roots, Path::new("/web"))?);
        assert_eq!(ids.map(|id| scope.includes(id)), [true, true, false]);
        let late = create("web/a/late")?;
        // This batch has had its walk, so the answer must not be remembered.
        scope.includes(late);
        drop(scope.namer());
        assert!(scope.includes(late));
        Ok(())
    }
}
