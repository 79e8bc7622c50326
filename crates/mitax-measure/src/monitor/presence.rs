//! Tells a daemon that it is not the only one on this host.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use tracing::warn;

/// Holds a name that the kernel frees however the process ends. Anyone can take that name first,
/// so finding it taken is no reason to stop.
pub fn announce() -> Option<UnixDatagram> {
    let name = SocketAddr::from_abstract_name("mitax");
    match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
        Ok(socket) => socket.shutdown(Shutdown::Read).ok().map(|()| socket),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            warn!(
                "another mitax is measuring this host: the overhead doubles, and each counts the \
                 other's as load"
            );
            None
        }
        Err(_) => None,
    }
}
