//! mitax as an HTTP server and client, on this machine's loopback. No probe is loaded, so it needs no guest.

mod access;
mod daemon;
mod fleet_report;
mod limits;
mod logs;
mod reload;
mod systemd;
