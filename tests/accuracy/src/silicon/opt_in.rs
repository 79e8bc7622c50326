//! Opting in through `prctl` is a true A/B: the extra CPU time is the extra tax.

use anyhow::{Context, Result};
use mitax_harness::{Figure, Run, Timing};
use mitax_model::mechanism::Mechanism;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Ratio};
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Recording;

use super::{JOBS_SCRIPT, paired};
use crate::judge::case::JudgedTax;
use crate::judge::report::AccuracyReport;
use crate::judge::targets::judge_coverage;

const JOBS: &str =
    "gzip xz sha512sum sort gcc python perl jq sqlite pipeline forks hackbench redis";
/// `record --with` may be this many points from the truth, or this share of it.
const NEAR_POINTS: f64 = 0.02;
const NEAR_SHARE: f64 = 0.15;

pub fn script(mechanism: Mechanism) -> String {
    let rest = include_str!("opt_in.sh");
    format!("JOBS='{JOBS}' MECHANISM={mechanism}\n{JOBS_SCRIPT}{rest}")
}

pub fn judge(run: &Run, mechanism: Mechanism, report: &mut AccuracyReport) -> Result<()> {
    let both = JOBS.split(' ').map(|job| cases(run, job, mechanism));
    let both: Vec<[JudgedTax; 2]> = both.collect::<Result<_>>()?;
    let row = |[priced, measured]: &[JudgedTax; 2]| {
        [
            [priced.name.clone(), priced.truth_cell()],
            priced.cells(),
            measured.cells(),
        ]
        .concat()
    };
    report.table(
        &format!("Opting in to {mechanism}, in % of CPU time"),
        &[
            "Job",
            "Truth",
            "From calibration",
            "Error",
            "With --with",
            "Error",
        ],
        both.iter().map(row).collect(),
    );

    let check = format!("Silicon: {mechanism}");
    let priced: Vec<_> = both.iter().map(|[priced, _]| priced).collect();
    judge_coverage(report, &check, &priced, 90);
    let mut count = |target, is_good: fn(&[JudgedTax; 2]) -> bool| {
        let good = both.iter().filter(|cases| is_good(cases)).count();
        report.target(&check, target, &Figure::cases(good, both.len(), 90));
    };
    count(
        "bounds within two standard errors of the truth",
        |[case, _]| {
            (case.truth - case.truth.clamp(case.lower, case.upper)).abs() <= 2.0 * case.truth_error
        },
    );
    count("--with within 2 points or 15%", |[_, case]| {
        (case.value - case.truth).abs() <= NEAR_POINTS.max(NEAR_SHARE * case.truth)
    });
    Ok(())
}

/// The cost at calibration's prices, and as `record --with` measured it.
fn cases(run: &Run, job: &str, mechanism: Mechanism) -> Result<[JudgedTax; 2]> {
    let cpu_seconds = |arm: &str| -> Result<Vec<f64>> {
        let timings: Vec<Timing> = run.series(&format!("{job}-{arm}.json"))?;
        Ok(timings.iter().map(|run| run.cpu_ns as f64 / 1e9).collect())
    };
    let truth = paired(&cpu_seconds("opted-in")?, &cpu_seconds("plain")?);
    let case = |share: Estimate<Ratio>| {
        let ends = [share.lower, share.value, share.upper];
        JudgedTax::new(
            job.to_owned(),
            truth,
            ends.map(|end| end * truth.cpu_seconds),
        )
    };

    let mut recording = Recording::from(run.json::<RecordingFile>(&format!("{job}.json"))?);
    let measured = recording
        .measured_cost()
        .context("mitax measured nothing")?;
    let lines = recording.opted_in_to();
    let calibrated = recording.profile;
    recording.profile = Profile::new(calibrated.host, calibrated.measurements, None);
    recording.interleaved = None;
    let bill = recording.priced_again().bill();
    let priced: Option<_> = lines.into_iter().map(|line| bill.share_of(line)).sum();
    let priced = priced.with_context(|| format!("mitax did not price {mechanism}"))?;
    Ok([priced, measured].map(case))
}
