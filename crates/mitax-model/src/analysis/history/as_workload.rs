//! Turns a boot into a workload, so that it can be priced elsewhere or compared with another boot.

use super::period::exact_counts;
use super::{Entry, Period, Usage};
use crate::cost::{Machine, Work, Workload};
use crate::mechanism::{Call, Event, Experiment, Mechanism};
use crate::pricing::{Method, PriceList, Profile};
use crate::stats::Seconds;
use crate::tax::{Activity, Bill, WHOLE_HOST};

impl From<&Entry> for Workload {
    fn from(entry: &Entry) -> Self {
        let unsampled = entry.periods.iter().filter(|it| !it.has_mix());
        let total = entry.total();
        let bill = entry.bill_of(&total);
        let usage = Usage {
            cpu_seconds: bill.cpu_seconds,
            unsampled_seconds: unsampled.map(|it| it.bill.cpu_seconds).sum(),
            events: total.events,
        };
        let work = Work {
            bill,
            ..entry.work_of(&usage)
        };
        let services = entry.services.iter();
        Self {
            subject: WHOLE_HOST.to_owned(),
            machine: Machine {
                host: entry.host.clone(),
                prices: entry.prices_of(&work),
                calibrations: entry.calibrations.clone(),
                baskets: entry.baskets.clone(),
                unpriced: entry.unpriced.clone(),
                ..Machine::default()
            },
            work,
            services: services
                .map(|(name, it)| (name.clone(), entry.work_of(it)))
                .collect(),
        }
    }
}

impl Entry {
    /// Returns the rate, duration and tax of the host's events, from this entry's own `workload`.
    pub fn activity(&self, workload: &Workload) -> Activity {
        let Workload { machine, work, .. } = workload;
        let mut measured = machine.typical_measurements();
        let null_syscall = self.calibrations.last().and_then(|it| it.null_syscall);
        measured
            .timings
            .extend(null_syscall.map(|it| (Experiment::NullSyscall, it)));
        let profile = Profile {
            prices: machine.prices.clone(),
            ..Profile::new(machine.host.clone(), measured, None)
        };
        Activity::new(&work.bill, &work.events, &self.latencies, &profile, true)
    }

    fn work_of(&self, usage: &Usage) -> Work {
        let cpu_seconds = usage.cpu_seconds;
        let mut events = exact_counts(&usage.events, cpu_seconds);
        // A service keeps only what it has done, so what the host counted and it lacks is zero.
        if self
            .periods
            .iter()
            .any(|it| it.events.contains_key(&Event::Syscall))
        {
            events.entry(Event::Syscall).or_default();
        }
        let sampled = cpu_seconds - usage.unsampled_seconds;
        if sampled > Seconds::ZERO && self.periods.iter().any(Period::has_mix) {
            events.entry(Event::CallSecond(Call::Other)).or_default();
            for event in Call::all().flat_map(|it| [Event::Call(it), Event::CallSecond(it)]) {
                events
                    .entry(event)
                    .and_modify(|it| *it = *it * (cpu_seconds / sampled));
            }
        }
        let bill = Bill {
            cpu_seconds,
            ..Bill::default()
        };
        Work::new(bill, events)
    }

    /// A history keeps the timed prices and no reference, so the other prices follow from their lines.
    fn prices_of(&self, Work { bill, events, .. }: &Work) -> PriceList {
        let last = self.calibrations.last();
        let mut prices = last.map(|it| it.prices.clone()).unwrap_or_default();
        // With a reference, the unexplained line has taken the place of the published prices.
        if bill.mechanism_seconds.contains_key(&Mechanism::Unexplained)
            && !PriceList::brackets_the_entry(&prices.unit_costs)
        {
            prices.remove_line(Mechanism::Unexplained);
        } else {
            prices.add_published(&self.host);
        }
        for (&line, &seconds) in &bill.mechanism_seconds {
            let (method, paid_on) = match self.host.mitigations.active(line) {
                _ if prices.unit_costs.iter().any(|cost| cost.mechanism == line) => continue,
                Some(active) => (Method::Published, active.paid_on(self.host.architecture)),
                None if line == Mechanism::Unexplained => {
                    (Method::Basket, &[Event::KernelSecond][..])
                }
                None => continue,
            };
            let amount: f64 = paid_on.iter().map(|event| event.value_in(events)).sum();
            for &event in paid_on.iter().filter(|_| amount > 0.0) {
                prices.add(line, event, method, seconds * amount.recip());
            }
        }
        prices
    }
}
