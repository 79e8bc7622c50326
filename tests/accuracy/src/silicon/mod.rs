//! The checks that a running machine can answer with no reboot.

mod basket;
mod counts;
mod kernel_code;
mod latencies;
mod live;
mod opt_in;
mod prices;
mod recordings;
mod replay;
mod user_mode;

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use mitax_harness::{Arch, Run, compile, name_of, run_on_host, run_with_services, workload_binary};
use mitax_model::mechanism::Mechanism;
use statrs::statistics::Statistics;

use self::counts::Scenario;
use self::recordings::TracedService;
use crate::judge::report::AccuracyReport;
use crate::lab::selection::or_usual;
use crate::lab::truth::Truth;

const JOBS_SCRIPT: &str = include_str!("jobs.sh");

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SiliconCheck {
    /// Real programs, with and without opting in to SSBD
    Ssbd,
    /// The same for IBPB
    Ibpb,
    /// Linux's own code, built as a program, with and without each thunk and sequence
    KernelCode,
    /// How narrow and how steady the figures are, and whether they reach the whole entry
    Prices,
    /// Ten calibrations beside other load
    Basket,
    /// The daemon's counts, against services that count their own syscalls
    Counts,
    /// The same for many short recordings of one service
    Recordings,
    /// The rates and durations of syscalls, switches and wake-ups, against `perf`
    Latencies,
}

#[derive(Args)]
pub struct SiliconPlan {
    /// Only these checks
    #[arg(long, value_delimiter = ',')]
    check: Vec<SiliconCheck>,
    /// How many times each arm runs, in turn with the others
    #[arg(long, default_value = "10", value_parser = clap::value_parser!(u8).range(2..))]
    rounds: u8,
    /// The work in one run; 100 takes about half a second
    #[arg(long, default_value = "100", value_parser = clap::value_parser!(u16).range(1..))]
    size: u16,
    /// For `counts`: only these scenarios
    #[arg(long, value_delimiter = ',')]
    scenario: Vec<Scenario>,
    /// For `counts`: how long each scenario is measured
    #[arg(long, default_value = "90", value_parser = clap::value_parser!(u16).range(30..))]
    seconds: u16,
    /// For `recordings`: only these services
    #[arg(long, value_delimiter = ',')]
    service: Vec<TracedService>,
    /// For `recordings`: how many to make of each service, at about three seconds each
    #[arg(long, default_value = "50", value_parser = clap::value_parser!(u16).range(1..))]
    recordings: u16,
}

impl SiliconPlan {
    pub fn run(&self, out: &Path, report: &mut AccuracyReport) {
        for &check in or_usual(&self.check, SiliconCheck::value_variants()) {
            let out = out.join(name_of(&check));
            let name = format!(
                "{} --rounds {} --size {}",
                name_of(&check),
                self.rounds,
                self.size
            );
            let measure = |script: &str| saved(self.run_script(script)?, &out);
            let opt_in = |mechanism, report: &mut AccuracyReport| {
                let run = measure(&opt_in::script(mechanism))?;
                opt_in::judge(&run, mechanism, report)
            };
            match check {
                SiliconCheck::Ssbd => report.check(&name, |report| opt_in(Mechanism::Ssbd, report)),
                SiliconCheck::Ibpb => report.check(&name, |report| opt_in(Mechanism::Ibpb, report)),
                SiliconCheck::KernelCode => report.check(&name, |report| {
                    kernel_code::judge(&measure(kernel_code::SCRIPT)?, self.rounds, report)
                }),
                SiliconCheck::Prices => report.check(&name_of(&check), |report| {
                    prices::judge(&run_counted(&prices::script(), &out)?, report)
                }),
                SiliconCheck::Basket => report.check(&name, |report| {
                    basket::judge(&measure(&basket::script())?, report)
                }),
                SiliconCheck::Counts => self.counts(&out, report),
                SiliconCheck::Recordings => self.recordings(&out, report),
                SiliconCheck::Latencies => report.check(&name_of(&check), |report| {
                    latencies::judge(&run_counted(&latencies::script(), &out)?, report)
                }),
            }
        }
    }

    fn counts(&self, out: &Path, report: &mut AccuracyReport) {
        let scenarios = or_usual(&self.scenario, Scenario::value_variants());
        let run = run_counted(&counts::script(scenarios, self.seconds), out);
        for &scenario in scenarios {
            let name = format!(
                "counts --scenario {} --seconds {}",
                name_of(&scenario),
                self.seconds
            );
            report.check(&name, |report| {
                let (run, name) = (shared(&run)?, name_of(&scenario));
                counts::judge(run, scenario, report)?;
                let intervals = replay::intervals(run, &name)?;
                let lines = intervals.iter().map(serde_json::to_string);
                let text = lines.collect::<Result<Vec<_>, _>>()?.join("\n") + "\n";
                fs::write(out.join(format!("{name}.jsonl")), text)?;
                replay::judge_bounds(&format!("Counts, {name}"), &intervals, report)
            });
        }
    }

    fn recordings(&self, out: &Path, report: &mut AccuracyReport) {
        let (services, count) = (
            or_usual(&self.service, TracedService::value_variants()),
            self.recordings,
        );
        let run = run_counted(&recordings::script(services, count), out);
        for &service in services {
            let name = format!(
                "recordings --service {} --recordings {count}",
                name_of(&service)
            );
            report.check(&name, |report| {
                recordings::judge(shared(&run)?, service, count, report)
            });
        }
    }

    fn run_script(&self, script: &str) -> Result<Run> {
        let script = format!("ROUNDS={} SIZE={}\n{script}", self.rounds, self.size);
        run_on_host(
            &script,
            &[("workload", fs::read(workload_binary(Arch::HOST)?)?)],
        )
    }
}

/// Runs a script that follows `services.sh`.
fn run_counted(script: &str, out: &Path) -> Result<Run> {
    let preload = fs::read(compile(
        "guest-programs/preload",
        Arch::HOST,
        &["-shared", "-fPIC", "-ldl"],
    )?)?;
    let script = format!("{}{script}", include_str!("services.sh"));
    saved(run_with_services(&script, &[("count.so", preload)])?, out)
}

fn saved(run: Run, out: &Path) -> Result<Run> {
    run.save(out)?;
    Ok(run)
}

/// Several checks judge one run, and each fails if it did.
fn shared(run: &Result<Run>) -> Result<&Run> {
    run.as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// From each round's CPU time in two arms. Pairing them cancels the machine's drift.
fn paired(with: &[f64], without: &[f64]) -> Truth {
    let extra = || {
        with.iter()
            .zip(without)
            .map(|(with, without)| with - without)
    };
    Truth {
        seconds: extra().mean(),
        standard_error: extra().std_dev() / (with.len() as f64).sqrt(),
        cpu_seconds: with.mean(),
    }
}
