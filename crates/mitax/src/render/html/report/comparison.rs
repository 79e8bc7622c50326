//! The report's article on one comparison.

use askama::Template;
use mitax_model::analysis::comparison::{Comparison, MechanismShare, Metric, Source, Verdict};

use super::rises::RiseTables;
use crate::render::html::{Answer, Bar, Scale};
use crate::render::text::comparison::{OWN_LOAD, costs, findings, metric_row};
use crate::render::view::words;
use crate::render::view::words::Headline;

/// These name colours of `style.css`.
const NEUTRAL: &str = "var(--neutral)";
const AFTER: &str = "var(--after)";

/// A figure, and its bar if it is known.
type Drawn = (String, Option<Bar>);

#[derive(Template)]
#[template(path = "report/comparison.html")]
struct Article<'a> {
    sources: [(&'a str, &'a Source); 2],
    answer: Answer,
    rises: RiseTables,
    metrics: Vec<([String; 7], Option<Bar>)>,
    mechanisms: Vec<(&'a MechanismShare, [Drawn; 2])>,
}

pub fn article(comparison: &Comparison) -> anyhow::Result<String> {
    let hosts = [&comparison.before.host, &comparison.after.host];
    let article = Article {
        sources: [("Before", &comparison.before), ("After", &comparison.after)],
        answer: Answer {
            headline: headline(&comparison.metrics),
            details: findings(comparison),
            update: None,
            notes: words::guest_note(hosts.into_iter().flatten())
                .into_iter()
                .chain(comparison.update.iter().map(|_| OWN_LOAD.to_owned()))
                .collect(),
        },
        rises: RiseTables::of(comparison.update.as_ref()),
        metrics: metric_rows(&comparison.metrics),
        mechanisms: mechanism_rows(&comparison.mechanisms),
    };
    Ok(article.render()?)
}

fn headline(metrics: &[Metric]) -> Headline {
    let count = |verdicts: &[Verdict]| {
        let matching = metrics.iter().filter(|one| verdicts.contains(&one.verdict));
        matching.count()
    };
    let kinds = [
        (count(&[Verdict::Worse]), "got worse"),
        (count(&[Verdict::Better]), "got better"),
        (
            count(&[Verdict::Higher, Verdict::Lower]),
            "changed neutrally",
        ),
        (
            count(&[Verdict::NotSignificant]),
            "did not change significantly",
        ),
        (count(&[Verdict::Untested]), "could not be tested"),
    ];
    let found = kinds.into_iter().filter(|&(count, _)| count > 0);
    let mut clauses = found.map(|(count, kind)| format!("{count} {kind}"));
    let plural = if metrics.len() == 1 { "" } else { "s" };
    Headline {
        lead: format!("Of {} metric{plural}, ", metrics.len()),
        answer: clauses.next().unwrap_or_default(),
        rest: clauses.fold(String::new(), |rest, clause| rest + ", " + &clause) + ".",
    }
}

fn metric_rows(metrics: &[Metric]) -> Vec<([String; 7], Option<Bar>)> {
    let reaches = (metrics.iter()).flat_map(|one| [one.change, one.change_lower, one.change_upper]);
    let scale = Scale::holding(reaches.flatten());
    let row = |metric: &Metric| {
        let colour = match metric.verdict {
            Verdict::Worse => "var(--worse-bar)",
            Verdict::Better => "var(--better-bar)",
            _ => NEUTRAL,
        };
        let interval = metric.change_lower.zip(metric.change_upper).map(Into::into);
        let bar = (metric.change).map(|change| scale.bar(change, interval, colour.into()));
        (metric_row(metric).map(|cell| cell.concat()), bar)
    };
    metrics.iter().map(row).collect()
}

fn mechanism_rows(shares: &[MechanismShare]) -> Vec<(&MechanismShare, [Drawn; 2])> {
    let ratios = shares
        .iter()
        .flat_map(|one| [one.before_ratio, one.after_ratio]);
    let scale = Scale::holding(ratios.flatten());
    let bar = |ratio: Option<f64>, colour: &str| ratio.map(|it| scale.bar(it, None, colour.into()));
    let sides = |one: &MechanismShare| {
        let [before, after] = costs(one);
        [
            (before, bar(one.before_ratio, NEUTRAL)),
            (after, bar(one.after_ratio, AFTER)),
        ]
    };
    shares.iter().map(|share| (share, sides(share))).collect()
}
