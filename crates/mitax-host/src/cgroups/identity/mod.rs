//! Finds the names of pods, containers and virtual machines, in files that their managers keep.

mod engines;
mod kubelet;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mitax_model::tax::Identity;

use super::label::SHORT_ID_DIGITS;
use crate::Roots;

/// Lookups back off exponentially up to this limit, since a pod's sandbox never gets a name.
const MAX_ROUNDS_BETWEEN_TRIES: u32 = 16;

type IdentityMap = BTreeMap<String, Identity>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Manager {
    Kubelet,
    Docker,
    Podman,
}

pub struct Identities {
    root: PathBuf,
    /// Each service's identity. It is kept while the service exists, even if its manager fails.
    known: Arc<IdentityMap>,
    /// The number of rounds for which each service has lacked a complete identity.
    waiting: BTreeMap<String, u32>,
    failing: BTreeSet<Manager>,
}

impl Identities {
    pub fn new(roots: &Roots) -> Self {
        Self {
            root: roots.rootfs.clone(),
            known: Arc::default(),
            waiting: BTreeMap::new(),
            failing: BTreeSet::new(),
        }
    }

    pub fn known(&self) -> Arc<IdentityMap> {
        Arc::clone(&self.known)
    }

    /// Looks up these services and forgets all others. Returns a warning for each new failure.
    pub fn follow(&mut self, services: &BTreeSet<String>) -> Vec<String> {
        self.waiting.retain(|name, _| services.contains(name));
        if !self.known.keys().all(|name| services.contains(name)) {
            Arc::make_mut(&mut self.known).retain(|name, _| services.contains(name));
        }
        let mut due = BTreeMap::<Manager, Vec<&String>>::new();
        for name in services {
            if self.known.contains_key(name) && !self.waiting.contains_key(name) {
                continue;
            }
            if let Some(identity) = engines::virtual_machine(name) {
                Arc::make_mut(&mut self.known).insert(name.clone(), identity);
            } else if let Some(manager) = manager_of(name) {
                let rounds = self.waiting.entry(name.clone()).or_default();
                *rounds += 1;
                if rounds.is_power_of_two() || rounds.is_multiple_of(MAX_ROUNDS_BETWEEN_TRIES) {
                    due.entry(manager).or_default().push(name);
                }
            }
        }
        let mut warnings = Vec::new();
        for (manager, names) in due {
            let directory = self.root.join(manager.directory());
            match self.look_up(manager, &directory, &names) {
                Ok(()) => drop(self.failing.remove(&manager)),
                Err(cause) if self.failing.insert(manager) => warnings.push(format!(
                    "new {} have only their IDs until mitax can read {}: {cause}",
                    manager.subjects(),
                    directory.display()
                )),
                Err(_) => {}
            }
        }
        warnings
    }

    fn look_up(&mut self, manager: Manager, directory: &Path, names: &[&String]) -> io::Result<()> {
        let ids: Vec<_> = names.iter().filter_map(|it| container_id(it)).collect();
        let found = match manager {
            Manager::Kubelet => kubelet::read(directory),
            Manager::Docker => engines::docker(directory, &ids),
            Manager::Podman => engines::podman(directory),
        }?;
        for &name in names {
            let (pod, container) = (kubelet::pod_uid(name), container_id(name));
            let whole = container.or(pod).and_then(|id| found.get(id));
            if whole.is_some() {
                self.waiting.remove(name);
            }
            if let Some(identity) = whole.or_else(|| found.get(pod?)) {
                Arc::make_mut(&mut self.known).insert(name.clone(), identity.clone());
            }
        }
        Ok(())
    }
}

impl Manager {
    fn subjects(self) -> &'static str {
        match self {
            Self::Kubelet => "pods",
            Self::Docker | Self::Podman => "containers",
        }
    }

    fn directory(self) -> &'static str {
        match self {
            Self::Kubelet => "var/log/containers",
            Self::Docker => "var/lib/docker/containers",
            Self::Podman => "var/lib/containers/storage/overlay-containers",
        }
    }
}

fn manager_of(service: &str) -> Option<Manager> {
    if kubelet::pod_uid(service).is_some() {
        return Some(Manager::Kubelet);
    }
    let before = service.rsplit_once(container_id(service)?)?.0;
    if before.ends_with("/docker-") || before.ends_with("/docker/") {
        Some(Manager::Docker)
    } else {
        before.ends_with("/libpod-").then_some(Manager::Podman)
    }
}

/// Returns the short container ID in a service's name. The end of a pod's UID only looks like one.
fn container_id(service: &str) -> Option<&str> {
    let is_id =
        |it: &&str| it.len() == SHORT_ID_DIGITS && it.bytes().all(|it| it.is_ascii_hexdigit());
    // CRI-O's monitor of a container has that container's ID.
    let levels = service
        .split('/')
        .filter(|it| !it.starts_with("pod-") && !it.contains("conmon"));
    levels
        .filter_map(|it| it.rsplit(['-', ':']).next())
        .find(is_id)
}
