//! Finds what a host can do about its tax, what each remedy would save, and what it would expose.
//!
//! Remedies keep the protection, change the application, or give up a defence: one file for each.

mod application;
mod case;
mod less_protection;
mod remedy;
mod same_protection;

use serde::{Deserialize, Serialize};

pub use self::case::{Case, Program};
pub use self::remedy::{Remedy, RemedyKind, Saving};
use crate::cost::{Work, Workload};
use crate::host::Host;
use crate::mechanism::Event;
use crate::stats::{Count, Estimate, Ratio, Seconds, Signed};
use crate::tax::snapshot::OVERFLOW_SERVICE;

/// A remedy is not shown unless it can save at least this share of CPU time.
const MIN_SAVING: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    #[serde(flatten)]
    pub remedy: Remedy,
    /// The share of the work's CPU time that it saves, or `None` if that is unknown.
    pub saving: Option<Estimate<Signed<Ratio>>>,
    pub saving_cpus: Option<Estimate<Signed<Count>>>,
    /// The part of `saving` that is tax. A change to the application saves other work too.
    #[serde(default)]
    pub tax_saving: Option<Estimate<Signed<Ratio>>>,
}

impl Remedy {
    /// Returns the remedies that follow from the host's facts alone.
    pub fn all_for(host: &Host) -> Vec<Self> {
        let mut all = same_protection::remedies(host);
        for remedy in less_protection::remedies(host) {
            if !all.iter().any(|it| it.change == remedy.change) {
                all.push(remedy);
            }
        }
        all
    }
}

impl Advice {
    /// Returns the advice sorted by kind, and within each kind by saving, largest first.
    pub fn on(case: &Case) -> Vec<Self> {
        let for_host = Remedy::all_for(case.host).into_iter().map(|remedy| {
            let saving = remedy.saving(case.bill, case.host, case.kernel_seconds);
            (remedy, saving, saving)
        });
        // What was too small to list is many programs, and no change fits them all.
        let programs = case
            .programs
            .iter()
            .filter(|it| it.service.as_deref() != Some(OVERFLOW_SERVICE));
        let for_programs = programs.flat_map(|it| it.remedies(case));
        let share = |it: Option<Saving>| it?.over(Estimate::from(case.bill.cpu_seconds));
        let advice = |(remedy, saving, of_tax): (Remedy, Option<Saving>, _)| Self {
            remedy,
            saving: share(saving),
            tax_saving: share(of_tax),
            saving_cpus: saving.and_then(|it| it.over(Estimate::from(case.bill.wall_seconds))),
        };
        let mut all: Vec<_> = for_host.chain(for_programs).map(advice).collect();
        all.retain(|it| it.saving.is_none_or(|saving| saving.upper >= MIN_SAVING));
        all.sort_by(|a, b| {
            a.remedy
                .kind
                .cmp(&b.remedy.kind)
                .then(b.rank().total_cmp(&a.rank()))
        });
        all
    }

    pub fn on_workload(workload: &Workload) -> Vec<Self> {
        let (machine, work) = (&workload.machine, &workload.work);
        let program = |service: Option<&String>, work: &Work| Program {
            service: service.cloned(),
            counts: work.events.clone(),
        };
        let mut programs: Vec<_> = workload
            .services
            .iter()
            .map(|(name, it)| program(Some(name), it))
            .collect();
        if programs.is_empty() {
            programs.push(program(None, work));
        }
        Self::on(&Case {
            host: &machine.host,
            bill: &work.bill,
            kernel_seconds: Event::KernelSecond
                .seconds_in(&work.events)
                .map(|it| Seconds(it.value)),
            prices: &machine.prices,
            basket: &machine.baskets.typical(),
            programs,
        })
    }

    /// Returns the sort key. Advice with only an upper bound ranks by that, after any with an
    /// estimate.
    fn rank(&self) -> f64 {
        self.saving
            .map_or(f64::NEG_INFINITY, |it| it.value + it.upper * MIN_SAVING)
    }
}
