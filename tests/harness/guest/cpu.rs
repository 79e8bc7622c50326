//! The emulated processors, chosen for the mitigations that each makes the kernel turn on.

use clap::ValueEnum;

use crate::host::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Cpu {
    /// KPTI, VERW, retpolines and ITS thunks
    OldIntel,
    /// KPTI, VERW, legacy IBRS and the BHB loop
    Skylake,
    /// Retpolines and return thunks; the quickest to emulate
    Amd,
    /// arm64: KPTI and the BHB loop
    CortexA57,
    /// arm64: KPTI and a longer BHB loop
    NeoverseN1,
}

impl Cpu {
    pub fn arch(self) -> Arch {
        match self {
            Self::OldIntel | Self::Skylake | Self::Amd => Arch::Amd64,
            Self::CortexA57 | Self::NeoverseN1 => Arch::Arm64,
        }
    }

    /// QEMU drops the speculation features unless they are forced, and forcing also
    /// advertises the features that it cannot emulate, so those are taken out by name.
    pub(crate) fn qemu_model(self) -> &'static str {
        match self {
            // Without RDRAND, the first `getrandom` spins for a second to gather entropy.
            Self::OldIntel => {
                "Nehalem,x-force-features=on,+spec-ctrl,+ssbd,+md-clear,+stibp,+rdtscp,+rdrand"
            }
            Self::Skylake => {
                "Skylake-Client-IBRS,x-force-features=on,+ssbd,+md-clear,+stibp,\
                 -pcid,-invpcid,-x2apic,-tsc-deadline,-hle,-rtm,-rdseed,-xsavec"
            }
            Self::Amd => {
                "EPYC-IBPB,x-force-features=on,\
                 -rdseed,-sha-ni,-xsavec,-topoext,-fxsr-opt,-misalignsse,-osvw"
            }
            Self::CortexA57 => "cortex-a57",
            Self::NeoverseN1 => "neoverse-n1",
        }
    }
}
