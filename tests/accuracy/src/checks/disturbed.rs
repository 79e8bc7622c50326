//! A seccomp filter and other tasks both slow calibration down, but neither is tax.

use std::collections::BTreeMap;

use anyhow::Result;
use mitax_harness::{Cpu, Figure};
use mitax_model::mechanism::{Event, Mechanism};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Seconds};

use crate::judge::report::AccuracyReport;
use crate::lab::boot::LabBoot;
use crate::lab::recorder::{PROFILE, profile_with};
use crate::lab::{Lab, in_parallel};

struct Disturbance {
    name: &'static str,
    /// What goes before the command in a script.
    prefix: &'static str,
}

pub fn seccomp(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let filter = Disturbance {
        name: "seccomp",
        prefix: "workload seccomp",
    };
    run(lab, report, &lab.models(), &filter)
}

pub fn busy(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    if !lab.has(Cpu::Amd) {
        return Ok(());
    }
    let rivals = Disturbance {
        name: "load",
        prefix: "for _ in 1 2 3 4; do workload compute 3600s & done;",
    };
    run(lab, report, &[LabBoot::new(Cpu::Amd)], &rivals)
}

struct DisturbedRow {
    name: String,
    plain: Estimate<Seconds>,
    disturbed: Option<Estimate<Seconds>>,
}

impl DisturbedRow {
    /// Each interval has its own error, and independent errors add in quadrature.
    fn agrees(&self) -> bool {
        self.disturbed.is_some_and(|disturbed| {
            let mut pair = [self.plain, disturbed];
            pair.sort_by(|a, b| a.value.total_cmp(&b.value));
            let [low, high] = pair;
            high.value - low.value <= (low.upper - low.value).hypot(high.value - high.lower)
        })
    }
}

fn run(lab: &Lab, report: &mut AccuracyReport, boots: &[LabBoot], by: &Disturbance) -> Result<()> {
    let rows = in_parallel(boots, |&boot| rows(lab, boot, by))?;
    let show = |price: Estimate<Seconds>| {
        let [value, lower, upper] = [price.value, price.lower, price.upper].map(|s| s * 1e9);
        format!("{value:.2} ({lower:.2} to {upper:.2})")
    };
    let cells = |row: &DisturbedRow| {
        let disturbed = row.disturbed.map_or_else(|| "none".to_owned(), show);
        vec![row.name.clone(), show(row.plain), disturbed]
    };
    let moved: Vec<_> = rows.iter().filter(|row| !row.agrees()).map(cells).collect();
    anyhow::ensure!(!rows.is_empty(), "calibration priced nothing");
    let figure = Figure::cases(rows.len() - moved.len(), rows.len(), 100);
    let check = format!("Calibration under {}", by.name);
    report.target(&check, "the same prices", &figure);
    let header = ["Price", "Plain", "Disturbed"];
    report.table(
        &format!("Prices that {} moved, in ns", by.name),
        &header,
        moved,
    );
    Ok(())
}

fn rows(lab: &Lab, boot: LabBoot, by: &Disturbance) -> Result<Vec<DisturbedRow>> {
    let recorder = &lab.recorder;
    let file = format!("{}-profile.json", by.name);
    if !recorder.has(boot, &file) {
        let script = format!("{} mitax calibrate --output /out/{file}", by.prefix);
        recorder.run_calibrated(boot, boot.guest(), &script)?;
    }
    let plain = recorder.profile(boot, PROFILE)?;
    let disturbed = recorder.profile(boot, &file)?;
    let reference = recorder.reference(boot)?;
    let mut rows = Vec::new();
    for (label, reference) in [("with a reference", Some(&reference)), ("without", None)] {
        let disturbed = prices(&disturbed, reference);
        let row = |(key @ (mechanism, event), plain)| DisturbedRow {
            name: format!("{boot} {mechanism} {event}, {label}"),
            plain,
            disturbed: disturbed.get(&key).copied(),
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
