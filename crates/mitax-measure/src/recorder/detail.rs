//! What a run's samples say of who paid: services, processes, syscalls and stacks.

use mitax_host::Roots;
use mitax_host::cgroups::Names;
use mitax_model::counting::Sites;
use mitax_model::tax::snapshot::OVERFLOW_SERVICE;

use super::frames::{Frames, is_in_a_probe};
use super::scope::Scope;
use crate::Settings;
use crate::session::Seen;

/// A recording with stacks then takes about 50 MB.
const MOST_SITES: usize = 30_000;

pub struct Detail {
    /// Of the last run.
    pub latest: Sites,
    /// Of the runs that count.
    pub kept: Sites,
    pub frames: Option<Frames>,
    services: Option<Names>,
}

impl Detail {
    pub fn new(roots: &Roots, scope: &Scope, stacks: bool) -> Self {
        Self {
            latest: Sites::default(),
            kept: Sites::default(),
            frames: stacks.then(Frames::new),
            services: matches!(scope, Scope::Host)
                .then(|| Names::new(roots, Settings::default().cgroup_depth)),
        }
    }

    pub fn begin_run(&mut self) {
        self.latest = Sites::default();
    }

    pub fn add(&mut self, batch: impl Iterator<Item = Seen>) {
        self.services.iter_mut().for_each(Names::begin_batch);
        self.frames.iter_mut().for_each(Frames::begin_batch);
        for mut seen in batch {
            seen.site.service = self.services.as_mut().map(|names| {
                seen.sighting
                    .service(names)
                    .unwrap_or(OVERFLOW_SERVICE.to_owned())
            });
            if let Some(frames) = &mut self.frames {
                seen.site.stack = frames.stack(&seen);
            }
            if !is_in_a_probe(&seen.site.stack) {
                self.latest.add(seen.site, seen.hits);
            }
        }
        self.latest.trim(MOST_SITES);
    }

    pub fn keep_run(&mut self) {
        for (site, hits) in std::mem::take(&mut self.latest).0 {
            self.kept.add(site, hits);
        }
        self.kept.trim(MOST_SITES);
    }
}
