//! Measures one command and its descendants.

mod reaper;
mod watch;

use std::process::Command;

use mitax_host::{Roots, counters};
use mitax_model::estimate::Estimate;
use mitax_model::event::{Event, Events};
use mitax_model::evidence::Counted;
use mitax_model::probe_cost::ProbeCosts;
use mitax_model::profile::Profile;
use mitax_model::recording::{EventSummary, RecordedTax, Run};
use mitax_model::usage::Usage;
use tracing::warn;

use self::watch::{OWNER, Watch};
use crate::Error;
use crate::free_counters::{interrupt_rate, stand_in_for_sampler};
use crate::instruments::{Instruments, read_host_for};
use crate::probes::{Attachment, Probes, Wanted};
use crate::system::{ChildUsage, monotonic_seconds};

pub struct Recorder {
    roots: Roots,
    exact: bool,
    instruments: Instruments,
    profile: Profile,
    _following: Option<Attachment>,
}

impl Recorder {
    /// With a `profile`, it does not calibrate.
    pub fn start(
        roots: &Roots,
        exact: bool,
        reference: Option<&Profile>,
        profile: Option<Profile>,
    ) -> Result<Self, Error> {
        let host = read_host_for(roots, reference)?;
        let wanted = Wanted {
            windows: true,
            sampler: true,
            follow_command: true,
        };
        let mut instruments = Instruments::load(roots, &host, wanted);
        let profile = match profile {
            Some(given) => {
                given.check_as_own(&host).map_err(Error::Profile)?;
                Profile::new(host, given.measurements, reference)
            }
            None => instruments.profile(host, reference)?,
        };
        let following = instruments.probes.as_mut().map(Probes::follow_children);
        Ok(Self {
            roots: roots.clone(),
            exact,
            _following: following.transpose().map_err(Error::Probe)?,
            instruments,
            profile,
        })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn run(&mut self, command: &mut Command) -> Result<Run, Error> {
        let counters_before = counters::read(&self.roots)?;
        let costs = ProbeCosts::from(&self.profile.measurements);
        let mut watch = Watch::new(&mut self.instruments, costs, counters_before.cpus.len());
        let usage_before = ChildUsage::now();
        let first = watch.open_window();
        let exact = self.exact;
        if exact && first.is_none() {
            return Err(Error::Probe(
                "--exact needs the probes, and they are down".to_owned(),
            ));
        }
        let started_at = monotonic_seconds();
        let exit = reaper::spawn(command)
            .and_then(|exited| watch.until(&exited, first, exact, started_at))?;
        let used = ChildUsage::now().since(usage_before);
        let mut observer = watch.finish();

        let wall_seconds = exit.time - started_at;
        let host_counters = counters::read(&self.roots)?.since(&counters_before);
        let sampler_seconds = observer.watched_ticks * observer.sample_seconds();
        // The kernel's accounts miss a descendant until it ends.
        let anchored = !exact && !exit.left_running;
        if exit.left_running {
            warn!("the command left processes running, and they are counted only up to its exit");
        }
        let counted = Counted {
            cpu_seconds: anchored.then_some((used.cpu_seconds - sampler_seconds).max(0.0)),
            context_switches: anchored.then_some(used.context_switches),
            is_whole_host: false,
            page_faults: anchored.then_some(used.page_faults),
            interrupt_rate: interrupt_rate(&host_counters, observer.ticks, wall_seconds),
        };
        if observer.watched_ticks == 0.0 && !exact {
            stand_in_for_sampler(
                &mut observer.evidence,
                OWNER,
                used.cpu_seconds,
                used.user_seconds,
            );
        }
        let mut events = Usage::of(&observer.evidence, &counted, &observer.costs).total;
        if !exit.ran_guests {
            events.extend(
                [Event::VmExit, Event::GuestFlush].map(|event| (event, Estimate::exact(0.0))),
            );
        }
        let overhead_seconds = sampler_seconds + observer.probe_seconds;
        Ok(self.summarise(events, exit.status, wall_seconds, overhead_seconds))
    }

    fn summarise(
        &self,
        events: Events,
        exit_status: u8,
        wall_seconds: f64,
        overhead_seconds: f64,
    ) -> Run {
        Run {
            exit_status,
            wall_seconds,
            cpu_seconds: events.get(&Event::CpuSecond).map_or(0.0, |cpu| cpu.value),
            overhead_seconds,
            events: EventSummary::of(&events, &self.profile.host),
            tax: RecordedTax::of(&events, &self.profile),
            counts: events,
        }
    }
}
