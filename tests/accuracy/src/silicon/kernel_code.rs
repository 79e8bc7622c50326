//! Linux's own code with and without each thunk and sequence, against what mitax's sampler,
//! estimator and prices say of the side that has them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mitax_harness::{Run, user_mode_linux};
use mitax_measure::UserModeSampler;
use mitax_model::counting::{Estimator, Region, Samples};
use mitax_model::mechanism::{Event, Mechanism, Variant};
use mitax_model::pricing::{Method, Profile};
use mitax_model::stats::{Estimate, Seconds, median};
use mitax_model::stored::ProfileFile;
use mitax_model::tax::Bill;

use super::user_mode::{Arm, KernelJob, UserModeLinux};
use crate::judge::case::JudgedTax;
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::truth::Truth;

pub const SCRIPT: &str = r#"mitax calibrate --output "$OUT/profile.json" >&2"#;

/// The factors in `assumptions.rs` come from this work, so no target counts it.
const SETTING_WORK: [&str; 7] = [
    "stat",
    "write",
    "procfs",
    "page-faults",
    "pipe",
    "unix-stream",
    "tcp",
];
const CHECKING_WORK: [&str; 10] = [
    "read",
    "open-read-close",
    "create-unlink",
    "list-directory",
    "mkdir-rmdir",
    "large-read",
    "new-pipe",
    "unix-datagram",
    "udp",
    "tcp-connect",
];
/// The lines of code and of data that run between two rounds. The last empties the second cache.
const EVICTIONS: [(&str, u32); 4] = [
    ("warm", 0),
    ("64 KiB", 1024),
    ("256 KiB", 4096),
    ("768 KiB", 12288),
];
/// Short turns keep a neighbour on the core from slowing one arm alone.
const TURN_MILLISECONDS: u32 = 2;
const TURNS_PER_ROUND: usize = 3;
const SAMPLE_PERIOD: Seconds = Seconds(50e-6);
/// One attachment of the sampler has room for the ticks of this long.
const SAMPLED_MILLISECONDS: u32 = 150;
/// This gives 2,000 samples in the kernel's code.
const ENOUGH_SAMPLED: Seconds = Seconds(0.1);
const MAX_SAMPLINGS: usize = 12;
const SEQUENCES: [(&str, Mechanism, Event); 3] = [
    ("buffer_clear", Mechanism::BufferClear, Event::Syscall),
    ("untraining", Mechanism::ReturnThunk, Event::Syscall),
    ("rsb_fill", Mechanism::RsbFill, Event::ContextSwitch),
];

struct TimedKernel {
    linux: UserModeLinux,
    turns: usize,
}

/// One thunk, judged on a kernel that has it and those before it.
struct JudgedThunk {
    name: &'static str,
    mechanism: Mechanism,
    arms: [Arm; 2],
    profile: Profile,
    sampler: UserModeSampler,
}

struct KernelCodeRow {
    work: &'static str,
    case: JudgedTax,
    /// The truth over this share of the samples is what sets the factors.
    sampled_share: f64,
}

pub fn judge(run: &Run, rounds: u8, report: &mut AccuracyReport) -> Result<()> {
    let profile = Profile::from(run.json::<ProfileFile>("profile.json")?);
    let directory = user_mode_linux()?;
    let mut rig = TimedKernel {
        linux: UserModeLinux::boot(&directory)?,
        turns: usize::from(rounds) * TURNS_PER_ROUND,
    };
    let thunks = thunks_of(&profile, &directory)?;
    ensure!(
        !thunks.is_empty(),
        "this kernel runs no mispredicted thunks, so mitax prices none"
    );
    let as_the_host = thunks[thunks.len() - 1].arms[0];
    for mut thunk in thunks {
        let mut rows = Vec::new();
        for work in SETTING_WORK.into_iter().chain(CHECKING_WORK) {
            eprintln!("{}: {work}", thunk.name);
            for (caches, evicted_lines) in EVICTIONS {
                let job = KernelJob {
                    work,
                    evicted_lines,
                };
                rows.push(rig.row(&mut thunk, job, format!("{work}, {caches}"))?);
            }
        }
        judge_rows(thunk.name, &rows, report);
    }
    judge_sequences(&mut rig, &profile, as_the_host, report)
}

/// mitax prices only the thunks that this machine's kernel runs.
fn thunks_of(profile: &Profile, directory: &Path) -> Result<Vec<JudgedThunk>> {
    let all = [
        ("Retpolines", Mechanism::Retpoline, None),
        ("Safe RET", Mechanism::ReturnThunk, Some(Variant::SafeRet)),
    ];
    let (mut host, mut without, mut thunks) = (profile.host.clone(), Arm::default(), Vec::new());
    host.mitigations.mechanisms.clear();
    for (name, mechanism, variant) in all {
        let Some(active) =
            (profile.host.mitigations.active(mechanism)).filter(|it| it.variant == variant)
        else {
            continue;
        };
        host.mitigations.mechanisms.push(active);
        let with = Arm {
            retpolines: without.retpolines || mechanism == Mechanism::Retpoline,
            safe_returns: mechanism == Mechanism::ReturnThunk,
            sequence: None,
        };
        thunks.push(JudgedThunk {
            name,
            mechanism,
            arms: [with, without],
            sampler: UserModeSampler::new(&directory.join("System.map"), &host)?,
            profile: Profile::new(host.clone(), profile.measurements.clone(), None),
        });
        without = with;
    }
    Ok(thunks)
}

impl TimedKernel {
    /// The median of the differences between turns, since a preempted turn is far too long.
    fn truth(&mut self, job: KernelJob, [with, without]: [Arm; 2]) -> Result<Truth> {
        let (mut wholes, mut extras) = (Vec::new(), Vec::new());
        for _ in 0..self.turns {
            let whole = self.linux.run(job, with, TURN_MILLISECONDS)?;
            extras.push(whole - self.linux.run(job, without, TURN_MILLISECONDS)?);
            wholes.push(whole);
        }
        let [whole, extra] = [wholes, extras].map(median::<Seconds>);
        let (whole, extra) = whole.zip(extra).context("there were no turns")?;
        Ok(Truth {
            seconds: extra.value,
            standard_error: (extra.upper - extra.lower) / 4.0,
            cpu_seconds: whole.value,
        })
    }

    fn row(
        &mut self,
        thunk: &mut JudgedThunk,
        job: KernelJob,
        name: String,
    ) -> Result<KernelCodeRow> {
        let truth = self.truth(job, thunk.arms)?;
        let (mut samples, pid) = (Samples::default(), self.linux.pid());
        for _ in 0..MAX_SAMPLINGS {
            if samples.seconds_where(Region::is_kernel) < ENOUGH_SAMPLED {
                let run = || self.linux.run(job, thunk.arms[0], SAMPLED_MILLISECONDS);
                thunk
                    .sampler
                    .sample(pid, SAMPLE_PERIOD, &mut samples, run)??;
            }
        }
        let row = Mechanism::sampled().find(|(it, _)| *it == thunk.mechanism);
        let in_thunk = Region::Thunk(row.context("it is no thunk")?.1.thunk);
        let sampled_share =
            samples.seconds_where(|it| it == in_thunk) / samples.seconds_where(Region::is_kernel);

        let observation = (thunk.sampler).observation(samples, Seconds(truth.cpu_seconds));
        let mut events = Estimator::default().estimate(&observation).total.events;
        // The rounds never cross the boundary, so they do not pay for it.
        events.remove(&Event::Syscall);
        let bill = Bill::from_events(&events, &thunk.profile.prices, &thunk.profile.host);
        let tax = (bill.seconds_of(thunk.mechanism))
            .with_context(|| format!("{name}: nothing was priced"))?;
        Ok(KernelCodeRow {
            work: job.work,
            case: JudgedTax::new(name, truth, [tax.lower, tax.value, tax.upper]),
            sampled_share,
        })
    }
}

fn judge_rows(thunk: &str, rows: &[KernelCodeRow], report: &mut AccuracyReport) {
    let (checking, setting): (Vec<_>, Vec<_>) =
        (rows.iter()).partition(|row| CHECKING_WORK.contains(&row.work));
    let cells = |row: &&KernelCodeRow| {
        let sampled = format!("{:.1}", row.sampled_share * 100.0);
        [
            &[row.case.name.clone(), row.case.truth_cell(), sampled][..],
            &row.case.cells(),
        ]
        .concat()
    };
    let header = ["Work and eviction", "Truth", "Sampled", "Estimate", "Error"];
    for (half, rows) in [("sets the factors", &setting), ("checks them", &checking)] {
        let title = format!("{thunk} in the kernel code that {half}, in % of its time");
        report.table(&title, &header, rows.iter().map(cells).collect());
    }
    let cases: Vec<_> = checking.iter().map(|row| &row.case).collect();
    judge_clear_cases(&format!("{thunk} in kernel code"), &cases, report);
}

fn judge_sequences(
    rig: &mut TimedKernel,
    profile: &Profile,
    without: Arm,
    report: &mut AccuracyReport,
) -> Result<()> {
    for (sequence, mechanism, event) in SEQUENCES {
        let mut costs = profile.prices.unit_costs.iter();
        let price = costs
            .find(|it| (it.mechanism, it.event, it.method) == (mechanism, event, Method::Replay));
        let Some(Estimate {
            lower,
            value,
            upper,
            ..
        }) = price.map(|it| it.seconds)
        else {
            continue;
        };
        let with = Arm {
            sequence: Some(sequence),
            ..without
        };
        let mut cases = Vec::new();
        for work in SETTING_WORK.into_iter().chain(CHECKING_WORK) {
            let truth = rig.truth(
                KernelJob {
                    work,
                    evicted_lines: 0,
                },
                [with, without],
            )?;
            cases.push(JudgedTax::new(
                work.to_owned(),
                truth,
                [lower, value, upper],
            ));
        }
        let cells =
            |case: &JudgedTax| [[case.name.clone(), case.truth_cell()], case.cells()].concat();
        report.table(
            &format!("{sequence} before each round of warm kernel code, in % of its time"),
            &["Work", "Truth", "Estimate", "Error"],
            cases.iter().map(cells).collect(),
        );
        judge_clear_cases(
            &format!("{sequence} in kernel code"),
            &Vec::from_iter(&cases),
            report,
        );
    }
    Ok(())
}

/// A truth whose own error is over a tenth of it cannot judge an estimate to a tenth.
fn judge_clear_cases(check: &str, cases: &[&JudgedTax], report: &mut AccuracyReport) {
    let mut clear = cases.to_vec();
    clear.retain(|case| case.truth > 10.0 * case.truth_error);
    judge_median(report, check, &clear, 0.1);
    judge_coverage(report, check, &clear, 90);
}
