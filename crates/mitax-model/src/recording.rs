//! The tax of a command, a cgroup or the whole host, as a file.

use serde::{Deserialize, Serialize};

use crate::estimate::{Estimate, Seconds};
use crate::event::{Event, Events};
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::payment::KPTI_SWITCHES_PER_ENTRY;
use crate::profile::Profile;
use crate::tax::Tax;

pub const KIND: &str = "recording";
pub const FORMAT: u32 = 1;
pub(crate) const WHOLE_HOST: &str = "the whole host";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    kind: String,
    format: u32,
    /// Empty where each run is a stretch of time, of `cgroup` or else of the whole host.
    pub command: Vec<String>,
    pub cgroup: Option<String>,
    /// Whether the probes were attached throughout.
    pub exact: bool,
    pub host: Host,
    pub profile: Profile,
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub exit_status: u8,
    /// As the clock saw it, so with the overhead.
    pub wall_seconds: f64,
    /// Without the overhead.
    pub cpu_seconds: f64,
    /// What the probes and the sampler added to the command's CPU time.
    pub overhead_seconds: f64,
    /// The part of the CPU time in kernel code that a timer can interrupt, which is where another
    /// mode's thunks would be.
    pub kernel_seconds: Option<Estimate<Seconds>>,
    pub events: EventSummary,
    /// Everything that was priced, with bounds, so that it can be priced again.
    pub counts: Events,
    pub tax: RecordedTax,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventSummary {
    pub syscalls: Option<u64>,
    pub page_faults: Option<u64>,
    pub interrupts: Option<u64>,
    pub context_switches: Option<u64>,
    pub address_space_switches: Option<u64>,
    pub page_table_switches: Option<u64>,
    pub ibpb: Option<u64>,
    pub buffer_clears: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedTax {
    pub seconds: Option<f64>,
    pub lower_seconds: Option<f64>,
    pub upper_seconds: Option<f64>,
    pub mechanisms: Vec<TaxLine>,
    pub unpriced: Vec<Mechanism>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaxLine {
    pub name: Mechanism,
    pub seconds: f64,
    pub lower_seconds: f64,
    pub upper_seconds: f64,
}

impl Recording {
    pub fn new(command: Vec<String>, exact: bool, profile: Profile, runs: Vec<Run>) -> Self {
        Self {
            kind: KIND.to_owned(),
            format: FORMAT,
            command,
            cgroup: None,
            exact,
            host: profile.host.clone(),
            profile,
            runs,
        }
    }

    /// What was recorded, in words.
    pub fn subject(&self) -> String {
        match &self.cgroup {
            Some(cgroup) => format!("the cgroup {cgroup}"),
            None if self.command.is_empty() => WHOLE_HOST.to_owned(),
            None => shell_words::join(&self.command),
        }
    }

    /// The runs to average: a failed one did other work, so it counts only if all have failed.
    pub fn sound_runs(&self) -> Vec<&Run> {
        let any_succeeded = self.runs.iter().any(|run| run.exit_status == 0);
        let is_sound = |run: &&Run| run.exit_status == 0 || !any_succeeded;
        self.runs.iter().filter(is_sound).collect()
    }

    pub fn failed_runs(&self) -> usize {
        self.runs.iter().filter(|run| run.exit_status != 0).count()
    }
}

impl EventSummary {
    pub fn of(events: &Events, host: &Host) -> Self {
        let count = |event| events.get(&event).map(|amount| amount.value);
        let runs = |mechanisms: &[Mechanism]| -> Option<f64> {
            let active = mechanisms
                .iter()
                .filter_map(|&mechanism| host.mitigations.active(mechanism));
            let paid_on = active.flat_map(|active| active.paid_on(host.architecture));
            paid_on
                .filter(|&&event| event != Event::VmExit)
                .map(|&event| count(event))
                .sum()
        };
        let kpti = runs(&[Mechanism::Kpti]).map(|entries| KPTI_SWITCHES_PER_ENTRY * entries);
        let page_table_switches = kpti
            .zip(count(Event::AddressSpaceSwitch))
            .map(|(kpti, loads)| kpti + loads);
        // As `getrusage` counts them: going idle and coming back is one switch.
        let context_switches =
            count(Event::ContextSwitch).map(|all| all - count(Event::IdleEntry).unwrap_or(0.0));
        Self {
            syscalls: count(Event::Syscall).map(whole),
            page_faults: count(Event::PageFault).map(whole),
            interrupts: count(Event::Interrupt).map(whole),
            context_switches: context_switches.map(whole),
            address_space_switches: count(Event::AddressSpaceSwitch).map(whole),
            page_table_switches: page_table_switches.map(whole),
            ibpb: runs(&[Mechanism::Ibpb, Mechanism::IbpbAlways, Mechanism::IbpbEntry]).map(whole),
            buffer_clears: runs(&[Mechanism::BufferClear]).map(whole),
        }
    }
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "rounded, and the cast saturates"
)]
fn whole(count: f64) -> u64 {
    count.round() as u64
}

impl TaxLine {
    pub fn estimate(&self) -> Estimate<Seconds> {
        Estimate::new(self.lower_seconds, self.seconds, self.upper_seconds)
    }
}

impl RecordedTax {
    pub fn total(&self) -> Option<Estimate<Seconds>> {
        let (lower, upper) = (self.lower_seconds?, self.upper_seconds?);
        Some(Estimate::new(lower, self.seconds?, upper))
    }

    pub fn of(events: &Events, profile: &Profile) -> Self {
        let Some(mut tax) = Tax::of(events, &profile.prices, &profile.host) else {
            return Self {
                seconds: None,
                lower_seconds: None,
                upper_seconds: None,
                mechanisms: Vec::new(),
                unpriced: profile.host.mitigations.names(),
            };
        };
        // Prices that have drifted can add up to more than there was.
        let cpu_seconds = events
            .get(&Event::CpuSecond)
            .map_or(f64::INFINITY, |cpu| cpu.value);
        let fitting = (cpu_seconds / tax.total.value).min(1.0);
        tax.total = tax.total * fitting;
        for seconds in tax.mechanisms.values_mut() {
            *seconds = *seconds * fitting;
        }
        let lines = tax.mechanisms.into_iter().map(|(name, seconds)| TaxLine {
            name,
            seconds: seconds.value,
            lower_seconds: seconds.lower,
            upper_seconds: seconds.upper,
        });
        Self {
            seconds: Some(tax.total.value),
            lower_seconds: Some(tax.total.lower),
            upper_seconds: Some(tax.total.upper),
            mechanisms: lines.collect(),
            unpriced: tax.unpriced,
        }
    }
}
