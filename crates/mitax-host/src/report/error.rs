//! The reasons why a report cannot be parsed.

use crate::printable;

/// The size limit of a report, which is enough for 5,000 hosts in one scrape.
pub const MAX_BYTES: u64 = 16 << 20;
const FORMS: &str = "give the output of `lscpu` (util-linux 2.34 or later), `lscpu --json` or \
                     `grep . /sys/devices/system/cpu/vulnerabilities/*`, Phoronix's security \
                     notes, or a scrape of node_exporter with --collector.cpu_vulnerabilities";

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("it is larger than the limit of {} MiB; split it by host", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not valid `lscpu --json` output; save the output again, whole")]
    Json(#[from] serde_json::Error),
    #[error("it has no vulnerability lines; {FORMS}")]
    NoVulnerabilities,
    #[error("it says \"{0}\", and has no status in a form that mitax reads; {FORMS}")]
    UnknownForm(String),
    #[error("it has no vulnerability lines, and says \"{0}\"")]
    CommandFailed(String),
    #[error("a series of node_cpu_vulnerabilities_info is cut short; save the scrape again, whole")]
    CutSeries,
    #[error("its series have no `mitigation` label, which takes node_exporter 1.8 or later")]
    NoWording,
    #[error(
        "it says both \"{}\" and \"{}\" of {name}; give the report of one boot of one host",
        printable(first),
        printable(second)
    )]
    Contradiction {
        name: String,
        first: String,
        second: String,
    },
}
