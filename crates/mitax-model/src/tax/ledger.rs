//! Prices each interval's events, and adds them to the daemon's monotonic counters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::snapshot::{OVERFLOW_SERVICE, Service, Totals};
use super::{Bill, Reconciler};
use crate::counting::{IntervalEvents, Latencies};
use crate::mechanism::{Event, Events, Mechanism, Policy};
use crate::pricing::Profile;
use crate::stats::{Count, Seconds};

/// KVM's counts for one interval, by the service that each virtual machine belongs to.
pub type GuestEvents = BTreeMap<String, Events>;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub services: BTreeMap<String, Service>,
    /// The services' CPU times add up to it, whatever the mode.
    pub busy_seconds: Seconds,
    by_mode: BTreeMap<String, Totals>,
    /// These reconcile the recent work of each service, and of the host.
    reconcilers: BTreeMap<String, Reconciler>,
    host_reconciler: Reconciler,
}

impl Ledger {
    pub fn totals_mut(&mut self, mode: &str) -> &mut Totals {
        self.by_mode.entry(mode.to_owned()).or_default()
    }

    pub fn totals(&self, mode: &str) -> Totals {
        self.by_mode.get(mode).cloned().unwrap_or_default()
    }

    pub fn post(&mut self, mut work: IntervalEvents, guests: &GuestEvents, profile: &Profile) {
        add_guests(&mut work, guests);
        let (prices, host) = (&profile.prices, &profile.host);
        let totals = self
            .by_mode
            .entry(host.mitigations.mode.clone())
            .or_default();
        let mut by_mechanism = BTreeMap::<Mechanism, f64>::new();
        for (name, usage) in work.owners {
            let events = &usage.events;
            post_events(totals, events, profile);
            if Event::CpuSecond.value_in(events) == 0.0 && !self.services.contains_key(&name) {
                continue;
            }
            let reconciler = self.reconcilers.entry(name.clone()).or_default();
            let bill =
                Bill::for_next_stretch(reconciler, events, prices, host).capped_at_cpu_time();
            for (&mechanism, seconds) in &bill.mechanism_seconds {
                *by_mechanism.entry(mechanism).or_default() += seconds.value;
            }
            self.busy_seconds += bill.cpu_seconds;
            let service = self.services.entry(name).or_default();
            if bill.tax_seconds.is_some() {
                service
                    .tax
                    .get_or_insert_default()
                    .add(&bill, usage.correlated_intervals);
            }
            post_service(service, events, profile);
        }

        let mut bill =
            Bill::for_next_stretch(&mut self.host_reconciler, &work.total.events, prices, host);
        // The host's tax is the sum of the services', since TLB refills are not linear in the
        // events. This bill supplies only the bounds.
        for (mechanism, seconds) in &mut bill.mechanism_seconds {
            *seconds = seconds.with_value(by_mechanism.get(mechanism).copied().unwrap_or(0.0));
        }
        bill.tax_seconds = bill
            .tax_seconds
            .map(|tax| tax.with_value(by_mechanism.values().sum()));
        if bill.tax_seconds.is_some() {
            let tax = totals.tax.get_or_insert_default();
            tax.add(&bill.capped_at_cpu_time(), work.total.correlated_intervals);
        } else if let Some(tax) = &mut totals.tax {
            tax.unpriced = host.mitigations.names();
        }
    }

    pub fn post_latencies(&mut self, mode: &str, service: String, latencies: &Latencies) {
        self.totals_mut(mode).latencies.merge(latencies);
        Arc::make_mut(&mut self.services.entry(service).or_default().latencies).merge(latencies);
    }

    /// Drops the services that are gone, and decays the past work in the others' reconciliation.
    pub fn review(&mut self, live: &BTreeSet<String>) {
        let keep = |name: &String| name == OVERFLOW_SERVICE || live.contains(name);
        self.services.retain(|name, _| keep(name));
        self.reconcilers.retain(|name, _| keep(name));
        self.reconcilers
            .values_mut()
            .chain([&mut self.host_reconciler])
            .for_each(Reconciler::decay);
    }
}

fn add_guests(work: &mut IntervalEvents, guests: &GuestEvents) {
    let mut of_all = Events::new();
    for (&event, &count) in guests.values().flatten() {
        *of_all.entry(event).or_default() += count;
    }
    let have_run = |events: &Events| events.values().any(|count| count.value > 0.0);
    for (name, events) in guests.iter().filter(|(_, events)| have_run(events)) {
        work.owners
            .entry(name.clone())
            .or_default()
            .events
            .extend(events);
    }
    // Some mechanisms slow every service while any guest runs.
    if !have_run(&of_all) {
        for usage in work.owners.values_mut() {
            usage.events.extend(&of_all);
        }
    }
    work.total.events.extend(of_all);
}

/// Returns each counter's increment. Counts are rounded, since whole numbers add up exactly and a
/// difference of two counters then cannot decrease.
fn counter_growth(events: &Events) -> impl Iterator<Item = (Event, f64)> {
    events.iter().map(|(&event, amount)| match event {
        // The other switches are exported as a difference, which must not decrease either.
        Event::ProcessSwitch => {
            let all = Event::ContextSwitch.value_in(events);
            (event, amount.value.min(all).round())
        }
        _ if event.is_occurrence() => (event, amount.value.round()),
        _ => (event, amount.value),
    })
}

fn post_service(service: &mut Service, events: &Events, profile: &Profile) {
    let cpu_seconds = Event::CpuSecond.value_in(events);
    service.cpu_seconds += Seconds(cpu_seconds);
    for (event, amount) in counter_growth(events) {
        service.events[event] += amount;
    }
    for (mechanism, opt_in) in Mechanism::optional() {
        let active = profile.host.mitigations.active(mechanism);
        let is_optional = active.is_some_and(|active| active.policy != Policy::Always);
        if let Some(exposed) = events.get(&opt_in.exposure).filter(|_| is_optional) {
            let total = service.exposed_seconds.entry(mechanism).or_default();
            *total += Seconds(exposed.value.min(cpu_seconds));
        }
    }
}

fn post_events(totals: &mut Totals, events: &Events, profile: &Profile) {
    let host = &profile.host;
    for (event, amount) in counter_growth(events) {
        *totals.events.entry(event).or_default() += amount;
        for active in &host.mitigations.mechanisms {
            if event.is_occurrence()
                && !active.runs_uncounted()
                && active.paid_on(host.architecture).contains(&event)
            {
                *totals
                    .mechanism_events
                    .entry((active.name, event))
                    .or_default() += Count(amount);
            }
        }
    }
}
