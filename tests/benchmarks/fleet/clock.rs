//! The time, as Prometheus counts it.

use std::time::{SystemTime, UNIX_EPOCH};

/// In Unix seconds.
pub fn now() -> f64 {
    (SystemTime::now().duration_since(UNIX_EPOCH)).map_or(0.0, |time| time.as_secs_f64())
}
