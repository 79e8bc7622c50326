//! Durations in buckets that are at most an eighth wide, as in an HDR histogram.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Estimate, Margins, Seconds, Z_95};

/// A bucket's end has this many significant bits.
const PRECISION_BITS: u32 = 4;
/// The exported buckets end at these powers of two, in nanoseconds.
const EXPORTED_ENDS: std::ops::RangeInclusive<u32> = 6..=24;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// Each count is under its bucket's upper end in nanoseconds. Empty buckets are absent.
    counts: BTreeMap<u32, u64>,
    pub sum_seconds: Seconds,
}

impl Histogram {
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "rounded, and the cast saturates"
    )]
    pub fn observe(&mut self, seconds: Seconds) {
        let nanoseconds = ((seconds.0 * 1e9).round() as u32).clamp(1, 1 << 31);
        let end = nanoseconds.next_multiple_of(width_at(nanoseconds));
        *self.counts.entry(end).or_default() += 1;
        self.sum_seconds += seconds;
    }

    pub fn merge(&mut self, other: &Self) {
        for (&end, &more) in &other.counts {
            let count = self.counts.entry(end).or_default();
            *count = count.saturating_add(more);
        }
        self.sum_seconds += other.sum_seconds;
    }

    /// Returns what this one has gained since it was `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        let gain = |(&end, &now): (&u32, &u64)| {
            let before = earlier.counts.get(&end).copied().unwrap_or(0);
            (now > before).then(|| (end, now - before))
        };
        Self {
            counts: self.counts.iter().filter_map(gain).collect(),
            sum_seconds: self.sum_seconds - earlier.sum_seconds,
        }
    }

    /// Scales the counts down to whole numbers, and keeps the mean.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the fraction is carried on"
    )]
    pub(crate) fn decay(&mut self, factor: f64) {
        let mean = self.sum_seconds * (self.count().max(1) as f64).recip();
        // Rounding each bucket alone would keep small counts for ever.
        let mut remainder = 0.0;
        for count in self.counts.values_mut() {
            let exact = *count as f64 * factor + remainder;
            *count = exact as u64;
            remainder = exact.fract();
        }
        self.counts.retain(|_, count| *count > 0);
        self.sum_seconds = mean * self.count() as f64;
    }

    /// Returns whether the sum is one that the buckets could have, as a damaged file's may not be.
    pub fn is_plausible(&self) -> bool {
        // The last bucket also holds what is beyond its end, and an hour is beyond any timing.
        (0.0..=3600.0 * self.count() as f64).contains(&self.sum_seconds.0)
    }

    pub fn count(&self) -> u64 {
        self.counts.values().copied().fold(0, u64::saturating_add)
    }

    /// The bounds are those of the mean's standard error. The histogram must not be empty.
    pub fn mean(&self) -> Estimate<Seconds> {
        let count = self.count() as f64;
        let mean = self.sum_seconds.0 / count;
        let squares: f64 = self
            .counts
            .iter()
            .map(|(&end, &count)| (f64::from(end) / 1e9 - mean).powi(2) * count as f64)
            .sum();
        Estimate::around(mean, Margins::both(Z_95 * squares.sqrt() / count)).all_random()
    }

    /// Interpolates within a bucket, as Prometheus does.
    pub fn quantile(&self, share: f64) -> Option<Seconds> {
        let mut rank = share * self.count() as f64;
        self.counts.iter().find_map(|(&end, &count)| {
            rank -= count as f64;
            let short_of_end = f64::from(width_at(end)) * -rank / count as f64;
            (rank < 0.0).then(|| Seconds((f64::from(end) - short_of_end) / 1e9))
        })
    }

    /// Returns buckets that double, each as its upper end in seconds and its own count.
    pub fn doubling_buckets(&self) -> Vec<(f64, u64)> {
        let ends = EXPORTED_ENDS.map(|power| f64::from(1_u32 << power));
        let mut fine = self.counts.iter().peekable();
        let bucket = |end: f64| {
            let inside = std::iter::from_fn(|| fine.next_if(|it| f64::from(*it.0) <= end));
            (end / 1e9, inside.map(|(_, count)| count).sum())
        };
        ends.chain([f64::INFINITY]).map(bucket).collect()
    }
}

/// Returns the width of the bucket that holds `nanoseconds`.
fn width_at(nanoseconds: u32) -> u32 {
    let bits = u32::BITS - nanoseconds.saturating_sub(1).leading_zeros();
    1 << bits.saturating_sub(PRECISION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(nanoseconds: impl IntoIterator<Item = f64>) -> Histogram {
        let mut histogram = Histogram::default();
        nanoseconds
            .into_iter()
            .for_each(|it| histogram.observe(Seconds(it / 1e9)));
        histogram
    }

    #[test]
    fn a_quantile_shows_a_change_of_a_fifth_at_any_scale() {
        for before in (20..200).map(|step| 1.1_f64.powi(step) * 3.0) {
            let median = |it| of([it; 9]).quantile(0.5).unwrap().0 * 1e9;
            assert!((median(before) / before - 1.0).abs() < 0.07, "{before}");
            assert!(median(before * 1.2) > median(before) * 1.06, "{before}");
        }
    }

    #[test]
    fn the_tail_and_the_growth_are_told_from_the_rest() {
        let earlier = of([9e6; 50]);
        let mut later = of((1..=1000).map(|it| f64::from(it) * 10.0));
        later.merge(&earlier);
        let gain = later.since(&earlier);
        assert!((gain.quantile(0.99).unwrap().0 / 9.9e-6 - 1.0).abs() < 0.03);
        assert!((gain.mean().value / 5.005e-6 - 1.0).abs() < 1e-6);
        assert_eq!(earlier.since(&earlier).quantile(0.5), None);
    }

    #[test]
    fn decay_lets_newer_timings_weigh_more() {
        let mut histogram = of([1000.0; 200]);
        histogram.decay(0.5);
        histogram.merge(&of([3000.0; 100]));
        assert_eq!(histogram.count(), 200);
        assert!((histogram.mean().value / 2e-6 - 1.0).abs() < 1e-9);
        (0..300).for_each(|_| histogram.decay(47.0 / 48.0));
        assert_eq!(histogram.count(), 0);
    }

    #[test]
    fn an_exported_bucket_includes_its_upper_end() {
        let buckets = of([0.0, 64.0, 65.0, 128.0, 129.0, 1e12]).doubling_buckets();
        assert_eq!(buckets[..3], [(64e-9, 2), (128e-9, 2), (256e-9, 1)]);
        assert_eq!(buckets[19..], [(f64::INFINITY, 1)]);
    }
}
