//! The rate, the duration and the tax of each kind of event.

use mitax_model::counting::{Latencies, SwitchKind, SyscallClass};
use mitax_model::mechanism::Mechanism::{BufferClear, Kpti, Retpoline, RsbFill};
use mitax_model::mechanism::{Event, Events, Policy::Always, Thunk};
use mitax_model::pricing::{Method, Profile, UnitCost};
use mitax_model::stats::{Estimate, Histogram, Seconds};
use mitax_model::stored::RecordingFile;
use mitax_model::tax::{Activity, Bill, Figures, Occurrence, Recording};

use crate::fixtures::{assert_close, counts, profile, recording, syscalls};

const IN_THUNKS: Event = Event::ThunkSecond(Thunk::Retpoline);

fn with_thunks() -> Profile {
    let mut profile = profile(&[(BufferClear, Always), (RsbFill, Always)]);
    profile.prices.unit_costs.push(UnitCost {
        mechanism: Retpoline,
        event: IN_THUNKS,
        method: Method::SampledReplay,
        seconds: Estimate::exact(2.0),
    });
    profile
}

/// Thunks cost a fifth of its time in the kernel.
fn server() -> Events {
    let mut events = syscalls(200_000.0);
    events.extend(counts(&[
        (Event::KernelSecond, 0.5),
        (IN_THUNKS, 0.05),
        (Event::ContextSwitch, 20_000.0),
        (Event::IdleEntry, 8000.0),
        (Event::WakeUp, 10_000.0),
        (Event::AddressSpaceSwitch, 4000.0),
    ]));
    events
}

fn timed(each: usize) -> Latencies {
    let all = |seconds| {
        let mut histogram = Histogram::default();
        (0..each).for_each(|_| histogram.observe(Seconds(seconds)));
        histogram
    };
    Latencies {
        syscalls: [
            (SyscallClass::Io, all(3e-6)),
            (SyscallClass::Wait, all(1e-6)),
        ]
        .into(),
        context_switches: [(SwitchKind::SameAddressSpace, all(4e-6))].into(),
    }
}

fn activity(profile: &Profile, events: &Events, latencies: &Latencies) -> Activity {
    let bill = Bill::of_run(events, profile, Seconds(2.0));
    Activity::new(&bill, events, latencies, profile, false)
}

#[track_caller]
fn assert_figures(found: Figures, [per_second, seconds, tax]: [f64; 3]) {
    assert_close(found.per_second.unwrap().value, per_second);
    assert_close(found.seconds.unwrap().value, seconds);
    assert_close(found.tax_seconds.unwrap().value, tax);
}

#[test]
fn an_event_pays_its_own_prices_and_the_thunks_in_its_time() {
    let profile = with_thunks();
    let found = activity(&profile, &server(), &timed(100));
    let price = |name, event| profile.prices.cost(name, event).unwrap().value;
    let (clear, fill) = (
        price(BufferClear, Event::Syscall),
        price(RsbFill, Event::ContextSwitch),
    );
    let io = found.syscall_classes[&SyscallClass::Io];
    let all_tax = 200_000.0 * clear + 20_000.0 * fill + 0.1;
    assert_figures(
        found.get(Occurrence::Syscall),
        [1e5, 2.05e-6, clear + 0.41e-6],
    );
    assert_figures(io.figures, [5e4, 3.05e-6, clear + 0.61e-6]);
    assert_figures(
        found.get(Occurrence::ContextSwitch),
        [6000.0, 4e-6, fill + 0.8e-6],
    );
    assert_figures(found.get(Occurrence::BufferClear), [1e5, clear, clear]);
    assert_figures(found.get(Occurrence::WakeUp), [5000.0, 1e-4, all_tax / 1e4]);
    assert!((io.median_seconds.0 / 3.05e-6 - 1.0).abs() < 0.07);
    assert!(!found.events.contains_key(&Occurrence::Ibpb));
}

#[test]
fn syscalls_that_were_timed_at_a_slow_moment_do_not_pay_more_than_the_whole_tax() {
    let (profile, mut events) = (with_thunks(), server());
    events.insert(Event::Syscall, Estimate::exact(500_000.0));
    let each = activity(&profile, &events, &timed(100)).get(Occurrence::Syscall);
    let clear = profile.prices.cost(BufferClear, Event::Syscall).unwrap();
    assert_close(
        each.tax_seconds.unwrap().value,
        clear.value + 0.1 / 500_000.0,
    );
}

#[test]
fn what_was_not_measured_is_unknown_or_a_range() {
    let mut events = server();
    events.remove(&Event::WakeUp);
    let found = activity(&with_thunks(), &events, &timed(5));
    assert_eq!(found.get(Occurrence::WakeUp), Figures::default());
    assert_eq!(found.get(Occurrence::ContextSwitch).tax_seconds, None);
    assert_eq!(found.get(Occurrence::TlbFlush).per_second, None);
    assert!(found.get(Occurrence::Syscall).seconds.unwrap().is_a_range());
    assert!(found.syscall_classes.is_empty());

    let few = activity(&with_thunks(), &events, &timed(50));
    assert_eq!(few.syscall_classes[&SyscallClass::Io].p99_seconds, None);
}

#[test]
fn page_table_switches_carry_the_whole_line_of_kpti() {
    let profile = profile(&[(Kpti, Always)]);
    let found = activity(&profile, &server(), &timed(0)).get(Occurrence::PageTableSwitch);
    let line = Bill::of_run(&server(), &profile, Seconds(2.0)).seconds_of(Kpti);
    assert_close(found.per_second.unwrap().value, 202_000.0);
    assert_close(
        found.tax_seconds.unwrap().value * 404_000.0,
        line.unwrap().value,
    );
}

#[test]
fn a_recording_keeps_its_timings_in_its_file() {
    let mut recording = recording(&with_thunks(), &[server()]);
    recording.latencies.insert("recorded".into(), timed(100));
    let text = serde_json::to_string(&RecordingFile::from(recording.clone())).unwrap();
    let read = Recording::from(serde_json::from_str::<RecordingFile>(&text).unwrap());
    assert_eq!(read.activity().syscall_classes.len(), 2);
    assert_eq!(read.activity(), recording.activity());
}
