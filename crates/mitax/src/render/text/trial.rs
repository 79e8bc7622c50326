//! A trial as people read it.

use mitax_model::analysis::trial::Trial;

use super::rises;
use crate::render::prose;
use crate::render::view::{Rises, trial};

pub fn of_trial(trial: &Trial) -> String {
    let headline = trial::headline(trial);
    let sentences = [headline.lead + &headline.answer + &headline.rest].into_iter();
    let mut sections = vec![prose::lines(sentences.chain(trial::details(trial)))];
    sections.extend(rises::drawn(Rises::of_trial(trial)));
    sections.extend((!trial.notes.is_empty()).then(|| prose::lines(&trial.notes)));
    sections.join("\n")
}
