//! Computes the rate, the duration and the tax of some work's syscalls, switches and flushes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::charge::charges;
use super::{Bill, Occurrence, Reconciler, sum};
use crate::counting::{Latencies, SyscallClass};
use crate::mechanism::{Call, Event, Events, Experiment, Mechanism};
use crate::pricing::Profile;
use crate::stats::{Count, Estimate, Histogram, Ratio, Seconds};

/// A mean or a median needs this many timings, and a 99th percentile needs the larger number.
const MIN_TIMINGS: u64 = 20;
const MIN_TAIL_TIMINGS: u64 = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// A flush that the host has no mechanism for is absent.
    pub events: BTreeMap<Occurrence, Figures>,
    /// A class with too few timings is absent.
    pub syscall_classes: BTreeMap<SyscallClass, ClassFigures>,
}

/// The figures of one kind of event. Each is `None` if it is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub per_second: Option<Estimate<Count>>,
    /// The mean duration of one event.
    pub seconds: Option<Estimate<Seconds>>,
    /// The part of that duration which is tax.
    pub tax_seconds: Option<Estimate<Seconds>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassFigures {
    #[serde(flatten)]
    pub figures: Figures,
    pub median_seconds: Seconds,
    pub p99_seconds: Option<Seconds>,
    /// The number of syscalls that were timed for these figures.
    pub timed: u64,
}

/// One stretch of work, with its bill and the unit prices behind it.
struct Billed<'a> {
    bill: &'a Bill,
    events: &'a Events,
    profile: &'a Profile,
    timed_syscall: MaybeSeconds,
    /// The fixed tax of one syscall and of one switch.
    on_syscall: MaybeSeconds,
    on_switch: MaybeSeconds,
    /// The share of the kernel's time that goes to thunks, and to all else that slows its code.
    in_kernel_code: Estimate<Ratio>,
}

type MaybeSeconds = Option<Estimate<Seconds>>;

impl Activity {
    /// Computes the figures. `bill`, `events` and `latencies` must cover the same work and time.
    pub fn new(
        bill: &Bill,
        events: &Events,
        latencies: &Latencies,
        profile: &Profile,
        is_whole_host: bool,
    ) -> Self {
        let work = Billed::new(bill, events, latencies, profile);
        let applies = |it: &Occurrence| {
            it.mechanisms().is_empty() || it.active(&profile.host).next().is_some()
        };
        let figures = |it| (it, work.figures(it, latencies, is_whole_host));
        let timed = latencies
            .syscalls
            .values()
            .map(|it| it.count() as f64)
            .sum();
        let class = |(&class, timings)| Some((class, work.class(timings, timed)?));
        Self {
            events: Occurrence::iter().filter(applies).map(figures).collect(),
            syscall_classes: latencies.syscalls.iter().filter_map(class).collect(),
        }
    }

    pub fn get(&self, occurrence: Occurrence) -> Figures {
        self.events.get(&occurrence).copied().unwrap_or_default()
    }
}

impl<'a> Billed<'a> {
    fn new(
        bill: &'a Bill,
        events: &'a Events,
        latencies: &Latencies,
        profile: &'a Profile,
    ) -> Self {
        let settled = Reconciler::default().reconcile(events, &profile.prices);
        let prices = settled.as_ref().map_or(&profile.prices, |it| &it.prices);
        let charges = charges(events, prices, &profile.host);
        let all: f64 = charges
            .iter()
            .map(|(n, cost)| n.value * cost.seconds.value)
            .sum();
        let tax_on = |is_wanted: fn(Event) -> bool| {
            let wanted = charges.iter().filter(|(_, it)| is_wanted(it.event));
            // A bill is fitted to the CPU time, and its parts must follow.
            let tax = bill.tax_seconds?.value;
            Some(sum::count_times_price(wanted.copied()) * if all > 0.0 { tax / all } else { 1.0 })
        };
        let each = |total, event| per(total, events.get(&event).copied());
        let in_code = tax_on(|it| {
            use Event::{CallSecond, InterruptsOffSecond, KernelSecond, ThunkSecond};
            matches!(
                it,
                ThunkSecond(_) | InterruptsOffSecond | KernelSecond | CallSecond(_)
            )
        });
        // Syscalls are timed only now and then, so together they can seem to outlast the kernel's
        // time. They must not seem to pay more than it did.
        let timed_syscall = timed_syscall(latencies, profile);
        let in_syscalls = timed_syscall.unwrap_or_default().value * Event::Syscall.value_in(events);
        let in_kernel = Event::KernelSecond.value_in(events).max(in_syscalls);
        Self {
            bill,
            events,
            profile,
            timed_syscall,
            on_syscall: each(tax_on(|it| it == Event::Syscall), Event::Syscall),
            on_switch: each(
                tax_on(|it| Event::SWITCHES.contains(&it)),
                Event::ContextSwitch,
            ),
            in_kernel_code: (in_code.unwrap_or_default() * in_kernel.max(f64::EPSILON).recip())
                .at_most(1.0)
                .retyped(),
        }
    }

    fn figures(&self, of: Occurrence, latencies: &Latencies, is_whole_host: bool) -> Figures {
        let host = &self.profile.host;
        let mut count = of.count(self.events, host);
        let each = |total: MaybeSeconds| per(total, count);
        let (seconds, tax_seconds) = match of {
            Occurrence::Syscall => {
                let seconds = self.timed_syscall.or_else(|| self.sampled_syscall(count?));
                (seconds, self.tax_within(seconds, self.on_syscall))
            }
            Occurrence::ContextSwitch => {
                let seconds = mean(latencies.context_switches.values());
                if !is_whole_host {
                    // To a task, and so to `perf`, going idle and coming back is one switch.
                    let to_idle = Event::IdleEntry.value_in(self.events);
                    count = count.map(|all| all * (1.0 - to_idle / all.value.max(1.0)));
                }
                (seconds, self.tax_within(seconds, self.on_switch))
            }
            Occurrence::PageTableSwitch => {
                let tax = self.line(Mechanism::Kpti);
                let all = tax.zip(self.address_space_loads());
                (each(all.map(|(tax, loads)| tax + loads)), each(tax))
            }
            Occurrence::Ibpb | Occurrence::BufferClear | Occurrence::L1dFlush => {
                let tax = each(of.active(host).map(|it| self.line(it.name)).sum()).or_else(|| {
                    let active = of.active(host).next()?;
                    let event = *active.paid_on(host.architecture).first()?;
                    self.profile.prices.cost(active.name, event)
                });
                (tax, tax)
            }
            // Under KPTI, a flush has a second address space to clear, which has no price.
            Occurrence::TlbFlush => {
                let has_kpti = host.mitigations.active(Mechanism::Kpti).is_some();
                (None, (!has_kpti).then(Estimate::default))
            }
            Occurrence::WakeUp => (
                each(Some(self.bill.cpu_seconds.into())),
                each(self.bill.tax_seconds),
            ),
        };
        Figures {
            per_second: self.per_second(count),
            seconds,
            tax_seconds,
        }
    }

    /// Returns the figures of one class of syscall. `all_timed` counts the timings of all classes.
    fn class(&self, timings: &Histogram, all_timed: f64) -> Option<ClassFigures> {
        let (entry, timed) = (self.empty_syscall()?, timings.count());
        let seconds = Some(mean([timings])? + entry);
        let quantile = |share| Some(timings.quantile(share)? + Seconds(entry.value));
        let count = self.events.get(&Event::Syscall);
        Some(ClassFigures {
            figures: Figures {
                per_second: self.per_second(count.map(|&all| all * (timed as f64 / all_timed))),
                seconds,
                tax_seconds: self.tax_within(seconds, self.on_syscall),
            },
            median_seconds: quantile(0.5)?,
            p99_seconds: quantile(0.99).filter(|_| timed >= MIN_TAIL_TIMINGS),
            timed,
        })
    }

    fn per_second(&self, count: Option<Estimate<Count>>) -> Option<Estimate<Count>> {
        count?.over::<Seconds, _>(self.bill.wall_seconds.into())
    }

    fn empty_syscall(&self) -> MaybeSeconds {
        self.profile.measurements.timing(Experiment::NullSyscall)
    }

    /// Estimates a syscall's duration from samples. They cannot tell all of the kernel's other work
    /// from syscalls, so the bounds are wide.
    fn sampled_syscall(&self, count: Estimate<Count>) -> MaybeSeconds {
        let in_kernel = Event::KernelSecond.seconds_in(self.events)?;
        let (most, least) = (per(Some(in_kernel), Some(count))?, self.empty_syscall()?);
        let in_faults = Event::CallSecond(Call::Exception).value_in(self.events) / count.value;
        let value = (most.value - in_faults).max(least.value);
        Some(Estimate::new(
            least.lower,
            value,
            most.upper.max(least.upper),
        ))
    }

    /// Returns the tax in one event that takes `seconds` in the kernel and has the fixed price
    /// `own`.
    fn tax_within(&self, seconds: MaybeSeconds, own: MaybeSeconds) -> MaybeSeconds {
        let seconds = seconds?;
        let tax = own? + seconds * self.in_kernel_code;
        Some(
            tax.with_value(tax.value.min(seconds.value))
                .at_most(seconds.upper),
        )
    }

    /// Returns a mechanism's tax, which is a range if it cannot be told apart within the boundary.
    fn line(&self, name: Mechanism) -> MaybeSeconds {
        if self.profile.host.mitigations.active(name).is_none() {
            Some(Estimate::default())
        } else if self.profile.prices.in_boundary.contains(&name) {
            Some(self.bill.seconds_of(Mechanism::Boundary)?.ceiling())
        } else {
            self.bill.seconds_of(name)
        }
    }

    /// Returns the time spent loading address spaces. One load costs what a process switch takes
    /// beyond a thread switch, less any barrier.
    fn address_space_loads(&self) -> MaybeSeconds {
        let with_barrier = self
            .profile
            .measurements
            .timing(Experiment::ProcessSwitch)?;
        let each = with_barrier - self.profile.prices.total(Event::ProcessSwitch);
        Some(*self.events.get(&Event::AddressSpaceSwitch)? * each)
    }
}

/// Returns the mean of the timed syscalls, with the entry and exit that the probes cannot see.
fn timed_syscall(latencies: &Latencies, profile: &Profile) -> MaybeSeconds {
    Some(
        mean(latencies.syscalls.values())?
            + profile.measurements.timing(Experiment::NullSyscall)?,
    )
}

/// Divides `total` by `count`. The count's error is left out, since the total mostly shares it.
fn per(total: MaybeSeconds, count: Option<Estimate<Count>>) -> MaybeSeconds {
    total?.over::<Count, _>(Estimate::exact(count?.value))
}

fn mean<'a>(parts: impl IntoIterator<Item = &'a Histogram>) -> MaybeSeconds {
    let mut parts = parts.into_iter();
    let mut all = parts.next()?.clone();
    parts.for_each(|part| all.merge(part));
    (all.count() >= MIN_TIMINGS).then(|| all.mean())
}
