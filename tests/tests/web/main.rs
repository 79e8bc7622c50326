//! The daemon's HTTP server, on this machine's loopback. Its probes are off, so it needs no guest.

mod access;
mod daemon;
mod limits;
mod reload;
mod systemd;
