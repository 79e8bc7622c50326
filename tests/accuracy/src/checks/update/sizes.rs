//! The size of a slowdown, beside the same work's CPU time on both boots.

use anyhow::{Context, Result};
use mitax_harness::Figure;
use mitax_model::analysis::update::Slowdown;
use mitax_model::cost::{Rise, Verdict};
use statrs::statistics::{Data, Median};

use super::boots::{SHIFT, Stage};
use crate::judge::report::{AccuracyReport, signed_percent, with_bounds};
use crate::lab::Lab;
use crate::lab::boot::LabBoot;
use crate::lab::truth::Truth;

pub const LEAST_RISE: f64 = 0.03;
const MAX_MEDIAN_PERCENT: f64 = 15.0;

pub struct Changed {
    pub name: String,
    /// Each service's, before and after.
    truths: Vec<(String, [Truth; 2])>,
    pub slowdown: Slowdown,
    /// Whether the model was settled without a look at this change.
    pub is_held_out: bool,
}

struct JudgedSlowdown {
    name: String,
    is_host: bool,
    is_held_out: bool,
    truth: f64,
    ratio: Rise,
    disagreements: String,
}

impl Changed {
    pub fn against_truth(
        lab: &Lab,
        before: &Stage,
        after: LabBoot,
        slowdown: Slowdown,
    ) -> Result<Self> {
        let truths = |boot| lab.truths(boot, &before.jobs);
        let both = (truths(before.boot)?.into_iter().zip(truths(after)?)).map(Into::into);
        let names = before.jobs.iter().map(|job| job.name.clone());
        Ok(Self {
            name: format!("{} to {after}", before.boot).replace(&format!(",shift={SHIFT}"), ""),
            truths: names.zip(both).collect(),
            slowdown,
            is_held_out: false,
        })
    }

    pub fn total(&self, side: usize, figure: fn(&Truth) -> f64) -> f64 {
        self.truths
            .iter()
            .map(|(_, sides)| figure(&sides[side]))
            .sum()
    }

    pub fn rise(&self, figure: fn(&Truth) -> f64) -> f64 {
        self.total(1, figure) - self.total(0, figure)
    }
}

pub fn judge_sizes(title: &str, changed: &[Changed], report: &mut AccuracyReport) -> Result<()> {
    let mut cases = Vec::new();
    for change in changed {
        let slowdown = &change.slowdown;
        for (job, [old, new]) in &change.truths {
            let service = (slowdown
                .services
                .iter()
                .find(|it| it.name == format!("/{job}")))
            .with_context(|| format!("{} has no verdict on {job}", change.name))?;
            let disagreeing = service.calls.iter().filter(|it| it.disagrees);
            cases.push(JudgedSlowdown {
                name: format!("{}, {job}", change.name),
                truth: new.cpu_seconds / old.cpu_seconds - 1.0,
                is_host: false,
                is_held_out: change.is_held_out,
                ratio: service.ratio,
                disagreements: format!("{} of {}", disagreeing.count(), service.calls.len()),
            });
        }
        let old = change.total(0, |it| it.cpu_seconds);
        cases.push(JudgedSlowdown {
            name: format!("{}, the host", change.name),
            truth: change.rise(|it| it.cpu_seconds) / old,
            is_host: true,
            is_held_out: change.is_held_out,
            ratio: slowdown.ratio.context("no slowdown")?,
            disagreements: String::new(),
        });
    }
    let row = |case: &JudgedSlowdown| {
        vec![
            case.name.clone(),
            signed_percent(case.truth),
            with_bounds(case.ratio),
            Verdict::of(case.ratio).to_string(),
            case.disagreements.clone(),
        ]
    };
    let header = [
        "Change",
        "Truth",
        "mitax",
        "Verdict",
        "Live calls that disagree",
    ];
    report.table(title, &header, cases.iter().map(row).collect());

    judge_cases(title, &cases, report);
    Ok(())
}

fn judge_cases(title: &str, cases: &[JudgedSlowdown], report: &mut AccuracyReport) {
    type Test<'a> = &'a dyn Fn(&JudgedSlowdown) -> bool;
    let among = |is_wanted: Test| cases.iter().filter(|it| is_wanted(it)).collect::<Vec<_>>();
    let is = |verdict| move |it: &JudgedSlowdown| Verdict::of(it.ratio) == verdict;
    let is_large = |it: &JudgedSlowdown| it.truth >= LEAST_RISE;
    let mut count = |check: &str, percent, is_wanted: Test, is_good: Test| {
        let wanted = among(is_wanted);
        let good = wanted.iter().filter(|it| is_good(it)).count();
        let figure = Figure::cases(good, wanted.len(), percent);
        report.target(
            &format!("{title}: {check}"),
            &format!("{percent}%"),
            &figure,
        );
    };
    let holds = |it: &JudgedSlowdown| (it.ratio.lower..=it.ratio.upper).contains(&it.truth);
    let (is_slower, is_faster) = (is(Verdict::Slower), is(Verdict::Faster));
    count("the bounds hold", 90, &|_| true, &holds);
    count(
        "a host's rise of 3% is `slower`",
        100,
        &|it| it.is_host && is_large(it),
        &is_slower,
    );
    count(
        "a true fall is not `slower`",
        100,
        &|it| it.truth <= 0.0,
        &|it| !is_slower(it),
    );
    count(
        "a true rise is not `faster`",
        100,
        &|it| it.truth >= 0.0,
        &|it| !is_faster(it),
    );

    let groups: [(&str, Test); 3] = [
        ("hosts", &|it| it.is_host),
        ("held-out hosts", &|it| it.is_host && it.is_held_out),
        ("services", &|it| !it.is_host),
    ];
    for (name, is_wanted) in groups {
        let large = among(&|it| is_wanted(it) && it.truth.abs() >= LEAST_RISE);
        let errors = large
            .iter()
            .map(|it| 100.0 * (it.ratio.value / it.truth - 1.0).abs());
        let median = Data::new(errors.collect::<Vec<_>>()).median();
        if !large.is_empty() {
            let text = format!("{median:.0}% in {} cases", large.len());
            report.target(
                &format!("{title}: the median error for {name} that change by 3%"),
                &format!("{MAX_MEDIAN_PERCENT}%"),
                &Figure::at_most(median, MAX_MEDIAN_PERCENT, text),
            );
        }
    }
}
