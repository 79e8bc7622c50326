//! Limits what the instruments may take of the busiest CPU, in the daemon and in a recording.

use mitax_model::stats::{Count, Ratio, Seconds};

use crate::sources::probes::Allowance;

/// The windows and the sampler get these shares of the daemon's budget.
const WINDOW_SHARE: f64 = 0.16;
const SAMPLER_SHARE: f64 = 0.15;
/// This share is kept for the costs that are charged to no task, such as colder caches.
const RESERVE_SHARE: f64 = 0.1;
/// One thread processes the samples of all the CPUs, and may take this share for that.
const PROCESSING_SHARE: f64 = 0.3;
const DAEMON_CYCLE: Seconds = Seconds(5.0);
const DAEMON_MIN_PERIOD: Seconds = Seconds(0.001);
const DAEMON_MAX_SAMPLE_RATE: f64 = 4000.0;

/// A recording's counting and its sampler each start at this share, which falls as the run goes on.
/// A short run thus gets enough data, and a long one hardly disturbs a live host.
const RECORDING_SHARE: f64 = 0.05;
const RECORDING_HALF_LIFE: Seconds = Seconds(5.0);
const RECORDING_MIN_SHARE: f64 = 0.001;
const RECORDING_CYCLES: f64 = 20.0;
const RECORDING_CYCLE: [f64; 2] = [0.05, 2.0];
const RECORDING_MAX_SAMPLE_RATE: f64 = 50_000.0;

/// The token bucket holds this many loans, so that a burst on a quiet host is still counted
/// exactly.
const SAVED_LOANS: f64 = 5.0;
/// A window needs samples of its own, so the sampler takes this share of a CPU in it.
const BOOSTED_SHARE: f64 = 0.01;
/// If a sample's cost is not known, the sampler has this period, longer than any kernel's tick.
const UNCALIBRATED_PERIOD: Seconds = Seconds(0.02);

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The probes stay attached for as long as they take no more than this, which may be infinite.
    pub counting: Ratio,
    /// If they take more, they are attached only in windows, which get this share.
    pub windows: Ratio,
    /// The time from one window to the next, if attaching were free.
    pub cycle: Seconds,
    pub sampler: Ratio,
    pub min_period: Seconds,
    /// These rates are for all CPUs together. The first limits the cost, and the second the ring
    /// buffer.
    pub affordable_sample_rate: f64,
    pub max_sample_rate: f64,
}

impl Budget {
    /// Divides the `whole` budget. The daemon's own work takes the share `daemon`, and `processing` for
    /// each sample.
    pub fn for_daemon(Ratio(whole): Ratio, Ratio(daemon): Ratio, processing: Seconds) -> Self {
        let left = whole * (1.0 - SAMPLER_SHARE - RESERVE_SHARE) - daemon;
        Self {
            counting: Ratio(left.max(whole * WINDOW_SHARE)),
            windows: Ratio(whole * WINDOW_SHARE),
            cycle: DAEMON_CYCLE,
            sampler: Ratio(whole * SAMPLER_SHARE),
            min_period: DAEMON_MIN_PERIOD,
            affordable_sample_rate: whole * PROCESSING_SHARE / processing.0,
            max_sample_rate: DAEMON_MAX_SAMPLE_RATE,
        }
    }

    /// Returns the budget of a run that has lasted, or will last, for `length`.
    pub fn for_recording(length: Seconds, has_stacks: bool) -> Self {
        let share = RECORDING_SHARE / (1.0 + length / RECORDING_HALF_LIFE);
        let share = Ratio(share.max(RECORDING_MIN_SHARE));
        let [shortest, longest] = RECORDING_CYCLE;
        Self {
            counting: share,
            windows: share,
            cycle: Seconds((length.0 / RECORDING_CYCLES).clamp(shortest, longest)),
            sampler: share,
            min_period: Seconds::ZERO,
            affordable_sample_rate: f64::INFINITY,
            // A sample with its stacks takes ten times the room.
            max_sample_rate: RECORDING_MAX_SAMPLE_RATE / if has_stacks { 10.0 } else { 1.0 },
        }
    }

    /// Sizes the token bucket. A window spends its first credit and then one loan of the same size.
    pub fn allowance(&self, has_savings: bool) -> Allowance {
        if self.counting.0.is_infinite() {
            return Allowance::UNLIMITED;
        }
        let loan = self.cycle * (self.windows.0 / 2.0);
        Allowance {
            first_credit: loan * if has_savings { SAVED_LOANS } else { 1.0 },
            max_credit: loan * SAVED_LOANS,
            refill: self.counting,
            loan,
        }
    }

    /// Returns the sampling period of a busy CPU, on a host whose load equals `cpus` busy CPUs.
    pub fn sample_period(&self, cost: Option<Seconds>, cpus: f64, is_boosted: bool) -> Seconds {
        let at = |share: f64| cost.map_or(UNCALIBRATED_PERIOD, |cost| cost * share.recip());
        let alone = at(self.sampler.0).max(self.min_period);
        // Whatever processing costs, the host gets as many samples as one with a single CPU.
        let usual = alone.max(Seconds(cpus / self.affordable_sample_rate).min(alone * cpus));
        let wanted = if is_boosted {
            usual.min(at(BOOSTED_SHARE))
        } else {
            usual
        };
        wanted.max(Seconds(cpus / self.max_sample_rate))
    }

    /// Returns the most samples that can come in `seconds`, which sizes the ring buffer.
    pub fn samples_in(&self, seconds: Seconds) -> Count {
        Count(self.max_sample_rate * seconds.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_samples_of_many_busy_cpus_are_thinned_out_to_what_the_daemon_can_process() {
        let per_second = |cpus, processing| {
            let budget = Budget::for_daemon(Ratio(0.005), Ratio(0.0), Seconds(processing));
            (cpus / budget.sample_period(Some(Seconds(5e-6)), cpus, false).0).round()
        };
        let cases = [
            (1.0, 2.5e-6),
            (64.0, 2.5e-6),
            (512.0, 0.1e-6),
            (512.0, 100e-6),
        ];
        let found = cases.map(|(cpus, processing)| per_second(cpus, processing));
        assert_eq!(found.to_vec(), [150.0, 600.0, 4000.0, 150.0]);
    }

    #[test]
    fn counting_gets_what_the_daemon_leaves_and_never_less_than_its_windows() {
        let counting = |daemon| {
            let budget = Budget::for_daemon(Ratio(0.005), Ratio(daemon), Seconds::ZERO);
            assert!(budget.counting >= budget.windows);
            budget.counting.0 + budget.sampler.0 + daemon
        };
        assert!(
            [0.0, 0.001, 0.003]
                .into_iter()
                .all(|it| counting(it) < 0.005)
        );
        assert!(counting(0.01) > 0.01);
    }
}
