//! The history and its verdicts, across real reboots.

mod boot;
mod costly;
mod faults;
mod free;
