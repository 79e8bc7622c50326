//! The rows that the full screen and the plain text both show. The first of each is its header.

use std::fmt::Display;

use mitax_model::host::{Host, Vulnerability};
use mitax_model::tax::{Bill, Part};

use super::{MechanismLine, Service, words};
use crate::render::figures::figure;
use crate::render::prose;
use crate::render::table::{self, cell};

fn with_header<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = table::Row<COLUMNS>>,
) -> Vec<[String; COLUMNS]> {
    let rows: Vec<_> = [header.map(cell)].into_iter().chain(rows).collect();
    table::lines(&rows, prose::escaped)
}

pub fn mechanisms(bill: &Bill, host: &Host) -> Vec<[String; 3]> {
    let row = |line: MechanismLine| {
        [
            cell(line.name),
            cell(line.cost),
            cell(line.name.row().summary),
        ]
    };
    with_header(
        ["MECHANISM", "SHARE OF CPU TIME", "WHAT IT DOES"],
        MechanismLine::all_of(bill, host).into_iter().map(row),
    )
}

pub fn services(services: &[Service]) -> Vec<[String; 5]> {
    let row = |service @ Service { bill, .. }: &Service| {
        [
            service.title(),
            words::cpus(bill.tax_cpus()),
            words::share(bill.share()),
            figure(bill.busy_cpus()),
            prose::list(bill.main_mechanism()).unwrap_or_else(|| "-".into()),
        ]
        .map(cell)
    };
    with_header(
        [
            "SERVICE",
            "COST IN CPUS",
            "SHARE OF ITS TIME",
            "BUSY",
            "MOSTLY FOR",
        ],
        services.iter().map(row),
    )
}

pub fn vulnerabilities(host: &Host) -> Vec<[String; 4]> {
    let rows = words::vulnerabilities(host).map(|found| vulnerability_row(found, found.state));
    with_header(["VULNERABILITY", "STATE", "CVE", "MITIGATION"], rows)
}

/// It takes as many lines as its CVEs or its clauses need.
pub fn vulnerability_row(found: &Vulnerability, state: impl Display) -> table::Row<4> {
    let clauses = found.detail.split("; ").map(str::to_owned).collect();
    [cell(&found.name), cell(state), found.cves.clone(), clauses]
}

pub fn parts(subject: &str, parts: &[Part]) -> Vec<[String; 2]> {
    let row = |part| [words::part_name(part), words::part_share(part)].map(cell);
    with_header([subject, "SHARE OF THE TAX"], parts.iter().map(row))
}

/// The few largest, on one line.
pub fn main_parts(parts: &[Part]) -> Option<String> {
    const MOST: usize = 3;
    let named = |part: &Part| {
        format!(
            "{} {:.0}%",
            words::part_name(part),
            part.share_of_tax.value * 100.0
        )
    };
    prose::list(parts.iter().take(MOST).map(named))
}
