//! The lab for work by hand.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use mitax_harness::{Cpu, Guest, GuestProgram, Kernel};

/// Runs a shell script in an emulated machine that has busybox, mitax and workload.
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value = "amd")]
    cpu: Cpu,
    #[arg(long, default_value = "6.12")]
    kernel: Kernel,
    /// Add to the kernel's command line
    #[arg(long)]
    flags: Vec<String>,
    /// Boot with every mitigation off
    #[arg(long)]
    unmitigated: bool,
    /// Make each instruction last 2^SHIFT guest nanoseconds
    #[arg(long, value_name = "SHIFT", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    icount: Option<u8>,
    /// Print the emulator's counts for each region that a workload marks
    #[arg(long)]
    count_events: bool,
    /// Make each VERW take this much longer
    #[arg(long, value_name = "NANOSECONDS")]
    delay_verw: Option<u64>,
    /// Online CPUs
    #[arg(long)]
    cpus: Option<u32>,
    /// Online and offline CPUs together
    #[arg(long)]
    possible_cpus: Option<u32>,
    #[arg(long, value_name = "MIB")]
    memory: Option<u32>,
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Add Debian's programs
    #[arg(long, value_delimiter = ',')]
    with: Vec<GuestProgram>,
    /// Boot a real systemd, and run the script as a service
    #[arg(long)]
    systemd: bool,
    /// Give it /dev/kvm and QEMU, for guests of its own
    #[arg(long)]
    kvm: bool,
    /// Copy in a file
    #[arg(long, value_name = "HOST:GUEST", value_parser = parse_copy)]
    file: Vec<(PathBuf, PathBuf)>,
    /// Save the guest's /out and its kernel.log here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    script: String,
}

impl Arguments {
    fn guest(&self) -> Guest {
        let mut guest = Guest::new(self.cpu, self.kernel);
        if self.unmitigated {
            guest = guest.unmitigated();
        }
        if self.kvm {
            guest = guest.hosting_guests();
        }
        if self.count_events {
            guest = guest.count_events();
        }
        guest = self.delay_verw.into_iter().fold(guest, Guest::delay_verw);
        let timeout = self.timeout.map(Duration::from_secs);
        guest = timeout.into_iter().fold(guest, Guest::timeout);
        guest = self.icount.into_iter().fold(guest, Guest::icount_shift);
        guest = self.cpus.into_iter().fold(guest, Guest::cpus);
        guest = (self.possible_cpus.into_iter()).fold(guest, Guest::possible_cpus);
        guest = self.memory.into_iter().fold(guest, Guest::memory_mib);
        guest = self.with.iter().copied().fold(guest, Guest::with);
        for (host, path) in &self.file {
            guest = guest.file(host, path);
        }
        guest.flags(&self.flags.join(" "))
    }
}

fn parse_copy(text: &str) -> Result<(PathBuf, PathBuf)> {
    let (host, guest) = text.rsplit_once(':').context("expected HOST:GUEST")?;
    Ok((host.into(), guest.into()))
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut guest = arguments.guest();
    if arguments.systemd {
        guest = guest.under_systemd()?;
    }
    let run = guest.run(&arguments.script)?;
    print!("{}", run.stdout);
    eprint!("{}", run.stderr);
    for counts in &run.counts {
        eprintln!("{counts:?}");
    }
    if let Some(directory) = &arguments.out {
        run.save(directory)?;
    }
    run.check_kernel()?;
    Ok(run.status.into())
}
