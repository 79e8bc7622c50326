//! Reports from real hosts. They are under other licences, so they live beside the project.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Trial};
use mitax_model::counting::Measurements;
use mitax_model::host::{Host, Mitigations};
use mitax_model::mechanism::{Event, Experiment, Mechanism, Pricing};
use mitax_model::pricing::Profile;
use mitax_model::stats::Estimate;
use mitax_model::tax::Bill;

/// The mechanisms that `expected.tsv` labels.
const LABELLED: &str = "kpti buffer_clear bhb_clear ibrs rsb_fill retpoline return_thunk its_thunk";

fn main() -> ExitCode {
    let trial = Trial::ignorable_test("every_real_report_gives_its_reading_and_bounds", || {
        let hosts = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/hosts");
        if !hosts.exists() {
            return Ok(Completion::ignored_with("needs ../shared/hosts"));
        }
        check_reports(&hosts);
        Ok(Completion::Completed)
    });
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}

fn check_reports(hosts: &Path) {
    let expected = fs::read_to_string(hosts.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> = expected
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert_ne!(rows.len(), 0);
    for row in rows {
        let [file, count, active, undecided, ..] = row[..] else {
            panic!("a short row: {row:?}");
        };
        let bytes = fs::read(hosts.join("reports").join(file)).unwrap();
        let [report] = mitax_host::report::parse(&bytes)
            .unwrap()
            .try_into()
            .unwrap();
        assert_eq!(report.doubts, [], "{file}");
        let found = report.mitigations;
        assert_eq!(found.vulnerabilities.len().to_string(), count, "{file}");
        let decided = |names: &str| -> BTreeSet<String> {
            let names = names.split([' ', '+']).map(str::to_owned);
            let listed = |list: &str, name: &str| list.split([' ', '+']).any(|word| word == name);
            names
                .filter(|name| listed(LABELLED, name) && !listed(undecided, name))
                .collect()
        };
        let names: Vec<_> = found
            .mechanisms
            .iter()
            .map(|active| active.name.to_string())
            .collect();
        assert_eq!(decided(&names.join(" ")), decided(active), "{file}");
        assert_eq!(decided(&found.mode), decided(active), "{file}");
        check_bounds(file, found);
    }
}

/// With no reference, and with a calibration that could neither sample nor opt in.
fn check_bounds(file: &str, mitigations: Mitigations) {
    let replays = mitigations
        .mechanisms
        .iter()
        .filter(|active| !matches!(active.pricing(), Pricing::OptIn(_) | Pricing::Sampled(_)))
        .flat_map(|active| active.experiments());
    let basics = [
        Experiment::NullSyscall,
        Experiment::PageFault,
        Experiment::ProcessSwitch,
    ];
    let measurements = Measurements {
        timings: replays
            .map(|it| (it, Estimate::exact(10e-9)))
            .chain(basics.map(|it| (it, Estimate::exact(300e-9))))
            .collect(),
        ..Measurements::default()
    };
    let host = Host {
        mitigations,
        ..Host::default()
    };
    let profile = Profile::new(host, measurements, None);
    let (host, prices) = (&profile.host, &profile.prices);
    let paid_on = host
        .mitigations
        .mechanisms
        .iter()
        .flat_map(|active| active.paid_on(host.architecture))
        .chain(&Event::ENTRIES)
        .chain(&[Event::KernelSecond, Event::ContextSwitch, Event::VmExit]);
    let events = paid_on.map(|&event| (event, Estimate::exact(1.0)));
    let bill = Bill::from_events(&events.collect(), prices, host);
    for active in &host.mitigations.mechanisms {
        let name = active.name;
        let line = if prices.in_boundary.contains(&name) {
            Mechanism::Boundary
        } else {
            name
        };
        let is_bounded = !bill.unpriced.contains(&name)
            && bill.seconds_of(line).is_some_and(|tax| tax.upper > 0.0);
        let takes_time = ![Mechanism::SmtOff, Mechanism::AvxOff].contains(&name);
        assert_eq!(is_bounded, takes_time, "{file}: {name}");
    }
}
