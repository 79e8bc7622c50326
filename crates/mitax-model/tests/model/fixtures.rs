//! Small hosts with round prices.

use mitax_model::counting::Measurements;
use mitax_model::host::Host;
use mitax_model::mechanism::{ActiveMechanism, Event, Events, Experiment, Mechanism, Policy};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Margins, Seconds};
use mitax_model::tax::{Bill, RecordedRun, Recording};

pub const BUFFER_CLEAR_SECONDS: f64 = 50e-9;
pub const L1D_FLUSH_SECONDS: f64 = 2e-6;

pub fn host(mechanisms: &[(Mechanism, Policy)]) -> Host {
    let mut host = Host::default();
    let mut mode = Vec::new();
    for &(name, policy) in mechanisms {
        let variant = None;
        host.mitigations.mechanisms.push(ActiveMechanism {
            name,
            policy,
            variant,
        });
        mode.extend((policy == Policy::Always).then(|| name.to_string()));
    }
    host.booted_unmitigated = mechanisms.is_empty();
    host.mitigations.mode = if mode.is_empty() {
        "none".into()
    } else {
        mode.join("+")
    };
    host
}

pub fn profile(mechanisms: &[(Mechanism, Policy)]) -> Profile {
    // Where nothing privileged runs, the entry leaves nothing unexplained.
    let active = host(mechanisms).mitigations.mechanisms;
    let is_replayed = !active.is_empty() && !active.iter().any(|it| it.is_priced_at_kernel_entry());
    let null_syscall = if is_replayed {
        let clears = active.iter().any(|it| it.name == Mechanism::BufferClear);
        if clears { BUFFER_CLEAR_SECONDS } else { 1e-9 }
    } else {
        350e-9
    };
    let timings = [
        (Experiment::NullSyscall, null_syscall),
        (Experiment::BufferClear, BUFFER_CLEAR_SECONDS),
        (Experiment::RsbFill, 80e-9),
        (Experiment::L1dFlush, L1D_FLUSH_SECONDS),
        (Experiment::TypicalRefill, 20e-9),
        (Experiment::PageWalk, 3e-6),
        (Experiment::FullRefill, 9e-6),
    ];
    let timing = |(experiment, seconds)| {
        (
            experiment,
            Estimate::around(seconds, Margins::both(seconds / 20.0)),
        )
    };
    let measurements = Measurements {
        timings: timings.map(timing).into(),
        ..Measurements::default()
    };
    Profile::new(host(mechanisms), measurements, None)
}

pub fn counts(counts: &[(Event, f64)]) -> Events {
    let exact = |&(event, count)| (event, Estimate::exact(count));
    counts.iter().map(exact).collect()
}

/// Returns one second with that many syscalls, and no other entry or exit.
pub fn syscalls(count: f64) -> Events {
    counts(&[
        (Event::Syscall, count),
        (Event::PageFault, 0.0),
        (Event::Interrupt, 0.0),
        (Event::VmExit, 0.0),
        (Event::CpuSecond, 1.0),
    ])
}

/// Makes a recording of the command `true`, with a run of two seconds for each set of counts.
pub fn recording(profile: &Profile, runs: &[Events]) -> Recording {
    let run = |counts: &Events| RecordedRun {
        exit_status: 0,
        bill: Bill::of_run(counts, profile, Seconds(2.0)),
        overhead_seconds: Seconds::ZERO,
        kernel_seconds: None,
        counts: counts.clone(),
    };
    let runs = runs.iter().map(run).collect();
    Recording::new(vec!["true".into()], false, profile.clone(), runs)
}

#[track_caller]
pub fn assert_close(value: f64, expected: f64) {
    assert!(
        (value - expected).abs() <= expected * 1e-9,
        "{value} is not {expected}"
    );
}
