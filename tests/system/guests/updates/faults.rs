//! The real daemon, with a disk, a clock and a supervisor that misbehave.

use anyhow::{Context, Result};
use mitax_harness::Kernel;
use serde_json::Value;

use super::free::amd;

#[test]
#[ignore = "one more boot"]
fn the_history_survives_a_full_disk_a_jumping_clock_and_kill_9() -> Result<()> {
    let guest = amd(Kernel::V6_12).icount_shift(3).with_meter()?;
    let run = guest.run(include_str!("faults.sh"))?.checked()?;
    let seconds = |name: &str| {
        let history: Value = run.json(&format!("{name}.json"))?;
        (history["entries"][0]["measured_seconds"].as_f64()).context(history)
    };
    let is_saved = |name| anyhow::Ok(run.scrape(name)?.sum("mitax_history_up")? > 0.0);

    assert_eq!(run.text("second.status")?, "1\n");
    assert!(
        run.text("second.log")?
            .contains("another mitax is using it")
    );

    assert!(seconds("first")? >= 30.0);
    assert_eq!(run.file("full.json")?, run.file("first.json")?);
    assert!(!is_saved("full")? && is_saved("freed")? && !is_saved("read-only")?);
    assert!(
        run.scrape("read-only")?
            .sum("mitax_cpu_busy_seconds_total")
            .is_ok()
    );

    // It ran for 210 seconds, and the clock moved by more than a century.
    assert!((100.0..240.0).contains(&seconds("killed")?));
    assert!(seconds("restarted")? >= seconds("killed")?);

    assert!(seconds("damaged")? < 30.0);
    assert_eq!(run.file("set-aside")?.len(), 100);
    for logged in ["No space left", "saved again", "Read-only", "it is damaged"] {
        assert!(run.stderr.contains(logged), "{}", run.stderr);
    }
    Ok(())
}
