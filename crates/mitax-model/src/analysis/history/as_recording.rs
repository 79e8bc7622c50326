//! A boot's work in the form of a recording, so that it can be priced elsewhere, and the way back.

use super::{Baskets, Entry, Period};
use crate::counting::Measurements;
use crate::mechanism::{Call, Event, Events, Mechanism};
use crate::pricing::{Method, Profile};
use crate::stats::{Estimate, Seconds};
use crate::tax::{Recording, Run};

impl Entry {
    /// Each sound run is a period.
    pub fn of_recording(recording: &Recording) -> Self {
        let period = |run: &&Run| Period {
            bill: run.bill.clone(),
            events: (run.counts.iter().map(|(&event, it)| (event, it.value))).collect(),
        };
        let profile = &recording.profile;
        Self {
            periods: recording.sound_runs().iter().map(period).collect(),
            calibrations: vec![profile.into()],
            baskets: Baskets(Vec::from_iter(profile.measurements.timed_basket())),
            ..Self::new(recording.host.clone())
        }
    }

    /// One run of the whole host, over all of its periods.
    pub fn as_recording(&self) -> Recording {
        let (total, bill) = (self.total(), self.bill());
        let exact = |(event, amount)| (event, Estimate::exact(amount));
        let mut counts: Events = total.events.into_iter().map(exact).collect();
        counts.insert(Event::CpuSecond, Estimate::exact(bill.cpu_seconds.0));

        let last = self.calibrations.last().cloned().unwrap_or_default();
        let mut prices = last.prices;
        // The history keeps only what was timed, so the other prices follow from their lines.
        for (&line, &seconds) in &bill.mechanism_seconds {
            let (method, paid_on) = match self.host.mitigations.active(line) {
                _ if prices.unit_costs.iter().any(|cost| cost.mechanism == line) => continue,
                Some(active) => (Method::Published, active.paid_on(self.host.architecture)),
                None if line == Mechanism::Unexplained => {
                    (Method::Basket, &[Event::KernelSecond][..])
                }
                None => continue,
            };
            let amount: f64 = paid_on.iter().map(|event| event.value_in(&counts)).sum();
            for &event in paid_on.iter().filter(|_| amount > 0.0) {
                prices.add(line, event, method, seconds * amount.recip());
            }
        }

        let in_calls = Call::all().filter_map(|call| counts.get(&Event::CallSecond(call)).copied());
        let unseen = Estimate::exact(Event::InterruptsOffSecond.value_in(&counts));
        let run = Run {
            exit_status: 0,
            bill,
            overhead_seconds: Seconds::ZERO,
            kernel_seconds: (in_calls.reduce(|a, b| a + b)).map(|all| (all - unseen).retyped()),
            counts,
        };
        let profile = Profile {
            prices,
            ..Profile::new(self.host.clone(), Measurements::default(), None)
        };
        Recording::new(Vec::new(), false, profile, vec![run])
    }
}
