//! Gives the fleet a past, so that the rules that read a day or a week have one to read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::prometheus::PrometheusServer;

const DAY_MINUTES: u32 = 24 * 60;
const HISTORIES: [(&str, u32); 2] = [
    (
        "cohort:mitax_hosts:.+|cohort_operation:mitax_operation_yardsticks:median",
        7 * DAY_MINUTES,
    ),
    (
        "instance:mitax_info:timestamp|instance_vulnerability:.+|pool.+|\
         cohort(_mechanism)?:.+:(ratio_)?rate5m",
        DAY_MINUTES,
    ),
];

/// Repeats what was recorded at `recorded` for each minute before `start`.
pub fn extend(prometheus: &PrometheusServer, recorded: f64, start: f64, data: &Path) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let mut text = BufWriter::new(File::create(&file)?);
    for (names, minutes) in HISTORIES {
        for mut sample in prometheus.instant(&format!("{{__name__=~'{names}'}}"), recorded)? {
            let name = sample.metric.remove("__name__").context("no name")?;
            let labels = sample.metric.iter();
            let labels: Vec<_> = labels
                .map(|(key, text)| format!("{key}={text:?}"))
                .collect();
            let (labels, value) = (labels.join(","), sample.number()?);
            for minute in (1..=minutes).rev() {
                let time = start.floor() - 60.0 * f64::from(minute);
                let is_time = name.ends_with(":timestamp");
                let value = if is_time { time } else { value };
                writeln!(text, "{name}{{{labels}}} {value} {time}")?;
            }
        }
    }
    writeln!(text, "# EOF")?;
    text.flush()?;

    // Prometheus looks for new blocks once a minute.
    let promtool = Command::new("promtool")
        .args(["tsdb", "create-blocks-from", "--max-block-duration=1000h"])
        .arg("openmetrics")
        .args([file.path(), data])
        .output()?;
    ensure!(promtool.status.success(), "{promtool:?}");
    Ok(())
}
