//! Defines the flags that say where the host's kernel files are, as other exporters name them.

use std::path::PathBuf;

use mitax_host::Roots;

#[derive(clap::Args)]
pub struct Paths {
    /// Where the host's procfs is mounted.
    #[arg(long = "path.procfs", value_name = "DIR", default_value_os_t = Roots::default().procfs)]
    procfs: PathBuf,
    /// Where the host's sysfs is mounted, with its cgroups.
    #[arg(long = "path.sysfs", value_name = "DIR", default_value_os_t = Roots::default().sysfs)]
    sysfs: PathBuf,
    /// Where the host's root is mounted, as far as it has the names of pods and containers.
    #[arg(long = "path.rootfs", value_name = "DIR", default_value_os_t = Roots::default().rootfs)]
    rootfs: PathBuf,
}

impl Paths {
    pub fn roots(&self) -> Roots {
        Roots {
            procfs: self.procfs.clone(),
            sysfs: self.sysfs.clone(),
            rootfs: self.rootfs.clone(),
        }
    }
}
