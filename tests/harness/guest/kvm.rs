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
    let firmware = X86_FIRMWARE.into_iter().filter(|_| arch == Arch::Amd64);
    for file in firmware.chain([program.as_str()]) {
        initramfs.copy(&qemu_root.join(file), file)?;
    }
    let (image, modules) = kernel.with_kvm(arch)?;
    initramfs.copy(&image, "/boot/vmlinuz")?;
    for (index, module) in modules.iter().enumerate() {
        initramfs.copy(module, format!("/lab/modules/{index}.ko"))?;
    }
    Ok(())
}
