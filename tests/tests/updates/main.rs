//! The history and its verdicts, across real reboots.

mod boot;
mod caught;
mod faults;
mod noise;
mod quiet;
