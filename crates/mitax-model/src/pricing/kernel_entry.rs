//! Prices entering and leaving the kernel from the top down: all that a null syscall takes beyond
//! an unmitigated one and the other prices. A replay that misses something thus shows.

use super::reference::{Reference, runs_filter};
use super::{Method, PriceList, UnitCost, thunks};
use crate::assumptions::{ENTRY_IN_OTHER_CALLS, TIMING_DRIFT, UNMITIGATED_SYSCALL_CYCLES};
use crate::counting::{Measurements, Region};
use crate::host::{Architecture, Host};
use crate::mechanism::{ActiveMechanism, Event, Experiment, Mechanism, Pricing};
use crate::stats::{Estimate, Seconds};

pub fn price(
    prices: &mut PriceList,
    host: &Host,
    measured: &Measurements,
    reference: Option<Reference>,
) {
    let at_boundary = host.paid_on_entry();
    // A sequence on this path that could not be replayed is in the null syscall all the same.
    let is_privileged = |active: &&ActiveMechanism| match active.pricing() {
        Pricing::Replay(_) => prices.cost(active.name, Event::Syscall).is_none(),
        _ => active.is_priced_at_kernel_entry(),
    };
    let privileged = at_boundary.iter().filter(is_privileged);
    let privileged: Vec<Mechanism> = privileged.map(|active| active.name).collect();
    let line = match privileged[..] {
        [] if at_boundary.is_empty() => return,
        [] => Mechanism::Unexplained,
        [only] => only,
        _ => Mechanism::Boundary,
    };
    let Some(mut range) = without_reference(prices, host, measured, &at_boundary) else {
        return;
    };
    // With no clock, nothing says how much of the rest an unmitigated host would take too.
    if line == Mechanism::Unexplained && measured.cycle_seconds().is_none() {
        range = range.ceiling();
    }
    let differences = reference.and_then(|off| differences(prices, measured, off.measured));
    let (method, syscall, exception) = match reference.zip(differences) {
        Some((off, (syscall, fault))) if off.is_same_build => (Method::Reference, syscall, fault),
        Some((_, (syscall, _))) => {
            let guess = range.with_value(syscall.value.clamp(range.lower, range.upper));
            (Method::ForeignReference, guess, guess)
        }
        None => (Method::BoundaryBracket, range, range),
    };
    narrow_entry_thunks(prices, host, measured, method);
    let mut drift = TIMING_DRIFT.margins();
    if line != Mechanism::Unexplained {
        drift.above = ENTRY_IN_OTHER_CALLS.margins().above;
    }
    let each = [syscall, exception, exception].map(|it| it.with_relative_error(drift));
    for (event, seconds) in Event::ENTRIES.into_iter().zip(each) {
        prices.add(line, event, method, seconds);
    }
    if line == Mechanism::Boundary {
        prices.in_boundary = privileged;
    }
    let empties_tlb = |it: &ActiveMechanism| matches!(it.pricing(), Pricing::KernelEntry { empties_tlb, .. } if empties_tlb);
    if at_boundary.iter().any(empties_tlb) {
        price_refill(prices, line, measured, reference);
    }
}

/// Narrows the bounds of the guess at the entry code's thunks. If the guess is too low, the entry's
/// own line has the rest. With a reference, that line also makes up for one that is too high.
fn narrow_entry_thunks(
    prices: &mut PriceList,
    host: &Host,
    measured: &Measurements,
    method: Method,
) {
    for cost in prices
        .unit_costs
        .iter_mut()
        .filter(|cost| cost.method == Method::Handler)
    {
        let pricing = host
            .mitigations
            .active(cost.mechanism)
            .map(ActiveMechanism::pricing);
        if let Some(Pricing::Sampled(sampled)) = pricing
            && let Some(in_handler) = thunks::in_handler(sampled, measured)
        {
            cost.seconds = match method {
                Method::Reference => in_handler,
                _ => cost.seconds.upper_at_most(in_handler.upper),
            };
        }
    }
}

/// Returns a null syscall's time, less what is priced already and what it takes on unmitigated
/// hosts.
fn without_reference(
    prices: &PriceList,
    host: &Host,
    measured: &Measurements,
    at_boundary: &[ActiveMechanism],
) -> Option<Estimate<Seconds>> {
    let whole = measured.timing(Experiment::NullSyscall)?;
    let cycle = measured.cycle_seconds();
    let unmitigated = match cycle {
        Some(cycle) => (UNMITIGATED_SYSCALL_CYCLES * cycle).retyped(),
        None => whole.ceiling(),
    };
    let named = Estimate::exact(prices.total(Event::Syscall).value);
    let charged = charged_for(prices, measured, Experiment::NullSyscall, Event::Syscall);
    let most = (whole - charged - unmitigated).upper;
    // Seccomp filters, audit and tracers run with interrupts on, so samples tell them from the boundary.
    let samples = measured.breakdowns.get(&Experiment::NullSyscall);
    let range = match samples.and_then(|it| it.share_where(|it| !it.is_interruptible_kernel())) {
        Some(share) => {
            let unnamed = whole * share - named;
            let rest = unnamed - unmitigated;
            Estimate::new(rest.lower, rest.value, most.min(unnamed.upper))
        }
        None => Estimate::new(0.0, (whole - named - unmitigated).value, most),
    };

    let min_cycles = |active: &ActiveMechanism| match active.pricing() {
        Pricing::KernelEntry { min_cycles, .. } if host.architecture == Architecture::X86_64 => {
            min_cycles
        }
        _ => 0.0,
    };
    let published = at_boundary.iter().map(min_cycles).sum::<f64>() * cycle.unwrap_or(0.0);

    Some(if at_boundary.iter().all(|it| it.is_bounded()) {
        // No instruction runs there, so the rest is more likely a slow CPU's own time.
        range.ceiling()
    } else if published <= range.value {
        range.at_least(published)
    } else {
        // This CPU is unlike those that were measured.
        range
    })
}

/// Returns what a syscall and a fault cost more than on the reference boot, less what is priced
/// already.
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

/// Returns what the other lines will charge for one such operation. The error of their prices is in
/// their own bounds, so only that of these samples is kept.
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

/// Prices the TLB refill after each switch of page tables, without PCID or ASIDs. The working set
/// is unknown, so the bounds run from no loss to a miss on every page until the TLB is full.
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
