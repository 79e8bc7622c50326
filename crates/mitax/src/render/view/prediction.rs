//! A prediction as people read it: one row for each profile.

use std::iter;

use mitax_model::analysis::prediction::{Outcome, Prediction};
use mitax_model::cost::{Lack, Verdict};
use mitax_model::stats::Estimate;

use super::amounts::{self, BoundsStyle, MONTHS_IN_A_YEAR, UNKNOWN, money};
use super::narrowing::how_to_narrow;
use super::words;
use crate::render::document::{Cell, Document, Section};
use crate::render::figures::signed;

pub fn document(prediction: &Prediction) -> Document {
    let outcomes: Vec<_> =
        (iter::once(&prediction.recorded).chain(&prediction.predictions)).collect();
    let mut remarks = Vec::new();
    for outcome @ Outcome { name, cost, .. } in &outcomes {
        let notes = (words::unpriced(&cost.bill.unpriced).into_iter())
            .chain(words::of_profile(&outcome.notes))
            .chain(how_to_narrow(&cost.bill, &cost.host, &outcome.unit_costs))
            .chain(about_cpu_time(outcome, &prediction.recorded));
        for note in notes {
            let is_of_all = outcomes.iter().all(|other| other.notes.contains(&note));
            let remark = if is_of_all {
                note
            } else {
                format!("{name}: {note}")
            };
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
    }
    Document::from_sections([
        taxes(prediction, &outcomes),
        cpu_times(prediction),
        Section::default().with_notes(remarks),
    ])
}

fn taxes(prediction: &Prediction, outcomes: &[&Outcome]) -> Section {
    let style = BoundsStyle::suiting(outcomes.iter().filter_map(|it| it.cost.bill.share()));
    let rows = outcomes.iter().map(|outcome| {
        let bill = &outcome.cost.bill;
        let extra = outcome.cost.extra_tax.map(|it| {
            let [lower, value, upper] = amounts::figures(prediction.cores(it)).map(signed);
            format!("{value} ({lower} to {upper})")
        });
        // A cost that only became unknown is no saving.
        let is_partial = extra.is_some() && bill.unpriced != prediction.recorded.cost.bill.unpriced;
        [
            Cell::text(&outcome.name),
            Cell::number(style.share(bill.share())),
            Cell::number(style.cpus(prediction.tax_cores(outcome))),
            Cell::list(extra).and(is_partial.then_some("priced part only")),
            Cell::list(bill.main_mechanism()),
        ]
    });
    let cpus = format!(
        "CPUs on {}",
        words::counted(prediction.hosts as usize, "host")
    );
    Section::table(
        ["Priced as", "Tax", &cpus, "Change in CPUs", "Mostly"],
        rows,
    )
}

/// Gives the whole CPU time of the work on each target, with its parts.
fn cpu_times(prediction: &Prediction) -> Section {
    let both = |seconds| {
        let monthly = prediction.monthly_cost(seconds)?;
        Some([1.0, MONTHS_IN_A_YEAR].map(|it| money(monthly * it, BoundsStyle::Brackets)))
    };
    let rise = |seconds| amounts::rise(prediction.rise(seconds));
    let row = |Outcome { name, cost, .. }: &Outcome| {
        let name = Cell::text(name);
        let Ok(extra) = cost.extra_cpu else {
            let blank = Cell::default;
            return [name, Cell::text(UNKNOWN), blank(), blank(), blank()];
        };
        let verdict = Verdict::of(prediction.rise(extra.whole));
        let whole = Cell::number(rise(extra.whole)).and([verdict]);
        let parts = [
            Some(format!("kernel {}", rise(extra.kernel))),
            (extra.user != Estimate::default()).then(|| format!("user code {}", rise(extra.user))),
            (cost.extra_tax).map(|tax| format!("of that, tax {}", rise(tax))),
        ];
        let parts = Cell::list(parts.into_iter().flatten());
        let [month, year] = both(extra.whole).unwrap_or_default().map(Cell::number);
        [name, whole, parts, month, year]
    };
    let recorded = Estimate::exact(prediction.recorded.cost.bill.cpu_seconds.0);
    let today = (prediction.price.zip(both(recorded))).map(|(price, [month, year])| {
        format!("At {price} for one CPU for an hour, the recorded work costs {month} a month, or {year} a year.")
    });
    let columns = [
        "The same work on",
        "CPU time",
        "In",
        "Extra cost a month",
        "A year",
    ];
    Section::table(columns, prediction.predictions.iter().map(row)).with_notes(today)
}

fn about_cpu_time(outcome: &Outcome, recorded: &Outcome) -> Option<String> {
    let sentence = match outcome.cost.extra_cpu {
        Ok(_) if outcome.cost.host.cpu_model == recorded.cost.host.cpu_model => return None,
        Ok(_) => "Four small loops stand for your own code on that CPU, so its bounds are wide.",
        Err(Lack::BaselineMix) => {
            "Its CPU time is unknown, since the recording has no samples of its calls."
        }
        Err(Lack::SameSandbox) => {
            "Its CPU time is unknown, since only one calibration ran under a seccomp filter."
        }
        Err(Lack::Basket | Lack::BaselineBasket) => {
            "Its CPU time is unknown, since a calibration has no basket."
        }
    };
    Some(sentence.to_owned())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use mitax_model::mechanism::Mechanism;

    use super::*;
    use crate::example;

    #[test]
    fn each_target_has_a_row_and_a_name_stays_text() {
        let recording = example::recording(&[(1.0, Some(1e6))]);
        let targets = [("\x1b[2J".to_owned(), (&example::profile()).into())];
        let mut prediction = Prediction::new(
            ("redis.json", &(&recording).into()),
            &targets,
            &[Mechanism::Kpti],
            900,
        );
        prediction.price = Some(0.04);
        expect![[r"
            PRICED AS               TAX                CPUS ON 900 HOSTS  CHANGE IN CPUS         MOSTLY
            redis.json              17% (12 to 22)     17 (12 to 22)                             kpti
            \u{1b}[2J without kpti  2.4% (1.2 to 3.5)  2.0 (1.0 to 3.0)   -15.0 (-100 to -10.0)  buffer_clear
                                                                          priced part only

            THE SAME WORK ON        CPU TIME            IN                               EXTRA COST A MONTH     A YEAR
            \u{1b}[2J without kpti  -15% (-100 to -10)  kernel -15% (-100 to -10)        -440 (-2,900 to -290)  -5,300 (-35,000 to -3,500)
                                    faster              of that, tax -15% (-100 to -10)
            At 0.04 for one CPU for an hour, the recorded work costs 2,900 a month, or 35,000 a year.

            redis.json: Unpriced, so missing from the figure in whole or in part: kpti, buffer_clear, ssbd.
            \u{1b}[2J without kpti: Unpriced, so missing from the figure in whole or in part: buffer_clear, ssbd.
            \u{1b}[2J without kpti: kpti is unpriced, so what it saves is unknown.
        "]].assert_eq(&document(&prediction).text());
    }
}
