//! The report's article on one recording.

use mitax_model::analysis::advice::Advice;
use mitax_model::host::Host;
use mitax_model::tax::{Bill, Recording};

use crate::render::figures::duration;
use crate::render::html::options::Options;
use crate::render::html::plot::{Axis, Plot};
use crate::render::html::table::{Cell, Table};
use crate::render::html::{Answer, joined, tables};
use crate::render::view::words::Headline;
use crate::render::view::{Basis, Palette, words};

pub struct Recorded {
    pub name: String,
    pub recording: Recording,
    /// The mean of the runs that count.
    pub bill: Bill,
}

impl Recorded {
    pub fn of(name: &str, recording: Recording) -> Self {
        Self {
            name: name.to_owned(),
            bill: recording.bill(),
            recording,
        }
    }

    pub fn host(&self) -> &Host {
        &self.recording.host
    }

    /// Its figure is then of work that was not finished.
    pub fn has_failed(&self) -> bool {
        self.recording.failed_runs() == self.recording.runs.len()
    }

    pub fn article(&self, palette: &Palette) -> String {
        let (recording, host) = (&self.recording, self.host());
        let runs: Vec<_> = recording
            .sound_runs()
            .iter()
            .map(|run| run.bill.clone())
            .collect();
        let notes = words::notes(&self.bill, host, &recording.profile.prices.unit_costs);
        let whole = if self.has_failed() {
            "the CPU time of a command that failed"
        } else {
            "its CPU time"
        };
        let answer = Answer {
            subjects: vec![(
                self.name.clone(),
                format!("{} · {}", recording.subject(), words::facts(host)),
            )],
            details: self.in_seconds(runs.len()).into_iter().collect(),
            notes: self.failures().into_iter().chain(notes).collect(),
            ..Answer::of(Headline::of(&self.bill, whole))
        };
        let plotted = if runs.len() > 1 { &runs[..] } else { &[] };
        let services = recording.services();
        let name = |name| Cell::name(name).remarks(words::describe_service(name));
        let services = services
            .iter()
            .map(|it| (name(&it.name), &it.bill, &it.why));
        joined(&[
            &answer,
            &Plot::of(
                ("Run by run", "share of CPU time"),
                plotted,
                &Axis::numbering(runs.len()),
                palette,
            ),
            &tables::services(services.collect(), palette),
            &tables::why(&recording.split().why()),
            &tables::mechanisms(&self.bill, host, palette, &[]),
            &Table::new(
                ("What the figures rest on", ""),
                ["Mechanism", "Measured on this host", "Assumed"],
                Basis::of_recording(recording).into_iter().map(|it| {
                    [
                        Cell::name(it.mechanism),
                        Cell::text(it.measured),
                        Cell::text(it.assumed),
                    ]
                }),
            ),
            &Options::of(&Advice::on_workload(&recording.into())),
        ])
    }

    fn in_seconds(&self, runs: usize) -> Option<String> {
        let tax = words::bounded(self.bill.tax_seconds?, duration, "");
        let [cpu, wall] = [self.bill.cpu_seconds.0, self.bill.wall_seconds.0].map(duration);
        let run = match runs {
            1 => "its one run".to_owned(),
            count => format!("the mean of {count} runs"),
        };
        Some(format!(
            "That is {tax} of the {cpu} of CPU time in {run}, which took {wall}."
        ))
    }

    pub fn failures(&self) -> Option<String> {
        let all = &self.recording.runs;
        match self.recording.failed_runs() {
            0 => None,
            failed if failed == all.len() => Some("The command failed in every run.".to_owned()),
            failed => Some(format!(
                "The command failed in {failed} of {} runs. Only the others count here.",
                all.len()
            )),
        }
    }
}
