//! Holds the operator's settings for measuring.

use std::time::Duration;

use mitax_host::cgroups::Pattern;
use mitax_model::stats::Ratio;

pub const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The mode is read and a snapshot is made this often, if the budget allows.
    pub interval: Duration,
    /// The share of the busiest CPU that all of mitax may take.
    pub budget_ratio: Ratio,
    /// Whether to count in windows. `None` means yes unless a CPU is excluded, since windows
    /// interrupt every CPU.
    pub windows: Option<bool>,
    pub sampler: bool,
    pub calibration: bool,
    /// mitax leaves these CPUs alone. `None` means those that the kernel isolates.
    pub excluded_cpus: Option<Vec<usize>>,
    /// Calibration never runs on these CPUs.
    pub calibration_excluded_cpus: Vec<usize>,
    /// This many levels of the cgroup tree tell services apart.
    pub cgroup_depth: usize,
    /// The cgroups that match are split one level further.
    pub split_cgroups: Vec<Pattern>,
    /// At most this many services have a series of their own.
    pub max_cgroups: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: DEFAULT_INTERVAL,
            budget_ratio: Ratio(0.005),
            windows: None,
            sampler: true,
            calibration: true,
            excluded_cpus: None,
            calibration_excluded_cpus: Vec::new(),
            cgroup_depth: 2,
            split_cgroups: Vec::new(),
            max_cgroups: 200,
        }
    }
}
