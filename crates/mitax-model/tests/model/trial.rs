//! What two guests say of a host that they are more or less like.

use mitax_model::analysis::trial::{Boot, Trial, reference};
use mitax_model::cost::Verdict;
use mitax_model::host::{State, Vulnerability};
use mitax_model::mechanism::Mechanism::{self, BufferClear, Eibrs, GdsMicrocode};
use mitax_model::mechanism::Operation;
use mitax_model::pricing::{Fit, Profile};
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::stored::ProfileFile;

use crate::fixtures::assert_close;
use crate::machine::{BODY, CALLS, MITIGATED, SimulatedMachine, UNMITIGATED};
use crate::slowdown;

fn boot(machine: SimulatedMachine, mechanisms: &[Mechanism]) -> Boot {
    let mut host = machine.profile(mechanisms, None).host;
    if mechanisms.is_empty() {
        (host.booted_unmitigated, host.mitigations.mode) = (true, "none".into());
    }
    Boot {
        host,
        turns: vec![machine.measurements(); 3],
        runs: Vec::new(),
    }
}

/// Makes every call longer, by the same on both guests, as nested paging does.
fn in_a_guest(machine: SimulatedMachine, more_body: f64) -> SimulatedMachine {
    SimulatedMachine {
        body_factor: machine.body_factor + more_body,
        slowness: 2.0,
        ..machine
    }
}

fn tax(
    host: &[Mechanism],
    like_host: &Boot,
    off: SimulatedMachine,
) -> (Estimate<Seconds>, Profile) {
    let written = reference(&boot(MITIGATED, host), like_host, &boot(off, &[])).unwrap();
    let read = Profile::from(ProfileFile::from(written));
    (MITIGATED.bill(host, Some(&read)).tax_seconds.unwrap(), read)
}

#[test]
fn the_difference_carries_over_and_an_unlike_guest_only_widens_the_bounds() {
    let [alike, unlike] = [0.0, 1.0].map(|more| {
        let guest = boot(in_a_guest(MITIGATED, more), &[BufferClear]);
        tax(&[BufferClear], &guest, in_a_guest(UNMITIGATED, more)).0
    });
    assert_close(alike.value, MITIGATED.truth());
    assert_close(unlike.value, MITIGATED.truth());
    assert!(
        unlike.upper > alike.upper && unlike.lower < alike.lower,
        "{alike:?} {unlike:?}"
    );
}

#[test]
fn a_mechanism_that_the_guest_lacks_is_named_and_stays_inside_the_bounds() {
    let host = [BufferClear, Eibrs, GdsMicrocode];
    let guest = boot(
        SimulatedMachine {
            body_factor: 1.0,
            ..MITIGATED
        },
        &[BufferClear],
    );
    let (tax, reference) = tax(&host, &guest, UNMITIGATED);
    assert!(
        (tax.lower..=tax.upper).contains(&MITIGATED.truth()),
        "{tax:?}"
    );
    assert!(
        !reference
            .measurements
            .basket
            .contains_key(&Operation::Gather)
    );
    let priced = MITIGATED.profile(&host, Some(&reference));
    assert_eq!(reference.fit(&priced.host), Fit::Exact);
    assert!(
        priced
            .notes
            .iter()
            .any(|it| it.contains("runs eibrs, gds_microcode and")),
        "{:?}",
        priced.notes
    );
}

#[test]
fn a_reference_from_a_real_boot_wins_over_a_trials() {
    let (_, tried) = tax(
        &[BufferClear],
        &boot(MITIGATED, &[BufferClear]),
        UNMITIGATED,
    );
    let booted = Profile {
        is_from_trial: false,
        ..tried.clone()
    };
    let host = boot(MITIGATED, &[BufferClear]).host;
    assert_eq!(
        Profile::best_reference([booted.clone(), tried], &host),
        Some(booted)
    );
}

#[test]
fn a_change_is_priced_on_the_hosts_work_and_each_service() {
    let work = slowdown::boot(UNMITIGATED);
    let slower = SimulatedMachine {
        body_factor: 1.5,
        ..UNMITIGATED
    };
    let [alike, unlike] = [0.0, 1.0].map(|more| {
        let guests = [UNMITIGATED, slower].map(|it| boot(in_a_guest(it, more), &[]));
        Trial::modelled(&(&work).into(), &work.host, &guests).unwrap()
    });
    for trial in [&alike, &unlike] {
        assert_close(trial.change.value, CALLS * BODY * 0.5);
        assert_eq!(
            (trial.verdict(), trial.services[0].name.as_str()),
            (Verdict::Slower, "/db")
        );
        assert_close(trial.services[0].ratio.value, 4.0 * trial.change.value);
    }
    assert!(unlike.change.upper > alike.change.upper);
}

#[test]
fn a_commands_change_is_significant_only_beyond_the_spread_of_its_runs() {
    let measured = |runs: [f64; 3]| {
        let guests = [[0.99, 1.0, 1.01], runs].map(|runs| Boot {
            runs: runs.map(Seconds).into(),
            ..Boot::default()
        });
        Trial::measured(String::new(), &guests[0].host, &guests).unwrap()
    };
    let [steady, noisy] = [[1.09, 1.1, 1.11], [0.9, 1.1, 1.3]].map(measured);
    assert_close(steady.change.value, 0.1);
    assert_close(noisy.change.value, 0.1);
    assert_eq!(
        (steady.verdict(), noisy.verdict()),
        (Verdict::Slower, Verdict::Inconclusive)
    );
}

#[test]
fn a_flaw_that_only_the_new_kernels_guest_reports_is_called_presumed() {
    let mut guests = [(); 2].map(|()| Boot {
        runs: [0.9, 1.1].map(Seconds).into(),
        ..Boot::default()
    });
    let tsa = Vulnerability {
        name: "tsa".into(),
        state: State::Vulnerable,
        detail: String::new(),
        cves: Vec::new(),
        unknown_wording: Vec::new(),
    };
    guests[1].host.mitigations.vulnerabilities.push(tsa);
    let notes = |host| Trial::measured(String::new(), host, &guests).unwrap().notes;
    assert!(notes(&guests[0].host).concat().contains("presumes tsa"));
    assert!(notes(&guests[1].host).is_empty());
}
