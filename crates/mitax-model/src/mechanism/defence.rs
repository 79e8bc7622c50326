//! Says which defences keep each mechanism running, which boot option turns each off, and who could
//! then attack whom. It follows `bugs.c` and `proton-pack.c` from Linux 5.10 to 7.3.

use strum::{Display, EnumIter};

use super::{ActiveMechanism, Architecture, Mechanism, Policy, Variant};

/// A protection that one boot option turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter)]
pub enum Defence {
    Meltdown,
    SpectreV1,
    SpectreV2,
    SpectreV2User,
    BranchHistory,
    Retbleed,
    Srso,
    Its,
    Mds,
    Taa,
    Mmio,
    Rfds,
    Tsa,
    StoreBypass,
    L1tf,
    Multihit,
    Gds,
    Srbds,
    Vmscape,
}

/// An attack vector. It displays as the word that gives it up in `mitigations=`, from Linux 6.17.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case", prefix = "no_")]
pub enum Vector {
    UserKernel,
    UserUser,
    GuestHost,
    GuestGuest,
}

/// How a defence is turned off, and what that risks.
pub struct Switch {
    /// The vulnerability file that reports on the defence.
    pub file: &'static str,
    /// The boot option that turns it off. Every kernel that runs the defence has it.
    pub off: &'static str,
    /// The CVEs that it covers. An empty list stands for all of the file's.
    pub only_cves: &'static [&'static str],
    /// The defence stays on while any of these is guarded. If there are none, vectors do not affect
    /// it.
    pub vectors: &'static [Vector],
    pub risk: &'static str,
}

const READS_THE_KERNEL: &str = "A local program or a guest can read the kernel's memory.";
const READS_BUFFERS: &str =
    "Programs and guests can read recent data of the kernel and of each other from CPU buffers.";

impl Defence {
    #[expect(clippy::too_many_lines, reason = "one arm for each defence")]
    pub fn switch(self, architecture: Architecture) -> Switch {
        use Vector::{GuestGuest, GuestHost, UserKernel, UserUser};
        const INTO_KERNEL: &[Vector] = &[UserKernel, GuestHost];
        const ALL: &[Vector] = &[UserKernel, UserUser, GuestHost, GuestGuest];
        let either = |x86, arm| match architecture {
            Architecture::X86_64 => x86,
            Architecture::Aarch64 => arm,
        };
        let whole = |file, off, vectors, risk| Switch {
            file,
            off,
            only_cves: &[],
            vectors,
            risk,
        };
        match self {
            Self::Meltdown => whole(
                "meltdown",
                either("pti=off", "kpti=0"),
                &[UserKernel],
                "Any local program can find where the kernel lies, and on a CPU with Meltdown easily read all of its memory.",
            ),
            Self::SpectreV1 => whole(
                "spectre_v1",
                "nospectre_v1",
                &[UserKernel],
                "A local program can mislead the kernel's entry code.",
            ),
            Self::SpectreV2 => Switch {
                only_cves: &["CVE-2017-5715", "CVE-2022-26373"],
                ..whole(
                    "spectre_v2",
                    either("spectre_v2=off", "nospectre_v2"),
                    INTO_KERNEL,
                    READS_THE_KERNEL,
                )
            },
            Self::SpectreV2User => Switch {
                only_cves: &["CVE-2017-5715"],
                ..whole(
                    "spectre_v2",
                    "spectre_v2_user=off",
                    &[UserUser, GuestGuest],
                    "Programs and guests can read each other's memory, even those that ask for protection.",
                )
            },
            // Against guests alone, the kernel keeps it only on their exits.
            Self::BranchHistory => Switch {
                only_cves: &["CVE-2022-0001", "CVE-2022-23960"],
                ..whole(
                    "spectre_v2",
                    either("spectre_bhi=off", "nospectre_bhb"),
                    &[UserKernel],
                    READS_THE_KERNEL,
                )
            },
            Self::Retbleed => whole("retbleed", "retbleed=off", INTO_KERNEL, READS_THE_KERNEL),
            // `=off` saves the same mechanisms, but from Zen 3 on it also weakens every IBPB to SBPB.
            Self::Srso => whole(
                "spec_rstack_overflow",
                "spec_rstack_overflow=microcode",
                INTO_KERNEL,
                READS_THE_KERNEL,
            ),
            Self::Its => whole(
                "indirect_target_selection",
                "indirect_target_selection=off",
                INTO_KERNEL,
                READS_THE_KERNEL,
            ),
            Self::Mds => whole("mds", "mds=off", ALL, READS_BUFFERS),
            Self::Taa => whole("tsx_async_abort", "tsx_async_abort=off", ALL, READS_BUFFERS),
            Self::Mmio => whole("mmio_stale_data", "mmio_stale_data=off", ALL, READS_BUFFERS),
            Self::Rfds => whole(
                "reg_file_data_sampling",
                "reg_file_data_sampling=off",
                ALL,
                READS_BUFFERS,
            ),
            Self::Tsa => whole("tsa", "tsa=off", &[UserKernel, UserUser], READS_BUFFERS),
            Self::StoreBypass => whole(
                "spec_store_bypass",
                either("spec_store_bypass_disable=off", "ssbd=force-off"),
                &[UserUser],
                "Untrusted code in a JIT or a sandbox can read the memory of the program that runs it.",
            ),
            Self::L1tf => Switch {
                only_cves: &["CVE-2018-3646"],
                ..whole(
                    "l1tf",
                    "kvm_intel.vmentry_l1d_flush=never",
                    INTO_KERNEL,
                    "A guest can read the cached data of the host and of other guests.",
                )
            },
            Self::Multihit => whole(
                "itlb_multihit",
                "kvm.nx_huge_pages=off",
                &[],
                "A guest can crash the host.",
            ),
            Self::Gds => whole(
                "gather_data_sampling",
                "gather_data_sampling=off",
                ALL,
                "Programs and guests on one core can read each other's vector registers, and the keys in them.",
            ),
            Self::Srbds => whole(
                "srbds",
                "srbds=off",
                ALL,
                "Programs and guests on any core can read each other's random numbers.",
            ),
            Self::Vmscape => whole(
                "vmscape",
                "vmscape=off",
                &[GuestHost],
                "A guest can read the memory of the program that runs it.",
            ),
        }
    }
}

impl ActiveMechanism {
    /// Returns each defence that can need this mechanism, with the words in its status that show it
    /// does.
    pub fn defences(self) -> &'static [(Defence, &'static str)] {
        use Defence::{
            BranchHistory, Gds, Its, L1tf, Mds, Meltdown, Mmio, Multihit, Retbleed, Rfds,
            SpectreV2, SpectreV2User, Srbds, Srso, StoreBypass, Taa, Tsa, Vmscape,
        };
        match self.name {
            Mechanism::Kpti => &[(Meltdown, "")],
            Mechanism::BufferClear => &[
                (Mds, "clear"),
                (Taa, "clear"),
                (Mmio, "clear"),
                (Rfds, "clear"),
                (Tsa, "clear"),
            ],
            Mechanism::BhbClear if self.variant == Some(Variant::ExitToUser) => &[(Vmscape, "")],
            Mechanism::BhbClear | Mechanism::BhiDisS => &[(BranchHistory, "")],
            Mechanism::Ibrs
            | Mechanism::Eibrs
            | Mechanism::Retpoline
            | Mechanism::IbpbBpf
            | Mechanism::RsbFill
            | Mechanism::BranchHardening => &[(SpectreV2, "")],
            Mechanism::Ibpb | Mechanism::IbpbAlways | Mechanism::IbpbVcpu | Mechanism::Stibp => {
                &[(SpectreV2User, "")]
            }
            Mechanism::IbpbEntry => &[(Retbleed, "ibpb"), (Srso, "ibpb")],
            Mechanism::IbpbVmexit => &[(Retbleed, "ibpb"), (Srso, "ibpb"), (Vmscape, "ibpb")],
            Mechanism::ReturnThunk => &[(Retbleed, "untrained"), (Srso, "safe ret")],
            Mechanism::ItsThunk => &[(Its, "")],
            Mechanism::CallDepth => &[(Retbleed, "stuffing"), (Its, "stuffing")],
            Mechanism::Ssbd => &[(StoreBypass, "")],
            Mechanism::L1dFlush if self.policy == Policy::Guests => &[(L1tf, "")],
            Mechanism::ReducedSpeculation => &[(Srso, "")],
            Mechanism::SplitHugePages => &[(Multihit, "")],
            Mechanism::GdsMicrocode | Mechanism::AvxOff => &[(Gds, "")],
            Mechanism::SrbdsMicrocode => &[(Srbds, "")],
            // The first two run only because a boot option asks for them.
            Mechanism::L1dFlush
            | Mechanism::SmtOff
            | Mechanism::Boundary
            | Mechanism::Unexplained => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_runbook_has_the_option_of_each_defence_that_keeps_a_mechanism_running() {
        let runbook = include_str!("../../../../docs/runbook.md");
        for defence in Defence::iter().filter(|&it| it != Defence::SpectreV1) {
            let off = defence.switch(Architecture::X86_64).off;
            assert!(runbook.contains(off), "{off}");
        }
    }

    #[test]
    fn a_mechanism_is_kept_only_for_vulnerabilities_that_its_row_serves() {
        for name in Mechanism::iter() {
            let active = ActiveMechanism {
                name,
                policy: Policy::Guests,
                variant: None,
            };
            for (defence, _) in active.defences() {
                let file = defence.switch(Architecture::X86_64).file;
                assert!(name.row().serves.contains(&file), "{name} and {file}");
            }
        }
    }
}
