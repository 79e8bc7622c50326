//! Many short recordings of one steady service, against the service's own counts.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use mitax_harness::{Figure, Run, name_of};
use serde::Deserialize;
use statrs::statistics::Statistics;

use crate::judge::report::{AccuracyReport, signed_percent};

/// A count this near to the truth is taken as exact, since the trace has gaps between its readings.
const EXACT_SHARE: f64 = 0.02;
const EXACT_COUNT: f64 = 20.0;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TracedService {
    /// A loop that makes about 400,000 syscalls a second
    Steady,
    /// `PostgreSQL` under pgbench
    Postgres,
}

#[derive(Deserialize)]
struct RecordingJson {
    runs: [Recorded; 1],
}

#[derive(Deserialize)]
struct Recorded {
    wall_seconds: f64,
    events: BTreeMap<String, Option<f64>>,
    counts: BTreeMap<String, Count>,
}

#[derive(Clone, Copy, Deserialize)]
struct Count {
    value: f64,
    lower: f64,
    upper: f64,
}

/// One line of `meter trace`.
#[derive(Deserialize)]
struct TraceLine {
    seconds: f64,
    syscalls: f64,
    switches: f64,
}

/// A recording does not say when it began. This is the mean, the least and the most that `total`
/// grew by over all the stretches of that length in which the recorder was running.
fn truth(trace: &[TraceLine], seconds: f64, total: fn(&TraceLine) -> f64) -> Result<Count> {
    let growth = |first: &TraceLine| {
        let end = first.seconds + seconds;
        let pair = trace.windows(2).find(|pair| pair[1].seconds >= end)?;
        let share = (end - pair[0].seconds) / (pair[1].seconds - pair[0].seconds);
        Some(total(&pair[0]) + share * (total(&pair[1]) - total(&pair[0])) - total(first))
    };
    let growths: Vec<f64> = trace.iter().map_while(growth).collect();
    ensure!(!growths.is_empty(), "a recording outlasted its recorder");
    Ok(Count {
        value: Statistics::mean(&growths),
        lower: Statistics::min(&growths),
        upper: Statistics::max(&growths),
    })
}

impl Count {
    fn has_no_width(self) -> bool {
        self.upper <= self.lower
    }

    fn overlaps(self, other: Self) -> bool {
        self.lower <= other.upper && other.lower <= self.upper
    }

    fn could_equal(self, count: f64) -> bool {
        let nearest = count.clamp(self.lower, self.upper);
        (count - nearest).abs() <= EXACT_COUNT + EXACT_SHARE * nearest
    }
}

pub fn script(services: &[TracedService], recordings: u16) -> String {
    let names: Vec<_> = services.iter().map(name_of).collect();
    let (names, rest) = (names.join(" "), include_str!("recordings.sh"));
    format!("SERVICES='{names}' RECORDINGS={recordings}\n{rest}")
}

pub fn judge(
    run: &Run,
    service: TracedService,
    recordings: u16,
    report: &mut AccuracyReport,
) -> Result<()> {
    let service = name_of(&service);
    let (mut rows, mut errors, mut held, mut honest) = (Vec::new(), Vec::new(), 0, 0);
    for name in (1..=recordings).map(|number| format!("{service}-{number}")) {
        let [recorded] = run.json::<RecordingJson>(&format!("{name}.json"))?.runs;
        let trace: Vec<TraceLine> = run.series(&format!("{name}-truth.jsonl"))?;
        let syscalls = truth(&trace, recorded.wall_seconds, |it| it.syscalls)?;
        let switches = truth(&trace, recorded.wall_seconds, |it| it.switches)?;
        let missing = || format!("{name} lacks a count");
        let count = |event| recorded.counts.get(event).with_context(missing).copied();
        let counted = count("syscall")?;
        // Unlike the count with bounds, this one leaves out switches from idle, as the kernel does.
        let counted_switches = recorded.events.get("context_switches").copied().flatten();
        let counted_switches = counted_switches.with_context(missing)?;

        let error = counted.value / syscalls.value - 1.0;
        let is_falsely_exact = (counted.has_no_width() && !syscalls.could_equal(counted.value))
            || (count("context_switch")?.has_no_width() && !switches.could_equal(counted_switches));
        held += usize::from(counted.overlaps(syscalls));
        honest += usize::from(!is_falsely_exact);
        let show = |it: Count| format!("{:.0} ({:.0} to {:.0})", it.value, it.lower, it.upper);
        let exact = (recorded.counts.iter()).filter(|(_, it)| it.value > 0.0 && it.has_no_width());
        let exact: Vec<_> = exact.map(|(event, _)| event.as_str()).collect();
        rows.push(vec![
            name.clone(),
            show(syscalls),
            show(counted),
            signed_percent(error),
            format!("{counted_switches:.0} for {:.0}", switches.value),
            exact.join(", "),
        ]);
        errors.push((name, error));
    }
    let (check, all) = (format!("Recordings of {service}"), rows.len());
    let header = [
        "Recording",
        "True syscalls",
        "mitax",
        "Error",
        "Switches",
        "Bounds of no width",
    ];
    report.table(&check, &header, rows);
    report.within(&check, 0.15, &errors);
    let target = "the bounds on syscalls hold in 90% of cases";
    report.target(&check, target, &Figure::cases(held, all, 90));
    let target = "no inexact count has bounds of no width";
    report.target(&check, target, &Figure::cases(honest, all, 100));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_truth_spans_every_start_that_the_recording_could_have_had() {
        let trace = [(0.0, 0.0), (1.0, 1000.0), (2.0, 3000.0), (3.0, 6000.0)];
        let trace = trace.map(|(seconds, syscalls)| TraceLine {
            seconds,
            syscalls,
            switches: 0.0,
        });
        let count = truth(&trace, 1.5, |it| it.syscalls).unwrap();
        assert_eq!(
            format!("{} {} {}", count.lower, count.value, count.upper),
            "2000 2750 3500"
        );
        assert!(count.could_equal(3550.0) && !count.could_equal(3700.0));
        assert!(truth(&trace, 3.5, |it| it.syscalls).is_err());
    }
}
