//! Describes one boot: the machine, the kernel's flags and the files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::cpu::Cpu;
use super::initramfs::Initramfs;
use super::kvm;
use super::qemu::EmulatedMachine;
use super::run::Run;
use super::workload::workload_binary;
use crate::debian::{self, GuestProgram, Kernel};
use crate::host::{Arch, mitax_binary};

#[derive(Clone, Debug)]
enum Content {
    HostFile(PathBuf),
    Bytes(Vec<u8>),
}

/// A guest with busybox, `mitax` and `workload` on its path. Each [`run`](Self::run) boots anew.
#[derive(Clone, Debug)]
#[must_use]
pub struct Guest {
    machine: EmulatedMachine,
    programs: Vec<GuestProgram>,
    files: Vec<(Content, PathBuf)>,
}

impl Guest {
    pub fn new(cpu: Cpu, kernel: Kernel) -> Self {
        Self {
            machine: EmulatedMachine::new(cpu, kernel),
            programs: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Adds to the kernel's command line.
    pub fn flags(mut self, flags: &str) -> Self {
        self.machine.flags.push(flags.to_owned());
        self
    }

    /// Boots the baseline that the tax is measured against.
    pub fn unmitigated(self) -> Self {
        match self.machine.cpu.arch() {
            Arch::Amd64 => self.flags("mitigations=off"),
            // KASLR turns KPTI on whatever `mitigations` says.
            Arch::Arm64 => self.flags("mitigations=off kpti=0"),
        }
    }

    pub fn cpus(mut self, online: u32) -> Self {
        self.machine.cpus = online;
        self
    }

    /// Adds offline CPUs up to that total. The kernel sizes its per-CPU data for all of them.
    pub fn possible_cpus(mut self, possible: u32) -> Self {
        self.machine.possible_cpus = possible;
        self
    }

    pub fn memory_mib(mut self, mebibytes: u32) -> Self {
        self.machine.memory_mib = mebibytes;
        self
    }

    /// Makes each guest nanosecond one instruction, and idle time free.
    pub fn count_instructions(self) -> Self {
        self.icount_shift(0)
    }

    /// Makes each instruction last 2^`shift` guest nanoseconds.
    pub fn icount_shift(mut self, shift: u8) -> Self {
        self.machine.icount_shift = Some(shift);
        self
    }

    /// Fills [`Run::counts`] for each `workload marked CMD` and `workload NAME COUNT --marked`.
    /// Marked regions must not overlap.
    pub fn count_events(mut self) -> Self {
        self.machine.plugin.get_or_insert_default();
        self
    }

    /// Makes each VERW, in user or kernel mode, take that much longer in host time.
    pub fn delay_verw(mut self, nanoseconds: u64) -> Self {
        self.machine.plugin.get_or_insert_default().verw_delay_ns = nanoseconds;
        self
    }

    /// Gives it `/dev/kvm`, QEMU, and its own kernel's image in `/boot`. Intel's VMX is not emulated.
    pub fn hosting_guests(mut self) -> Self {
        self.machine.can_have_guests = true;
        self.memory_mib(2048)
    }

    /// Boots once more if the script times out, unless the kernel has complained or hangs too.
    ///
    /// It is for guests under emulated SVM, where an interrupt that comes twice can still deadlock
    /// one, though rarely. `kvm.rs` says why.
    pub fn second_try(mut self) -> Self {
        self.machine.has_second_try = true;
        self
    }

    /// The host time that the boot and the script may take together.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.machine.timeout = timeout;
        self
    }

    pub fn with(mut self, program: GuestProgram) -> Self {
        self.programs.push(program);
        self
    }

    /// Copies in a file of the host, with its libraries if it is a program.
    pub fn file(mut self, host: impl Into<PathBuf>, guest: impl Into<PathBuf>) -> Self {
        (self.files).push((Content::HostFile(host.into()), guest.into()));
        self
    }

    /// Creates a file, such as one that an earlier run left in `/out`.
    pub fn bytes(mut self, content: impl Into<Vec<u8>>, guest: impl Into<PathBuf>) -> Self {
        (self.files).push((Content::Bytes(content.into()), guest.into()));
        self
    }

    /// Boots and runs `script` as root. A script that fails is no error: see [`Run::checked`].
    pub fn run(&self, script: &str) -> Result<Run> {
        let EmulatedMachine { cpu, kernel, .. } = self.machine;
        self.initramfs(script)
            .and_then(|initramfs| self.machine.boot(&initramfs))
            .with_context(|| format!("in the lab, on {cpu:?} with kernel {kernel:?}"))
    }

    /// Changes with anything that could change what a script does, but for mitax and the files.
    pub fn identity(&self) -> Result<String> {
        let arch = self.machine.cpu.arch();
        let mut hasher = DefaultHasher::new();
        self.machine.hash_into(&mut hasher)?;
        include_bytes!("init.sh").hash(&mut hasher);
        // Its path holds a hash of its sources.
        workload_binary(arch)?.hash(&mut hasher);
        Ok(format!("{:x}", hasher.finish()))
    }

    fn initramfs(&self, script: &str) -> Result<Initramfs> {
        let arch = self.machine.cpu.arch();
        let base = debian::base_system(arch)?;
        let mut roots = vec![base.clone()];
        for program in &self.programs {
            roots.push(program.root(arch)?);
        }

        let qemu = (self.machine.can_have_guests)
            .then(|| kvm::qemu_root(arch))
            .transpose()?;
        roots.extend(qemu.clone());

        let mut initramfs = Initramfs::new(arch, roots);
        if let Some(qemu) = qemu {
            kvm::install(&mut initramfs, &qemu, self.machine.kernel, arch)?;
        }
        initramfs.add(include_bytes!("init.sh").into(), "/init")?;
        initramfs.add(script.into(), "/lab/script")?;
        if self.machine.icount_shift.is_some() {
            initramfs.add(Vec::new(), "/lab/settle")?;
        }
        initramfs.copy(&base.join("usr/bin/busybox"), "/bin/busybox")?;
        initramfs.copy(&workload_binary(arch)?, "/usr/bin/workload")?;
        match mitax_binary(arch) {
            Ok(binary) => initramfs.copy(&binary, "/usr/bin/mitax")?,
            // Only a script that calls mitax needs it to be built.
            Err(reason) => initramfs.add(failing_script(&reason), "/usr/bin/mitax")?,
        }
        for program in &self.programs {
            let root = program.root(arch)?;
            for (command, file) in program.commands() {
                initramfs.copy(&root.join(file), Path::new("/usr/bin").join(command))?;
            }
        }
        for (content, guest) in &self.files {
            match content {
                Content::HostFile(host) => initramfs.copy(host, guest)?,
                Content::Bytes(bytes) => initramfs.add(bytes.clone(), guest)?,
            }
        }
        Ok(initramfs)
    }
}

fn failing_script(reason: &anyhow::Error) -> Vec<u8> {
    format!("#!/bin/sh\ncat >&2 <<'END'\n{reason}\nEND\nexit 127\n").into_bytes()
}
