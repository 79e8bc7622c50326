//! The size of a change, the mechanism behind it and who pays it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::amounts::{carried_over, main_services};
use super::change::turns_on;
use super::lines::{line_in, line_of, members};
use super::repricing::Repricing;
use super::significance::{MINIMUM_EFFECT, Rise, is_regression};
use crate::analysis::history::{Entry, Workload};
use crate::mechanism::{ActiveMechanism, Events, Mechanism};
use crate::stats::Ratio;
use crate::tax::{Bill, largest};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// The tax over the busy time of the baseline's workload, at the old and at the new costs.
    pub before: Ratio,
    pub after: Ratio,
    /// The extra CPU time over the baseline's busy time: the sum of `mechanisms`.
    pub rise: Rise,
    /// Those that were turned on or off, or whose price has moved significantly.
    pub mechanisms: BTreeMap<Mechanism, Rise>,
    /// The extra CPU time over the service's own, where it is significant.
    pub services: BTreeMap<String, f64>,
    pub main_mechanism: Option<Mechanism>,
    pub main_service: Option<String>,
    /// New and not priced, or no longer priced.
    pub unpriced: Vec<Mechanism>,
    /// New, with bounds that reach the minimum effect, but no significant rise of that size.
    pub doubtful: Vec<Mechanism>,
    /// Of all busy time for each kernel entry. Traffic moves it too.
    pub cpu_per_entry_change: Option<f64>,
}

impl Effect {
    /// `None` if the baseline had nothing priced.
    pub(super) fn between(before: &Entry, after: &Entry) -> Option<Self> {
        let total = before.total();
        let (old, today) = (total.workload(), after.total().workload());
        let repricing = Repricing::new(before, after);
        let host = repricing.of(&old, Some(&today));
        let rise = host.rise();
        let share = share_before(&total.bill, &host.rises, before, after)?;
        let services = service_rises(&repricing, before, after, &today);
        let mechanisms: BTreeMap<_, _> = (host.rises.iter())
            .map(|(&line, &rise)| (name_of(line, before, after), rise))
            .collect();
        let each_entry = |work: &Workload| {
            Some(work.cpu_seconds.0 / work.entries().filter(|&entries| entries > 0.0)?)
        };
        let paid = |(name, rise): (&String, &f64)| {
            (name.clone(), rise * before.services[name].cpu_seconds.0)
        };
        Some(Self {
            before: share,
            after: Self::share_after(share, rise.value),
            rise,
            main_mechanism: largest(mechanisms.iter().map(|(&name, rise)| (name, rise.value))),
            main_service: largest(services.iter().map(paid)),
            mechanisms,
            services,
            unpriced: (host.unpriced.iter())
                .map(|&line| name_of(line, before, after))
                .collect(),
            doubtful: doubtful(
                &carried_over(&old, Some(&today)),
                &host.rises,
                before,
                after,
            ),
            cpu_per_entry_change: (each_entry(&old).zip(each_entry(&today)))
                .map(|(old, new)| new / old - 1.0),
        })
    }

    /// A rise adds to the tax and to the busy time alike.
    pub(crate) fn share_after(before: Ratio, rise: f64) -> Ratio {
        Ratio(((before.0 + rise) / (1.0 + rise).max(f64::EPSILON)).clamp(0.0, 1.0))
    }

    pub(super) fn has_unknowns(&self) -> bool {
        !self.unpriced.is_empty() || !self.doubtful.is_empty()
    }
}

/// What a line that is gone used to cost is now known better than when it had only a range.
fn share_before(
    total: &Bill,
    rises: &BTreeMap<Mechanism, Rise>,
    before: &Entry,
    after: &Entry,
) -> Option<Ratio> {
    let is_gone = |line| rises.contains_key(&line) && members(after, line).is_empty();
    let as_recorded: f64 = (total.mechanism_seconds.iter())
        .filter(|&(&mechanism, _)| is_gone(line_in(before, mechanism)))
        .map(|(_, seconds)| seconds.value / total.cpu_seconds.0)
        .sum();
    let as_it_fell: f64 = (rises.iter())
        .filter_map(|(&line, rise)| is_gone(line).then_some(-rise.value))
        .sum();
    Some(Ratio(
        (total.share()?.value - as_recorded + as_it_fell).clamp(0.0, 1.0),
    ))
}

fn service_rises(
    repricing: &Repricing,
    before: &Entry,
    after: &Entry,
    host_today: &Workload,
) -> BTreeMap<String, f64> {
    let rise = |(name, old): (&String, &Workload)| {
        // A container comes back under a new name, so the host's shares stand in for its own.
        let today = after.services.get(name).unwrap_or(host_today);
        let rise = repricing.of(old, Some(today)).rise();
        (rise.lower > 0.0 || rise.upper < 0.0).then(|| (name.clone(), rise.value))
    };
    main_services(before).filter_map(rise).collect()
}

/// A tight loop shows the least that a mechanism costs, so a small rise in one does not clear it.
fn doubtful(
    amounts: &Events,
    rises: &BTreeMap<Mechanism, Rise>,
    before: &Entry,
    after: &Entry,
) -> Vec<Mechanism> {
    let tax = (after.calibrations.last()).map(|last| Bill::of(amounts, &last.prices, &after.host));
    let is_doubtful = |active: ActiveMechanism| {
        let line = line_of(active);
        // Another form of an old mechanism has only the difference to answer for.
        let is_new = before.host.mitigations.active(active.name).is_none();
        let rise = rises.get(&line).copied().unwrap_or_default();
        let most = (tax.iter().flat_map(|tax| &tax.mechanism_seconds))
            .filter(|&(&mechanism, _)| is_new && line_in(after, mechanism) == line)
            .fold(rise.upper, |most, (_, share)| most.max(share.upper));
        most >= MINIMUM_EFFECT.0 && !is_regression(rise)
    };
    (after.host.mitigations.mechanisms.iter())
        .filter(|&&active| turns_on(active, &before.host) && is_doubtful(active))
        .map(|active| active.name)
        .collect()
}

/// The shared line goes by the name of the one mechanism that its change can be put down to.
fn name_of(line: Mechanism, before: &Entry, after: &Entry) -> Mechanism {
    let (old, new) = (members(before, line), members(after, line));
    let without = |all: &[ActiveMechanism], others: &[ActiveMechanism]| -> Vec<_> {
        (all.iter().filter(|each| !others.contains(each)).copied()).collect()
    };
    let suspects = [without(&new, &old), without(&old, &new), new];
    match suspects.iter().find(|suspects| !suspects.is_empty()) {
        Some(only) if only.len() == 1 => only[0].name,
        _ => line,
    }
}
