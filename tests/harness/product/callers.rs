//! A program whose two callers pay unequal shares of its tax, and what mitax says of them.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::guest::{Guest, Run};
use crate::host::{Arch, compile};

impl Guest {
    /// Adds the program under three names: `callers`, `light` and `heavy`.
    pub fn with_callers(self, arch: Arch) -> Result<Self> {
        let binary = compile(
            "guest-programs/callers",
            arch,
            &["-static", "-fno-omit-frame-pointer"],
        )?;
        let install = |guest: Self, name| guest.file(&binary, format!("/usr/bin/{name}"));
        Ok(["callers", "light", "heavy"]
            .into_iter()
            .fold(self, install))
    }
}

impl Run {
    /// Of the tax in a recording, in its `syscalls` or its `processes`.
    pub fn share_of(&self, recording: &str, list: &str, name: &str) -> Result<f64> {
        let recording: Value = self.json(recording)?;
        let parts = recording[list]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["name"] == name);
        let shares = parts.filter_map(|it| it["share_of_tax"]["value"].as_f64());
        shares
            .reduce(|a, b| a + b)
            .with_context(|| format!("no {name} in {}", recording[list]))
    }

    /// Of a flame graph, in the frames of that name.
    pub fn share_in_graph(&self, graph: &str, name: &str) -> Result<f64> {
        let titles = self
            .text(graph)?
            .split(&format!("<title>{name} ("))
            .skip(1)
            .collect::<Vec<_>>();
        let percents = titles.into_iter().filter_map(|it| {
            it.split_once("%)")?
                .0
                .rsplit(' ')
                .next()?
                .parse::<f64>()
                .ok()
        });
        Ok(percents
            .reduce(|a, b| a + b)
            .with_context(|| format!("no frame {name}"))?
            / 100.0)
    }
}
