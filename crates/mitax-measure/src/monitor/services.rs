//! Decides which services have a series of their own, and for how long.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mitax_host::Roots;
use mitax_host::cgroups::{Identities, Names};
use mitax_model::counting::Sites;
use mitax_model::stats::{Count, Seconds, poisson};
use mitax_model::tax::Identity;
use mitax_model::tax::snapshot::OVERFLOW_SERVICE;
use tracing::warn;

use super::service_time::ServiceTime;
use crate::Settings;
use crate::session::{OwnerRef, SiteSamples};
use crate::sources::clocks::monotonic_seconds;

/// A service keeps its series this long after it is gone, for a restart and for a last scrape.
const GRACE_SECONDS: Seconds = Seconds(60.0);

/// A service must be this many times busier to take another's series, so that series do not flap.
const INCUMBENT_ADVANTAGE: f64 = 2.0;

/// One service keeps this many sites, which take about 10 kB.
const MAX_SITES: usize = 48;

pub struct Services {
    names: Names,
    identities: Identities,
    time: ServiceTime,
    max_admitted: usize,
    /// The services that have a series, each with the time when it was last known to exist.
    admitted: BTreeMap<String, Seconds>,
    /// Each service's samples since the last review, whether it has a series or not.
    samples: BTreeMap<String, Count>,
    sites: BTreeMap<String, Arc<Sites>>,
}

impl Services {
    pub fn new(roots: &Roots, settings: &Settings) -> Self {
        let names = Names::new(roots, settings.cgroup_depth).splitting(&settings.split_cgroups);
        if let Some(limit) = names.limit().filter(|_| settings.max_cgroups > 0) {
            warn!("{limit}");
        }
        Self {
            names,
            identities: Identities::new(roots),
            time: ServiceTime::new(roots),
            max_admitted: settings.max_cgroups,
            admitted: BTreeMap::new(),
            samples: BTreeMap::new(),
            sites: BTreeMap::new(),
        }
    }

    pub fn begin_batch(&mut self) {
        self.names.begin_batch();
    }

    /// Returns the function with which a session names owners. The daemon watches them all.
    pub fn namer(&mut self) -> impl FnMut(OwnerRef) -> Option<String> {
        |owner_ref| Some(self.name(owner_ref))
    }

    fn name(&mut self, owner_ref: OwnerRef) -> String {
        let name = (self.max_admitted > 0)
            .then(|| owner_ref.service(&mut self.names))
            .flatten();
        if let Some(name) = &name {
            *self.samples.entry(name.clone()).or_default() += owner_ref.samples;
        }
        match name {
            Some(name)
                if self.admitted.len() < self.max_admitted || self.admitted.contains_key(&name) =>
            {
                self.admitted.insert(name.clone(), monotonic_seconds());
                name
            }
            _ => OVERFLOW_SERVICE.to_owned(),
        }
    }

    pub fn add(&mut self, sampled: SiteSamples) {
        let name = self.name(sampled.owner_ref);
        let sites = Arc::make_mut(self.sites.entry(name).or_default());
        sites.add(sampled.site, sampled.hits);
        sites.trim(MAX_SITES);
    }

    pub fn sites(&self, name: &str) -> Arc<Sites> {
        self.sites.get(name).cloned().unwrap_or_default()
    }

    /// Looks up the pod and container names of the services that have a series.
    pub fn identify(&mut self) {
        for warning in self
            .identities
            .follow(&self.admitted.keys().cloned().collect())
        {
            warn!("{warning}");
        }
    }

    pub fn identities(&self) -> Arc<BTreeMap<String, Identity>> {
        self.identities.known()
    }

    pub fn of_owner(&mut self, owner: u64) -> String {
        self.name(OwnerRef {
            owner,
            ..OwnerRef::default()
        })
    }

    /// Returns each service's CPU time since the last call, where the kernel accounts for it.
    pub fn cpu_seconds(&mut self) -> BTreeMap<String, Seconds> {
        let services = self.names.whole_subtrees().iter();
        self.time
            .growth(services.filter(|(name, _)| self.admitted.contains_key(*name)))
    }

    /// Forgets the services that have been gone for a while, lets busy ones take the place of quiet
    /// ones, and returns those that now have a series.
    pub fn review(&mut self) -> BTreeSet<String> {
        let samples = std::mem::take(&mut self.samples);
        if self.max_admitted == 0 {
            return BTreeSet::new();
        }
        let (live, now) = (self.names.live(), monotonic_seconds());
        let mut ranked = Vec::new();
        for (name, &count) in &samples {
            if live.contains(name) && !self.admitted.contains_key(name) {
                ranked.push((count.0, name.clone(), now));
            }
        }
        for (name, seen_at) in std::mem::take(&mut self.admitted) {
            let count = samples.get(&name).copied().unwrap_or_default();
            let seen_at = if live.contains(&name) { now } else { seen_at };
            if now - seen_at < GRACE_SECONDS {
                ranked.push((poisson(count).upper * INCUMBENT_ADVANTAGE, name, seen_at));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let kept = ranked.into_iter().take(self.max_admitted);
        self.admitted = kept.map(|(_, name, seen_at)| (name, seen_at)).collect();
        self.sites.retain(|name, sites| {
            Arc::make_mut(sites).decay();
            name == OVERFLOW_SERVICE || self.admitted.contains_key(name)
        });
        self.admitted.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_busy_latecomer_takes_the_series_of_a_quiet_service() {
        let sysfs = tempfile::tempdir().unwrap();
        let mount = sysfs.path().join("fs/cgroup");
        let [quiet, busy] = ["quiet", "busy"].map(|name| {
            fs::create_dir_all(mount.join(name)).unwrap();
            fs::metadata(mount.join(name)).unwrap().ino()
        });
        fs::write(mount.join("cgroup.controllers"), "").unwrap();
        let roots = Roots {
            sysfs: sysfs.path().into(),
            ..Roots::default()
        };
        let mut services = Services::new(
            &roots,
            &Settings {
                max_cgroups: 1,
                ..Settings::default()
            },
        );
        let mut round = |quiet_samples, busy_samples| {
            let names = [(quiet, quiet_samples), (busy, busy_samples)].map(|(owner, samples)| {
                services.name(OwnerRef {
                    owner,
                    samples: Count(samples),
                    ..OwnerRef::default()
                })
            });
            services.review();
            names
        };
        assert_eq!(round(100.0, 150.0), ["/quiet", "other"]);
        assert_eq!(round(10.0, 500.0), ["/quiet", "other"]);
        assert_eq!(round(10.0, 500.0), ["other", "/busy"]);
    }
}
