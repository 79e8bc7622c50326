//! What the page, `top` and the report show: sums over stretches of time, and words for them.

pub mod advice;
mod basis;
#[cfg(test)]
pub mod example;
mod layers;
mod lines;
mod narrowing;
mod palette;
mod recent;
mod rises;
mod slowdown;
pub mod tables;
#[cfg(test)]
mod tests;
mod timeline;
pub mod trial;
mod verdict;
pub mod words;

use std::collections::BTreeMap;

use mitax_model::analysis::advice::Advice;
use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism;
use mitax_model::stats::Seconds;
use mitax_model::tax::{Activity, Bill, Identity, Why};
use serde::{Deserialize, Serialize};

pub use self::basis::Basis;
pub use self::layers::{layers, plot_ceiling};
pub use self::lines::MechanismLine;
pub use self::narrowing::how_to_narrow;
pub use self::palette::Palette;
pub use self::recent::Recent;
pub use self::rises::{RiseRow, Rises};
pub use self::verdict::{UpdateVerdict, cause, describe};

pub const KIND: &str = "live";
pub const FORMAT: u32 = 1;

/// A host just now. This is what `/live.json` serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    kind: String,
    format: u32,
    pub hostname: String,
    pub host: Host,
    /// The last minute or two.
    pub recent: Bill,
    #[serde(default)]
    pub activity: Activity,
    /// Those that ran in that time, the dearest first.
    pub services: Vec<Service>,
    /// Up to an hour without gaps, the oldest first.
    pub timeline: Vec<Bill>,
    /// What mitax itself took of the recent time.
    pub overhead_seconds: Seconds,
    /// `None` if no history is kept.
    pub update: Option<UpdateVerdict>,
    /// What a reader of the figures should know.
    pub notes: Vec<String>,
    #[serde(default)]
    pub options: Vec<Advice>,
    /// What the last update did. Only the page shows it.
    #[serde(skip)]
    pub rises: Vec<Rises>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    #[serde(default, skip_serializing_if = "Identity::is_empty")]
    pub identity: Identity,
    #[serde(flatten)]
    pub bill: Bill,
    /// CPU time of its tasks that opted in to a mechanism.
    pub exposed_seconds: BTreeMap<Mechanism, Seconds>,
    #[serde(flatten)]
    pub why: Why,
    #[serde(default)]
    pub activity: Activity,
}

impl Service {
    /// What people call it.
    pub fn title(&self) -> String {
        self.identity.title().unwrap_or_else(|| self.name.clone())
    }

    /// What the title leaves unsaid.
    pub fn description(&self) -> Option<&str> {
        words::describe_service(&self.name).or((!self.identity.is_empty()).then_some(&self.name))
    }
}
