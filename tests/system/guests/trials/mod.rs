//! Guests that are KVM hosts, under emulated SVM and Arm's emulated EL2.

mod changes;
mod failures;
mod machines;
mod reference;

use std::time::Duration;

use mitax_harness::Guest;

/// Each boot within a guest takes over ten seconds of a core.
const TIMEOUT: Duration = Duration::from_secs(1500);

fn host() -> Guest {
    // On a slower clock, the inner guests do little but answer their timers.
    let guest = crate::shared_boot::guest().icount_shift(0);
    guest.hosting_guests().second_try().timeout(TIMEOUT)
}
