//! The binary as its users meet it: the daemon through Prometheus and the dashboard, and the
//! commands through a shell. Each `NAME.sh` runs in one guest, and `NAME.rs` checks what it left.

mod commands;
mod dashboard;
mod degraded;
mod doctor;
mod faults;
mod prometheus;
mod scrape;
mod session;
