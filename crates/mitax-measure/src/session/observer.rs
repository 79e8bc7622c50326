//! Groups samples and counts by owner, and so builds the interval's observation.

use std::collections::{BTreeMap, HashMap};

use enum_map::Enum;
use mitax_ebpf::{ANCESTORS, OWNER_IDLE, OWNER_MITAX, SAMPLE_IN_WINDOW};
use mitax_model::counting::{Observation, Samples, Window};
use mitax_model::mechanism::Call;
use mitax_model::stats::{Count, Seconds};
use tracing::warn;

use super::sampler::Sampler;
use super::sites::{OwnerRef, SiteCollector};
use crate::sources::clocks::monotonic_seconds;
use crate::sources::instruments::Instruments;
use crate::sources::probes::Counts;
use crate::sources::symbols;

/// Up to this many ticks may come between reading the ring buffer and their count, and are not
/// lost.
const RACING_TICKS: u64 = 500;

/// A function that gives an owner's name, or `None` for one that is not being watched.
pub type Namer<'a> = &'a mut dyn FnMut(OwnerRef) -> Option<String>;

#[derive(Default)]
pub struct Observer {
    pub observation: Observation,
    /// The samples of the window that is open.
    in_window: BTreeMap<String, Samples>,
    pub sites: SiteCollector,
}

impl Observer {
    /// Drains the ring buffer, and returns the number of ticks since the last call.
    pub fn collect_samples(
        &mut self,
        instruments: &mut Instruments,
        sampler: &mut Sampler,
        name: Namer,
    ) -> Count {
        let Some(probes) = &mut instruments.probes else {
            return Count::ZERO;
        };
        let ticks = probes.take_ticks();
        let lost = ticks.count.saturating_sub(ticks.samples.len() as u64);
        let stands_for = if lost > RACING_TICKS {
            warn!(
                lost,
                "samples overflowed, so the earlier ones stand in for the rest"
            );
            ticks.count as f64 / ticks.samples.len() as f64
        } else {
            1.0
        };

        let mut batches = HashMap::<(u64, [u32; ANCESTORS], bool), Samples>::new();
        let (mut stacks, now) = (ticks.stacks.iter().peekable(), monotonic_seconds());
        for (index, sample) in ticks.samples.iter().enumerate() {
            let stacks = stacks.next_if(|(of, _)| *of == index).map(|(_, it)| it);
            let is_work = ![OWNER_IDLE, OWNER_MITAX].contains(&sample.owner);
            let weight = sampler.weigh(sample.cpu, is_work, now) * stands_for;
            if sample.owner == OWNER_MITAX {
                continue;
            }
            let region = symbols::region(instruments.symbols.as_mut(), sample);
            self.sites.add(sample, stacks, region, weight);
            let is_in_kernel = sample.address.cast_signed() < 0;
            let call = is_in_kernel.then(|| Call::from_usize(sample.call.into()));
            let key = (
                sample.owner,
                sample.ancestors,
                sample.flags & SAMPLE_IN_WINDOW != 0,
            );
            let batch = if is_work {
                batches.entry(key).or_default()
            } else {
                &mut self.observation.on_idle
            };
            batch.record(region, call, weight);
        }
        for ((id, ancestors, in_window), samples) in batches {
            let owner_ref = OwnerRef {
                samples: samples.count,
                ..OwnerRef::new(id, ancestors)
            };
            let by_owner = if in_window {
                &mut self.in_window
            } else {
                &mut self.observation.samples
            };
            if let Some(name) = name(owner_ref) {
                *by_owner.entry(name).or_default() += &samples;
            }
        }
        Count(ticks.count as f64)
    }

    /// Adds a window, whose samples must have been collected. `counts` is `None` if it was lost.
    pub fn add_window(
        &mut self,
        counts: Option<Counts>,
        represented_seconds: Seconds,
        name: Namer,
    ) {
        let samples = std::mem::take(&mut self.in_window);
        let Some(counts) = counts else {
            self.observation.has_gaps = true;
            for (name, samples) in samples {
                *self.observation.samples.entry(name).or_default() += &samples;
            }
            return;
        };
        let mut window = Window {
            seconds: counts.seconds,
            represented_seconds,
            tallies: BTreeMap::new(),
            missed_syscalls: counts.missed_syscalls,
        };
        for (id, ancestors, tally) in counts.tallies.iter().filter(|it| it.0 != OWNER_MITAX) {
            if let Some(name) = name(OwnerRef::new(*id, *ancestors)) {
                *window.tallies.entry(name).or_default() += tally;
            }
        }
        for (name, samples) in samples {
            window.tallies.entry(name).or_default().samples = samples;
        }
        self.observation.has_gaps |= !counts.has_all_cpus;
        self.observation.windows.push(window);
    }
}
