//! Gives how much more CPU time the baseline's work needs on the new boot, whatever the cause.

use serde::{Deserialize, Serialize};

use super::{Causes, Compared, LiveCall};
use crate::cost::{Change, Lack, OperationChange, Rise, Verdict, Work, verdict};
use crate::stats::{Count, Estimate, Signed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slowdown {
    /// The extra CPU time as a share of the old. This and the other fields are empty while
    /// measuring.
    #[serde(flatten, with = "verdict::ratio")]
    pub ratio: Option<Rise>,
    /// The extra CPU time keeps this many CPUs busy, at the baseline's load.
    pub cpus: Option<Estimate<Signed<Count>>>,
    pub causes: Option<Causes>,
    /// These operations of the basket have moved. The first matters most to this host's work.
    pub operations: Vec<OperationChange>,
    /// These are the host's main services. The first pays most.
    pub services: Vec<ServiceSlowdown>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceSlowdown {
    pub name: String,
    #[serde(flatten, with = "verdict::ratio")]
    pub ratio: Rise,
    /// The service's main kinds of call, where it has made enough of them on both boots.
    pub calls: Vec<LiveCall>,
}

impl Slowdown {
    /// Returns the slowdown without causes or live calls, which take a real boot.
    pub(crate) fn new(compared: &Compared) -> Result<Self, Lack> {
        let rise = compared.change.cpu?.whole();
        let service = |(name, work, change): &(&String, Work, Change)| {
            let slowdown = ServiceSlowdown {
                name: (*name).clone(),
                ratio: change.cpu.ok()?.whole(),
                calls: Vec::new(),
            };
            Some((slowdown.ratio.value * work.bill.cpu_seconds.0, slowdown))
        };
        let mut services: Vec<_> = compared.services.iter().filter_map(service).collect();
        services.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(Self {
            ratio: Some(rise),
            cpus: Some((rise * compared.work.bill.busy_cpus()).retyped()),
            causes: None,
            operations: compared.pair.moved_operations(&compared.work, rise),
            services: services.into_iter().map(|(_, it)| it).collect(),
        })
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.ratio)
    }

    /// Returns the services that are slower. The first pays most.
    pub fn payers(&self) -> impl Iterator<Item = &ServiceSlowdown> {
        self.services
            .iter()
            .filter(|it| it.verdict() == Verdict::Slower)
    }
}

impl ServiceSlowdown {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.ratio)
    }
}
