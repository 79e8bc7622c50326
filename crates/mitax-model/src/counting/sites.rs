//! Counts samples by process and syscall, to apportion the events that are known only in total.

use std::collections::BTreeMap;

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};

use super::Region;
use crate::assumptions::TRUSTED_SAMPLES;
use crate::mechanism::{Call, Event, Events};
use crate::stats::{Estimate, Margins, Ratio, Seconds};

/// This name stands for all that are too small to keep by name.
pub const THE_REST: &str = "other";
/// The name of every syscall that 32-bit code makes.
pub const COMPAT_SYSCALL: &str = "32-bit syscall";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// The service is set only in a recording of the whole host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    pub process: String,
    /// The PID is `None` where several processes of one name are merged.
    pub pid: Option<u32>,
    /// The kind of call is `None` in user code.
    pub call: Option<Call>,
    pub syscall: Option<String>,
    /// The frames run from the outermost caller to the innermost.
    #[serde(skip)]
    pub stack: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    User,
    /// The kernel's entry code. Every entry spends equally long here, so its samples count entries.
    Entry,
    Thunk,
    Switch,
    Kernel,
    /// Code that copies memory, or that leaves a syscall whose number is no longer known.
    Aside,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hits {
    pub samples: f64,
    pub seconds: EnumMap<Place, f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites(pub BTreeMap<Site, Hits>);

/// Each site's share of one event, in the sites' order. The shares are all zero if none has it.
pub struct SiteShares {
    pub shares: Vec<f64>,
    samples: f64,
}

impl Place {
    pub fn from_region(region: Region, is_in_kernel: bool) -> Self {
        match region {
            Region::User | Region::Gather | Region::RandomNumber => Self::User,
            Region::SyscallEdge | Region::FaultEdge if is_in_kernel => Self::Entry,
            Region::SyscallEdge | Region::FaultEdge | Region::Copy => Self::Aside,
            Region::Thunk(_) => Self::Thunk,
            Region::InterruptsOff => Self::Switch,
            Region::Kernel | Region::Loaded => Self::Kernel,
        }
    }
}

impl Hits {
    pub fn record(&mut self, place: Place, seconds: Seconds) {
        self.samples += 1.0;
        self.seconds[place] += seconds.0;
    }

    fn in_any(&self, places: &[Place]) -> f64 {
        places.iter().map(|&place| self.seconds[place]).sum()
    }

    fn total(&self) -> f64 {
        self.seconds.values().sum()
    }
}

impl Sites {
    /// Makes one site for each kind of call, for work whose samples were not kept.
    pub fn from_call_times(events: &Events) -> Self {
        let site_of = |call| {
            let seconds = Seconds(Event::CallSecond(call).value_in(events));
            let mut hits = Hits::default();
            hits.record(Place::Kernel, seconds);
            hits.seconds[Place::Entry] = f64::MIN_POSITIVE;
            let site = Site {
                call: Some(call),
                ..Site::default()
            };
            (site, hits)
        };
        Call::all().map(site_of).collect()
    }

    pub fn add(&mut self, site: Site, more: Hits) {
        let hits = self.0.entry(site).or_default();
        hits.samples += more.samples;
        for (place, seconds) in more.seconds {
            hits.seconds[place] += seconds;
        }
    }

    /// Halves the weight of the samples so far.
    pub fn decay(&mut self) {
        const FORGOTTEN_SAMPLES: f64 = 0.1;
        self.0.retain(|_, hits| {
            hits.samples /= 2.0;
            hits.seconds = hits.seconds.map(|_, seconds| seconds / 2.0);
            hits.samples > FORGOTTEN_SAMPLES
        });
    }

    /// Keeps at most `most` sites, by dropping ever more detail from the smallest until they merge.
    pub fn trim(&mut self, most: usize) {
        let forgetting: [fn(&mut Site); 5] = [
            |site| site.stack.clear(),
            |site| site.pid = None,
            |site| THE_REST.clone_into(&mut site.process),
            |site| site.syscall = site.syscall.take().map(|_| THE_REST.to_owned()),
            |site| site.service = site.service.take().map(|_| THE_REST.to_owned()),
        ];
        for depth in 1..=forgetting.len() {
            if self.0.len() <= most {
                return;
            }
            let mut all = Vec::from_iter(std::mem::take(&mut self.0));
            all.sort_by(|a, b| b.1.total().total_cmp(&a.1.total()));
            for (rank, (mut site, hits)) in all.into_iter().enumerate() {
                if rank >= most / 2 {
                    forgetting[..depth]
                        .iter()
                        .for_each(|forget| forget(&mut site));
                }
                self.add(site, hits);
            }
        }
    }

    pub(crate) fn without_stacks(self) -> Self {
        let bare = |(mut site, hits): (Site, Hits)| {
            site.stack.clear();
            (site, hits)
        };
        self.0.into_iter().map(bare).collect()
    }

    /// Returns the sites of each service, and its part of `events`.
    pub fn by_service(&self, events: &Events) -> BTreeMap<&str, (Self, Events)> {
        let mut services = BTreeMap::<&str, (Self, Events)>::new();
        for (site, &hits) in &self.0 {
            if let Some(name) = &site.service {
                services.entry(name).or_default().0.add(site.clone(), hits);
            }
        }
        for (&event, &amount) in events {
            let division = self.divide(event);
            let shares = division.by(self, |site| site.service.as_deref());
            for (name, (_, own)) in &mut services {
                let share = shares.get(&Some(name)).copied().unwrap_or(0.0);
                let share = Estimate::<Ratio>::around(share, Margins::both(division.margin(share)));
                own.insert(event, amount * share.at_most(1.0));
            }
        }
        services
    }

    pub fn divide(&self, event: Event) -> SiteShares {
        use Place::{Aside, Entry, Kernel, Switch, Thunk, User};
        const IN_CALLS: &[Place] = &[Entry, Thunk, Switch, Kernel];
        const ANYWHERE: &[Place] = &[User, Entry, Thunk, Switch, Kernel, Aside];
        let (best, any): (&[_], &[_]) = match event {
            Event::Syscall | Event::Call(_) | Event::PageFault | Event::TlbRefill => {
                (&[Entry], IN_CALLS)
            }
            Event::ThunkSecond(_) => (&[Thunk], IN_CALLS),
            Event::InterruptsOffSecond => (&[Switch], IN_CALLS),
            _ if Event::SWITCHES.contains(&event) => (&[Switch], IN_CALLS),
            Event::KernelSecond | Event::CallSecond(_) | Event::KernelPageFault => {
                (IN_CALLS, IN_CALLS)
            }
            Event::CpuSecond => (ANYWHERE, ANYWHERE),
            _ => (&[User], &[User]),
        };
        let is_of = |site: &Site, call| site.call.map(Call::counted_as) == Some(call);
        let is_unmet =
            matches!(event, Event::Call(call) if !self.0.keys().any(|it| is_of(it, call)));
        let has_it = |site: &Site| match event {
            Event::Syscall => site.call != Some(Call::Exception),
            // The probes count a 32-bit call as the kind that its number has in 64-bit code.
            _ if is_unmet => site.syscall.as_deref() == Some(COMPAT_SYSCALL),
            Event::Call(call) => is_of(site, call),
            Event::CallSecond(call) => site.call == Some(call),
            Event::PageFault => site.call == Some(Call::Exception),
            _ => true,
        };
        let seconds_in = |places| -> (Vec<f64>, f64) {
            let of_site = |(site, hits): (&Site, &Hits)| {
                if has_it(site) {
                    hits.in_any(places)
                } else {
                    0.0
                }
            };
            let each: Vec<_> = self.0.iter().map(of_site).collect();
            let all = each.iter().sum::<f64>();
            let share = |seconds: f64| if all > 0.0 { seconds / all } else { 0.0 };
            (each.into_iter().map(share).collect(), all)
        };
        let ((best, in_best), (any, in_any)) = (seconds_in(best), seconds_in(any));
        let sum = |part: fn(&Hits) -> f64| self.0.values().map(part).sum::<f64>();
        let per_second = sum(|it| it.samples) / sum(Hits::total).max(f64::EPSILON);
        let trust = (in_best * per_second / TRUSTED_SAMPLES).min(1.0);
        let blended = |(best, any): (f64, f64)| trust * best + (1.0 - trust) * any;
        SiteShares {
            shares: best.into_iter().zip(any).map(blended).collect(),
            samples: (in_best * per_second).max((in_any * per_second).min(TRUSTED_SAMPLES)),
        }
    }
}

impl FromIterator<(Site, Hits)> for Sites {
    fn from_iter<All: IntoIterator<Item = (Site, Hits)>>(all: All) -> Self {
        let mut sites = Self::default();
        all.into_iter()
            .for_each(|(site, hits)| sites.add(site, hits));
        sites
    }
}

impl SiteShares {
    pub fn by<'a, Key: Ord>(
        &self,
        sites: &'a Sites,
        key: impl Fn(&'a Site) -> Key,
    ) -> BTreeMap<Key, f64> {
        let mut groups = BTreeMap::new();
        let shares = sites.0.keys().zip(&self.shares);
        for (site, share) in shares.filter(|(_, share)| **share > 0.0) {
            *groups.entry(key(site)).or_default() += share;
        }
        groups
    }

    /// Returns half the width of a share's 95% Agresti-Coull interval.
    pub fn margin(&self, share: f64) -> f64 {
        let samples = self.samples + 4.0;
        let middle = (share * self.samples + 2.0) / samples;
        2.0 * (middle * (1.0 - middle) / samples).sqrt()
    }
}
