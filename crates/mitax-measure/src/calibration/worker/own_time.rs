//! Keeps a clock that stops while another task has the CPU, as the sampler's does.

use std::mem::replace;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};

/// However busy the host, a stretch of work ends after this many times its length.
const MAX_STRETCH: f64 = 20.0;

pub struct OwnTime {
    pub seconds: f64,
    started: Instant,
    pub lap_start: Instant,
    preemptions: Option<i64>,
}

impl OwnTime {
    pub fn start() -> Self {
        let (preemptions, now) = (preemptions(), Instant::now());
        Self {
            seconds: 0.0,
            started: now,
            lap_start: now,
            preemptions,
        }
    }

    /// Returns the time since the last lap, unless it was preempted. Checking takes a syscall, so a
    /// lap of up to `trusted_seconds` is assumed not to have been.
    pub fn lap(&mut self, trusted_seconds: f64) -> Option<f64> {
        let now = Instant::now();
        let seconds = (now - replace(&mut self.lap_start, now)).as_secs_f64();
        if seconds > trusted_seconds {
            let before = replace(&mut self.preemptions, preemptions());
            self.lap_start = Instant::now();
            if before != self.preemptions {
                return None;
            }
        }
        self.seconds += seconds;
        Some(seconds)
    }

    pub fn has_run(&self, seconds: f64) -> bool {
        self.seconds > seconds
            || (self.lap_start - self.started).as_secs_f64() > seconds * MAX_STRETCH
    }
}

fn preemptions() -> Option<i64> {
    let usage = getrusage(UsageWho::RUSAGE_THREAD);
    usage.map(|usage| usage.involuntary_context_switches()).ok()
}
