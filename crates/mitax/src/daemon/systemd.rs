//! Notifies systemd of readiness and feeds its watchdog. Outside a service these do nothing.

use std::time::Duration;

use sd_notify::NotifyState;
use tracing::warn;

/// Reports readiness, and extends the watchdog's timeout by the interval at which it is fed.
pub fn ready(interval: Duration) {
    let timeout = sd_notify::watchdog_enabled()
        .map(|limit| u32::try_from((limit + interval).as_micros()).unwrap_or(u32::MAX));
    let states = timeout.map(NotifyState::WatchdogUsec).into_iter();
    notify(&states.chain([NotifyState::Ready]).collect::<Vec<_>>());
}

pub fn feed_watchdog() {
    notify(&[NotifyState::Watchdog]);
}

/// Sets the line that `systemctl status` shows.
pub fn show(status: &str) {
    notify(&[NotifyState::Status(&mitax_host::printable(status))]);
}

fn notify(states: &[NotifyState]) {
    if let Err(cause) = sd_notify::notify(states) {
        warn!(%cause, "cannot notify systemd");
    }
}
