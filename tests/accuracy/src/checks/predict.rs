//! `mitax predict` from each CPU model's recordings to the others, against really running there.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use mitax_harness::{Arch, mitax_binary};
use mitax_model::pricing::Profile;
use mitax_model::stored::{ProfileFile, RecordingFile};
use mitax_model::tax::Recording;
use serde::Deserialize;

use crate::judge::case::{JudgedTax, median_error, worst};
use crate::judge::report::{AccuracyReport, signed_percent};
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::boot::LabBoot;
use crate::lab::recorder::profile_with;
use crate::lab::truth::Truth;
use crate::lab::workload::LabWorkload;
use crate::lab::{Lab, in_parallel};

/// Everything in one is in the order of the workloads.
struct Model {
    boot: LabBoot,
    names: Vec<String>,
    recordings: Vec<Recording>,
    truths: Vec<Truth>,
    profile: Profile,
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let models = in_parallel(&lab.models(), |&boot| Ok(vec![model(lab, boot)?]))?;
    let (mut rows, mut all) = (Vec::new(), Vec::new());
    for source in &models {
        for target in models.iter().filter(|target| target.boot != source.boot) {
            let cases = cases(&lab.out, source, target)?;
            rows.push(row(source.boot, target.boot, &cases));
            all.extend(cases);
        }
    }
    let header = [
        "Recorded on",
        "Predicted for",
        "Median error",
        "Worst",
        "Bounds hold",
    ];
    report.table("Predictions, with a reference", &header, rows);
    let all: Vec<_> = all.iter().collect();
    judge_median(report, "Predictions", &all, 0.20);
    judge_coverage(report, "Predictions' bounds", &all, 90);
    Ok(())
}

fn model(lab: &Lab, boot: LabBoot) -> Result<Model> {
    let (jobs, truths) = lab.jobs(boot, LabWorkload::value_variants())?;
    let reference = lab.recorder.reference(boot)?;
    let mut recordings = lab.recorder.record(boot, &jobs)?;
    let profile = profile_with(&recordings[0].profile, Some(&reference));
    for recording in &mut recordings {
        recording.profile = profile_with(&recording.profile, Some(&reference));
    }
    Ok(Model {
        boot,
        names: jobs.into_iter().map(|job| job.name).collect(),
        recordings,
        truths,
        profile,
    })
}

fn cases(out: &Path, source: &Model, target: &Model) -> Result<Vec<JudgedTax>> {
    let case = |(index, name): (usize, &String)| {
        let tax = predict(out, &source.recordings[index], &target.profile)?;
        let tax = tax.with_context(|| format!("{name}: mitax priced nothing"))?;
        Ok(JudgedTax::new(name.clone(), target.truths[index], tax))
    };
    source.names.iter().enumerate().map(case).collect()
}

/// The lower bound of the tax, its value and its upper bound, in seconds.
fn predict(out: &Path, recording: &Recording, profile: &Profile) -> Result<Option<[f64; 3]>> {
    #[derive(Deserialize)]
    struct TaxJson {
        lower_seconds: Option<f64>,
        seconds: Option<f64>,
        upper_seconds: Option<f64>,
    }
    #[derive(Deserialize)]
    struct OutcomeJson {
        tax: TaxJson,
    }
    #[derive(Deserialize)]
    struct PredictionJson {
        predictions: [OutcomeJson; 1],
    }
    let [source, target] =
        ["predict-source.json", "predict-target.json"].map(|name| out.join(name));
    let (recording, profile) = (
        RecordingFile::from(recording.clone()),
        ProfileFile::from(profile.clone()),
    );
    fs::write(&source, serde_json::to_vec(&recording)?)?;
    fs::write(&target, serde_json::to_vec(&profile)?)?;
    let output = Command::new(mitax_binary(Arch::HOST)?)
        .args(["predict", "--json", "--profile"])
        .args([target, source])
        .output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{complaint}");
    let PredictionJson {
        predictions: [OutcomeJson { tax }],
    } = serde_json::from_slice(&output.stdout)?;
    let seconds = || Some([tax.lower_seconds?, tax.seconds?, tax.upper_seconds?]);
    Ok(seconds())
}

fn row(source: LabBoot, target: LabBoot, cases: &[JudgedTax]) -> Vec<String> {
    let cases: Vec<_> = cases.iter().collect();
    let median = median_error(&cases).map(|error| format!("{:.0}%", error * 100.0));
    let worst = worst(&cases, |case| case.error().map(f64::abs))
        .and_then(|(case, _)| Some(format!("{} ({})", signed_percent(case.error()?), case.name)));
    let held = cases.iter().filter(|case| case.holds_truth()).count();
    vec![
        source.to_string(),
        target.to_string(),
        median.unwrap_or_default(),
        worst.unwrap_or_default(),
        format!("{held} of {}", cases.len()),
    ]
}
