//! A snapshot in Prometheus's text format. `docs/metrics.md` describes each family.

mod activity;
mod events;
mod family;
mod host;
mod latency;
mod probes;
mod process;
mod services;
mod slowdown;
mod tax;
#[cfg(test)]
mod tests;
mod update;

use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;

pub use prometheus_text::CONTENT_TYPE;

use super::view::Recent;

pub fn render(recent: &Recent) -> String {
    let (published, (of_host, of_services)) = (&recent.latest(), recent.activities());
    let snapshot = &published.snapshot;
    let mode = &snapshot.host.mitigations.mode;
    let by_mode = [
        host::families(snapshot),
        tax::families(snapshot),
        events::families(snapshot),
        activity::of_host(&of_host),
        latency::families(&snapshot.totals),
    ];
    let across_modes = [
        host::cpus(snapshot),
        services::families(snapshot),
        activity::of_services(&of_services),
        probes::families(snapshot),
        process::families().unwrap_or_default(),
        update::families(published),
        (published.history.as_ref()).map_or_else(Vec::new, slowdown::families),
    ];

    let mut registry = Registry::default();
    for family in by_mode.into_iter().flatten() {
        registry.register_collector(Box::new(family.label("mitigation_mode", mode)));
    }
    let identity = |service: &str| {
        let earlier = || published.history.as_ref()?.identities.get(service);
        snapshot.identities.get(service).or_else(earlier)
    };
    for family in across_modes.into_iter().flatten() {
        registry.register_collector(Box::new(family.identifying(identity)));
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a String takes every write");
    text
}
