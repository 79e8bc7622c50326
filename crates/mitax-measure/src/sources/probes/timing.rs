//! One round of timing syscalls and switches, for the histograms.

use std::time::Duration;

use aya::maps::PerCpuValues;
use bytemuck::Zeroable;
use mitax_ebpf as shared;
use mitax_model::stats::Histogram;
use mitax_model::tax::snapshot::{Latencies, SwitchKind, SyscallClass};
use strum::IntoEnumIterator;
use tracing::warn;

use super::holder::LinkSet;
use super::{Failure, Probes, Record};
use crate::sources::clocks::seconds;

impl Probes {
    /// Adds what it sees in `length` to `latencies`.
    pub fn time_latencies(&mut self, length: Duration, latencies: &mut Latencies) {
        if !self.timing.is_empty()
            && let Err(cause) = self.try_timing(length, latencies)
        {
            warn!(%cause, "cannot time syscalls and switches in this round");
        }
    }

    fn try_timing(&mut self, length: Duration, latencies: &mut Latencies) -> Result<(), Failure> {
        self.timing_round += 1;
        let cleared = Record(shared::Timer {
            round: self.timing_round,
            ..Zeroable::zeroed()
        });
        let cpus = aya::util::nr_cpus().map_err(|(_, error)| error)?;
        (self.timers).set(0, PerCpuValues::try_from(vec![cleared; cpus])?, 0)?;
        self.prepare_holder();
        let links = self.timing.iter().map(super::Hook::attach);
        (self.holder).hold(LinkSet::Timing, links.collect::<Result<_, _>>()?);
        std::thread::sleep(length);
        self.holder.hold(LinkSet::Timing, Vec::new());

        for Record(timer) in self.timers.get(&0, 0)?.iter() {
            for (class, seen) in SyscallClass::iter().zip(&timer.syscalls) {
                add(latencies.syscalls.entry(class).or_default(), seen);
            }
            let kinds = SwitchKind::iter().filter(|_| self.reads_tasks());
            for (kind, seen) in kinds.zip(&timer.switches) {
                add(latencies.context_switches.entry(kind).or_default(), seen);
            }
        }
        Ok(())
    }
}

fn add(total: &mut Histogram, seen: &shared::Histogram) {
    total.merge(&Histogram {
        counts: seen.counts,
        sum_seconds: seconds(seen.sum_ns),
    });
}
