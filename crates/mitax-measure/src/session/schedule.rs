//! Decides when the counting probes are attached. It reads no clock, and touches no probe.
//!
//! The probes stay attached until a CPU overdraws its token bucket. The window then goes on with a
//! boosted sampler, until that CPU has spent one more loan. A gap follows that is long enough to
//! pay for the window. The next window is boosted from its start, since a few samples with a long
//! period would outweigh all the rest.

use mitax_model::stats::Seconds;

use super::budget::Budget;

/// The sampler is boosted for at most this long, in case the burst that overdrew is already over.
const MAX_BOOST: Seconds = Seconds(0.25);

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    Gap { until: Seconds, has_savings: bool },
    Counting,
    Boosted { until: Seconds, has_overdrawn: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Open {
        has_savings: bool,
    },
    /// A CPU has overdrawn. The counts so far are read first, since they predate the rise in load.
    Boost,
    /// No CPU has overdrawn, so counting goes on with the usual samples.
    Relax,
    /// The window ends, and the caller must call [`Schedule::begin_gap`].
    Close,
}

impl Default for Schedule {
    fn default() -> Self {
        Self::Gap {
            until: Seconds::ZERO,
            has_savings: true,
        }
    }
}

impl Schedule {
    /// Returns when the next step is due, unless a CPU overdraws before.
    pub fn deadline(self) -> Option<Seconds> {
        match self {
            Self::Gap { until, .. } | Self::Boosted { until, .. } => Some(until),
            Self::Counting => None,
        }
    }

    /// Returns the step that is due, if any. `loans` is the most that a CPU has taken in this
    /// window.
    pub fn advance(&mut self, now: Seconds, loans: u64, budget: &Budget) -> Option<Step> {
        let boosted = |has_overdrawn| Self::Boosted {
            until: now + MAX_BOOST.min(budget.cycle * 0.5),
            has_overdrawn,
        };
        if let Self::Boosted { has_overdrawn, .. } = self {
            *has_overdrawn |= loans > 0;
        }
        let is_due = self.deadline().is_some_and(|deadline| now >= deadline);
        let (next, step) = match *self {
            Self::Gap { has_savings, .. } if is_due => {
                let next = if has_savings {
                    Self::Counting
                } else {
                    boosted(false)
                };
                (next, Step::Open { has_savings })
            }
            Self::Counting if loans > 0 => (boosted(true), Step::Boost),
            Self::Boosted {
                has_overdrawn: false,
                ..
            } if is_due => (Self::Counting, Step::Relax),
            Self::Boosted { .. } if loans > 1 || is_due => (*self, Step::Close),
            _ => return None,
        };
        *self = next;
        Some(step)
    }

    /// Begins the gap after a window that cost `spent`, and returns its mean length. The length is
    /// random, so that no periodic job can hide from the windows.
    pub fn begin_gap(&mut self, now: Seconds, spent: Seconds, budget: &Budget) -> Seconds {
        let mean = (spent * budget.windows.0.recip()).max(budget.cycle * 0.5);
        *self = Self::Gap {
            until: now + mean * (0.5 + fastrand::f64()),
            has_savings: false,
        };
        mean
    }

    /// Notes that the probes were detached out of turn, so that they are attached again at once.
    pub fn interrupt(&mut self) {
        if !matches!(self, Self::Gap { .. }) {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::stats::Ratio;

    use super::*;

    const TICK: f64 = 0.001;
    const ATTACH: f64 = 0.001;

    struct SimulatedWindows {
        duty: f64,
        cost: f64,
        windows: u32,
    }

    /// Runs the default budget against the kernel's token bucket. `load` gives the share of a CPU
    /// that the probes would take at each time.
    fn simulate(seconds: u32, load: impl Fn(f64) -> f64) -> SimulatedWindows {
        fastrand::seed(1);
        let budget = Budget::for_daemon(Ratio(0.005), Ratio(0.0005), Seconds::ZERO);
        let (mut schedule, allowance) = (Schedule::default(), budget.allowance(false));
        let (mut credit, mut loans, mut spent) = (0.0, 0, 0.0);
        let (mut attached, mut cost, mut windows) = (0.0, 0.0, 0);
        for now in (0..seconds * 1000).map(|tick| Seconds(f64::from(tick) * TICK)) {
            match schedule.advance(now, loans, &budget) {
                Some(Step::Open { has_savings }) => {
                    (credit, loans) = (budget.allowance(has_savings).first_credit.0, 0);
                    (spent, cost, windows) = (ATTACH, cost + ATTACH, windows + 1);
                }
                Some(Step::Boost) => spent = ATTACH,
                Some(Step::Close) => _ = schedule.begin_gap(now, Seconds(spent), &budget),
                _ => {}
            }
            if !matches!(schedule, Schedule::Gap { .. }) {
                let paid = load(now.0) * TICK;
                credit = (credit + allowance.refill.0 * TICK).min(allowance.max_credit.0) - paid;
                if credit < 0.0 {
                    (credit, loans) = (credit + allowance.loan.0, loans + 1);
                }
                (attached, cost, spent) = (attached + TICK, cost + paid, spent + paid);
            }
        }
        SimulatedWindows {
            duty: attached / f64::from(seconds),
            cost: cost / f64::from(seconds),
            windows,
        }
    }

    #[test]
    fn an_affordable_load_is_counted_all_the_time_even_in_bursts() {
        let bursts = |now: f64| if now % 5.0 < 0.1 { 0.07 } else { 0.0 };
        for outcome in [simulate(120, |_| 0.003), simulate(120, bursts)] {
            assert_eq!(outcome.windows, 1);
            assert!(outcome.duty > 0.999);
        }
    }

    #[test]
    fn more_load_lowers_the_duty_and_stays_inside_the_budget() {
        let outcomes = [0.004, 0.01, 0.05, 0.3].map(|load| simulate(300, |_| load));
        assert!(outcomes.is_sorted_by(|lighter, heavier| lighter.duty > heavier.duty));
        for SimulatedWindows { cost, windows, .. } in outcomes {
            assert!(
                cost < 0.00375 && windows >= 20,
                "{cost} in {windows} windows"
            );
        }
    }

    #[test]
    fn a_sudden_loop_of_syscalls_pays_little_and_exact_counting_returns_after_it() {
        let surge = |now: f64| {
            if (10.0..40.0).contains(&now) {
                0.3
            } else {
                0.0
            }
        };
        let cost = simulate(40, surge).cost * 40.0 / 30.0;
        assert!(cost < 0.0015, "{cost}");
        let [soon, later] = [60, 120].map(|seconds| simulate(seconds, surge).windows);
        assert_eq!(soon, later);
    }
}
