//! Probes, their duty cycle, and calibration. All of the unsafe code is here.

mod settings;

pub use settings::Settings;
