//! Bundles the probes, the CPUs that they run on, and the symbols that classify their samples.

use mitax_host::Roots;
use mitax_model::host::Host;
use mitax_model::mechanism::Event;
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

use super::cpus::Cpus;
use super::probes::{ProbeConfig, Probes};
use super::symbols::{Symbols, Thunks};

pub struct Instruments {
    pub cpus: Cpus,
    pub probes: Option<Probes>,
    pub symbols: Option<Symbols>,
}

impl Instruments {
    pub fn load(roots: &Roots, host: &Host, config: ProbeConfig, cpus: Cpus) -> Self {
        let mut active = host.mitigations.mechanisms.iter();
        let config = ProbeConfig {
            user_code: active.any(|active| {
                let paid_on = active.paid_on(host.architecture);
                paid_on.contains(&Event::GatherSecond)
                    || paid_on.contains(&Event::RandomNumberSecond)
            }),
            ..config
        };
        let mut instruments = Self {
            cpus,
            probes: Probes::load(config),
            symbols: None,
        };
        if instruments.is_up(Probe::Sampler) {
            instruments.symbols = Symbols::read(
                &roots.procfs.join("kallsyms"),
                Thunks::active_on(host),
            )
            .inspect_err(
                |cause| warn!(%cause, "cannot use kallsyms, so thunks have only a wide range"),
            )
            .ok();
        }
        instruments
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        self.probes
            .as_ref()
            .is_some_and(|probes| probes.is_up(probe))
    }
}
