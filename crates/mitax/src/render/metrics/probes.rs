//! mitax itself: whether it sees, and what it costs.

use mitax_model::tax::snapshot::Snapshot;

use super::family::{Family, Series, by};

pub fn families(snapshot: &Snapshot) -> Vec<Family> {
    vec![
        Family::gauge(
            "mitax_build_info",
            "The version of mitax.",
            [Series::new(1.0).label("version", env!("CARGO_PKG_VERSION"))],
        ),
        Family::gauge(
            "mitax_calibration_timestamp_seconds",
            "When the last calibration ended, as Unix time.",
            snapshot.calibrated_at,
        ),
        Family::gauge(
            "mitax_probe_up",
            "Whether a probe works. One that is switched off is absent.",
            by("probe", &snapshot.probes, |it| [f64::from(it.up)]),
        ),
        Family::gauge(
            "mitax_probe_duty_ratio",
            "The share of recent time that a probe was attached for.",
            by("probe", &snapshot.probes, |it| [it.duty_ratio.0]),
        ),
        Family::counter(
            "mitax_overhead_seconds_total",
            "CPU time that mitax itself cost. The series are disjoint.",
            by("probe", &snapshot.overhead_seconds, |&it| [it]),
        ),
        Family::counter(
            "mitax_overhead_budgeted_seconds_total",
            "CPU time that counts against the budget: the most that can have fallen on one CPU.",
            snapshot.busiest_overhead_seconds,
        ),
        Family::gauge(
            "mitax_overhead_budget_ratio",
            "The share of the busiest CPU that mitax may take.",
            [snapshot.budget_ratio.0],
        ),
    ]
}
