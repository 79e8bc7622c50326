//! Holds the raw facts about a host, which `mode` interprets. A live host gives all of them, and a
//! pasted report only some.

mod command_line;
mod status;

pub(crate) use command_line::CommandLine;
pub(crate) use status::Status;

#[derive(Debug, Default)]
pub(crate) struct Facts {
    /// The vulnerability files, sorted by name.
    pub statuses: Vec<Status>,
    pub cpu: CpuFacts,
    pub guest: bool,
    /// The facts about the running kernel, which a report lacks.
    pub boot: Option<BootFacts>,
}

#[derive(Debug, Default)]
pub(crate) struct CpuFacts {
    /// The x86 vendor string, such as `GenuineIntel`.
    pub vendor: String,
    /// The CPU's flags, separated by spaces. The string is empty if they are unknown.
    pub flags: String,
    /// The `bugs` line of `/proc/cpuinfo`, in the same form.
    pub bugs: String,
    pub arm_core: Option<ArmCore>,
    /// An arm64 core's revision, such as `(3, 1)` for r3p1.
    pub revision: Option<(u32, u32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ArmCore {
    Midr {
        implementer: u32,
        part: u32,
    },
    /// The core's name, as `lscpu` spells it.
    Named(String),
}

/// The facts that only the running kernel can give.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are unrelated facts")]
pub(crate) struct BootFacts {
    pub command_line: CommandLine,
    /// The kernel's major and minor version.
    pub kernel: Option<(u32, u32)>,
    /// SMT exists and has been turned off.
    pub smt_off: bool,
    pub kvm_loaded: bool,
    /// Whether the firmware had a way to pass a KASLR seed, on arm64.
    pub firmware_seed: bool,
    /// Whether the kernel is known to be built without `CONFIG_RANDOMIZE_BASE`, on arm64.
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

    /// Returns whether the kernel is older than `version`, or `None` if that is unknown.
    pub fn kernel_before(&self, version: (u32, u32)) -> Option<bool> {
        Some(self.boot.as_ref()?.kernel? < version)
    }
}

impl CpuFacts {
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
