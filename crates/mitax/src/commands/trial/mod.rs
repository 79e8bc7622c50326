//! `mitax trial`: a reference, or the cost of a change before it is made, from throwaway guests.
//!
//! `rig` runs the guests, and the model carries their difference over to this host.

mod arguments;
mod rig;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use mitax_host::GuestOptions;
use mitax_measure::trial::{Image, Observed, Timings};
use mitax_model::analysis::trial::{self, Trial};
use mitax_model::cost::{Lack, Workload};
use mitax_model::stored::ProfileFile;
use mitax_model::tax::without_arguments;

pub use self::arguments::TrialKind;
use self::arguments::{ChangeArguments, GuestArguments};
use self::rig::Rig;
use super::{gate, source, terminal};
use crate::daemon::logs;
use crate::render::prose;
use crate::render::view::trial::document;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::{self, Output, json, name_of};

const OTHER_REFERENCE: &str = "The other way to a reference is to boot one host of this kind with \
    mitigations=off, such as a throwaway instance, and run `mitax calibrate --output FILE` there.";
const OTHER_ANSWER: &str = "The other way is to boot one host so, and run \
    `mitax compare boot:previous boot:current` there.";
const NO_BASKET: &str =
    "other tasks kept the basket from being timed: try again when a CPU is free";

pub fn run(kind: &TrialKind) -> anyhow::Result<ExitCode> {
    logs::show_warnings();
    match kind {
        TrialKind::Reference { output, guests } => {
            reference(output, &Rig::new(guests, OTHER_REFERENCE)?)?;
            Ok(ExitCode::SUCCESS)
        }
        TrialKind::Kernel { file, question } => {
            let rig = Rig::new(&question.guests, OTHER_ANSWER)?;
            let image = Image::open(file).map_err(|error| rig.refusal(error))?;
            answer(question, &rig, (&image, GuestOptions::like(&rig.host)))
        }
        TrialKind::Flags { text, question } => {
            let rig = Rig::new(&question.guests, OTHER_ANSWER)?;
            let options = GuestOptions::like(&rig.host).with(text)?;
            answer(question, &rig, (&rig.base, options))
        }
    }
}

fn reference(path: &Path, rig: &Rig) -> anyhow::Result<()> {
    let output = Output::prepare(path, storage::Kind::Reference)?;
    let options = GuestOptions::like(&rig.host).unmitigated(rig.host.architecture);
    let observed = rig.run((&rig.base, options), Timings::ForAReference)?;
    let [like_host, unmitigated] = &observed.guests;
    ensure!(
        unmitigated.host.is_unmitigated(),
        "under mitigations=off the guest still ran {:?}, which this kernel forces.\n{OTHER_REFERENCE}",
        unmitigated.host.mitigations.mode
    );
    let mut profile =
        trial::reference(&observed.host, like_host, unmitigated).context(NO_BASKET)?;
    profile.notes.extend(observed.limitation.clone());
    let mut text = format!(
        "Wrote {}. Give it as `reference` in the config, or as --reference.\n",
        name_of(path)
    );
    text += &prose::lines(&profile.notes);
    let (is_piped, file) = (output.is_standard_output(), ProfileFile::from(profile));
    output.write(&file)?;

    let mut printed = json::render(&file)?;
    if !rig.guests.command.is_empty() {
        let trial = measured(rig.guests, &observed)?;
        printed = json::render(&trial)?;
        text = format!("{text}\n{}", document(&trial).text());
    }
    if is_piped {
        terminal::remark(&text);
        return Ok(());
    }
    terminal::print(if rig.guests.json { &printed } else { &text })
}

fn answer(
    question: &ChangeArguments,
    rig: &Rig,
    changed: (&Image, GuestOptions),
) -> anyhow::Result<ExitCode> {
    let trial = if question.guests.command.is_empty() {
        let workload = read_workload(question, rig)?;
        let observed = rig.run(changed, Timings::Basket)?;
        let explain = |lack| match lack {
            Lack::BaselineMix => anyhow!("the work's syscalls were not both sampled and counted"),
            _ => anyhow!(NO_BASKET),
        };
        let mut trial = Trial::modelled(&workload, &rig.host, &observed.guests).map_err(explain)?;
        trial.notes.extend(observed.limitation);
        trial
    } else {
        measured(&question.guests, &rig.run(changed, Timings::None)?)?
    };
    terminal::print_result(question.guests.json, &trial, &document(&trial).text())?;
    let judged = |percent| gate::judge_trial(&trial, percent).announce();
    Ok(question.fail_above.map_or(ExitCode::SUCCESS, judged))
}

fn measured(guests: &GuestArguments, observed: &Observed) -> anyhow::Result<Trial> {
    let name = without_arguments(&guests.command.join(" ".as_ref()).to_string_lossy());
    let mut trial = Trial::measured(name, &observed.host.host, &observed.guests)
        .context("the command's CPU time is too short or too unsteady to compare: give it more work, or raise --runs")?;
    trial.notes.extend(observed.limitation.clone());
    Ok(trial)
}

fn read_workload(question: &ChangeArguments, rig: &Rig) -> anyhow::Result<Workload> {
    let named = [&question.state_dir, &rig.config.state_dir];
    let state_dir = named.into_iter().find_map(Option::as_deref);
    let workload = source::read_workload(
        question.recording.as_deref(),
        state_dir.unwrap_or(Path::new(DEFAULT_DIRECTORY)),
        "there is no work to price: let `mitax run` watch this host, or give --recording or -- CMD",
    )?;
    ensure!(
        !workload.operation_weights().is_empty(),
        "{} was measured with no basket or no samples, as by an older mitax: record it again, or give -- CMD",
        workload.subject
    );
    Ok(workload)
}
