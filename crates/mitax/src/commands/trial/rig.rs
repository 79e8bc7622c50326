//! Gathers what every trial needs of this host: QEMU, the running kernel's image and the config.

use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mitax_host::{GuestOptions, Roots, read_host};
use mitax_measure::trial::{self, Image, Observed, Plan, Qemu, Timings, TrialError};
use mitax_model::host::Host;

use super::arguments::GuestArguments;
use crate::commands::process_title;
use crate::daemon::config::Config;

const PACKAGED_CONFIG: &str = "/etc/mitax/mitax.toml";

pub struct Rig<'a> {
    pub guests: &'a GuestArguments,
    pub host: Host,
    pub config: Config,
    pub base: Image,
    qemu: Qemu,
    /// This advice is added to an error if no trial can run.
    other_way: &'static str,
}

impl<'a> Rig<'a> {
    pub fn new(guests: &'a GuestArguments, other_way: &'static str) -> anyhow::Result<Self> {
        process_title::hide(&guests.command);
        let host = read_host(&Roots::default())?;
        let packaged = Some(Path::new(PACKAGED_CONFIG)).filter(|it| it.exists());
        let config = guests
            .config
            .as_deref()
            .or(packaged)
            .map(Config::read)
            .transpose()?;
        let refusal = |error| with_other_way(error, other_way);
        let qemu = Qemu::find().map_err(refusal)?;
        let base = guests
            .base
            .clone()
            .map_or_else(|| Image::find(&host.kernel), Ok);
        Ok(Self {
            guests,
            base: base.and_then(|path| Image::open(&path)).map_err(refusal)?,
            host,
            config: config.unwrap_or_default(),
            qemu,
            other_way,
        })
    }

    /// Runs a guest that is booted like this host beside a `changed` one.
    pub fn run(
        &self,
        changed: (&Image, GuestOptions),
        timings: Timings,
    ) -> anyhow::Result<Observed> {
        let plan = Plan {
            guests: [(&self.base, GuestOptions::like(&self.host)), changed],
            timings,
            command: &self.guests.command,
            files: &self.guests.files,
            runs: self.guests.runs,
            memory_mib: self.guests.memory,
            timeout: self.guests.timeout,
        };
        let style = ProgressStyle::with_template("{msg:20} {bar:30} {pos} of {len} in {elapsed}");
        let bar = ProgressBar::no_length()
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        let mut show = |step: &str, done: u32, all: u32| {
            bar.set_length(all.into());
            bar.set_position(done.into());
            bar.set_message(step.to_owned());
        };
        trial::run(
            &self.qemu,
            &plan,
            (&self.host, &self.config.settings()),
            &mut show,
        )
        .map_err(|error| self.refusal(error))
    }

    pub fn refusal(&self, error: TrialError) -> anyhow::Error {
        with_other_way(error, self.other_way)
    }
}

fn with_other_way(error: TrialError, other_way: &str) -> anyhow::Error {
    let advice = match error {
        TrialError::Command { .. } => {
            "It runs as nobody, may write only in /tmp, and has no other files than --file names."
        }
        TrialError::File { .. } | TrialError::TooManyFiles { .. } => return error.into(),
        _ => other_way,
    };
    anyhow::anyhow!("{:#}\n{advice}", anyhow::Error::from(error))
}
