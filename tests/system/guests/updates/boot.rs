//! One boot of a host whose state directory outlives it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use mitax_harness::{Guest, Run};
use mitax_model::analysis::update::{Effect, Update};
use serde_json::Value;

pub struct BootWithHistory(pub Run);

impl BootWithHistory {
    /// What it leaves stays in `target/tmp/updates/NAME`, for a look at a failure.
    pub fn run(name: &str, guest: Guest, earlier: Option<&Self>, script: &str) -> Result<Self> {
        // The guest's clock counts instructions, so a busy host changes no result.
        let mut guest = (guest.icount_shift(2).with_meter()?).timeout(Duration::from_secs(1200));
        for (path, content) in earlier.iter().flat_map(|boot| &boot.0.files) {
            if path.starts_with("state") {
                guest = guest.bytes(content.clone(), Path::new("/").join(path));
            }
        }
        let run = guest.run(&format!("{}\n{script}", include_str!("boot.sh")))?;
        run.save(
            &Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join("updates")
                .join(name),
        )?;
        let boot = Self(run.checked()?);
        println!("{name}: {}", boot.history()?["update"]);
        Ok(boot)
    }

    pub fn history(&self) -> Result<Value> {
        self.0.json("history.json")
    }

    pub fn update(&self) -> Result<Update> {
        Ok(serde_json::from_value(self.history()?["update"].take())?)
    }

    pub fn effect(&self) -> Result<Effect> {
        self.update()?.effect.context("there is no effect")
    }

    /// A label of `mitax_update_info` in the scrape of that name.
    pub fn label(&self, scrape: &str, label: &str) -> Result<String> {
        let values = self.0.scrape(scrape)?.sum_by("mitax_update_info", label);
        values.into_keys().next().context("no mitax_update_info")
    }
}
