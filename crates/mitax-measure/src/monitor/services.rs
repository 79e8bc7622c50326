//! Decides which services have a series of their own, and for how long.

use std::collections::{BTreeMap, BTreeSet};

use mitax_ebpf::{OWNER_IDLE, OWNER_UNKNOWN};
use mitax_host::Roots;
use mitax_host::cgroups::Names;
use mitax_model::snapshot::OVERFLOW_SERVICE;
use tracing::warn;

use crate::Settings;
use crate::system::monotonic_seconds;

/// Long enough for a restart, and for Prometheus to scrape the last of it.
const GRACE_SECONDS: f64 = 60.0;

pub struct Services {
    names: Names,
    most: usize,
    /// Each with when it was last known to exist.
    admitted: BTreeMap<String, f64>,
}

impl Services {
    pub fn new(roots: &Roots, settings: &Settings) -> Self {
        let names = Names::new(roots, settings.cgroup_depth);
        if let Some(limit) = names.limit().filter(|_| settings.max_cgroups > 0) {
            warn!("{limit}");
        }
        Self {
            names,
            most: settings.max_cgroups,
            admitted: BTreeMap::new(),
        }
    }

    pub fn begin_batch(&mut self) {
        self.names.begin_batch();
    }

    pub fn name(&mut self, owner: u64) -> String {
        let name = match owner {
            _ if self.most == 0 => None,
            OWNER_UNKNOWN => None,
            // Interrupts on an idle CPU are the kernel's own work, like that of its threads.
            OWNER_IDLE => Some("/".to_owned()),
            id => self.names.resolve(id),
        };
        match name {
            Some(name) if self.admitted.len() < self.most || self.admitted.contains_key(&name) => {
                self.admitted.insert(name.clone(), monotonic_seconds());
                name
            }
            _ => OVERFLOW_SERVICE.to_owned(),
        }
    }

    /// Forgets the services that have been gone for a while, and returns the rest.
    pub fn expire(&mut self) -> BTreeSet<String> {
        if !self.admitted.is_empty() {
            let (live, now) = (self.names.live(), monotonic_seconds());
            self.admitted.retain(|name, seen_at| {
                if live.contains(name) {
                    *seen_at = now;
                }
                now - *seen_at < GRACE_SECONDS
            });
        }
        self.admitted.keys().cloned().collect()
    }
}
