//! `mitax status`: the vulnerabilities of a host, and the mechanisms that really run on it.

mod text;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use mitax_host::report::{self, Report};
use mitax_host::{Roots, printable, read_host};

use crate::{json, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Read another host's report, of at most 1 MiB: the output of `lscpu`, `lscpu --json` or
    /// `grep . /sys/devices/system/cpu/vulnerabilities/*`.
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let output = if let Some(path) = &arguments.from {
        let name = printable(path.as_os_str().as_encoded_bytes());
        let report = read_report(path).with_context(|| format!("cannot read the report {name}"))?;
        if arguments.json {
            json::render(&report.mitigations)?
        } else {
            text::of_report(&report)
        }
    } else {
        let host = read_host(&Roots::default())?;
        if arguments.json {
            json::render(&host)?
        } else {
            text::of_host(&host)
        }
    };
    terminal::print(&output)
}

fn read_report(path: &Path) -> anyhow::Result<Report> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(report::MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    Ok(report::parse(&bytes)?)
}
