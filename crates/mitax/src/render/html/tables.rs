//! The tables that the page and the reports both have.

use mitax_model::analysis::advice::Advice;
use mitax_model::host::{Host, State};
use mitax_model::tax::{Bill, Part, Why};

use super::bar::{BETTER, NEUTRAL, PLAIN, Scale, WORSE};
use super::options::anchor;
use super::table::{Cell, Table};
use crate::render::figures::figure;
use crate::render::prose::list;
use crate::render::view::advice::{self, guards_against};
use crate::render::view::{MechanismLine, Palette, RiseRow, Rises, tables, words};

/// Each links to those of `options` that would lower it.
pub fn mechanisms(bill: &Bill, host: &Host, palette: &Palette, options: &[Advice]) -> Table {
    let lines = MechanismLine::all_of(bill, host);
    let scale = Scale::holding(lines.iter().filter_map(|line| Some(line.share?.value)));
    let offer = |option: &Advice| {
        let saving = option.saving.map_or("an unknown amount".to_owned(), |it| {
            advice::amount(it * 100.0, "%")
        });
        (
            format!("{}: saves {saving}", option.remedy.summary),
            Some(format!("#{}", anchor(&option.remedy))),
        )
    };
    let row = |line: &MechanismLine| {
        let bar = line
            .share
            .map(|share| scale.estimate(share, palette.css(line.name)));
        let offers = options
            .iter()
            .filter(|it| it.remedy.touches(line.name))
            .map(offer);
        [
            Cell::name(line.name).remarks([line.name.row().summary]),
            Cell::number(&line.cost).bar(bar),
            Cell::text(guards_against(line.name, &host.mitigations).join(", ")).links(offers),
        ]
    };
    let columns = ["Mechanism", "Share of CPU time", "Guards against"];
    Table::new(("What for", "by mechanism"), columns, lines.iter().map(row))
}

pub fn services(services: Vec<(Cell, &Bill, &Why)>, palette: &Palette) -> Table {
    let scale = Scale::holding(
        services
            .iter()
            .filter_map(|(_, bill, _)| Some(bill.tax_cpus()?.value)),
    );
    let row = |(name, bill, why): (Cell, &Bill, &Why)| {
        let colour = bill.main_mechanism().map_or(NEUTRAL, |it| palette.css(it));
        [
            name,
            Cell::number(words::cpus(bill.tax_cpus()))
                .bar(bill.tax_cpus().map(|it| scale.estimate(it, colour))),
            Cell::number(words::share(bill.share())),
            Cell::number(figure(bill.busy_cpus())),
            Cell::text(list(bill.main_mechanism()).unwrap_or_default())
                .remarks(tables::main_parts(&why.syscalls)),
        ]
    };
    let columns = [
        "Service",
        "Cost in CPUs",
        "Share of its CPU time",
        "Busy CPUs",
        "Mostly for",
    ];
    Table::new(
        ("Who pays", "by service"),
        columns,
        services.into_iter().map(row),
    )
}

pub fn why(why: &Why) -> String {
    let table = |subtitle, subject, parts: &[Part]| {
        let scale = Scale::holding(parts.iter().map(|it| it.share_of_tax.value));
        let row = |part: &Part| {
            let bar = scale.estimate(part.share_of_tax, PLAIN);
            [
                Cell::name(words::part_name(part)),
                Cell::number(words::part_share(part)).bar(Some(bar)),
            ]
        };
        Table::new(
            ("Why", subtitle),
            [subject, "Share of the tax"],
            parts.iter().map(row),
        )
    };
    let sides = [
        table("by syscall", "Syscall", &why.syscalls),
        table("by process", "Process", &why.processes),
    ];
    format!(
        r#"<div class="pair" data-key="why">{}{}</div>"#,
        sides[0], sides[1]
    )
}

pub fn rises(title: &str, tables: impl IntoIterator<Item = Rises>) -> String {
    let drawn = |table: &Rises| {
        let scale = Scale::holding(table.rows.iter().filter_map(|row| Some(row.rise?.value)));
        let row = |row: &RiseRow| {
            let bar = row.rise.map(|rise| {
                let colour = [(rise.lower > 0.0, WORSE), (rise.upper < 0.0, BETTER)]
                    .into_iter()
                    .find(|it| it.0);
                scale.estimate(rise, colour.map_or(NEUTRAL, |it| it.1))
            });
            [
                Cell::name(&row.name).remarks(&row.remarks),
                Cell::number(&row.size).bar(bar),
            ]
        };
        let subtitle = format!("by {}", table.subject.to_lowercase());
        Table::new(
            (title, &subtitle),
            [table.subject, table.measure],
            table.rows.iter().map(row),
        )
        .to_string()
    };
    tables.into_iter().map(|it| drawn(&it)).collect()
}

pub fn vulnerabilities(host: &Host, subtitle: &str) -> Table {
    let rows = words::vulnerabilities(host).map(|found| {
        [
            Cell::name(&found.name).remarks(&found.cves),
            Cell::tag(found.state),
            Cell::text(&found.detail),
        ]
    });
    let unaffected = host
        .mitigations
        .vulnerabilities
        .iter()
        .filter(|it| it.state == State::NotAffected);
    let mut table = Table::new(
        ("Vulnerabilities", subtitle),
        ["Vulnerability", "State", "Mitigation"],
        rows,
    );
    table.note = list(unaffected.map(|it| &it.name)).map(|names| format!("Not affected: {names}."));
    table
}
