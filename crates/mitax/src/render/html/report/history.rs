//! The report's article on the kernels and modes that a host has run.

use askama::Template;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;
use mitax_model::stats::Seconds;
use mitax_model::tax::Bill;

use super::rises::RiseTables;
use crate::render::html::{Answer, Axis, Plot};
use crate::render::view::words::Headline;
use crate::render::view::{Palette, UpdateVerdict, words};

#[derive(Template)]
#[template(path = "report/history.html")]
struct Article<'a> {
    answer: Answer,
    by_entry: Plot,
    entries: Vec<(&'a Entry, Bill, UpdateVerdict)>,
    rises: RiseTables,
    by_period: Plot,
}

pub fn article(entries: &[Entry], current: &Entry) -> anyhow::Result<String> {
    let bills: Vec<_> = entries.iter().map(Entry::bill).collect();
    let palette = Palette::of(&bills);
    let (now, update) = (current.bill(), Update::of(current, entries));
    let prices = current
        .calibrations
        .last()
        .map(|last| &last.prices.unit_costs[..]);

    let periods: Vec<_> = current
        .periods
        .iter()
        .map(|one| current.bill_of(one))
        .collect();
    let ends = periods.iter().scan(Seconds::ZERO, |elapsed, period| {
        *elapsed += period.wall_seconds;
        Some(words::span(*elapsed))
    });
    let row = |(entry, bill)| (entry, bill, UpdateVerdict::on(&Update::of(entry, entries)));
    let article = Article {
        answer: Answer {
            headline: Headline::of(&now, "this host's busy CPU time"),
            details: vec![format!(
                "That is over the last {} that were measured on Linux {}.",
                words::span(now.wall_seconds),
                current.host.kernel
            )],
            update: Some(UpdateVerdict::on(&update)),
            notes: words::notes(&now, &current.host, prices.unwrap_or_default()),
        },
        by_entry: Plot::of(&bills, &Axis::numbering(entries.len()), &palette)?,
        entries: entries.iter().zip(bills).map(row).collect(),
        rises: RiseTables::of(Some(&update)),
        by_period: Plot::of(&periods, &Axis::Labels(ends.collect()), &palette)?,
    };
    Ok(article.render()?)
}
