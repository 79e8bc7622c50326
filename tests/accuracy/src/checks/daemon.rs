//! The daemon at its default budget, over a minute of load.

use anyhow::{Context, Result};
use mitax_harness::{Cpu, ExecutedEvents, Scrape, WorkloadTally};

use crate::judge::case::JudgedTax;
use crate::judge::report::{AccuracyReport, signed_percent};
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::recorder::REFERENCE;
use crate::lab::workload::LabJob;
use crate::lab::{Lab, in_parallel};

/// A busy minute at one instruction a nanosecond takes too long to emulate. A slower CPU is the
/// harder test, since the same budget buys fewer windows and samples.
const CLOCK: GuestClock = GuestClock::Instructions { shift: 1 };
/// The default interval and a moment, after which the metrics have all of the load in them.
const SETTLE_SECONDS: u32 = 6;
/// The daemon's own few events would swamp a smaller count.
const LEAST_COUNT: u64 = 50_000;

#[derive(Clone, Copy)]
struct DaemonLoad {
    cpu: Cpu,
    name: &'static str,
    minute: &'static str,
    /// A short stretch with the same tax for each syscall, and how many it makes.
    sample: (&'static str, u32),
    bursty: bool,
}

const LOADS: [DaemonLoad; 4] = [
    DaemonLoad {
        cpu: Cpu::Amd,
        name: "getpid",
        minute: "getpid 60s",
        sample: ("getpid 500000", 500_000),
        bursty: false,
    },
    DaemonLoad {
        cpu: Cpu::Amd,
        name: "bursts",
        minute: "bursts 60s",
        sample: ("getpid 500000", 500_000),
        bursty: true,
    },
    DaemonLoad {
        cpu: Cpu::Amd,
        name: "paced-stat",
        minute: "stat 60s --pace 30",
        sample: ("stat 60000 --pace 30", 62_000),
        bursty: false,
    },
    DaemonLoad {
        cpu: Cpu::OldIntel,
        name: "paced-pipe",
        minute: "pipe 60s --pace 4",
        sample: ("pipe 12000 --pace 4", 51_000),
        bursty: false,
    },
];

struct DaemonRow {
    load: DaemonLoad,
    tax: JudgedTax,
    count_errors: Vec<(&'static str, f64)>,
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let mut loads = LOADS.to_vec();
    loads.retain(|load| lab.has(load.cpu));
    let rows = loads.chunk_by(|a, b| a.cpu == b.cpu).collect::<Vec<_>>();
    // Loads of one CPU model share a reference, and so cannot run side by side.
    let rows = in_parallel(&rows, |loads| {
        loads.iter().map(|&load| row(lab, load)).collect()
    })?;
    let cells = |row: &DaemonRow| {
        let counts = (row.count_errors.iter())
            .map(|&(event, error)| format!("{event} {}", signed_percent(error)));
        let counts = counts.collect::<Vec<_>>().join(", ");
        let [estimate, error] = row.tax.cells();
        vec![
            row.tax.name.clone(),
            row.tax.truth_cell(),
            estimate,
            error,
            counts,
        ]
    };
    report.table(
        "The daemon over a minute, tax in % of CPU time",
        &["Case", "Truth", "Estimate", "Error", "Error of the counts"],
        rows.iter().map(cells).collect(),
    );
    for (bursty, kind, limit) in [(false, "steady", 0.05), (true, "bursts", 0.15)] {
        let mut errors = Vec::new();
        for row in rows.iter().filter(|row| row.load.bursty == bursty) {
            let named = |&(event, error)| (format!("{} {event}", row.load.name), error);
            errors.extend(row.count_errors.iter().map(named));
        }
        report.within(&format!("The daemon's counts, {kind}"), limit, &errors);
    }
    let cases: Vec<_> = rows.iter().map(|row| &row.tax).collect();
    judge_median(report, "The daemon's tax", &cases, 0.25);
    judge_coverage(report, "The daemon's bounds", &cases, 90);
    Ok(())
}

fn row(lab: &Lab, load: DaemonLoad) -> Result<DaemonRow> {
    let DaemonLoad { name, minute, .. } = load;
    let boot = LabBoot::new(load.cpu).clock(CLOCK);
    let (sample, sample_syscalls) = load.sample;
    let sample = LabJob::plain("sample", format!("workload {sample}"));
    let sample = lab.truth(boot, sample)?;

    let mut guest = boot.guest().count_events().with_meter()?;
    let mut config = String::new();
    // Only KPTI needs one.
    if load.cpu != Cpu::Amd {
        guest = lab.recorder.with_reference(guest, boot)?;
        config = format!("'reference = \"{REFERENCE}\"'");
    }
    let script = format!(
        ". daemon.sh
        start_mitax {config}
        sleep {SETTLE_SECONDS}
        scrape {name}-before
        workload {minute} --marked >/out/{name}-tally.json
        sleep {SETTLE_SECONDS}
        scrape {name}-after
        stop_mitax"
    );
    let run = lab.recorder.run(boot, &guest, &script)?;
    let scrape = |when| run.scrape(&format!("{name}-{when}"));
    let growth = scrape("after")?.since(&scrape("before")?);
    let tally: WorkloadTally = run.json(&format!("{name}-tally.json"))?;
    let syscalls = tally.syscalls.context("the workload counted no syscalls")?;
    let seconds = |bound| growth.sum(&format!("mitax_tax{bound}_seconds_total"));
    let seconds = [seconds("_lower")?, seconds("")?, seconds("_upper")?];
    let mut truth = sample.times(syscalls as f64 / f64::from(sample_syscalls));
    if load.bursty {
        // The sample has none of the compute between the bursts.
        truth.cpu_seconds = tally.wall_ns as f64 / 1e9;
    }
    let counted = run.counts.first().context("the emulator counted nothing")?;
    Ok(DaemonRow {
        load,
        tax: JudgedTax::new(format!("{boot} {name}"), truth, seconds),
        count_errors: count_errors(&growth, counted)?,
    })
}

fn count_errors(growth: &Scrape, counted: &ExecutedEvents) -> Result<Vec<(&'static str, f64)>> {
    let syscalls = growth.having("cause", "syscall");
    let clears = growth.having("mechanism", "buffer_clear");
    let events = [
        (
            "syscalls",
            counted.syscalls,
            &syscalls,
            "mitax_kernel_entries_total",
        ),
        (
            "CR3 writes",
            counted.cr3_writes,
            growth,
            "mitax_page_table_switches_total",
        ),
        (
            "VERW",
            counted.verw,
            &clears,
            "mitax_mechanism_events_total",
        ),
    ];
    let mut errors = Vec::new();
    for (event, counted, scrape, metric) in events {
        if counted >= LEAST_COUNT {
            errors.push((event, scrape.sum(metric)? / counted as f64 - 1.0));
        }
    }
    Ok(errors)
}
