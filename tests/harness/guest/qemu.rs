//! Starts QEMU, always in software emulation, and waits for the guest to finish.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use super::cpu::Cpu;
use super::initramfs::Initramfs;
use super::plugin::{self, Plugin};
use super::run::Run;
use super::slot;
use crate::debian::Kernel;
use crate::host::{Arch, INSTALL_HINT};

/// How long a guest that has timed out gets to send what it has.
const GRACE: Duration = Duration::from_secs(10);

/// Skips the self-tests of the kernel's cryptography, the dearest part of an emulated boot.
const QUICK_BOOT: &str = "quiet cryptomgr.notests initcall_blacklist=jent_mod_init";

#[derive(Clone, Debug)]
pub(crate) struct EmulatedMachine {
    pub cpu: Cpu,
    pub kernel: Kernel,
    pub flags: Vec<String>,
    pub cpus: u32,
    pub possible_cpus: u32,
    pub memory_mib: u32,
    pub icount_shift: Option<u8>,
    pub plugin: Option<Plugin>,
    pub can_have_guests: bool,
    pub timeout: Duration,
    pub has_second_try: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the guest timed out after {timeout:?}\n{said}")]
struct TimedOut {
    timeout: Duration,
    said: String,
    /// It still answered, and had logged no complaint.
    is_kernel_sound: bool,
}

impl EmulatedMachine {
    pub(crate) fn new(cpu: Cpu, kernel: Kernel) -> Self {
        Self {
            cpu,
            kernel,
            flags: Vec::new(),
            cpus: 1,
            possible_cpus: 1,
            memory_mib: 1024,
            icount_shift: None,
            plugin: None,
            can_have_guests: false,
            timeout: Duration::from_secs(300),
            has_second_try: false,
        }
    }

    pub(crate) fn boot(&self, initramfs: &Initramfs) -> Result<Run> {
        let first = self.boot_once(initramfs);
        match first
            .as_ref()
            .err()
            .and_then(|it| it.downcast_ref::<TimedOut>())
        {
            Some(stall) if self.has_second_try && stall.is_kernel_sound => {
                // A test that passes would hide what `eprintln!` says.
                writeln!(io::stderr(), "booting again, since {stall}")?;
                self.boot_once(initramfs).context("on the second try")
            }
            _ => first,
        }
    }

    fn boot_once(&self, initramfs: &Initramfs) -> Result<Run> {
        let scratch = tempfile::tempdir()?;
        let path = |name| scratch.path().join(name);
        initramfs.write(&path("initramfs"))?;
        let mut command = self.command(scratch.path())?;
        let console = File::create(path("console"))?;
        command.stdin(Stdio::piped());
        command.stderr(console.try_clone()?).stdout(console);

        let _slot = slot::acquire()?;
        let qemu = command.spawn().with_context(|| {
            let program = command.get_program().display();
            format!("cannot start {program}; {INSTALL_HINT}")
        })?;
        let in_time = wait(qemu, self.timeout)?;

        let console = read_console(&path("console"))?;
        let run = Run::from_archive(&path("results"));
        if !in_time {
            let is_kernel_sound = run.as_ref().is_ok_and(|it| it.check_kernel().is_ok());
            let progress = run.map(|run| run.transcript()).unwrap_or_default();
            bail!(TimedOut {
                timeout: self.timeout,
                said: format!("{progress}--- console\n{console}"),
                is_kernel_sound,
            });
        }
        let mut run = run.with_context(|| {
            format!("the guest stopped without results\n--- console\n{console}")
        })?;
        if self.plugin.is_some() {
            run.counts = plugin::read_counts(scratch.path())?;
        }
        Ok(run)
    }

    pub(crate) fn hash_into(&self, hasher: &mut impl Hasher) -> Result<()> {
        format!("{:?}", self.command(Path::new("."))?).hash(hasher);
        // A kernel that was fetched again may be a later release at the same path.
        let image = self.kernel.image(self.cpu.arch())?;
        fs::metadata(image)?.modified()?.hash(hasher);
        Ok(())
    }

    /// QEMU runs in `scratch`, so that no path needs escaping in its options.
    fn command(&self, scratch: &Path) -> Result<Command> {
        let arch = self.cpu.arch();
        let (board, results_port) = match arch {
            // The default firmware is slower, and takes minutes to start 64 CPUs.
            Arch::Amd64 => ("pc,firmware=qboot.rom", "isa-serial,index=1"),
            Arch::Arm64 => ("virt,gic-version=3", "pci-serial"),
        };
        let (mut board, mut model) = (board.to_owned(), self.cpu.qemu_model().to_owned());
        match arch {
            Arch::Amd64 if self.can_have_guests => model += ",+svm,+npt,-nrip-save",
            Arch::Arm64 if self.can_have_guests => board += ",virtualization=on",
            _ => {}
        }
        let possible_cpus = self.possible_cpus.max(self.cpus);
        let mut command = Command::new(arch.emulator());
        command
            .current_dir(scratch)
            // With a thread for each CPU, QEMU can run stale code while the kernel patches
            // its text, as each attach of a probe does, and the guest dies of an int3.
            .args(["-accel", "tcg,thread=single"])
            .args(["-M", &board, "-cpu", &model])
            .args([
                "-smp",
                &possible_cpus.to_string(),
                "-m",
                &self.memory_mib.to_string(),
            ])
            .args(["-nodefaults", "-nic", "none", "-display", "none"])
            .args(["-no-reboot", "-serial", "stdio"])
            .args(["-chardev", "file,id=results,path=results"])
            .args(["-device", &format!("{results_port},chardev=results")])
            .args(["-initrd", "initramfs", "-append", &self.command_line()])
            .arg("-kernel")
            .arg(if self.can_have_guests {
                self.kernel.with_kvm(arch)?.0
            } else {
                self.kernel.image(arch)?
            });
        if let Some(shift) = self.icount_shift {
            command.args(["-icount", &format!("shift={shift},sleep=off")]);
        }
        if let Some(plugin) = self.plugin {
            ensure!(
                plugin.verw_delay_ns == 0 || self.icount_shift.is_none(),
                "a guest that counts instructions cannot see a delay to VERW: choose one of them"
            );
            command.args(["-plugin", &plugin.option(arch)?]);
        }
        Ok(command)
    }

    fn command_line(&self) -> String {
        let board = match self.cpu.arch() {
            // The timer check fails at random on a busy host.
            Arch::Amd64 => "console=ttyS0 no_timer_check",
            Arch::Arm64 => "console=ttyAMA0",
        };
        let (online, flags) = (self.cpus, self.flags.join(" "));
        format!("{board} maxcpus={online} panic=-1 {QUICK_BOOT} {flags}")
    }
}

/// Leaves out QEMU's warnings about the CPU features that are forced on purpose.
fn read_console(path: &Path) -> Result<String> {
    let bytes = fs::read(path)?;
    Ok(String::from_utf8_lossy(&bytes)
        .split_inclusive('\n')
        .filter(|line| !line.contains("TCG doesn't support requested feature"))
        .collect())
}

/// Returns whether QEMU ended in time. Either way it has ended.
fn wait(mut qemu: Child, timeout: Duration) -> Result<bool> {
    // Waiting would close it.
    let mut console = qemu.stdin.take().context("QEMU has no input")?;
    if qemu.wait_timeout(timeout)?.is_some() {
        return Ok(true);
    }
    if console.write_all(b"\n").is_err() || qemu.wait_timeout(GRACE)?.is_none() {
        qemu.kill()?;
        qemu.wait()?;
    }
    Ok(false)
}
