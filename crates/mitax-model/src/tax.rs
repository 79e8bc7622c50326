//! The CPU time that the same work would not have needed under `mitigations=off`.

mod margins;

use std::collections::BTreeMap;

use self::margins::Margins;
use crate::estimate::{Count, Estimate, Seconds};
use crate::event::{Event, Events};
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Mechanism, Policy};
use crate::price::PriceList;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tax {
    /// The priced part. Its bounds are not the sum of the mechanisms' bounds.
    pub total: Estimate<Seconds>,
    pub mechanisms: BTreeMap<Mechanism, Estimate<Seconds>>,
    /// Active, and missing in whole or in part from the total.
    pub unpriced: Vec<Mechanism>,
}

impl Tax {
    /// `None` if mechanisms are active and none of them can be priced.
    pub fn of(events: &Events, prices: &PriceList, host: &Host) -> Option<Self> {
        let mut mechanisms = BTreeMap::<Mechanism, Estimate<Seconds>>::new();
        let mut margins = Margins::default();
        let refills = refills(events, prices);
        for cost in &prices.unit_costs {
            let amount = if cost.event == Event::TlbRefill {
                refills
            } else {
                events.get(&cost.event).copied()
            };
            if let Some(amount) = amount {
                *mechanisms.entry(cost.mechanism).or_default() += amount * cost.seconds;
                margins.add(amount, cost);
            }
        }
        let is_priced = |active: &ActiveMechanism| {
            let paid_on = active.paid_on(host.architecture);
            let is_covered = |&event: &Event| {
                let amount = events.get(&event);
                amount.is_some_and(|amount| {
                    amount.upper == 0.0 || prices.cost(active.name, event).is_some()
                })
            };
            let no_guest_ran = || {
                events
                    .get(&Event::VmExit)
                    .is_some_and(|exits| exits.upper == 0.0)
            };
            (!paid_on.is_empty() && paid_on.iter().all(is_covered))
                || (active.policy == Policy::Guests && no_guest_ran())
        };
        let unpriced: Vec<Mechanism> = host
            .mitigations
            .mechanisms
            .iter()
            .filter(|active| !is_priced(active))
            .map(|active| active.name)
            .collect();
        let cpu_seconds = events
            .get(&Event::CpuSecond)
            .map_or(f64::INFINITY, |cpu| cpu.upper);
        let is_known = unpriced.is_empty() || !mechanisms.is_empty();
        let tax = Self {
            total: margins.total(),
            mechanisms,
            unpriced,
        };
        is_known.then(|| tax.within(cpu_seconds))
    }

    /// Lowers each upper bound to the CPU time that the tax is a part of.
    pub(crate) fn within(mut self, cpu_seconds: f64) -> Self {
        for seconds in self.mechanisms.values_mut().chain([&mut self.total]) {
            *seconds = seconds.upper_at_most(cpu_seconds);
        }
        self
    }

    /// Adds a later stretch of time, whose word on what is unpriced stands.
    pub fn extend(&mut self, later: Self) {
        self.total += later.total;
        for (mechanism, seconds) in later.mechanisms {
            *self.mechanisms.entry(mechanism).or_default() += seconds;
        }
        self.unpriced = later.unpriced;
    }

    /// A counter stands still once nothing can be priced, which is not a tax of zero.
    pub fn stood_still_since(&self, earlier: &Self, host: &Host) -> bool {
        let is_unpriced = |active: &ActiveMechanism| self.unpriced.contains(&active.name);
        self.total.upper <= earlier.total.upper
            && !self.unpriced.is_empty()
            && host.mitigations.mechanisms.iter().all(is_unpriced)
    }

    pub fn main_mechanism(&self) -> Option<Mechanism> {
        dearest(&self.mechanisms)
    }
}

/// `None` if none of them costs anything.
pub fn dearest(mechanisms: &BTreeMap<Mechanism, Estimate<Seconds>>) -> Option<Mechanism> {
    let paid = mechanisms.iter().filter(|(_, seconds)| seconds.value > 0.0);
    paid.max_by(|a, b| a.1.value.total_cmp(&b.1.value))
        .map(|(&mechanism, _)| mechanism)
}

/// The pages that code touches grow about as the root of the time that it runs for. That time is
/// what is left after the entries' tax and after the refills themselves.
pub(crate) fn refills(events: &Events, prices: &PriceList) -> Option<Estimate<Count>> {
    const MICROSECOND: f64 = 1e-6;
    let (syscalls, faults) = (
        *events.get(&Event::Syscall)?,
        *events.get(&Event::PageFault)?,
    );
    let on_entries =
        syscalls * prices.total(Event::Syscall) + faults * prices.total(Event::PageFault);
    let (entries, cpu_seconds) = (syscalls + faults, events.get(&Event::CpuSecond)?.value);
    let left = |taxed: f64| (cpu_seconds - taxed).max(0.0) / MICROSECOND;
    // Where KPTI empties the TLB so does a switch between processes, and that is not tax.
    let switches = events
        .get(&Event::ProcessSwitch)
        .map_or(0.0, |count| count.value);
    let taxed_share = (1.0 - switches / entries.value).max(0.0);
    // The root of a quadratic: work + price × share × √(entries × work) = left.
    let half =
        prices.total(Event::TlbRefill).value / MICROSECOND * taxed_share * entries.value.sqrt()
            / 2.0;
    let root_of_work = (half * half + left(on_entries.value)).sqrt() - half;
    Some(Estimate::new(
        taxed_share * entries.lower.sqrt() * root_of_work,
        taxed_share * entries.value.sqrt() * root_of_work,
        (entries.upper * left(on_entries.lower)).sqrt(),
    ))
}
