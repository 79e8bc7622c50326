//! On one boot, every basket should price the same work the same, however busy the machine is.

use anyhow::{Context, Result};
use mitax_harness::{Figure, Run, Timing};
use mitax_model::pricing::Profile;
use mitax_model::stored::{ProfileFile, RecordingFile};
use mitax_model::tax::Recording;
use statrs::statistics::Statistics;

use super::JOBS_SCRIPT;
use crate::judge::report::{AccuracyReport, signed_percent};

pub fn script() -> String {
    format!("{JOBS_SCRIPT}{}", include_str!("basket.sh"))
}

pub fn judge(run: &Run, report: &mut AccuracyReport) -> Result<()> {
    let redis = Recording::from(run.json::<RecordingFile>("redis.json")?);
    let work = redis.runs.last().context("Redis did not run")?;
    let timings: Vec<Timing> = run.series("timings.json")?;
    let (mut rows, mut changes) = (Vec::new(), Vec::new());
    for (file, timing) in (run.series::<ProfileFile>("profiles.json")?.into_iter()).zip(&timings) {
        // Each stands in as the reference, so the true difference is nothing.
        let (own, other) = (redis.profile.clone(), Profile::from(file));
        let basket = Profile::new(own.host, own.measurements, Some(&other))
            .prices
            .basket;
        let added = basket.and_then(|basket| basket.added_to(&work.counts));
        let change = added.context("there is no basket")? * work.bill.cpu_seconds.0.recip();
        let [value, lower, upper] = [change.value, change.lower, change.upper].map(signed_percent);
        let seconds = format!("{:.2}", timing.cpu_ns as f64 / 1e9);
        rows.push(vec![format!("{value} ({lower} to {upper})"), seconds]);
        changes.push(change.value);
    }
    report.table(
        "Calibrations on a busy machine",
        &[
            "Redis's CPU time on the quiet one's basket, against this",
            "CPU-seconds",
        ],
        rows,
    );
    let deviation = changes.std_dev();
    let figure = format!("{:.1}%", deviation * 100.0);
    report.target(
        "Silicon: the basket",
        "standard deviation 2% or less",
        &Figure::at_most(deviation * 100.0, 2.0, figure),
    );
    let seconds = timings.iter().map(|run| run.cpu_ns as f64 / 1e9).mean();
    let figure = format!("{seconds:.2}");
    report.target(
        "Silicon: calibration",
        "1.5 CPU-seconds or less",
        &Figure::at_most(seconds, 1.5, figure),
    );
    Ok(())
}
