//! A report on files: a document for each, an overview of the recordings, and their hosts.

use mitax_model::analysis::comparison::Comparison;
use mitax_model::analysis::trial::Trial;
use mitax_model::host::Host;
use mitax_model::tax::{Bill, Recording};

use super::plots::Palette;
use super::{amounts, comparison, recording, tables, trial, words};
use crate::render::document::{Axis, Cell, Colour, Document, Headline, Section};

/// Returns the documents of a report. Each recording comes with its name.
pub fn of_files(
    trials: &[Trial],
    comparisons: &[Comparison],
    recordings: &[(String, Recording)],
) -> Vec<Document> {
    let bills: Vec<_> = recordings.iter().map(|(_, it)| it.bill()).collect();
    let palette = Palette::new(&bills);
    let guests = trials.iter().flat_map(|it| {
        [
            ("the base guest", &it.base),
            ("the changed guest", &it.candidate),
        ]
    });
    let sides = comparisons.iter().flat_map(|it| [&it.before, &it.after]);
    let hosts = guests
        .chain(sides.filter_map(|it| Some((&*it.name, it.host.as_ref()?))))
        .chain(recordings.iter().map(|(name, it)| (&**name, &it.host)));
    let whole = |(name, it): &(String, Recording)| recording::in_full(name, it, &palette);
    (trials.iter().map(trial::document))
        .chain(comparisons.iter().map(comparison::document))
        .chain((recordings.len() > 1).then(|| overview(recordings, &palette)))
        .chain(recordings.iter().map(whole))
        .chain(vulnerabilities(hosts))
        .collect()
}

/// Hosts that report the same share one table, which names them.
fn vulnerabilities<'a>(hosts: impl Iterator<Item = (&'a str, &'a Host)>) -> Option<Document> {
    let mut groups: Vec<(Vec<&str>, &Host)> = Vec::new();
    for (name, host) in hosts {
        let reported = &host.mitigations.vulnerabilities;
        match (groups.iter_mut()).find(|(_, it)| it.mitigations.vulnerabilities == *reported) {
            Some((names, _)) if names.contains(&name) => {}
            Some((names, _)) => names.push(name),
            None => groups.push((vec![name], host)),
        }
    }
    let table = |(names, host): &(Vec<&str>, &Host)| Section {
        title: format!("Vulnerabilities of {}", names.join(", ")),
        ..tables::vulnerabilities(&host.mitigations)
    };
    (!groups.is_empty()).then(|| Document::from_sections(groups.iter().map(table)))
}

/// A recording that failed is listed, and is neither ranked nor drawn.
fn overview(recordings: &[(String, Recording)], palette: &Palette) -> Document {
    let bill = |(_, it): &(_, Recording)| (!recording::has_failed(it)).then(|| it.bill());
    let bills: Vec<_> = recordings.iter().map(bill).collect();
    let succeeded =
        || (recordings.iter().zip(&bills)).filter_map(|(it, bill)| Some((&it.0, bill.as_ref()?)));
    let size = |bill: &Bill| bill.share().map_or(-1.0, |share| share.value);
    let rank = match succeeded().count() {
        1 => String::new(),
        count => format!(", the most of {count} recordings"),
    };
    let headline = match succeeded().max_by(|a, b| size(a.1).total_cmp(&size(b.1))) {
        Some((name, bill)) => words::headline(bill, &format!("CPU time in {name}{rank}")),
        None => Headline::new("The command ", "failed", " in every recording."),
    };
    let style = amounts::BoundsStyle::suiting(succeeded().filter_map(|(_, bill)| bill.share()));
    let rows = recordings.iter().zip(&bills).zip(1..);
    let rows = rows.map(|(((name, recording), bill), number)| {
        let host = &recording.host;
        let share = match bill {
            Some(bill) => Cell::number(style.share(bill.share())).and(words::priced_part(bill)),
            None => Cell::tag("failed", Colour::Bad),
        };
        [
            Cell::text(format!("{number}. {name}")).remarks(recording::failures(recording)),
            Cell::text(recording.subject()),
            Cell::text(&host.mitigations.mode).and([&host.kernel]),
            share,
        ]
    });
    let drawn: Vec<_> = bills
        .iter()
        .cloned()
        .map(Option::unwrap_or_default)
        .collect();
    let plot = palette.plot(&drawn, Axis::numbering(drawn.len()));
    let table = Section::table(["Recording", "Of", "Mode", "Share of CPU time"], rows);
    Document {
        headline,
        ..Document::from_sections([
            plot.titled("Side by side", "the tax as a share of CPU time"),
            table.titled("The recordings", "in the plot's order"),
        ])
    }
}
