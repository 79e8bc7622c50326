//! A prediction as people read it: one row for each profile.

use std::iter;

use mitax_host::printable;
use mitax_model::analysis::prediction::{Outcome, Prediction};
use mitax_model::cost::{Lack, Verdict};
use mitax_model::stats::Estimate;

use crate::render::figures::{rough, signed};
use crate::render::prose;
use crate::render::table::{self, cell};
use crate::render::view::{how_to_narrow, words};

pub fn of_prediction(prediction: &Prediction) -> String {
    let cores = match prediction.hosts {
        1 => "CORES".to_owned(),
        hosts => format!("CORES ON {hosts} HOSTS"),
    };
    let outcomes: Vec<_> =
        (iter::once(&prediction.recorded).chain(&prediction.predictions)).collect();
    let mut rows = vec![["PRICED AS", "TAX", &cores, "CHANGE IN CORES", "MOSTLY"].map(cell)];
    rows.extend(outcomes.iter().map(|outcome| row(outcome, prediction)));

    let mut remarks = Vec::new();
    for outcome in &outcomes {
        let unpriced = prose::list(&outcome.cost.bill.unpriced)
            .map(|names| format!("Priced part only. Unpriced: {names}."));
        let step = how_to_narrow(&outcome.cost.bill, &outcome.cost.host, &outcome.unit_costs);
        let doubt = about_cpu_time(outcome, &prediction.recorded);
        for note in unpriced
            .iter()
            .chain(&outcome.notes)
            .chain(&step)
            .chain(&doubt)
        {
            let is_of_all = outcomes.iter().all(|other| other.notes.contains(note));
            let remark = if is_of_all {
                note.clone()
            } else {
                format!("{}: {note}", outcome.name)
            };
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
    }
    let remarks: Vec<_> = remarks.iter().map(printable).collect();
    let tables = [table::render(&rows), cpu_times(prediction)];
    format!("{}\n{}\n", tables.join("\n"), remarks.join("\n"))
}

fn name(outcome: &Outcome) -> Vec<String> {
    let name = (outcome.name.replace(" without ", "\n  without ")).replace(", ", ",\n  ");
    name.lines().map(str::to_owned).collect()
}

fn row(outcome: &Outcome, prediction: &Prediction) -> table::Row<5> {
    let bill = &outcome.cost.bill;
    let extra = outcome.cost.extra_tax.map(|it| prediction.cores(it));
    let mut change = Vec::from_iter(extra.map(|it| words::bounded(it, signed, "")));
    // A cost that only became unknown is no saving.
    if extra.is_some() && bill.unpriced != prediction.recorded.cost.bill.unpriced {
        change.push("priced part only".into());
    }
    [
        name(outcome),
        cell(words::share(bill.share())),
        cell(words::cpus(prediction.tax_cores(outcome))),
        change,
        Vec::from_iter(bill.main_mechanism().map(|name| name.to_string())),
    ]
}

/// The whole CPU time of the work on each target, with its parts below it.
fn cpu_times(prediction: &Prediction) -> String {
    let money = if prediction.price.is_some() {
        "COST A MONTH"
    } else {
        ""
    };
    let cost = |outcome: &Outcome| {
        let cost = prediction.monthly_cost(prediction.cpu_seconds(outcome)?)?;
        Some(if cost.lower < cost.upper {
            words::bounded(cost, rough, "")
        } else {
            rough(cost.value)
        })
    };
    let row = |outcome: &Outcome| {
        let rise = |seconds| words::rise(prediction.rise(seconds));
        let it = &outcome.cost;
        let (whole, parts) = it.extra_cpu.map_or((cell("unknown"), Vec::new()), |extra| {
            let verdict = Verdict::of(prediction.rise(extra.whole));
            let parts = [
                Some(format!("kernel {}", rise(extra.kernel))),
                (extra.user != Estimate::default())
                    .then(|| format!("user code {}", rise(extra.user))),
                it.extra_tax
                    .map(|tax| format!("of that, tax {}", rise(tax))),
            ];
            (
                vec![rise(extra.whole), verdict.to_string()],
                parts.into_iter().flatten().collect(),
            )
        });
        [name(outcome), whole, parts, Vec::from_iter(cost(outcome))]
    };
    let mut rows = vec![["THE SAME WORK ON", "CPU TIME", "IN", money].map(cell)];
    let recorded = &prediction.recorded;
    rows.extend(cost(recorded).map(|it| [name(recorded), Vec::new(), Vec::new(), cell(it)]));
    rows.extend(prediction.predictions.iter().map(row));
    table::render(&rows)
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
        let mut prediction = Prediction::of(
            ("redis.json", &(&recording).into()),
            &targets,
            &[Mechanism::Kpti],
            900,
        );
        prediction.price = Some(0.04);
        expect![[r"
            PRICED AS       TAX                CORES ON 900 HOSTS  CHANGE IN CORES        MOSTLY
            redis.json      17% (12 to 22)     17 (12 to 22)                              kpti
            \u{1b}[2J       2.4% (1.2 to 3.5)  2.0 (1.0 to 3.0)    -15.0 (-100 to -10.0)  buffer_clear
              without kpti                                         priced part only

            THE SAME WORK ON  CPU TIME            IN                               COST A MONTH
            redis.json                                                             2920
            \u{1b}[2J         -15% (-100 to -10)  kernel -15% (-100 to -10)        0 to 2628
              without kpti    faster              of that, tax -15% (-100 to -10)

            redis.json: Priced part only. Unpriced: kpti, buffer_clear, ssbd.
            This is a virtual machine: what its host pays for it is invisible here.
            \u{1b}[2J without kpti: Priced part only. Unpriced: buffer_clear, ssbd.
            \u{1b}[2J without kpti: kpti is unpriced, so what it saves is unknown.
        "]].assert_eq(&of_prediction(&prediction));
    }
}
