//! Checks each thing that the host can withhold from mitax.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use mitax_host::cgroups::Names;
use mitax_host::{Restrictions, Roots, counters, kvm, read_host};
use mitax_measure::trial::{Image, Qemu};
use mitax_model::tax::snapshot::Probe;

/// The loader reads the kernel's BTF here, whatever `--path.sysfs` says.
const BTF: &str = "/sys/kernel/btf/vmlinux";

/// A check returns what it found, or else what is wrong and how to fix it.
type CheckResult = Result<String, String>;

pub struct Check {
    pub name: &'static str,
    pub at_stake: &'static str,
    pub outcome: CheckResult,
}

/// Runs every check. `down` has the probes that failed when tried, which overrules the settings.
pub fn all(roots: &Roots, down: &BTreeMap<Probe, String>) -> Vec<Check> {
    let allowed = Restrictions::read(roots);
    let check = |name, at_stake, outcome| Check {
        name,
        at_stake,
        outcome,
    };
    let unless = |obstacle: Option<&str>, found: &str| {
        obstacle.map_or_else(|| Ok(found.to_owned()), |fix| Err(fix.to_owned()))
    };
    let on_perf_events = allowed
        .on_perf_events()
        .filter(|_| down.contains_key(&Probe::Sampler));
    let lockdown = allowed.lockdown.as_deref();
    vec![
        check("Kernel", "everything", kernel(roots)),
        check("BTF", "address-space switches, opt-ins, `record`", btf()),
        check(
            "Capabilities",
            "every probe; the mode and the kernel's own counters remain",
            unless(allowed.on_probes(), "enough to load probes"),
        ),
        check(
            "Lockdown",
            "the price of retpolines and safe returns",
            unless(
                allowed.on_kernel_reads(),
                lockdown.unwrap_or("not reported"),
            ),
        ),
        check(
            "Perf events",
            "the sampler and the page-fault probe: the bounds widen, most of all for thunks",
            unless(on_perf_events, "no setting is in the way"),
        ),
        check(
            "Symbols",
            "the price of thunks",
            unless(allowed.on_symbols(), "visible"),
        ),
        check(
            "Cgroups",
            "the tax by service",
            unless(Names::new(roots, 1).limit().as_deref(), "v2, all visible"),
        ),
        check("KVM", "the tax on guests' exits", guests(roots)),
        check("Probes", "what those probes count", probes(down)),
    ]
}

/// Says whether `mitax trial` can run. Measuring does not need it, so it never fails `doctor`.
pub fn trial(roots: &Roots) -> CheckResult {
    let try_all = || {
        let qemu = Qemu::find()?;
        let host = read_host(roots)?;
        let image = Image::open(&Image::find(&host.kernel)?)?;
        let limitation = qemu.limitation(&host).map(|it| format!(". {it}"));
        anyhow::Ok(format!(
            "`mitax trial` can boot {} with {}{}",
            image.name,
            qemu.program.display(),
            limitation.unwrap_or_default()
        ))
    };
    try_all().map_err(|error| format!("`mitax trial` cannot run: {error:#}"))
}

fn kernel(roots: &Roots) -> CheckResult {
    let host = read_host(roots).map_err(|error| format!("{:#}", anyhow::Error::from(error)))?;
    // Distributions bring features back to old versions, so only the probes can tell.
    Ok(format!("{}, mode {}", host.kernel, host.mitigations.mode))
}

fn btf() -> CheckResult {
    File::open(BTF).map(|_| BTF.to_owned()).map_err(|cause| {
        format!("cannot read {BTF}: {cause}; boot a kernel with CONFIG_DEBUG_INFO_BTF=y")
    })
}

fn guests(roots: &Roots) -> CheckResult {
    let cpus = counters::read(roots).unwrap_or_default().cpus;
    if kvm::read(roots).is_some() {
        Ok("its statistics are readable".into())
    } else if cpus.values().all(|cpu| cpu.guest_seconds == 0.0) {
        Ok("no guest has run here".into())
    } else {
        Err(
            "guests run here, but KVM's statistics are unreadable: mount debugfs, and run as \
             root or grant CAP_DAC_READ_SEARCH"
                .into(),
        )
    }
}

fn probes(down: &BTreeMap<Probe, String>) -> CheckResult {
    let causes: BTreeSet<_> = down.values().collect();
    let line = |cause: &String| {
        let probes = down.iter().filter(|(_, own)| *own == cause);
        let names: Vec<_> = probes.map(|(probe, _)| probe.to_string()).collect();
        format!("{}: {cause}", names.join(", "))
    };
    let lines: Vec<_> = causes.into_iter().map(line).collect();
    if lines.is_empty() {
        Ok("each one loads and attaches".into())
    } else {
        Err(lines.join("\n"))
    }
}
