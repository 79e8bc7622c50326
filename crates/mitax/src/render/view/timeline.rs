//! The last hour in a bounded number of points: fine at first, and coarser as time is added.

use mitax_model::tax::Bill;

const MAX_POINTS: usize = 90;
const SPAN_SECONDS: f64 = 3600.0;

#[derive(Clone, Default)]
pub struct Timeline(Vec<Bill>);

impl Timeline {
    pub fn points(&self) -> &[Bill] {
        &self.0
    }

    pub fn push(&mut self, bill: Bill) {
        self.0.push(bill);
        let mut span: f64 = self.0.iter().map(|point| point.wall_seconds.0).sum();
        while span > SPAN_SECONDS && self.0.len() > 1 {
            span -= self.0.remove(0).wall_seconds.0;
        }
        if self.0.len() > MAX_POINTS {
            self.coarsen();
        }
    }

    /// Joins the briefest pair of neighbours. A known point never joins an unknown one.
    fn coarsen(&mut self) {
        let pairs = self.0.windows(2).enumerate();
        let briefest = pairs
            .filter(|(_, pair)| pair[0].tax_seconds.is_some() == pair[1].tax_seconds.is_some())
            .map(|(index, pair)| (index, pair[0].wall_seconds + pair[1].wall_seconds))
            .min_by(|a, b| a.1.0.total_cmp(&b.1.0));
        if let Some((index, _)) = briefest {
            let later = self.0.remove(index + 1);
            self.0[index].merge(&later);
        } else {
            self.0.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::stats::{Estimate, Seconds};

    use super::*;

    fn after(intervals: u32, is_known: fn(u32) -> bool) -> Vec<Bill> {
        let mut timeline = Timeline::default();
        for interval in 0..intervals {
            timeline.push(Bill {
                wall_seconds: Seconds(5.0),
                cpu_seconds: Seconds(4.0),
                tax_seconds: is_known(interval).then(|| Estimate::new(0.5, 1.0, 2.0)),
                ..Bill::default()
            });
            assert!(timeline.points().len() <= MAX_POINTS);
        }
        timeline.0
    }

    #[test]
    fn hours_of_intervals_leave_the_last_hour_at_the_same_share() {
        let points = after(3000, |_| true);
        let span: f64 = points.iter().map(|point| point.wall_seconds.0).sum();
        assert!((3500.0..=3600.0).contains(&span), "{span}");
        for point in points {
            assert!(point.wall_seconds.0 <= 90.0, "{point:?}");
            assert_eq!(point.share(), Some(Estimate::new(0.125, 0.25, 0.5)));
        }
    }

    #[test]
    fn a_gap_neither_spreads_nor_closes() {
        let points = after(600, |interval| interval != 100);
        let gaps = points.iter().filter(|point| point.tax_seconds.is_none());
        assert_eq!(
            gaps.map(|gap| gap.wall_seconds.0).collect::<Vec<_>>(),
            [5.0]
        );
    }

    #[test]
    fn points_that_cannot_be_joined_are_still_bounded() {
        assert_eq!(after(200, |interval| interval % 2 == 0).len(), MAX_POINTS);
    }
}
