//! The daemon as its users meet it: through Prometheus, the dashboard and its own views.

mod agreement;
mod dashboard;
mod degraded;
mod faults;
mod prometheus;
mod promtool;
mod views;
