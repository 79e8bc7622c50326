//! Measures the running kernel with probes and calibration. All of mitax's unsafe code is here.
//!
//! Each step uses only those before it: `sources` read the kernel, `calibration` times this host, a
//! `session` runs the instruments and gathers what they saw, and the `monitor` and the `recorder`
//! each drive a session. A `trial` runs calibration in throwaway guests.

#![allow(unsafe_code)]

mod calibration;
mod error;
mod monitor;
mod recorder;
mod session;
mod settings;
mod sources;
pub mod trial;
mod user_mode_linux;

pub use calibration::{WORKER_COMMAND, run_worker};
pub use error::Error;
pub use monitor::{Monitor, MonitorRequest, SETTLING_SECONDS};
pub use recorder::{Cgroup, OptIn, RecordOptions, Recorder, RunningProcess, Scope};
pub use session::calibrate;
pub use settings::Settings;
#[doc(hidden)]
pub use sources::probes::cycle_windows;
pub use sources::probes::{HOLDER_COMMAND, run_holder, try_probes};
pub use sources::process::use_builtin_name_lookup;
#[doc(hidden)]
pub use sources::symbols::{Symbols, Thunks};
#[doc(hidden)]
pub use user_mode_linux::UserModeSampler;
