//! Multiplies events by their prices to make a bill.

use super::reconcile::{Reconciled, Reconciler};
use super::{Bill, sum};
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Events, Mechanism, Policy};
use crate::pricing::{Method, PriceList, Profile, UnitCost};
use crate::stats::{Count, Estimate, Seconds};

impl Bill {
    /// Prices the events, and leaves the wall time zero. The tax is unknown if mechanisms are
    /// active and none can be priced.
    pub fn from_events(events: &Events, prices: &PriceList, host: &Host) -> Self {
        Self::for_next_stretch(&mut Reconciler::default(), events, prices, host)
    }

    /// Prices the next stretch of the work whose earlier stretches are in `sums`.
    pub(super) fn for_next_stretch(
        sums: &mut Reconciler,
        events: &Events,
        prices: &PriceList,
        host: &Host,
    ) -> Self {
        let reconciled = sums.reconcile(events, prices);
        let mut bill = match &reconciled {
            Some(reconciled) => Self::reconciled(events, prices, reconciled, host),
            None => Self::itemised(events, prices, host),
        };
        let settled = reconciled.as_ref().map_or(prices, |it| &it.prices);
        let is_whole = settled
            .cost(Mechanism::Unexplained, Event::KernelSecond)
            .is_some();
        for &active in &host.mitigations.mechanisms {
            if !is_priced(active, events, prices, host, is_whole) {
                bill.unpriced.insert(active.name);
            }
        }
        if !bill.unpriced.is_empty() && bill.mechanism_seconds.is_empty() {
            bill.tax_seconds = None;
        }
        let cpu = events.get(&Event::CpuSecond);
        bill.within(Seconds(cpu.map_or(f64::INFINITY, |cpu| cpu.upper)))
    }

    fn itemised(events: &Events, prices: &PriceList, host: &Host) -> Self {
        let charges = charges(events, prices, host);
        let line = |name| {
            let own = charges.iter().filter(|(_, cost)| cost.mechanism == name);
            sum::count_times_price(own.copied())
        };
        let mut bill = Self {
            cpu_seconds: Seconds(Event::CpuSecond.value_in(events)),
            tax_seconds: Some(sum::count_times_price(charges.iter().copied())),
            ..Self::default()
        };
        for (_, cost) in &charges {
            bill.mechanism_seconds
                .entry(cost.mechanism)
                .or_insert_with_key(|&name| line(name));
        }
        bill
    }

    fn reconciled(
        events: &Events,
        prices: &PriceList,
        reconciled: &Reconciled,
        host: &Host,
    ) -> Self {
        let mut bill = Self::itemised(events, &reconciled.prices, host);
        let beside_basket = charges(events, &reconciled.prices, host)
            .into_iter()
            .filter(|(_, cost)| {
                !cost.event.is_in_basket() && cost.mechanism != Mechanism::Unexplained
            });
        bill.tax_seconds = Some(reconciled.total + sum::count_times_price(beside_basket));
        bill.mechanism_seconds
            .insert(Mechanism::Unexplained, reconciled.unexplained);
        // A mechanism with only a published range may account for any part of the unexplained tax.
        for (amount, cost) in charges(events, prices, host) {
            if cost.method == Method::Published && cost.event.is_in_basket() {
                let most = (amount * cost.seconds).at_most(reconciled.unexplained.upper);
                *bill.mechanism_seconds.entry(cost.mechanism).or_default() += most.ceiling();
            }
        }
        bill
    }

    /// Prices a finished run. The tax is capped at its CPU time, which drifted prices could exceed.
    pub fn of_run(events: &Events, profile: &Profile, wall_seconds: Seconds) -> Self {
        let bill = Self {
            wall_seconds,
            ..Self::from_events(events, &profile.prices, &profile.host)
        };
        if events.contains_key(&Event::CpuSecond) {
            bill.capped_at_cpu_time()
        } else {
            bill
        }
    }

    /// Scales the tax down to the CPU time, if it is more.
    pub(crate) fn capped_at_cpu_time(self) -> Self {
        let tax = self.tax_seconds.map_or(0.0, |tax| tax.value);
        let (cpu_seconds, factor) = (self.cpu_seconds, (self.cpu_seconds.0 / tax).min(1.0));
        self.map_tax(|seconds| seconds * factor).within(cpu_seconds)
    }
}

/// Returns each price whose event was counted, with that count.
pub(super) fn charges<'a>(
    events: &Events,
    prices: &'a PriceList,
    host: &Host,
) -> Vec<(Estimate<Count>, &'a UnitCost)> {
    let refills = refills(events, prices);
    let runs = |cost: &&UnitCost| {
        let active = host.mitigations.active(cost.mechanism);
        cost.method != Method::Published
            || !active.is_some_and(|active| awaits_guests(active, events))
    };
    let charge = |cost: &'a UnitCost| match cost.event {
        Event::TlbRefill => Some((refills?, cost)),
        // The price is a share of the work's own time, whatever that is.
        Event::CpuSecond => Some((Estimate::exact(events.get(&cost.event)?.value), cost)),
        event => Some((amount(event, events)?, cost)),
    };
    prices
        .unit_costs
        .iter()
        .filter(runs)
        .filter_map(charge)
        .collect()
}

fn amount(event: Event, events: &Events) -> Option<Estimate<Count>> {
    if event != Event::VcpuSwitch {
        return events.get(&event).copied();
    }
    // A switch between virtual CPUs takes both a VM exit and a context switch.
    let switches = events.get(&Event::ContextSwitch).copied();
    match events.get(&Event::VmExit) {
        Some(exits) => Some(exits.at_most(switches.map_or(f64::INFINITY, |it| it.upper))),
        None => switches.filter(|_| Event::GuestSecond.value_in(events) > 0.0),
    }
}

fn never_happened(event: Event, events: &Events) -> bool {
    amount(event, events).is_some_and(|amount| amount.upper == 0.0)
}

fn awaits_guests(active: ActiveMechanism, events: &Events) -> bool {
    active.policy == Policy::Guests && never_happened(Event::VmExit, events)
}

/// Returns whether the bill covers a mechanism. If `is_whole`, it has a total from the basket,
/// which includes all that the basket's operations pay for, priced or not.
fn is_priced(
    active: ActiveMechanism,
    events: &Events,
    prices: &PriceList,
    host: &Host,
    is_whole: bool,
) -> bool {
    let is_covered = |&event: &Event| {
        never_happened(event, events)
            || (is_whole && event.is_in_basket() && active.policy == Policy::Always)
            || (amount(event, events).is_some() && prices.cost(active.name, event).is_some())
    };
    let charged_on = prices.charged_on(active, host.architecture);
    (!charged_on.is_empty() && charged_on.iter().all(is_covered)) || awaits_guests(active, events)
}

/// Estimates the TLB refills. The pages that code touches grow about as the square root of its run
/// time, which is what is left after the entries' tax and the refills themselves.
pub(crate) fn refills(events: &Events, prices: &PriceList) -> Option<Estimate<Count>> {
    const MICROSECOND: f64 = 1e-6;
    let syscalls = *events.get(&Event::Syscall)?;
    let faults = *events.get(&Event::PageFault)?;
    let on_entries =
        syscalls * prices.total(Event::Syscall) + faults * prices.total(Event::PageFault);
    let (entries, cpu_seconds) = (syscalls + faults, events.get(&Event::CpuSecond)?.value);
    let left = |taxed: f64| (cpu_seconds - taxed).max(0.0) / MICROSECOND;
    // Where KPTI empties the TLB so does a switch between processes, and that is not tax.
    let switches = Event::ProcessSwitch.value_in(events);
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
