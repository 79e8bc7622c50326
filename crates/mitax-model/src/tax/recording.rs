//! Holds the tax of a command, a process, a cgroup or the whole host, over one or more runs.

use std::collections::BTreeMap;

use super::{Activity, Bill, Split, WHOLE_HOST, Why, without_arguments};
use crate::counting::{Latencies, Sites};
use crate::host::Host;
use crate::mechanism::{Events, Mechanism};
use crate::pricing::{Mismatch, Profile, UnitCost};
use crate::stats::{Estimate, Seconds, Unit};

#[derive(Clone, Debug)]
pub struct Recording {
    /// The command is empty where each run is a stretch of time, of `cgroup`, of `process` or else
    /// of the whole host. Its arguments may be secret, so views show [`Self::subject`] instead.
    pub command: Vec<String>,
    pub cgroup: Option<String>,
    /// The recorded process's name and PID.
    pub process: Option<String>,
    /// Whether the probes were attached throughout.
    pub exact: bool,
    pub host: Host,
    pub profile: Profile,
    pub runs: Vec<RecordedRun>,
    pub interleaved: Option<Interleaved>,
    /// The samples of all the runs that are averaged.
    pub sites: Sites,
    /// The latencies of those runs, by service in a recording of the whole host.
    pub latencies: BTreeMap<String, Latencies>,
}

/// The control runs of a recording whose own runs opted in to a mechanism.
#[derive(Clone, Debug, PartialEq)]
pub struct Interleaved {
    pub mechanism: Mechanism,
    /// The CPU time of the control run that is paired with each opted-in run.
    pub plain_cpu_seconds: Vec<Seconds>,
}

/// One service's part of the mean run.
pub struct RecordedService {
    pub name: String,
    pub counts: Events,
    pub bill: Bill,
    pub why: Why,
    pub activity: Activity,
}

#[derive(Clone, Debug)]
pub struct RecordedRun {
    pub exit_status: u8,
    /// The bill's wall time includes mitax's overhead, and its CPU time does not.
    pub bill: Bill,
    /// What the probes and the sampler added to the command's CPU time.
    pub overhead_seconds: Seconds,
    /// The part of the CPU time in kernel code that a timer can interrupt, which is where another
    /// mode's thunks would be.
    pub kernel_seconds: Option<Estimate<Seconds>>,
    /// The events are kept with their bounds, so that they can be priced again.
    pub counts: Events,
}

impl Recording {
    pub fn new(
        command: Vec<String>,
        exact: bool,
        profile: Profile,
        runs: Vec<RecordedRun>,
    ) -> Self {
        Self {
            command,
            cgroup: None,
            process: None,
            exact,
            host: profile.host.clone(),
            profile,
            runs,
            interleaved: None,
            sites: Sites::default(),
            latencies: BTreeMap::new(),
        }
    }

    /// Prices the same counts again with `reference`.
    pub fn with_reference(mut self, reference: &Profile) -> Result<Self, Mismatch> {
        reference.check_as_reference(&self.host)?;
        self.profile = Profile::new(
            self.profile.host,
            self.profile.measurements,
            Some(reference),
        );
        Ok(self.priced_again())
    }

    /// Merges a command's processes of one name if it ran several times, since each run has new
    /// PIDs. Until it starts its program, a command's first process bears the name of the `recorder`.
    pub fn with_processes_merged(mut self, recorder: &str) -> Self {
        let Some(program) = self.command.first() else {
            return self;
        };
        let is_recorder = program.rsplit('/').next() == Some(recorder);
        let sites = self.sites.0.into_iter();
        let own = sites.filter(|(site, _)| is_recorder || site.process != recorder);
        let merged = own.map(|(mut site, hits)| {
            site.pid = site.pid.filter(|_| self.runs.len() == 1);
            (site, hits)
        });
        self.sites = merged.collect();
        self
    }

    /// Prices two recordings of one machine alike, since its calibrations differ only by chance.
    /// Returns the index of the one whose prices both now have, if they differed.
    pub fn share_prices(both: &mut [Self; 2]) -> Option<usize> {
        let [one, other] = both.each_ref().map(|it| &it.host);
        let is_one_machine = (&one.fingerprint, &one.mitigations)
            == (&other.fingerprint, &other.mitigations)
            && !one.has_other_flags_than(other)
            && both[0].profile.check_as_own(other).is_ok();
        if !is_one_machine || both[0].profile.prices == both[1].profile.prices {
            return None;
        }
        let quality = |it: &Self| {
            let prices = &it.profile.prices;
            (
                !prices.has_older_thunks(),
                prices.basket.is_some(),
                !prices.lacks_a_reference(),
                prices.unit_costs.len(),
            )
        };
        let giver = usize::from(quality(&both[1]) > quality(&both[0]));
        let mut prices = both[giver].profile.prices.clone();
        // A cost that `record --with` measured belongs to that command, and not to the machine.
        let measured = both.each_ref().map(Self::opted_in_to).concat();
        let is_measured = |cost: &UnitCost| measured.contains(&cost.mechanism);
        prices.unit_costs.retain(|cost| !is_measured(cost));
        for recording in both {
            let own = std::mem::replace(&mut recording.profile.prices, prices.clone());
            recording
                .profile
                .prices
                .unit_costs
                .extend(own.unit_costs.into_iter().filter(is_measured));
            *recording = recording.clone().priced_again();
        }
        Some(giver)
    }

    /// Says what was recorded, in words that are safe to show.
    pub fn subject(&self) -> String {
        match (&self.cgroup, &self.process) {
            (Some(cgroup), _) => format!("the cgroup {cgroup}"),
            (_, Some(process)) => format!("the process {process}"),
            _ if self.command.is_empty() => WHOLE_HOST.to_owned(),
            _ => without_arguments(&self.command.join(" ")),
        }
    }

    /// Returns the runs to average. A failed one did other work, so it counts only if all have
    /// failed.
    pub fn averaged_runs(&self) -> Vec<&RecordedRun> {
        let any_succeeded = self.runs.iter().any(|run| run.exit_status == 0);
        let is_averaged = |run: &&RecordedRun| run.exit_status == 0 || !any_succeeded;
        self.runs.iter().filter(is_averaged).collect()
    }

    /// Returns the bill of the mean run.
    pub fn bill(&self) -> Bill {
        let runs = self.averaged_runs();
        Bill::mean(&runs.iter().map(|run| &run.bill).collect::<Vec<_>>())
    }

    /// Returns the mean of a figure over the runs, or `None` if one of them lacks it.
    pub(crate) fn mean<Of: Unit>(
        &self,
        read: impl Fn(&RecordedRun) -> Option<Estimate<Of>>,
    ) -> Option<Estimate<Of>> {
        let runs = self.averaged_runs();
        let sum: Option<Estimate<Of>> = runs.iter().map(|run| read(run)).sum();
        Some(sum? * (runs.len() as f64).recip())
    }

    /// Returns the events of the mean run.
    pub fn counts(&self) -> Events {
        let events = self
            .averaged_runs()
            .into_iter()
            .take(1)
            .flat_map(|run| run.counts.keys());
        let mean = |&event| Some((event, self.mean(|run| run.counts.get(&event).copied())?));
        events.filter_map(mean).collect()
    }

    pub fn split(&self) -> Split<'_> {
        Split::new(
            &self.sites,
            &self.counts(),
            &self.profile.prices,
            &self.host,
        )
    }

    /// Returns the activity of the mean run.
    pub fn activity(&self) -> Activity {
        let mut latencies = Latencies::default();
        self.latencies.values().for_each(|it| latencies.merge(it));
        let (bill, is_whole_host) = (self.bill(), self.subject() == WHOLE_HOST);
        Activity::new(
            &bill,
            &self.counts(),
            &latencies,
            &self.profile,
            is_whole_host,
        )
    }

    /// Returns the services, the most expensive first. Only a recording of the whole host has any.
    pub fn services(&self) -> Vec<RecordedService> {
        let wall_seconds = self.bill().wall_seconds;
        let service = |(name, (sites, counts)): (&str, (Sites, Events))| {
            let bill = Bill::of_run(&counts, &self.profile, wall_seconds);
            let latencies = self.latencies.get(name).cloned().unwrap_or_default();
            RecordedService {
                name: name.to_owned(),
                activity: Activity::new(&bill, &counts, &latencies, &self.profile, false),
                bill,
                why: Split::new(&sites, &counts, &self.profile.prices, &self.host).why(),
                counts,
            }
        };
        let mut services: Vec<_> = self
            .sites
            .by_service(&self.counts())
            .into_iter()
            .map(service)
            .collect();
        let paid = |it: &RecordedService| it.bill.tax_seconds.map_or(0.0, |tax| tax.value);
        services.sort_by(|a, b| paid(b).total_cmp(&paid(a)));
        services
    }

    pub fn failed_runs(&self) -> usize {
        self.runs.iter().filter(|run| run.exit_status != 0).count()
    }
}
