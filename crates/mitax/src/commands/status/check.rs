//! Prints the status as a Nagios plugin does: one line, and an exit status.

use std::process::ExitCode;

use mitax_host::printable;
use mitax_host::report::Report;
use mitax_model::host::{State, Vulnerability};

use crate::commands::terminal;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum NagiosState {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

type Test = fn(&Vulnerability) -> bool;

/// The findings are listed with the most severe first.
const FINDINGS: [(NagiosState, &str, Test); 3] = [
    (NagiosState::Critical, "vulnerable", |found| {
        found.state == State::Vulnerable
    }),
    (NagiosState::Unknown, "unknown", |found| {
        found.state == State::Unknown
    }),
    // As in "Mitigation: Clear CPU buffers; SMT vulnerable", or arm64's "CSV2, but not BHB".
    (NagiosState::Warning, "partly mitigated", |found| {
        let detail = found.detail.to_lowercase();
        found.state == State::Mitigated
            && (detail.contains("vulnerable") || detail.contains("but not"))
    }),
];

/// The facts that a verdict rests on.
pub struct Evidence {
    pub vulnerabilities: Vec<Vulnerability>,
    /// The reasons why the list of vulnerabilities may be incomplete.
    pub doubts: Vec<String>,
}

impl From<&Report> for Evidence {
    fn from(report: &Report) -> Self {
        Self {
            vulnerabilities: report.mitigations.vulnerabilities.clone(),
            doubts: report.doubts.iter().map(ToString::to_string).collect(),
        }
    }
}

/// Prints the verdict. An error becomes UNKNOWN, since Nagios would take status 1 for a warning.
pub fn run(found: anyhow::Result<Evidence>) -> ExitCode {
    let (level, text) = match found {
        Ok(all) => judge(&all),
        Err(error) => (NagiosState::Unknown, plain(&format!("{error:#}"))),
    };
    let printed = terminal::print(&format!("MITAX {level} - {text}\n"));
    (printed.map_or(NagiosState::Unknown, |()| level) as u8).into()
}

pub fn judge(evidence: &Evidence) -> (NagiosState, String) {
    let all = &evidence.vulnerabilities;
    if all.is_empty() && evidence.doubts.is_empty() {
        return (
            NagiosState::Unknown,
            "the kernel reports nothing".to_owned(),
        );
    }
    let (mut gravest, mut clauses, mut counts) = (None, Vec::new(), Vec::new());
    for (level, label, applies) in FINDINGS {
        let names: Vec<_> = all
            .iter()
            .filter(|found| applies(found))
            .map(name)
            .collect();
        let doubts = match level {
            NagiosState::Unknown => &evidence.doubts[..],
            _ => &[],
        };
        let count = names.len() + doubts.len();
        counts.push(format!("{}={count}", label.replace(' ', "_")));
        if count > 0 {
            gravest.get_or_insert(level);
        }
        if !names.is_empty() {
            clauses.push(format!("{label}: {}", names.join(", ")));
        }
        clauses.extend(doubts.iter().cloned());
    }
    if clauses.is_empty() {
        clauses.push(format!("all {} are mitigated or do not apply", all.len()));
    }
    let text = format!("{} | {}", plain(&clauses.join(". ")), counts.join(" "));
    (gravest.unwrap_or(NagiosState::Ok), text)
}

fn name(found: &Vulnerability) -> String {
    if found.cves.is_empty() {
        found.name.clone()
    } else {
        format!("{} ({})", found.name, found.cves.join(" "))
    }
}

/// Makes text safe for Nagios, where a bar would start the performance data.
fn plain(text: &str) -> String {
    printable(text).replace('|', "/")
}
