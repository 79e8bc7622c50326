//! What each command and the page have to say, as documents.

mod activity;
pub mod amounts;
mod basis;
pub mod calibration;
pub mod comparison;
#[cfg(test)]
pub mod example;
pub mod fleet;
pub mod history;
pub mod narrowing;
pub mod options;
pub mod page;
mod plots;
pub mod prediction;
mod recent;
pub mod recording;
pub mod report;
mod rises;
mod slowdown;
pub mod status;
mod tables;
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

pub use self::recent::Recent;
pub use self::verdict::{UpdateVerdict, cause, describe};
use crate::render::document::Section;

pub const KIND: &str = "live";
pub const FORMAT: u32 = 1;

/// This describes a host just now, and is what `/live.json` serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    kind: String,
    format: u32,
    pub hostname: String,
    pub host: Host,
    /// This is the bill for the last minute or two.
    pub recent: Bill,
    #[serde(default)]
    pub activity: Activity,
    /// These services ran in that time. The one that paid most is first.
    pub services: Vec<LiveService>,
    /// These bills cover up to an hour without gaps. The oldest is first.
    pub timeline: Vec<Bill>,
    /// mitax itself took this much CPU time while the recent bill ran.
    pub overhead_seconds: Seconds,
    /// This is `None` if no history is kept.
    pub update: Option<UpdateVerdict>,
    /// These are the caveats on the figures.
    pub notes: Vec<String>,
    #[serde(default)]
    pub options: Vec<Advice>,
    /// These tables say what the last update did. Only the page shows them.
    #[serde(skip)]
    pub rises: Vec<Section>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveService {
    pub name: String,
    #[serde(default, skip_serializing_if = "Identity::is_empty")]
    pub identity: Identity,
    #[serde(flatten)]
    pub bill: Bill,
    /// This is the CPU time of the service's tasks that opted in to each mechanism.
    pub exposed_seconds: BTreeMap<Mechanism, Seconds>,
    #[serde(flatten)]
    pub why: Why,
    #[serde(default)]
    pub activity: Activity,
}

impl Live {
    pub fn is_measuring(&self) -> bool {
        self.recent.wall_seconds.0 == 0.0
    }
}

impl LiveService {
    /// Returns what people call it.
    pub fn title(&self) -> String {
        (self.identity.title()).unwrap_or_else(|| words::service_name(&self.name).to_owned())
    }
}
