//! Changes that cost nothing.

use std::sync::LazyLock;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel};

use super::boot::BootWithHistory;

/// Long enough that a window surely meets it.
pub const SWITCHES: &str = "measure workload pipe 100000";

/// Thunks make up its tax, and they are the price that follows the workload most.
pub static BASELINE: LazyLock<BootWithHistory> = LazyLock::new(|| {
    BootWithHistory::run(
        "amd",
        amd(Kernel::V6_12),
        None,
        &format!("restart; {SWITCHES}"),
    )
    .unwrap()
});

/// With SRSO mitigated, 6.1 and 6.12 would use different return thunks.
pub fn amd(kernel: Kernel) -> Guest {
    Guest::new(Cpu::Amd, kernel).flags("spec_rstack_overflow=off")
}

/// The reboot and the restart come after an update, since only then is there a verdict to upset.
#[test]
#[ignore = "several boots"]
fn nothing_fires_for_a_free_update_another_mix_more_load_a_reboot_or_a_restart() -> Result<()> {
    assert_eq!(BASELINE.label("verdict", "state")?, "no_baseline");

    let script = "measure workload stat 100000";
    let other_mix = BootWithHistory::run("other-mix", amd(Kernel::V6_1), Some(&BASELINE), script)?;
    assert!(other_mix.label("verdict", "changed")?.contains("kernel"));
    assert_eq!(other_mix.label("verdict", "state")?, "unchanged");

    let script = "restart; measure workload pipe 150000";
    let more_load = BootWithHistory::run("more-load", amd(Kernel::V6_1), Some(&other_mix), script)?;
    for scrape in ["restart", "verdict"] {
        assert_eq!(more_load.label(scrape, "state")?, "unchanged");
    }
    assert_eq!(more_load.history()?["entries"][1]["boots"], 2);
    Ok(())
}
