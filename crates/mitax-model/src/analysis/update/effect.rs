//! Gives the size of a change in the tax, the mechanism behind it and who pays it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Compared;
use crate::cost::{Change, Rise, Work};
use crate::mechanism::{Event, Events, Mechanism};
use crate::stats::Ratio;
use crate::tax::largest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// The tax as a share of the baseline's busy time, at the old and at the new prices.
    pub before: Ratio,
    pub after: Ratio,
    /// The extra CPU time as a share of the baseline's busy time. It is the sum of `mechanisms`.
    pub rise: Rise,
    /// The rise from each mechanism that was turned on or off, or whose price moved significantly.
    pub mechanisms: BTreeMap<Mechanism, Rise>,
    /// Each service's extra CPU time as a share of its own, where that is significant.
    pub services: BTreeMap<String, f64>,
    pub main_mechanism: Option<Mechanism>,
    pub main_service: Option<String>,
    /// The mechanisms that are new and not priced, or no longer priced.
    pub unpriced: Vec<Mechanism>,
    /// The new mechanisms whose bounds reach the minimum effect, with no significant rise of that
    /// size.
    pub doubtful: Vec<Mechanism>,
    /// The relative change in busy time for each kernel entry. Traffic moves it too.
    pub cpu_per_entry_change: Option<f64>,
}

impl Effect {
    /// Returns `None` if the baseline had nothing priced.
    pub(super) fn new(compared: &Compared) -> Option<Self> {
        let repricing = &compared.pair.repricing;
        let (work, tax) = (&compared.work, &compared.change.tax);
        let (share, rise) = (repricing.share_before(&work.bill, tax)?, tax.rise());
        let mechanisms: BTreeMap<_, _> = tax
            .rises
            .iter()
            .map(|(&line, &rise)| (repricing.name_of(line), rise))
            .collect();
        let significant = |(name, work, change): &(&String, Work, Change)| {
            let rise = Some(change.tax.rise()).filter(|it| it.excludes_zero())?;
            Some(((*name).clone(), rise.value, work.bill.cpu_seconds.0))
        };
        let services = || compared.services.iter().filter_map(significant);
        let later = work.later_events.as_ref().and_then(cpu_per_entry);
        Some(Self {
            before: share,
            after: Self::share_after(share, rise.value),
            rise,
            main_mechanism: largest(mechanisms.iter().map(|(&name, rise)| (name, rise.value))),
            main_service: largest(services().map(|(name, rise, cpu)| (name, rise * cpu))),
            mechanisms,
            services: services().map(|(name, rise, _)| (name, rise)).collect(),
            unpriced: tax
                .unpriced
                .iter()
                .map(|&line| repricing.name_of(line))
                .collect(),
            doubtful: repricing.doubtful(work, tax),
            cpu_per_entry_change: cpu_per_entry(&work.events)
                .zip(later)
                .map(|(old, new)| new / old - 1.0),
        })
    }

    /// Returns the tax's share after a rise, which adds to the tax and to the busy time alike.
    pub(crate) fn share_after(before: Ratio, rise: f64) -> Ratio {
        Ratio(((before.0 + rise) / (1.0 + rise).max(f64::EPSILON)).clamp(0.0, 1.0))
    }

    pub(super) fn has_unknowns(&self) -> bool {
        !self.unpriced.is_empty() || !self.doubtful.is_empty()
    }
}

/// Returns `None` where entries were not counted.
fn cpu_per_entry(events: &Events) -> Option<f64> {
    let counts = Event::ENTRIES.iter().map(|it| Some(events.get(it)?.value));
    let entries = counts.sum::<Option<f64>>().filter(|&it| it > 0.0)?;
    Some(Event::CpuSecond.value_in(events) / entries)
}
