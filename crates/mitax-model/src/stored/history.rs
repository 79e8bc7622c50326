//! Defines the file in which the daemon keeps one entry of the history.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::parts::{Bounded, Named, each, named, unnamed, values};
use super::profile::{BreakdownFields, CostFields};
use crate::analysis::history::{Entry, Period, Usage};
use crate::boot_flags::{BootFlags, StoredDigests};
use crate::cost::Baskets;
use crate::counting::{Latencies, Round, TimedBasket};
use crate::host::Host;
use crate::mechanism::{Event, Experiment, Mechanism, Operation};
use crate::pricing::{Calibration, PriceList};
use crate::stats::{Count, Estimate, Seconds};
use crate::tax::{Bill, Identity};

#[derive(Serialize, Deserialize)]
pub struct HistoryFile {
    kind: String,
    format: u32,
    /// The entry's id, which is left out where it equals the host's fingerprint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    sequence: u64,
    host: Host,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    boot_flag_digests: Option<StoredDigests>,
    boots: u32,
    boot_id: String,
    started_at: u64,
    seen_at: u64,
    measured_seconds: Seconds,
    seconds_since_start: Seconds,
    baseline: Option<String>,
    unpriced: BTreeSet<Mechanism>,
    period_seconds: Seconds,
    periods: Vec<PeriodFields>,
    services: BTreeMap<String, UsageFields>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    identities: BTreeMap<String, Identity>,
    #[serde(default)]
    latencies: Latencies,
    calibrations: Vec<CalibrationFields>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    baskets: Vec<BasketFields>,
}

#[derive(Serialize, Deserialize)]
struct BasketFields {
    /// A round's seconds, and its page faults.
    operations: BTreeMap<Named<Operation>, (f64, Count)>,
    filtered: bool,
}

impl From<TimedBasket> for BasketFields {
    fn from(TimedBasket { rounds, filtered }: TimedBasket) -> Self {
        let pair = |(name, round): (_, Round)| (name, (round.seconds.value, round.page_faults));
        Self {
            operations: named(rounds.into_iter().map(pair)),
            filtered,
        }
    }
}

impl From<BasketFields> for TimedBasket {
    fn from(fields: BasketFields) -> Self {
        let round = |(Named(name), (seconds, page_faults))| {
            let round = Round {
                seconds: Estimate::exact(seconds),
                page_faults,
            };
            (name, round)
        };
        Self {
            rounds: fields.operations.into_iter().map(round).collect(),
            filtered: fields.filtered,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct PeriodFields {
    seconds: Seconds,
    busy_seconds: Seconds,
    tax: Option<Bounded>,
    mechanisms: BTreeMap<Mechanism, f64>,
    /// Older releases did not store these.
    #[serde(default)]
    mechanism_bounds: BTreeMap<Mechanism, Bounded>,
    events: BTreeMap<Named<Event>, f64>,
}

#[derive(Serialize, Deserialize)]
struct UsageFields {
    cpu_seconds: Seconds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unsampled_seconds: Option<Seconds>,
    events: BTreeMap<Named<Event>, f64>,
}

#[derive(Serialize, Deserialize)]
struct CalibrationFields {
    prices: PriceFields,
    null_syscall: Option<Bounded>,
    filtered: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    breakdowns: BTreeMap<Experiment, BreakdownFields>,
}

#[derive(Serialize, Deserialize)]
struct PriceFields {
    unit_costs: Vec<CostFields>,
    in_boundary: Vec<Mechanism>,
}

impl HistoryFile {
    pub const KIND: &str = "history";
    pub const FORMAT: u32 = 1;
}

impl From<Entry> for HistoryFile {
    fn from(entry: Entry) -> Self {
        let service = |(name, it): (String, Usage)| {
            let fields = UsageFields {
                cpu_seconds: it.cpu_seconds,
                unsampled_seconds: Some(it.unsampled_seconds).filter(|it| it.0 > 0.0),
                events: named(it.events),
            };
            (name, fields)
        };
        let calibration = |it: Calibration| CalibrationFields {
            prices: PriceFields {
                unit_costs: each(it.prices.unit_costs),
                in_boundary: it.prices.in_boundary,
            },
            null_syscall: it.null_syscall.map(Into::into),
            filtered: it.filtered,
            breakdowns: values(it.breakdowns),
        };
        Self {
            kind: Self::KIND.to_owned(),
            format: Self::FORMAT,
            id: Some(entry.id).filter(|id| *id != entry.host.fingerprint),
            sequence: entry.sequence,
            boot_flag_digests: entry
                .host
                .boot_flags
                .as_ref()
                .and_then(BootFlags::stored_digests),
            host: entry.host,
            boots: entry.boots,
            boot_id: entry.boot_id,
            started_at: entry.started_at,
            seen_at: entry.seen_at,
            measured_seconds: entry.measured_seconds,
            seconds_since_start: entry.seconds_since_start,
            baseline: entry.baseline,
            unpriced: entry.unpriced,
            period_seconds: entry.period_seconds,
            periods: each(entry.periods),
            services: entry.services.into_iter().map(service).collect(),
            identities: entry.identities,
            latencies: entry.latencies,
            calibrations: entry.calibrations.into_iter().map(calibration).collect(),
            baskets: each(entry.baskets.0),
        }
    }
}

impl From<HistoryFile> for Entry {
    fn from(mut file: HistoryFile) -> Self {
        if let Some((flags, digests)) = file.host.boot_flags.as_mut().zip(file.boot_flag_digests) {
            flags.restore_digests(digests);
        }
        let service = |(name, it): (String, UsageFields)| {
            let usage = Usage {
                cpu_seconds: it.cpu_seconds,
                unsampled_seconds: it.unsampled_seconds.unwrap_or_default(),
                events: unnamed(it.events),
            };
            (name, usage)
        };
        let calibration = |it: CalibrationFields| Calibration {
            prices: PriceList {
                unit_costs: each(it.prices.unit_costs),
                in_boundary: it.prices.in_boundary,
                basket: None,
            },
            null_syscall: it.null_syscall.map(Into::into),
            filtered: it.filtered,
            breakdowns: values(it.breakdowns),
        };
        let calibrations: Vec<_> = file.calibrations.into_iter().map(calibration).collect();
        let mut prices = calibrations.last().cloned().unwrap_or_default().prices;
        prices.add_published(&file.host);
        let period = |fields: PeriodFields| {
            let lacks_bounds = fields.mechanism_bounds.is_empty();
            let mut period = Period::from(fields);
            if lacks_bounds {
                period.bound_lines_by(&prices, &file.host);
            }
            period
        };
        Self {
            periods: file.periods.into_iter().map(period).collect(),
            id: file.id.unwrap_or_else(|| file.host.fingerprint.clone()),
            sequence: file.sequence,
            host: file.host,
            boots: file.boots,
            boot_id: file.boot_id,
            started_at: file.started_at,
            seen_at: file.seen_at,
            measured_seconds: file.measured_seconds,
            seconds_since_start: file.seconds_since_start,
            baseline: file.baseline,
            accepted: false,
            unpriced: file.unpriced,
            period_seconds: file.period_seconds,
            services: file.services.into_iter().map(service).collect(),
            identities: file.identities,
            latencies: file.latencies,
            calibrations,
            baskets: Baskets(each(file.baskets)),
        }
    }
}

impl From<Period> for PeriodFields {
    fn from(Period { bill, events }: Period) -> Self {
        let lines = bill.mechanism_seconds.iter();
        Self {
            seconds: bill.wall_seconds,
            busy_seconds: bill.cpu_seconds,
            tax: bill.tax_seconds.map(Into::into),
            mechanisms: lines
                .map(|(&name, seconds)| (name, seconds.value))
                .collect(),
            mechanism_bounds: values(bill.mechanism_seconds),
            events: named(events),
        }
    }
}

impl From<PeriodFields> for Period {
    fn from(period: PeriodFields) -> Self {
        let tax_seconds: Option<Estimate<_>> = period.tax.map(Into::into);
        let line = |(name, seconds)| {
            let any_part = Estimate::new(0.0, seconds, tax_seconds?.upper);
            let stored = period.mechanism_bounds.get(&name).copied();
            Some((name, stored.map_or(any_part, Into::into)))
        };
        Self {
            bill: Bill {
                wall_seconds: period.seconds,
                cpu_seconds: period.busy_seconds,
                tax_seconds,
                mechanism_seconds: period.mechanisms.into_iter().filter_map(line).collect(),
                unpriced: BTreeSet::new(),
            },
            events: unnamed(period.events),
        }
    }
}
