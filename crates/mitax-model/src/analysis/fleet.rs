//! Adds up many hosts' bills over one span of time.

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
    /// The kernel's part of the bill's CPU time, which an older daemon does not export.
    pub kernel_seconds: Option<Seconds>,
    pub services: BTreeMap<String, Bill>,
    /// What one CPU costs for an hour.
    pub price: Option<f64>,
    /// Whether the mode changed, so that `host` is true of only a part of the span.
    pub has_changed_mode: bool,
    /// Whether the fleet was measured at times when this host was not.
    pub is_partial: bool,
}

/// A sum over hosts. They share the errors of their prices, so their bounds add linearly.
#[derive(Clone, Copy, Default)]
pub struct Total {
    pub hosts: usize,
    pub cpu_seconds: Seconds,
    /// The tax, or a remedy's saving.
    pub seconds: Saving,
    /// What those seconds cost, on the hosts that have a price.
    pub money: Option<Estimate<Signed<Count>>>,
}

#[derive(Default)]
pub struct Fleet {
    pub whole: Total,
    /// The totals by CPU model, mode and pool.
    pub kinds: BTreeMap<(String, String, Option<String>), Total>,
    pub mechanisms: BTreeMap<Mechanism, Total>,
    pub services: BTreeMap<String, Total>,
    /// The savings by change, summary and risk, since one option does different things on different
    /// CPUs.
    pub remedies: BTreeMap<(String, String, Option<String>), (Remedy, Total)>,
    pub unpriced: BTreeSet<Mechanism>,
    pub hosts_with_unknown_tax: usize,
    pub hosts_with_no_price: usize,
    pub hosts_that_changed_mode: usize,
    pub hosts_measured_in_part: usize,
    pub hosts_with_unknown_architecture: usize,
}

impl Fleet {
    pub fn from_members(members: &[Member]) -> Self {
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
        let (host, bill) = (&member.host, &member.bill);
        let add = |total: &mut Total, cpu_seconds, seconds: Saving| {
            total.hosts += 1;
            total.cpu_seconds += cpu_seconds;
            total.seconds += seconds;
            if let Some(price) = member.price {
                *total.money.get_or_insert_default() +=
                    (seconds * (price / HOUR_SECONDS)).retyped();
            }
        };
        self.hosts_with_no_price += usize::from(member.price.is_none());
        self.hosts_that_changed_mode += usize::from(member.has_changed_mode);
        self.hosts_measured_in_part += usize::from(member.is_partial);
        self.unpriced.extend(&bill.unpriced);
        add(&mut self.whole, bill.cpu_seconds, tax.retyped());
        let kind = (
            host.cpu_model.clone(),
            host.mitigations.mode.clone(),
            member.pool.clone(),
        );
        let total = self.kinds.entry(kind).or_default();
        add(total, bill.cpu_seconds, tax.retyped());
        for (&name, line) in &bill.mechanism_seconds {
            let total = self.mechanisms.entry(name).or_default();
            add(total, bill.cpu_seconds, line.retyped());
        }
        for (name, service) in &member.services {
            if let Some(tax) = service.tax_seconds {
                let total = self.services.entry(name.clone()).or_default();
                add(total, service.cpu_seconds, tax.retyped());
            }
        }
        if !member.has_known_architecture {
            self.hosts_with_unknown_architecture += 1;
            return;
        }
        for remedy in Remedy::all_for(host) {
            let saving = remedy.saving(bill, host, member.kernel_seconds);
            let Some(saving) = saving.filter(|it| it.upper > 0.0) else {
                continue;
            };
            let key = remedy.clone();
            let entry = self.remedies.entry((key.change, key.summary, key.risk));
            let (listed, total) = entry.or_insert_with(|| (remedy.clone(), Total::default()));
            listed.exposes.extend(remedy.exposes);
            add(total, bill.cpu_seconds, saving);
        }
    }
}
