//! The page and `top` on real measurements. `crates/mitax` tests how they look.

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, Run};

use super::agreement::BOOT;

/// The service's name has markup, a terminal's escape and a byte that is not text.
const START: &str = r#"
    . daemon.sh
    in_service "$(printf '<b>web\033[2J\377')" workload getpid 600s --pace 20 >/dev/null &"#;
const NAME: &str = r"/<b>web\u{1b}[2J\xff";

pub fn run(script: &str) -> Result<Run> {
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12).icount_shift(3);
    (guest.with_meter()?.run(&format!("{START}\n{script}"))?).checked()
}

fn assert_answers(text: &str) {
    for shown in ["CPU mitigations cost ", NAME, "retpoline", "CVE-2017-5715"] {
        assert!(text.contains(shown), "no {shown:?} in {text}");
    }
    assert!(!text.contains('\x1b'), "{text}");
}

#[test]
fn any_bytes_in_a_services_name_reach_the_page_and_top_as_text() -> Result<()> {
    assert_answers(BOOT.text("top.txt")?);
    let page = BOOT.text("page.html")?;
    let escaped = r"/<wbr>&#60;b&#62;web\u{1b}[2J\xff";
    assert!(page.contains(escaped), "{page}");
    Ok(())
}

#[test]
#[ignore = "one more boot and calibration"]
fn with_no_daemon_top_measures_by_itself() -> Result<()> {
    let run = run("mitax top >/out/top.txt")?;
    assert!(run.stderr.contains("no daemon listens"), "{}", run.stderr);
    assert_answers(run.text("top.txt")?);
    Ok(())
}
