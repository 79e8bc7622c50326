//! What mitax does to a host that must not be disturbed, and on one that disturbs mitax.

mod counting;
mod cpus;
mod starved;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, Scrape};

/// The guest's clock counts instructions, so a busy host changes no result.
fn guest() -> Result<Guest> {
    Guest::new(Cpu::Amd, Kernel::V6_12)
        .icount_shift(3)
        .with_meter()
}

fn syscalls(span: &Scrape) -> Result<f64> {
    span.having("cause", "syscall")
        .sum("mitax_kernel_entries_total")
}
