//! Reads the CPU time and events that the kernel charged to the host, a cgroup or mitax's children.

use mitax_model::stats::{Count, Ratio, Seconds};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};

use super::counters::Interval;

#[derive(Clone, Copy, Default)]
pub struct ResourceUsage {
    pub cpu_seconds: Seconds,
    pub user_seconds: Seconds,
    pub context_switches: Option<Count>,
    pub page_faults: Option<Count>,
}

impl ResourceUsage {
    pub fn by_host(interval: &Interval) -> Self {
        Self {
            cpu_seconds: interval.total(|cpu| cpu.busy_seconds),
            user_seconds: interval.total(|cpu| cpu.user_seconds),
            context_switches: Some(Count(interval.counters.context_switches as f64)),
            page_faults: Some(Count(interval.counters.page_faults as f64)),
        }
    }

    /// Returns the totals of the children that have been waited for.
    pub fn by_children() -> Self {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("the arguments are valid");
        let seconds = |time: TimeVal| Seconds(time.num_microseconds() as f64 / 1e6);
        let faults = usage.minor_page_faults() + usage.major_page_faults();
        let switches = usage.voluntary_context_switches() + usage.involuntary_context_switches();
        Self {
            cpu_seconds: seconds(usage.user_time() + usage.system_time()),
            user_seconds: seconds(usage.user_time()),
            context_switches: Some(Count(switches as f64)),
            page_faults: Some(Count(faults as f64)),
        }
    }

    pub fn since(self, earlier: Self) -> Self {
        let growth = |now: Option<Count>, earlier: Option<Count>| Some(now? - earlier?);
        Self {
            cpu_seconds: self.cpu_seconds - earlier.cpu_seconds,
            user_seconds: self.user_seconds - earlier.user_seconds,
            context_switches: growth(self.context_switches, earlier.context_switches),
            page_faults: growth(self.page_faults, earlier.page_faults),
        }
    }

    pub fn without_events_of(self, part: Self) -> Self {
        let rest = self.since(part);
        Self {
            context_switches: rest.context_switches.map(|it| it.max(Count::ZERO)),
            page_faults: rest.page_faults.map(|it| it.max(Count::ZERO)),
            ..self
        }
    }

    /// Returns the share of the time in user code, or a half if there was no time.
    pub fn user_share(self) -> Ratio {
        if self.cpu_seconds > Seconds::ZERO {
            Ratio((self.user_seconds / self.cpu_seconds).min(1.0))
        } else {
            Ratio(0.5)
        }
    }

    /// Takes out `own_seconds`, the part of the CPU time that is mitax's own.
    pub fn without_own(self, own_seconds: Seconds) -> Self {
        let cpu_seconds = (self.cpu_seconds - own_seconds).max(Seconds::ZERO);
        Self {
            cpu_seconds,
            user_seconds: self.user_seconds.min(cpu_seconds),
            ..self
        }
    }
}
