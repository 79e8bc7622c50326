//! The daemon's counts of syscalls, against services that count their own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use mitax_harness::{Figure, Run, Scrape, name_of};
use serde::Deserialize;
use statrs::statistics::{Data, Median, Statistics};

use crate::judge::report::{AccuracyReport, signed_percent};

const INTERVAL_SECONDS: u16 = 5;
/// The targets are for counts over 30 seconds.
pub const INTERVALS_PER_SPAN: usize = 6;
/// A truth that was read further than this from a publication would add an error of its own.
pub const MAX_UNCERTAIN_SECONDS: f64 = 0.1;
/// The counters are printed with a limited number of digits.
const ROUNDING_SECONDS: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Scenario {
    /// Steady, timer-woken, bursty and changing services, with up to 10,000 syscalls a second
    Light,
    /// The same with about 400,000
    Heavy,
    /// Those beside a task that only computes
    Hog,
    /// Redis under redis-benchmark
    Redis,
    /// `PostgreSQL` under pgbench
    Postgres,
}

#[derive(Deserialize)]
pub struct CountingService {
    pub name: String,
    pub cgroup: String,
}

/// One line of `meter follow`.
#[derive(Deserialize)]
pub struct TrueSyscalls {
    pub seconds: f64,
    uncertain_seconds: f64,
    pub syscalls: BTreeMap<String, f64>,
}

/// What the metrics and the services' own totals grew by between two publications.
struct Span {
    seconds: f64,
    metrics: Scrape,
    syscalls: BTreeMap<String, f64>,
}

pub fn script(scenarios: &[Scenario], seconds: u16) -> String {
    let names: Vec<_> = scenarios.iter().map(name_of).collect();
    format!(
        "SCENARIOS='{}' INTERVALS={}\n{}",
        names.join(" "),
        seconds / INTERVAL_SECONDS,
        include_str!("counts.sh")
    )
}

pub fn judge(run: &Run, scenario: Scenario, report: &mut AccuracyReport) -> Result<()> {
    let name = name_of(&scenario);
    let check = format!("Counts, {name}");
    let truths: Vec<TrueSyscalls> = run.series(&format!("{name}-truth.jsonl"))?;
    let pages = (0..truths.len()).map(|number| run.scrape(&format!("{name}-{number}")));
    let pages = pages.collect::<Result<Vec<_>>>()?;
    let spans = spans(&truths, &pages);
    ensure!(
        !spans.is_empty(),
        "no publications 30 seconds apart were seen on time; is the machine quiet?"
    );

    judge_tax(&check, &pages, report)?;
    if scenario == Scenario::Light {
        judge_duty(&check, &pages, report)?;
    } else {
        // The rest of the host makes too few syscalls to matter beside these services.
        let errors = spans.iter().map(|span| {
            let counted = span.metrics.having("cause", "syscall");
            let truth: f64 = span.syscalls.values().sum();
            let error = counted.sum("mitax_kernel_entries_total")? / truth - 1.0;
            Ok(("the host".to_owned(), error))
        });
        let errors = errors.collect::<Result<Vec<_>>>()?;
        judge_median(&format!("{check}, the host"), &errors, report);
        report.within(&format!("{check}, the host"), 0.15, &errors);
    }

    let errors = service_errors(&check, &run.series("services.jsonl")?, &spans, report)?;
    let check = format!("{check}, each service");
    if scenario == Scenario::Light {
        report.within(&check, 0.02, &errors);
    } else {
        judge_median(&check, &errors, report);
    }
    Ok(())
}

/// Every stretch of 30 seconds. They overlap, so that a short run still meets the worst one.
fn spans(truths: &[TrueSyscalls], pages: &[Scrape]) -> Vec<Span> {
    let ends: Vec<_> = truths.iter().zip(pages).collect();
    let span = |ends: &[(&TrueSyscalls, &Scrape)]| {
        let ((first, before), (last, after)) = (ends[0], ends[INTERVALS_PER_SPAN]);
        let growth = |(name, total): (&String, &f64)| (name.clone(), total - first.syscalls[name]);
        let is_timely =
            first.uncertain_seconds.max(last.uncertain_seconds) <= MAX_UNCERTAIN_SECONDS;
        is_timely.then(|| Span {
            seconds: last.seconds - first.seconds,
            metrics: after.since(before),
            syscalls: last.syscalls.iter().map(growth).collect(),
        })
    };
    let windows = ends.windows(INTERVALS_PER_SPAN + 1);
    windows.filter_map(span).collect()
}

/// Tabulates each service's errors, and returns them all.
fn service_errors(
    check: &str,
    services: &[CountingService],
    spans: &[Span],
    report: &mut AccuracyReport,
) -> Result<Vec<(String, f64)>> {
    let (mut rows, mut all) = (Vec::new(), Vec::new());
    for name in spans[0].syscalls.keys() {
        let service = services.iter().find(|service| service.name == *name);
        let cgroup = &service.context("a total has no service")?.cgroup;
        let errors = spans.iter().map(|span| {
            ensure!(span.syscalls[name] > 0.0, "{name} has stopped");
            let counted = span.metrics.having("cause", "syscall");
            let counted = (counted.having("cgroup", cgroup))
                .sum("mitax_cgroup_kernel_entries_total")
                .with_context(|| format!("{cgroup} has no count"))?;
            Ok(counted / span.syscalls[name] - 1.0)
        });
        let errors = errors.collect::<Result<Vec<_>>>()?;
        let rate = spans.iter().map(|it| it.syscalls[name] / it.seconds).mean();
        rows.push(vec![
            name.clone(),
            format!("{rate:.0}"),
            signed_percent(Statistics::min(&errors)),
            signed_percent(Data::new(errors.clone()).median()),
            signed_percent(Statistics::max(&errors)),
        ]);
        all.extend(errors.into_iter().map(|error| (name.clone(), error)));
    }
    report.table(
        &format!("{check}: errors in {} spans of 30 s", spans.len()),
        &["Service", "True rate", "Lowest", "Median", "Highest"],
        rows,
    );
    Ok(all)
}

fn judge_median(check: &str, errors: &[(String, f64)], report: &mut AccuracyReport) {
    let sizes: Vec<_> = errors.iter().map(|(_, error)| error.abs()).collect();
    let median = 100.0 * Data::new(sizes).median();
    let figure = Figure::at_most(median, 5.0, format!("{median:.1}%"));
    report.target(check, "median error 5% or less", &figure);
}

fn judge_duty(check: &str, pages: &[Scrape], report: &mut AccuracyReport) -> Result<()> {
    let duty = |page: &Scrape| (page.having("probe", "syscall")).sum("mitax_probe_duty_ratio");
    let least = Statistics::min(pages.iter().map(duty).collect::<Result<Vec<_>>>()?);
    let figure = Figure::at_most(1.0 - least, 0.0, format!("a duty of {least:.4} or more"));
    report.target(check, "the probe stays attached", &figure);
    Ok(())
}

fn judge_tax(check: &str, pages: &[Scrape], report: &mut AccuracyReport) -> Result<()> {
    let (mut sound, mut all) = (0, 0);
    for step in pages.windows(2).map(|pair| pair[1].since(&pair[0])) {
        let cpu = step.sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
        for (cgroup, tax) in step.sum_by("mitax_cgroup_tax_seconds_total", "cgroup") {
            sound += usize::from(tax <= cpu.get(&cgroup).unwrap_or(&0.0) + ROUNDING_SECONDS);
            all += 1;
        }
    }
    ensure!(all > 0, "no service has a tax");
    let target = "no service's tax outgrows its CPU time in any interval";
    report.target(check, target, &Figure::cases(sound, all, 100));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;
    use crate::judge::report::tests::problems_of;

    /// A service makes 1,000 syscalls in each interval. The third truth is wrong, and late.
    fn light_run(counted: u32, tax: f64, duty: f64) -> Run {
        let (mut run, mut truths) = (Run::default(), String::new());
        for step in 0..10 {
            let (late, total) = if step == 2 { (5, 0) } else { (0, step * 1000) };
            let times = format!(r#""seconds": {}, "uncertain_seconds": {late}"#, step * 5);
            writeln!(truths, r#"{{{times}, "syscalls": {{"web": {total}}}}}"#).unwrap();
            let page = format!(
                r#"mitax_cgroup_kernel_entries_total{{cause="syscall",cgroup="/a/web"}} {}
mitax_cgroup_kernel_entries_total{{cause="page_fault",cgroup="/a/web"}} {step}000
mitax_cgroup_cpu_seconds_total{{cgroup="/a/web"}} {step}
mitax_cgroup_tax_seconds_total{{cgroup="/a/web"}} {}
mitax_probe_duty_ratio{{probe="syscall"}} {duty}"#,
                step * counted,
                f64::from(step) * tax,
            );
            (run.files).insert(format!("light-{step}.prom").into(), page.into());
        }
        let services = r#"{"name": "web", "cgroup": "/a/web"}"#;
        run.files.insert("services.jsonl".into(), services.into());
        run.files.insert("light-truth.jsonl".into(), truths.into());
        run
    }

    #[test]
    fn each_target_for_a_light_load_fails_by_itself() {
        let problems = |run| problems_of(|report| judge(&run, Scenario::Light, report).unwrap());
        assert!(problems(light_run(1010, 0.5, 1.0)).is_empty());
        for (run, cause) in [
            (light_run(970, 0.5, 1.0), "-3.0%"),
            (light_run(1000, 1.1, 1.0), "0 of 9"),
            (light_run(1000, 0.5, 0.99), "0.9900"),
        ] {
            let problems = problems(run);
            assert!(
                matches!(&problems[..], [only] if only.contains(cause)),
                "{problems:?}"
            );
        }
    }
}
