//! Guests that fail, and what guests can reach and leave.

use anyhow::Result;

use super::host;
use crate::shared_boot::{SharedBoot, assert_says};

static BOOT: SharedBoot =
    SharedBoot::new(|| host().cpus(2).run(include_str!("failures.sh"))?.checked());

#[test]
#[ignore = "ten more boots"]
fn a_guest_that_does_not_boot_or_hangs_is_named_and_ended() -> Result<()> {
    for (name, causes) in [
        ("no-kernel", ["with text", "did not boot"]),
        ("panic", ["did not boot", "Kernel panic"]),
        ("hang", ["did not finish", "--timeout"]),
    ] {
        let attempt = BOOT.attempt(name)?;
        assert_eq!((attempt.status, attempt.stdout), (1, ""), "{attempt:?}");
        assert_says(attempt.stderr, &causes);
        assert_says(attempt.stderr, &["The other way"]);
    }
    assert_eq!(BOOT.text("after-failures")?, "0\n");
    Ok(())
}

#[test]
#[ignore = "ten more boots"]
fn the_command_is_nobody_with_only_its_own_files_and_no_network_or_disk() -> Result<()> {
    let seen = r"65534\nnamed /sys/class/net/lo /sys/block/*\n";
    let said = [seen, "named: Permission denied", "exit status: 7"];
    assert_says(BOOT.attempt("confined")?.stderr, &said);
    Ok(())
}

#[test]
#[ignore = "ten more boots"]
fn guests_keep_off_excluded_cpus_and_kill_9_leaves_no_guest_and_no_file() -> Result<()> {
    assert_eq!(BOOT.text("cpus")?, "1\n");
    assert_eq!(BOOT.text("after-kill")?, "0\n");
    assert_eq!(BOOT.text("files-before")?, BOOT.text("files-after")?);
    Ok(())
}
