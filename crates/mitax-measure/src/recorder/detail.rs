//! Collects a recording's samples and latencies by service, process, syscall and stack.

use std::collections::BTreeMap;

use mitax_host::Roots;
use mitax_host::cgroups::Names;
use mitax_model::counting::{Latencies, Sites};
use mitax_model::tax::snapshot::OVERFLOW_SERVICE;

use super::frames::{Frames, is_in_a_probe};
use super::scope::{OWNER, Scope};
use crate::Settings;
use crate::session::SiteSamples;

/// With this many sites, a recording with stacks takes about 50 MB.
const MAX_SITES: usize = 30_000;

#[derive(Default)]
pub struct RunDetail {
    pub sites: Sites,
    pub latencies: BTreeMap<String, Latencies>,
}

pub struct Detail {
    /// The samples and latencies of the last run.
    pub latest: RunDetail,
    /// The samples and latencies of the runs that were kept.
    pub kept: RunDetail,
    pub frames: Option<Frames>,
    services: Option<Names>,
}

impl Detail {
    pub fn new(roots: &Roots, scope: &Scope, stacks: bool) -> Self {
        Self {
            latest: RunDetail::default(),
            kept: RunDetail::default(),
            frames: stacks.then(Frames::new),
            services: matches!(scope, Scope::Host)
                .then(|| Names::new(roots, Settings::default().cgroup_depth)),
        }
    }

    pub fn begin_run(&mut self) {
        self.latest = RunDetail::default();
    }

    pub fn add(&mut self, batch: impl Iterator<Item = SiteSamples>) {
        self.services.iter_mut().for_each(Names::begin_batch);
        self.frames.iter_mut().for_each(Frames::begin_batch);
        for mut sampled in batch {
            sampled.site.service = self.services.as_mut().map(|names| {
                sampled
                    .owner_ref
                    .service(names)
                    .unwrap_or(OVERFLOW_SERVICE.to_owned())
            });
            if let Some(frames) = &mut self.frames {
                sampled.site.stack = frames.stack(&sampled);
            }
            if !is_in_a_probe(&sampled.site.stack) {
                self.latest.sites.add(sampled.site, sampled.hits);
            }
        }
        // Symbolizing merges many addresses into one function, so that trimming loses fewer stacks.
        if self.latest.sites.0.len() > MAX_SITES {
            self.name_compiled(false);
        }
        self.latest.sites.trim(MAX_SITES);
    }

    fn name_compiled(&mut self, is_final: bool) {
        if let Some(frames) = &self.frames {
            self.latest.sites =
                frames.name_compiled(std::mem::take(&mut self.latest.sites), is_final);
        }
    }

    pub fn add_latencies(&mut self, owner: u64, latencies: &Latencies) {
        let name = match &mut self.services {
            Some(names) => names.resolve(owner).unwrap_or(OVERFLOW_SERVICE.to_owned()),
            None => OWNER.to_owned(),
        };
        self.latest
            .latencies
            .entry(name)
            .or_default()
            .merge(latencies);
    }

    pub fn keep_run(&mut self) {
        self.name_compiled(true);
        let RunDetail { sites, latencies } = std::mem::take(&mut self.latest);
        for (site, hits) in sites.0 {
            self.kept.sites.add(site, hits);
        }
        self.kept.sites.trim(MAX_SITES);
        for (name, more) in latencies {
            self.kept.latencies.entry(name).or_default().merge(&more);
        }
    }
}
