//! The mean of repeated runs, with its 95% interval.

use std::fmt::{self, Display};

use anyhow::{Result, ensure};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

#[derive(Clone, Copy, Debug)]
pub struct ConfidenceInterval {
    pub mean: f64,
    pub margin: f64,
}

impl ConfidenceInterval {
    pub fn of(runs: impl IntoIterator<Item = f64>) -> Result<Self> {
        let runs: Vec<f64> = runs.into_iter().collect();
        ensure!(runs.len() > 1, "an interval needs two runs, not {runs:?}");
        let count = runs.len() as f64;
        let student = StudentsT::new(0.0, 1.0, count - 1.0)?.inverse_cdf(0.975);
        Ok(Self {
            mean: runs.iter().mean(),
            margin: student * runs.iter().std_dev() / count.sqrt(),
        })
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            mean: self.mean - other.mean,
            margin: self.margin.hypot(other.margin),
        }
    }

    /// To first order, which serves while the divisor's margin is small.
    pub fn over(self, divisor: Self) -> Self {
        let mean = self.mean / divisor.mean;
        Self {
            mean,
            margin: self.margin.hypot(mean * divisor.margin) / divisor.mean.abs(),
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            margin: self.margin * factor,
        }
    }
}

impl Display for ConfidenceInterval {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(0);
        write!(
            formatter,
            "{:.digits$} ± {:.digits$}",
            self.mean, self.margin
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_runs_get_students_margin_and_one_gets_none() {
        // 4.303 standard errors, from a table.
        let interval = ConfidenceInterval::of([9.0, 10.0, 11.0]).unwrap();
        assert_eq!(format!("{interval:.2}"), "10.00 ± 2.48");
        assert!(ConfidenceInterval::of([1.0]).is_err());
    }

    #[test]
    fn both_operands_widen_a_difference_and_a_ratio() {
        let interval = |mean, margin| ConfidenceInterval { mean, margin };
        let (a, b) = (interval(200.0, 6.0), interval(100.0, 4.0));
        assert_eq!(format!("{:.1}", a.minus(b)), "100.0 ± 7.2");
        assert_eq!(format!("{:.2}", a.over(b)), "2.00 ± 0.10");
    }
}
