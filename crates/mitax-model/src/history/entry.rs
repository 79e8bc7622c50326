//! The summary of one fingerprint, as it is stored. Each part of it has a limit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Calibration, Period, Workload};
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::snapshot::{Service, Snapshot};

pub const KIND: &str = "history";
pub const FORMAT: u32 = 1;

/// About one block of windows, so that each period is an estimate of its own.
pub const SHORTEST_PERIOD_SECONDS: f64 = 30.0;
/// With `MOST_PERIODS`, a little over a day: traffic's usual cycle.
const LONGEST_PERIOD_SECONDS: f64 = 64.0 * SHORTEST_PERIOD_SECONDS;
const MOST_PERIODS: usize = 48;
const MOST_CALIBRATIONS: usize = 16;
const MOST_SERVICES: usize = 40;
const LEAST_BUSY_SECONDS: f64 = 1.0;
/// Beyond any count, and far from overflowing a product.
const LARGEST_AMOUNT: f64 = 1e18;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    kind: String,
    format: u32,
    /// Higher for the entry that ran later.
    pub sequence: u64,
    pub host: Host,
    pub boots: u32,
    boot_id: String,
    /// When it last took over from another fingerprint, in Unix seconds.
    pub started_at: u64,
    pub seen_at: u64,
    pub measured_seconds: f64,
    pub seconds_since_start: f64,
    /// The fingerprint that it is measured against: its own, after a rollback.
    pub baseline: Option<String>,
    /// Stored beside the entry, since it is the user who writes it and not the daemon.
    #[serde(skip)]
    pub accepted: bool,
    pub unpriced: Vec<Mechanism>,
    period_seconds: f64,
    /// Of about equal length, but for the last.
    pub periods: Vec<Period>,
    /// The busiest, over about the same time as the periods.
    pub services: BTreeMap<String, Workload>,
    pub calibrations: Vec<Calibration>,
}

impl Entry {
    pub fn new(host: Host) -> Self {
        Self {
            kind: KIND.to_owned(),
            format: FORMAT,
            sequence: 0,
            host,
            boots: 0,
            boot_id: String::new(),
            started_at: 0,
            seen_at: 0,
            measured_seconds: 0.0,
            seconds_since_start: 0.0,
            baseline: None,
            accepted: false,
            unpriced: Vec::new(),
            period_seconds: SHORTEST_PERIOD_SECONDS,
            periods: Vec::new(),
            services: BTreeMap::new(),
            calibrations: Vec::new(),
        }
    }

    pub(super) fn take_over(&mut self, sequence: u64, baseline: Option<String>, now: u64) {
        self.sequence = sequence;
        self.baseline = baseline;
        self.started_at = now;
        self.seconds_since_start = 0.0;
        self.accepted = false;
    }

    pub(super) fn resume(&mut self, host: &Host, boot_id: &str, now: u64) {
        if self.boots == 0 || self.boot_id != boot_id {
            self.boots = self.boots.saturating_add(1);
            boot_id.clone_into(&mut self.boot_id);
        }
        self.host.clone_from(host);
        self.seen_at = now;
    }

    /// Adds the `seconds` between two snapshots of one run of the daemon under this fingerprint.
    pub fn add(&mut self, earlier: &Snapshot, later: &Snapshot, seconds: f64, now: u64) {
        self.seen_at = now;
        self.measured_seconds += seconds;
        self.seconds_since_start += seconds;
        self.unpriced = match &later.totals.tax {
            Some(tax) => tax.unpriced.clone(),
            None => later.host.mitigations.names(),
        };
        self.add_period(Period::between(earlier, later, seconds));
        self.add_services(&earlier.services, &later.services);
        self.add_calibration(&later.calibration);
    }

    pub fn add_calibration(&mut self, calibration: &Calibration) {
        if *calibration != Calibration::default() && !self.calibrations.contains(calibration) {
            self.calibrations.push(calibration.clone());
            let excess = self.calibrations.len().saturating_sub(MOST_CALIBRATIONS);
            self.calibrations.drain(..excess);
        }
    }

    pub fn total(&self) -> Period {
        Period::sum(&self.periods)
    }

    pub fn full_periods(&self) -> impl Iterator<Item = &Period> {
        (self.periods.iter()).filter(|period| period.seconds >= self.period_seconds)
    }

    /// Whether there is enough of it to compare.
    pub fn is_measured(&self) -> bool {
        let total = self.total();
        total.seconds >= SHORTEST_PERIOD_SECONDS && total.busy_seconds >= LEAST_BUSY_SECONDS
    }

    /// Whether its numbers could have been measured. A file's need not be.
    pub fn is_plausible(&self) -> bool {
        let periods = self.periods.iter().flat_map(|period| {
            let parts = period.mechanisms.values().chain(period.events.values());
            parts.chain([&period.seconds, &period.busy_seconds])
        });
        let services = (self.services.values())
            .flat_map(|service| service.events.values().chain([&service.cpu_seconds]));
        let prices = self.calibrations.iter().flat_map(|each| {
            let costs = each.prices.unit_costs.iter().map(|cost| cost.seconds);
            costs.chain(each.null_syscall)
        });
        let estimates = prices.chain(self.periods.iter().filter_map(|period| period.tax));
        let times = [&self.measured_seconds, &self.seconds_since_start];
        (periods.chain(services).chain(times).copied())
            .chain(estimates.flat_map(|each| [each.lower, each.value, each.upper]))
            .all(|amount| (0.0..=LARGEST_AMOUNT).contains(&amount))
            && (SHORTEST_PERIOD_SECONDS..=LONGEST_PERIOD_SECONDS).contains(&self.period_seconds)
    }

    fn add_period(&mut self, period: Period) {
        match self.periods.last_mut() {
            Some(open) if open.seconds < self.period_seconds => open.extend(&period),
            _ => self.periods.push(period),
        }
        if self.periods.len() <= MOST_PERIODS {
            return;
        }
        if self.period_seconds < LONGEST_PERIOD_SECONDS {
            self.period_seconds *= 2.0;
            self.periods = self.periods.chunks(2).map(Period::sum).collect();
        } else {
            self.periods.remove(0);
            for service in self.services.values_mut() {
                service.fade(1.0 - 1.0 / MOST_PERIODS as f64);
            }
        }
    }

    fn add_services(
        &mut self,
        earlier: &BTreeMap<String, Service>,
        later: &BTreeMap<String, Service>,
    ) {
        let unseen = Service::default();
        for (name, to) in later {
            let from = (earlier.get(name))
                .filter(|from| to.continues(from))
                .unwrap_or(&unseen);
            if to.cpu_seconds > from.cpu_seconds {
                let service = self.services.entry(name.clone()).or_default();
                service.cpu_seconds += to.cpu_seconds - from.cpu_seconds;
                for (event, amount) in to.events.iter().filter(|(_, amount)| **amount > 0.0) {
                    *service.events.entry(event).or_default() +=
                        (amount - from.events[event]).max(0.0);
                }
            }
        }
        let mut services: Vec<_> = std::mem::take(&mut self.services).into_iter().collect();
        services.sort_by(|a, b| b.1.cpu_seconds.total_cmp(&a.1.cpu_seconds));
        self.services = services.into_iter().take(MOST_SERVICES).collect();
    }
}
