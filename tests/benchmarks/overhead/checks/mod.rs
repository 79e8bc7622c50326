//! Each check is a script in `scripts/` that measures, and a module here that judges.

mod cgroups;
mod cpus;
pub mod footprint;
pub mod latency;
mod online;
mod peers;
mod serving;
mod shares;
mod slowdown;
mod soak;

use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use mitax_harness::{Cpu, Guest, Kernel, name_of};

use crate::report::BenchReport;

pub const SERVERS_SH: &str = include_str!("../scripts/servers.sh");

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LabBenchmark {
    /// Three workloads under no monitor, mitax, bpftrace and syscount
    Peers,
    /// A null-syscall loop from its first second, and the overhead that mitax exports
    Slowdown,
    /// The same with 20,000 idle threads
    Threads,
    /// Redis at a fixed request rate
    Latency,
    /// Idle CPU, memory and scrapes, beside `node_exporter`
    Footprint,
    /// Two services with different syscall rates
    Shares,
    /// 200 cgroups, 2,000, and 10,000 short-lived ones
    Cgroups,
    /// 200 services, frequent requests and slow clients
    Serving,
    /// 64 possible CPUs
    Cpus,
    /// Many CPUs online
    Online,
    /// 30 guest minutes of changing load
    Soak,
}

#[derive(Args)]
pub struct LabPlan {
    /// What to measure [default: everything]
    checks: Vec<LabBenchmark>,
    /// Make each instruction last 2^SHIFT guest nanoseconds: a slower guest, and a quicker run
    #[arg(long, default_value_t = 0)]
    shift: u8,
    /// How many guest seconds the slowdown is averaged over
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u32).range(10..))]
    seconds: u32,
    /// The numbers of CPUs for `online`. The emulator takes six minutes just to boot 128
    #[arg(long, value_delimiter = ',', default_value = "1,16,64,128", value_parser = value_parser!(u32).range(1..))]
    cpus: Vec<u32>,
}

impl LabPlan {
    pub fn run(&self, report: &mut BenchReport) -> Result<()> {
        let guest = Guest::new(Cpu::Amd, Kernel::V6_12)
            .icount_shift(self.shift)
            // The watchdog could otherwise change the clock, and its cost, between two rounds.
            .flags("tsc=reliable")
            .timeout(Duration::from_secs(3600))
            .with_meter()?
            .bytes(SERVERS_SH, "/usr/bin/servers.sh");
        let checks = match &self.checks[..] {
            [] => LabBenchmark::value_variants(),
            chosen => chosen,
        };
        for &check in checks {
            self.run_check(check, guest.clone(), report);
        }
        Ok(())
    }

    fn run_check(&self, check: LabBenchmark, guest: Guest, report: &mut BenchReport) {
        let (shift, seconds) = (self.shift, self.seconds);
        let name = format!("{} --shift {shift}", name_of(&check));
        let timed = format!("{name} --seconds {seconds}");
        match check {
            LabBenchmark::Peers => report.check(&name, |it| peers::check(guest, it)),
            LabBenchmark::Slowdown => {
                report.check(&timed, |it| slowdown::check(&guest, seconds, 0, it));
            }
            LabBenchmark::Threads => report.check(&timed, |it| {
                slowdown::check(&guest.memory_mib(4096), seconds, 20_000, it)
            }),
            LabBenchmark::Latency => report.check(&name, |it| latency::check(guest, it)),
            LabBenchmark::Footprint => report.check(&name, |it| footprint::check(guest, it)),
            LabBenchmark::Shares => report.check(&name, |it| shares::check(shift, it)),
            LabBenchmark::Cgroups => report.check(&name, |it| cgroups::check(&guest, it)),
            LabBenchmark::Serving => report.check(&name, |it| serving::check(&guest, it)),
            LabBenchmark::Cpus => report.check(&name, |it| cpus::check(&guest, it)),
            LabBenchmark::Online => online::check(&guest, &name, &self.cpus, report),
            LabBenchmark::Soak => report.check(&name, |it| soak::check(&guest, it)),
        }
    }
}
