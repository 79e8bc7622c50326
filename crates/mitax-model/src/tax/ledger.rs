//! Turns estimates that are revised both ways into counters that only grow.
//!
//! A block of evidence is estimated afresh at each interval. What a service has been charged beyond
//! the latest estimate is not taken back; it is worked off against its later events.

use std::collections::{BTreeMap, BTreeSet};

use enum_map::EnumMap;

use super::snapshot::{OVERFLOW_SERVICE, Service, Totals};
use super::{Accounts, Bill};
use crate::counting::Usage;
use crate::mechanism::{Event, Events, Mechanism, Policy};
use crate::pricing::Profile;
use crate::stats::{Count, Estimate, Seconds};

/// A growth this small is what subtracting left over, and not work.
const ROUNDING: Seconds = Seconds(1e-9);

/// KVM's counts for one interval, by the service that each virtual machine belongs to.
pub type Guests = BTreeMap<String, Events>;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub services: BTreeMap<String, Service>,
    by_mode: BTreeMap<String, Totals>,
    /// In this block, or beyond the estimate of earlier ones.
    charged: BTreeMap<String, EnumMap<Event, f64>>,
    intervals_in_block: f64,
    /// Of each service's recent work, and of the host's.
    accounts: BTreeMap<String, Accounts>,
    host_accounts: Accounts,
}

impl Ledger {
    pub fn totals(&mut self, mode: &str) -> &mut Totals {
        self.by_mode.entry(mode.to_owned()).or_default()
    }

    pub fn totals_under(&self, mode: &str) -> Totals {
        self.by_mode.get(mode).cloned().unwrap_or_default()
    }

    /// Charges what the block's estimate has grown by. `busy_seconds` is the host's, which
    /// the services' CPU times add up to.
    pub fn post(
        &mut self,
        usage: &Usage,
        guests: &Guests,
        busy_seconds: Seconds,
        profile: &Profile,
    ) {
        self.intervals_in_block += 1.0;
        let payable = self.payable_shares(usage);
        let mut growths: BTreeMap<&str, Events> = usage
            .owners
            .iter()
            .map(|(name, events)| (name.as_str(), self.growth(name, events, &payable)))
            .collect();
        let mut sums = EnumMap::<Event, f64>::default();
        for (&event, amount) in growths.values().flatten() {
            sums[event] += amount.value;
        }
        let mut host = with_bounds_of(&usage.total, &sums);
        let mut of_all_guests = Events::new();
        for (&event, &count) in guests.values().flatten() {
            *of_all_guests.entry(event).or_default() += count;
        }
        let have_run = |events: &Events| events.values().any(|count| count.value > 0.0);
        for (name, events) in guests.iter().filter(|(_, events)| have_run(events)) {
            growths.entry(name).or_default().extend(events);
        }
        // Some mechanisms slow every service while any guest runs.
        if !have_run(&of_all_guests) {
            for events in growths.values_mut() {
                events.extend(&of_all_guests);
            }
        }
        host.extend(of_all_guests);

        // The services that the kernel times keep their figures, and the others share what is left.
        let cpu_seconds = |is_exact| -> f64 {
            (growths.iter())
                .filter(|(name, _)| usage.exactly_timed.contains(**name) == is_exact)
                .map(|(_, events)| Event::CpuSecond.value_in(events))
                .sum()
        };
        let (exact, sampled) = (cpu_seconds(true), cpu_seconds(false));
        let (left, is_shared_out) = (busy_seconds.0 - exact, sampled > ROUNDING.0);
        let scale_of = |name: &str| {
            if usage.exactly_timed.contains(name) {
                (busy_seconds.0 / exact).min(1.0)
            } else if is_shared_out {
                left.max(0.0) / sampled
            } else {
                0.0
            }
        };

        let mut lines = BTreeMap::<Mechanism, f64>::new();
        for (name, events) in growths {
            let accounts = self.accounts.entry(name.to_owned()).or_default();
            let bill = Bill::continuing(accounts, &events, &profile.prices, &profile.host);
            for (&mechanism, seconds) in &bill.mechanism_seconds {
                *lines.entry(mechanism).or_default() += seconds.value;
            }
            let slices = self.slices(usage.owners.get(name).unwrap_or(&events), &bill);
            let cpu_scale = if bill.cpu_seconds.0 > 0.0 {
                scale_of(name)
            } else {
                0.0
            };
            let service = self.services.entry(name.to_owned()).or_default();
            post_service(service, &events, cpu_scale, (bill, slices), profile);
        }
        if !is_shared_out && left > 0.0 {
            self.services
                .entry(OVERFLOW_SERVICE.to_owned())
                .or_default()
                .cpu_seconds += Seconds(left);
        }

        let mut bill = Bill::continuing(
            &mut self.host_accounts,
            &host,
            &profile.prices,
            &profile.host,
        );
        let slices = self.slices(&usage.total, &bill);
        // The TLB refill is not linear in the events, and the parts must add up.
        for (mechanism, seconds) in &mut bill.mechanism_seconds {
            *seconds = seconds.with_value(lines.get(mechanism).copied().unwrap_or(0.0));
        }
        bill.tax_seconds = bill
            .tax_seconds
            .map(|tax| tax.with_value(lines.values().sum()));
        let totals = self.totals(&profile.host.mitigations.mode);
        if bill.tax_seconds.is_some() {
            // The samples may say more CPU time than the kernel counted.
            totals
                .tax
                .get_or_insert_default()
                .add(&bill.within(busy_seconds), slices);
        } else if let Some(tax) = &mut totals.tax {
            tax.unpriced = profile.host.mitigations.names();
        }
        post_events(totals, &host, profile);
    }

    /// Call after posting a block's last estimate.
    pub fn close_block(&mut self, usage: &Usage) {
        self.intervals_in_block = 0.0;
        (self.accounts.values_mut().chain([&mut self.host_accounts])).for_each(Accounts::fade);
        for (name, events) in &usage.owners {
            let Some(charged) = self.charged.get_mut(name) else {
                continue;
            };
            for (&event, amount) in events {
                charged[event] -= amount.value;
            }
            // CPU time only shares out each interval, so nothing is owed on it.
            charged[Event::CpuSecond] = 0.0;
        }
    }

    /// Call after closing a block in which a service's work changed. What the old work was
    /// overcharged could hide all of the new for many minutes.
    pub fn write_off(&mut self, service: &str) {
        for (event, charged) in self.charged.get_mut(service).into_iter().flatten() {
            // The host's count of switches is exact, so another service is owed these.
            if !Event::SWITCHES.contains(&event) {
                *charged = charged.min(0.0);
            }
        }
    }

    pub fn expire(&mut self, live: &BTreeSet<String>) {
        let keep = |name: &String| name == OVERFLOW_SERVICE || live.contains(name);
        self.services.retain(|name, _| keep(name));
        self.charged.retain(|name, _| keep(name));
        self.accounts.retain(|name, _| keep(name));
    }

    /// What one service was charged too much must not be charged again to the right one, or the
    /// host's total would ratchet up.
    fn payable_shares(&self, usage: &Usage) -> EnumMap<Event, f64> {
        let (mut net, mut due) = (
            EnumMap::<Event, f64>::default(),
            EnumMap::<Event, f64>::default(),
        );
        for (event, charged) in self.charged.values().flatten() {
            net[event] -= charged;
        }
        for (name, events) in &usage.owners {
            for (&event, amount) in events {
                net[event] += amount.value;
                due[event] += (amount.value
                    - self.charged.get(name).map_or(0.0, |charged| charged[event]))
                .max(0.0);
            }
        }
        EnumMap::from_fn(|event: Event| {
            if event.is_occurrence() && due[event] > 0.0 {
                (net[event] / due[event]).clamp(0.0, 1.0)
            } else {
                1.0
            }
        })
    }

    fn growth(&mut self, name: &str, estimated: &Events, payable: &EnumMap<Event, f64>) -> Events {
        let charged = self.charged.entry(name.to_owned()).or_default();
        let mut growth = EnumMap::<Event, f64>::default();
        for (&event, amount) in estimated {
            let due = (amount.value - charged[event]).max(0.0) * payable[event];
            // Whole numbers add up exactly, so that a difference of two counters cannot step back.
            growth[event] = if event.is_occurrence() {
                due.round()
            } else {
                due
            };
        }
        // The rest of the switches is a counter too.
        growth[Event::ProcessSwitch] =
            growth[Event::ProcessSwitch].min(growth[Event::ContextSwitch]);
        for (event, amount) in growth {
            charged[event] += amount;
        }
        with_bounds_of(estimated, &growth)
    }

    /// How many bills like this one make up the block so far.
    fn slices(&self, block: &Events, slice: &Bill) -> f64 {
        (Event::CpuSecond.value_in(block) / slice.cpu_seconds.0)
            .min(self.intervals_in_block)
            .max(1.0)
    }
}

fn post_service(
    service: &mut Service,
    events: &Events,
    cpu_scale: f64,
    (bill, slices): (Bill, f64),
    profile: &Profile,
) {
    let cpu_seconds = bill.cpu_seconds * cpu_scale;
    service.cpu_seconds += cpu_seconds;
    for (&event, amount) in events {
        service.events[event] += amount.value;
    }
    if bill.tax_seconds.is_some() {
        service
            .tax
            .get_or_insert_default()
            .add(&bill.within(cpu_seconds), slices);
    }
    for (mechanism, opt_in) in Mechanism::optional() {
        let active = profile.host.mitigations.active(mechanism);
        let is_optional = active.is_some_and(|active| active.policy != Policy::Always);
        if let Some(exposed) = events.get(&opt_in.exposure).filter(|_| is_optional) {
            let total = service.exposed_seconds.entry(mechanism).or_default();
            *total = (*total + Seconds(exposed.value * cpu_scale)).min(service.cpu_seconds);
        }
    }
}

fn post_events(totals: &mut Totals, events: &Events, profile: &Profile) {
    let host = &profile.host;
    for (&event, amount) in events {
        *totals.events.entry(event).or_default() += amount.value;
        for active in &host.mitigations.mechanisms {
            if event.is_occurrence()
                && !active.runs_uncounted()
                && active.paid_on(host.architecture).contains(&event)
            {
                *totals
                    .mechanism_events
                    .entry((active.name, event))
                    .or_default() += Count(amount.value);
            }
        }
    }
}

/// Gives each growth the uncertainty that the whole block has for as much CPU time.
fn with_bounds_of(block: &Events, growth: &EnumMap<Event, f64>) -> Events {
    let share_of = |event: Event| {
        let whole = event.value_in(block);
        if whole > 0.0 {
            growth[event] / whole
        } else {
            0.0
        }
    };
    let time_share = share_of(Event::CpuSecond);
    let bounded = |(&event, whole): (&Event, &Estimate<Count>)| {
        let (below, above) = (share_of(event), share_of(event).max(time_share));
        let part = Estimate::around(growth[event], whole.margins().times(below, above));
        (
            event,
            part.of_which_random(whole.random().times(below, above)),
        )
    };
    block.iter().map(bounded).collect()
}
