//! How often each CPU is sampled.

use std::collections::BTreeSet;

use mitax_model::stats::Seconds;

use super::counters::Interval;

/// The most that an idle CPU has of its own time, and that all of them have of the host's busy time.
/// The bounds take samples to weigh alike, so little work may rest on the rarer ones.
const IDLE_SHARE: f64 = 0.02;
/// With this much of either in one interval, work has moved to them.
const WOKEN_SHARE: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub struct SamplePlan {
    pub period_seconds: Seconds,
    pub idle_cpus: BTreeSet<usize>,
    /// How many times longer their period is.
    pub idle_slowdown: f64,
}

impl SamplePlan {
    pub fn every(period_seconds: Seconds) -> Self {
        Self {
            period_seconds,
            ..Self::default()
        }
    }

    pub fn period_on(&self, cpu: usize) -> Seconds {
        if self.idle_cpus.contains(&cpu) {
            self.period_seconds * self.idle_slowdown
        } else {
            self.period_seconds
        }
    }

    /// How many busy CPUs would give as many samples as all `cpus` do.
    pub fn busy_equivalent(&self, cpus: usize) -> f64 {
        let saved: f64 = (self
            .idle_cpus
            .iter()
            .map(|_| 1.0 - self.idle_slowdown.recip()))
        .sum();
        (cpus as f64 - saved).max(1.0)
    }

    pub fn idle_cpus_have_woken(&self, interval: &Interval) -> bool {
        let idle = (self.idle_cpus.iter()).filter_map(|cpu| interval.counters.cpus.get(cpu));
        let mut busy = idle.map(|cpu| Seconds(cpu.busy_seconds));
        busy.clone().sum::<Seconds>() > interval.total(|cpu| cpu.busy_seconds) * WOKEN_SHARE
            || busy.any(|seconds| seconds > interval.wall_seconds * WOKEN_SHARE)
    }
}

pub fn idle_cpus(interval: &Interval) -> BTreeSet<usize> {
    let mut cpus: Vec<_> = interval.counters.cpus.iter().collect();
    cpus.sort_by(|(_, one), (_, other)| one.busy_seconds.total_cmp(&other.busy_seconds));
    let mut left = interval.total(|cpu| cpu.busy_seconds).0 * IDLE_SHARE;
    let idle = cpus.into_iter().map_while(|(&cpu, time)| {
        left -= time.busy_seconds;
        (left > 0.0 && time.busy_seconds < interval.wall_seconds.0 * IDLE_SHARE).then_some(cpu)
    });
    idle.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy(seconds: &[f64]) -> Interval {
        let mut interval = Interval {
            wall_seconds: Seconds(100.0),
            ..Interval::default()
        };
        for (cpu, &seconds) in seconds.iter().enumerate() {
            interval.counters.cpus.entry(cpu).or_default().busy_seconds = seconds;
        }
        interval
    }

    #[test]
    fn idle_cpus_are_those_that_together_have_next_to_none_of_the_work() {
        assert_eq!(idle_cpus(&busy(&[1.5, 100.0, 0.0, 1.0])), [2, 3].into());
        assert_eq!(idle_cpus(&busy(&[1.0; 200])).len(), 3);
        assert_eq!(idle_cpus(&busy(&[100.0; 200])), [].into());
        assert_eq!(idle_cpus(&busy(&[0.0; 4])), [].into());
    }

    #[test]
    fn they_wake_when_work_moves_to_them() {
        let plan = SamplePlan {
            idle_cpus: [1, 2, 7].into(),
            ..SamplePlan::default()
        };
        assert!(!plan.idle_cpus_have_woken(&busy(&[5.0, 0.1, 0.1])));
        assert!(plan.idle_cpus_have_woken(&busy(&[4.0, 0.4, 0.4])));
        let mut on_a_big_host = [100.0; 64];
        on_a_big_host[1..=7].fill(0.0);
        on_a_big_host[2] = 50.0;
        assert!(plan.idle_cpus_have_woken(&busy(&on_a_big_host)));
    }
}
