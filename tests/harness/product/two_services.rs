//! Two services that take the same CPU time, and make different numbers of syscalls in it.

use anyhow::Result;

use super::scrape::Scrape;
use crate::debian::Kernel;
use crate::guest::{Cpu, Guest, WorkloadTally};

const SCRIPT: &str = r#"
. daemon.sh
start_mitax "budget_percent = $BUDGET"
in_service system.slice/getpid.service workload getpid "$DURATION"s >/out/getpid &
in_service system.slice/read.service workload read "$DURATION"s >/out/read
wait $!
catch_up
scrape after
"#;

pub struct TwoServices {
    /// Of the two services' tax, the part that the one with fewer syscalls caused.
    pub true_share: f64,
    pub reported_share: f64,
    pub scrape: Scrape,
}

impl TwoServices {
    pub fn run(shift: u8, seconds: u32, budget_percent: f64) -> Result<Self> {
        // With no thunks and no KPTI, the tax follows the kernel entries, so the truth is known.
        let run = Guest::new(Cpu::Skylake, Kernel::V6_12)
            .flags("nopti")
            .icount_shift(shift)
            .timeout(std::time::Duration::from_secs(1200))
            .with_meter()?
            .run(&format!(
                "DURATION={seconds} BUDGET={budget_percent}{SCRIPT}"
            ))?
            .checked()?;
        let scrape = run.scrape("after")?;
        let share = |of: &dyn Fn(&str) -> Result<f64>| -> Result<f64> {
            Ok(of("read")? / (of("read")? + of("getpid")?))
        };
        Ok(Self {
            true_share: share(&|name| Ok(run.json::<WorkloadTally>(name)?.operations as f64))?,
            reported_share: share(&|name| {
                let service = scrape.having("cgroup", &format!("/system.slice/{name}.service"));
                service.sum("mitax_cgroup_tax_seconds_total")
            })?,
            scrape,
        })
    }

    /// Relative to the smaller share, which makes it the larger of the two errors.
    pub fn error(&self) -> f64 {
        self.reported_share / self.true_share - 1.0
    }
}
