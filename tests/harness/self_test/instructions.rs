//! The difference between two boots is the tax.

use std::ops::RangeInclusive;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, WorkloadTally};

fn getpid_ns(guest: &Guest) -> Result<f64> {
    let run = guest.run("workload getpid 10000 >/out/tally")?.checked()?;
    let tally: WorkloadTally = run.json("tally")?;
    Ok(tally.wall_ns as f64 / tally.operations as f64)
}

/// The ranges leave room for a kernel update to change the entry code a little.
fn assert_syscall_tax(cpu: Cpu, instructions: RangeInclusive<f64>) -> Result<()> {
    let guest = Guest::new(cpu, Kernel::V6_12).count_instructions();
    let tax = getpid_ns(&guest)? - getpid_ns(&guest.unmitigated())?;
    println!("{cpu:?}: {tax:.1} instructions a syscall");
    assert!(instructions.contains(&tax), "the tax is {tax}");
    Ok(())
}

#[test]
#[ignore = "KPTI is slow to emulate"]
fn a_syscall_pays_about_14_instructions_on_old_intel() -> Result<()> {
    assert_syscall_tax(Cpu::OldIntel, 10.0..=20.0)
}

#[test]
#[ignore = "two more boots"]
fn a_syscall_pays_about_141_instructions_on_skylake() -> Result<()> {
    assert_syscall_tax(Cpu::Skylake, 120.0..=170.0)
}

#[test]
#[ignore = "two more boots"]
fn a_syscall_pays_about_43_instructions_on_cortex_a57() -> Result<()> {
    assert_syscall_tax(Cpu::CortexA57, 30.0..=55.0)
}

#[test]
#[ignore = "one more boot"]
fn a_delay_to_verw_slows_each_syscall_by_at_least_that_much() -> Result<()> {
    let guest = Guest::new(Cpu::OldIntel, Kernel::V6_12).flags("nopti");
    let delayed = getpid_ns(&guest.delay_verw(50_000))?;
    // A busy host can only add to it, and an undelayed call takes about 500 ns.
    assert!(delayed >= 50_000.0, "a syscall took {delayed} ns");
    Ok(())
}

#[test]
fn a_delay_is_refused_where_it_would_be_invisible() {
    let guest = Guest::new(Cpu::OldIntel, Kernel::V6_12).count_instructions();
    let error = format!("{:#}", guest.delay_verw(1).run("true").unwrap_err());
    assert!(error.contains("cannot see a delay"), "{error}");
}
