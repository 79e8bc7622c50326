//! A seccomp filter slows calibration's syscalls, but it is not tax.

use std::collections::BTreeMap;

use anyhow::Result;
use mitax_model::estimate::{Estimate, Seconds};
use mitax_model::event::Event;
use mitax_model::mechanism::Mechanism;
use mitax_model::profile::Profile;

use super::{Lab, in_parallel};
use crate::boot::Boot;
use crate::recorder::{PROFILE, profile_with};
use crate::report::Report;

const FILTERED: &str = "seccomp-profile.json";

struct Row {
    name: String,
    plain: Estimate<Seconds>,
    filtered: Option<Estimate<Seconds>>,
}

impl Row {
    /// Each interval has its own error, and independent errors add in quadrature.
    fn agrees(&self) -> bool {
        self.filtered.is_some_and(|filtered| {
            let mut pair = [self.plain, filtered];
            pair.sort_by(|a, b| a.value.total_cmp(&b.value));
            let [low, high] = pair;
            high.value - low.value <= (low.upper - low.value).hypot(high.value - high.lower)
        })
    }
}

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let rows = in_parallel(&lab.models(), |&boot| rows(lab, boot))?;
    let show = |price: Estimate<Seconds>| {
        let [value, lower, upper] = [price.value, price.lower, price.upper].map(|s| s * 1e9);
        format!("{value:.2} ({lower:.2} to {upper:.2})")
    };
    let cells = |row: &Row| {
        let filtered = row.filtered.map_or_else(|| "none".to_owned(), show);
        vec![row.name.clone(), show(row.plain), filtered]
    };
    let moved: Vec<_> = rows.iter().filter(|row| !row.agrees()).map(cells).collect();
    let figure = format!("{} of {} prices", rows.len() - moved.len(), rows.len());
    let met = moved.is_empty() && !rows.is_empty();
    report.target("Calibration under seccomp", "the same prices", &figure, met);
    let header = ["Price", "Plain", "Filtered"];
    report.table("Prices that a seccomp filter moved, in ns", &header, moved);
    Ok(())
}

fn rows(lab: &Lab, boot: Boot) -> Result<Vec<Row>> {
    let recorder = &lab.recorder;
    if !recorder.has(boot, FILTERED) {
        let script = format!("workload seccomp mitax calibrate --output /out/{FILTERED}");
        recorder.run_calibrated(boot, boot.guest(), &script)?;
    }
    let plain: Profile = recorder.read(boot, PROFILE)?;
    let filtered: Profile = recorder.read(boot, FILTERED)?;
    let reference = recorder.reference(boot)?;
    let mut rows = Vec::new();
    for (label, reference) in [("with a reference", Some(&reference)), ("without", None)] {
        let filtered = prices(&filtered, reference);
        let row = |(key @ (mechanism, event), plain)| Row {
            name: format!("{boot} {mechanism} {event}, {label}"),
            plain,
            filtered: filtered.get(&key).copied(),
        };
        rows.extend(prices(&plain, reference).into_iter().map(row));
    }
    Ok(rows)
}

/// Several methods can each price a part of one event.
fn prices(
    profile: &Profile,
    reference: Option<&Profile>,
) -> BTreeMap<(Mechanism, Event), Estimate<Seconds>> {
    let mut prices = BTreeMap::new();
    for cost in profile_with(profile, reference).prices.unit_costs {
        *prices.entry((cost.mechanism, cost.event)).or_default() += cost.seconds;
    }
    prices
}
