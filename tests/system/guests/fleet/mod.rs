//! The rules, Alertmanager's grouping and the dashboards, and an update from end to end.

mod dashboards;
mod grouping;
mod rules;
mod servers;
mod update;
