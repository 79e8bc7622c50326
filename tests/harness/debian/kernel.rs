//! Debian's cloud kernels: small, quick to boot, and built with BTF.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use walkdir::WalkDir;

use super::apt::Apt;
use crate::host::{Arch, cache};

/// A kernel has some of these built in, and arm64 all.
const KVM_MODULES: [&str; 4] = ["irqbypass.ko", "ccp.ko", "kvm.ko", "kvm-amd.ko"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kernel {
    #[value(name = "5.10")]
    V5_10,
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
    /// Or a later one, once Debian's backports move on
    #[value(name = "7.3")]
    V7_3,
}

impl Kernel {
    fn suite(self) -> &'static str {
        match self {
            Self::V5_10 => "bullseye",
            Self::V6_1 => "bookworm",
            Self::V6_12 => "trixie",
            Self::V7_3 => "trixie-backports",
        }
    }

    /// The bootable image, downloaded on first use.
    pub fn image(self, arch: Arch) -> Result<PathBuf> {
        let name = format!("kernel-{}-{}", self.suite(), arch.debian_name());
        let entry = cache::entry(&name, |entry| {
            let apt = Apt::open(self.suite(), arch)?;
            let root = tempfile::tempdir_in(entry)?;
            apt.unpack(&image_package(&apt, arch)?, root.path())?;
            fs::copy(find_image(root.path())?, entry.join("vmlinuz"))?;
            Ok(())
        })?;
        Ok(entry.join("vmlinuz"))
    }

    /// KVM's modules, in the order in which they load, and the image that they belong to.
    pub(crate) fn with_kvm(self, arch: Arch) -> Result<(PathBuf, Vec<PathBuf>)> {
        let name = format!("kernel-with-kvm-{}-{}", self.suite(), arch.debian_name());
        let entry = cache::entry(&name, |entry| {
            let apt = Apt::open(self.suite(), arch)?;
            let root = tempfile::tempdir_in(entry)?;
            apt.unpack(&image_package(&apt, arch)?, root.path())?;
            fs::copy(find_image(root.path())?, entry.join("vmlinuz"))?;
            for file in WalkDir::new(&root) {
                let file = file?;
                let name = file.file_name().to_string_lossy();
                if let Some(module) = KVM_MODULES.iter().find(|it| name.starts_with(*it)) {
                    fs::copy(file.path(), entry.join(module))?;
                }
            }
            Ok(())
        })?;
        let modules = KVM_MODULES.iter().map(|it| entry.join(it));
        Ok((
            entry.join("vmlinuz"),
            modules.filter(|it| it.exists()).collect(),
        ))
    }
}

/// Follows the metapackage, since point releases replace the versioned packages.
fn image_package(apt: &Apt, arch: Arch) -> Result<String> {
    let dependency = |package: &str, prefix: &str| -> Result<Option<String>> {
        let names = apt.dependencies(package)?;
        Ok(names.into_iter().find(|name| name.starts_with(prefix)))
    };
    let metapackage = format!("linux-image-cloud-{}", arch.debian_name());
    let image = dependency(&metapackage, "linux-image-")?
        .with_context(|| format!("{metapackage} depends on no kernel image"))?;
    // Newer releases keep the image apart from its modules.
    Ok(dependency(&image, "linux-binary-")?.unwrap_or(image))
}

fn find_image(root: &Path) -> Result<PathBuf> {
    let children = |directory: &str| {
        let entries = fs::read_dir(root.join(directory)).into_iter().flatten();
        entries.flatten().map(|entry| entry.path())
    };
    let is_image = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with("vmlinuz") && path.is_file()
    };
    children("usr/lib/modules")
        .map(|release| release.join("vmlinuz"))
        .chain(children("boot"))
        .find(is_image)
        .context("the kernel package has no vmlinuz in /boot or /usr/lib/modules")
}
