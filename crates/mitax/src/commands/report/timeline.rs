//! Works out when a counter was measured, and how much it grew then. Times are Unix seconds.

use std::ops::Range;

/// Scrapes that are further apart than this have a gap between them.
pub const MAX_SCRAPE_INTERVAL: f64 = 900.0;
/// The clocks of two servers that scrape one host may differ by this many seconds.
const MAX_CLOCK_SKEW: f64 = 60.0;

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "Queries take whole seconds, and no time is before 1970."
)]
pub fn whole_seconds(time: f64) -> u64 {
    time as u64
}

/// A set of times, as sorted and disjoint ranges.
#[derive(Clone, Debug, Default)]
pub struct Periods(Vec<Range<f64>>);

impl FromIterator<Range<f64>> for Periods {
    fn from_iter<Ranges: IntoIterator<Item = Range<f64>>>(ranges: Ranges) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|it| !it.is_empty()).collect();
        ranges.sort_by(|a, b| a.start.total_cmp(&b.start));
        Self(ranges).without_gaps_up_to(0.0)
    }
}

impl Periods {
    pub fn iter(&self) -> impl Iterator<Item = Range<f64>> {
        self.0.iter().cloned()
    }

    pub fn seconds(&self) -> f64 {
        self.iter().map(|it| it.end - it.start).sum()
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for Range { mut start, end } in self.iter() {
            for taken in other.iter() {
                left.push(start..taken.start.min(end));
                start = start.max(taken.end);
            }
            left.push(start..end);
        }
        left.into_iter().collect()
    }

    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    pub fn without_gaps_up_to(mut self, seconds: f64) -> Self {
        self.0.dedup_by(|next, kept| {
            let is_near = next.start - kept.end <= seconds;
            if is_near {
                kept.end = kept.end.max(next.end);
            }
            is_near
        });
        self
    }

    /// Moves each end out to that of `whole` around it, if that is at most `seconds` away.
    pub fn extended_to(&self, whole: &Self, seconds: f64) -> Self {
        let nearer = |own: f64, outer: f64| {
            if (own - outer).abs() <= seconds {
                outer
            } else {
                own
            }
        };
        let extended = |own: Range<f64>| {
            let outer = whole.iter().find(|it| it.contains(&own.start))?;
            Some(nearer(own.start, outer.start)..nearer(own.end, outer.end))
        };
        self.iter().filter_map(extended).collect()
    }
}

/// A counter's samples in order, each a time and a value. Any may be left out but the first, the
/// last, and those on either side of a reset.
#[derive(Default)]
pub struct Counter(pub Vec<(f64, f64)>);

impl Counter {
    /// Returns the time between each two samples, and the increase in it. A gap counts too if the
    /// counter went on through it. A reset does not, since no sample says when it happened.
    pub fn steps(&self) -> impl Iterator<Item = (Range<f64>, f64)> {
        self.0
            .windows(2)
            .map(|pair| (pair[0].0..pair[1].0, pair[1].1 - pair[0].1))
            .filter(|(time, growth)| !time.is_empty() && *growth >= 0.0)
    }

    pub fn growth_in(&self, periods: &Periods) -> f64 {
        let part = |(step, growth): (Range<f64>, f64)| {
            let overlap = |it: Range<f64>| it.end.min(step.end) - it.start.max(step.start);
            let seconds: f64 = periods.iter().map(|it| overlap(it).max(0.0)).sum();
            growth * seconds / (step.end - step.start)
        };
        self.steps().map(part).sum()
    }

    /// Returns the median time between two samples.
    pub fn scrape_interval(&self) -> f64 {
        let mut all: Vec<_> = self.steps().map(|(it, _)| it.end - it.start).collect();
        all.sort_by(f64::total_cmp);
        all.get(all.len() / 2)
            .map_or(0.0, |it| it.min(MAX_SCRAPE_INTERVAL))
    }

    /// Returns whether most of the other's samples disagree with these, so that the two cannot be
    /// copies of one counter.
    pub fn contradicts(&self, other: &Self) -> bool {
        let fits = |&(time, value): &(f64, f64)| {
            let index = |time: f64| self.0.partition_point(|it| it.0 < time);
            let (_, before) = self.0[index(time - MAX_CLOCK_SKEW).checked_sub(1)?];
            let &(_, after) = self.0.get(index(time + MAX_CLOCK_SKEW))?;
            (before <= after).then(|| (before..=after).contains(&value))
        };
        let (fitting, others): (Vec<_>, Vec<_>) =
            other.0.iter().filter_map(fits).partition(|&it| it);
        others.len() > fitting.len()
    }
}
