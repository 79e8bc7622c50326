//! Defines what `mitax predict --json` prints.

use serde::Serialize;

use super::{EventSummary, TaxFields};
use crate::analysis::prediction::{Outcome, Prediction};
use crate::cost::{Rise, Verdict};
use crate::stats::{Count, Estimate, Seconds, Signed};
use crate::tax::Share;

#[derive(Serialize)]
pub struct PredictionFile {
    kind: &'static str,
    format: u32,
    hosts: u32,
    recorded: OutcomeFields,
    predictions: Vec<OutcomeFields>,
}

#[derive(Serialize)]
struct OutcomeFields {
    name: String,
    cpu_model: String,
    kernel: String,
    mode: String,
    cpu_seconds: Seconds,
    events: EventSummary,
    tax: TaxFields,
    tax_ratio: Share,
    cores: Option<Estimate<Count>>,
    extra_cores: Option<Estimate<Signed<Count>>>,
    cpu_change: Option<CpuChangeFields>,
    /// What all of the work's CPU time costs in a month, if there is a price.
    monthly_cost: Option<Estimate<Signed<Count>>>,
    extra_monthly_cost: Option<Estimate<Signed<Count>>>,
    notes: Vec<String>,
}

/// Each figure is the extra CPU time as a share of the recorded CPU time.
#[derive(Serialize)]
struct CpuChangeFields {
    state: Verdict,
    ratio: Rise,
    kernel: Rise,
    user: Rise,
    tax: Option<Rise>,
}

impl From<Prediction> for PredictionFile {
    fn from(prediction: Prediction) -> Self {
        let fields = |outcome| OutcomeFields::new(outcome, &prediction);
        Self {
            kind: "prediction",
            format: 1,
            hosts: prediction.hosts,
            recorded: OutcomeFields {
                cpu_change: None,
                extra_monthly_cost: None,
                ..fields(&prediction.recorded)
            },
            predictions: prediction.predictions.iter().map(fields).collect(),
        }
    }
}

impl OutcomeFields {
    fn new(outcome: &Outcome, prediction: &Prediction) -> Self {
        let cost = outcome.cost.clone();
        let extra_cpu = cost.extra_cpu.ok();
        let cpu_change = extra_cpu.map(|extra| CpuChangeFields {
            state: Verdict::of(prediction.rise(extra.whole)),
            ratio: prediction.rise(extra.whole),
            kernel: prediction.rise(extra.kernel),
            user: prediction.rise(extra.user),
            tax: cost.extra_tax.map(|it| prediction.rise(it)),
        });
        Self {
            name: outcome.name.clone(),
            events: EventSummary::new(&cost.events, &cost.host),
            cpu_model: cost.host.cpu_model,
            kernel: cost.host.kernel,
            mode: cost.host.mitigations.mode,
            cpu_seconds: cost.bill.cpu_seconds,
            tax_ratio: cost.bill.share(),
            cores: prediction.tax_cores(outcome),
            extra_cores: cost.extra_tax.map(|it| prediction.cores(it)),
            cpu_change,
            monthly_cost: prediction
                .cpu_seconds(outcome)
                .and_then(|it| prediction.monthly_cost(it)),
            extra_monthly_cost: extra_cpu.and_then(|it| prediction.monthly_cost(it.whole)),
            // Nothing adds predictions up, which is all that the random part is kept for.
            tax: TaxFields::new(cost.bill, |_| None),
            notes: outcome.notes.clone(),
        }
    }
}
