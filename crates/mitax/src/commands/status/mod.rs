//! `mitax status`: the vulnerabilities of a host, and the mechanisms that really run on it.
//!
//! It reads this host, or reports that were pasted from others, and loads no probe.

mod check;
mod inventory;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use mitax_host::report::{self, Report};
use mitax_host::{Roots, printable, read_host};
use mitax_model::host::Mitigations;
use serde::Serialize;

use self::check::Evidence;
use self::inventory::Inventory;
use super::terminal;
use crate::render::view::status::{of_host, of_report};
use crate::storage::name_of;

#[derive(clap::Args)]
pub struct StatusArguments {
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Print one line and exit as a Nagios plugin: 0 protected, 1 partly, 2 vulnerable, 3 unknown.
    #[arg(long, conflicts_with = "json")]
    check: bool,
    /// Print the reports as CSV, one line a host.
    #[arg(long, requires = "from", conflicts_with_all = ["json", "check"])]
    csv: bool,
    /// Read other hosts' reports, each of at most 16 MiB: the output of `lscpu`, `lscpu --json` or
    /// `grep . /sys/devices/system/cpu/vulnerabilities/*`, a node exporter's scrape, or Phoronix's notes.
    /// A file may hold many hosts' output from Ansible, pdsh, clush, parallel-ssh or Salt.
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
}

enum Reports {
    One(Report),
    Many(Inventory),
}

/// The JSON of one host's report.
#[derive(Serialize)]
struct ReportJson<'a> {
    #[serde(flatten)]
    mitigations: &'a Mitigations,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<String>,
}

pub fn run(arguments: &StatusArguments) -> anyhow::Result<ExitCode> {
    if arguments.check {
        return Ok(check::run(evidence(arguments)));
    }
    if arguments.from.is_empty() {
        let host = read_host(&Roots::default())?;
        terminal::print_result(arguments.json, &host, &of_host(&host).text())?;
        return Ok(ExitCode::SUCCESS);
    }
    match read_reports(arguments)? {
        Reports::One(it) => {
            let reading = ReportJson {
                mitigations: &it.mitigations,
                doubts: Evidence::from(&it).doubts,
            };
            terminal::print_result(arguments.json, &reading, &of_report(&it).text())?;
        }
        Reports::Many(all) => {
            let text = if arguments.csv {
                all.csv()?
            } else {
                all.text()
            };
            terminal::print_result(arguments.json, &all, &text)?;
            for doubt in all.doubts() {
                terminal::remark(&format!("mitax: {doubt}\n"));
            }
            let errors: Vec<_> = all.errors().map(String::as_str).collect();
            ensure!(errors.is_empty(), "{}", errors.join("\n"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn is_check(words: &[OsString]) -> bool {
    words.get(1).is_some_and(|word| word == "status") && words.contains(&"--check".into())
}

/// Reports bad arguments as UNKNOWN, since Nagios would take status 2 for a vulnerable host.
pub fn refuse_check(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    check::run(Err(anyhow!("{}", text.lines().next().unwrap_or_default())))
}

fn evidence(arguments: &StatusArguments) -> anyhow::Result<Evidence> {
    if arguments.from.is_empty() {
        return Ok(Evidence {
            vulnerabilities: read_host(&Roots::default())?.mitigations.vulnerabilities,
            doubts: Vec::new(),
        });
    }
    match read_reports(arguments)? {
        Reports::One(report) => Ok(Evidence::from(&report)),
        Reports::Many(all) => Ok(all.evidence()),
    }
}

fn read_reports(arguments: &StatusArguments) -> anyhow::Result<Reports> {
    let mut all = Inventory::default();
    for path in &arguments.from {
        let reports = read_file(path);
        let is_alone = arguments.from.len() == 1 && !arguments.csv;
        let is_list =
            |all: &Vec<Report>| all.len() > 1 || all[0].mitigations.vulnerabilities.is_empty();
        if is_alone && !reports.as_ref().is_ok_and(is_list) {
            return Ok(Reports::One(reports?.remove(0)));
        }
        all.add(&printable(path.as_os_str().as_encoded_bytes()), &reports);
    }
    Ok(Reports::Many(all))
}

fn read_file(path: &Path) -> anyhow::Result<Vec<Report>> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(report::MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        anyhow::Ok(report::parse(&bytes)?)
    };
    read().with_context(|| format!("cannot read the report {}", name_of(path)))
}
