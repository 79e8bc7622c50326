//! The report's article on a trial.

use askama::Template;
use mitax_model::analysis::trial::Trial;

use super::rises::RiseTables;
use crate::render::html::Answer;
use crate::render::view::{Rises, trial};

pub fn article(trial: &Trial) -> anyhow::Result<String> {
    let answer = Answer {
        headline: trial::headline(trial),
        details: trial::details(trial),
        update: None,
        notes: trial.notes.clone(),
    };
    let rises = RiseTables::new("What it would change", Rises::of_trial(trial));
    Ok(answer.render()? + &rises.render()?)
}
