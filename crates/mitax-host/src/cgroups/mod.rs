//! Maps the cgroup ids that the probes report to service names.
//!
//! `walk` scans the cgroup tree, and `label` and `service` build the names. `identity` adds the
//! names of pods and containers, and `cpu_stat` reads a cgroup's CPU time.

mod cpu_stat;
mod identity;
mod label;
mod service;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub use glob::Pattern;
use procfs::ProcessCGroups;

pub use self::cpu_stat::Account;
pub use self::identity::Identities;
use self::service::DepthLimit;
use crate::{Roots, parse_lossily};

/// Walks are limited by a token bucket that gains this many directory visits (about 0.5 ms) a
/// batch. A churning tree of 2,000 cgroups is walked every tenth batch, and a small one always.
const VISITS_PER_BATCH: usize = 200;
/// The size of that bucket, which lets a new service on a quiet host be named at once.
const BURST_VISITS: usize = 5_000;
const MAX_ADOPTED: usize = 256;

/// Returns the mount point of the cgroup v2 hierarchy, or `None` on a host with v1 only.
pub fn mount(roots: &Roots) -> Option<PathBuf> {
    ["fs/cgroup", "fs/cgroup/unified"]
        .map(|path| roots.sysfs.join(path))
        .into_iter()
        .find(|path| path.join("cgroup.controllers").exists())
}

/// Returns the v2 cgroup directory of a process, given the process's directory in procfs.
pub fn directory_of(roots: &Roots, process: &Path) -> Option<PathBuf> {
    let all: ProcessCGroups = parse_lossily(process.join("cgroup")).ok()?;
    let unified = all.into_iter().find(|it| it.hierarchy == 0)?;
    Some(mount(roots)?.join(unified.pathname.trim_start_matches('/')))
}

pub(crate) fn id_of(roots: &Roots, process: &Path) -> Option<u64> {
    Some(directory_of(roots, process)?.metadata().ok()?.ino())
}

/// A cache from the id of a cgroup, which is the inode number of its v2 directory, to its service.
#[derive(Debug, Default)]
pub struct Names {
    /// The cgroup v2 mount point, or `None` on a host with v1 only.
    mount: Option<PathBuf>,
    limit: DepthLimit,
    known: HashMap<u64, String>,
    /// The latest results of [`Self::adopt`], so that a window can name what a sample has named.
    adopted: BTreeMap<u64, String>,
    /// The cgroups that only the last walk has seen, each with its parent's service.
    seen_once: HashMap<u64, String>,
    whole_subtrees: BTreeMap<String, PathBuf>,
    /// The ids that a walk did not find. The kernel does not reuse them.
    gone: HashSet<u64>,
    walked_in_batch: bool,
    unpaid_visits: usize,
}

impl Names {
    /// Names are cut after `depth` levels.
    pub fn new(roots: &Roots, depth: usize) -> Self {
        Self {
            mount: mount(roots),
            limit: DepthLimit {
                depth,
                split: Vec::new(),
            },
            ..Self::default()
        }
    }

    /// Keeps one more level in the name of each service that a pattern matches.
    #[must_use]
    pub fn splitting(mut self, patterns: &[Pattern]) -> Self {
        self.limit.split = patterns.to_vec();
        self
    }

    /// Refills the budget for walks. Call it before each round of [`Self::resolve`], about once a
    /// second.
    pub fn begin_batch(&mut self) {
        self.walked_in_batch = false;
        self.unpaid_visits = self.unpaid_visits.saturating_sub(VISITS_PER_BATCH);
    }

    /// Returns the service's name, such as `/system.slice/redis.service`.
    ///
    /// Returns `None` if the cgroup was removed before a walk saw it, or if it is new and walks
    /// have used up their budget. A known one keeps its name until [`Self::live`] finds it gone.
    pub fn resolve(&mut self, id: u64) -> Option<String> {
        if self.mount.is_none() {
            return Some(service::ROOT.to_owned());
        }
        // A service may start after this batch's walk. Among short jobs, one walk has to do.
        let may_walk = (!self.walked_in_batch || self.adopted.is_empty())
            && self.unpaid_visits <= BURST_VISITS;
        if may_walk && !self.known.contains_key(&id) && !self.gone.contains(&id) {
            let found = self.walk();
            self.unpaid_visits += found.len();
            if !found.contains_key(&id) {
                self.gone.insert(id);
            }
            self.learn(found);
            self.walked_in_batch = true;
        }
        let name = self.known.get(&id).or_else(|| self.seen_once.get(&id));
        name.or_else(|| self.adopted.get(&id)).cloned()
    }

    /// A new service among short jobs counts as their parent until a second walk finds it. Else each
    /// window would go to the job that is alive, and none to the parent that pays for all the others.
    fn learn(&mut self, found: HashMap<u64, String>) {
        if self.adopted.is_empty() {
            self.seen_once = HashMap::new();
            return self.known.extend(found);
        }
        let adopters: HashSet<&Path> = self.adopted.values().map(Path::new).collect();
        let services: HashSet<&String> = self.known.values().collect();
        let (mut seen_once, mut lasting) = (HashMap::new(), Vec::new());
        for (id, name) in found {
            let is_new = !services.contains(&name) && !self.seen_once.contains_key(&id);
            match Path::new(&name).parent() {
                Some(parent) if is_new && adopters.contains(parent) => {
                    seen_once.insert(id, parent.display().to_string());
                }
                _ => lasting.push((id, name)),
            }
        }
        self.seen_once = seen_once;
        self.known.extend(lasting);
    }

    /// Gives a cgroup that [`Self::resolve`] cannot name the service of its nearest known ancestor.
    /// `ancestors` are listed from the top down.
    pub fn adopt(&mut self, id: u64, ancestors: &[u64]) -> Option<String> {
        let name = ancestors
            .iter()
            .rev()
            .find_map(|it| self.known.get(it))?
            .clone();
        if self.adopted.len() >= MAX_ADOPTED {
            self.adopted.pop_first();
        }
        self.adopted.insert(id, name.clone());
        Some(name)
    }

    /// Returns the services that still exist. It walks the tree, and forgets every removed cgroup.
    pub fn live(&mut self) -> BTreeSet<String> {
        self.known = self.walk();
        self.gone = HashSet::new();
        self.adopted.clear();
        self.seen_once = HashMap::new();
        let mut names: BTreeSet<_> = self.known.values().cloned().collect();
        names.insert(service::ROOT.to_owned());
        names
    }

    /// Returns the directory of each service whose CPU time is one cgroup's [`Account`], as of the
    /// last walk.
    pub fn whole_subtrees(&self) -> &BTreeMap<String, PathBuf> {
        &self.whole_subtrees
    }

    /// Returns a warning if this host's cgroup layout hides services from mitax.
    pub fn limit(&self) -> Option<String> {
        let Some(mount) = &self.mount else {
            return Some(
                "no cgroup v2 hierarchy is mounted, so every service is counted under \"/\"; \
                 boot with systemd.unified_cgroup_hierarchy=1 to tell them apart"
                    .to_owned(),
            );
        };
        // Every cgroup has this file except the true root.
        mount.join("cgroup.type").exists().then(|| {
            "mitax is inside a cgroup namespace, so services outside it have no name; \
             share the host's namespace (docker run --cgroupns=host) or mount the host's sysfs"
                .to_owned()
        })
    }

    fn walk(&mut self) -> HashMap<u64, String> {
        let Some(mount) = &self.mount else {
            return HashMap::new();
        };
        let tree = walk::services(mount, &self.limit);
        self.whole_subtrees = tree.whole_subtrees;
        tree.names
    }
}
