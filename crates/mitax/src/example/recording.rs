//! Makes up a recording, for the tests of what shows one or reads one.

use mitax_model::mechanism::{Event, Events};
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::{Bill, RecordedRun, Recording};

/// Each run is its CPU time and, if they were counted, its syscalls.
pub fn recording(runs: &[(f64, Option<f64>)]) -> Recording {
    let profile = crate::example::profile();
    let run = |&(cpu_seconds, syscalls): &(f64, Option<f64>)| {
        let mut counts = Events::from_iter(syscalls.map(|n| (Event::Syscall, Estimate::exact(n))));
        if cpu_seconds > 0.0 {
            counts.insert(Event::CpuSecond, Estimate::exact(cpu_seconds));
        }
        RecordedRun {
            exit_status: 0,
            bill: Bill::of_run(&counts, &profile, Seconds(9.0)),
            overhead_seconds: Seconds(0.5),
            kernel_seconds: None,
            counts,
        }
    };
    let runs = runs.iter().map(run).collect();
    Recording {
        sites: super::sites(),
        latencies: [("recorded".to_owned(), super::latencies())].into(),
        ..Recording::new(Vec::new(), false, profile, runs)
    }
}
