//! Sets what the probes saw of one run against the kernel's own accounts, and prices it.

use mitax_host::counters::Counters;
use mitax_model::estimate::{Count, Estimate, Ratio, Seconds};
use mitax_model::event::{Event, Events};
use mitax_model::evidence::Counted;
use mitax_model::profile::Profile;
use mitax_model::recording::{EventSummary, RecordedTax, Run};
use mitax_model::region::Region;
use mitax_model::usage::Usage;

use super::watch::OWNER;
use crate::busy_time::Discrepancy;
use crate::free_counters::{interrupt_rate, stand_in_for_sampler, total};
use crate::observer::Observer;
use crate::system::ChildUsage;

pub struct Account {
    pub used: Option<Used>,
    /// Whether `used` has all of the work.
    pub is_complete: bool,
    /// Whether the probes saw all of it.
    pub is_exact: bool,
    pub is_whole_host: bool,
    pub guests: Events,
    pub host: Counters,
    pub wall_seconds: f64,
}

/// What the kernel charged to the recorded work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Used {
    pub cpu_seconds: f64,
    pub user_seconds: f64,
    pub context_switches: Option<f64>,
    pub page_faults: Option<f64>,
}

impl From<ChildUsage> for Used {
    fn from(usage: ChildUsage) -> Self {
        Self {
            cpu_seconds: usage.cpu_seconds,
            user_seconds: usage.user_seconds,
            context_switches: Some(usage.context_switches),
            page_faults: Some(usage.page_faults),
        }
    }
}

impl Used {
    pub fn by_host(host: &Counters, own_seconds: f64) -> Self {
        let all = Self {
            cpu_seconds: total(host, |cpu| cpu.busy_seconds),
            user_seconds: total(host, |cpu| cpu.user_seconds),
            context_switches: Some(host.context_switches as f64),
            page_faults: Some(host.page_faults as f64),
        };
        all.less(own_seconds)
    }

    pub fn less(mut self, own_seconds: f64) -> Self {
        self.cpu_seconds = (self.cpu_seconds - own_seconds).max(0.0);
        self.user_seconds = self.user_seconds.min(self.cpu_seconds);
        self
    }
}

/// KVM does not say whose guests exited, so they are known only if there were none.
pub fn guests_of_command(ran_guests: bool) -> Events {
    let none = [Event::VmExit, Event::GuestFlush].map(|event| (event, Estimate::exact(0.0)));
    none.into_iter().filter(|_| !ran_guests).collect()
}

impl Account {
    pub fn settle(self, mut observer: Observer, exit_status: u8, profile: &Profile) -> Run {
        let sampler_seconds = observer.watched_ticks * observer.sample_seconds();
        let used = self.used.filter(|_| !self.is_exact);
        let anchor = used.filter(|_| self.is_complete);
        let work_seconds = anchor.map(|used| used.less(sampler_seconds).cpu_seconds);
        let correction = (work_seconds.filter(|_| self.is_whole_host)).map_or(0.0, |counted| {
            Discrepancy::of(counted, &self.host, self.wall_seconds, &observer.evidence).correction()
        });
        let busy_seconds = total(&self.host, |cpu| cpu.busy_seconds) + correction;
        let counted = Counted {
            cpu_seconds: work_seconds.map(|counted| counted + correction),
            context_switches: anchor.and_then(|used| used.context_switches),
            is_whole_host: self.is_whole_host,
            page_faults: anchor.and_then(|used| used.page_faults),
            interrupt_rate: interrupt_rate(
                &self.host,
                busy_seconds,
                observer.ticks,
                self.wall_seconds,
            ),
        };
        if let Some(used) = used.filter(|_| observer.watched_ticks == 0.0) {
            let evidence = &mut observer.evidence;
            stand_in_for_sampler(evidence, OWNER, used.cpu_seconds, used.user_seconds);
        }
        let mut counts = Usage::of(&observer.evidence, &counted, &observer.costs).total;
        counts.extend(self.guests);
        let cpu_seconds = counts.get(&Event::CpuSecond).map_or(0.0, |cpu| cpu.value);
        Run {
            exit_status,
            wall_seconds: self.wall_seconds,
            cpu_seconds,
            overhead_seconds: sampler_seconds + observer.probe_seconds,
            kernel_seconds: kernel_seconds(&observer, cpu_seconds),
            events: EventSummary::of(&counts, &profile.host),
            tax: RecordedTax::of(&counts, profile),
            counts,
        }
    }
}

/// The probes' own time is in the kernel too, so it comes out of both the part and the whole.
fn kernel_seconds(observer: &Observer, cpu_seconds: f64) -> Option<Estimate<Seconds>> {
    let evidence = Some(&observer.evidence).filter(|evidence| evidence.symbols)?;
    let owner = evidence.owners.get(OWNER)?;
    let (samples, probe_seconds) = if owner.outside_windows.count() > 0.0 {
        let samples = owner.outside_windows;
        let probes = (observer.costs).within(&owner.probed_outside, samples.seconds());
        (samples, probes.value)
    } else {
        (owner.inside_windows, observer.probe_seconds)
    };
    let in_kernel = samples.time_in(Region::INTERRUPTIBLE_KERNEL) - Estimate::exact(probe_seconds);
    let all = Estimate::<Count>::exact(samples.seconds() - probe_seconds);
    let share: Estimate<Ratio> = in_kernel.over(all)?;
    Some(Estimate::exact(cpu_seconds) * share.at_most(1.0))
}
