//! Discounts the cache misses of cold kernel code from the time that is sampled on mispredictions.
//!
//! A sample at a thunk's target may be waiting for the caches, as it would with no thunk. A sample
//! cannot show that, so the discount depends on how long the work stays out of the kernel.

use crate::assumptions::{
    CALLS_AFTER_A_SLEEP, COLD_CALLS, COLD_MISPREDICTION, COOLING_SLEEP, COOLING_USER_TIME, Factor,
};
use crate::mechanism::{Event, Events};
use crate::stats::Seconds;

/// Returns the share of the time sampled on mispredictions that warm code would also have taken.
pub fn discount(events: &Events, wall_seconds: Seconds) -> Factor {
    let count = |event: Event| event.value_in(events);
    let asleep = (wall_seconds.0 - count(Event::CpuSecond)).max(0.0);
    let long_sleeps = count(Event::ContextSwitch).min(asleep / COOLING_SLEEP.0);
    let cold = count(Event::UserSecond) / COOLING_USER_TIME.0 + long_sleeps * CALLS_AFTER_A_SLEEP;
    let calls = count(Event::Syscall) + count(Event::PageFault);
    // Work that makes no calls, such as a kernel thread's, may be either.
    let cold_share = if calls > 0.0 {
        (COLD_CALLS * (cold / calls).min(1.0)).at_most(1.0)
    } else {
        Factor::new(0.0, 0.5, 1.0)
    };
    Factor::exact(1.0) - cold_share * (Factor::exact(1.0) - COLD_MISPREDICTION)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Estimate;

    /// Returns the discount for one second of a service that makes four calls in each 20 us
    /// request.
    fn discount_at(requests: f64, user_seconds_each: f64) -> Factor {
        let events = [
            (Event::Syscall, 4.0),
            (Event::ContextSwitch, 1.0),
            (Event::UserSecond, user_seconds_each),
            (Event::CpuSecond, user_seconds_each + 20e-6),
        ];
        let events = events.map(|(event, each)| (event, Estimate::exact(each * requests)));
        discount(&events.into(), Seconds(1.0))
    }

    #[test]
    fn a_busy_service_is_warm_unless_much_user_code_runs_between_its_calls() {
        assert!(discount_at(40_000.0, 2e-6).lower > 0.95);
        assert!((discount_at(500.0, 1e-3).value - COLD_MISPREDICTION.value).abs() < 1e-9);
    }

    #[test]
    fn a_service_that_seldom_wakes_is_cold_but_may_be_nearly_warm() {
        let discount = discount_at(10.0, 2e-6);
        assert!((discount.value - COLD_MISPREDICTION.value).abs() < 1e-9);
        assert!(discount.upper > 0.9);
    }
}
