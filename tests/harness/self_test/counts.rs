//! The workloads, the emulator's plugin and the kernel agree on what happened.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use mitax_harness::{Cpu, ExecutedEvents, Guest, Kernel, Timing, WorkloadTally};

const OPERATIONS: u64 = 2_000;
/// For interrupts and kernel threads, which the workloads cannot foresee.
const STRAYS: u64 = 40;
/// For a program's start and exit, which `workload time` takes in.
const START_UP: u64 = 100;

struct Witnesses {
    workload: WorkloadTally,
    emulator: ExecutedEvents,
    kernel: Timing,
}

fn observe<'a>(guest: Guest, commands: &[&'a str]) -> Result<BTreeMap<&'a str, Witnesses>> {
    let lines = commands.iter().enumerate().map(|(index, command)| {
        format!(
            "workload time workload {command} {OPERATIONS} --marked \
             >/out/timing{index} 2>/out/tally{index}\n"
        )
    });
    let guest = guest.count_instructions().count_events();
    let run = guest.run(&lines.collect::<String>())?.checked()?;
    ensure!(run.counts.len() == commands.len(), "{:?}", run.files);
    let witnesses = |(index, command): (usize, &&'a str)| {
        let witnesses = Witnesses {
            workload: run.json(&format!("tally{index}"))?,
            emulator: run.counts[index],
            kernel: run.json(&format!("timing{index}"))?,
        };
        Ok((*command, witnesses))
    };
    commands.iter().enumerate().map(witnesses).collect()
}

#[track_caller]
fn assert_near(what: &str, found: u64, expected: u64, slack: u64) {
    let off = found.abs_diff(expected);
    assert!(off <= slack, "{what}: found {found}, expected {expected}");
}

#[test]
#[ignore = "counting every instruction is slow"]
fn old_intel_pays_two_cr3_writes_and_a_verw_for_each_entry() -> Result<()> {
    let names = [
        "getpid",
        "read",
        "stat",
        "signal",
        "fault",
        "mmap",
        "compute",
        "pipe",
        "thread-pipe",
    ];
    for (name, seen) in observe(Guest::new(Cpu::OldIntel, Kernel::V6_12), &names)? {
        let syscalls = seen.workload.syscalls.unwrap();
        let faults = seen.workload.page_faults.unwrap();
        let switches = seen.workload.context_switches.unwrap();
        let entries = syscalls + faults;
        let cr3_writes = 2 * entries + if name == "pipe" { switches } else { 0 };

        // A partner may be one call ahead or behind when the loop ends.
        assert_near(name, seen.emulator.syscalls, syscalls, 1);
        assert_near(name, seen.emulator.verw, entries, STRAYS);
        assert_near(name, seen.emulator.cr3_writes, cr3_writes, STRAYS);
        assert_near(name, seen.kernel.page_faults, faults, START_UP);
        assert_near(name, seen.kernel.context_switches, switches, STRAYS);
        assert_eq!(seen.emulator.ibpb, 0, "{name}");
        if name == "fault" {
            // Each of its syscalls drops so many pages that the whole TLB is flushed.
            assert_eq!(seen.emulator.cr3_reloads, syscalls);
        }
    }
    Ok(())
}

#[test]
#[ignore = "one more boot"]
fn an_unmitigated_boot_switches_page_tables_only_between_processes() -> Result<()> {
    let guest = Guest::new(Cpu::OldIntel, Kernel::V6_12).unmitigated();
    let seen = observe(guest, &["pipe", "socket", "working-set"])?;
    assert_near(
        "pipe",
        seen["pipe"].emulator.cr3_writes,
        2 * OPERATIONS,
        STRAYS,
    );
    assert_near(
        "working-set",
        seen["working-set"].emulator.cr3_writes,
        0,
        STRAYS,
    );
    for (name, seen) in seen {
        assert_near(
            name,
            seen.emulator.syscalls,
            seen.workload.syscalls.unwrap(),
            1,
        );
        assert_eq!((seen.emulator.verw, seen.emulator.ibpb), (0, 0), "{name}");
    }
    Ok(())
}

fn assert_ibpb_follows_opting_in(kernel: Kernel) -> Result<()> {
    let opted_in = "opt-in ibpb workload pipe";
    let seen = observe(Guest::new(Cpu::Amd, kernel), &["pipe", opted_in])?;
    assert_eq!(seen["pipe"].emulator.ibpb, 0, "{kernel:?}");
    assert_near(
        &format!("{kernel:?}"),
        seen[opted_in].emulator.ibpb,
        2 * OPERATIONS,
        STRAYS,
    );
    Ok(())
}

#[test]
#[ignore = "counting every instruction is slow"]
fn ibpb_is_counted_for_tasks_that_opted_in() -> Result<()> {
    assert_ibpb_follows_opting_in(Kernel::V6_12)
}

#[test]
#[ignore = "boots three more kernels"]
fn ibpb_is_recognised_in_the_other_kernels() -> Result<()> {
    let kernels = [Kernel::V5_10, Kernel::V6_1, Kernel::V7_3];
    kernels
        .into_iter()
        .try_for_each(assert_ibpb_follows_opting_in)
}

#[test]
#[ignore = "fetches a kernel for arm64"]
fn syscalls_are_counted_on_arm64() -> Result<()> {
    let guest = Guest::new(Cpu::CortexA57, Kernel::V6_12);
    for (name, seen) in observe(guest, &["getpid", "signal", "pipe", "mmap", "compute"])? {
        assert_near(
            name,
            seen.emulator.syscalls,
            seen.workload.syscalls.unwrap(),
            1,
        );
    }
    Ok(())
}
