//! A seccomp filter slows calibration's syscalls, but it is not tax.

use anyhow::Result;
use mitax_model::estimate::{Estimate, Seconds};
use mitax_model::price::UnitCost;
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
        format!("{value:.1} ({lower:.1} to {upper:.1})")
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
        let filtered = profile_with(&filtered, reference).prices;
        let row = |cost: &UnitCost| Row {
            name: format!("{boot} {} {}, {label}", cost.mechanism, cost.event),
            plain: cost.seconds,
            filtered: filtered.cost(cost.mechanism, cost.event),
        };
        let plain = profile_with(&plain, reference).prices;
        rows.extend(plain.unit_costs.iter().map(row));
    }
    Ok(rows)
}
