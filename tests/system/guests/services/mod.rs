//! Which service pays, as a running mitax in a guest reports it.

mod exposure;
mod layouts;
mod periodic;
mod series;
mod shares;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, Scrape};

const CPU_SECONDS: &str = "mitax_cgroup_cpu_seconds_total";
const TAX: &str = "mitax_cgroup_tax_seconds_total";

/// The guest's clock counts instructions, so a busy host changes no result.
fn guest() -> Result<Guest> {
    Guest::new(Cpu::Amd, Kernel::V6_12)
        .icount_shift(3)
        .with_meter()
}

fn services(scrape: &Scrape) -> Vec<String> {
    scrape.sum_by(CPU_SECONDS, "cgroup").into_keys().collect()
}

fn assert_parts_add_up(scrape: &Scrape) -> Result<()> {
    for (parts, whole) in [
        (TAX, "mitax_tax_seconds_total"),
        (CPU_SECONDS, "mitax_cpu_busy_seconds_total"),
    ] {
        let (sum, total) = (scrape.sum(parts)?, scrape.sum(whole)?);
        assert!(total > 0.0, "{whole} is {total}");
        assert!(
            (sum / total - 1.0).abs() < 1e-6,
            "{parts} add up to {sum}, not {total}"
        );
    }
    Ok(())
}
