//! Which service pays.

use mitax_model::mechanism::Event;
use mitax_model::tax::Occurrence;
use mitax_model::tax::snapshot::{Service, Snapshot};

use super::events::kernel_entries;
use super::family::{Family, Series, by};

pub fn families(snapshot: &Snapshot) -> Vec<Family> {
    let services = &snapshot.services;
    // An event that is not counted on the host is unknown for each service too.
    let count = |service: &Service, event| {
        (snapshot.totals.events.contains_key(&event)).then_some(service.events[event])
    };
    let each = |value: fn(&Service) -> Option<f64>| by("cgroup", services, value);
    let each_count = |event: Event| by("cgroup", services, |it| count(it, event));
    vec![
        Family::counter(
            "mitax_cgroup_cpu_seconds_total",
            "CPU time of a cgroup. The series are disjoint.",
            each(|service| Some(service.cpu_seconds.0)),
        ),
        Family::counter(
            "mitax_cgroup_tax_seconds_total",
            "Estimated tax that a cgroup paid. The series are disjoint.",
            each(|service| Some(service.tax.as_ref()?.total.value)),
        ),
        Family::counter(
            "mitax_cgroup_tax_lower_seconds_total",
            "Lower bound of the tax that a cgroup paid.",
            each(|service| Some(service.tax.as_ref()?.total.lower)),
        ),
        Family::counter(
            "mitax_cgroup_tax_upper_seconds_total",
            "Upper bound of the tax that a cgroup paid.",
            each(|service| Some(service.tax.as_ref()?.total.upper)),
        ),
        Family::counter(
            "mitax_cgroup_kernel_entries_total",
            "A cgroup's entries to the kernel from user mode. The series are disjoint.",
            by("cgroup", services, |service| {
                kernel_entries(move |cause| count(service, cause))
            }),
        ),
        Family::counter(
            "mitax_cgroup_context_switches_total",
            "Context switches to a cgroup's tasks, and from them to idle. The series are disjoint.",
            each_count(Event::ContextSwitch),
        ),
        Family::counter(
            "mitax_cgroup_wakeups_total",
            "How often a cgroup's tasks slept and woke. The series are disjoint.",
            each_count(Event::WakeUp),
        ),
        Family::counter(
            "mitax_cgroup_events_total",
            "A cgroup's page-table switches and flushes. The series are disjoint.",
            by("cgroup", services, |it| switches_and_flushes(it, snapshot)),
        ),
        Family::gauge(
            "mitax_cgroup_info",
            "The mechanism that a cgroup has paid most for.",
            services.iter().filter_map(main_mechanism),
        ),
        Family::counter(
            "mitax_cgroup_exposure_seconds_total",
            "CPU time of a cgroup's tasks that opted in to a per-task mechanism.",
            services.iter().flat_map(exposures),
        ),
    ]
}

/// A kind that the service has never had is left out, to keep the series few.
fn switches_and_flushes(service: &Service, snapshot: &Snapshot) -> Vec<Series> {
    use Occurrence::{BufferClear, Ibpb, L1dFlush, PageTableSwitch, TlbFlush};
    let events = snapshot.counted(|event| service.events[event]);
    let counts = [PageTableSwitch, Ibpb, BufferClear, L1dFlush, TlbFlush]
        .map(|kind| (kind, kind.count(&events, &snapshot.host)));
    by("event", counts, |count| {
        count.map(|it| it.value).filter(|&it| it > 0.0)
    })
}

fn main_mechanism((name, service): (&String, &Service)) -> Option<Series> {
    let mechanism = service.tax.as_ref()?.main_mechanism()?;
    let series = Series::new(1.0).label("cgroup", name);
    Some(series.label("main_mechanism", mechanism))
}

/// Few services opt in to anything, and their zeros would outnumber the other series.
fn exposures((name, service): (&String, &Service)) -> impl Iterator<Item = Series> {
    service
        .exposed_seconds
        .iter()
        .filter(|&(_, &seconds)| seconds.0 > 0.0)
        .map(move |(mechanism, &seconds)| {
            Series::new(seconds.0)
                .label("cgroup", name)
                .label("mechanism", mechanism)
        })
}
