//! Summarises all boots with one fingerprint and one set of boot flags, in a bounded size.

use std::collections::{BTreeMap, BTreeSet};

use super::{Period, Usage};
use crate::cost::Baskets;
use crate::counting::Latencies;
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::pricing::Calibration;
use crate::stats::Seconds;
use crate::tax::snapshot::{Service, Snapshot};
use crate::tax::{Bill, Identity};

/// A period this long has windows and samples of its own, so its estimate is independent.
pub const MIN_PERIOD: Seconds = Seconds(30.0);
/// With `MAX_PERIODS`, this covers a little over a day, which is traffic's usual cycle.
const MAX_PERIOD: Seconds = Seconds(64.0 * MIN_PERIOD.0);
const MAX_PERIODS: usize = 48;
const MAX_CALIBRATIONS: usize = 16;
const MAX_SERVICES: usize = 40;
/// This many of those slots go to the busiest in the latest period, so that a new service can catch
/// up.
const SLOTS_FOR_NEW_SERVICES: usize = 8;
const MIN_BUSY: Seconds = Seconds(1.0);
/// This limit is beyond any real count, and far from overflowing a product.
const MAX_AMOUNT: f64 = 1e18;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// The fingerprint, with a suffix if an earlier entry had it under other boot flags.
    pub id: String,
    /// The sequence number, which is higher for an entry that ran later.
    pub sequence: u64,
    pub host: Host,
    pub boots: u32,
    pub boot_id: String,
    /// When it last took over from another fingerprint, in Unix seconds.
    pub started_at: u64,
    pub seen_at: u64,
    pub measured_seconds: Seconds,
    pub seconds_since_start: Seconds,
    /// The id of the entry that it is measured against, which is its own after a rollback.
    pub baseline: Option<String>,
    /// Whether the user has accepted its cost. That is stored apart, since the daemon does not
    /// write it.
    pub accepted: bool,
    pub unpriced: BTreeSet<Mechanism>,
    pub(crate) period_seconds: Seconds,
    /// The periods, which are of about equal length except for the last.
    pub periods: Vec<Period>,
    /// The busiest services, over about the same time as the periods.
    pub services: BTreeMap<String, Usage>,
    /// The pod or container of each of those services that has one.
    pub identities: BTreeMap<String, Identity>,
    /// The timings of the host's syscalls and switches, over about the same time as the periods.
    pub latencies: Latencies,
    pub calibrations: Vec<Calibration>,
    pub baskets: Baskets,
}

impl Entry {
    pub fn new(host: Host) -> Self {
        Self {
            id: host.fingerprint.clone(),
            host,
            period_seconds: MIN_PERIOD,
            ..Self::default()
        }
    }

    pub(crate) fn take_over(&mut self, sequence: u64, baseline: Option<String>, now: u64) {
        self.sequence = sequence;
        self.baseline = baseline;
        self.started_at = now;
        self.seconds_since_start = Seconds::ZERO;
        self.accepted = false;
    }

    pub(crate) fn resume(&mut self, host: &Host, boot_id: &str, now: u64) {
        if self.boots == 0 || self.boot_id != boot_id {
            self.boots = self.boots.saturating_add(1);
            boot_id.clone_into(&mut self.boot_id);
        }
        self.host.clone_from(host);
        self.seen_at = now;
    }

    /// Adds the `seconds` between two snapshots of one run of the daemon under this fingerprint.
    pub fn add(&mut self, earlier: &Snapshot, later: &Snapshot, seconds: Seconds, now: u64) {
        self.seen_at = now;
        self.measured_seconds += seconds;
        self.seconds_since_start += seconds;
        let period = Period::between(earlier, later, seconds);
        self.unpriced.clone_from(&period.bill.unpriced);
        if period.has_mix() && !self.periods.iter().any(Period::has_mix) {
            for service in self.services.values_mut() {
                service.unsampled_seconds = service.cpu_seconds;
            }
        }
        self.add_period(period);
        self.latencies
            .merge(&later.totals.latencies.since(&earlier.totals.latencies));
        self.add_services(&earlier.services, &later.services);
        self.identities.extend((*later.identities).clone());
        self.identities
            .retain(|name, _| self.services.contains_key(name));
        self.add_timings(later);
    }

    /// Keeps the calibration and the basket, and says whether either is new.
    pub fn add_timings(&mut self, snapshot: &Snapshot) -> bool {
        let calibration = Calibration {
            prices: snapshot.latest_calibration.prices.clone().measured(),
            ..snapshot.latest_calibration.clone()
        };
        let is_new =
            calibration != Calibration::default() && !self.calibrations.contains(&calibration);
        if is_new {
            self.calibrations.push(calibration);
            let excess = self.calibrations.len().saturating_sub(MAX_CALIBRATIONS);
            self.calibrations.drain(..excess);
        }
        snapshot
            .basket
            .as_ref()
            .is_some_and(|basket| self.baskets.add(basket))
            || is_new
    }

    pub fn total(&self) -> Period {
        Period::sum(&self.periods)
    }

    /// Returns the bill of all of its periods.
    pub fn bill(&self) -> Bill {
        self.bill_of(&self.total())
    }

    /// Returns a period's bill with the latest list of unpriced mechanisms, the only one that a
    /// file keeps.
    pub fn bill_of(&self, period: &Period) -> Bill {
        Bill {
            unpriced: self.unpriced.clone(),
            ..period.bill.clone()
        }
    }

    pub fn full_periods(&self) -> impl Iterator<Item = &Period> {
        self.periods
            .iter()
            .filter(|period| period.bill.wall_seconds >= self.period_seconds)
    }

    /// Whether there is enough of it to compare.
    pub fn is_measured(&self) -> bool {
        let total = self.total().bill;
        total.wall_seconds >= MIN_PERIOD && total.cpu_seconds >= MIN_BUSY
    }

    /// Whether its numbers could have been measured, as those of a damaged file could not.
    pub fn is_plausible(&self) -> bool {
        let bills = || self.periods.iter().map(|period| &period.bill);
        let periods = self.periods.iter().flat_map(|Period { bill, events }| {
            events
                .values()
                .chain([&bill.wall_seconds.0, &bill.cpu_seconds.0])
        });
        let services = self.services.values().flat_map(|service| {
            service
                .events
                .values()
                .chain([&service.cpu_seconds.0, &service.unsampled_seconds.0])
        });
        let prices = self.calibrations.iter().flat_map(|each| {
            let costs = each.prices.unit_costs.iter().map(|cost| cost.seconds);
            costs.chain(each.null_syscall)
        });
        let taxes =
            bills().flat_map(|bill| bill.mechanism_seconds.values().chain(&bill.tax_seconds));
        let rounds = || self.baskets.0.iter().flat_map(|it| it.rounds.values());
        let estimates = prices
            .chain(taxes.copied())
            .chain(rounds().map(|it| it.seconds));
        let times = [&self.measured_seconds.0, &self.seconds_since_start.0];
        periods
            .chain(services)
            .chain(times)
            .copied()
            .chain(rounds().map(|it| it.page_faults.0))
            .chain(estimates.flat_map(|each| [each.lower, each.value, each.upper]))
            .all(|amount| (0.0..=MAX_AMOUNT).contains(&amount))
            && self.latencies.is_plausible()
            && (MIN_PERIOD..=MAX_PERIOD).contains(&self.period_seconds)
    }

    fn add_period(&mut self, period: Period) {
        match self.periods.last_mut() {
            Some(open)
                if open.bill.wall_seconds < self.period_seconds
                    && (open.has_mix() || !period.has_mix()) =>
            {
                open.extend(&period);
            }
            _ => self.periods.push(period),
        }
        if self.periods.len() <= MAX_PERIODS {
            return;
        }
        if self.period_seconds < MAX_PERIOD {
            self.period_seconds = self.period_seconds * 2.0;
            self.periods = self.periods.chunks(2).map(Period::sum).collect();
        } else {
            self.periods.remove(0);
            let kept = 1.0 - 1.0 / MAX_PERIODS as f64;
            for service in self.services.values_mut() {
                service.decay(kept);
            }
            self.latencies.decay(kept);
        }
    }

    fn add_services(
        &mut self,
        earlier: &BTreeMap<String, Service>,
        later: &BTreeMap<String, Service>,
    ) {
        let (unseen, mut latest) = (Service::default(), BTreeMap::new());
        for (name, to) in later {
            let from = earlier
                .get(name)
                .filter(|from| to.continues(from))
                .unwrap_or(&unseen);
            if to.cpu_seconds > from.cpu_seconds {
                let service = self.services.entry(name.clone()).or_default();
                service.cpu_seconds += to.cpu_seconds - from.cpu_seconds;
                latest.insert(name, (to.cpu_seconds - from.cpu_seconds).0);
                for (event, amount) in to.events.iter().filter(|(_, amount)| **amount > 0.0) {
                    *service.events.entry(event).or_default() +=
                        (amount - from.events[event]).max(0.0);
                }
            }
        }
        let mut services: Vec<_> = std::mem::take(&mut self.services).into_iter().collect();
        services.sort_by(|a, b| b.1.cpu_seconds.0.total_cmp(&a.1.cpu_seconds.0));
        if let Some(rest) = services.get_mut(MAX_SERVICES - SLOTS_FOR_NEW_SERVICES..) {
            let lately = |name: &String| latest.get(name).copied().unwrap_or(0.0);
            rest.sort_by(|a, b| lately(&b.0).total_cmp(&lately(&a.0)));
        }
        self.services = services.into_iter().take(MAX_SERVICES).collect();
    }
}
