//! Drives mitax from outside, and reads what it serves and what it ships.

mod callers;
mod daemon;
mod dashboards;
mod on_host;
mod scrape;
mod two_services;

pub use daemon::{DAEMON_SH, Footprint, meter_binary};
pub use dashboards::{DASHBOARDS, DashboardQueries, Query};
pub use on_host::{run_on_host, run_with_services};
pub use scrape::Scrape;
pub use two_services::TwoServices;
