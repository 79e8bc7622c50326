//! Holds what a recording or a boot has seen, in the form that every question about it starts from.

use std::collections::BTreeMap;

use super::{Machine, Work, weights};
use crate::mechanism::Operation;
use crate::tax::Recording;

/// Some work, its services, and the machine that it ran on.
#[derive(Clone, Debug)]
pub struct Workload {
    /// These words say what ran, and are safe to show.
    pub subject: String,
    pub machine: Machine,
    pub work: Work,
    /// Only a whole host has services.
    pub services: BTreeMap<String, Work>,
}

impl From<&Recording> for Workload {
    /// Takes the mean run.
    fn from(recording: &Recording) -> Self {
        let services = recording.services().into_iter();
        Self {
            subject: recording.subject(),
            machine: (&recording.profile).into(),
            work: Work {
                interruptible_seconds: recording.mean(|run| run.kernel_seconds),
                ..Work::new(recording.bill(), recording.counts())
            },
            services: services
                .map(|it| (it.name, Work::new(it.bill, it.counts)))
                .collect(),
        }
    }
}

impl Workload {
    /// Returns how much each operation matters to the work. It is empty while the mix is unknown.
    pub fn operation_weights(&self) -> BTreeMap<Operation, f64> {
        let mix = self.work.mix().unwrap_or_default();
        weights::by_operation(&self.machine.typical_measurements(), &mix)
    }
}
