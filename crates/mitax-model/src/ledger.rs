//! Turns estimates that are revised both ways into counters that only grow.
//!
//! A block of evidence is estimated afresh at each interval. What a service has been charged beyond
//! the latest estimate is not taken back; it is worked off against its later events.

use std::collections::{BTreeMap, BTreeSet};

use enum_map::EnumMap;

use crate::estimate::Estimate;
use crate::event::{Event, Events};
use crate::mechanism::{Mechanism, Policy};
use crate::payment::KPTI_SWITCHES_PER_ENTRY;
use crate::profile::Profile;
use crate::snapshot::{OVERFLOW_SERVICE, Service, Totals};
use crate::tax::Tax;
use crate::usage::Usage;

const EXPOSURES: [(Mechanism, Event); 3] = [
    (Mechanism::Ssbd, Event::SsbdSecond),
    (Mechanism::Stibp, Event::OptedInSecond),
    (Mechanism::Ibpb, Event::OptedInSecond),
];

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub services: BTreeMap<String, Service>,
    by_mode: BTreeMap<String, Totals>,
    /// In this block, or beyond the estimate of earlier ones.
    charged: BTreeMap<String, EnumMap<Event, f64>>,
}

impl Ledger {
    pub fn totals(&mut self, mode: &str) -> &mut Totals {
        self.by_mode.entry(mode.to_owned()).or_default()
    }

    pub fn totals_under(&self, mode: &str) -> Totals {
        self.by_mode.get(mode).cloned().unwrap_or_default()
    }

    /// Charges what the block's estimate has grown by. `guests` is KVM's count for this interval,
    /// and `busy_seconds` the host's, which the services' CPU times add up to.
    pub fn post(&mut self, usage: &Usage, guests: &Events, busy_seconds: f64, profile: &Profile) {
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
        host.extend(guests);
        // KVM's statistics do not say whose guest it was.
        if guests.values().any(|count| count.value > 0.0) {
            growths.entry(OVERFLOW_SERVICE).or_default().extend(guests);
        }

        let mut lines = BTreeMap::<Mechanism, f64>::new();
        for (name, events) in growths {
            let tax = Tax::of(&events, &profile.prices, &profile.host);
            for (&mechanism, seconds) in tax.iter().flat_map(|tax| &tax.mechanisms) {
                *lines.entry(mechanism).or_default() += seconds.value;
            }
            let cpu = events.get(&Event::CpuSecond).map_or(0.0, |cpu| cpu.value);
            let cpu_scale = if cpu > 0.0 {
                busy_seconds / sums[Event::CpuSecond]
            } else {
                0.0
            };
            self.post_service(name, &events, cpu_scale, tax, profile);
        }
        if sums[Event::CpuSecond] == 0.0 && busy_seconds > 0.0 {
            self.services
                .entry(OVERFLOW_SERVICE.to_owned())
                .or_default()
                .cpu_seconds += busy_seconds;
        }
        self.post_host(&host, &lines, busy_seconds, profile);
    }

    /// Call after posting a block's last estimate.
    pub fn close_block(&mut self, usage: &Usage) {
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

    pub fn expire(&mut self, live: &BTreeSet<String>) {
        let keep = |name: &String| name == OVERFLOW_SERVICE || live.contains(name);
        self.services.retain(|name, _| keep(name));
        self.charged.retain(|name, _| keep(name));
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

    fn post_service(
        &mut self,
        name: &str,
        events: &Events,
        cpu_scale: f64,
        tax: Option<Tax>,
        profile: &Profile,
    ) {
        let service = self.services.entry(name.to_owned()).or_default();
        let seconds = |event| events.get(&event).map(|amount| amount.value * cpu_scale);
        let cpu_seconds = seconds(Event::CpuSecond).unwrap_or(0.0);
        service.cpu_seconds += cpu_seconds;
        for (&event, amount) in events {
            service.events[event] += amount.value;
        }
        if let Some(tax) = tax {
            add_tax(&mut service.tax, tax.within(cpu_seconds), events);
        }
        for (mechanism, event) in EXPOSURES {
            let is_optional = profile
                .host
                .mitigations
                .active(mechanism)
                .is_some_and(|active| active.policy != Policy::Always);
            if let Some(exposed) = seconds(event).filter(|_| is_optional) {
                let total = service.exposed_seconds.entry(mechanism).or_default();
                *total = (*total + exposed).min(service.cpu_seconds);
            }
        }
    }

    fn post_host(
        &mut self,
        events: &Events,
        lines: &BTreeMap<Mechanism, f64>,
        busy_seconds: f64,
        profile: &Profile,
    ) {
        let host = &profile.host;
        let totals = self.totals(&host.mitigations.mode);
        if let Some(mut tax) = Tax::of(events, &profile.prices, host) {
            // The TLB refill is not linear in the events, and the parts must add up.
            for (mechanism, seconds) in &mut tax.mechanisms {
                *seconds = Estimate::new(
                    seconds.lower,
                    lines.get(mechanism).copied().unwrap_or(0.0),
                    seconds.upper,
                );
            }
            let sum = lines.values().sum();
            tax.total = Estimate::new(tax.total.lower, sum, tax.total.upper);
            // The samples may say more CPU time than the kernel counted.
            add_tax(&mut totals.tax, tax.within(busy_seconds), events);
        } else if let Some(tax) = &mut totals.tax {
            tax.unpriced = host.mitigations.names();
        }
        for (&event, amount) in events {
            if !event.is_occurrence() {
                *totals.sampled.entry(event).or_default() += amount.value;
                continue;
            }
            *totals.events.entry(event).or_default() += amount.value;
            for active in host
                .mitigations
                .mechanisms
                .iter()
                .filter(|active| active.paid_on(host.architecture).contains(&event))
            {
                *totals
                    .mechanism_events
                    .entry((active.name, event))
                    .or_default() += amount.value;
            }
        }
        let entries: Option<f64> = Event::ENTRIES
            .iter()
            .map(|event| totals.events.get(event))
            .sum();
        let switches_per_entry = if host.mitigations.active(Mechanism::Kpti).is_some() {
            KPTI_SWITCHES_PER_ENTRY
        } else {
            0.0
        };
        totals.kpti_page_table_switches = entries.map(|entries| entries * switches_per_entry);
    }
}

/// With no work in `events`, no price was missed, which does not show that none is missing.
fn add_tax(sum: &mut Option<Tax>, mut tax: Tax, events: &Events) {
    let sum = sum.get_or_insert_default();
    let is_idle = (events.get(&Event::CpuSecond)).is_none_or(|cpu| cpu.value == 0.0);
    if is_idle {
        tax.unpriced.extend(&sum.unpriced);
        tax.unpriced.sort();
        tax.unpriced.dedup();
    }
    sum.extend(tax);
}

/// Gives each growth the uncertainty that the whole block has for as much CPU time.
fn with_bounds_of(block: &Events, growth: &EnumMap<Event, f64>) -> Events {
    let block_cpu = block.get(&Event::CpuSecond).map_or(0.0, |cpu| cpu.value);
    let time_share = if block_cpu > 0.0 {
        growth[Event::CpuSecond] / block_cpu
    } else {
        0.0
    };
    let bounded = |(&event, whole): (&Event, &Estimate<_>)| {
        let value = growth[event];
        let share = if whole.value > 0.0 {
            value / whole.value
        } else {
            0.0
        };
        (
            event,
            Estimate::new(
                whole.lower * share,
                value,
                value + (whole.upper - whole.value) * share.max(time_share),
            ),
        )
    };
    block.iter().map(bounded).collect()
}
