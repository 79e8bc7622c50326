//! Lists the errors that stop measuring. A probe or an experiment that fails is only logged.

use std::io;

use mitax_model::mechanism::Mechanism;
use mitax_model::pricing::Mismatch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Host(#[from] mitax_host::HostError),
    #[error("the reference is refused")]
    Reference(#[source] Mismatch),
    #[error("the profile is refused")]
    Profile(#[source] Mismatch),
    #[error("cannot start {program:?}")]
    Spawn { program: String, source: io::Error },
    #[error("cannot run the command with and without {mechanism}")]
    OptIn {
        mechanism: Mechanism,
        source: io::Error,
    },
    #[error("cannot wait for the command")]
    Wait(#[source] io::Error),
    #[error("cannot calibrate")]
    Calibration(#[source] io::Error),
    #[error("cannot keep off the excluded CPUs; change excluded_cpus")]
    ExcludedCpus(#[source] io::Error),
    #[error(
        "{cpus} CPUs take {needed} open files, and the hard limit is {most}: raise `ulimit -Hn`"
    )]
    TooFewDescriptors { cpus: usize, needed: u64, most: u64 },
    #[error("cannot probe: {0}")]
    Probe(String),
}

/// Formats an error with all of its causes, on one line.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let causes: Vec<String> = chain.map(ToString::to_string).collect();
    causes.join(": ")
}
