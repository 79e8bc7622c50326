//! The live host.

use mitax_model::host::Host;

use crate::roots::read_text;
use crate::{Error, Roots};

pub fn read_host(roots: &Roots) -> Result<Host, Error> {
    Ok(Host {
        kernel: read_text(&roots.procfs.join("sys/kernel/osrelease"))?,
        kernel_build: read_text(&roots.procfs.join("sys/kernel/version"))?,
        ..Host::default()
    })
}
