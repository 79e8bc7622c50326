//! `mitax predict`: a recording's CPU time and tax on other hardware, or without a mechanism.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::ArgGroup;
use mitax_model::analysis::comparison::about_recording;
use mitax_model::analysis::prediction::Prediction;
use mitax_model::cost::{Machine, Workload};
use mitax_model::mechanism::Mechanism;
use mitax_model::stored::PredictionFile;
use mitax_model::tax::Recording;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::source::NamedInput;
use super::terminal;
use crate::render::view::options::what_it_takes;
use crate::render::view::prediction::document;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::read_profile;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("target").args(["profile", "without"]).required(true).multiple(true)))]
pub struct PredictArguments {
    /// What `mitax record` wrote, of at most 16 MiB, or boot:NAME, where NAME is `previous`,
    /// `current`, a kernel release or a fingerprint.
    recording: PathBuf,
    /// Where the daemon keeps the history of boots.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// What `mitax calibrate` wrote on the other host. Give several for a table.
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Turn these off, in each profile or else in the recording's own.
    #[arg(long, value_name = "MECHANISM", value_delimiter = ',', value_parser = parse_mechanism)]
    without: Vec<Mechanism>,
    /// Count the cores over this many hosts that do the same work.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    hosts: u32,
    /// What one CPU costs for an hour, for the cost by the month and the year.
    #[arg(long, value_name = "AMOUNT", value_parser = parse_amount)]
    price: Option<f64>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &PredictArguments) -> anyhow::Result<()> {
    let name = arguments.recording.to_string_lossy();
    let (workload, notes) = match NamedInput::read(&arguments.recording, &arguments.state_dir)? {
        NamedInput::Boot(entry) => (Workload::from(&*entry), Vec::new()),
        NamedInput::File(file) => {
            let recording: Recording = file.parse()?;
            ((&recording).into(), about_recording(&name, &recording))
        }
    };
    ensure!(
        workload.work.bill.cpu_seconds.0 > 0.0,
        "the recording has no CPU time, so there is no work to price"
    );
    let mut targets = Vec::new();
    for path in &arguments.profile {
        let machine = Machine::from(&read_profile(path)?);
        targets.push((path.to_string_lossy().into_owned(), machine));
    }
    if targets.is_empty() {
        targets.push((name.to_string(), workload.machine.clone()));
    }
    let without = with_boundary_spelled_out(&arguments.without, &targets);
    check_active(&without, &targets)?;
    let mut prediction = Prediction::new((&name, &workload), &targets, &without, arguments.hosts);
    prediction.price = arguments.price;
    prediction.recorded.notes.extend(notes);
    for (outcome, (_, target)) in prediction.predictions.iter_mut().zip(&targets) {
        outcome.notes.extend(what_it_takes(&without, &target.host));
    }
    let text = document(&prediction).text();
    terminal::print_result(arguments.json, &PredictionFile::from(prediction), &text)
}

pub fn parse_amount(text: &str) -> anyhow::Result<f64> {
    let amount = text.trim().parse().ok();
    amount
        .filter(|it| (0.0..=1e9).contains(it))
        .context("expected a number with a decimal point and no currency, such as 0.04")
}

pub fn parse_mechanism(text: &str) -> Result<Mechanism, Error> {
    let name = text.trim().to_lowercase().replace('-', "_");
    Mechanism::deserialize(StrDeserializer::new(&name))
}

fn with_boundary_spelled_out(named: &[Mechanism], targets: &[(String, Machine)]) -> Vec<Mechanism> {
    let in_boundary: Vec<_> = targets
        .iter()
        .flat_map(|(_, it)| it.prices.in_boundary.clone())
        .collect();
    let spelled = |&name: &Mechanism| match name {
        Mechanism::Boundary if !in_boundary.is_empty() => in_boundary.clone(),
        _ => vec![name],
    };
    named.iter().flat_map(spelled).collect()
}

fn check_active(mechanisms: &[Mechanism], targets: &[(String, Machine)]) -> anyhow::Result<()> {
    let hosts = || targets.iter().map(|(_, target)| &target.host.mitigations);
    let modes: Vec<_> = hosts().map(|host| &host.mode).collect();
    for &mechanism in mechanisms {
        ensure!(
            hosts().any(|host| host.active(mechanism).is_some()),
            "{mechanism} does not run under {modes:?}, so there is nothing to turn off"
        );
    }
    Ok(())
}
