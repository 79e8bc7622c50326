//! The series of a recording or a boot: each run or period is one sample.

use std::collections::BTreeMap;

use super::{Better, Gate, Series, Side, Source, Taxed, warnings};
use crate::estimate::{Estimate, Seconds};
use crate::event::Event;
use crate::history::{Entry, Period};
use crate::mechanism::Mechanism;
use crate::recording::{self, Recording, Run};

const COUNTS: [&str; 3] = ["syscalls", "page_faults", "context_switches"];

/// A command does fixed work, so its amounts compare. Of a stretch of time, only rates do.
pub(super) struct Sample {
    /// What the amounts are divided by: the seconds of a stretch, and 1 for a command.
    pub length: f64,
    wall_seconds: Option<f64>,
    pub cpu_seconds: f64,
    pub tax: Option<Estimate<Seconds>>,
    pub mechanisms: BTreeMap<Mechanism, f64>,
    pub unpriced: Vec<Mechanism>,
    counts: [Option<f64>; COUNTS.len()],
}

impl Sample {
    fn of_run(run: &Run, is_command: bool) -> Self {
        let (events, lines) = (&run.events, run.tax.mechanisms.iter());
        Self {
            length: if is_command { 1.0 } else { run.wall_seconds },
            wall_seconds: is_command.then_some(run.wall_seconds),
            cpu_seconds: run.cpu_seconds,
            tax: run.tax.total(),
            mechanisms: lines.map(|line| (line.name, line.seconds)).collect(),
            unpriced: run.tax.unpriced.clone(),
            counts: [events.syscalls, events.page_faults, events.context_switches]
                .map(|count| Some(count? as f64)),
        }
    }

    fn of_period(period: &Period, entry: &Entry) -> Self {
        Self {
            length: period.seconds,
            wall_seconds: None,
            cpu_seconds: period.busy_seconds,
            tax: period.tax,
            mechanisms: period.mechanisms.clone(),
            unpriced: entry.unpriced.clone(),
            counts: [Event::Syscall, Event::PageFault, Event::ContextSwitch]
                .map(|event| period.events.get(&event).copied()),
        }
    }
}

impl Side {
    pub fn of_recording(name: String, recording: &Recording) -> Self {
        let is_command = !recording.command.is_empty();
        let runs = recording.sound_runs().into_iter();
        let samples: Vec<_> = runs.map(|run| Sample::of_run(run, is_command)).collect();
        Self {
            warnings: warnings::about_recording(&name, recording),
            source: Source {
                name,
                host: Some(recording.host.clone()),
                subject: Some(recording.subject()),
                failed_runs: recording.failed_runs(),
            },
            ..Self::of_samples(&samples, is_command)
        }
    }

    pub fn of_boot(name: String, entry: &Entry) -> Self {
        let periods = entry.full_periods();
        let samples: Vec<_> = (periods.map(|period| Sample::of_period(period, entry))).collect();
        Self {
            source: Source {
                name,
                host: Some(entry.host.clone()),
                subject: Some(recording::WHOLE_HOST.to_owned()),
                failed_runs: 0,
            },
            ..Self::of_samples(&samples, false)
        }
    }

    fn of_samples(samples: &[Sample], is_command: bool) -> Self {
        let (cpu, tax, unit, rate) = if is_command {
            ("cpu_seconds", "tax_seconds", Some("s"), "")
        } else {
            ("cpu_cores", "tax_cores", Some("cores"), "_per_second")
        };
        // Less CPU time on a live host may only be less load.
        let cost = is_command.then_some(Better::Lower);
        let series = |name: &str, unit: Option<&str>, better, read: &dyn Fn(&Sample) -> _| Series {
            name: name.to_owned(),
            unit: unit.map(str::to_owned),
            better,
            values: (samples
                .iter()
                .filter_map(read)
                .filter(|value: &f64| value.is_finite()))
            .collect(),
            ..Series::default()
        };
        let mut all = vec![
            series("wall_seconds", unit, cost, &|one| one.wall_seconds),
            series(cpu, unit, cost, &|one| Some(one.cpu_seconds / one.length)),
        ];
        let taxed = Taxed::of(samples, cpu);
        if let Some(taxed) = &taxed {
            let estimated = |gate, divisor: f64, series| Series {
                gate,
                bounds: Some([taxed.tax.lower, taxed.tax.upper].map(|end| end / divisor)),
                unpriced: taxed.unpriced.clone(),
                ..series
            };
            let amount = series(tax, unit, cost, &|one| Some(one.tax?.value / one.length));
            let share = series("tax_ratio", None, Some(Better::Lower), &|one| {
                Some(one.tax?.value / one.cpu_seconds)
            });
            all.push(estimated(Gate::Exempt, 1.0, amount));
            all.push(estimated(Gate::Points, taxed.cpu, share));
        }
        all.extend(COUNTS.iter().enumerate().map(|(index, name)| {
            series(&format!("{name}{rate}"), None, None, &|one| {
                Some(one.counts[index]? / one.length)
            })
        }));
        all.retain(|series| !series.values.is_empty());
        Self {
            series: all,
            taxed,
            ..Self::default()
        }
    }
}
