//! The distribution's QEMU, and the machine that it is asked for.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use mitax_host::GuestOptions;

use super::files::{find_program, inherited_path};
use super::initramfs::Initramfs;
use super::protocol::INIT;
use super::{Error, Image};

struct Board {
    program: &'static str,
    packages: &'static str,
    options: &'static [&'static str],
    console: &'static str,
}

const BOARD: Board = if cfg!(target_arch = "aarch64") {
    Board {
        program: "qemu-system-aarch64",
        packages: "qemu-system-arm, or qemu-kvm-core on RHEL",
        options: &["-machine", "virt,gic-version=max", "-cpu", "host"],
        console: "ttyAMA0",
    }
} else {
    Board {
        program: "qemu-system-x86_64",
        packages: "qemu-system-x86, or qemu-kvm-core on RHEL",
        // Otherwise QEMU hides the features that another host might lack.
        options: &["-cpu", "host,migratable=off"],
        console: "ttyS0",
    }
};
const ON_RHEL: &str = "/usr/libexec/qemu-kvm";

pub struct Qemu {
    pub program: PathBuf,
}

impl Qemu {
    /// Fails unless it could use KVM.
    pub fn find() -> Result<Self, Error> {
        match File::options().read(true).write(true).open("/dev/kvm") {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Error::NoKvm),
            opened => opened.map_err(Error::KvmRefused)?,
        };
        let mut found = [BOARD.program, ON_RHEL]
            .into_iter()
            .filter_map(|it| find_program(Path::new(it)));
        Ok(Self {
            program: found.next().ok_or(Error::NoQemu(BOARD.packages))?,
        })
    }

    /// The machine's only device is its console. With one accelerator named, QEMU never emulates.
    pub(super) fn command(
        &self,
        image: &Image,
        initramfs: &Initramfs,
        options: &GuestOptions,
        memory_mib: u32,
    ) -> Command {
        let own_options = format!("console={} quiet panic=-1 rdinit={INIT}", BOARD.console);
        let mut command = Command::new(&self.program);
        command
            .args(["-accel", "kvm", "-smp", "1", "-m", &memory_mib.to_string()])
            .args(BOARD.options)
            .args(["-no-user-config", "-nodefaults", "-no-reboot"])
            .args(["-nic", "none", "-display", "none", "-serial", "stdio"])
            .args(["-kernel", &inherited_path(&image.file)])
            .args(["-initrd", &inherited_path(&initramfs.file)])
            .args(["-append", &format!("{options} {own_options}")]);
        command
    }
}
