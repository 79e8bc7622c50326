//! The report: an article on each subject, in one document.

mod comparison;
mod history;
mod overview;
mod recording;
mod rises;
mod trial;

use askama::Template;
use mitax_model::analysis::comparison::Comparison;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::trial::Trial;
use mitax_model::host::Host;

pub use self::recording::Recorded;
use super::Vulnerabilities;
use crate::render::view::{Palette, words};

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    /// Each is markup.
    articles: Vec<String>,
    hosts: Vec<Vulnerabilities<'a>>,
}

/// `current` is the last of `entries`.
pub fn of_history(entries: &[Entry], current: &Entry) -> anyhow::Result<String> {
    let article = history::article(entries, current)?;
    document(vec![article], [&current.host].into_iter())
}

pub fn of_files(
    trials: &[Trial],
    comparisons: &[Comparison],
    recordings: &[Recorded],
) -> anyhow::Result<String> {
    let palette = Palette::of(recordings.iter().map(|recorded| &recorded.bill));
    let mut articles = trials
        .iter()
        .map(trial::article)
        .collect::<Result<Vec<_>, _>>()?;
    for comparison in comparisons {
        articles.push(comparison::article(comparison)?);
    }
    if recordings.len() > 1 {
        articles.push(overview::article(recordings, &palette)?);
    }
    for recorded in recordings {
        articles.push(recorded.article(&palette)?);
    }
    let sides = comparisons.iter().flat_map(|one| [&one.before, &one.after]);
    let compared = sides.filter_map(|side| side.host.as_ref());
    let tried = trials.iter().flat_map(|one| [&one.base, &one.candidate]);
    document(
        articles,
        tried
            .chain(compared)
            .chain(recordings.iter().map(Recorded::host)),
    )
}

/// Each distinct host's vulnerabilities come once, at the end.
fn document<'a>(
    articles: Vec<String>,
    all_hosts: impl Iterator<Item = &'a Host>,
) -> anyhow::Result<String> {
    let mut hosts = Vec::<Vulnerabilities>::new();
    for host in all_hosts {
        if hosts.iter().all(|listed| listed.host != host) {
            hosts.push(Vulnerabilities { host });
        }
    }
    let report = Report { articles, hosts };
    Ok(report.render()?)
}
