//! The report's article on a fleet.

use std::time::SystemTime;

use mitax_model::analysis::fleet::{Fleet, Total};
use mitax_model::stats::{Estimate, Seconds};

use crate::render::figures::figure;
use crate::render::html::bar::{PLAIN, Scale};
use crate::render::html::options::Options;
use crate::render::html::table::{Cell, Table};
use crate::render::html::{Answer, joined, moment};
use crate::render::prose::list;
use crate::render::view::advice::{KINDS, amount};
use crate::render::view::words::{self, Headline};

const MOST_ROWS: usize = 15;
const MOST_OPTIONS_OF_A_KIND: usize = 3;

pub struct Span {
    pub asked: Seconds,
    /// The part of that for which there is data.
    pub covered: Seconds,
    /// When the data ends.
    pub until: SystemTime,
}

pub fn article(fleet: &Fleet, span: &Span) -> String {
    let kinds = fleet.kinds.iter().map(|((cpu, mode, pool), total)| {
        let pool = pool.iter().map(|it| format!("pool {it}"));
        (
            Cell::name(cpu)
                .remarks(pool)
                .remarks([mode.replace('+', " + ")]),
            total,
        )
    });
    let mechanisms = (fleet.mechanisms.iter())
        .map(|(name, total)| (Cell::name(name).remarks([name.row().summary]), total));
    let services = (fleet.services.iter()).map(|(name, total)| {
        (
            Cell::name(name).remarks(words::describe_service(name)),
            total,
        )
    });
    joined(&[
        &answer(fleet, span),
        &table("Kind of host", kinds.collect(), fleet, span),
        &table("Mechanism", mechanisms.collect(), fleet, span),
        &table("Service", services.collect(), fleet, span),
        &options(fleet, span),
    ])
}

fn cpus(total: &Total, span: &Span) -> String {
    amount(total.seconds * span.covered.0.recip(), "")
}

fn share(total: &Total) -> String {
    words::share(
        total
            .seconds
            .over(Estimate::<Seconds>::from(total.cpu_seconds)),
    )
}

fn hosts(count: usize) -> String {
    format!("{count} host{}", if count == 1 { "" } else { "s" })
}

fn answer(fleet: &Fleet, span: &Span) -> Answer {
    let Fleet { whole, .. } = fleet;
    let unknown = fleet.hosts_with_unknown_tax;
    if whole.hosts == 0 {
        return Answer::of(Headline::without_figure(
            "What CPU mitigations cost this fleet is ",
            words::UNKNOWN,
            ": no host has a price for them.",
        ));
    }
    let (length, busy) = (
        words::span(span.covered),
        figure(whole.cpu_seconds / span.covered),
    );
    let in_share = format!(
        "That is {} of the {busy} CPUs that {} kept busy, on average over the {length} up to {}.",
        share(whole),
        hosts(whole.hosts),
        moment(span.until)
    );
    let money = whole.money.map(|it| {
        format!(
            "At the given prices, it cost {} in that time.",
            amount(it, "")
        )
    });
    let notes = [
        (span.covered < span.asked * 0.95).then(|| {
            format!(
                "Prometheus has data for only {length} of the {} that were asked for.",
                words::span(span.asked)
            )
        }),
        (unknown > 0).then(|| format!("That leaves out {} whose tax is unknown.", hosts(unknown))),
        (fleet.hosts_measured_in_part > 0).then(|| {
            format!(
                "There is data on {} for only a part of that time, and a host counts only while it is measured.",
                hosts(fleet.hosts_measured_in_part)
            )
        }),
        (fleet.hosts_with_unknown_architecture > 0).then(|| {
            format!(
                "The boot options leave out {} whose architecture is unknown: upgrade mitax there.",
                hosts(fleet.hosts_with_unknown_architecture)
            )
        }),
        (whole.money.is_some() && fleet.hosts_with_no_price > 0).then(|| {
            format!(
                "The money leaves out {} with no price.",
                hosts(fleet.hosts_with_no_price)
            )
        }),
        (fleet.hosts_that_changed_mode > 0).then(|| {
            format!(
                "The mode of {} changed in that time. Each counts as of its last kind, and its options' savings are of the whole span.",
                hosts(fleet.hosts_that_changed_mode)
            )
        }),
        list(&fleet.unpriced).map(|names| {
            format!("Unpriced on some hosts, so missing in whole or in part: {names}.")
        }),
    ];
    Answer {
        details: [in_share].into_iter().chain(money).collect(),
        notes: notes.into_iter().flatten().collect(),
        ..Answer::of(Headline::without_figure(
            "CPU mitigations cost this fleet ",
            &cpus(whole, span),
            " CPUs.",
        ))
    }
}

fn table(subject: &str, mut rows: Vec<(Cell, &Total)>, fleet: &Fleet, span: &Span) -> Table {
    rows.sort_by(|a, b| b.1.seconds.value.total_cmp(&a.1.seconds.value));
    let scale = Scale::holding(rows.iter().map(|(_, it)| it.seconds.value));
    let subtitle = match rows.len() {
        ..=MOST_ROWS => "on average".to_owned(),
        all => format!("the dearest {MOST_ROWS} of {all}"),
    };
    let rows = rows.into_iter().take(MOST_ROWS).map(|(name, total)| {
        let cost = Cell::number(cpus(total, span)).bar(Some(scale.estimate(total.seconds, PLAIN)));
        let money = Cell::number(
            total
                .money
                .map_or("no price".to_owned(), |it| amount(it, "")),
        );
        [
            name,
            Cell::number(total.hosts),
            cost,
            Cell::number(share(total)),
            money,
        ]
    });
    let title = (&*format!("By {}", subject.to_lowercase()), &*subtitle);
    let columns = [
        subject,
        "Hosts",
        "Cost in CPUs",
        "Share of CPU time",
        "Money",
    ];
    if fleet.whole.money.is_some() {
        Table::new(title, columns, rows)
    } else {
        let [columns @ .., _] = columns;
        Table::new(title, columns, rows.map(|[cells @ .., _]| cells))
    }
}

fn options<'a>(fleet: &'a Fleet, span: &Span) -> Options<'a> {
    let mut all: Vec<_> = fleet.remedies.values().collect();
    all.sort_by(|a, b| b.1.seconds.value.total_cmp(&a.1.seconds.value));
    let largest = KINDS.into_iter().flat_map(|kind| {
        all.iter()
            .copied()
            .filter(move |it| it.0.kind == kind)
            .take(MOST_OPTIONS_OF_A_KIND)
    });
    let saving = |is_replaced: bool, total: &Total| {
        let less = if is_replaced {
            ", less the cost of what takes its place"
        } else {
            ""
        };
        let money = total.money.map(|it| format!(", worth {}", amount(it, "")));
        format!(
            "On {}, it saves {} CPUs{}{less}.",
            hosts(total.hosts),
            cpus(total, span),
            money.unwrap_or_default()
        )
    };
    Options::new(
        largest
            .map(|(remedy, total)| (remedy, saving(!remedy.turns_on.is_empty(), total)))
            .collect(),
    )
}
