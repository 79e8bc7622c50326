//! SIGHUP, and a port that is taken.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use mitax_harness::{Arch, mitax_binary};

use crate::daemon::{CONFIG, Daemon, USERS};

fn reload(daemon: &Daemon, config: &str, web_config: &str) -> Result<()> {
    fs::write(daemon.path("mitax.toml"), config)?;
    fs::write(daemon.path("web.yml"), web_config)?;
    let signal = format!("kill -HUP {}", daemon.process.0.id());
    ensure!(Command::new("sh").args(["-c", &signal]).status()?.success());
    Ok(())
}

#[test]
fn new_passwords_and_a_new_log_level_apply_without_measuring_anew() -> Result<()> {
    let daemon = Daemon::start("")?;
    reload(&daemon, &format!("{CONFIG}log_level = 'debug'"), USERS)?;
    daemon.await_log("reloaded", 1)?;
    assert_eq!(daemon.status("http", "")?, Some(401));
    assert_eq!(daemon.status("http", "-u prometheus:secret")?, Some(200));
    assert_eq!(daemon.status("https", "")?, None);
    daemon.await_log("DEBUG a connection failed", 1)?;
    assert_eq!(daemon.log()?.matches("INFO measuring").count(), 1);
    Ok(())
}

#[test]
fn a_new_setting_starts_measuring_anew_and_the_port_stays_open() -> Result<()> {
    let daemon = Daemon::start("")?;
    reload(&daemon, &format!("{CONFIG}budget_percent = 2"), "")?;
    daemon.await_log("INFO measuring", 2)?;
    assert_eq!(daemon.status("http", "")?, Some(200));
    Ok(())
}

#[test]
fn a_bad_config_leaves_all_of_the_old_one_in_force() -> Result<()> {
    let daemon = Daemon::start(USERS)?;
    let bad = [
        ("budget_percent = 'all'", "", "line 6: budget_percent"),
        ("reference = 'gone.json'", "", "gone.json"),
        ("interval_seconds = 9", "", "interval_seconds"),
        ("max_cgroups = 1", "basic_auth_user: {}", "basic_auth_user"),
    ];
    for (count, (line, web_config, reason)) in (1..).zip(bad) {
        reload(&daemon, &format!("{CONFIG}{line}"), web_config)?;
        let complaint = daemon.await_log("keeping the old config", count)?;
        assert!(complaint.contains(reason), "{complaint}");
        assert_eq!(daemon.status("http", "")?, Some(401));
    }
    assert_eq!(daemon.status("http", "-u prometheus:secret")?, Some(200));
    assert_eq!(daemon.log()?.matches("INFO measuring").count(), 1);
    Ok(())
}

#[test]
fn a_port_in_use_stops_the_second_daemon_before_it_measures() -> Result<()> {
    let first = Daemon::start("")?;
    let second = Command::new(mitax_binary(Arch::HOST)?)
        .args(["run", "--web.listen-address", &first.address, "--config"])
        .arg(first.path("mitax.toml"))
        .output()?;
    let complaint = String::from_utf8(second.stderr)?;
    assert_eq!(second.status.code(), Some(1));
    let expected = format!("mitax: cannot listen on {}", first.address);
    assert!(complaint.starts_with(&expected), "{complaint}");
    assert_eq!(first.status("http", "")?, Some(200));
    Ok(())
}
