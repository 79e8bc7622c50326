//! The options that choose a part of each check, and how thoroughly it is done.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use mitax_harness::{Cpu, Kernel, name_of};

use super::workload::LabWorkload;

#[derive(Args)]
pub struct Selection {
    /// Only these CPU models
    #[arg(long = "cpu", value_name = "CPU", value_delimiter = ',')]
    pub cpus: Vec<Cpu>,
    /// Only these kernels, where a check boots each in turn
    #[arg(long = "kernel", value_name = "KERNEL", value_delimiter = ',')]
    pub kernels: Vec<Kernel>,
    /// These workloads instead of each check's own
    #[arg(long = "workload", value_name = "WORKLOAD", value_delimiter = ',')]
    pub workloads: Vec<LabWorkload>,
    /// Do each workload this many times in one recording, for more samples
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u8).range(1..))]
    pub repeat: u8,
    /// Measure each truth on this many boots with mitigations on, and as many with them off
    #[arg(long, default_value = "2", value_parser = clap::value_parser!(u8).range(2..))]
    pub boots: u8,
    /// Price the recordings that are already there with this checkout's model
    #[arg(long)]
    pub reprice: bool,
    /// Guests at a time [default: one a core]
    #[arg(long)]
    pub jobs: Option<NonZeroUsize>,
}

impl Selection {
    /// The options that make a run partial, as the command line spells them.
    pub fn narrowing_options(&self) -> String {
        let (cpus, kernels) = (option("cpu", &self.cpus), option("kernel", &self.kernels));
        cpus + &kernels + &option("workload", &self.workloads)
    }
}

fn option(name: &str, chosen: &[impl ValueEnum]) -> String {
    if chosen.is_empty() {
        return String::new();
    }
    let mut values: Vec<_> = chosen.iter().map(name_of).collect();
    values.sort();
    format!(" --{name} {}", values.join(","))
}

/// An option that was left out chooses the usual.
pub fn or_usual<'a, T>(chosen: &'a [T], usual: &'a [T]) -> &'a [T] {
    if chosen.is_empty() { usual } else { chosen }
}
