//! Readiness and the watchdog, against a socket that stands in for systemd's.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use mitax_harness::{Arch, mitax_binary};

use crate::daemon::{CONFIG, Process};

#[test]
fn it_reports_ready_and_then_feeds_a_watchdog_that_allows_for_the_interval() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let path = |name| directory.path().join(name);
    fs::write(path("mitax.toml"), format!("{CONFIG}interval_seconds = 1"))?;
    fs::write(path("web.yml"), "")?;
    let systemd = UnixDatagram::bind(path("notify"))?;
    systemd.set_read_timeout(Some(Duration::from_secs(120)))?;
    let script = "WATCHDOG_PID=$$ exec \"$0\" run --config mitax.toml --state-dir state";
    let mut daemon = Command::new("sh");
    (daemon.args(["-c", script]).arg(mitax_binary(Arch::HOST)?))
        .current_dir(&directory)
        .env("NOTIFY_SOCKET", path("notify"))
        .env("WATCHDOG_USEC", "90000000")
        .stderr(Stdio::null());
    let _daemon = Process(daemon.spawn()?);

    for expected in [
        "WATCHDOG_USEC=91000000\nREADY=1",
        "WATCHDOG=1",
        "WATCHDOG=1",
    ] {
        let mut message = [0; 256];
        let length = systemd.recv(&mut message)?;
        assert_eq!(str::from_utf8(&message[..length])?.trim_end(), expected);
    }
    Ok(())
}
