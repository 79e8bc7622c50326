//! Reads the monotonic clock, and the clocks of mitax's own CPU time.

use std::time::Duration;

use mitax_model::stats::Seconds;
use nix::time::ClockId;

fn clock(id: ClockId) -> Seconds {
    Duration::from(id.now().expect("Linux has this clock")).into()
}

/// Reads the clock that the probes read too.
pub fn monotonic_seconds() -> Seconds {
    clock(ClockId::CLOCK_MONOTONIC)
}

pub fn thread_cpu_seconds() -> Seconds {
    clock(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

pub fn process_cpu_seconds() -> Seconds {
    clock(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

pub fn seconds(nanoseconds: u64) -> Seconds {
    Seconds(nanoseconds as f64 / 1e9)
}

/// Converts seconds to a duration. A negative number becomes zero.
pub fn duration(seconds: Seconds) -> Duration {
    Duration::from_secs_f64(seconds.0.max(0.0))
}

pub fn nanoseconds(seconds: Seconds) -> u64 {
    u64::try_from(duration(seconds).as_nanos()).unwrap_or(u64::MAX)
}
