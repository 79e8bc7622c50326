//! Chooses the boot options of a throwaway guest: the host's own, as far as they fit a guest.

use std::fmt::{self, Display};

use mitax_model::host::{Architecture, Host, State};

use crate::facts::CommandLine;

/// A guest inherits only these and [`FORCING`], which change how the kernel starts or what its work
/// costs. Any other may describe the host's hardware or hold a secret, and QEMU's arguments are public.
const INHERITED: [&str; 60] = [
    "apparmor",
    "arm64.nobti",
    "arm64.nomte",
    "audit",
    "cfi",
    "cgroup.memory",
    "cgroup_disable",
    "clearcpuid",
    "debug_objects",
    "debug_pagealloc",
    "delayacct",
    "fred",
    "hardened_usercopy",
    "ibt",
    "init_on_alloc",
    "init_on_free",
    "initcall_blacklist",
    "kasan",
    "kfence.sample_interval",
    "kmemleak",
    "lockdown",
    "lsm",
    "no5lvl",
    "no_timer_check",
    "nofsgsbase",
    "noibpb",
    "noibrs",
    "noinvpcid",
    "nokaslr",
    "nopcid",
    "nopku",
    "nopti",
    "norandmaps",
    "nosmap",
    "nosmep",
    "nospec_store_bypass_disable",
    "nospectre_bhb",
    "nospectre_v1",
    "nospectre_v2",
    "noxsave",
    "numa_balancing",
    "page_alloc.shuffle",
    "page_owner",
    "page_poison",
    "preempt",
    "psi",
    "randomize_kstack_offset",
    "rodata",
    "schedstats",
    "security",
    "selinux",
    "slab_debug",
    "slab_nomerge",
    "slub_debug",
    "slub_nomerge",
    "thp_anon",
    "transparent_hugepage",
    "tsx",
    "vdso",
    "vsyscall",
];
/// A user may not give these options. They describe the host's CPUs, memory, network or console, or
/// would keep an idle guest spinning on the CPU where the other is being timed.
const NOT_FOR_GUESTS: [&str; 42] = [
    "8250.nr_uarts",
    "cma",
    "console",
    "cpuidle.governor",
    "cpuidle_haltpoll.force",
    "crashkernel",
    "debug",
    "default_hugepagesz",
    "earlycon",
    "earlyprintk",
    "hugepages",
    "hugepagesz",
    "hugetlb_cma",
    "idle",
    "ignore_loglevel",
    "ima_appraise",
    "init",
    "initrd",
    "ip",
    "irqaffinity",
    "isolcpus",
    "keep_bootcon",
    "kernelcore",
    "kgdbwait",
    "loglevel",
    "maxcpus",
    "mem",
    "memmap",
    "movablecore",
    "nohlt",
    "nohz_full",
    "noinitrd",
    "nosmp",
    "nr_cpus",
    "panic",
    "possible_cpus",
    "quiet",
    "rcu_nocb_poll",
    "rcu_nocbs",
    "rdinit",
    "root",
    "swiotlb",
];
/// Any of these can keep a mechanism on under `mitigations=off`.
const FORCING: [&str; 22] = [
    "gather_data_sampling",
    "indirect_target_selection",
    "kpti",
    "l1d_flush",
    "l1tf",
    "mds",
    "mitigations",
    "mmio_stale_data",
    "pti",
    "reg_file_data_sampling",
    "retbleed",
    "spec_rstack_overflow",
    "spec_store_bypass_disable",
    "spectre_bhi",
    "spectre_v2",
    "spectre_v2_user",
    "srbds",
    "ssbd",
    "tsa",
    "tsx_async_abort",
    "vmscape",
    "nosmt",
];
/// The kernel's limit is 2,048, and the guest adds some of its own.
const MAX_BYTES: usize = 1800;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuestOptions(Vec<(String, String)>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnfitOptions {
    #[error("no boot option was given")]
    Empty,
    #[error("{0:?} cannot be tried in a guest, which has its own CPUs, memory and console")]
    NotForGuests(String),
    #[error("the boot options must be printable text with closed quotes, and without a lone --")]
    Malformed,
    #[error("the boot options are over the limit of {MAX_BYTES} bytes")]
    TooLong,
}

impl GuestOptions {
    pub fn like(host: &Host) -> Self {
        let mut options = Self(Vec::new());
        for flag in host.boot_flags.iter().flatten() {
            let (name, value) = flag.split_once('=').unwrap_or((flag.as_str(), ""));
            if INHERITED.contains(&name) || FORCING.contains(&name) {
                options.0.push((name.into(), value.into()));
            }
        }
        options.turn_off_needless_defences(host);
        options
    }

    /// Adds the options in `text`, each of which replaces any option of the same name.
    pub fn with(mut self, text: &str) -> Result<Self, UnfitOptions> {
        let is_unprintable = |it: char| it.is_control() && !it.is_whitespace();
        if text.contains(is_unprintable)
            || text.matches('"').count() % 2 == 1
            || text.split_whitespace().any(|word| word == "--")
        {
            return Err(UnfitOptions::Malformed);
        }
        let CommandLine(mut typed) = CommandLine::parse(text);
        typed.retain(|(name, _)| !name.is_empty());
        if typed.is_empty() {
            return Err(UnfitOptions::Empty);
        }
        for (name, _) in &typed {
            if NOT_FOR_GUESTS.contains(&name.as_str()) {
                return Err(UnfitOptions::NotForGuests(name.clone()));
            }
            self.0.retain(|(old, _)| old != name);
        }
        self.0.extend(typed);
        if self.to_string().len() > MAX_BYTES {
            return Err(UnfitOptions::TooLong);
        }
        Ok(self)
    }

    pub fn unmitigated(mut self, architecture: Architecture) -> Self {
        self.0.retain(|(name, _)| !FORCING.contains(&name.as_str()));
        self.set("mitigations", "off");
        // KASLR turns KPTI on there whatever `mitigations` says.
        if architecture == Architecture::Aarch64 {
            self.set("kpti", "0");
        }
        self
    }

    fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|(old, _)| old != name);
        self.0.push((name.into(), value.into()));
    }

    /// A guest's kernel assumes the worst of a CPU that does not declare itself safe, since the guest
    /// could migrate. This turns off what it would add to this host's mechanisms.
    fn turn_off_needless_defences(&mut self, host: &Host) {
        let file = |name| host.mitigations.file(name);
        let is_safe_from = |name| file(name).is_some_and(|it| it.state == State::NotAffected);
        let is_safe_from_bhi =
            file("spectre_v2").is_some_and(|it| match it.state_of("CVE-2022-0001") {
                // This kernel predates BHI. On bare metal, a newer one finds it only with enhanced IBRS.
                State::Unknown => {
                    let is_legacy = it.detail.starts_with("IBRS") || it.detail.contains("etpoline");
                    is_legacy && host.hypervisor.is_none() && host.boot_flag("spectre_v2").is_none()
                }
                state => state == State::NotAffected,
            });
        let srso_needs_guests = file("spec_rstack_overflow").is_some_and(|it| {
            ["Reduced Speculation", "IBPB on VMEXIT only"].contains(&it.detail.as_str())
        });
        let is_intel = host.cpu_id.starts_with("GenuineIntel");
        let is_amd = host.cpu_id.starts_with("AuthenticAMD");
        if is_intel && is_safe_from_bhi {
            self.set("spectre_bhi", "off");
        }
        if is_intel && is_safe_from("indirect_target_selection") {
            self.set("indirect_target_selection", "off");
        }
        if is_amd && is_safe_from("tsa") {
            self.set("tsa", "off");
        }
        if is_amd && (srso_needs_guests || is_safe_from("spec_rstack_overflow")) {
            self.set("spec_rstack_overflow", "microcode");
        }
    }
}

impl Display for GuestOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let written = |(name, value): &(String, String)| match value.as_str() {
            "" => name.clone(),
            _ if value.contains(char::is_whitespace) => format!("{name}=\"{value}\""),
            _ => format!("{name}={value}"),
        };
        formatter.write_str(&self.0.iter().map(written).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn like_host() -> GuestOptions {
        let flags = [
            "console=tty0",
            "hugepages=9000",
            "idle=poll",
            "note=a b",
            "preempt=full",
            "pti=on",
        ];
        GuestOptions::like(&Host {
            boot_flags: Some(flags.into_iter().collect()),
            ..Host::default()
        })
    }

    #[test]
    fn a_guest_has_the_hosts_options_that_fit_it_and_a_typed_one_replaces_its_namesake() {
        assert_eq!(like_host().to_string(), "preempt=full pti=on");
        let changed = like_host()
            .with(" pti=off\r\ninit-on-free=1  slub_debug typed=\"a b\"")
            .unwrap();
        let expected = r#"preempt=full pti=off init_on_free=1 slub_debug typed="a b""#;
        assert_eq!(changed.to_string(), expected);
    }

    #[test]
    fn a_guest_runs_no_defence_that_the_hosts_cpu_does_not_need() {
        let (intel, amd) = ("GenuineIntel-6-85-4", "AuthenticAMD-26-2-1");
        let no_safe_ret = "spec_rstack_overflow=microcode";
        for (cpu_id, status, expected) in [
            (
                intel,
                "spectre_v2:Mitigation: IBRS; BHI: Not affected",
                "spectre_bhi=off",
            ),
            (
                intel,
                "spectre_v2:Mitigation: IBRS, IBPB: conditional",
                "spectre_bhi=off",
            ),
            (intel, "spectre_v2:Mitigation: IBRS; BHI: SW loop", ""),
            (intel, "spectre_v2:Mitigation: Enhanced IBRS", ""),
            (
                intel,
                "indirect_target_selection:Not affected",
                "indirect_target_selection=off",
            ),
            (intel, "tsa:Not affected", ""),
            (amd, "tsa:Not affected", "tsa=off"),
            (
                amd,
                "spec_rstack_overflow:Mitigation: Reduced Speculation",
                no_safe_ret,
            ),
            (
                amd,
                "spec_rstack_overflow:Mitigation: IBPB on VMEXIT only",
                no_safe_ret,
            ),
            (amd, "spec_rstack_overflow:Mitigation: Safe RET", ""),
        ] {
            let text = format!("/sys/devices/system/cpu/vulnerabilities/{status}\n");
            let host = Host {
                mitigations: crate::report::parse(text.as_bytes())
                    .unwrap()
                    .remove(0)
                    .mitigations,
                cpu_id: cpu_id.into(),
                ..Host::default()
            };
            assert_eq!(GuestOptions::like(&host).to_string(), expected, "{status}");
        }
    }

    #[test]
    fn an_unmitigated_guest_loses_whatever_forces_a_mechanism() {
        let off = like_host().unmitigated(Architecture::Aarch64).to_string();
        assert_eq!(off, "preempt=full mitigations=off kpti=0");
    }

    #[test]
    fn options_that_a_guest_cannot_take_are_refused() {
        for (text, refusal) in [
            (" ", UnfitOptions::Empty),
            (
                "nopti rdinit=/bin/sh",
                UnfitOptions::NotForGuests("rdinit".into()),
            ),
            ("idle=poll", UnfitOptions::NotForGuests("idle".into())),
            ("nopti -- single", UnfitOptions::Malformed),
            ("a=\"b", UnfitOptions::Malformed),
            ("a\0", UnfitOptions::Malformed),
            (&"a".repeat(2000), UnfitOptions::TooLong),
        ] {
            assert_eq!(like_host().with(text), Err(refusal), "{text:?}");
        }
    }
}
