//! Updates that cost something.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use mitax_harness::{Browser, Cpu, Guest, Kernel, Timing};
use mitax_model::cost::Verdict;
use mitax_model::mechanism::Mechanism;

use super::boot::BootWithHistory;
use super::free;

const RETPOLINES: &str = "spectre_v2=retpoline retbleed=off";
/// Long enough that a window surely meets it.
const SYSCALLS: &str = "restart; measure workload getpid 2400000";

static BASELINE: LazyLock<BootWithHistory> = LazyLock::new(|| {
    let guest = skylake().flags("nopti").flags(RETPOLINES);
    BootWithHistory::run("skylake", guest, None, &format!("restart; {SYSCALLS}")).unwrap()
});

fn skylake() -> Guest {
    Guest::new(Cpu::Skylake, Kernel::V6_12)
}

/// Returns how much more CPU time the same work took on the second boot, as a share. Wall time
/// would include the baskets that the daemon times after an update.
fn true_rise(before: &BootWithHistory, after: &BootWithHistory) -> Result<f64> {
    let cpu = |boot: &BootWithHistory| anyhow::Ok(boot.0.json::<Timing>("work")?.cpu_ns as f64);
    Ok(cpu(after)? / cpu(before)? - 1.0)
}

/// Returns the rise of the service over the true one, which the same work on both boots gives.
fn assert_regressed(
    before: &BootWithHistory,
    after: &BootWithHistory,
    mechanism: &str,
) -> Result<f64> {
    assert_eq!(after.label("verdict", "state")?, "regressed");
    assert_eq!(after.label("verdict", "mechanism")?, mechanism);
    assert_eq!(after.label("verdict", "cgroup")?, "/app");
    let truth = true_rise(before, after)?;
    let rise = after.effect()?.services["/app"];
    println!("{mechanism}: a true rise of {truth:.4}, and an estimate of {rise:.4}");
    Ok(rise / truth)
}

#[test]
fn a_reboot_into_return_thunks_is_slower_by_what_the_work_truly_lost() -> Result<()> {
    let (host, work) = (Guest::new(Cpu::Amd, Kernel::V6_12), "workload stat 600000");
    let without = host.clone().flags("retbleed=off spec_rstack_overflow=off");
    let before = BootWithHistory::run(
        "no-thunks",
        without,
        None,
        &format!("restart; measure {work}"),
    )?;
    let after = BootWithHistory::run("thunks", host, Some(&before), &format!("judge {work}"))?;
    assert!((0.5..2.0).contains(&assert_regressed(&before, &after, "return_thunk")?));

    let slowdown = after.update()?.slowdown.context("there is no slowdown")?;
    assert_eq!(slowdown.verdict(), Verdict::Slower);
    let payer = slowdown.payers().next().context("no service is slower")?;
    let (truth, rise) = (true_rise(&before, &after)?, payer.ratio);
    assert_eq!(payer.name, "/app");
    assert!(
        (rise.lower..=rise.upper).contains(&truth),
        "{truth} {rise:?}"
    );
    Ok(())
}

#[test]
#[ignore = "several boots"]
fn kpti_turning_on_is_caught() -> Result<()> {
    let after = BootWithHistory::run(
        "kpti",
        skylake().flags(RETPOLINES),
        Some(&BASELINE),
        SYSCALLS,
    )?;
    assert_eq!(after.label("verdict", "turned_on")?, "kpti");
    assert!((0.5..2.0).contains(&assert_regressed(&BASELINE, &after, "kpti")?));
    Ok(())
}

#[test]
#[ignore = "several boots"]
fn retpolines_giving_way_to_legacy_ibrs_is_caught() -> Result<()> {
    // Without retpolines the kernel would also clear the branch history, which costs more here.
    let guest = skylake().flags("nopti spectre_bhi=off");
    let after = BootWithHistory::run("ibrs", guest, Some(&BASELINE), SYSCALLS)?;
    assert!(after.label("verdict", "turned_off")?.contains("retpoline"));
    assert!((0.5..2.0).contains(&assert_regressed(&BASELINE, &after, "ibrs")?));
    Ok(())
}

/// The emulator's barrier is a few instructions, so its price may well be lost in the scheduler's noise.
#[test]
#[ignore = "several boots"]
fn ibpb_going_always_on_is_caught() -> Result<()> {
    let guest = free::amd(Kernel::V6_12).flags("spectre_v2_user=on");
    let after = BootWithHistory::run("ibpb", guest, Some(&free::BASELINE), free::SWITCHES)?;
    let effect = after.effect()?;
    let barrier = Mechanism::IbpbAlways;
    assert_eq!(after.label("verdict", "turned_on")?, "ibpb_always");
    match after.label("verdict", "state")?.as_str() {
        "regressed" => assert_eq!(effect.main_mechanism, Some(barrier)),
        state => assert_eq!((state, effect.doubtful), ("check", vec![barrier])),
    }
    Ok(())
}

/// Debian's 5.10 is from before the mitigation of BHI. Both boots have the same command line.
#[test]
#[ignore = "several boots"]
fn a_kernel_update_that_brings_a_new_mitigation_is_caught() -> Result<()> {
    let script = "measure workload getpid 2400000";
    let guest = |kernel| Guest::new(Cpu::Skylake, kernel).flags("nopti");
    let before = BootWithHistory::run("old-kernel", guest(Kernel::V5_10), None, script)?;
    let after = BootWithHistory::run("new-kernel", guest(Kernel::V6_12), Some(&before), script)?;
    assert_eq!(after.label("verdict", "changed")?, "kernel+mode+status");
    // The kernels also differ in much that is no mitigation, and that is not to be charged.
    let charged = assert_regressed(&before, &after, "bhb_clear")?;
    assert!(0.0 < charged && charged < 1.0, "{charged}");

    let page = tempfile::NamedTempFile::with_suffix(".html")?;
    std::fs::write(&page, after.0.file("page.html")?)?;
    let mut browser = Browser::start("chromium")?;
    browser.open_file(page.path())?;
    let shown = [
        "Since 6.12",
        "bhb_clear, its_thunk turned on",
        "bhb_clear rose most",
        "What the last update changed",
    ];
    crate::shared_boot::assert_says(&browser.text()?, &shown);
    Ok(())
}
