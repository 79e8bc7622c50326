//! How often syscalls, switches and flushes happen, how long each takes, and how much of that is tax.

use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::{Activity, Bill, Figures, Occurrence};

use super::amounts::{BoundsStyle, UNKNOWN};
use crate::render::document::{Cell, Fold, Section};
use crate::render::figures::{duration, grouped, rough, unit_for};

/// Returns the events, what their figures include, and the syscalls by class.
pub fn sections(activity: &Activity, bill: &Bill) -> [Section; 3] {
    let style = BoundsStyle::suiting(bill.tax_seconds);
    let cells = |name: &str, figures: &Figures| {
        let time = |it: Option<Estimate<Seconds>>| it.map(|it| style.time(it));
        let texts = match figures.per_second {
            Some(rate) if rate.upper == 0.0 => ["none", "", ""].map(String::from),
            rate => [
                rate.map_or(UNKNOWN.to_owned(), |it| grouped(it.value)),
                time(figures.seconds).unwrap_or("not timed".to_owned()),
                time(figures.tax_seconds).unwrap_or(UNKNOWN.to_owned()),
            ],
        };
        let [rate, seconds, tax] = texts.map(Cell::number);
        [Cell::text(name), rate, seconds, tax]
    };
    let known = || {
        activity
            .events
            .iter()
            .filter(|it| *it.1 != Figures::default())
    };
    let events = known().map(|(event, figures)| cells(event.title(), figures));
    let meanings = known().map(|(it, _)| format!("{}: {}", it.title(), it.includes()));
    let classes = activity.syscall_classes.iter().map(|(class, it)| {
        let [name, rate, mean, tax] =
            cells(&format!("{class} ({})", class.examples()), &it.figures);
        let tail = (it.p99_seconds).map_or("too few timed".to_owned(), |it| duration(it.0));
        let [median, tail] = [duration(it.median_seconds.0), tail].map(Cell::number);
        [name, rate, median, tail, mean, tax]
    });
    let by_class = [
        "Class",
        "Per second",
        "Median",
        "99th percentile",
        "Mean",
        "Of which tax",
    ];
    [
        Section::table(
            ["Event", "Per second", "CPU time of one", "Of which tax"],
            events,
        )
        .titled(
            "Syscalls, switches and flushes",
            "the rows overlap, so they do not add up",
        ),
        (Section::default().with_notes(meanings))
            .titled("What those times include", "")
            .folded(Fold::Closed),
        Section::table(by_class, classes)
            .titled("Syscalls by class", "CPU time of one, without sleep"),
    ]
}

/// Gives the tax and the CPU time of one wake-up, which for most servers is near one request.
pub fn per_wake_up(activity: &Activity) -> Option<String> {
    let figures = activity.get(Occurrence::WakeUp);
    let [tax, all] = [figures.tax_seconds?, figures.seconds?].map(|it| it.value);
    let (scale, unit) = unit_for(all);
    Some(format!(
        "{} of {}{unit}",
        rough(tax * scale),
        rough(all * scale)
    ))
}
