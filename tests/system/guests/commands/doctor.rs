//! `mitax doctor` on a sound host, and on hosts that withhold something.

use anyhow::Result;

use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(|| guest().run(include_str!("doctor.sh"))?.checked());

/// Returns what it printed.
fn assert_finds(name: &str, problems: &[&str]) -> Result<&'static str> {
    let doctor = BOOT.attempt(name)?;
    let failed =
        (doctor.stdout.lines()).filter_map(|line| line.strip_prefix("FIX  ")?.split("  ").next());
    assert_eq!(failed.collect::<Vec<_>>(), problems, "{}", doctor.stdout);
    assert_eq!(
        (doctor.status, doctor.stderr),
        (u8::from(!problems.is_empty()), "")
    );
    Ok(doctor.stdout)
}

#[test]
fn root_on_a_stock_kernel_has_nothing_to_fix() -> Result<()> {
    assert_says(assert_finds("doctor", &[])?, &["loads and attaches"]);
    Ok(())
}

#[test]
fn a_user_without_privileges_is_told_of_every_one_at_once() -> Result<()> {
    let problems = ["Capabilities", "Perf events", "Symbols", "Probes"];
    let fixes = ["CAP_BPF and CAP_PERFMON", "paranoid", "CAP_SYSLOG"];
    assert_says(assert_finds("doctor-unprivileged", &problems)?, &fixes);
    Ok(())
}

#[test]
fn each_thing_that_the_kernel_withholds_has_its_fix() -> Result<()> {
    let problems = ["BTF", "Lockdown", "Symbols", "Cgroups"];
    let fixes = [
        "DEBUG_INFO_BTF",
        "lockdown=integrity",
        "kptr_restrict",
        "unified_cgroup",
    ];
    assert_says(assert_finds("doctor-hindered", &problems)?, &fixes);
    Ok(())
}

#[test]
fn the_path_flags_lead_the_doctor_and_the_daemon_to_another_mount() -> Result<()> {
    assert_says(assert_finds("doctor-moved", &[])?, &["6.12.0-moved"]);
    let scrape = BOOT.run()?.scrape("moved")?;
    let host = scrape.having("kernel", "6.12.0-moved");
    host.having("smt", "forceoff").positive("mitax_info")?;
    Ok(())
}

#[test]
fn a_path_that_is_not_there_is_named() -> Result<()> {
    for name in ["doctor-missing", "run-missing"] {
        let attempt = BOOT.attempt(name)?;
        assert_eq!(attempt.status, 1, "{attempt:?}");
        assert_says(&[attempt.stdout, attempt.stderr].concat(), &["/missing/"]);
    }
    Ok(())
}
