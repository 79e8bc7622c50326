//! How long one event has lately taken, and how much of that is tax.

use std::collections::BTreeMap;

use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::{Activity, ClassFigures, Figures, Occurrence};

use super::family::{Family, Series, by};

/// A service's other events take about as long as the host's, or follow from its counters.
const TIMED_BY_SERVICE: [Occurrence; 2] = [Occurrence::Syscall, Occurrence::ContextSwitch];

type Read = fn(&Figures) -> Option<f64>;

pub fn of_host(activity: &Activity) -> Vec<Family> {
    let by_event = |read: Read| by("event", &activity.events, read);
    let statistics = |(class, it): (_, &ClassFigures)| {
        let all = [
            ("mean", duration(&it.figures)),
            ("median", Some(it.median_seconds.0)),
            ("p99", it.p99_seconds.map(|seconds| seconds.0)),
        ];
        all.into_iter().filter_map(move |(name, seconds)| {
            Some(
                Series::new(seconds?)
                    .label("class", class)
                    .label("statistic", name),
            )
        })
    };
    let classes = &activity.syscall_classes;
    vec![
        Family::gauge(
            "mitax_event_seconds",
            "The mean duration of one event in the last minute or two.",
            by_event(duration),
        ),
        Family::gauge(
            "mitax_event_tax_seconds",
            "The part of that duration which is tax, thunks included.",
            by_event(tax),
        ),
        Family::gauge(
            "mitax_event_tax_lower_seconds",
            "Lower bound of the tax on one event.",
            by_event(|it| Some(it.tax_seconds?.lower)),
        ),
        Family::gauge(
            "mitax_event_tax_upper_seconds",
            "Upper bound of the tax on one event.",
            by_event(|it| Some(it.tax_seconds?.upper)),
        ),
        Family::gauge(
            "mitax_syscall_class_seconds",
            "Time on CPU of a syscall in the last minute or two, entry and exit code included.",
            classes.iter().flat_map(statistics),
        ),
        Family::gauge(
            "mitax_syscall_class_tax_seconds",
            "The part of the mean which is tax, thunks included.",
            by("class", classes, |it| tax(&it.figures)),
        ),
    ]
}

pub fn of_services(services: &BTreeMap<&String, Activity>) -> Vec<Family> {
    let by_event = |read: Read| {
        by("cgroup", services, |activity| {
            let events = TIMED_BY_SERVICE.map(|event| (event, activity.get(event)));
            by("event", events, |figures| read(&figures))
        })
    };
    vec![
        Family::gauge(
            "mitax_cgroup_event_seconds",
            "The mean duration of a cgroup's syscalls and switches in the last minute or two.",
            by_event(duration),
        ),
        Family::gauge(
            "mitax_cgroup_event_tax_seconds",
            "The part of that duration which is tax, thunks included.",
            by_event(tax),
        ),
    ]
}

/// A duration has no series for its bounds, so one that is only a range is left out.
fn duration(figures: &Figures) -> Option<f64> {
    let is_known = |seconds: &Estimate<Seconds>| !seconds.is_a_range();
    Some(figures.seconds.filter(is_known)?.value)
}

fn tax(figures: &Figures) -> Option<f64> {
    Some(figures.tax_seconds?.value)
}
