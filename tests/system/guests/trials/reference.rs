//! A reference with no reboot, and the hosts that cannot have one.

use std::time::Duration;

use anyhow::{Context, Result};
use mitax_harness::{Cpu, Guest, Kernel};
use mitax_model::analysis::trial::Trial;
use mitax_model::pricing::Profile;
use mitax_model::stored::{ProfileFile, RecordingFile};
use mitax_model::tax::Recording;

use super::host;
use crate::shared_boot::{SharedBoot, assert_says};

/// About five times what it takes, so that CI has time for a second try.
const TIMEOUT: Duration = Duration::from_secs(400);

static BOOT: SharedBoot = SharedBoot::new(|| {
    let guest = host().timeout(TIMEOUT);
    guest.run(include_str!("reference.sh"))?.checked()
});

#[test]
fn a_trials_reference_gives_the_tax_that_its_guests_measure() -> Result<()> {
    for name in ["trial", "record"] {
        let attempt = BOOT.attempt(name)?;
        assert_eq!(attempt.status, 0, "{attempt:?}");
    }
    let trial: Trial = BOOT.run()?.json("trial.stdout")?;
    let saving = -trial.change.value;
    assert!(!trial.turned_off.is_empty() && saving > 0.01, "{trial:?}");
    // With `notsupported`, Linux would drop Safe RET.
    assert_eq!(trial.base.smt.as_deref(), Some("off"));

    let recording = Recording::from(BOOT.run()?.json::<RecordingFile>("recording.json")?);
    assert_says(&recording.profile.notes.concat(), &["from a trial"]);
    let tax = recording.runs[0].bill.share().context("no tax")?;
    println!("a tax of {tax:?}, and a saving of {saving}");
    assert!((tax.value / saving - 1.0).abs() < 0.25);
    Ok(())
}

#[test]
fn whatever_a_host_lacks_is_named_with_the_other_way_to_a_reference() -> Result<()> {
    for (name, cause) in [
        ("no-access", "the group kvm"),
        ("no-image", "--base"),
        ("no-qemu", "qemu-system-x86"),
        ("no-kvm", "there is no /dev/kvm"),
    ] {
        let attempt = BOOT.attempt(name)?;
        assert_eq!((attempt.status, attempt.stdout), (1, ""), "{attempt:?}");
        assert_says(attempt.stderr, &[cause, "mitax calibrate --output"]);
    }
    Ok(())
}

#[test]
fn the_doctor_says_whether_a_trial_can_run_and_a_host_without_one_is_still_sound() -> Result<()> {
    for (name, finding) in [("doctor", "qemu-system"), ("doctor-without", "no /dev/kvm")] {
        let doctor = BOOT.attempt(name)?;
        assert_eq!(doctor.status, 0, "{doctor:?}");
        assert_says(doctor.stdout, &[finding]);
    }
    Ok(())
}

#[test]
#[ignore = "three more boots"]
fn a_trial_on_arm64_turns_kpti_off_too() -> Result<()> {
    let guest = Guest::new(Cpu::CortexA57, Kernel::V6_12).icount_shift(0);
    let guest = guest.hosting_guests().timeout(super::TIMEOUT);
    let run = guest.run("mitax trial reference --output /out/reference.json")?;
    let profile = Profile::from(run.checked()?.json::<ProfileFile>("reference.json")?);
    assert!(profile.host.is_unmitigated(), "{:?}", profile.host);
    assert!(profile.measurements.basket.len() >= 20);
    Ok(())
}
