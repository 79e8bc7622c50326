//! Advice on real programs.

use anyhow::Result;
use mitax_harness::GuestProgram;
use serde_json::Value;

use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(|| {
    let guest = guest()
        .flags("BOOT_IMAGE=/vmlinuz")
        .with(GuestProgram::Redis)
        .timeout(std::time::Duration::from_secs(900));
    guest.run(include_str!("advise.sh"))?.checked()
});

#[test]
#[ignore = "a long boot"]
fn each_program_gets_the_advice_that_fits_it_and_no_other() -> Result<()> {
    const BATCH: &str = "Batch many small reads and writes";
    for (name, expected) in [
        ("unbuffered", &[BATCH][..]),
        ("buffered", &[]),
        ("redis-1", &[BATCH]),
        ("redis-16", &[]),
        ("lookups", &["Look up and open files less often"]),
        ("faults", &["Fault memory in as huge pages"]),
        ("clock", &["Read the clock without a syscall"]),
        ("forks", &[]),
        ("compute", &[]),
    ] {
        let advised: Value = BOOT.run()?.json(&format!("{name}.json"))?;
        let options = advised["options"].as_array().unwrap().iter();
        let given: Vec<_> = (options.filter(|it| it["kind"] == "application"))
            .map(|it| it["summary"].as_str().unwrap())
            .collect();
        assert_eq!(given, expected, "{name}");
    }
    Ok(())
}

#[test]
#[ignore = "a long boot"]
fn the_daemon_says_why_a_service_pays_and_its_history_gives_commands_for_this_host() -> Result<()> {
    assert_says(
        BOOT.text("top.txt")?,
        &["/writer", "read()", "Context switches"],
    );
    let said = [
        "reads and writes in /writer",
        "zz-mitigations.cfg && update-grub",
        "To undo that",
        "After the boot",
        "CVE-2022-29900",
    ];
    assert_says(BOOT.text("history.txt")?, &said);
    assert!(!BOOT.text("brief.txt")?.contains("update-grub"));
    // This guest has no QEMU of its own.
    assert!(!BOOT.text("history.txt")?.contains("To confirm"));
    Ok(())
}
