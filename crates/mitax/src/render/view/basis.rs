//! Says of each price what was measured on the host, what was multiplied in, and on what evidence.

use mitax_model::assumptions::{BARRIER, REPLAYED_SEQUENCE, UNMITIGATED_SYSCALL_CYCLES};
use mitax_model::mechanism::{ActiveMechanism, Event, Experiment, Mechanism, Pricing};
use mitax_model::pricing::{Method, Profile, UnitCost};
use mitax_model::stats::{Estimate, Unit};
use mitax_model::tax::Recording;

use super::amounts::figures;
use crate::render::document::{Cell, Fold, Section};
use crate::render::figures::duration;

/// Returns a table with a row for each method by which a mechanism was priced.
pub fn of_profile(profile: &Profile) -> Section {
    let mut seen = Vec::new();
    table(profile.prices.unit_costs.iter().filter_map(|cost| {
        let kind = (cost.mechanism, cost.method);
        let is_new = !seen.contains(&kind);
        seen.push(kind);
        is_new.then(|| row(cost, profile))
    }))
}

/// Returns a table with a row for each mechanism that was charged, on the price that cost most.
pub fn of_recording(recording: &Recording) -> Section {
    let (counts, profile) = (recording.counts(), &recording.profile);
    let charge = |cost: &&UnitCost| cost.event.value_in(&counts) * cost.seconds.value;
    let mut lines = Vec::from_iter(recording.bill().mechanism_seconds);
    lines.retain(|(_, seconds)| seconds.value > 0.0);
    lines.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
    table(lines.into_iter().filter_map(|(mechanism, _)| {
        let by_basket = UnitCost {
            mechanism,
            event: Event::KernelSecond,
            method: Method::Basket,
            seconds: Estimate::default(),
        };
        if mechanism == Mechanism::Unexplained && profile.prices.basket.is_some() {
            return Some(row(&by_basket, profile));
        }
        let costs = (profile.prices.unit_costs.iter()).filter(|it| it.mechanism == mechanism);
        let largest = costs.max_by(|a, b| charge(a).total_cmp(&charge(b)))?;
        Some(row(largest, profile))
    }))
}

fn table(rows: impl Iterator<Item = [Cell; 2]>) -> Section {
    let table = Section::table(["Mechanism", "Basis"], rows);
    (table.titled("What the figures rest on", "")).folded(Fold::Closed)
}

fn row(cost: &UnitCost, profile: &Profile) -> [Cell; 2] {
    let (each, factor) = (duration(cost.seconds.value), range(cost.seconds));
    let syscall = match profile.measurements.timing(Experiment::NullSyscall) {
        Some(it) => format!("an empty syscall ({})", duration(it.value)),
        None => "an empty syscall".to_owned(),
    };
    let (measured, assumed) = match cost.method {
        Method::Replay => (
            format!("the kernel's instructions, run in user space ({each})"),
            replay_factor(cost, profile),
        ),
        Method::SampledReplay if is_from_kernel_code(cost, profile) => (
            "the time sampled in its thunks, less cold code's cache misses".to_owned(),
            format!("× {factor}, as in Linux's own code with and without them on Zen 3"),
        ),
        Method::SampledReplay | Method::Overlap => (
            "the time sampled in its thunks".to_owned(),
            format!("× {factor}, as the same thunk costs in user space here"),
        ),
        Method::Handler => (
            "its thunks in an empty syscall's handler".to_owned(),
            "as many in the entry code, as in emulated reboots".to_owned(),
        ),
        Method::Density => (
            "its thunks in everyday syscalls".to_owned(),
            "the same density with interrupts off, as in emulated reboots".to_owned(),
        ),
        Method::BoundaryBracket => (
            format!("{syscall}, less the other prices"),
            format!(
                "less {} cycles, which it takes on published unmitigated hosts",
                range(UNMITIGATED_SYSCALL_CYCLES)
            ),
        ),
        Method::Reference | Method::ForeignReference if cost.event == Event::ProcessSwitch => (
            "a switch between processes, here and in the reference".to_owned(),
            format!(
                "× {}, as for Redis and hackbench on Zen 3 and Zen 5",
                range(BARRIER)
            ),
        ),
        Method::Reference => (
            format!("{syscall} and a page fault, here and in the reference"),
            "that other calls lose as much or a little more, as published on/off pairs do"
                .to_owned(),
        ),
        Method::ForeignReference => (
            format!("{syscall}, here and in the reference"),
            "that the reference's other kernel build is as fast; the bounds do not rest on it"
                .to_owned(),
        ),
        Method::SwitchBracket => (
            "a switch between processes, over one between threads".to_owned(),
            "that any part of the difference is the barrier".to_owned(),
        ),
        Method::Prctl => (
            "several kinds of work, with and without opting in".to_owned(),
            "that your work is like one of them; `record --with` measures it".to_owned(),
        ),
        Method::Refill => (
            "user code with and without a kernel entry before it".to_owned(),
            "a working set between nothing and a whole TLB".to_owned(),
        ),
        Method::Published => (
            "only how much of the work it can slow".to_owned(),
            "the range that others have published for other hosts".to_owned(),
        ),
        Method::Basket => (
            "the basket's operations, here and in the reference".to_owned(),
            "that each call loses the same share as the operation most like it".to_owned(),
        ),
        Method::Interleaved => (
            "this command, with and without opting in".to_owned(),
            "nothing".to_owned(),
        ),
    };
    let lines = [
        format!("Measured here: {measured}."),
        format!("Assumed: {assumed}."),
    ];
    [Cell::text(cost.mechanism), Cell::list(lines)]
}

fn replay_factor(cost: &UnitCost, profile: &Profile) -> String {
    use Mechanism::{BufferClear, ReturnThunk, RsbFill};
    let today = Profile::new(profile.host.clone(), profile.measurements.clone(), None);
    let is_todays = (today.prices.cost(cost.mechanism, cost.event))
        .is_some_and(|it| (it.upper - cost.seconds.upper).abs() <= it.upper / 100.0);
    let factor = range(REPLAYED_SEQUENCE);
    match cost.mechanism {
        _ if !is_todays => "the bounds of the older mitax that wrote this file".to_owned(),
        BufferClear | ReturnThunk | RsbFill => {
            format!("× {factor}, as in Linux's own code on Zen 3")
        }
        _ => format!("× {factor}, as for other sequences; this one is unchecked"),
    }
}

fn is_from_kernel_code(cost: &UnitCost, profile: &Profile) -> bool {
    let pricing = (profile.host.mitigations.active(cost.mechanism)).map(ActiveMechanism::pricing);
    matches!(pricing, Some(Pricing::Sampled(it)) if it.in_kernel_code.is_some())
        && profile.measurements.overlaps_instructions()
        && !profile.prices.has_older_thunks()
}

fn range<Of: Unit>(factor: Estimate<Of>) -> String {
    let [lower, value, upper] = figures(factor).map(|it| (it * 100.0).round() / 100.0);
    format!("{value} ({lower} to {upper})")
}
