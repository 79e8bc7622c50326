//! What is known about a host, before any interpretation. A report holds less than a live host.

mod command_line;
mod status;

pub(crate) use command_line::CommandLine;
pub(crate) use status::Status;

#[derive(Debug, Default)]
pub(crate) struct Facts {
    /// Sorted by name.
    pub statuses: Vec<Status>,
    pub cpu: Cpu,
    pub guest: bool,
    /// `None` for a report.
    pub boot: Option<Boot>,
}

#[derive(Debug, Default)]
pub(crate) struct Cpu {
    /// As x86 spells it, such as `GenuineIntel`.
    pub vendor: String,
    /// Separated by spaces. Empty if unknown.
    pub flags: String,
    /// The same, for the `bugs` line of `/proc/cpuinfo`.
    pub bugs: String,
    pub arm_core: Option<ArmCore>,
    /// arm64: `(3, 1)` for r3p1.
    pub revision: Option<(u32, u32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ArmCore {
    Midr {
        implementer: u32,
        part: u32,
    },
    /// As `lscpu` spells it.
    Named(String),
}

/// What only the running kernel can tell.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are unrelated facts")]
pub(crate) struct Boot {
    pub command_line: CommandLine,
    /// Major and minor.
    pub kernel: Option<(u32, u32)>,
    /// SMT exists and has been turned off.
    pub smt_off: bool,
    pub kvm_loaded: bool,
    /// arm64: the firmware had a way to pass a KASLR seed.
    pub firmware_seed: bool,
    /// arm64: the kernel is known to be built without `CONFIG_RANDOMIZE_BASE`.
    pub lacks_kaslr: bool,
}

impl Facts {
    pub fn status(&self, name: &str) -> Option<&Status> {
        self.statuses.iter().find(|status| status.name == name)
    }

    pub fn says(&self, name: &str, clause: &str) -> bool {
        let status = self.status(name);
        status.is_some_and(|status| status.clauses().iter().any(|found| found == clause))
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.boot.as_ref()?.command_line.value(name)
    }

    pub fn booted_unmitigated(&self) -> bool {
        self.option("mitigations") == Some("off")
    }

    /// `None` if the version is not known.
    pub fn kernel_before(&self, version: (u32, u32)) -> Option<bool> {
        Some(self.boot.as_ref()?.kernel? < version)
    }
}

impl Cpu {
    pub fn has(&self, flag: &str) -> bool {
        lists(&self.flags, flag)
    }

    pub fn has_bug(&self, bug: &str) -> bool {
        lists(&self.bugs, bug)
    }
}

fn lists(words: &str, word: &str) -> bool {
    words
        .split_whitespace()
        .any(|found| found.eq_ignore_ascii_case(word))
}
