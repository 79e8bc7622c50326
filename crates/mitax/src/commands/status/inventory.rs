//! Lists many hosts' reports, one line a host.

use mitax_host::report::{Doubt, Report};
use mitax_model::host::{Mitigations, State, Vulnerability};
use serde::Serialize;

use super::check::{Evidence, NagiosState, judge};
use crate::render::document::{Cell, Document, Section};

/// A spreadsheet would run a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

#[derive(Default, Serialize)]
pub struct Inventory {
    hosts: Vec<HostRow>,
}

#[derive(Serialize)]
struct HostRow {
    host: String,
    verdict: String,
    #[serde(flatten)]
    mitigations: Option<Mitigations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<String>,
}

impl Inventory {
    pub fn add(&mut self, file: &str, reports: &anyhow::Result<Vec<Report>>) {
        match reports {
            Ok(reports) => self
                .hosts
                .extend(reports.iter().map(|it| HostRow::new(file, it))),
            Err(error) => self.hosts.push(HostRow::unread(file, format!("{error:#}"))),
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.hosts.iter().flat_map(|it| &it.error)
    }

    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let named = |line: &HostRow| -> Vec<_> {
            let doubts = line.doubts.iter();
            doubts.map(|it| format!("on {}, {it}", line.host)).collect()
        };
        self.hosts.iter().flat_map(named)
    }

    /// Returns every vulnerability, named with its host. A host that cannot be read is a doubt.
    pub fn evidence(&self) -> Evidence {
        let of_host = |line: &HostRow| {
            let all = line.mitigations.iter().flat_map(|it| &it.vulnerabilities);
            let named = |it: &Vulnerability| Vulnerability {
                name: format!("{} on {}", it.name, line.host),
                ..it.clone()
            };
            all.map(named).collect::<Vec<_>>()
        };
        Evidence {
            vulnerabilities: self.hosts.iter().flat_map(of_host).collect(),
            doubts: self.errors().cloned().chain(self.doubts()).collect(),
        }
    }

    pub fn text(&self) -> String {
        let rows = self.hosts.iter().map(|it| it.cells().map(Cell::text));
        let table = Section::table(["Host", "Verdict", "Mode", "Vulnerable to"], rows);
        Document::from_sections([table]).text()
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

impl HostRow {
    fn new(file: &str, report: &Report) -> Self {
        let host = report.instance.as_deref().unwrap_or(file);
        if let [Doubt::NoReport(cause)] = &report.doubts[..] {
            return Self::unread(host, format!("cannot read the report of {host}: {cause}"));
        }
        let evidence = Evidence::from(report);
        Self {
            host: host.to_owned(),
            verdict: judge(&evidence).0.to_string(),
            mitigations: Some(report.mitigations.clone()),
            error: None,
            doubts: evidence.doubts,
        }
    }

    fn unread(host: &str, error: String) -> Self {
        Self {
            host: host.to_owned(),
            verdict: NagiosState::Unknown.to_string(),
            mitigations: None,
            error: Some(error),
            doubts: Vec::new(),
        }
    }

    fn cells(&self) -> [String; 4] {
        let (host, verdict) = (self.host.clone(), self.verdict.clone());
        let Some(found) = &self.mitigations else {
            return [host, verdict, "unknown".into(), "unknown".into()];
        };
        let open = (found.vulnerabilities.iter()).filter(|it| it.state == State::Vulnerable);
        let open: Vec<_> = open.map(|it| &*it.name).collect();
        [host, verdict, found.mode.clone(), open.join(" ")]
    }
}
