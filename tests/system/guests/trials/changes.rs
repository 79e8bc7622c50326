//! Another kernel or other boot options, tried on the work of this host.

use anyhow::Result;
use mitax_harness::{Arch, Kernel};
use mitax_model::analysis::trial::Trial;
use mitax_model::cost::Verdict;

use super::host;
use crate::shared_boot::{SharedBoot, assert_says};

static BOOT: SharedBoot = SharedBoot::new(|| {
    // Under emulated SVM, even the shell crashes on 5.10.
    let guest = host().file(Kernel::V6_1.image(Arch::Amd64)?, "/older");
    guest.run(include_str!("changes.sh"))?.checked()
});

#[test]
#[ignore = "five more boots"]
fn a_costly_option_fails_the_gate_and_its_report_names_the_service_that_would_pay() -> Result<()> {
    let attempt = BOOT.attempt("flags")?;
    assert_eq!(attempt.status, 3, "{attempt:?}");
    let trial: Trial = serde_json::from_str(attempt.stdout)?;
    let forker = trial.services.iter().find(|it| it.name == "/forker");
    assert_eq!(
        forker.map(|it| Verdict::of(it.ratio)),
        Some(Verdict::Slower),
        "{trial:?}"
    );
    assert_says(BOOT.text("report.html")?, &["slub_debug", "/forker"]);
    Ok(())
}

#[test]
#[ignore = "five more boots"]
fn another_kernel_is_tried_on_a_recording() -> Result<()> {
    let attempt = BOOT.attempt("kernel")?;
    assert_eq!(attempt.status, 0, "{attempt:?}");
    let said = ["On Linux 6.1.", "in place of 6.12", "workload […]"];
    assert_says(attempt.stdout, &said);
    Ok(())
}

#[test]
#[ignore = "five more boots"]
fn a_host_with_no_history_is_told_how_to_name_its_work() -> Result<()> {
    let attempt = BOOT.attempt("no-work")?;
    assert_eq!(attempt.status, 1);
    assert_says(attempt.stderr, &["--recording", "-- CMD"]);
    Ok(())
}
