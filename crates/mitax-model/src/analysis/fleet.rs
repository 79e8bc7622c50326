//! Many hosts' bills over one span of time, added up.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::{Remedy, Saving};
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::stats::{Count, Estimate, Seconds, Signed};
use crate::tax::Bill;

const HOUR_SECONDS: f64 = 3600.0;

#[derive(Default)]
pub struct Member {
    pub host: Host,
    /// Boot options differ by architecture, so a host gets none without it.
    pub has_known_architecture: bool,
    pub pool: Option<String>,
    pub bill: Bill,
    /// An older daemon does not export this part of the bill's CPU time.
    pub kernel_seconds: Option<Seconds>,
    pub services: BTreeMap<String, Bill>,
    /// One CPU costs this much for an hour.
    pub price: Option<f64>,
    /// Then `host` is true of only a part of the span.
    pub has_changed_mode: bool,
    /// Whether the fleet was measured at times when this host was not.
    pub is_partial: bool,
}

/// Hosts share the errors of their prices, so their bounds add up whole.
#[derive(Clone, Copy, Default)]
pub struct Total {
    pub hosts: usize,
    pub cpu_seconds: Seconds,
    /// Of tax, or of a saving.
    pub seconds: Saving,
    /// Of the hosts that have a price.
    pub money: Option<Estimate<Signed<Count>>>,
}

#[derive(Default)]
pub struct Fleet {
    pub whole: Total,
    /// By CPU model, mode and pool.
    pub kinds: BTreeMap<(String, String, Option<String>), Total>,
    pub mechanisms: BTreeMap<Mechanism, Total>,
    pub services: BTreeMap<String, Total>,
    /// By change, summary and risk: one option does different things on different CPUs.
    pub remedies: BTreeMap<(String, String, Option<String>), (Remedy, Total)>,
    pub unpriced: BTreeSet<Mechanism>,
    pub hosts_with_unknown_tax: usize,
    pub hosts_with_no_price: usize,
    pub hosts_that_changed_mode: usize,
    pub hosts_measured_in_part: usize,
    pub hosts_with_unknown_architecture: usize,
}

impl Fleet {
    pub fn of(members: &[Member]) -> Self {
        let mut fleet = Self::default();
        for member in members {
            match member.bill.tax_seconds {
                Some(tax) => fleet.add(member, tax),
                None => fleet.hosts_with_unknown_tax += 1,
            }
        }
        fleet
    }

    fn add(&mut self, member: &Member, tax: Estimate<Seconds>) {
        let Member {
            host, bill, price, ..
        } = member;
        let add = |total: &mut Total, cpu_seconds, seconds: Saving| {
            total.hosts += 1;
            total.cpu_seconds += cpu_seconds;
            total.seconds += seconds;
            if let Some(price) = price {
                *total.money.get_or_insert_default() +=
                    (seconds * (price / HOUR_SECONDS)).retyped();
            }
        };
        self.hosts_with_no_price += usize::from(price.is_none());
        self.hosts_that_changed_mode += usize::from(member.has_changed_mode);
        self.hosts_measured_in_part += usize::from(member.is_partial);
        self.unpriced.extend(&bill.unpriced);
        add(&mut self.whole, bill.cpu_seconds, tax.retyped());
        let kind = (
            host.cpu_model.clone(),
            host.mitigations.mode.clone(),
            member.pool.clone(),
        );
        add(
            self.kinds.entry(kind).or_default(),
            bill.cpu_seconds,
            tax.retyped(),
        );
        for (&name, line) in &bill.mechanism_seconds {
            add(
                self.mechanisms.entry(name).or_default(),
                bill.cpu_seconds,
                line.retyped(),
            );
        }
        for (name, service) in &member.services {
            if let Some(tax) = service.tax_seconds {
                add(
                    self.services.entry(name.clone()).or_default(),
                    service.cpu_seconds,
                    tax.retyped(),
                );
            }
        }
        if !member.has_known_architecture {
            self.hosts_with_unknown_architecture += 1;
            return;
        }
        for remedy in Remedy::all_for(host) {
            let Some(saving) = remedy
                .saving(bill, host, member.kernel_seconds)
                .filter(|it| it.upper > 0.0)
            else {
                continue;
            };
            let Remedy {
                change,
                summary,
                risk,
                ..
            } = remedy.clone();
            let entry = self.remedies.entry((change, summary, risk));
            let (listed, total) = entry.or_insert_with(|| (remedy.clone(), Total::default()));
            listed.exposes.extend(remedy.exposes);
            add(total, bill.cpu_seconds, saving);
        }
    }
}
