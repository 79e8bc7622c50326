//! What mitax itself costs, for the budget and for export.

use std::collections::BTreeMap;

use mitax_model::counting::ProbeCosts;
use mitax_model::stats::{Ratio, Seconds};
use mitax_model::tax::snapshot::{Overhead, Probe, ProbeHealth};

use crate::sources::clocks::{monotonic_seconds, process_cpu_seconds, thread_cpu_seconds};
use crate::sources::probes::{Wanted, Window};
use crate::sources::used::Used;

/// The duty is an average over about this long.
const DUTY_SECONDS: Seconds = Seconds(60.0);

pub struct WindowCost {
    pub fixed_seconds: Seconds,
    /// The share of the window that the probes took on the worst CPU.
    pub probe_load: Ratio,
}

#[derive(Default)]
pub struct OverheadMeter {
    /// What the process had spent already, as on an earlier monitor before a reload.
    spent_before: Seconds,
    probes: Seconds,
    handling: Seconds,
    sampler: Seconds,
    calibration_child: Seconds,
    calibration_own: Seconds,
    /// The probes' time on each window's worst CPU.
    worst_probes: Seconds,
    settled: Seconds,
    /// On the busiest CPU, the sampler included.
    pub budgeted: Seconds,
    recent_seconds: Seconds,
    recent_windows: Seconds,
    recent_calibration: Seconds,
}

impl OverheadMeter {
    pub fn starting_now() -> Self {
        Self {
            spent_before: process_cpu_seconds(),
            ..Self::default()
        }
    }

    /// `cpus` is how many CPUs like the busiest would have had these samples.
    pub fn add_samples(&mut self, seconds: Seconds, cpus: f64) {
        self.sampler += seconds;
        self.budgeted += seconds * cpus.recip();
    }

    pub fn add_window(&mut self, window: &Window, costs: &ProbeCosts) -> WindowCost {
        let mut worst = Seconds::ZERO;
        for cpu in &window.cpus {
            let cost = cpu.probe_seconds(costs, window.attached_seconds);
            self.probes += Seconds(cost.value);
            let assumed = if costs.is_calibrated() {
                cost.value
            } else {
                cost.upper
            };
            worst = worst.max(Seconds(assumed));
        }
        self.worst_probes += worst;
        self.handling += window.handling_seconds;
        self.recent_windows += window.attached_seconds;
        let probe_load = worst / window.attached_seconds;

        WindowCost {
            fixed_seconds: window.handling_seconds
                + (window.attached_seconds - window.open_seconds()) * probe_load,
            probe_load: Ratio(probe_load),
        }
    }

    pub fn calibrating<Outcome>(&mut self, calibrate: impl FnOnce() -> Outcome) -> Outcome {
        let (children, own, start) = (
            Used::by_children(),
            thread_cpu_seconds(),
            monotonic_seconds(),
        );
        let outcome = calibrate();
        self.calibration_child += Used::by_children().since(children).cpu_seconds;
        self.calibration_own += thread_cpu_seconds() - own;
        let elapsed = monotonic_seconds() - start;
        self.recent_calibration += elapsed;
        self.recent_seconds += elapsed;
        outcome
    }

    /// What was spent in the slot, on the assumption that all of it fell on one CPU. The sampler has
    /// a share of its own.
    pub fn end_slot(&mut self, elapsed_seconds: Seconds) -> Seconds {
        let kept = (-(elapsed_seconds / DUTY_SECONDS)).exp();
        self.recent_seconds = (self.recent_seconds + elapsed_seconds) * kept;
        self.recent_windows = self.recent_windows * kept;
        self.recent_calibration = self.recent_calibration * kept;
        let spent = self.settle();
        self.budgeted += spent;
        spent
    }

    fn settle(&mut self) -> Seconds {
        let spent = process_cpu_seconds() + self.calibration_child + self.worst_probes;
        spent - std::mem::replace(&mut self.settled, spent)
    }

    /// Start-up and a change of mode have an allowance of their own.
    pub fn excuse_spending(&mut self) {
        self.settle();
    }

    pub fn health(&self, probe: Probe, up: bool) -> ProbeHealth {
        let share =
            |seconds: Seconds| (seconds / self.recent_seconds.max(Seconds(f64::EPSILON))).min(1.0);
        let duty_ratio = Ratio(match probe {
            _ if !up => 0.0,
            Probe::Sampler => 1.0 - share(self.recent_calibration),
            Probe::Calibration => share(self.recent_calibration),
            _ => share(self.recent_windows),
        });
        ProbeHealth { up, duty_ratio }
    }

    /// A part whose cost is not known is absent.
    pub fn totals(&self, wanted: Wanted, costs: &ProbeCosts) -> BTreeMap<Overhead, Seconds> {
        let daemon =
            process_cpu_seconds() - self.spent_before - self.handling - self.calibration_own;
        [
            (
                Overhead::Windows,
                self.handling + self.probes,
                !wanted.windows || costs.is_calibrated(),
            ),
            (
                Overhead::Sampler,
                self.sampler,
                !wanted.sampler || costs.sample_seconds.is_some(),
            ),
            (
                Overhead::Calibration,
                self.calibration_child + self.calibration_own,
                true,
            ),
            (Overhead::Daemon, daemon, true),
        ]
        .into_iter()
        .filter_map(|(part, seconds, is_known)| is_known.then_some((part, seconds)))
        .collect()
    }
}
