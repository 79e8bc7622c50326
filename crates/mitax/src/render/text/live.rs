//! The view as plain text, for pipes.

use crate::render::prose;
use crate::render::table;
use crate::render::view::words::Headline;
use crate::render::view::{Live, Service, UpdateVerdict, tables, words};

const MOST_EXPLAINED: usize = 5;

pub fn render(live: &Live) -> String {
    let Headline { lead, answer, rest } = Headline::of_live(live);
    let title = format!("{} · {}", live.hostname, words::facts(&live.host));
    let sentences = [title, lead + &answer + &rest]
        .into_iter()
        .chain(words::in_cpus(live))
        .chain(live.update.as_ref().and_then(UpdateVerdict::sentence))
        .chain(live.notes.iter().cloned());
    let mut services = tables::services(&live.services);
    // As in `ps`, the name comes last, where its length moves no other column.
    for row in &mut services {
        row.rotate_left(1);
    }
    let sections = [
        Some(prose::lines(sentences)),
        aligned(&tables::mechanisms(&live.recent, &live.host)),
        aligned(&services),
        Some(prose::lines(
            live.services.iter().take(MOST_EXPLAINED).filter_map(why),
        ))
        .filter(|it| !it.is_empty()),
        aligned(&tables::vulnerabilities(&live.host)),
    ];
    sections
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
}

fn why(service @ Service { why, .. }: &Service) -> Option<String> {
    let [syscalls, processes] = [&why.syscalls, &why.processes].map(|it| tables::main_parts(it));
    Some(format!(
        "{} pays for {}, in {}.",
        service.title(),
        syscalls?,
        processes?
    ))
}

/// `None` if there is only the header.
fn aligned<const COLUMNS: usize>(lines: &[[String; COLUMNS]]) -> Option<String> {
    (lines.len() > 1).then(|| table::align(lines))
}
