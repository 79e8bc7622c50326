use std::io::{Seek, Write};
use std::process::Command;

use expect_test::expect_file;
use mitax_model::mechanism::Event;
use mitax_model::stats::{Estimate, Margins, Running, Seconds};
use mitax_model::tax::TaxCounters;
use mitax_model::tax::snapshot::Snapshot;

use crate::example;
use crate::render::Published;
use crate::render::view::Recent;

fn render(mut snapshot: Snapshot) -> String {
    snapshot.unseen_seconds = Some(Seconds(25.0));
    let start = Snapshot {
        host: snapshot.host.clone(),
        busy_seconds: Some(Seconds::ZERO),
        ..Snapshot::default()
    };
    let mut recent = Recent::new(Published::now(start, None));
    recent.add(example::published(snapshot));
    super::render(&recent)
}

fn series<'a>(scrape: &'a str, prefix: &str) -> Vec<&'a str> {
    let lines = scrape.lines();
    lines.filter(|line| line.starts_with(prefix)).collect()
}

/// `UPDATE_EXPECT=1 cargo test` writes the file again.
#[test]
fn the_golden_scrape_shows_the_whole_surface() {
    let version = concat!("version=\"", env!("CARGO_PKG_VERSION"));
    let mut snapshot = example::snapshot();
    example::identify(&mut snapshot, "/system.slice/redis.service", "cache");
    let scrape = render(snapshot).replace(version, "version=\"VERSION");
    let steady = |line: &str| match line.split_once(' ') {
        Some((name, _)) if name.starts_with("process_") => format!("{name} 1.0\n"),
        _ => format!("{line}\n"),
    };
    expect_file!["golden.prom"].assert_eq(&scrape.lines().map(steady).collect::<String>());
}

#[test]
fn the_process_metrics_are_in_seconds_and_bytes() {
    let scrape = render(example::snapshot());
    let value = |name| -> f64 {
        series(&scrape, name)[0][name.len()..]
            .trim()
            .parse()
            .unwrap()
    };
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let age = now - value("process_start_time_seconds");
    assert!((-2.0..3600.0).contains(&age), "{age}");
    assert!(value("process_resident_memory_bytes") > 1e6);
    assert!((3.0..value("process_max_fds")).contains(&value("process_open_fds")));
}

#[test]
fn the_docs_describe_every_family() {
    let docs = include_str!("../../../../../docs/metrics.md");
    for line in series(&render(example::snapshot()), "# TYPE") {
        let name = line.split(' ').nth(2).unwrap();
        assert!(docs.contains(&format!("| `{name}` |")), "{name}");
    }
}

#[test]
fn any_name_stays_text_and_passes_promtool() {
    let name = "/a\"} 1\nmitax_forged 1\n# \\x2d <b>é\r\\";
    let escaped = "\"/a\\\"} 1\\nmitax_forged 1\\n# \\\\x2d <b>é\r\\\\\"";
    let mut snapshot = example::snapshot();
    snapshot.services.insert(name.into(), example::service());
    snapshot.host.mitigations.vulnerabilities[0].detail = name.into();
    example::identify(&mut snapshot, "/system.slice/redis.service", name);

    let scrape = render(snapshot);
    assert!(scrape.contains(&format!("{{cgroup={escaped}}} 60")));
    assert!(scrape.contains(&format!(",container={escaped}}} 60")));
    assert!(scrape.contains(&format!("detail={escaped},")));
    assert_eq!(series(&scrape, "mitax_forged"), [""; 0]);

    let mut file = tempfile::tempfile().unwrap();
    file.write_all(scrape.as_bytes()).unwrap();
    file.rewind().unwrap();
    let promtool = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(file)
        .output()
        .expect("promtool runs: it is in Debian's prometheus package");
    assert!(promtool.status.success(), "{promtool:?}");
}

#[test]
fn what_was_not_measured_is_absent_and_unpriced() {
    let snapshot = Snapshot {
        host: example::snapshot().host,
        ..Snapshot::default()
    };
    let scrape = super::render(&Recent::new(Published::now(snapshot, None)));
    let scrape = series(&scrape, "mitax_").join("\n");
    assert!(!scrape.contains("_total"), "{scrape}");
    assert!(!scrape.contains("_seconds"), "{scrape}");
    assert_eq!(scrape.matches("priced=\"false\"").count(), 3);
}

#[test]
fn without_mitigations_the_bounds_are_a_real_zero() {
    let mut snapshot = Snapshot::default();
    snapshot.host.mitigations.mode = "none".into();
    snapshot.totals.tax = Some(TaxCounters::default());
    assert_eq!(
        series(&render(snapshot), "mitax_tax_"),
        [
            "mitax_tax_lower_seconds_total{mitigation_mode=\"none\"} 0.0",
            "mitax_tax_upper_seconds_total{mitigation_mode=\"none\"} 0.0",
            "mitax_tax_systematic_margin_seconds_total{bound=\"lower\",mitigation_mode=\"none\"} 0.0",
            "mitax_tax_systematic_margin_seconds_total{bound=\"upper\",mitigation_mode=\"none\"} 0.0",
            "mitax_tax_random_margin_squared_total{bound=\"lower\",mitigation_mode=\"none\"} 0.0",
            "mitax_tax_random_margin_squared_total{bound=\"upper\",mitigation_mode=\"none\"} 0.0",
        ]
    );
}

#[test]
fn context_switches_keep_their_total_when_the_split_is_unknown() {
    let mut snapshot = example::snapshot();
    snapshot.totals.events.remove(&Event::ProcessSwitch);
    assert_eq!(
        series(&render(snapshot), "mitax_context_switches_total"),
        [
            r#"mitax_context_switches_total{kind="unknown",mitigation_mode="buffer_clear+kpti"} 5000.0"#
        ]
    );
}

#[test]
fn the_margins_give_the_bounds_that_the_other_views_show() {
    let mut snapshot = example::snapshot();
    let tax = snapshot.totals.tax.insert(TaxCounters::default());
    for _ in 0..9 {
        let part = Estimate::new(0.9, 1.0, 1.2).with_random(Margins::new(0.3, 0.5));
        tax.total.add(part, 1.0);
    }
    let shown = tax.total.since(Running::default());
    let scrape = render(snapshot);
    for (bound, margin) in [
        ("lower", shown.margins().below),
        ("upper", shown.margins().above),
    ] {
        let counter = |name| -> f64 {
            let line = series(
                &scrape,
                &format!("mitax_tax_{name}_total{{bound=\"{bound}\""),
            )[0];
            line.rsplit(' ').next().unwrap().parse().unwrap()
        };
        let squares =
            counter("systematic_margin_seconds").powi(2) + counter("random_margin_squared");
        assert!((squares.sqrt() - margin).abs() < 1e-9, "{scrape}");
    }
}
