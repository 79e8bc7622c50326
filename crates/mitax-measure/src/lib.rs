//! Probes, their duty cycle, and calibration. All of the unsafe code is here.

#![allow(unsafe_code)]

mod busy_time;
mod calibration;
mod error;
mod free_counters;
mod instruments;
mod monitor;
mod observer;
mod probes;
mod recorder;
mod settings;
mod symbols;
mod system;

pub use calibration::{WORKER_COMMAND, run_worker};
pub use error::Error;
pub use instruments::calibrate;
pub use monitor::Monitor;
#[doc(hidden)]
pub use probes::cycle_windows;
pub use probes::try_probes;
pub use recorder::{Cgroup, Recorder, Scope};
pub use settings::Settings;
#[doc(hidden)]
pub use symbols::{Symbols, Thunks};
pub use system::use_builtin_name_lookup;
