//! Says what a change of kernel or boot options would do. `mitax trial --json` prints it as it is.

use serde::{Deserialize, Serialize};

use super::stand_in::{StandIn, presumed_flaws};
use super::{Boot, forecast};
use crate::analysis::update::{Compared, Difference, ServiceSlowdown, Slowdown};
use crate::assumptions::ONE_BOOT;
use crate::cost::{Lack, OperationChange, Pair, Rise, Verdict, Workload, verdict};
use crate::host::{Host, State};
use crate::mechanism::Mechanism;
use crate::stats::{Count, Estimate, Mean, Seconds, Signed};

pub const KIND: &str = "trial";
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialMethod {
    /// The work was priced with the guests' baskets.
    Modelled,
    /// The user's command ran in the guests.
    Measured,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    kind: String,
    format: u32,
    /// A description of the work.
    pub work: String,
    pub method: TrialMethod,
    /// The extra CPU time, as a share of the base's.
    #[serde(flatten, with = "verdict::change")]
    pub change: Rise,
    /// The extra CPU time in CPUs, at the work's load.
    pub cpus: Option<Estimate<Signed<Count>>>,
    pub services: Vec<ServiceSlowdown>,
    pub operations: Vec<OperationChange>,
    pub turned_on: Vec<Mechanism>,
    pub turned_off: Vec<Mechanism>,
    pub closed_cves: Vec<String>,
    pub reopened_cves: Vec<String>,
    pub base: Host,
    pub candidate: Host,
    pub base_cpu_seconds: Vec<Seconds>,
    pub candidate_cpu_seconds: Vec<Seconds>,
    pub notes: Vec<String>,
}

impl Trial {
    /// Prices the workload with the baskets of two guests that ran on `host`.
    pub fn modelled(workload: &Workload, host: &Host, guests: &[Boot; 2]) -> Result<Self, Lack> {
        let [before, after] = forecast::machines(workload, guests)?;
        let slowdown = Slowdown::new(&Compared::new(&Pair::new(&before, &after), workload, None))?;
        let change = slowdown.ratio.ok_or(Lack::Basket)?;
        let work = workload.subject.clone();
        let mut trial = Self {
            cpus: slowdown.cpus,
            services: slowdown.services,
            operations: slowdown.operations,
            ..Self::new(work, TrialMethod::Modelled, change, host, guests)
        };
        if workload.machine.host.cpu_id != host.cpu_id {
            let model = &workload.machine.host.cpu_model;
            trial.notes.push(format!(
                "The work ran on another CPU ({model:?}) than the trial."
            ));
        }
        Ok(trial)
    }

    /// Compares the command's runs, or returns `None` if they were too few or too short for an
    /// interval.
    pub fn measured(name: String, host: &Host, guests: &[Boot; 2]) -> Option<Self> {
        let mean = |boot: &Boot| Mean::of(&boot.runs.iter().map(|it| it.0).collect::<Vec<_>>());
        let (before, after) = (mean(&guests[0])?, mean(&guests[1])?);
        let [lower, upper] = after.change_interval(before)?;
        let between_runs = Rise::new(lower, after.change_from(before)?, upper);
        let change = between_runs.with_doubt(ONE_BOOT.0);
        Some(Self::new(name, TrialMethod::Measured, change, host, guests))
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.change)
    }

    /// Returns the result in the form that an update's has.
    pub fn slowdown(&self) -> Slowdown {
        Slowdown {
            ratio: Some(self.change),
            cpus: self.cpus,
            causes: None,
            operations: self.operations.clone(),
            services: self.services.clone(),
        }
    }

    fn new(
        work: String,
        method: TrialMethod,
        change: Rise,
        host: &Host,
        [base, candidate]: &[Boot; 2],
    ) -> Self {
        let difference = Difference::between(&base.host, &candidate.host);
        let protected = base.host.mitigations.cves(State::Mitigated);
        let mut reopened_cves = candidate.host.mitigations.cves(State::Vulnerable);
        reopened_cves.retain(|cve| protected.contains(cve));
        let mut notes = StandIn::between(host, &base.host).notes();
        notes.extend(presumed_flaws(host, &candidate.host));
        Self {
            kind: KIND.to_owned(),
            format: FORMAT,
            work,
            method,
            change,
            cpus: None,
            services: Vec::new(),
            operations: Vec::new(),
            turned_on: difference.turned_on,
            turned_off: difference.turned_off,
            closed_cves: difference.closed_cves,
            reopened_cves,
            base: base.host.clone(),
            candidate: candidate.host.clone(),
            base_cpu_seconds: base.runs.clone(),
            candidate_cpu_seconds: candidate.runs.clone(),
            notes,
        }
    }
}
