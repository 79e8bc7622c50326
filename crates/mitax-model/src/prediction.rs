//! What recorded work would pay under another profile. All else is taken to last as long as it did.

mod carried;
mod without;

use serde::Serialize;

use self::carried::Work;
use crate::comparison::about_recording;
use crate::estimate::{Count, Estimate, Ratio, Seconds};
use crate::event::Events;
use crate::mechanism::Mechanism;
use crate::price::UnitCost;
use crate::profile::Profile;
use crate::recording::{EventSummary, RecordedTax, Recording, TaxLine};

pub const KIND: &str = "prediction";
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    kind: &'static str,
    format: u32,
    pub hosts: u32,
    pub recorded: Outcome,
    pub predictions: Vec<Outcome>,
}

/// The mean run under one profile.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub name: String,
    pub cpu_model: String,
    pub kernel: String,
    pub mode: String,
    pub cpu_seconds: f64,
    pub events: EventSummary,
    pub tax: RecordedTax,
    pub tax_ratio: Option<Estimate<Ratio>>,
    /// What the tax takes if each host does this work at the recorded rate.
    pub cores: Option<Estimate<Count>>,
    /// Over the recorded ones.
    pub extra_cores: Option<Difference>,
    pub notes: Vec<String>,
}

/// Unlike an estimate, it can be negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Difference {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Prediction {
    /// The recording and each target come with a name to show.
    pub fn of(recording: (&str, &Recording), targets: &[(String, Profile)], hosts: u32) -> Self {
        let (name, recording) = recording;
        let (work, own) = (Work::of(recording), &recording.profile);
        let cores_a_second = f64::from(hosts) / work.wall_seconds;
        let mut recorded = Outcome::of(name, own, &work.counts, cores_a_second);
        recorded.tax_ratio = (recorded.tax.total())
            .and_then(|tax| tax.over(Estimate::<Seconds>::exact(recorded.cpu_seconds)))
            .map(|ratio| ratio.at_most(1.0));
        recorded.notes.extend(about_recording(name, recording));
        let predict = |(name, target): &(String, Profile)| {
            let mut outcome = Outcome::of(name, target, &work.under(target), cores_a_second);
            outcome.tax_ratio = outcome.tax.total().and_then(|tax| work.share_of(tax));
            let extra = Difference::of((&recorded.tax, own), (&outcome.tax, target));
            outcome.extra_cores = extra.map(|extra| extra.times(cores_a_second));
            outcome
        };
        Self {
            kind: KIND,
            format: FORMAT,
            hosts,
            predictions: targets.iter().map(predict).collect(),
            recorded,
        }
    }
}

impl Outcome {
    fn of(name: &str, profile: &Profile, counts: &Events, cores_a_second: f64) -> Self {
        let tax = RecordedTax::of(counts, profile);
        let mut notes = profile.notes.clone();
        if profile.prices.is_bracketed() {
            notes.push(
                "With no reference from its kernel, entering it is only bracketed, and the \
                 estimate can be far too high."
                    .to_owned(),
            );
        }
        Self {
            name: name.to_owned(),
            cpu_model: profile.host.cpu_model.clone(),
            kernel: profile.host.kernel.clone(),
            mode: profile.host.mitigations.mode.clone(),
            cpu_seconds: carried::cpu_seconds(counts),
            events: EventSummary::of(counts, &profile.host),
            tax_ratio: None,
            cores: (tax.total())
                .map(|tax| Estimate::new(tax.lower, tax.value, tax.upper) * cores_a_second),
            extra_cores: None,
            tax,
            notes,
        }
    }
}

type Priced<'a> = (&'a RecordedTax, &'a Profile);

impl Difference {
    /// A line with the same prices on both sides has the same error on both, which cancels.
    fn of((old, own): Priced, (new, target): Priced) -> Option<Self> {
        let changed = |tax: &RecordedTax| -> Estimate<Seconds> {
            let lines = tax.mechanisms.iter();
            let lines = lines.filter(|line| costs(own, line.name).ne(costs(target, line.name)));
            lines.map(TaxLine::estimate).sum()
        };
        let (before, after) = (old.total()?, new.total()?);
        let (gone, come) = (changed(old), changed(new));
        let value = after.value - before.value;
        let below = (come.value - come.lower) + (gone.upper - gone.value);
        let above = (come.upper - come.value) + (gone.value - gone.lower);
        Some(Self {
            value,
            lower: (value - below).max(after.lower - before.upper),
            upper: (value + above).min(after.upper - before.lower),
        })
    }

    fn times(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            lower: self.lower * factor,
            upper: self.upper * factor,
        }
    }
}

fn costs(profile: &Profile, line: Mechanism) -> impl Iterator<Item = &UnitCost> {
    let all = profile.prices.unit_costs.iter();
    all.filter(move |cost| cost.mechanism == line)
}
