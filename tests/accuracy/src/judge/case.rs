//! One estimate against its truth, and what many of them come to.

use anyhow::{Context, Result};
use mitax_model::tax::Bill;
use statrs::statistics::{Data, Median};

use crate::lab::truth::Truth;

/// A tax under this share of CPU time may be off by [`SMALL_ERROR`] of it instead.
const SMALL_TAX: f64 = 0.005;
const SMALL_ERROR: f64 = 0.002;

/// Each figure is a share of the CPU time that the job takes with mitigations on.
#[derive(Clone, Debug)]
pub struct JudgedTax {
    pub name: String,
    pub truth: f64,
    pub truth_error: f64,
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl JudgedTax {
    pub fn new(name: String, truth: Truth, [lower, value, upper]: [f64; 3]) -> Self {
        let share = |seconds| seconds / truth.cpu_seconds;
        Self {
            name,
            truth: share(truth.seconds),
            truth_error: share(truth.standard_error),
            value: share(value),
            lower: share(lower),
            upper: share(upper),
        }
    }

    pub fn recorded(name: String, truth: Truth, bill: &Bill) -> Result<Self> {
        let tax = (bill.tax_seconds).with_context(|| format!("{name}: mitax priced nothing"))?;
        Ok(Self::new(name, truth, [tax.lower, tax.value, tax.upper]))
    }

    pub fn is_small(&self) -> bool {
        self.truth < SMALL_TAX
    }

    /// `None` for a small tax that is close enough, which then flatters no median.
    pub fn error(&self) -> Option<f64> {
        let error = self.value - self.truth;
        (!self.is_small() || error.abs() > SMALL_ERROR).then(|| error / self.truth.abs())
    }

    pub fn holds_truth(&self) -> bool {
        (self.lower..=self.upper).contains(&self.truth.max(0.0))
    }

    pub fn width(&self) -> f64 {
        self.upper / self.lower
    }

    /// Unlike the ratio of the bounds, this means something when the lower one is 0.
    pub fn width_over_value(&self) -> f64 {
        (self.upper - self.lower) / self.value
    }

    pub fn truth_cell(&self) -> String {
        format!(
            "{:.2} ± {:.2}",
            self.truth * 100.0,
            self.truth_error * 100.0
        )
    }

    /// The estimate with its bounds, and its error.
    pub fn cells(&self) -> [String; 2] {
        let [value, lower, upper] = [self.value, self.lower, self.upper].map(|share| share * 100.0);
        let mark = if self.holds_truth() { "" } else { " !" };
        let points = || format!("{:+.2} pt", value - self.truth * 100.0);
        [
            format!("{value:.2} ({lower:.2} to {upper:.2}){mark}"),
            (self.error()).map_or_else(points, |error| format!("{:+.0}%", error * 100.0)),
        ]
    }
}

pub fn median_error(cases: &[&JudgedTax]) -> Option<f64> {
    let errors: Vec<f64> = (cases.iter().filter_map(|case| case.error()))
        .map(f64::abs)
        .collect();
    (!errors.is_empty()).then(|| Data::new(errors).median())
}

/// The case with the most of `badness`, of those that have any.
pub fn worst<'a>(
    cases: &[&'a JudgedTax],
    badness: impl Fn(&JudgedTax) -> Option<f64>,
) -> Option<(&'a JudgedTax, f64)> {
    let scored = cases
        .iter()
        .filter_map(|&case| Some((case, badness(case)?)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(truth: f64, value: f64) -> JudgedTax {
        let truth = Truth {
            seconds: truth,
            standard_error: 0.0,
            cpu_seconds: 100.0,
        };
        JudgedTax::new(String::new(), truth, [value * 0.9, value, value * 1.1])
    }

    #[test]
    fn only_a_small_tax_is_judged_in_points_of_cpu() {
        assert_eq!(case(0.1, 0.25).error(), None);
        assert!(case(0.1, 0.4).error().is_some_and(|error| error > 2.9));
        assert!(case(0.6, 0.45).error().is_some_and(|error| error < -0.24));
    }

    #[test]
    fn excused_cases_do_not_lower_the_median() {
        let cases = [case(0.1, 0.1), case(0.1, 0.1), case(10.0, 5.0)];
        assert_eq!(median_error(&cases.each_ref()), Some(0.5));
    }

    #[test]
    fn bounds_can_lose_the_truth_on_either_side() {
        let held = [8.0, 10.0, 12.0].map(|truth| case(truth, 10.0).holds_truth());
        assert_eq!(held, [false, true, false]);
    }
}
