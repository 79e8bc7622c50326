//! Lists the arm64 cores that the rules tell apart.

/// The method that runs when the kernel says that Spectre-BHB is mitigated.
#[derive(Clone, Copy)]
pub(super) enum Bhb {
    /// A loop of this many branches, from `spectre_bhb_loop_affected`.
    Loop(u32),
    /// Such a loop, up to the last revision for which Trusted Firmware-A applies its own. Later
    /// revisions have ECBHB, which has no flag.
    LoopUpTo((u32, u32), u32),
    Firmware,
    Hardware,
    Unknown,
}

pub(super) struct Core {
    pub implementer: u32,
    pub part: u32,
    /// The core's name, as `lscpu` spells it.
    pub name: &'static str,
    pub bhb: Bhb,
    /// Whether SSBD is a bit of the processor's state, and not a call to firmware.
    pub ssbs: bool,
}

const ARM: u32 = 0x41;
const CAVIUM: u32 = 0x43;
const HISILICON: u32 = 0x48;
const QUALCOMM: u32 = 0x51;
const MICROSOFT: u32 = 0x6d;
const AMPERE: u32 = 0xc0;

pub(super) const CORES: &[Core] = &[
    without_ssbs(ARM, 0xd07, "Cortex-A57", Bhb::Loop(8)),
    without_ssbs(ARM, 0xd08, "Cortex-A72", Bhb::Loop(8)),
    without_ssbs(ARM, 0xd09, "Cortex-A73", Bhb::Firmware),
    without_ssbs(ARM, 0xd0a, "Cortex-A75", Bhb::Firmware),
    core(ARM, 0xd0b, "Cortex-A76", Bhb::Loop(24)),
    core(ARM, 0xd0c, "Neoverse-N1", Bhb::Loop(24)),
    core(ARM, 0xd0d, "Cortex-A77", Bhb::Loop(24)),
    core(ARM, 0xd0e, "Cortex-A76AE", Bhb::Loop(24)),
    core(ARM, 0xd40, "Neoverse-V1", Bhb::Loop(32)),
    core(ARM, 0xd41, "Cortex-A78", Bhb::Loop(32)),
    core(ARM, 0xd42, "Cortex-A78AE", Bhb::Loop(32)),
    core(ARM, 0xd44, "Cortex-X1", Bhb::Loop(32)),
    core(ARM, 0xd47, "Cortex-A710", Bhb::Loop(32)),
    core(ARM, 0xd48, "Cortex-X2", Bhb::Loop(32)),
    core(ARM, 0xd49, "Neoverse-N2", Bhb::Loop(32)),
    core(ARM, 0xd4b, "Cortex-A78C", Bhb::Loop(32)),
    core(ARM, 0xd4c, "Cortex-X1C", Bhb::Loop(32)),
    core(ARM, 0xd4d, "Cortex-A715", Bhb::Loop(38)),
    core(ARM, 0xd4e, "Cortex-X3", Bhb::LoopUpTo((1, 0), 132)),
    core(ARM, 0xd4f, "Neoverse-V2", Bhb::LoopUpTo((0, 0), 132)),
    core(ARM, 0xd81, "Cortex-A720", Bhb::Loop(38)),
    // The kernel has no loop for these, so a mitigated one has ECBHB.
    core(ARM, 0xd82, "Cortex-X4", Bhb::Hardware),
    core(ARM, 0xd83, "Neoverse-V3AE", Bhb::Hardware),
    core(ARM, 0xd84, "Neoverse-V3", Bhb::Hardware),
    core(ARM, 0xd85, "Cortex-X925", Bhb::Hardware),
    core(ARM, 0xd87, "Cortex-A725", Bhb::Hardware),
    core(ARM, 0xd8e, "Neoverse-N3", Bhb::Hardware),
    without_ssbs(CAVIUM, 0x0a1, "ThunderX-88XX", Bhb::Firmware),
    without_ssbs(CAVIUM, 0x0a2, "ThunderX-81XX", Bhb::Firmware),
    without_ssbs(CAVIUM, 0x0af, "ThunderX2-99xx", Bhb::Firmware),
    core(HISILICON, 0xd01, "Kunpeng-920", Bhb::Loop(32)),
    core(HISILICON, 0xd02, "TaiShan-v120", Bhb::Loop(24)),
    core(QUALCOMM, 0x804, "Kryo-4XX-Gold", Bhb::Loop(24)),
    core(MICROSOFT, 0xd49, "Azure-Cobalt-100", Bhb::Unknown),
    core(AMPERE, 0xac3, "Ampere-1", Bhb::Loop(11)),
    core(AMPERE, 0xac4, "Ampere-1a", Bhb::Unknown),
];

const fn core(implementer: u32, part: u32, name: &'static str, bhb: Bhb) -> Core {
    Core {
        implementer,
        part,
        name,
        bhb,
        ssbs: true,
    }
}

const fn without_ssbs(implementer: u32, part: u32, name: &'static str, bhb: Bhb) -> Core {
    Core {
        ssbs: false,
        ..core(implementer, part, name, bhb)
    }
}
