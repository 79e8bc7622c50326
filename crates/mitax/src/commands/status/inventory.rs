//! Many hosts' reports, one line a host.

use mitax_host::report::Report;
use mitax_model::host::{Mitigations, State, Vulnerability};
use serde::Serialize;

use super::check::{Level, judge};
use crate::render::table::{self, cell};

/// A spreadsheet would run a cell that starts so.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

#[derive(Default, Serialize)]
pub struct Inventory {
    hosts: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    host: String,
    verdict: String,
    #[serde(flatten)]
    mitigations: Option<Mitigations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Inventory {
    pub fn add(&mut self, file: &str, reports: &anyhow::Result<Vec<Report>>) {
        let line = |report: &Report| Line {
            host: report.instance.clone().unwrap_or(file.to_owned()),
            verdict: judge(&report.mitigations.vulnerabilities).0.to_string(),
            mitigations: Some(report.mitigations.clone()),
            error: None,
        };
        match reports {
            Ok(reports) => self.hosts.extend(reports.iter().map(line)),
            Err(error) => self.hosts.push(Line {
                host: file.to_owned(),
                verdict: Level::Unknown.to_string(),
                mitigations: None,
                error: Some(format!("{error:#}")),
            }),
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.hosts.iter().flat_map(|it| &it.error)
    }

    /// Each is named with its host. A file that cannot be read is one whose state is unknown.
    pub fn vulnerabilities(&self) -> Vec<Vulnerability> {
        let of_host = |line: &Line| {
            let all = line.mitigations.iter().flat_map(|it| &it.vulnerabilities);
            let named = |it: &Vulnerability| Vulnerability {
                name: format!("{} on {}", it.name, line.host),
                ..it.clone()
            };
            let unread = line.error.as_ref().map(|_| Vulnerability {
                name: format!("all of {}, which cannot be read", line.host),
                state: State::Unknown,
                detail: String::new(),
                cves: Vec::new(),
                unknown_wording: Vec::new(),
            });
            all.map(named).chain(unread).collect::<Vec<_>>()
        };
        self.hosts.iter().flat_map(of_host).collect()
    }

    pub fn text(&self) -> String {
        let header = ["HOST", "VERDICT", "MODE", "VULNERABLE TO"].map(String::from);
        let rows = [header]
            .into_iter()
            .chain(self.hosts.iter().map(Line::cells));
        table::render(&rows.map(|row| row.map(|it| cell(&it))).collect::<Vec<_>>())
    }

    pub fn csv(&self) -> anyhow::Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["host", "verdict", "mode", "vulnerable_to"])?;
        let as_text = |it: String| {
            if it.trim_start().starts_with(FORMULA_STARTS) {
                format!("'{it}")
            } else {
                it
            }
        };
        for line in &self.hosts {
            writer.write_record(line.cells().map(as_text))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

impl Line {
    fn cells(&self) -> [String; 4] {
        let (mode, open) = self.mitigations.as_ref().map_or_else(
            || ("unknown".to_owned(), "unknown".to_owned()),
            |found| {
                let open =
                    (found.vulnerabilities.iter()).filter(|it| it.state == State::Vulnerable);
                (
                    found.mode.clone(),
                    open.map(|it| &*it.name).collect::<Vec<_>>().join(" "),
                )
            },
        );
        [self.host.clone(), self.verdict.clone(), mode, open]
    }
}
