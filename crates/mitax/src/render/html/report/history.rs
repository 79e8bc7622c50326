//! The report's article on the kernels and modes that a host has run.

use std::time::{Duration, SystemTime};

use mitax_model::analysis::advice::Advice;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;
use mitax_model::stats::Seconds;
use mitax_model::tax::Bill;

use crate::render::html::options::Options;
use crate::render::html::plot::{Axis, Plot};
use crate::render::html::table::{Cell, Table};
use crate::render::html::{Answer, joined, moment, tables};
use crate::render::view::words::Headline;
use crate::render::view::{Palette, Rises, UpdateVerdict, words};

const TWO_LOADS: &str = "The share at the top is of this boot's own load. The last update is judged on the load from before it, so its figures differ.";
/// The end of the year 9999, after which no date can be written.
const LAST_SECOND: u64 = 253_402_300_799;

pub fn article(entries: &[Entry], current: &Entry, hostname: Option<String>) -> String {
    let bills: Vec<_> = entries.iter().map(Entry::bill).collect();
    let palette = Palette::of(&bills);
    let (now, update) = (current.bill(), Update::of(current, entries));
    let prices = current
        .calibrations
        .last()
        .map(|last| &last.prices.unit_costs[..]);
    let notes = words::notes(&now, &current.host, prices.unwrap_or_default());
    let answer = Answer {
        subjects: vec![(
            hostname.unwrap_or("A copied history".to_owned()),
            words::facts(&current.host),
        )],
        details: vec![format!(
            "That is over the {} that were measured up to {}.",
            words::span(now.wall_seconds),
            date(current.seen_at)
        )],
        update: Some(UpdateVerdict::on(&update)),
        notes: (update.effect.iter().map(|_| TWO_LOADS.to_owned()))
            .chain(notes)
            .collect(),
        ..Answer::of(Headline::of(&now, "this host's busy CPU time"))
    };
    let row = |((entry, bill), number): ((&Entry, &Bill), usize)| {
        let verdict = UpdateVerdict::on(&Update::of(entry, entries));
        let is_told = verdict.sentence().is_some() && entry.id != current.id;
        [
            Cell::name(format!("{number}. {}", entry.host.kernel)).remarks([&entry.id]),
            Cell::text(&entry.host.mitigations.mode),
            Cell::text(words::span(entry.measured_seconds)).remarks([
                format!("from {}", date(entry.started_at)),
                format!("to {}", date(entry.seen_at)),
            ]),
            Cell::number(words::share(bill.share()))
                .remarks(words::priced_part(bill).strip_prefix(", ")),
            Cell::tag(verdict.word()).remarks(is_told.then_some(&verdict.text)),
        ]
    };
    let columns = [
        "Kernel",
        "Mode",
        "Measured",
        "Share of busy CPU time",
        "Against its baseline",
    ];

    let periods: Vec<_> = current
        .periods
        .iter()
        .map(|one| current.bill_of(one))
        .collect();
    let ends = periods.iter().scan(Seconds::ZERO, |elapsed, period| {
        *elapsed += period.wall_seconds;
        Some(words::span(*elapsed))
    });
    let each = "share of busy CPU time, under whatever load each had";
    joined(&[
        &answer,
        &tables::rises("What the update changed", Rises::all_of(&update)),
        &Plot::of(
            ("Each kernel and mode", each),
            &bills,
            &Axis::numbering(entries.len()),
            &palette,
        ),
        &Table::new(
            ("The kernels and modes", "oldest first"),
            columns,
            entries.iter().zip(&bills).zip(1..).map(row),
        ),
        &Plot::of(
            (
                "The latest, over time",
                "share of busy CPU time, by measured time",
            ),
            &periods,
            &Axis::Labels(ends.collect()),
            &palette,
        ),
        &tables::mechanisms(&now, &current.host, &palette, &[]),
        &Options::of(&Advice::on_workload(&current.into())),
    ])
}

fn date(unix_seconds: u64) -> String {
    moment(SystemTime::UNIX_EPOCH + Duration::from_secs(unix_seconds.min(LAST_SECOND)))
}
