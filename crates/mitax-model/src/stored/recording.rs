//! Defines the file that `mitax record` writes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ProfileFile;
use super::parts::{Bounded, Named, each, estimate, named, random_of, unnamed};
use crate::counting::{Hits, Latencies, Site};
use crate::host::Host;
use crate::mechanism::{Event, Events, Mechanism};
use crate::stats::{Estimate, Ratio, Seconds, Signed};
use crate::tax::{
    Activity, Bill, Interleaved, Occurrence, Part, RecordedRun, RecordedService, Recording, Why,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordingFile {
    kind: String,
    format: u32,
    command: Vec<String>,
    cgroup: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    process: Option<String>,
    exact: bool,
    host: Host,
    profile: ProfileFile,
    pub runs: Vec<RunFields>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    experiment: Option<InterleavedFields>,
    /// These four fields are written for scripts. mitax reads `sites` and `latencies` instead.
    #[serde(default, skip_deserializing)]
    activity: Activity,
    #[serde(default, skip_deserializing)]
    syscalls: Vec<Part>,
    #[serde(default, skip_deserializing)]
    processes: Vec<Part>,
    #[serde(default, skip_deserializing)]
    services: Vec<ServiceFields>,
    #[serde(default)]
    sites: Vec<SiteFields>,
    #[serde(default)]
    latencies: BTreeMap<String, Latencies>,
}

#[derive(Clone, Debug, Serialize)]
struct ServiceFields {
    name: String,
    cpu_seconds: Seconds,
    tax: TaxFields,
    #[serde(flatten)]
    why: Why,
    activity: Activity,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SiteFields {
    #[serde(flatten)]
    site: Site,
    #[serde(flatten)]
    hits: Hits,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct InterleavedFields {
    mechanism: Mechanism,
    plain_cpu_seconds: Vec<Seconds>,
    /// This field is written only for scripts.
    change: Option<Estimate<Signed<Ratio>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFields {
    exit_status: u8,
    pub wall_seconds: Seconds,
    pub cpu_seconds: Seconds,
    overhead_seconds: Seconds,
    kernel_seconds: Option<Bounded>,
    /// This summary is written for scripts. mitax reads `counts` instead.
    events: EventSummary,
    counts: BTreeMap<Named<Event>, Bounded>,
    pub tax: TaxFields,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventSummary {
    pub syscalls: Option<u64>,
    pub page_faults: Option<u64>,
    pub interrupts: Option<u64>,
    pub context_switches: Option<u64>,
    pub address_space_switches: Option<u64>,
    pub page_table_switches: Option<u64>,
    pub ibpb: Option<u64>,
    pub buffer_clears: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaxFields {
    pub seconds: Option<f64>,
    lower_seconds: Option<f64>,
    upper_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    random: Option<[f64; 2]>,
    mechanisms: Vec<LineFields>,
    unpriced: BTreeSet<Mechanism>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LineFields {
    name: Mechanism,
    seconds: f64,
    lower_seconds: f64,
    upper_seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    random: Option<[f64; 2]>,
}

impl RecordingFile {
    pub const KIND: &str = "recording";
    pub const FORMAT: u32 = 1;
    const MAX_SITES: usize = 1000;
}

impl From<Recording> for RecordingFile {
    fn from(mut recording: Recording) -> Self {
        recording.sites = recording.sites.without_stacks();
        recording.sites.trim(Self::MAX_SITES);
        let why = recording.split().why();
        let service = |it: RecordedService| ServiceFields {
            name: it.name,
            cpu_seconds: it.bill.cpu_seconds,
            tax: TaxFields::new(it.bill, random_of),
            why: it.why,
            activity: it.activity,
        };
        let services = recording.services().into_iter().map(service).collect();
        let activity = recording.activity();
        let run = |run: RecordedRun| RunFields {
            exit_status: run.exit_status,
            wall_seconds: run.bill.wall_seconds,
            cpu_seconds: run.bill.cpu_seconds,
            overhead_seconds: run.overhead_seconds,
            kernel_seconds: run.kernel_seconds.map(Into::into),
            events: EventSummary::new(&run.counts, &recording.host),
            counts: named(run.counts),
            tax: TaxFields::new(run.bill, random_of),
        };
        let change = recording.measured_change();
        Self {
            experiment: recording.interleaved.map(|it| InterleavedFields {
                mechanism: it.mechanism,
                plain_cpu_seconds: it.plain_cpu_seconds,
                change,
            }),
            kind: Self::KIND.to_owned(),
            format: Self::FORMAT,
            runs: recording.runs.into_iter().map(run).collect(),
            command: recording.command,
            cgroup: recording.cgroup,
            process: recording.process,
            syscalls: why.syscalls,
            processes: why.processes,
            services,
            activity,
            latencies: recording.latencies,
            sites: recording
                .sites
                .0
                .into_iter()
                .map(|(site, hits)| SiteFields { site, hits })
                .collect(),
            exact: recording.exact,
            host: recording.host,
            profile: recording.profile.into(),
        }
    }
}

impl From<RecordingFile> for Recording {
    fn from(file: RecordingFile) -> Self {
        Self {
            command: file.command,
            cgroup: file.cgroup,
            process: file.process,
            sites: file
                .sites
                .into_iter()
                .map(|it| (it.site, it.hits))
                .collect(),
            latencies: file.latencies,
            exact: file.exact,
            host: file.host,
            profile: file.profile.into(),
            runs: each(file.runs),
            interleaved: file.experiment.map(|it| Interleaved {
                mechanism: it.mechanism,
                plain_cpu_seconds: it.plain_cpu_seconds,
            }),
        }
    }
}

impl From<RunFields> for RecordedRun {
    fn from(run: RunFields) -> Self {
        let tax = run.tax;
        let total = || {
            let figures = [tax.lower_seconds?, tax.seconds?, tax.upper_seconds?];
            Some(estimate(figures, tax.random))
        };
        let line = |line: &LineFields| {
            let figures = [line.lower_seconds, line.seconds, line.upper_seconds];
            (line.name, estimate(figures, line.random))
        };
        Self {
            exit_status: run.exit_status,
            bill: Bill {
                wall_seconds: run.wall_seconds,
                cpu_seconds: run.cpu_seconds,
                tax_seconds: total(),
                mechanism_seconds: tax.mechanisms.iter().map(line).collect(),
                unpriced: tax.unpriced,
            },
            overhead_seconds: run.overhead_seconds,
            kernel_seconds: run.kernel_seconds.map(Into::into),
            counts: unnamed(run.counts),
        }
    }
}

impl TaxFields {
    pub(super) fn new(bill: Bill, random: fn(Estimate<Seconds>) -> Option<[f64; 2]>) -> Self {
        let line = |(name, seconds): (_, Estimate<_>)| LineFields {
            name,
            seconds: seconds.value,
            lower_seconds: seconds.lower,
            upper_seconds: seconds.upper,
            random: random(seconds),
        };
        Self {
            seconds: bill.tax_seconds.map(|tax| tax.value),
            lower_seconds: bill.tax_seconds.map(|tax| tax.lower),
            upper_seconds: bill.tax_seconds.map(|tax| tax.upper),
            random: bill.tax_seconds.and_then(random),
            mechanisms: bill.mechanism_seconds.into_iter().map(line).collect(),
            unpriced: bill.unpriced,
        }
    }
}

impl EventSummary {
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "rounded, and the cast saturates"
    )]
    pub fn new(events: &Events, host: &Host) -> Self {
        let whole = |count: f64| count.round() as u64;
        let of_tasks = |event: Event| event.as_tasks_count(events).map(whole);
        // These figures leave out the exits of guests.
        let mut own = events.clone();
        own.insert(Event::VmExit, Estimate::default());
        let count = |of: Occurrence| Some(whole(of.count(&own, host)?.value));
        Self {
            syscalls: of_tasks(Event::Syscall),
            page_faults: of_tasks(Event::PageFault),
            interrupts: of_tasks(Event::Interrupt),
            context_switches: of_tasks(Event::ContextSwitch),
            address_space_switches: of_tasks(Event::AddressSpaceSwitch),
            page_table_switches: count(Occurrence::PageTableSwitch),
            ibpb: count(Occurrence::Ibpb),
            buffer_clears: count(Occurrence::BufferClear),
        }
    }
}
