//! Decides for `--fail-above` whether a rollout may go on.

use std::process::ExitCode;

use anyhow::ensure;
use mitax_model::analysis::comparison::{Comparison, Finding};
use mitax_model::analysis::trial::Trial;
use mitax_model::cost::Verdict;

use super::terminal;
use crate::render::figures::figure;
use crate::render::prose;

/// This status differs from 1, which is any error, and from 2, which is a bad argument.
const EXIT_OVER_LIMIT: u8 = 3;

#[derive(Default)]
pub struct Judgement {
    has_failed: bool,
    remarks: Vec<String>,
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("expected a percentage of zero or more, such as 5 or 2.5")
}

pub fn judge(comparison: &Comparison, percent: f64) -> anyhow::Result<Judgement> {
    let mut judged: Vec<_> = comparison
        .metrics
        .iter()
        .filter_map(|metric| Some((metric, 100.0 * metric.loss?)))
        .collect();
    ensure!(
        !judged.is_empty(),
        "--fail-above has nothing to judge, since no shared metric has a better direction: \
         a table needs the column \"better\" or a header such as \"score (higher is better)\", \
         and a recording of a duration needs a known tax"
    );
    let mut judgement = Judgement::default();
    // Rounding must not take a loss of exactly the limit over it.
    judged.retain(|&(_, loss)| loss > percent + 1e-9);
    for (metric, loss) in judged {
        let size = if loss.is_finite() {
            format!("{}%", figure(loss))
        } else {
            "infinitely".to_owned()
        };
        let over = format!(
            "{} is {size} worse, over the limit of {percent}%",
            metric.name
        );
        if metric.is_within_bounds() {
            judgement.doubt(&format!(
                "{over}, but its bounds allow no change: a --reference narrows them"
            ));
        } else if metric.verdict == Finding::NotSignificant {
            judgement.doubt(&format!("{over}, but that may be noise"));
        } else {
            judgement.fail(&over);
        }
    }
    // A benchmark that crashed leaves no row.
    for name in &comparison.only_before {
        judgement.fail(&format!("{name} was measured before, and not after"));
    }
    if comparison.after.failed_runs > 0 {
        judgement.fail(&format!("a run of {} failed", comparison.after.name));
    }
    for share in &comparison.mechanisms {
        if share.before_ratio.is_some() && share.after_ratio.is_none() && !share.within_boundary[1]
        {
            judgement.doubt(&format!(
                "{} now runs unpriced, so the tax may hide a loss",
                share.name
            ));
        }
    }
    Ok(judgement)
}

/// Judges a trial and each of its services, since one may lose what the whole host hardly shows.
pub fn judge_trial(trial: &Trial, percent: f64) -> Judgement {
    let mut judgement = Judgement::default();
    let services = trial.services.iter().map(|it| (&it.name, it.ratio));
    for (name, change) in [(&trial.work, trial.change)].into_iter().chain(services) {
        let loss = change.value * 100.0;
        let over = format!(
            "{name} takes {}% more CPU time, over the limit of {percent}%",
            figure(loss)
        );
        if loss > percent && Verdict::of(change) == Verdict::Slower {
            judgement.fail(&over);
        } else if loss > percent {
            judgement.doubt(&format!("{over}, but that may be noise"));
        }
    }
    judgement
}

impl Judgement {
    pub fn announce(self) -> ExitCode {
        terminal::remark(&prose::lines(&self.remarks));
        if self.has_failed { EXIT_OVER_LIMIT } else { 0 }.into()
    }

    fn doubt(&mut self, reason: &str) {
        self.remarks.push(format!("Unclear: {reason}."));
    }

    fn fail(&mut self, reason: &str) {
        self.has_failed = true;
        self.remarks.push(format!("Failed: {reason}."));
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::analysis::comparison::{MechanismShare, Side};
    use mitax_model::mechanism::Mechanism;

    use super::*;
    use crate::example::recording;

    fn against_a_second(cpu_seconds: f64, exit_status: u8) -> Comparison {
        let [before, mut after] = [1.0, cpu_seconds].map(|cpu| recording(&[(cpu, Some(10.0))]));
        after.runs[0].exit_status = exit_status;
        let [before, after] = [before, after].map(|it| Side::of_recording("canary".into(), &it));
        Comparison::between(&before, &after).unwrap()
    }

    #[test]
    fn a_command_that_is_quick_because_it_crashed_does_not_pass() {
        assert!(!judge(&against_a_second(0.1, 0), 5.0).unwrap().has_failed);
        let judgement = judge(&against_a_second(0.1, 139), 5.0).unwrap();
        assert!(judgement.has_failed);
        assert_eq!(judgement.remarks, ["Failed: a run of canary failed."]);
    }

    #[test]
    fn a_new_mechanism_with_no_price_does_not_pass_in_silence() {
        let mut comparison = against_a_second(1.0, 0);
        comparison.mechanisms.push(MechanismShare {
            name: Mechanism::Eibrs,
            before_ratio: Some(0.0),
            after_ratio: None,
            within_boundary: [false; 2],
            in_part: [false; 2],
        });
        let remarks = judge(&comparison, 5.0).unwrap().remarks;
        assert!(remarks[0].starts_with("Unclear: eibrs"), "{remarks:?}");
    }
}
