//! What this machine is, and what its kernel does to mitigate.

use mitax_model::tax::snapshot::Snapshot;

use super::family::{Family, Series};

pub fn families(snapshot: &Snapshot) -> Vec<Family> {
    let host = &snapshot.host;
    // To Prometheus, an empty label is an absent one.
    let or_absent = |fact: &Option<String>| fact.clone().unwrap_or_default();
    let tax = snapshot.totals.tax.as_ref();
    vec![
        Family::gauge(
            "mitax_info",
            "The facts about this host that decide what mitigations cost.",
            [Series::new(1.0)
                .label("architecture", host.architecture)
                .label("kernel", &host.kernel)
                .label("microcode", or_absent(&host.microcode))
                .label("cpu_model", &host.cpu_model)
                .label("smt", or_absent(&host.smt))
                .label("hypervisor", or_absent(&host.hypervisor))
                .label("fingerprint", &host.fingerprint)],
        ),
        Family::gauge(
            "mitax_reference_info",
            "How well this host's reference fits it. An unmitigated host needs none.",
            (!host.is_unmitigated()).then(|| Series::new(1.0).label("fit", snapshot.reference_fit)),
        ),
        Family::gauge(
            "mitax_vulnerability_info",
            "What the kernel says about each CPU vulnerability.",
            host.mitigations.vulnerabilities.iter().map(|reported| {
                Series::new(1.0)
                    .label("vulnerability", &reported.name)
                    .label("state", reported.state)
                    .label("detail", &reported.detail)
            }),
        ),
        Family::gauge(
            "mitax_mechanism_info",
            "The active mechanisms. The tax leaves out all or part of those that are not priced.",
            host.mitigations.mechanisms.iter().map(|active| {
                let priced = tax.is_some_and(|tax| !tax.unpriced.contains(&active.name));
                Series::new(1.0)
                    .label("mechanism", active.name)
                    .label("policy", active.policy)
                    .label("priced", priced)
            }),
        ),
    ]
}

/// These do not depend on the mitigation mode, so they have no label for it.
pub fn cpus(snapshot: &Snapshot) -> Vec<Family> {
    let online = snapshot.cpus.map(|count| count as f64);
    vec![
        Family::counter(
            "mitax_cpu_busy_seconds_total",
            "Time that the CPUs spent working since mitax started, summed over all of them.",
            snapshot.busy_seconds,
        ),
        Family::counter(
            "mitax_cpu_excluded_busy_seconds_total",
            "Busy time of the excluded CPUs, whose tax is not measured.",
            snapshot.unseen_seconds,
        ),
        Family::gauge("mitax_cpus", "The CPUs that are online.", online),
    ]
}
