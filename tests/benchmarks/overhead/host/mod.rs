//! The checks that real silicon answers better than the lab, on this machine.

mod services;
mod slowdown;

use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use mitax_harness::{Run, name_of, run_with_services};

use crate::checks::{SERVERS_SH, footprint, latency};
use crate::report::BenchReport;

#[derive(Clone, Copy, ValueEnum)]
enum HostBenchmark {
    /// A loop of empty syscalls that starts under a running daemon [4 rounds of 30 s]
    Slowdown,
    /// All that mitax costs with 200 busy services and an open page [60 s]
    Services,
    /// Redis's tail latency, steady and just after its load triples [6 rounds of 15 s]
    Latency,
    /// Idle CPU, memory and scrapes, beside `node_exporter`
    Footprint,
}

#[derive(Args)]
#[group(id = "host")]
pub struct HostPlan {
    /// What to measure [default: everything]
    checks: Vec<HostBenchmark>,
    /// How many rounds to run with mitax, in turn with as many without it
    #[arg(long, value_parser = value_parser!(u16).range(2..))]
    rounds: Option<u16>,
    /// How long each round is measured
    #[arg(long, value_parser = value_parser!(u16).range(5..))]
    seconds: Option<u16>,
}

type Judge = fn(&Run, &mut BenchReport) -> Result<()>;

impl HostPlan {
    pub fn run(&self, out: &Path, report: &mut BenchReport) {
        let checks = match &self.checks[..] {
            [] => HostBenchmark::value_variants(),
            chosen => chosen,
        };
        for check in checks {
            let (usual_rounds, usual_seconds, script, judge): (_, _, _, Judge) = match check {
                HostBenchmark::Slowdown => (
                    Some(4),
                    Some(30),
                    include_str!("slowdown.sh"),
                    slowdown::judge,
                ),
                HostBenchmark::Services => {
                    (None, Some(60), include_str!("services.sh"), services::judge)
                }
                HostBenchmark::Latency => {
                    (Some(6), Some(15), include_str!("latency.sh"), judge_latency)
                }
                HostBenchmark::Footprint => {
                    (None, None, include_str!("footprint.sh"), footprint::judge)
                }
            };
            let (mut name, mut script) = (name_of(check), script.to_owned());
            for (option, variable, usual, chosen) in [
                ("rounds", "ROUNDS", usual_rounds, self.rounds),
                ("seconds", "DURATION", usual_seconds, self.seconds),
            ] {
                if let Some(value) = usual.map(|usual| chosen.unwrap_or(usual)) {
                    name = format!("{name} --{option} {value}");
                    script = format!("{variable}={value}\n{script}");
                }
            }
            report.check(&name, |report| {
                let run = run_with_services(&script, &[("servers.sh", SERVERS_SH.into())])?;
                run.save(&out.join(name_of(check)))?;
                judge(&run, report)
            });
        }
    }
}

fn judge_latency(run: &Run, report: &mut BenchReport) -> Result<()> {
    latency::judge(run, "steady", report)?;
    latency::judge(run, "tripled", report)
}
