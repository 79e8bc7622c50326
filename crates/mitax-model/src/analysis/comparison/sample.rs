//! Builds the series of a recording, a boot or a profile. Each run or period is one sample.

use std::collections::BTreeSet;

use super::{Better, Gate, MeasuredSeries, Side, Source, warnings};
use crate::analysis::history::{Entry, Period};
use crate::counting::Round;
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Mechanism, Operation};
use crate::pricing::Profile;
use crate::stats::{Estimate, Seconds};
use crate::tax::{Bill, RecordedRun, Recording, WHOLE_HOST};

const COUNTS: [(&str, Event); 3] = [
    ("syscalls", Event::Syscall),
    ("page_faults", Event::PageFault),
    ("context_switches", Event::ContextSwitch),
];

struct RunSample {
    bill: Bill,
    counts: [Option<f64>; COUNTS.len()],
}

impl RunSample {
    fn of_run(run: &RecordedRun) -> Self {
        Self {
            bill: run.bill.clone(),
            counts: COUNTS.map(|(_, event)| event.as_tasks_count(&run.counts)),
        }
    }

    fn of_period(period: &Period, entry: &Entry) -> Self {
        // No host makes none. An older daemon stored zeros where no mechanism needed the counts.
        let count = |event| period.events.get(&event).copied().filter(|&it| it > 0.0);
        Self {
            bill: entry.bill_of(period),
            counts: COUNTS.map(|(_, event)| count(event)),
        }
    }

    fn per_second(self) -> Self {
        let factor = self.bill.wall_seconds.0.recip();
        Self {
            bill: self.bill.times(factor),
            counts: self.counts.map(|count| Some(count? * factor)),
        }
    }
}

impl Side {
    pub fn of_recording(name: String, recording: &Recording) -> Self {
        let is_command = !recording.command.is_empty();
        let samples = recording.averaged_runs().into_iter().map(RunSample::of_run);
        Self {
            warnings: warnings::about_recording(&name, recording),
            command: recording.command.clone(),
            source: Source {
                name,
                host: Some(recording.host.clone()),
                subject: Some(recording.subject()),
                failed_runs: recording.failed_runs(),
            },
            ..Self::of_samples(samples, is_command, &recording.host)
        }
    }

    pub fn of_boot(name: String, entry: &Entry) -> Self {
        let samples = entry
            .full_periods()
            .map(|period| RunSample::of_period(period, entry));
        Self {
            source: Source {
                name,
                host: Some(entry.host.clone()),
                subject: Some(WHOLE_HOST.to_owned()),
                failed_runs: 0,
            },
            ..Self::of_samples(samples, false, &entry.host)
        }
    }

    /// Each operation of the basket is a series of one timing.
    pub fn of_profile(name: String, profile: &Profile) -> Self {
        let series = |(operation, round): (&Operation, &Round)| MeasuredSeries {
            name: operation.to_string(),
            unit: Some("ns".to_owned()),
            better: Some(Better::Lower),
            values: vec![round.seconds.value * 1e9],
            ..MeasuredSeries::default()
        };
        let measured = &profile.measurements;
        let filter = format!("{name} was timed under a seccomp filter, which slows each syscall.");
        Self {
            series: measured.basket.iter().map(series).collect(),
            warnings: Vec::from_iter(measured.filtered.then_some(filter)),
            source: Source {
                name,
                host: Some(profile.host.clone()),
                ..Source::default()
            },
            ..Self::default()
        }
    }

    /// Compares a command by its totals, since its work is fixed, and a stretch of time by its
    /// rates.
    fn of_samples(samples: impl Iterator<Item = RunSample>, is_command: bool, host: &Host) -> Self {
        let samples: Vec<_> = samples
            .map(|one| if is_command { one } else { one.per_second() })
            .collect();
        let (cpu, tax, unit, rate) = if is_command {
            ("cpu_seconds", "tax_seconds", Some("s"), "")
        } else {
            ("cpu_cores", "tax_cores", Some("cores"), "_per_second")
        };
        // Less CPU time on a live host may only be less load.
        let cost = is_command.then_some(Better::Lower);
        let series = |name: &str, unit: Option<&str>, better, read: &dyn Fn(&RunSample) -> _| {
            MeasuredSeries {
                name: name.to_owned(),
                unit: unit.map(str::to_owned),
                better,
                values: samples
                    .iter()
                    .filter_map(read)
                    .filter(|value: &f64| value.is_finite())
                    .collect(),
                ..MeasuredSeries::default()
            }
        };
        let mut all = vec![
            series("wall_seconds", unit, cost, &|one| {
                is_command.then_some(one.bill.wall_seconds.0)
            }),
            series(cpu, unit, cost, &|one| Some(one.bill.cpu_seconds.0)),
        ];
        let bills = samples.iter().map(|one| &one.bill);
        let known: Vec<_> = bills.filter(|bill| bill.tax_seconds.is_some()).collect();
        let mean = Bill::mean(&known);
        let taxed = mean.tax_seconds.zip(mean.share());
        if let Some((seconds, share)) = taxed {
            let assumed: BTreeSet<_> = host.mitigations.names_where(ActiveMechanism::is_bounded);
            let measured = without_ranges_of(&assumed, &mean, seconds);
            let measured = [measured.lower, measured.upper];
            let amounts = MeasuredSeries {
                gate: Gate::Exempt,
                bounds: Some([seconds.lower, seconds.upper]),
                assumed: assumed.clone(),
                measured_bounds: Some(measured),
                unpriced: mean.unpriced.clone(),
                ..series(tax, unit, cost, &|one| Some(one.bill.tax_seconds?.value))
            };
            let shares = MeasuredSeries {
                gate: Gate::Points,
                bounds: Some([share.lower, share.upper]),
                assumed,
                measured_bounds: Some(measured.map(|end| end / mean.cpu_seconds.0)),
                unpriced: mean.unpriced.clone(),
                // Their mean is the share of all the CPU time, as in every other view.
                ..series("tax_ratio", None, Some(Better::Lower), &|one| {
                    let excess = one.bill.tax_seconds?.value - share.value * one.bill.cpu_seconds.0;
                    Some(share.value + excess / mean.cpu_seconds.0)
                })
            };
            all.extend([amounts, shares]);
        }
        all.extend(COUNTS.iter().enumerate().map(|(index, (name, _))| {
            series(&format!("{name}{rate}"), None, None, &|one| {
                one.counts[index]
            })
        }));
        all.retain(|series| !series.values.is_empty());
        Self {
            series: all,
            taxed: taxed.map(|_| (mean, cpu)),
            ..Self::default()
        }
    }
}

/// Returns `tax` with the error of the `assumed` mechanisms' published ranges left out.
fn without_ranges_of(
    assumed: &BTreeSet<Mechanism>,
    bill: &Bill,
    tax: Estimate<Seconds>,
) -> Estimate<Seconds> {
    if assumed.is_empty() {
        return tax;
    }
    let lines = bill
        .mechanism_seconds
        .iter()
        .filter(|(name, _)| !assumed.contains(name));
    let measured: Estimate<Seconds> = lines.map(|(_, &seconds)| seconds).sum();
    Estimate::<Seconds>::around(tax.value, measured.margins())
        .map(|end| end.clamp(tax.lower, tax.upper))
}
