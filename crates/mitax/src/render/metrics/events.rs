//! How often the things that mechanisms are paid on happened.

use mitax_model::counting::SwitchKind;
use mitax_model::mechanism::{Event, FlushReason};
use mitax_model::tax::snapshot::Snapshot;

use super::family::{Family, Series, by};

pub fn families(snapshot: &Snapshot) -> Vec<Family> {
    let totals = &snapshot.totals;
    let count = |event| totals.events.get(&event).copied();
    let page_table_switches = [
        (
            "kpti",
            count(Event::Syscall).and(snapshot.host.mitigations.kpti_switches(count)),
        ),
        ("address_space", count(Event::AddressSpaceSwitch)),
    ];
    vec![
        Family::counter(
            "mitax_kernel_entries_total",
            "Entries to the kernel from user mode.",
            kernel_entries(count),
        ),
        Family::counter(
            "mitax_page_table_switches_total",
            "Loads of another page table: writes to CR3 on x86-64.",
            by("cause", page_table_switches, |count| count),
        ),
        Family::counter(
            "mitax_context_switches_total",
            "Context switches, by whether the address space changed.",
            context_switches(count(Event::ContextSwitch), count(Event::ProcessSwitch)),
        ),
        Family::counter(
            "mitax_mechanism_events_total",
            "How often each mechanism ran, by the event that made it run.",
            totals
                .mechanism_events
                .iter()
                .map(|((mechanism, event), count)| {
                    Series::new(count.0)
                        .label("mechanism", mechanism)
                        .label("event", event)
                }),
        ),
        Family::counter(
            "mitax_tlb_flushes_total",
            "TLB flushes, by the reason that the kernel gives.",
            FlushReason::all().filter_map(|reason| {
                Some(Series::new(count(Event::TlbFlush(reason))?).label("reason", reason))
            }),
        ),
    ]
}

pub fn kernel_entries(count: impl Fn(Event) -> Option<f64>) -> impl Iterator<Item = Series> {
    let series = move |cause| Some(Series::new(count(cause)?).label("cause", cause));
    Event::ENTRIES.into_iter().filter_map(series)
}

fn context_switches(all: Option<f64>, to_other: Option<f64>) -> Vec<Series> {
    match (all, to_other) {
        (Some(all), Some(other)) => vec![
            Series::new(all - other).label("kind", SwitchKind::SameAddressSpace),
            Series::new(other).label("kind", SwitchKind::OtherAddressSpace),
        ],
        // The kernel counts the total for free; only the split needs the windows.
        (Some(all), None) => vec![Series::new(all).label("kind", "unknown")],
        (None, _) => Vec::new(),
    }
}
