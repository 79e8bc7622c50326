//! Runs one round of timing syscalls and switches, for the histograms.

use std::collections::BTreeMap;

use aya::maps::PerCpuValues;
use bytemuck::Zeroable;
use mitax_ebpf::{Timer, Timing};
use mitax_model::counting::{Latencies, SwitchKind, SyscallClass};
use mitax_model::stats::Count;
use strum::IntoEnumIterator;

use super::failure::ProbeError;
use super::holder::LinkSet;
use super::{Probes, Record};
use crate::sources::clocks::seconds;

/// The shortest of this many empty syscalls gives what the probes add to each timing.
const EMPTY_SYSCALLS: usize = 32;

#[derive(Default)]
pub struct TimingRound {
    pub by_owner: BTreeMap<u64, Latencies>,
    /// The syscalls that the probes slowed on each CPU, whether they were timed or not.
    pub slowed: Vec<Count>,
}

impl Probes {
    /// Times until `wait` returns, which it should once [`Self::overdraft_signal`] is readable.
    pub fn time_latencies(&mut self, wait: impl FnOnce(&Self)) -> Result<TimingRound, ProbeError> {
        if self.timing.is_empty() {
            return Ok(TimingRound::default());
        }
        self.timing_round += 1;
        let cleared = Record(Timer {
            round: self.timing_round,
            empty_syscall_ns: u64::MAX,
            ..Zeroable::zeroed()
        });
        let cpus = aya::util::nr_cpus().map_err(|(_, error)| error)?;
        let cleared = PerCpuValues::try_from(vec![cleared; cpus])?;
        self.timers.set(0, cleared, 0)?;
        self.prepare_holder();
        let links: Vec<_> = self
            .timing
            .iter()
            .map(super::Hook::attach)
            .collect::<Result<_, _>>()?;
        for _ in 0..EMPTY_SYSCALLS {
            let _ = nix::unistd::getppid();
        }
        self.holder.hold(LinkSet::Timing, links);
        wait(self);
        self.holder.hold(LinkSet::Timing, Vec::new());

        let timers = self.timers.get(&0, 0)?;
        let empty_ns = timers.iter().map(|it| it.0.empty_syscall_ns).min();
        let empty_ns = empty_ns.filter(|&it| it < u64::MAX).unwrap_or(0);
        let net = |ns: u32| seconds(u64::from(ns).saturating_sub(empty_ns));
        let mut by_owner = BTreeMap::<_, Latencies>::new();
        while let Some(record) = self.timings.next() {
            let timing: Timing = bytemuck::pod_read_unaligned(&record);
            let own = by_owner.entry(timing.owner).or_default();
            if let Some(class) = SyscallClass::iter().nth(timing.syscall_class as usize) {
                own.syscalls
                    .entry(class)
                    .or_default()
                    .observe(net(timing.syscall_ns));
            }
            let kind = (timing.resumed_by as usize).checked_sub(1);
            if let Some(kind) = kind.and_then(|index| SwitchKind::iter().nth(index)) {
                own.context_switches
                    .entry(kind)
                    .or_default()
                    .observe(net(timing.switch_ns));
            }
        }
        let slowed = timers.iter().map(|it| Count(it.0.exits as f64)).collect();
        Ok(TimingRound { by_owner, slowed })
    }
}
