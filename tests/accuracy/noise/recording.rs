//! Rounds of what the detector saw on this machine, which did not change between them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use mitax_harness::{Arch, DAEMON_SH, meter_binary, run_on_host};
use mitax_model::analysis::history::{Entry, Period};
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::stored::HistoryFile;
use mitax_model::tax::Bill;

/// The directory that holds the recording, if there is one.
///
/// Recording attaches mitax to the running kernel, so it is done only where `MITAX_NOISE` asks for
/// it, as `make update-noise` does.
pub fn find_or_record() -> Result<Option<PathBuf>> {
    let asked = env::var_os("MITAX_NOISE").map(PathBuf::from);
    let usual = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("noise");
    if !asked.as_ref().unwrap_or(&usual).join("1.json").exists() {
        let Some(directory) = &asked else {
            return Ok(None);
        };
        let tools = [
            ("meter", fs::read(meter_binary(Arch::HOST)?)?),
            ("daemon.sh", DAEMON_SH.into()),
        ];
        run_on_host(include_str!("record.sh"), &tools)?.save(directory)?;
    }
    Ok(Some(asked.unwrap_or(usual)))
}

pub fn read(directory: &Path) -> Result<Vec<Entry>> {
    let files = (1..).map_while(|round| fs::read(directory.join(format!("{round}.json"))).ok());
    let rounds: Vec<HistoryFile> =
        (files.map(|file| serde_json::from_slice(&file))).collect::<Result<_, _>>()?;
    rounds
        .into_iter()
        .map(Entry::from)
        .map(redis_alone)
        .collect()
}

/// Other work would dilute the tax, and with it the noise.
fn redis_alone(mut round: Entry) -> Result<Entry> {
    let mut redis =
        (round.services.remove("/mitax-noise")).context("a round has not seen Redis")?;
    round.services.clear();
    // A host has this even where it is zero, as the sign that calls were sampled.
    (redis.events.entry(Event::CallSecond(Call::Other))).or_default();
    // Only the mix matters, and it is scaled to a minute so that any round is long enough.
    let minute = Seconds(60.0);
    let scale = minute / redis.cpu_seconds;
    let events = redis.events.iter();
    round.periods = vec![Period {
        bill: Bill {
            wall_seconds: minute,
            cpu_seconds: minute,
            tax_seconds: Some(Estimate::default()),
            ..Bill::default()
        },
        events: events
            .map(|(&event, amount)| (event, amount * scale))
            .collect(),
    }];
    Ok(round)
}
