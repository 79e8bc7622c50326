//! The report: an article on each subject, in one document.

mod comparison;
mod fleet;
mod history;
mod overview;
mod recording;

use askama::Template;
use mitax_model::analysis::comparison::Comparison;
use mitax_model::analysis::fleet::Fleet;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::trial::Trial;
use mitax_model::host::Host;

pub use self::fleet::Span;
pub use self::recording::Recorded;
use super::{Answer, joined, tables};
use crate::render::view::{Palette, Rises, trial, words};

#[derive(Template)]
#[template(path = "report.html")]
struct Report {
    /// Each is markup.
    articles: Vec<String>,
}

/// `current` is the last of `entries`. Only this host's own history has a `hostname`.
pub fn of_history(entries: &[Entry], current: &Entry, hostname: Option<String>) -> String {
    document(
        vec![history::article(entries, current, hostname)],
        [&current.host],
    )
}

pub fn of_fleet(fleet: &Fleet, span: &Span) -> String {
    document(vec![fleet::article(fleet, span)], [])
}

pub fn of_files(trials: &[Trial], comparisons: &[Comparison], recordings: &[Recorded]) -> String {
    let palette = Palette::of(recordings.iter().map(|recorded| &recorded.bill));
    let articles = (trials.iter().map(on_trial))
        .chain(comparisons.iter().map(comparison::article))
        .chain((recordings.len() > 1).then(|| overview::article(recordings, &palette)))
        .chain(recordings.iter().map(|it| it.article(&palette)));
    let sides = comparisons.iter().flat_map(|one| [&one.before, &one.after]);
    let hosts = (trials.iter().flat_map(|one| [&one.base, &one.candidate]))
        .chain(sides.filter_map(|side| side.host.as_ref()))
        .chain(recordings.iter().map(Recorded::host));
    document(articles.collect(), hosts)
}

fn on_trial(trial: &Trial) -> String {
    let answer = Answer {
        details: trial::details(trial),
        notes: trial.notes.clone(),
        ..Answer::of(trial::headline(trial))
    };
    joined(&[
        &answer,
        &tables::rises("What it would change", Rises::of_trial(trial)),
    ])
}

/// Each distinct host's vulnerabilities come once, at the end.
fn document<'a>(mut articles: Vec<String>, hosts: impl IntoIterator<Item = &'a Host>) -> String {
    for host in hosts {
        let article = tables::vulnerabilities(host, &words::facts(host)).to_string();
        if !articles.contains(&article) {
            articles.push(article);
        }
    }
    Report { articles }.to_string()
}
