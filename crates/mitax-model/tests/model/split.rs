//! The tax by who pays it, and what an option takes off it.

use mitax_model::analysis::advice::Advice;
use mitax_model::counting::{Hits, Place, Site, Sites};
use mitax_model::mechanism::{Call, Event, Mechanism, Policy};
use mitax_model::stats::Estimate;
use mitax_model::tax::Recording;

use crate::fixtures::{assert_close, profile, recording, syscalls};

fn sampled(name: &str, call: Call, [entry, kernel]: [f64; 2]) -> (Site, Hits) {
    let mut hits = Hits {
        samples: entry + kernel,
        ..Hits::default()
    };
    (hits.seconds[Place::Entry], hits.seconds[Place::Kernel]) = (entry * 1e-3, kernel * 1e-3);
    let name = Some(name.to_owned());
    (
        Site {
            service: name.clone(),
            syscall: name,
            call: Some(call),
            ..Site::default()
        },
        hits,
    )
}

fn three_syscalls() -> Recording {
    let mut counts = syscalls(1e6);
    for (call, count) in [
        (Call::ReadWrite, 8e5),
        (Call::Poll, 1e5),
        (Call::Signal, 1e5),
    ] {
        counts.insert(Event::Call(call), Estimate::exact(count));
    }
    let sites = [
        sampled("write", Call::OnFile, [30.0, 10.0]),
        sampled("read", Call::OnPipe, [10.0, 500.0]),
        sampled("poll", Call::Poll, [0.0, 400.0]),
    ];
    Recording {
        sites: sites.into_iter().collect(),
        ..recording(
            &profile(&[(Mechanism::BufferClear, Policy::Always)]),
            &[counts],
        )
    }
}

#[test]
fn a_price_on_each_entry_goes_by_the_count_of_calls_and_not_by_their_time() {
    let parts = three_syscalls().split().why().syscalls;
    let expected = [
        ("write", 0.6),
        ("read", 0.2),
        ("poll", 0.1),
        ("(not sampled)", 0.1),
    ];
    assert_eq!(parts.len(), expected.len());
    for (part, (name, share)) in parts.iter().zip(expected) {
        assert_eq!(part.name, name);
        assert_close(part.share_of_tax.value, share);
    }
}

#[test]
fn the_services_of_a_recording_add_up_to_it() {
    let recording = three_syscalls();
    let bills: Vec<_> = recording.services().into_iter().map(|it| it.bill).collect();
    assert_close(bills.iter().map(|it| it.cpu_seconds.0).sum(), 1.0);
    assert_close(
        bills.iter().map(|it| it.tax_seconds.unwrap().value).sum(),
        0.05,
    );
}

#[test]
fn any_number_of_processes_is_trimmed_to_the_limit_and_loses_no_sample() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut sites = Sites::default();
    for pid in 0..2000 {
        let (site, hits) = sampled(
            &format!("call{}", random.u8(..100)),
            Call::Other,
            [0.0, 1.0],
        );
        sites.add(
            Site {
                pid: Some(pid),
                process: format!("job{}", random.u8(..)),
                ..site
            },
            hits,
        );
        sites.trim(48);
        assert!(sites.0.len() <= 48);
    }
    assert_close(sites.0.values().map(|it| it.samples).sum(), 2000.0);
}

#[test]
fn an_option_saves_its_mechanisms_line_and_no_other() {
    let both = profile(&[
        (Mechanism::Kpti, Policy::Always),
        (Mechanism::BufferClear, Policy::Always),
    ]);
    let recording = recording(&both, &[syscalls(1e6)]);
    let [option] = &Advice::on_workload(&(&recording).into())[..] else {
        panic!("no status keeps buffer_clear")
    };
    let (saving, line) = (
        option.saving.unwrap(),
        recording.bill().share_of(Mechanism::Kpti).unwrap(),
    );
    assert_close(saving.value, line.value);
    assert_close(saving.upper, line.upper);
    assert_close(option.saving_cpus.unwrap().value, line.value / 2.0);
}
