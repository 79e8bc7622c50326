//! One side of a comparison: named series of repeated measurements.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::tax::Bill;

#[derive(Clone, Debug, Default)]
pub struct Side {
    pub source: Source,
    pub series: Vec<Series>,
    /// The mean, with the series of its CPU time. `None` for a table, and where the tax is unknown.
    pub taxed: Option<(Bill, &'static str)>,
    pub warnings: Vec<String>,
    /// A recording's command is compared with the other side's, and never shown.
    pub(super) command: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// `None` for a table.
    pub host: Option<Host>,
    /// What was recorded.
    pub subject: Option<String>,
    #[serde(default)]
    pub failed_runs: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub name: String,
    /// The sides are matched by this instead of the name, where that hides a command's arguments.
    pub command: Option<String>,
    /// In a wide table, this is the column that the values came from.
    pub column: Option<String>,
    pub unit: Option<String>,
    pub better: Option<Better>,
    pub gate: Gate,
    pub values: Vec<f64>,
    /// Of an estimate's mean. All of the runs share one calibration, so their spread hides its error.
    pub bounds: Option<[f64; 2]>,
    /// The mechanisms that have only a published range, and the bounds without those ranges.
    pub assumed: BTreeSet<Mechanism>,
    pub measured_bounds: Option<[f64; 2]>,
    /// What a tax leaves out.
    pub unpriced: BTreeSet<Mechanism>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

/// How a change for the worse is held against a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    /// As a fraction of the value before.
    #[default]
    Relative,
    /// The values are shares of CPU time, and a tax that doubles from next to nothing is harmless.
    Points,
    /// Another series has the same loss.
    Exempt,
}

/// Names that differ only in letter case or spacing are the same name.
pub fn folded(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

impl Series {
    pub(super) fn key(&self) -> String {
        folded(self.command.as_ref().unwrap_or(&self.name))
    }
}

impl Side {
    pub fn of_table(name: String, series: Vec<Series>) -> Self {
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
