//! The report's article that sets several recordings side by side.

use mitax_model::tax::Bill;

use super::recording::Recorded;
use crate::render::html::plot::{Axis, Plot};
use crate::render::html::table::{Cell, Table};
use crate::render::html::{Answer, joined};
use crate::render::view::words::Headline;
use crate::render::view::{Palette, words};

/// One that failed is listed, and is neither ranked nor drawn.
pub fn article(recordings: &[Recorded], palette: &Palette) -> String {
    let size = |recorded: &&Recorded| recorded.bill.share().map_or(-1.0, |share| share.value);
    let sound: Vec<_> = recordings.iter().filter(|it| !it.has_failed()).collect();
    let failed = recordings.len() - sound.len();
    let headline = match sound.iter().max_by(|a, b| size(a).total_cmp(&size(b))) {
        None => Headline::without_figure("The command ", "failed", " in every recording."),
        Some(only) if sound.len() == 1 => {
            Headline::of(&only.bill, &format!("CPU time in {}", only.name))
        }
        Some(dearest) => Headline::of(
            &dearest.bill,
            &format!(
                "CPU time in {}, the dearest of {} recordings",
                dearest.name,
                sound.len()
            ),
        ),
    };
    let left_out = (failed > 0).then(|| {
        format!(
            "That leaves out {failed} of {} recordings, in which the command failed.",
            recordings.len()
        )
    });
    let answer = Answer {
        details: left_out.into_iter().collect(),
        notes: words::guest_note(recordings.iter().map(Recorded::host))
            .into_iter()
            .collect(),
        ..Answer::of(headline)
    };
    let bills: Vec<_> = recordings
        .iter()
        .map(|it| {
            if it.has_failed() {
                Bill::default()
            } else {
                it.bill.clone()
            }
        })
        .collect();
    let row = |(recorded, number): (&Recorded, usize)| {
        let (host, bill) = (recorded.host(), &recorded.bill);
        let share = if recorded.has_failed() {
            Cell::tag("failed")
        } else {
            Cell::number(words::share(bill.share()))
                .remarks(words::priced_part(bill).strip_prefix(", "))
                .remarks(recorded.failures())
        };
        [
            Cell::name(format!("{number}. {}", recorded.name)),
            Cell::text(recorded.recording.subject()),
            Cell::text(&host.mitigations.mode).remarks([&host.kernel]),
            share,
        ]
    };
    let columns = ["Recording", "Of", "Mode", "Share of CPU time"];
    joined(&[
        &answer,
        &Plot::of(
            ("Side by side", "share of CPU time"),
            &bills,
            &Axis::numbering(bills.len()),
            palette,
        ),
        &Table::new(
            ("The recordings", "in the plot's order"),
            columns,
            recordings.iter().zip(1..).map(row),
        ),
    ])
}
