//! Describes the live host from procfs and sysfs: its CPU, kernel, boot options and hypervisor, and
//! the mitigations that follow from them.

mod boot_flags;
mod cpuinfo;
mod fingerprint;
mod hypervisor;
mod symbols;

use std::fs;

use mitax_model::host::{Architecture, Host, KernelFeature, kernel_series};

use crate::facts::{BootFacts, CommandLine, Facts, Status};
use crate::roots::read_text;
use crate::{HostError, Roots, mode};

/// Reads about thirty small files, so it can be called every few seconds. The mode changes at run
/// time, with SMT control, KVM, late microcode and the sysctl for unprivileged eBPF.
pub fn read_host(roots: &Roots) -> Result<Host, HostError> {
    let processor = cpuinfo::first_processor(roots)?;
    let kernel = read_text(&roots.procfs.join("sys/kernel/osrelease"))?;
    let smt = read_text(&roots.sysfs.join("devices/system/cpu/smt/control")).ok();
    let hypervisor = hypervisor::detect(roots, &processor);
    let is_arm = processor.architecture == Architecture::Aarch64;
    let exists = |path| roots.sysfs.join(path).exists();
    let command_line = CommandLine::parse(&read_text(&roots.procfs.join("cmdline"))?);
    let boot_flags = Some(boot_flags::select(&command_line));
    let boot = BootFacts {
        command_line,
        kernel: kernel_series(&kernel),
        smt_off: matches!(smt.as_deref(), Some("off" | "forceoff")),
        kvm_loaded: exists("class/misc/kvm"),
        firmware_seed: is_arm
            && (exists("firmware/efi") || exists("firmware/devicetree/base/chosen/kaslr-seed")),
        lacks_kaslr: is_arm
            && symbols::kernel_features(roots)
                .is_some_and(|it| !it.contains(&KernelFeature::Kaslr)),
    };
    let facts = Facts {
        statuses: statuses(roots)?,
        cpu: processor.cpu,
        guest: hypervisor.is_some(),
        boot: Some(boot),
    };
    let mut host = Host {
        mitigations: mode::interpret(&facts),
        architecture: processor.architecture,
        kernel,
        kernel_build: read_text(&roots.procfs.join("sys/kernel/version"))?,
        cpu_model: processor.model,
        cpu_id: processor.id,
        microcode: processor.microcode,
        smt,
        hypervisor,
        lacks_pcid: facts.cpu.has("pti") && !facts.cpu.has("pcid"),
        kernel_features: None,
        booted_unmitigated: facts.booted_unmitigated(),
        boot_flags,
        fingerprint: String::new(),
    };
    if is_arm || mode::does_without_retpolines(&host.mitigations) {
        host.kernel_features = symbols::kernel_features(roots);
        mode::add_bpf_barrier(&mut host, &facts);
    }
    host.fingerprint = fingerprint::compute(&host, &facts);
    Ok(host)
}

fn statuses(roots: &Roots) -> Result<Vec<Status>, HostError> {
    let directory = roots.sysfs.join("devices/system/cpu/vulnerabilities");
    let mut statuses = Vec::new();
    for entry in fs::read_dir(&directory).map_err(HostError::reading(&directory))? {
        let entry = entry.map_err(HostError::reading(&directory))?;
        // A file that a security policy hides is unknown, and must not fail the others.
        let text = read_text(&entry.path()).unwrap_or_else(|_| "Unknown: unreadable".to_owned());
        statuses.push(Status::new(&entry.file_name().to_string_lossy(), &text));
    }
    if statuses.is_empty() {
        return Err(HostError::NoVulnerabilities { path: directory });
    }
    statuses.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(statuses)
}
