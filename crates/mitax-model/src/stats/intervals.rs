//! Computes confidence intervals at 95%, and robust summaries of timings.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median, OrderStatistics};

use super::{Count, Estimate, Margins, Unit};

pub const Z_95: f64 = 1.96;

/// Returns the two-sided 95% quantile of Student's t distribution.
pub fn student_95(degrees_of_freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, degrees_of_freedom.max(1.0)).map_or(Z_95, |t| t.inverse_cdf(0.975))
}

/// Returns a Poisson interval for `count`, by the square-root transform. Zero has an upper bound
/// too.
pub fn poisson(Count(count): Count) -> Estimate<Count> {
    let lower = (count.sqrt() - Z_95 / 2.0).max(0.0).powi(2);
    Estimate::new(lower, count, ((count + 1.0).sqrt() + Z_95 / 2.0).powi(2))
}

/// Returns the margins of the Wilson score interval around a share. With no trials, it spans 0 to
/// 1.
pub fn wilson(share: f64, trials: f64) -> Margins {
    let (share, squared) = (share.clamp(0.0, 1.0), Z_95 * Z_95);
    let middle = (share * trials + squared / 2.0) / (trials + squared);
    let reach = Z_95 * (share * (1.0 - share) * trials + squared / 4.0).sqrt() / (trials + squared);
    Margins::new(share - middle + reach, middle + reach - share).map(|margin| margin.max(0.0))
}

/// Returns the median with a distribution-free interval from order statistics, which outliers such
/// as preempted timings do not move.
pub fn median<Of: Unit>(mut values: Vec<f64>) -> Option<Estimate<Of>> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    // The rank's standard deviation is half the root of the count.
    let (middle, reach) = (last / 2, values.len().isqrt() + 1);
    let value = values[middle].midpoint(values[last - middle]);
    Some(Estimate::new(
        values[middle.saturating_sub(reach)],
        value,
        values[(last - middle + reach).min(last)],
    ))
}

/// Returns the median of the values, and the median of each bound.
pub fn medians<Of: Unit>(all: impl Iterator<Item = Estimate<Of>>) -> Estimate<Of> {
    let all: Vec<_> = all.collect();
    let of = |part: fn(&Estimate<Of>) -> f64| {
        Data::new(all.iter().map(part).collect::<Vec<_>>()).median()
    };
    Estimate::new(of(|it| it.lower), of(|it| it.value), of(|it| it.upper))
}

/// Returns the median with the quartiles as bounds, which do not narrow with more timings.
pub fn quartiles<Of: Unit>(values: Vec<f64>) -> Option<Estimate<Of>> {
    let mut data = (!values.is_empty()).then(|| Data::new(values))?;
    Some(Estimate::new(
        data.lower_quartile(),
        data.median(),
        data.upper_quartile(),
    ))
}

/// Returns the median of several unlike cases, with bounds that cover them all.
pub fn spread<Of: Unit>(cases: Vec<Estimate<Of>>) -> Option<Estimate<Of>> {
    let middle = quartiles::<Of>(cases.iter().map(|case| case.value).collect())?.value;
    Some(reaching(middle, cases))
}

/// Returns `value` with bounds that cover those of every case.
pub fn reaching<Of: Unit>(
    value: f64,
    cases: impl IntoIterator<Item = Estimate<Of>>,
) -> Estimate<Of> {
    let widened = |span: Estimate<Of>, case: Estimate<Of>| {
        Estimate::new(
            span.lower.min(case.lower),
            value,
            span.upper.max(case.upper),
        )
    };
    cases.into_iter().fold(Estimate::exact(value), widened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_middle_case_and_the_outermost_bounds() {
        let cases = [(0.0, 1.0, 2.0), (8.0, 9.0, 12.0), (1.0, 3.0, 4.0)];
        let cases = cases.map(|(lower, value, upper)| Estimate::<Count>::new(lower, value, upper));
        assert_eq!(spread(cases.into()), Some(Estimate::new(0.0, 3.0, 12.0)));
    }

    #[test]
    fn the_median_ignores_outliers_and_its_interval_holds_the_true_one() {
        let mut random = fastrand::Rng::with_seed(2);
        let held = (0..400).filter(|_| {
            let timing = |index| {
                if index % 20 == 0 {
                    1e6
                } else {
                    10.0 + random.f64()
                }
            };
            let estimate: Estimate<Count> = median((0..100).map(timing).collect()).unwrap();
            assert!(estimate.upper < 11.0);
            estimate.holds(10.526)
        });
        assert!(held.count() >= 380);
    }

    #[test]
    fn a_count_of_none_still_has_an_upper_bound() {
        assert!((3.0..4.5).contains(&poisson(Count::ZERO).upper));
    }
}
