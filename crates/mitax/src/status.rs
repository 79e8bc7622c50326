//! `mitax status`: the vulnerabilities of a host, and the mechanisms that really run on it.

mod table;
mod text;

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use mitax_host::report::{self, Report};
use mitax_host::{Roots, printable, read_host};
use serde::Serialize;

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
            json(&report.mitigations)?
        } else {
            text::of_report(&report)
        }
    } else {
        let host = read_host(&Roots::default())?;
        if arguments.json {
            json(&host)?
        } else {
            text::of_host(&host)
        }
    };
    match io::stdout().write_all(output.as_bytes()) {
        // As under `| head`: the reader has what it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

fn read_report(path: &Path) -> anyhow::Result<Report> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(report::MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    Ok(report::parse(&bytes)?)
}

fn json(value: &impl Serialize) -> anyhow::Result<String> {
    // JSON lets C1 controls and direction overrides through, and a terminal obeys them.
    let mut ascii = String::new();
    for unit in serde_json::to_string_pretty(value)?.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}")?,
        }
    }
    Ok(ascii + "\n")
}
