//! Holds one side of a comparison, as named series of repeated measurements.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::tax::Bill;

#[derive(Clone, Debug, Default)]
pub struct Side {
    pub source: Source,
    pub series: Vec<MeasuredSeries>,
    /// The mean bill and the name of its CPU time's series, unless this is a table or the tax is
    /// unknown.
    pub taxed: Option<(Bill, &'static str)>,
    pub warnings: Vec<String>,
    /// A recording's command is compared with the other side's, and never shown.
    pub(super) command: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// The host that was measured, which a table does not give.
    pub host: Option<Host>,
    /// A description of what was recorded.
    pub subject: Option<String>,
    #[serde(default)]
    pub failed_runs: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeasuredSeries {
    pub name: String,
    /// The sides are matched by this instead of the name, where that hides a command's arguments.
    pub command: Option<String>,
    /// In a wide table, this is the column that the values came from.
    pub column: Option<String>,
    pub unit: Option<String>,
    pub better: Option<Better>,
    pub gate: Gate,
    pub values: Vec<f64>,
    /// The bounds of the mean, if the values are estimates. All of the runs share one calibration,
    /// so their spread hides its error.
    pub bounds: Option<[f64; 2]>,
    /// The mechanisms that have only a published range, and the bounds without those ranges.
    pub assumed: BTreeSet<Mechanism>,
    pub measured_bounds: Option<[f64; 2]>,
    /// The mechanisms that the tax leaves out.
    pub unpriced: BTreeSet<Mechanism>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

/// How a regression is measured against a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    /// It is measured as a fraction of the value before.
    #[default]
    Relative,
    /// It is measured in points of CPU time, since a tax that doubles from almost nothing is
    /// harmless.
    Points,
    /// It is not checked, because another series has the same loss.
    Exempt,
}

/// Normalises letter case and spacing, so that names which differ only in those match.
pub fn folded(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

impl MeasuredSeries {
    pub(super) fn key(&self) -> String {
        folded(self.command.as_ref().unwrap_or(&self.name))
    }
}

impl Side {
    pub fn of_table(name: String, series: Vec<MeasuredSeries>) -> Self {
        let source = Source {
            name,
            ..Source::default()
        };
        Self {
            source,
            series,
            ..Self::default()
        }
    }
}
