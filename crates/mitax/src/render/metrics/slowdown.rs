//! The basket's operations, and how much slower the last update made the baseline's work.

use mitax_model::analysis::update::{Slowdown, Update};

use super::family::{Family, Series, by};
use super::update::verdict;
use crate::render::HistoryStatus;

pub fn families(history: &HistoryStatus) -> Vec<Family> {
    let update = history.update.as_ref();
    let mut families = vec![
        Family::gauge(
            "mitax_operation_seconds",
            "Usual time of one round of an operation of the basket.",
            by("operation", &history.basket, |it| [it.seconds.value]),
        ),
        Family::gauge(
            "mitax_operation_weight_ratio",
            "Share of busy time that gets slower in step with an operation.",
            by("operation", &history.operation_weights, |&it| [it]),
        ),
        Family::gauge(
            "mitax_update_slowdown_info",
            "Whether the baseline's workload is slower now, whatever the cause.",
            update.and_then(info),
        ),
    ];
    let slowdown = update.and_then(|update| update.slowdown.as_ref());
    families.extend(slowdown.into_iter().flat_map(sizes));
    families
}

fn info(update: &Update) -> Option<Series> {
    let unknown = || update.lacks.map(|_| verdict("unknown", update));
    (update.verdict().map(|speed| verdict(speed, update))).or_else(unknown)
}

fn sizes(slowdown: &Slowdown) -> [Family; 7] {
    let causes = slowdown.causes.iter().flat_map(|causes| {
        let mechanisms = by("mechanism", &causes.mechanisms, |it| [it.value]);
        let other = Series::new(causes.other.value).label("mechanism", "none");
        mechanisms.into_iter().chain([other])
    });
    let services = (slowdown.services.iter()).filter(|it| it.verdict().is_a_change());
    [
        Family::gauge(
            "mitax_update_slowdown_ratio",
            "CPU time that the baseline's workload needs more now for any cause, over its busy time.",
            slowdown.ratio.map(|it| it.value),
        ),
        Family::gauge(
            "mitax_update_slowdown_lower_ratio",
            "Lower bound of the slowdown.",
            slowdown.ratio.map(|it| it.lower),
        ),
        Family::gauge(
            "mitax_update_slowdown_upper_ratio",
            "Upper bound of the slowdown.",
            slowdown.ratio.map(|it| it.upper),
        ),
        Family::gauge(
            "mitax_update_slowdown_cpus",
            "The slowdown in CPUs, at the baseline's load.",
            slowdown.cpus.map(|it| it.value),
        ),
        Family::gauge(
            "mitax_update_mechanism_slowdown_ratio",
            "A mechanism's part of the slowdown. That of none is what no priced one accounts for.",
            causes,
        ),
        Family::gauge(
            "mitax_update_cgroup_slowdown_ratio",
            "The slowdown of a cgroup's old workload, over its own CPU time.",
            services.map(|it| Series::new(it.ratio.value).label("cgroup", &it.name)),
        ),
        Family::gauge(
            "mitax_update_operation_slowdown_ratio",
            "Time that an operation takes more now, over its old time.",
            (slowdown.operations.iter())
                .map(|it| Series::new(it.ratio.value).label("operation", it.name)),
        ),
    ]
}
