//! Measures mitax's own CPU time, for the budget and the metrics.

use std::collections::BTreeMap;

use mitax_model::counting::ProbeCosts;
use mitax_model::stats::{Ratio, Seconds};
use mitax_model::tax::snapshot::{Overhead, Probe, ProbeHealth};

use crate::session::{Budget, Spending};
use crate::sources::clocks::{monotonic_seconds, process_cpu_seconds, thread_cpu_seconds};
use crate::sources::probes::ProbeConfig;
use crate::sources::used::ResourceUsage;

/// The time constant of the moving averages.
const TIME_CONSTANT: Seconds = Seconds(60.0);

#[derive(Default)]
pub struct OverheadMeter {
    /// The process had already used this much, as for an earlier monitor before a reload.
    spent_before: Seconds,
    calibration_child: Seconds,
    calibration_own: Seconds,
    /// Start-up and changes of mode took this much, which is outside the budget.
    excused: Seconds,
    /// The totals as the last interval ended, and their exponentially decaying sums.
    last: OverheadTotals,
    recent: OverheadTotals,
    paused: Seconds,
}

#[derive(Clone, Copy, Default, derive_more::Add, derive_more::Sub, derive_more::Mul)]
struct OverheadTotals {
    wall: f64,
    paused: f64,
    uncounted: f64,
    daemon: f64,
    processing: f64,
    ticks: f64,
}

impl OverheadMeter {
    pub fn starting_now() -> Self {
        Self {
            spent_before: process_cpu_seconds(),
            ..Self::default()
        }
    }

    /// Runs `calibrate` and records its cost, which is outside the budget if `is_excused`.
    pub fn calibrating<Outcome>(
        &mut self,
        is_excused: bool,
        calibrate: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let children = ResourceUsage::by_children();
        let (own, start) = (thread_cpu_seconds(), monotonic_seconds());
        let outcome = calibrate();
        let child = ResourceUsage::by_children().since(children).cpu_seconds;
        let own = thread_cpu_seconds() - own;
        self.calibration_child += child;
        self.calibration_own += own;
        self.excused += (child + own) * f64::from(is_excused);
        self.paused += monotonic_seconds() - start;
        outcome
    }

    /// Marks the end of start-up.
    pub fn begin(&mut self, spending: Spending) {
        self.excused = self.own_seconds(spending) + self.calibration_child;
        self.last = self.totals_now(spending);
    }

    /// Ends an interval, and returns the budget for the next.
    pub fn next_budget(&mut self, whole: Ratio, spending: Spending) -> Budget {
        let now = self.totals_now(spending);
        let interval = now - std::mem::replace(&mut self.last, now);
        self.recent = self.recent * (-interval.wall / TIME_CONSTANT.0).exp() + interval;
        let daemon = Ratio(self.recent.daemon / self.recent.wall);
        let per_sample = Seconds(self.recent.processing / self.recent.ticks.max(1.0));
        Budget::for_daemon(whole, daemon, per_sample)
    }

    fn totals_now(&self, spending: Spending) -> OverheadTotals {
        OverheadTotals {
            wall: monotonic_seconds().0,
            paused: self.paused.0,
            uncounted: spending.uncounted.0,
            daemon: (self.own_seconds(spending) - self.calibration_own).0,
            processing: spending.processing.0,
            ticks: spending.ticks.0,
        }
    }

    fn own_seconds(&self, spending: Spending) -> Seconds {
        process_cpu_seconds() - self.spent_before + spending.helper
    }

    /// Returns the most overhead that can have fallen on one CPU, less what is outside the budget.
    pub fn budgeted(&self, spending: Spending) -> Seconds {
        let in_kernel = spending.worst_probes + spending.worst_sampler;
        self.own_seconds(spending) + self.calibration_child + in_kernel - self.excused
    }

    pub fn health(&self, probe: Probe, up: bool) -> ProbeHealth {
        let recent = self.recent;
        let duty = match probe {
            _ if !up || recent.wall == 0.0 => 0.0,
            Probe::Sampler => 1.0 - recent.paused / recent.wall,
            Probe::Calibration => recent.paused / recent.wall,
            _ => 1.0 - recent.uncounted / recent.wall,
        };
        let duty_ratio = Ratio(duty.clamp(0.0, 1.0));
        ProbeHealth { up, duty_ratio }
    }

    /// Returns the overhead by part. A part whose cost is not known is absent.
    pub fn parts(
        &self,
        spending: Spending,
        config: ProbeConfig,
        costs: &ProbeCosts,
    ) -> BTreeMap<Overhead, Seconds> {
        let windows = spending.handling + spending.helper;
        let daemon = self.own_seconds(spending) - windows - self.calibration_own;
        let calibration = self.calibration_child + self.calibration_own;
        let mut parts = BTreeMap::from([
            (Overhead::Calibration, calibration),
            (Overhead::Daemon, daemon),
        ]);
        if !config.windows || costs.is_calibrated() {
            parts.insert(Overhead::Windows, windows + spending.probes);
        }
        if !config.sampler || costs.sample_seconds.is_some() {
            parts.insert(Overhead::Sampler, spending.sampler);
        }
        parts
    }
}
