//! What the last change of fingerprint did to the cost.

use std::fmt::Display;

use mitax_model::analysis::update::{Effect, Update};

use super::family::{Family, Series, by};
use crate::render::Published;
use crate::render::view::cause;

pub fn families(published: &Published) -> Vec<Family> {
    let update = published.update();
    let mut families = vec![
        Family::gauge(
            "mitax_history_up",
            "Whether the history could be saved.",
            (published.history.as_ref()).map(|history| f64::from(history.is_saved)),
        ),
        Family::gauge(
            "mitax_update_info",
            "The verdict on this fingerprint against its baseline, and what changed.",
            update.map(info),
        ),
        Family::gauge(
            "mitax_update_timestamp_seconds",
            "When this fingerprint took over.",
            update.map(|update| update.since as f64),
        ),
    ];
    let effect = update.and_then(|update| update.effect.as_ref());
    families.extend(effect.into_iter().flat_map(sizes));
    families
}

fn info(update: &Update) -> Series {
    let (change, effect) = (|| update.change.iter(), || update.effect.iter());
    let kernel = joined(change().map(|it| &it.baseline_kernel));
    let fingerprint = joined(change().map(|it| &it.baseline_fingerprint));
    let mechanism = joined(effect().filter_map(|it| it.main_mechanism));
    let service = joined(effect().filter_map(|it| it.main_service.as_ref()));
    verdict(update.state, update)
        .label("baseline_kernel", kernel)
        .label("baseline_fingerprint", fingerprint)
        .label("changed", joined(change().flat_map(|it| &it.changed)))
        .label("turned_off", joined(change().flat_map(|it| &it.turned_off)))
        .label("mechanism", mechanism)
        .label("cgroup", service)
}

/// The series has the labels that an alert needs, since a join would pick up an earlier boot's.
pub fn verdict(state: impl Display, update: &Update) -> Series {
    let change = || update.change.iter();
    Series::new(1.0)
        .label("state", state)
        .label("kernel", &update.kernel)
        .label("cause", cause(update).unwrap_or_default())
        .label("turned_on", joined(change().flat_map(|it| &it.turned_on)))
        .label(
            "closed_cves",
            joined(change().flat_map(|it| &it.closed_cves)),
        )
}

fn joined(parts: impl Iterator<Item = impl Display>) -> String {
    let parts: Vec<_> = parts.map(|part| part.to_string()).collect();
    parts.join("+")
}

fn sizes(effect: &Effect) -> [Family; 6] {
    [
        Family::gauge(
            "mitax_update_tax_ratio",
            "Tax over busy time of the baseline's workload, at the costs before and after.",
            [("before", effect.before), ("after", effect.after)]
                .map(|(when, share)| Series::new(share.0).label("when", when)),
        ),
        Family::gauge(
            "mitax_update_rise_ratio",
            "CPU time that the baseline's workload needs more now, over its busy time.",
            by("mechanism", &effect.mechanisms, |rise| [rise.value]),
        ),
        Family::gauge(
            "mitax_update_rise_lower_ratio",
            "Lower bound of the rise of all mechanisms.",
            [effect.rise.lower],
        ),
        Family::gauge(
            "mitax_update_rise_upper_ratio",
            "Upper bound of the rise of all mechanisms.",
            [effect.rise.upper],
        ),
        Family::gauge(
            "mitax_update_cgroup_rise_ratio",
            "CPU time that a cgroup's old workload needs more now, over its own CPU time.",
            by("cgroup", &effect.services, |&rise| [rise]),
        ),
        Family::gauge(
            "mitax_update_cpu_per_entry_change_ratio",
            "Change of busy time for each kernel entry. Traffic moves it too.",
            effect.cpu_per_entry_change,
        ),
    ]
}
