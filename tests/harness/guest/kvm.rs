//! What makes a guest a KVM host.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::initramfs::Initramfs;
use crate::debian::{self, Kernel};
use crate::host::Arch;

const X86_FIRMWARE: [&str; 3] = [
    "usr/share/seabios/bios-256k.bin",
    "usr/share/qemu/linuxboot_dma.bin",
    "usr/share/qemu/kvmvapic.bin",
];

/// Starts QEMU so that its guests acknowledge each interrupt with an exit.
///
/// Under emulated SVM with a count of instructions, the emulator delivers an injected interrupt
/// again if one of its own timers ends before the next exit. With a paravirtual acknowledgement,
/// that exit comes only after the handler, which then deadlocks on its own locks.
const X86_LAUNCHER: &str = "#!/bin/sh
exec /usr/libexec/qemu-system-x86_64 -global host-x86_64-cpu.kvm-pv-eoi=off \"$@\"
";

pub(super) fn qemu_root(arch: Arch) -> Result<PathBuf> {
    let package = match arch {
        Arch::Amd64 => "qemu-system-x86",
        Arch::Arm64 => "qemu-system-arm",
    };
    debian::unpacked(&[package], arch)
}

/// `init.sh` loads the modules, and gives the image its name.
pub(super) fn install(
    initramfs: &mut Initramfs,
    qemu_root: &Path,
    kernel: Kernel,
    arch: Arch,
) -> Result<()> {
    let program = format!("usr/bin/{}", arch.emulator());
    let qemu = qemu_root.join(&program);
    match arch {
        Arch::Arm64 => initramfs.copy(&qemu, &program)?,
        Arch::Amd64 => {
            initramfs.copy(&qemu, Path::new("usr/libexec").join(arch.emulator()))?;
            initramfs.add(X86_LAUNCHER.into(), &program)?;
            for file in X86_FIRMWARE {
                initramfs.copy(&qemu_root.join(file), file)?;
            }
        }
    }
    let (image, modules) = kernel.with_kvm(arch)?;
    initramfs.copy(&image, "/boot/vmlinuz")?;
    for (index, module) in modules.iter().enumerate() {
        initramfs.copy(module, format!("/lab/modules/{index}.ko"))?;
    }
    Ok(())
}
