//! Guests that are KVM hosts, under emulated SVM and Arm's emulated EL2.

mod changes;
mod failures;
mod machines;
mod reference;

use std::time::Duration;

use mitax_lab::Guest;

/// Each boot within a guest takes over ten seconds of a core.
const TIMEOUT: Duration = Duration::from_secs(1500);

fn host() -> Guest {
    (crate::shared_boot::guest().hosting_guests()).timeout(TIMEOUT)
}
