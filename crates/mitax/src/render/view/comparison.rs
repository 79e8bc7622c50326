//! A comparison as people read it.

use mitax_model::analysis::comparison::{
    Comparison, Explained, Finding, MechanismShare, Metric, Source,
};
use mitax_model::stats::TTest;
use mitax_model::tax::safe_subject;

use super::words::{self, counted};
use super::{UpdateVerdict, rises};
use crate::render::document::{Cell, Colour, Document, Headline, Section};
use crate::render::figures::{self, duration, figure, percent, signed};
use crate::render::prose::list;

const UNTESTED: &str = "Untested means no repeats on one side, or a cost that mitax cannot price.";
/// These are the names of mitax's own metrics, as people read them.
const LABELS: [(&str, &str); 8] = [
    ("wall_seconds", "Elapsed time"),
    ("cpu_seconds", "CPU time"),
    ("tax_seconds", "Tax"),
    ("cpu_cores", "Busy CPUs"),
    ("tax_cores", "Tax in CPUs"),
    ("tax_ratio", "Tax, as a share of CPU time"),
    ("repriced_tax_ratio", "Tax, as a share of CPU time"),
    ("repriced_cpu_ratio", "CPU time, against before"),
];

pub fn document(comparison: &Comparison) -> Document {
    let Comparison {
        before,
        after,
        metrics,
        update,
        ..
    } = comparison;
    let is_judged = |metric: &&Metric| update.is_none() || metric.better.is_some();
    let (judged, as_they_ran): (Vec<_>, Vec<_>) = metrics.iter().partition(is_judged);
    let table = |metrics: &[&Metric]| {
        let columns = [
            "Metric",
            "Before",
            "After",
            "Change",
            "95% interval",
            "P",
            "Verdict",
        ];
        let rows = metrics.iter().map(|it| row(it, before.host.is_some()));
        let has_untested = metrics.iter().any(|it| it.verdict == Finding::Untested);
        Section::table(columns, rows).with_notes(has_untested.then_some(UNTESTED))
    };
    let mut sections: Vec<_> = update.iter().flat_map(rises::of_update).collect();
    sections.extend(match update {
        None => vec![table(&judged).titled("What changed", "means of the runs")],
        Some(_) => vec![
            table(&judged).titled("The same work on both", "the load from before, repriced"),
            table(&as_they_ran).titled("Each under its own load", "so traffic moves these too"),
        ],
    });
    sections.push(mechanisms(&comparison.mechanisms));

    let noun = if update.is_some() { "period" } else { "run" };
    let runs =
        |read: fn(&Metric) -> usize| counted(metrics.iter().map(read).max().unwrap_or(0), noun);
    // Between two boots, it would be a second size for the change, and one that traffic moves.
    let explained = comparison.explained.iter().filter(|_| update.is_none());
    let paired = comparison.paired.map(|test| paired(test, metrics.len()));
    let sides = [
        (before, &comparison.only_before),
        (after, &comparison.only_after),
    ];
    let unmatched =
        sides.map(|(it, names)| Some(format!("Only in {}: {}.", it.name, list(names)?)));
    // The first warning on two boots is their verdict, which the first section has.
    let warnings = comparison
        .warnings
        .iter()
        .skip(update.iter().len())
        .cloned();
    Document {
        subjects: vec![
            subject("Before", before, &runs(|it| it.before_runs.len())),
            subject("After", after, &runs(|it| it.after_runs.len())),
        ],
        headline: headline(&judged),
        details: explained.map(explanation).chain(paired).collect(),
        callouts: update
            .iter()
            .map(|it| UpdateVerdict::on(it).callout())
            .collect(),
        notes: unmatched.into_iter().flatten().chain(warnings).collect(),
        sections,
    }
}

fn subject(side: &str, source: &Source, runs: &str) -> (String, String) {
    let work = (source.subject.as_ref()).map(|it| format!("{runs} of {} · ", safe_subject(it)));
    let host = (source.host.as_ref())
        .map(|it| format!("mode {} · {}", it.mitigations.mode, words::facts(it)));
    let facts = work.into_iter().chain(host).collect();
    (format!("{side}: {}", source.name), facts)
}

fn headline(metrics: &[&Metric]) -> Headline {
    let kinds: [(&[_], _); 5] = [
        (&[Finding::Worse], "got worse"),
        (&[Finding::Better], "got better"),
        (&[Finding::Higher, Finding::Lower], "changed neutrally"),
        (&[Finding::NotSignificant], "did not change significantly"),
        (&[Finding::Untested], "could not be tested"),
    ];
    let mut clauses = kinds.into_iter().filter_map(|(verdicts, kind)| {
        let count = (metrics.iter().filter(|it| verdicts.contains(&it.verdict))).count();
        (count > 0).then(|| format!("{count} {kind}"))
    });
    clauses.next().map_or_else(Headline::default, |first| {
        let rest = clauses.fold(String::new(), |rest, clause| rest + ", " + &clause);
        Headline::new(
            format!("Of {}, ", counted(metrics.len(), "metric")),
            first,
            rest + ".",
        )
    })
}

/// A table's own names and digits are kept as they are, unlike those that mitax `has_measured`.
fn row(metric: &Metric, has_measured: bool) -> [Cell; 7] {
    let name = match LABELS.iter().find(|it| it.0 == metric.name) {
        _ if !has_measured => metric.name.clone(),
        Some((_, label)) => (*label).to_owned(),
        None => metric.name.replace('_', " "),
    };
    let amount = |value: f64| match (has_measured, metric.unit.as_deref()) {
        (true, _) if metric.name.ends_with("_ratio") => percent(value),
        (true, Some("s")) => duration(value),
        (true, Some("cores")) => figure(value),
        (_, Some(unit)) => format!("{} {unit}", number(value)),
        (_, None) => number(value),
    };
    // What cannot be negative cannot fall by more than all of it.
    let mut runs = metric.before_runs.iter().chain(&metric.after_runs);
    let least = if runs.all(|&it| it >= 0.0) {
        -1.0
    } else {
        f64::NEG_INFINITY
    };
    let bounds = metric.change_lower.zip(metric.change_upper);
    let interval =
        bounds.map(|(lower, upper)| format!("{} to {}", change(lower.max(least)), change(upper)));
    // Fieller's interval has no ends where the runs before cannot be told from zero.
    let unbounded = metric.p_value.map(|_| "unbounded".to_owned());
    let bar = (metric.change).map(|it| bounds.map_or([it; 3], |(lower, upper)| [lower, it, upper]));
    let colour = match metric.verdict {
        Finding::Worse => Colour::Bad,
        Finding::Better => Colour::Good,
        _ => Colour::Neutral,
    };
    let has_lost_a_price = metric.verdict == Finding::Lower && metric.better.is_some();
    let reasons = [
        (metric.is_within_bounds()).then_some("within the prices' error"),
        has_lost_a_price.then_some("partly unpriced now"),
    ];
    [
        Cell::text(name),
        Cell::number(amount(metric.before)),
        Cell::number(amount(metric.after)),
        Cell::number(metric.change.map(change).unwrap_or_default()).bar(bar, colour),
        Cell::number(interval.or(unbounded).unwrap_or_default()),
        Cell::number(metric.p_value.map(p_value).unwrap_or_default()),
        Cell::tag(metric.verdict, colour).and(reasons.into_iter().flatten()),
    ]
}

fn mechanisms(shares: &[MechanismShare]) -> Section {
    let says_something = |it: &&MechanismShare| [it.before_ratio, it.after_ratio] != [Some(0.0); 2];
    let rows = shares.iter().filter(says_something).map(|share| {
        let side = |side: usize, ratio: Option<f64>, colour| {
            let cost = match ratio {
                Some(ratio) if share.in_part[side] => percent(ratio) + " in part",
                Some(ratio) => percent(ratio),
                None if share.within_boundary[side] => "within boundary".to_owned(),
                None => "unpriced".to_owned(),
            };
            Cell::number(cost).bar(ratio.map(|it| [it; 3]), colour)
        };
        [
            Cell::text(share.name),
            side(0, share.before_ratio, Colour::Neutral),
            side(1, share.after_ratio, Colour::Accent),
            Cell::text(share.name.row().summary),
        ]
    });
    Section::table(["Mechanism", "Before", "After", "What it does"], rows).titled(
        "What for",
        "shares of each side's CPU time, under its own load",
    )
}

fn explanation(explained: &Explained) -> String {
    let amount = |value: f64| {
        let sign = if value < 0.0 { '-' } else { '+' };
        if explained.metric.ends_with("_seconds") {
            format!("{sign}{}", duration(value.abs()))
        } else {
            format!("{} CPUs", signed(value))
        }
    };
    let tax = format!(
        "The tax changed by {} ({} to {})",
        amount(explained.tax_change),
        amount(explained.tax_change_lower),
        amount(explained.tax_change_upper)
    );
    let cpu = amount(explained.cpu_change);
    match explained.ratio {
        Some(ratio @ 0.0..) => {
            let percent = 100.0 * ratio.abs();
            format!("{tax}: the mitigations explain {percent:.0}% of the {cpu} in CPU time.")
        }
        Some(_) => format!("{tax}: the mitigations explain none of the {cpu} in CPU time."),
        None => format!("{tax}. CPU time shows no significant change to explain."),
    }
}

fn paired(test: TTest, rows: usize) -> String {
    let t = test.t.map_or_else(|| "infinite".to_owned(), number);
    let p = p_value(test.p_value);
    format!("Paired test across {rows} rows, after less before: t {t}, p {p}.")
}

fn change(fraction: f64) -> String {
    let decimals = if fraction.abs() < 0.01 { 2 } else { 1 };
    figures::change(100.0 * fraction, decimals) + "%"
}

fn p_value(p: f64) -> String {
    figure(p.max(f64::MIN_POSITIVE))
}

/// Writes four significant digits or more, whatever the benchmark's scale.
fn number(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.3e}");
    }
    let powers = [1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3].into_iter();
    let decimals = (powers.filter(|&power| value != 0.0 && value.abs() < power)).count();
    format!("{value:.decimals$}")
}
