//! Random error averages out, so longer watching must narrow the daemon's bounds around the truth.

use anyhow::{Context, Result};
use mitax_harness::{Cpu, Figure, Run, WorkloadTally};
use serde::Deserialize;
use statrs::statistics::{Data, Median};

use crate::judge::case::JudgedTax;
use crate::judge::report::AccuracyReport;
use crate::judge::stretch::Stretch;
use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::truth::Truth;
use crate::lab::workload::LabJob;

/// The emulator pays for instructions, so a slower CPU gives more busy time for the same wait.
const CLOCK: GuestClock = GuestClock::Instructions { shift: 2 };
/// Operations a millisecond. They keep the CPU an eighth busy, and take 8 minutes to emulate.
const PACE: u32 = 4;
/// The short run whose truth is scaled to the long one.
const SAMPLE_OPERATIONS: u32 = 50_000;

const LONG_SECONDS: u32 = 1800;
const SHORT_SECONDS: u32 = 30;
const SHORT_STRETCHES: u32 = 7;
/// Before each short stretch. The first gap leaves out start-up, when windows are more frequent.
const GAP_SECONDS: u32 = LONG_SECONDS / SHORT_STRETCHES - 2 * SHORT_SECONDS;

struct NarrowingRow {
    case: JudgedTax,
    /// Below and above, over the value. The history does not give them.
    random_margins: Option<[f64; 2]>,
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let boot = LabBoot::new(Cpu::Amd).clock(CLOCK);
    if !lab.has(boot.cpu) {
        return Ok(());
    }
    let sample = LabJob::plain("sample", load(&SAMPLE_OPERATIONS.to_string()));
    let guest = boot.guest().with_meter()?;
    let (sample, run) = rayon::join(
        || lab.truth(boot, sample),
        || lab.recorder.run(boot, &guest, &script()),
    );
    let (sample, run) = (sample?, run?);
    let tally: WorkloadTally = run.json("narrowing-tally.json")?;
    let truth = sample.times(tally.operations as f64 / f64::from(SAMPLE_OPERATIONS));

    let short_truth = truth.times(f64::from(SHORT_SECONDS) / f64::from(LONG_SECONDS));
    let short = |number: u32| {
        let name = format!("30 seconds, no. {number}");
        scraped(&run, &number.to_string(), name, short_truth)
    };
    let shorts: Vec<_> = (1..=SHORT_STRETCHES).map(short).collect::<Result<_>>()?;
    let longs = [
        scraped(&run, "long", "30 minutes".to_owned(), truth)?,
        from_history(&run, truth)?,
    ];
    tabulate(report, shorts.iter().chain(&longs));
    let widths: Vec<f64> = (shorts.iter().map(|row| row.case.width_over_value())).collect();
    let short_width = Data::new(widths).median();
    for NarrowingRow { case, .. } in &longs {
        judge(report, case, short_width);
    }
    Ok(())
}

fn load(amount: &str) -> String {
    format!("workload stat {amount} --pace {PACE}")
}

fn script() -> String {
    format!(
        "LOAD='{}' STRETCHES={SHORT_STRETCHES} GAP_SECONDS={GAP_SECONDS} \
         SHORT_SECONDS={SHORT_SECONDS}\n{}",
        load(&format!("{LONG_SECONDS}s")),
        include_str!("narrowing.sh")
    )
}

fn scraped(run: &Run, stretch: &str, name: String, truth: Truth) -> Result<NarrowingRow> {
    let scrape = |when| run.scrape(&format!("narrowing-{stretch}-{when}"));
    let growth = scrape("after")?.since(&scrape("before")?);
    let stretch = Stretch::of(&growth).with_context(|| name.clone())?;
    let [_, value, _] = stretch.tax;
    Ok(NarrowingRow {
        case: JudgedTax::new(name, truth, stretch.tax),
        random_margins: Some(stretch.random_margins.map(|margin| margin / value)),
    })
}

fn from_history(run: &Run, truth: Truth) -> Result<NarrowingRow> {
    #[derive(Deserialize)]
    struct Ratio {
        lower: f64,
        value: f64,
        upper: f64,
    }
    #[derive(Deserialize)]
    struct EntryJson {
        tax_ratio: Ratio,
    }
    #[derive(Deserialize)]
    struct HistoryJson {
        entries: [EntryJson; 1],
    }
    let history: HistoryJson = run.json("narrowing-history.json")?;
    let ratio = &history.entries[0].tax_ratio;
    let seconds = [ratio.lower, ratio.value, ratio.upper].map(|share| share * truth.cpu_seconds);
    Ok(NarrowingRow {
        case: JudgedTax::new("30 minutes, in the history".to_owned(), truth, seconds),
        random_margins: None,
    })
}

fn tabulate<'a>(report: &mut AccuracyReport, rows: impl Iterator<Item = &'a NarrowingRow>) {
    let cells = |row: &NarrowingRow| {
        let margins = (row.random_margins)
            .map(|[below, above]| format!("-{}, +{}", percent(below), percent(above)));
        let case = [row.case.name.clone(), row.case.truth_cell()];
        let widths = [
            percent(row.case.width_over_value()),
            margins.unwrap_or_default(),
        ];
        [case, row.case.cells(), widths].concat()
    };
    let header = [
        "Stretch",
        "Truth",
        "Estimate",
        "Error",
        "Width over value",
        "Random margins over value",
    ];
    let title = "The daemon under steady load, tax in % of CPU time";
    report.table(title, &header, rows.map(cells).collect());
}

fn judge(report: &mut AccuracyReport, case: &JudgedTax, short_width: f64) {
    let check = format!("Bounds over {}", case.name);
    let width = case.width_over_value();
    let figure = format!(
        "{} of the value, against {}",
        percent(width),
        percent(short_width)
    );
    report.target(
        &check,
        "narrower than over 30 seconds",
        &Figure::at_most(width / short_width, 1.0, figure),
    );
    let [estimate, _] = case.cells();
    let figure = format!("{estimate} for {}", case.truth_cell());
    report.target(
        &check,
        "hold the truth",
        &Figure::yes_or_no(case.holds_truth(), figure),
    );
}

fn percent(ratio: f64) -> String {
    format!("{:.1}%", ratio * 100.0)
}
