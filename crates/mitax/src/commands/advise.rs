//! `mitax advise`: what can be done about the tax. It changes nothing.

use std::path::{Path, PathBuf};

use anyhow::Context;
use mitax_host::{BootLoader, Roots, read_host};
use mitax_model::analysis::advice::Advice;
use mitax_model::host::Host;

use super::source::Source;
use super::{doctor, terminal};
use crate::render::text::advice::{Advised, Offer};
use crate::storage::history::DEFAULT_DIRECTORY;

#[derive(clap::Args)]
pub struct Arguments {
    /// What `mitax record` wrote, or boot:NAME [default: the daemon's latest history].
    recording: Option<PathBuf>,
    /// Where the daemon keeps the history.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let source = match &arguments.recording {
        Some(path) => Source::read(path, &arguments.state_dir)?,
        None => Source::read(Path::new("boot:current"), &arguments.state_dir).context(
            "there is no work to advise on: let `mitax run` watch this host, or name a recording",
        )?,
    };
    let workload = source.workload()?;
    let host = &workload.machine.host;
    let is_alike = |it: &Host| (&it.kernel, &it.cpu_id) == (&host.kernel, &host.cpu_id);
    let here = read_host(&Roots::default()).ok().filter(is_alike);
    let boot_loader = BootLoader::detect(Path::new("/"));
    let directory = &arguments.state_dir;
    let work = match &arguments.recording {
        Some(path) => Some(format!("--recording={}", path.display())),
        None => (directory != Path::new(DEFAULT_DIRECTORY))
            .then(|| format!("--state-dir={}", directory.display())),
    };
    // Work from another host is tried on that one, whose tools are unknown here.
    let can_try = here.is_none() || doctor::trial(&Roots::default()).is_ok();
    let work = can_try.then(|| Vec::from_iter(work));
    let offer = |advice: Advice| {
        let commands = (boot_loader.as_ref().zip(here.as_ref()))
            .and_then(|(loader, here)| loader.commands(&advice.remedy.boot_flags, here));
        Offer::of(advice, host, commands, work.as_deref())
    };
    let options = Advice::on_workload(&workload).into_iter().map(offer);
    let advised = Advised::of(&workload, options.collect());
    terminal::print_result(arguments.json, &advised, &advised.text())
}
