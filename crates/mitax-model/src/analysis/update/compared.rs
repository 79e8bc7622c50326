//! Compares the work of a host and of its main services between two machines.

use crate::cost::{Change, Pair, Work, Workload};

/// A service with a smaller share of the host's busy time has met too few windows to compare.
const MIN_SERVICE_SHARE: f64 = 0.01;
const MAX_SERVICES: usize = 20;

pub struct Compared<'a> {
    pub pair: &'a Pair<'a>,
    pub work: Work,
    pub change: Change,
    pub services: Vec<(&'a String, Work, Change)>,
}

impl<'a> Compared<'a> {
    /// `after` is what the host has done on the other machine, if it has run there.
    pub fn new(pair: &'a Pair<'a>, before: &'a Workload, after: Option<&Workload>) -> Self {
        let compare = |old: &Work, later: Option<&Work>| {
            let old = Work {
                later_events: later.map(|it| it.events.clone()),
                ..old.clone()
            };
            (pair.compare(&old), old)
        };
        let service = |(name, old): (&'a String, &Work)| {
            // A container comes back under a new name, so the host's shares stand in for its own.
            let later = after.map(|it| it.services.get(name).unwrap_or(&it.work));
            let (change, old) = compare(old, later);
            (name, old, change)
        };
        let (change, work) = compare(&before.work, after.map(|it| &it.work));
        let mut main: Vec<_> = before.services.iter().collect();
        main.retain(|(_, it)| it.bill.cpu_seconds >= work.bill.cpu_seconds * MIN_SERVICE_SHARE);
        main.sort_by(|a, b| b.1.bill.cpu_seconds.0.total_cmp(&a.1.bill.cpu_seconds.0));
        Self {
            pair,
            change,
            services: main.into_iter().take(MAX_SERVICES).map(service).collect(),
            work,
        }
    }
}
