use mitax_host::read_host;
use mitax_model::host::{Architecture, Host, State};
use mitax_model::mechanism::{Mechanism, Variant};

use crate::FixtureTree;

const X86: &str = "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n\
    model name\t: Xeon\nstepping\t: 7\nmicrocode\t: 0x1\ncpu MHz\t\t: 1000\nflags\t\t: fpu\n\
    power management:\n\nprocessor\t: 1\nmodel name\t: Other";
const ARM64: &str = "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n\
    CPU architecture: 8\nCPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1";
const MELTDOWN: &str = "sys/devices/system/cpu/vulnerabilities/meltdown";
const SPECTRE_V2: &str = "sys/devices/system/cpu/vulnerabilities/spectre_v2";
const SMT: &str = "sys/devices/system/cpu/smt/control";
const VENDOR: &str = "sys/class/dmi/id/sys_vendor";

fn tree(cpuinfo: &str, changes: &[(&str, &str)]) -> FixtureTree {
    let files = [
        ("proc/cpuinfo", cpuinfo),
        ("proc/cmdline", "root=/dev/sda1"),
        ("proc/sys/kernel/osrelease", "6.1.0-9-amd64"),
        ("proc/sys/kernel/version", "#1 SMP"),
        (SMT, "on"),
        (MELTDOWN, "Not affected"),
    ];
    FixtureTree::with(&[&files, changes].concat())
}

fn host(cpuinfo: &str, changes: &[(&str, &str)]) -> Host {
    read_host(&tree(cpuinfo, changes).roots).unwrap()
}

#[test]
fn an_x86_host_is_described_by_its_first_processor() {
    let found = host(X86, &[("proc/cmdline", "mitigations=off")]);
    assert_eq!(
        [found.cpu_model, found.cpu_id],
        ["Xeon", "GenuineIntel-6-85-7"]
    );
    assert_eq!(
        [found.kernel, found.kernel_build],
        ["6.1.0-9-amd64", "#1 SMP"]
    );
    assert_eq!(
        [found.microcode.unwrap(), found.smt.unwrap()],
        ["0x1", "on"]
    );
    assert_eq!(
        (found.mitigations.mode.as_str(), found.booted_unmitigated),
        ("none", true)
    );
}

#[test]
fn an_arm64_host_is_described_by_its_midr() {
    let seed = ("sys/firmware/devicetree/base/chosen/kaslr-seed", "");
    let found = host(ARM64, &[seed, (SPECTRE_V2, "Mitigation: CSV2, BHB")]);
    assert_eq!(
        (found.architecture, found.microcode),
        (Architecture::Aarch64, None)
    );
    assert_eq!(
        [found.cpu_model, found.cpu_id],
        ["Neoverse-N1", "0x413fd0c1"]
    );
    assert_eq!(found.mitigations.mode, "bhb_clear+kpti");
    let bhb = found.mitigations.active(Mechanism::BhbClear).unwrap();
    assert_eq!(bhb.variant, Some(Variant::BranchLoop(24)));
}

#[test]
fn guests_are_told_from_bare_metal() {
    let guest = X86.replace("fpu", "fpu hypervisor");
    let ec2 = |size| {
        [
            (VENDOR, "Amazon EC2"),
            ("sys/class/dmi/id/product_name", size),
        ]
    };
    for (cpuinfo, files, expected) in [
        (X86, &ec2("m5.metal")[..], None),
        (&guest, &[], Some("unknown")),
        (&guest, &[("sys/hypervisor/type", "xen")], Some("xen")),
        (ARM64, &[], None),
        (ARM64, &ec2("c6g.large"), Some("kvm")),
        (ARM64, &ec2("c6g.metal"), None),
    ] {
        assert_eq!(
            host(cpuinfo, files).hypervisor.as_deref(),
            expected,
            "{files:?}"
        );
    }
}

#[test]
fn the_fingerprint_follows_the_facts_that_matter_and_no_others() {
    let original = host(X86, &[]).fingerprint;
    assert_eq!(
        original, "5b23504065c85ff2",
        "stored histories depend on this value"
    );
    for change in [
        ("proc/sys/kernel/osrelease", "6.1.0-10-amd64"),
        ("proc/sys/kernel/version", "#2 SMP"),
        ("proc/cpuinfo", &X86.replace("0x1", "0x2")),
        ("proc/cpuinfo", &X86.replace("fpu", "fpu pti")),
        ("proc/cmdline", "spectre_v2_user=seccomp"),
        (SMT, "off"),
        (MELTDOWN, "Wording that no rule knows"),
    ] {
        assert_ne!(host(X86, &[change]).fingerprint, original, "{change:?}");
    }
    for change in [
        ("proc/cmdline", "root=/dev/sdb1 quiet"),
        ("proc/cpuinfo", &X86.replace("1000", "3000")),
        (
            "sys/devices/system/cpu/vulnerabilities/itlb_multihit",
            "KVM: Mitigation: VMX disabled",
        ),
    ] {
        assert_eq!(host(X86, &[change]).fingerprint, original, "{change:?}");
    }
}

#[test]
fn one_unreadable_status_is_unknown() {
    let found = host(X86, &[(&format!("{SPECTRE_V2}/a_directory"), "")]);
    assert_eq!(found.mitigations.vulnerabilities[1].state, State::Unknown);
}

#[test]
fn an_error_names_the_file() {
    let message = |tree: &FixtureTree| read_host(&tree.roots).unwrap_err().to_string();
    assert!(message(&FixtureTree::with(&[])).contains("proc/cpuinfo"));
    assert!(message(&tree("isa\t: rv64", &[])).contains("neither x86-64 nor arm64"));
    let masked = tree(X86, &[]);
    std::fs::remove_file(masked.path(MELTDOWN)).unwrap();
    assert!(message(&masked).contains("cpu/vulnerabilities is empty"));
}

#[test]
fn the_bpf_compiler_flushes_where_the_kernel_has_the_code_and_no_retpolines() {
    let cpuinfo = X86.replace("fpu", "fpu ibpb");
    let (old, new) = ("0 T start_kernel", "0 T start_kernel\n0 T bpf_arch_ibpb");
    for (status, symbols, flushes) in [
        ("Mitigation: Enhanced / Automatic IBRS", new, true),
        ("Mitigation: LFENCE", new, true),
        ("Mitigation: Enhanced / Automatic IBRS", old, false),
        (
            "Mitigation: Enhanced / Automatic IBRS + Retpolines",
            new,
            false,
        ),
        ("Vulnerable", new, false),
    ] {
        let found = host(
            &cpuinfo,
            &[(SPECTRE_V2, status), ("proc/kallsyms", symbols)],
        )
        .mitigations;
        assert_eq!(
            found.active(Mechanism::IbpbBpf).is_some(),
            flushes,
            "{status}"
        );
        assert!(!found.mode.contains("bpf"), "{}", found.mode);
    }
}
