//! What mitax does to a host that must not be disturbed, and on one that disturbs mitax.

mod counting;
mod cpus;
mod starved;

use anyhow::Result;
use mitax_harness::{Guest, Scrape};

fn guest() -> Result<Guest> {
    crate::shared_boot::guest().with_meter()
}

fn syscalls(span: &Scrape) -> Result<f64> {
    span.having("cause", "syscall")
        .sum("mitax_kernel_entries_total")
}
