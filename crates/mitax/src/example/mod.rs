//! Makes up measurements for the tests of the views, with something in every field.

pub mod basket;
mod recording;

use std::fs;
use std::path::{Path, PathBuf};

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::History;
use mitax_model::counting::{
    Hits, Latencies, Measurements, Place, Site, Sites, SwitchKind, SyscallClass,
};
use mitax_model::host::{Host, Mitigations, State, Vulnerability};
use mitax_model::mechanism::{
    ActiveMechanism, Call, Event, Experiment, FlushReason, Mechanism, Policy,
};
use mitax_model::pricing::{Calibration, Fit, Method, PriceList, Profile, UnitCost};
use mitax_model::stats::{Count, Estimate, Histogram, Ratio, Seconds};
use mitax_model::stored::HistoryFile;
use mitax_model::tax::snapshot::{
    OVERFLOW_SERVICE, Overhead, Probe, ProbeHealth, Service, Snapshot, Totals,
};
use mitax_model::tax::{Bill, TaxCounters};

pub use self::recording::recording;
use crate::render::{HistoryStatus, Published};
use crate::storage::{self, json};

/// Publishes the snapshot with the verdict on [`history`].
pub fn published(snapshot: Snapshot) -> Published {
    let status = HistoryStatus {
        is_saved: true,
        ..HistoryStatus::new(&history())
    };
    Published::now(snapshot, Some(status))
}

/// Returns a history of five minutes without KPTI, then five on the kernel of [`snapshot`].
pub fn history() -> Vec<Entry> {
    let mut history = History::default();
    for (mut whole, now, is_updated) in [
        (before_update(), 1_700_000_000, false),
        (snapshot(), 1_700_000_600, true),
    ] {
        history.enter(&whole.host, &now.to_string(), now);
        let entry = history.current().expect("one was just entered");
        basket::add_calls(&mut whole, is_updated);
        for round in 0..10 {
            whole.basket = Some(basket::timed(is_updated, round));
            entry.add(&Snapshot::default(), &whole, Seconds(30.0), now + 300);
        }
    }
    history.entries
}

/// Writes the entry into a state directory, and returns its file.
pub fn save(directory: &Path, entry: Entry) -> PathBuf {
    let path = storage::history::file::path_of(directory, &entry.id);
    fs::write(&path, json::render(&HistoryFile::from(entry)).unwrap()).unwrap();
    path
}

/// Gives `read` a file with this content, and returns any error as a user would see it.
pub fn read_back<Value>(
    content: impl AsRef<[u8]>,
    read: fn(&Path) -> anyhow::Result<Value>,
) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    read(file.path()).map_err(|error| format!("{error:#}"))
}

pub fn before_update() -> Snapshot {
    let mut snapshot = snapshot();
    let host = &mut snapshot.host;
    host.kernel = "6.1.9-amd64".into();
    host.fingerprint = "fedcba9876543210".into();
    host.mitigations.mode = "buffer_clear".into();
    host.mitigations.mechanisms.remove(0);
    host.mitigations.vulnerabilities[0].state = State::Vulnerable;
    let costs = &mut snapshot.calibration.prices.unit_costs;
    costs.retain(|cost| cost.mechanism != Mechanism::Kpti);
    let tax = snapshot.totals.tax.insert(tax(0.0, 1.0));
    tax.mechanisms.remove(&Mechanism::Kpti);
    snapshot
}

/// Gives `service` the identity of a pod's container, with `name` for each part.
pub fn identify(snapshot: &mut Snapshot, service: &str, name: &str) {
    let part = || Some(name.to_owned());
    let identity = mitax_model::tax::Identity {
        namespace: part(),
        workload: part(),
        pod: part(),
        container: part(),
    };
    snapshot.identities = std::sync::Arc::new([(service.to_owned(), identity)].into());
}

pub fn snapshot() -> Snapshot {
    let health = |up, duty_ratio| ProbeHealth {
        up,
        duty_ratio: Ratio(duty_ratio),
    };
    Snapshot {
        host: host(),
        calibration: Calibration::from(&profile()),
        latest_calibration: Calibration::from(&profile()),
        calibrated_at: Some(Seconds(1_700_000_700.0)),
        basket: None,
        busy_seconds: Some(Seconds(100.0)),
        unseen_seconds: None,
        cpus: Some(4),
        totals: totals(),
        services: [
            ("/system.slice/redis.service".into(), service()),
            (OVERFLOW_SERVICE.into(), Service::default()),
        ]
        .into(),
        identities: std::sync::Arc::default(),
        probes: [
            (Probe::Syscall, health(true, 0.004)),
            (Probe::Sampler, health(false, 0.0)),
        ]
        .into(),
        overhead_seconds: [
            (Overhead::Windows, Seconds(0.25)),
            (Overhead::Daemon, Seconds(0.125)),
        ]
        .into(),
        busiest_overhead_seconds: Some(Seconds(0.25)),
        budget_ratio: Ratio(0.005),
        reference_fit: Fit::Exact,
        profile: Some(profile().into()),
    }
}

pub fn profile() -> Profile {
    let cost = |mechanism, method, seconds| {
        Event::ENTRIES.map(|event| UnitCost {
            mechanism,
            event,
            method,
            seconds,
        })
    };
    let mut profile = Profile::new(host(), Measurements::default(), None);
    profile.prices = PriceList::default();
    profile.prices.unit_costs = [
        cost(
            Mechanism::BufferClear,
            Method::Replay,
            Estimate::new(1e-8, 2e-8, 3e-8),
        ),
        cost(
            Mechanism::Kpti,
            Method::Reference,
            Estimate::new(1e-7, 1.5e-7, 2e-7),
        ),
    ]
    .concat();
    profile.measurements.timings = [
        (
            Experiment::NullSyscall,
            Estimate::new(2.4e-7, 2.5e-7, 2.6e-7),
        ),
        (Experiment::ProcessSwitch, Estimate::new(2e-7, 3e-7, 4e-7)),
    ]
    .into();
    profile
}

/// Three in four entries are one process's writes. The other's name would run a script.
pub fn sites() -> Sites {
    let site = |(process, pid, syscall, samples): (&str, u32, &str, f64)| {
        let site = Site {
            process: process.to_owned(),
            pid: Some(pid),
            call: Some(Call::ReadWrite),
            syscall: Some(syscall.to_owned()),
            stack: vec!["main".to_owned(), syscall.to_owned()],
            service: None,
        };
        let mut hits = Hits {
            samples,
            ..Hits::default()
        };
        hits.seconds[Place::Entry] = samples / 1000.0;
        (site, hits)
    };
    let all = [
        ("redis-server", 70, "write", 300.0),
        ("<script>alert(1);\x1b", 71, "read", 100.0),
    ];
    all.into_iter().map(site).collect()
}

pub fn service() -> Service {
    let mut service = Service {
        cpu_seconds: Seconds(60.0),
        tax: Some(tax(2.0, 0.5)),
        exposed_seconds: [
            (Mechanism::Ssbd, Seconds(45.0)),
            (Mechanism::Stibp, Seconds::ZERO),
        ]
        .into(),
        ..Service::default()
    };
    service.events[Event::Syscall] = 1.8e7;
    service.events[Event::ContextSwitch] = 4000.0;
    service.events[Event::WakeUp] = 3000.0;
    service.events[Event::AddressSpaceSwitch] = 1000.0;
    service.latencies = latencies().into();
    service
}

fn host() -> Host {
    let active = |name, policy| ActiveMechanism {
        name,
        policy,
        variant: None,
    };
    Host {
        mitigations: Mitigations {
            mode: "buffer_clear+kpti".into(),
            mechanisms: vec![
                active(Mechanism::Kpti, Policy::Always),
                active(Mechanism::BufferClear, Policy::Always),
                active(Mechanism::Ssbd, Policy::OptIn),
            ],
            vulnerabilities: vec![Vulnerability {
                name: "meltdown".into(),
                state: State::Mitigated,
                detail: "PTI".into(),
                cves: vec!["CVE-2017-5754".into()],
                unknown_wording: Vec::new(),
            }],
        },
        kernel: "6.12.3-amd64".into(),
        cpu_model: "Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz".into(),
        microcode: Some("0x2007006".into()),
        smt: Some("on".into()),
        hypervisor: Some("kvm".into()),
        fingerprint: "0123456789abcdef".into(),
        ..Host::default()
    }
}

/// Most syscalls take about a microsecond, and most switches four.
pub fn latencies() -> Latencies {
    let around = |usual: f64| {
        let mut histogram = Histogram::default();
        for step in 0..200 {
            histogram.observe(Seconds(usual * if step < 196 { 1.0 } else { 8.0 }));
        }
        histogram
    };
    Latencies {
        syscalls: [(SyscallClass::Io, around(1e-6))].into(),
        context_switches: [(SwitchKind::OtherAddressSpace, around(4e-6))].into(),
    }
}

fn totals() -> Totals {
    let mut histogram = Histogram::default();
    for seconds in [1e-7, 3e-6, 0.5] {
        histogram.observe(Seconds(seconds));
    }
    Totals {
        tax: Some(tax(3.0, 1.0)),
        events: [
            (Event::Syscall, 2e7),
            (Event::PageFault, 3e5),
            (Event::Interrupt, 4e4),
            (Event::ContextSwitch, 5000.0),
            (Event::ProcessSwitch, 2000.0),
            (Event::WakeUp, 3500.0),
            (Event::AddressSpaceSwitch, 2100.0),
            (Event::TlbFlush(FlushReason::TaskSwitch), 1500.0),
            (Event::CpuSecond, 100.0),
            (Event::KernelSecond, 40.0),
        ]
        .into(),
        mechanism_events: [((Mechanism::BufferClear, Event::Syscall), Count(2e7))].into(),
        latencies: latencies(),
        syscall_boundary: Some(histogram),
    }
}

pub fn tax(kpti: f64, buffer_clear: f64) -> TaxCounters {
    let about = |seconds| Estimate::new(seconds * 0.75, seconds, seconds * 1.5);
    let bill = Bill {
        tax_seconds: Some(about(kpti + buffer_clear)),
        mechanism_seconds: [
            (Mechanism::Kpti, about(kpti)),
            (Mechanism::BufferClear, about(buffer_clear)),
        ]
        .into(),
        unpriced: [Mechanism::Ssbd].into(),
        ..Bill::default()
    };
    let mut counters = TaxCounters::default();
    counters.add(&bill, 1.0);
    counters
}
