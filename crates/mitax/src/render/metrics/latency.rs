//! How long syscalls and context switches take.

use mitax_model::tax::snapshot::Totals;

use super::family::{Family, by};

pub fn families(totals: &Totals) -> Vec<Family> {
    let latencies = &totals.latencies;
    vec![
        Family::histogram(
            "mitax_syscall_duration_seconds",
            "A syscall's time on CPU beyond that of an empty one, for the few that are timed.",
            by("class", &latencies.syscalls, Some),
        ),
        Family::histogram(
            "mitax_syscall_boundary_seconds",
            "Round trips of a null syscall during calibration, entry and exit code included.",
            totals.syscall_boundary.as_ref(),
        ),
        Family::histogram(
            "mitax_context_switch_duration_seconds",
            "From the start of a context switch to the return of the syscall that it wakes, for the few that are timed.",
            by("kind", &latencies.context_switches, Some),
        ),
    ]
}
