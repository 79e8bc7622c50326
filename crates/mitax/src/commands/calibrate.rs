//! `mitax calibrate`: what each event costs on this host, as a file and as a table.

use std::path::PathBuf;

use mitax_host::{Roots, read_host};
use mitax_model::stored::ProfileFile;

use super::terminal;
use crate::daemon::logs;
use crate::render::view::calibration;
use crate::storage::{Kind, Output, references};

#[derive(clap::Args)]
pub struct CalibrateArguments {
    /// Where to write the profile, as JSON.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
}

pub fn run(arguments: &CalibrateArguments) -> anyhow::Result<()> {
    logs::show_warnings();
    let reference = references::for_this_host(arguments.reference.as_deref())?;
    let roots = Roots::default();
    let output = Output::prepare(&arguments.output, Kind::profile_of(&read_host(&roots)?))?;
    let profile = mitax_measure::calibrate(&roots, reference.as_ref())?;

    let is_piped = output.is_standard_output();
    output.write(&ProfileFile::from(profile.clone()))?;
    let summary = calibration::document(&profile).text();
    if is_piped {
        terminal::remark(&summary);
        return Ok(());
    }
    terminal::print(&summary)
}
