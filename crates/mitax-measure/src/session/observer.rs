//! Files samples and windows under their owners, with mitax's own share of the time taken out.

use std::collections::{BTreeMap, HashMap, VecDeque};

use enum_map::{Enum, EnumMap};
use mitax_ebpf::{ANCESTORS, OWNER_IDLE, OWNER_MITAX, OWNER_UNKNOWN, SAMPLE_IN_WINDOW};
use mitax_host::cgroups::Names;
use mitax_model::counting::{Evidence, ProbeCosts, Samples, WindowCounts};
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::{Count, Seconds, median};
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

use super::sightings::Sightings;
use crate::budget::STALLED_WINDOW;
use crate::sources::clocks::{monotonic_seconds, seconds};
use crate::sources::instruments::Instruments;
use crate::sources::probes::{EXPOSURES, Window};
use crate::sources::symbols;

/// Gives an owner's name, or `None` for one that is not being watched.
pub type Namer<'a> = &'a mut dyn FnMut(Sighting) -> Option<String>;

#[derive(Clone, Copy, Default)]
pub struct Sighting {
    pub owner: u64,
    /// Of its cgroup, from the top down. Only samples have them, and only from Linux 5.15.
    pub ancestors: [u64; ANCESTORS],
    pub samples: Count,
}

impl Sighting {
    /// The probes give only the low halves of the ancestors' ids.
    pub(super) fn of(owner: u64, ancestors: [u32; ANCESTORS]) -> Self {
        Self {
            owner,
            ancestors: ancestors.map(|low_half| owner >> 32 << 32 | u64::from(low_half)),
            samples: Count::ZERO,
        }
    }

    pub fn service(self, names: &mut Names) -> Option<String> {
        match self.owner {
            OWNER_UNKNOWN => None,
            // Interrupts on an idle CPU are the kernel's own work, like that of its threads.
            OWNER_IDLE => Some("/".to_owned()),
            id => names
                .resolve(id)
                .or_else(|| names.adopt(id, &self.ancestors)),
        }
    }
}

/// Samples this close before a window, as a share of its slot, say what kind of work it met.
const NEARBY_SHARE: f64 = 0.1;

/// Such a window closed early on only the CPUs that made syscalls, so its rates are a last resort.
const STALLED_WEIGHT: f64 = 1e-3;

/// Ticks that come between reading the ring and reading their count are not lost.
const RACING_TICKS: u64 = 500;

struct RecentSample {
    time: Seconds,
    owner: u64,
    in_kernel: bool,
}

#[derive(Default)]
pub struct Observer {
    pub evidence: Evidence,
    pub costs: ProbeCosts,
    /// Since the evidence was last cleared: all of the sampler's ticks, and the watched owners'.
    pub ticks: Count,
    pub watched_ticks: Count,
    /// What the probes took from the watched owners, inside windows.
    pub probe_seconds: Seconds,
    /// Each owner's since they were last taken, whatever the block.
    pub lately: BTreeMap<String, Samples>,
    pub sightings: Sightings,
    /// The share of a busy CPU that the sampler takes at present.
    sampler_share: f64,
    /// On the watched owners' CPUs, in the last window that met any.
    speed_check_seconds: Option<Seconds>,
    recent: VecDeque<RecentSample>,
}

impl Observer {
    pub fn new(costs: ProbeCosts) -> Self {
        Self {
            costs,
            ..Self::default()
        }
    }

    pub fn clear(&mut self) {
        self.evidence = Evidence::default();
        (self.ticks, self.watched_ticks, self.probe_seconds) = Default::default();
    }

    pub fn sample_seconds(&self) -> Seconds {
        let slowness = self
            .speed_check_seconds
            .map_or(1.0, |speed_check| self.costs.slowness(speed_check));
        self.costs.sample_seconds.unwrap_or_default() * slowness
    }

    /// A task is charged for the ticks that interrupt it.
    pub fn without_sampler(&self, cpu_seconds: Seconds) -> Seconds {
        cpu_seconds * (1.0 - self.sampler_share)
    }

    pub fn collect_samples(
        &mut self,
        instruments: &mut Instruments,
        slot_seconds: Seconds,
        name: Namer,
    ) {
        self.evidence.symbols = instruments.symbols.is_some() && instruments.is_up(Probe::Sampler);
        let Some(probes) = &mut instruments.probes else {
            return;
        };
        self.evidence.sampled = probes.sampled_events();
        let ticks = probes.take_ticks();
        self.ticks += Count(ticks.count as f64);
        let lost = ticks.count.saturating_sub(ticks.samples.len() as u64);
        if lost > RACING_TICKS {
            warn!(
                lost,
                "samples overflowed, so the earlier ones stand in for the rest"
            );
        }
        let stands_for = (ticks.count as f64 / ticks.samples.len() as f64).max(1.0);
        let nearby_since = monotonic_seconds() - slot_seconds * NEARBY_SHARE;
        self.recent.retain(|sample| sample.time >= nearby_since);

        let mut batches = HashMap::<(u64, [u32; ANCESTORS], bool), Samples>::new();
        let mut stacks = ticks.stacks.iter().peekable();
        for (index, sample) in ticks.samples.iter().enumerate() {
            let stacks = stacks.next_if(|(of, _)| *of == index).map(|(_, it)| it);
            if sample.owner == OWNER_MITAX {
                continue;
            }
            let region = symbols::region(instruments.symbols.as_mut(), sample);
            let (time, period) = (seconds(sample.time_ns), seconds(sample.period.into()));
            let in_window = sample.flags & SAMPLE_IN_WINDOW != 0;
            self.sampler_share = (self.sample_seconds() / period).min(0.5);
            let worked = period * (1.0 - self.sampler_share) * stands_for;
            self.sightings.add(sample, stacks, region, worked);
            (batches
                .entry((sample.owner, sample.ancestors, in_window))
                .or_default())
            .record_in(region, Call::from_usize(sample.call.into()), worked);
            if time >= nearby_since && !in_window {
                self.recent.push_back(RecentSample {
                    time,
                    owner: sample.owner,
                    in_kernel: region.is_kernel(),
                });
            }
        }
        for ((id, ancestors, in_window), samples) in batches {
            let Some(name) = name(Sighting {
                samples: samples.count(),
                ..Sighting::of(id, ancestors)
            }) else {
                continue;
            };
            let owner = self.evidence.owner(&name);
            let filed = match (id, in_window) {
                (OWNER_IDLE, _) => &mut owner.on_idle,
                (_, true) => &mut owner.inside_windows,
                (_, false) => &mut owner.outside_windows,
            };
            *filed = *filed + samples;
            if id != OWNER_IDLE {
                self.watched_ticks += samples.count() * stands_for;
                let lately = self.lately.entry(name).or_default();
                *lately = *lately + samples;
            }
        }
    }

    pub fn add_window(&mut self, window: &Window, represented_seconds: Seconds, name: Namer) {
        self.evidence.windows += 1;
        let mut nearby = HashMap::<u64, (Count, Count)>::new();
        for sample in &self.recent {
            let (all, in_kernel) = nearby.entry(sample.owner).or_default();
            *all += Count(1.0);
            *in_kernel += Count(sample.in_kernel.into());
        }
        let longest = window.open_seconds();
        let has_stalled = longest >= Seconds::from(STALLED_WINDOW);
        let mut by_owner = HashMap::<String, WindowCounts>::new();
        let mut speed_checks = Vec::new();
        for cpu in &window.cpus {
            let tallied: EnumMap<Event, f64> =
                EnumMap::from_fn(|event| cpu.tallies.iter().map(|it| it.counts[event]).sum());
            let is_work = |owner| ![OWNER_IDLE, OWNER_MITAX].contains(&owner);
            for tally in cpu.tallies.iter().filter(|it| is_work(it.owner)) {
                let (id, counts) = (&tally.owner, &tally.counts);
                let Some(name) = name(Sighting {
                    owner: *id,
                    ..Sighting::default()
                }) else {
                    continue;
                };
                let outside = &mut self.evidence.owner(&name).probed_outside;
                let seen = by_owner.entry(name).or_default();
                let mut load = self.costs.load(counts, cpu.speed_check_seconds);
                // A task pays for its switch to idle, but that probe's time is not in its slice.
                load[Event::ContextSwitch] -= load[Event::IdleEntry];
                speed_checks.push(cpu.speed_check_seconds.0);
                for (event, &amount) in counts.iter().filter(|(_, amount)| **amount > 0.0) {
                    if event.is_occurrence() {
                        seen.counts[event] += amount;
                        seen.probe_load[event] += load[event];
                        outside[event] +=
                            load[event] * (cpu.probed[event] / tallied[event] - 1.0).max(0.0);
                    } else {
                        seen.counts[event] += amount * (1.0 - self.sampler_share);
                    }
                }
                seen.surcharge_seconds += tally.surcharge_seconds;
                let (all, in_kernel) = nearby.remove(id).unwrap_or_default();
                seen.nearby_samples += all;
                seen.nearby_kernel_samples += in_kernel;
            }
        }
        let speed_check = median::<Seconds>(speed_checks).map(|median| Seconds(median.value));
        self.speed_check_seconds = speed_check.or(self.speed_check_seconds);
        // One set of counts for all of an owner's CPUs: what they see at one moment is not independent.
        for (name, mut seen) in by_owner {
            seen.weight =
                represented_seconds / longest * if has_stalled { STALLED_WEIGHT } else { 1.0 };
            seen.cpu_seconds = Seconds(seen.counts[Event::CpuSecond]);
            if seen.cpu_seconds > Seconds::ZERO {
                let probes = Seconds(self.costs.within(&seen.probe_load, seen.cpu_seconds).value);
                self.probe_seconds += probes;
                for exposure in EXPOSURES {
                    seen.counts[exposure] *= 1.0 - probes / seen.cpu_seconds;
                }
                self.evidence.owner(&name).windows.push(seen);
            }
        }
    }
}
