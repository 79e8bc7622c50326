//! A trial, in sentences.

use mitax_model::analysis::trial::{Trial, TrialMethod};

use super::{amounts, rises, slowdown};
use crate::render::document::{Document, Headline};
use crate::render::figures::signed;
use crate::render::prose::list;

pub fn document(trial: &Trial) -> Document {
    let runs = trial.base_cpu_seconds.len();
    let (verb, method) = match trial.method {
        TrialMethod::Modelled => (
            "would take",
            "That is modelled from the basket in two guests; -- CMD measures a program in them."
                .to_owned(),
        ),
        TrialMethod::Measured => (
            "took",
            format!("That is measured in two guests, over {runs} runs in each."),
        ),
    };
    let cpus = (trial.cpus).map(|it| format!(", or {} CPUs", signed(it.value)));
    let (cpus, doubt) = (cpus.unwrap_or_default(), slowdown::doubt(trial.change));
    let is_alike = trial.turned_on.is_empty() && trial.turned_off.is_empty();
    let details = [
        Some(method),
        is_alike.then(|| "No mechanism turns on or off.".to_owned()),
        list(&trial.turned_on).map(|it| format!("It turns on {it}.")),
        list(&trial.turned_off).map(|it| format!("It turns off {it}.")),
        list(&trial.closed_cves).map(|it| format!("It closes {it}.")),
        list(&trial.reopened_cves).map(|it| format!("It reopens {it}.")),
    ];
    let [_, services, operations] = rises::of_slowdown(&trial.slowdown());
    Document {
        headline: Headline::new(
            format!("{}, {} {verb} ", what_was_tried(trial), trial.work),
            amounts::rise(trial.change),
            format!(" CPU time{cpus}{doubt}."),
        ),
        details: details.into_iter().flatten().collect(),
        notes: trial.notes.clone(),
        ..Document::from_sections([services, operations])
    }
}

fn what_was_tried(trial: &Trial) -> String {
    let (base, candidate) = (&trial.base, &trial.candidate);
    let both = candidate.boot_flags.as_ref().zip(base.boot_flags.as_ref());
    let added = both.map_or_else(Vec::new, |(new, old)| new.missing_from(old));
    if (&base.kernel, &base.kernel_build) != (&candidate.kernel, &candidate.kernel_build) {
        format!("On Linux {} in place of {}", candidate.kernel, base.kernel)
    } else if added.is_empty() {
        "With the same kernel and options".to_owned()
    } else {
        format!("With {}", added.join(" "))
    }
}
