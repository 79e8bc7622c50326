//! What the operator decides about measuring.

use std::time::Duration;

use mitax_host::cgroups::Pattern;
use mitax_model::stats::Ratio;

pub const USUAL_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How often the mode is read and a snapshot is made, if the budget allows.
    pub interval: Duration,
    /// The share of the busiest CPU that all of mitax may take.
    pub budget_ratio: Ratio,
    /// `None` has them unless a CPU is excluded, since they interrupt every CPU.
    pub windows: Option<bool>,
    pub sampler: bool,
    pub calibration: bool,
    /// `None` is those that the kernel isolates.
    pub excluded_cpus: Option<Vec<usize>>,
    /// CPUs that calibration never runs on.
    pub calibration_free_cpus: Vec<usize>,
    /// How many levels of the cgroup tree tell services apart.
    pub cgroup_depth: usize,
    /// Services that have a level more.
    pub split_cgroups: Vec<Pattern>,
    /// How many services have a series of their own. With 0, none has.
    pub max_cgroups: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: USUAL_INTERVAL,
            budget_ratio: Ratio(0.005),
            windows: None,
            sampler: true,
            calibration: true,
            excluded_cpus: None,
            calibration_free_cpus: Vec::new(),
            cgroup_depth: 2,
            split_cgroups: Vec::new(),
            max_cgroups: 200,
        }
    }
}
