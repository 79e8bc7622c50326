//! Reads one service from a saved `/live.json`.

use anyhow::{Context, Result};
use mitax_model::tax::{Activity, Bill};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct LiveJson {
    services: Vec<ServiceJson>,
}

#[derive(Deserialize)]
pub struct ServiceJson {
    name: String,
    #[serde(flatten)]
    pub bill: Bill,
    pub activity: Activity,
}

impl LiveJson {
    /// Returns the service that a script started under this name.
    pub fn service(&self, name: &str) -> Result<&ServiceJson> {
        let unit = format!("/{name}.service");
        let found = self.services.iter().find(|it| it.name.ends_with(&unit));
        found.with_context(|| format!("mitax has not seen {name}"))
    }
}
