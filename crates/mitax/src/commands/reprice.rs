//! `mitax reprice`: a recording's tax with a reference that came later.

use std::path::PathBuf;

use anyhow::Context;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Recording;

use super::terminal;
use crate::daemon::logs;
use crate::render::view::recording::document;
use crate::storage::{self, Kind, Output, name_of, references};

#[derive(clap::Args)]
pub struct RepriceArguments {
    /// What `mitax record` wrote, of at most 16 MiB.
    recording: PathBuf,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH")]
    reference: PathBuf,
    /// Where to write the recording with its new prices, as JSON that only you can read.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(arguments: &RepriceArguments) -> anyhow::Result<()> {
    logs::show_warnings();
    let output = Output::prepare(&arguments.output, Kind::Recording)?;
    let recording: Recording = storage::read(&arguments.recording)?;
    let name = name_of(&arguments.reference);
    let reference = references::find(Some(&arguments.reference), None, &recording.host)?
        .with_context(|| format!("no reference in {name} fits the recording's host"))?;
    let recording = recording
        .with_reference(&reference)
        .with_context(|| format!("cannot use the reference {name}"))?;
    terminal::remark(&document(&recording).text());
    output.write(&RecordingFile::from(recording))
}
