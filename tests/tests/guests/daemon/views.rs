//! The page, `top` and the report on real measurements. `crates/mitax` tests how they look.

use anyhow::Result;
use mitax_lab::{Cpu, Guest, Kernel, Run};
use serde_json::Value;

/// The service's name has markup, a terminal's escape and a byte that is not text.
const START: &str = r#"
    . daemon.sh
    in_service "$(printf '<b>web\033[2J\377')" workload getpid 600s --pace 20 >/dev/null &"#;
const NAME: &str = r"/<b>web\u{1b}[2J\xff";

fn run(script: &str) -> Result<Run> {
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
fn every_view_of_a_daemon_gives_the_figure_of_its_metrics() -> Result<()> {
    // With one long interval, each of them reads the same snapshot.
    let run = run("
        start_mitax 'interval_seconds = 10'
        scrape counters
        wget -qO /out/live.json http://127.0.0.1:15753/live.json
        wget -qO /out/page.html http://127.0.0.1:15753/
        mitax top >/out/top.txt
        stop_mitax
        mitax report --state-dir state --output /out/report.html")?;
    let (counters, live) = (run.scrape("counters")?, run.json::<Value>("live.json")?);
    for (metric, field) in [
        ("mitax_tax_seconds_total", "/recent/tax_seconds/value"),
        ("mitax_tax_lower_seconds_total", "/recent/tax_seconds/lower"),
        ("mitax_tax_upper_seconds_total", "/recent/tax_seconds/upper"),
        ("mitax_cpu_busy_seconds_total", "/recent/cpu_seconds"),
    ] {
        let shown = live.pointer(field).and_then(Value::as_f64).unwrap();
        let scraped = counters.sum(metric)?;
        assert!((shown / scraped - 1.0).abs() < 1e-6, "{metric}: {live}");
    }

    let (top, page) = (run.text("top.txt")?, run.text("page.html")?);
    assert_answers(top);
    let escaped = r"/<wbr>&#60;b&#62;web\u{1b}[2J\xff";
    assert!(page.contains(escaped), "{page}");
    let (_, answer) = top.split_once("CPU mitigations cost ").unwrap();
    let (answer, _) = answer.split_once(" of ").unwrap();
    for html in [page, run.text("report.html")?] {
        assert!(
            html.contains(&format!("<em>{answer}</em>")),
            "{answer}: {html}"
        );
    }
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
