//! What user space cannot replay: the privileged part of entering and leaving the kernel.

use super::reference::Reference;
use super::{Method, PriceList, UnitCost, thunks};
use crate::assumptions::{
    BEYOND_TIMED_ENTRIES, RUNNING_FILTER_SHARE, TIMING_DRIFT, UNMITIGATED_ENTRY_CYCLES,
};
use crate::counting::{Measurements, Region};
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Experiment, Mechanism, Pricing};
use crate::stats::{Estimate, Seconds};

pub fn price(
    prices: &mut PriceList,
    host: &Host,
    measured: &Measurements,
    reference: Option<Reference>,
) {
    let active = || host.mitigations.mechanisms.iter().copied();
    // A sequence on this path that could not be replayed is in the null syscall all the same.
    let is_unreplayed = |active: &ActiveMechanism| {
        matches!(active.pricing(), Pricing::Replay(_))
            && active.paid_on(host.architecture).contains(&Event::Syscall)
            && prices.cost(active.name, Event::Syscall).is_none()
    };
    let privileged = active().filter(|it| it.is_priced_at_kernel_entry() || is_unreplayed(it));
    let privileged: Vec<Mechanism> = privileged.map(|active| active.name).collect();
    let line = match privileged[..] {
        [] => match reference
            .filter(|off| off.is_same_build)
            .and_then(|_| take_entry_guess(prices))
        {
            Some(thunk) => thunk,
            None => return,
        },
        [only] => only,
        _ => Mechanism::Boundary,
    };
    let Some(range) = range_without_reference(prices, measured) else {
        return;
    };
    let differences = reference.and_then(|off| differences(prices, measured, off.measured));
    let (method, syscall, exception) = match reference.zip(differences) {
        Some((off, (syscall, fault))) if off.is_same_build => {
            let in_real_work = TIMING_DRIFT * BEYOND_TIMED_ENTRIES;
            (
                Method::Reference,
                syscall * in_real_work,
                fault * in_real_work,
            )
        }
        Some((_, (syscall, _))) => {
            let guess = Estimate::new(range.lower, syscall.value.max(range.lower), range.upper)
                .at_most(range.upper);
            (Method::ForeignReference, guess, guess)
        }
        None => (Method::BoundaryBracket, range, range),
    };
    if method == Method::Reference {
        // However wrong the model behind these guesses is, the reference has made up the difference.
        for cost in prices
            .unit_costs
            .iter_mut()
            .filter(|cost| cost.method == Method::Handler)
        {
            let pricing = (host.mitigations.active(cost.mechanism)).map(ActiveMechanism::pricing);
            if let Some(Pricing::Sampled(sampled)) = pricing {
                cost.seconds = thunks::in_handler(sampled, measured).unwrap_or(cost.seconds);
            }
        }
    }
    prices.add(line, Event::Syscall, method, syscall);
    prices.add(line, Event::PageFault, method, exception);
    prices.add(line, Event::Interrupt, method, exception);
    if line == Mechanism::Boundary {
        prices.in_boundary = privileged;
    }
    if active().any(|active| {
        matches!(
            active.pricing(),
            Pricing::KernelEntry {
                empties_tlb: true,
                ..
            }
        )
    }) {
        price_refill(prices, line, measured, reference);
    }
}

/// With nothing privileged in it, what a reference leaves over is the entry code's thunks. Drops the
/// guess at the dearest kind of them, and names it.
fn take_entry_guess(prices: &mut PriceList) -> Option<Mechanism> {
    let guesses = prices
        .unit_costs
        .iter()
        .filter(|cost| cost.method == Method::Handler);
    let thunk = guesses
        .max_by(|a, b| a.seconds.value.total_cmp(&b.seconds.value))?
        .mechanism;
    prices
        .unit_costs
        .retain(|cost| (cost.mechanism, cost.method) != (thunk, Method::Handler));
    Some(thunk)
}

/// A null syscall less what is priced already, and less what an unmitigated one can take. The guess
/// is the part of it that runs with interrupts off: right where the privileged instructions are
/// dear, and high where not. Only that part gives the floor, since filters and tracers are not in it.
fn range_without_reference(
    prices: &PriceList,
    measured: &Measurements,
) -> Option<Estimate<Seconds>> {
    let whole = measured.timing(Experiment::NullSyscall)?;
    let edge = measured.time_in(Experiment::NullSyscall, Region::SyscallEdge);
    let charged = prices.total(Event::Syscall);
    let guess = edge.unwrap_or(whole) - charged;
    let Some(cycle) = measured.cycle_seconds() else {
        return Some(Estimate::new(0.0, guess.value, (whole - charged).upper));
    };
    let [least, most] = UNMITIGATED_ENTRY_CYCLES.map(|cycles| cycles * cycle);
    let floor = edge.map_or(0.0, |_| guess.lower - most);
    let range = Estimate::new(floor, guess.value - least, (whole - charged).upper - least);
    Some(range * TIMING_DRIFT)
}

/// What a syscall and a fault cost more than on the reference boot, less what is priced already.
fn differences(
    prices: &PriceList,
    on: &Measurements,
    off: &Measurements,
) -> Option<(Estimate<Seconds>, Estimate<Seconds>)> {
    let left_over = |experiment, event, off_timing: Estimate<Seconds>| {
        Some(on.timing(experiment)? - off_timing - charged_for(prices, on, experiment, event))
    };
    let fault = left_over(
        Experiment::PageFault,
        Event::PageFault,
        off.timing(Experiment::PageFault)?,
    )?;
    // A filter whose verdict the kernel has cached costs what any other such filter does.
    let off_syscall = match (on.filtered, off.filtered) {
        _ if runs_filter(on) || runs_filter(off) => None,
        (true, _) => off.timing(Experiment::FilteredNullSyscall),
        (false, false) => off.timing(Experiment::NullSyscall),
        (false, true) => None,
    };
    let syscall =
        off_syscall.and_then(|timing| left_over(Experiment::NullSyscall, Event::Syscall, timing));
    // A fault's way in and out is a syscall's and a little more, and no filter sees it.
    let fault = syscall.map_or(fault, |least| fault.each_with(least, f64::max));
    Some((
        syscall.unwrap_or(Estimate::new(0.0, fault.value, fault.upper)),
        fault,
    ))
}

pub(super) fn runs_filter(measured: &Measurements) -> bool {
    let share = measured
        .breakdowns
        .get(&Experiment::NullSyscall)
        .and_then(|samples| samples.share(Region::Loaded));
    measured.filtered && share.is_none_or(|share| share.value > RUNNING_FILTER_SHARE.0)
}

/// What the other lines will charge for one such operation. The error of their prices is in their
/// own bounds, so only that of these samples is kept.
fn charged_for(
    prices: &PriceList,
    measured: &Measurements,
    experiment: Experiment,
    entry: Event,
) -> Estimate<Seconds> {
    let charge =
        |(event, region)| Some(measured.time_in(experiment, region)? * prices.total(event).value);
    let sampled: Estimate<Seconds> = Region::sampled_events().filter_map(charge).sum();
    let on_entry = prices.total(entry).value;
    // A guess from a filtered syscall may be the filter's thunks, and not the entry's.
    let is_doubtful = |cost: &&UnitCost| {
        measured.filtered && (cost.event, cost.method) == (entry, Method::Handler)
    };
    let doubtful: f64 = prices
        .unit_costs
        .iter()
        .filter(is_doubtful)
        .map(|cost| cost.seconds.value)
        .sum();
    sampled + Estimate::new(on_entry - doubtful, on_entry, on_entry)
}

/// Without PCID or ASIDs, each switch of page tables empties the TLB. The working set is not known,
/// so it may be nothing, or a page for each page's worth of time until the TLB is full.
fn price_refill(
    prices: &mut PriceList,
    line: Mechanism,
    measured: &Measurements,
    reference: Option<Reference>,
) {
    let beyond_reference = |experiment| {
        let anyway = reference.and_then(|off| off.measured.timing(experiment));
        Some(measured.timing(experiment)? - anyway.unwrap_or_default())
    };
    let (Some(typical), Some(full), Some(walk)) = (
        beyond_reference(Experiment::TypicalRefill),
        beyond_reference(Experiment::FullRefill),
        measured.timing(Experiment::PageWalk),
    ) else {
        return;
    };
    // Refills take no more of the time than in a bare walk, and no longer than for a whole TLB. The
    // geometric mean of those two limits is a limit too, and grows as the event does.
    let densest_share = full.upper / (full.upper + walk.lower);
    let most = (densest_share * 1e-6 * full.upper).sqrt();
    prices.add(
        line,
        Event::TlbRefill,
        Method::Refill,
        Estimate::new(0.0, typical.value, most).at_most(most),
    );
}
