//! `mitax advise`: what can be done about the tax. It changes nothing.

use std::path::{Path, PathBuf};

use mitax_host::{BootLoader, Roots, read_host};
use mitax_model::analysis::advice::{Advice, RemedyKind};
use mitax_model::host::Host;
use mitax_model::tax::Share;
use serde::Serialize;

use super::source::read_workload;
use super::{doctor, terminal};
use crate::render::document::{Document, Section};
use crate::render::view::narrowing::TAKE_A_REFERENCE;
use crate::render::view::options::{self, Offer};
use crate::render::view::words;
use crate::storage::history::DEFAULT_DIRECTORY;

const AFTER_THE_BOOT: &str = "After the boot, check that the new options are in /proc/cmdline, \
    and that `mitax status` shows the mechanisms that you expect.";
const NO_COMMANDS: &str = "There are no commands to set these options, since the work is from \
    another host or this one has no boot tool that mitax knows. Add them to the kernel's command line.";
const ON_REQUEST: &str = "`mitax advise --commands` adds each option's boot flags and risk, with the commands for this host.";

#[derive(clap::Args)]
pub struct AdviseArguments {
    /// What `mitax record` wrote, or boot:NAME [default: the daemon's latest history].
    recording: Option<PathBuf>,
    /// Where the daemon keeps the history.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// Also print each option's boot flags and risk, and the commands that try it, set it and undo it.
    #[arg(long)]
    commands: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct AdviceJson<'a> {
    tax_ratio: Share,
    options: &'a [Instructions],
    notes: &'a [String],
}

#[derive(Serialize)]
struct Instructions {
    #[serde(flatten)]
    advice: Advice,
    trial_command: Option<String>,
    apply_command: Option<String>,
    undo_command: Option<String>,
}

pub fn run(arguments: &AdviseArguments) -> anyhow::Result<()> {
    let (named, directory) = (arguments.recording.as_deref(), &arguments.state_dir);
    let advice =
        "there is no work to advise on: let `mitax run` watch this host, or name a recording";
    let workload = read_workload(named, directory, advice)?;
    let host = &workload.machine.host;
    let is_alike = |it: &Host| (&it.kernel, &it.cpu_id) == (&host.kernel, &host.cpu_id);
    let here = read_host(&Roots::default()).ok().filter(is_alike);
    let boot_loader = BootLoader::detect(Path::new("/"));
    let work = match named {
        Some(path) => Some(format!("--recording={}", path.display())),
        None => (directory != Path::new(DEFAULT_DIRECTORY))
            .then(|| format!("--state-dir={}", directory.display())),
    };
    // Work from another host is tried on that one, whose tools are unknown here.
    let can_try = here.is_none() || doctor::trial(&Roots::default()).is_ok();
    let instructions = |advice: Advice| {
        let flags = &advice.remedy.boot_flags;
        let commands = boot_loader
            .as_ref()
            .zip(here.as_ref())
            .and_then(|(loader, here)| loader.commands(flags, here));
        let (apply_command, undo_command) = commands.map(|it| (it.apply, it.undo)).unzip();
        let flags = flags.join(" ");
        let trial = ["sudo", "mitax", "trial", "flags", &flags].into_iter();
        Instructions {
            trial_command: (can_try && advice.remedy.shows_in_a_trial(host))
                .then(|| shell_words::join(trial.chain(work.as_deref()))),
            apply_command,
            undo_command,
            advice,
        }
    };
    let options: Vec<_> = Advice::on_workload(&workload)
        .into_iter()
        .map(instructions)
        .collect();
    let bill = &workload.work.bill;
    let mut document = Document {
        headline: words::headline(bill, &format!("the CPU time of {}", workload.subject)),
        details: Vec::from_iter(words::in_cpus(
            bill,
            &format!("over the {} measured", words::span(bill.wall_seconds)),
        )),
        notes: words::notes(bill, host, &workload.machine.prices.unit_costs),
        ..Document::default()
    };
    let needs_a_reference = (document.notes.iter()).any(|it| it.contains(TAKE_A_REFERENCE));
    if can_try && here.is_some() && needs_a_reference {
        let offer = "On this host, `mitax trial reference` takes one with no reboot.";
        document.notes.push(offer.to_owned());
    }
    add_options(&mut document, &options, arguments.commands);
    let advised = AdviceJson {
        tax_ratio: bill.share(),
        options: &options,
        notes: &document.notes,
    };
    terminal::print_result(arguments.json, &advised, &document.text())
}

fn add_options(document: &mut Document, options: &[Instructions], with_commands: bool) {
    let offers = options.iter().map(|it| {
        let mut offer = Offer::new(&it.advice, 1.0);
        let commands = [
            ("To confirm", &it.trial_command),
            ("To set it for the next boot", &it.apply_command),
            ("To undo that", &it.undo_command),
        ];
        if with_commands {
            let given = commands.map(|(to, command)| Some(format!("{to}: {}", command.as_ref()?)));
            offer.remarks.extend(given.into_iter().flatten());
        } else if it.advice.remedy.kind == RemedyKind::LessProtection {
            offer.remarks.clear();
        }
        offer
    });
    let offers: Vec<_> = offers.collect();
    document
        .callouts
        .push(options::next_step(&offers, "this work's"));
    let needs_a_boot = offers.iter().any(|it| !it.remedy.boot_flags.is_empty());
    document
        .sections
        .extend(options::sections(offers, "this work's"));
    let can_apply = options.iter().any(|it| it.apply_command.is_some());
    let hints: &[_] = match (needs_a_boot, with_commands) {
        (false, _) => &[],
        (true, false) => &[ON_REQUEST],
        (true, true) if can_apply => &[AFTER_THE_BOOT],
        (true, true) => &[NO_COMMANDS, AFTER_THE_BOOT],
    };
    let closing = hints
        .iter()
        .copied()
        .chain(["mitax changes nothing itself."]);
    document
        .sections
        .push(Section::default().with_notes(closing));
}
