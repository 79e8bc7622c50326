//! Apportions some work's tax by syscall, by process and by stack.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Reconciler;
use super::charge::charges;
use crate::counting::{Site, SiteShares, Sites, THE_REST};
use crate::host::Host;
use crate::mechanism::{Call, Event, Events};
use crate::pricing::PriceList;
use crate::stats::{Estimate, Margins, Ratio};

const MAX_PARTS: usize = 10;
const UNSAMPLED: &str = "(not sampled)";

pub struct Split<'a> {
    sites: &'a Sites,
    /// Each event's share of the tax, and how the sites divide it.
    events: Vec<(f64, SiteShares)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Why {
    #[serde(default)]
    pub syscalls: Vec<Part>,
    #[serde(default)]
    pub processes: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The bounds cover only the sampling error of the share, and not the error of the tax.
    pub share_of_tax: Estimate<Ratio>,
}

impl<'a> Split<'a> {
    pub fn new(sites: &'a Sites, events: &Events, prices: &PriceList, host: &Host) -> Self {
        let settled = Reconciler::default().reconcile(events, prices);
        let prices = settled.as_ref().map_or(prices, |it| &it.prices);
        let calls: Vec<_> = Call::counted().map(Event::Call).collect();
        let are_counted = calls.iter().any(|it| it.value_in(events) > 0.0);
        let syscalls = if are_counted {
            calls
        } else {
            vec![Event::Syscall]
        };
        let entries = [&syscalls[..], &[Event::PageFault]].concat();

        let mut taxes = BTreeMap::<Event, f64>::new();
        for (amount, cost) in charges(events, prices, host) {
            let payers = match cost.event {
                Event::Syscall => &syscalls[..],
                Event::TlbRefill => &entries,
                _ => {
                    *taxes.entry(cost.event).or_default() += amount.value * cost.seconds.value;
                    continue;
                }
            };
            let count: f64 = payers.iter().map(|it| it.value_in(events)).sum();
            for &event in payers {
                let part = event.value_in(events) / count.max(f64::EPSILON);
                *taxes.entry(event).or_default() += amount.value * cost.seconds.value * part;
            }
        }
        taxes.retain(|_, tax| *tax > 0.0 && !sites.0.is_empty());
        let whole: f64 = taxes.values().sum();
        let divided = |(event, tax): (Event, f64)| (tax / whole, sites.divide(event));
        Self {
            sites,
            events: taxes.into_iter().map(divided).collect(),
        }
    }

    /// Returns each group's share of the tax, the largest first. Unsampled tax is left out.
    pub fn by<Key: Ord>(&self, key: impl Fn(&'a Site) -> Key) -> Vec<(Key, Estimate<Ratio>)> {
        let mut groups = BTreeMap::<Key, (f64, f64)>::new();
        for (weight, division) in &self.events {
            for (key, share) in division.by(self.sites, &key) {
                let (value, margin) = groups.entry(key).or_default();
                *value += weight * share;
                *margin = margin.hypot(weight * division.margin(share));
            }
        }
        let estimate = |(key, (value, margin))| {
            let share = Estimate::around(value, Margins::both(margin));
            (key, share.at_most(1.0))
        };
        let mut groups: Vec<_> = groups.into_iter().map(estimate).collect();
        groups.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
        groups
    }

    pub fn why(&self) -> Why {
        Why {
            syscalls: self.parts(|site| (site.cause(), None)),
            processes: self.parts(|site| (&site.process, site.pid)),
        }
    }

    fn parts(&self, key: fn(&Site) -> (&str, Option<u32>)) -> Vec<Part> {
        let mut parts = self.by(key);
        if parts.len() > MAX_PARTS {
            let largest: Vec<_> = parts[..MAX_PARTS].iter().map(|&(key, _)| key).collect();
            parts = self.by(|site| {
                Some(key(site))
                    .filter(|it| largest.contains(it))
                    .unwrap_or((THE_REST, None))
            });
        }
        parts.retain(|(_, share)| share.value > 0.0);
        let unsampled = 1.0 - parts.iter().map(|(_, it)| it.value).sum::<f64>();
        if !self.events.is_empty() && unsampled > 1e-6 {
            parts.push(((UNSAMPLED, None), Estimate::exact(unsampled)));
        }
        let part = |((name, pid), share_of_tax): ((&str, _), _)| Part {
            name: name.to_owned(),
            pid,
            share_of_tax,
        };
        parts.into_iter().map(part).collect()
    }
}

impl Site {
    /// Returns the site's syscall, or else what it was doing.
    pub fn cause(&self) -> &str {
        match (&self.syscall, self.call) {
            (Some(name), _) => name,
            (None, None) => "(user code)",
            (None, Some(Call::Exception)) => "(faults and interrupts)",
            (None, Some(_)) => "(kernel)",
        }
    }
}
