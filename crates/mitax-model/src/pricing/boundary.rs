//! What user space cannot replay: the privileged part of entering and leaving the kernel.

use super::thunks;
use crate::estimate::{Estimate, Seconds};
use crate::event::Event;
use crate::host::Host;
use crate::measurements::{Experiment, Measurements};
use crate::mechanism::{ActiveMechanism, Mechanism, Variant};
use crate::price::{Method, PriceList, UnitCost};
use crate::profile::Profile;
use crate::region::Region;

/// Between two boots, and between a tight loop and real work.
const MODEL_ERROR: f64 = 1.15;
/// More samples than this in compiled BPF mean that the inherited filter is really run.
const RUNNING_FILTER_SHARE: f64 = 0.01;

pub fn is_privileged(active: ActiveMechanism) -> bool {
    matches!(
        active.name,
        Mechanism::Kpti | Mechanism::Ibrs | Mechanism::IbpbEntry
    ) || (active.name == Mechanism::BhbClear && active.variant == Some(Variant::Firmware))
}

pub fn experiments(active: ActiveMechanism) -> &'static [Experiment] {
    if active.name == Mechanism::Kpti {
        &[
            Experiment::TypicalRefill,
            Experiment::PageWalk,
            Experiment::FullRefill,
        ]
    } else {
        &[]
    }
}

pub fn price(
    prices: &mut PriceList,
    host: &Host,
    measured: &Measurements,
    reference: Option<&Profile>,
) {
    let privileged: Vec<Mechanism> = host
        .mitigations
        .mechanisms
        .iter()
        .filter(|&&active| is_privileged(active))
        .map(|active| active.name)
        .collect();
    let line = match privileged[..] {
        [] => match reference
            .filter(|profile| profile.is_build_of(host))
            .and_then(|_| take_entry_guess(prices))
        {
            Some(thunk) => thunk,
            None => return,
        },
        [only] => only,
        _ => Mechanism::Boundary,
    };
    let Some(bracket) = bracket(prices, measured) else {
        return;
    };
    let differences = reference.and_then(|profile| {
        Some((
            profile,
            differences(prices, measured, &profile.measurements)?,
        ))
    });
    let (method, syscall, exception) = match differences {
        Some((profile, (syscall, fault))) if profile.is_build_of(host) => (
            Method::Reference,
            syscall.widened(MODEL_ERROR),
            fault.widened(MODEL_ERROR),
        ),
        Some((_, (syscall, _))) => {
            let guess = Estimate::new(0.0, syscall.value, bracket.upper).at_most(bracket.upper);
            (Method::ForeignReference, guess, guess)
        }
        None => (Method::BoundaryBracket, bracket, bracket),
    };
    if method == Method::Reference {
        // However wrong the model behind these guesses is, the reference has made up the difference.
        for cost in prices
            .unit_costs
            .iter_mut()
            .filter(|cost| cost.method == Method::Handler)
        {
            let active = host.mitigations.active(cost.mechanism);
            let sampled = active.and_then(|active| thunks::in_handler(active, measured));
            cost.seconds = sampled.unwrap_or(cost.seconds);
        }
    }
    prices.add(line, Event::Syscall, method, syscall);
    prices.add(line, Event::PageFault, method, exception);
    prices.add(line, Event::Interrupt, method, exception);
    if line == Mechanism::Boundary {
        prices.in_boundary = privileged;
    }
    if host.mitigations.active(Mechanism::Kpti).is_some() {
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

/// At most a whole null syscall, less what is priced already. The guess is the part of it that runs
/// with interrupts off: right where the privileged instructions are dear, and high where not.
fn bracket(prices: &PriceList, measured: &Measurements) -> Option<Estimate<Seconds>> {
    let whole = measured.timing(Experiment::NullSyscall)?;
    let edge = measured
        .time_in(Experiment::NullSyscall, &[Region::SyscallEdge])
        .unwrap_or(whole);
    let charged = prices.total(Event::Syscall);
    Some(Estimate::new(
        0.0,
        (edge - charged).value,
        (whole - charged).upper,
    ))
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

fn runs_filter(measured: &Measurements) -> bool {
    let share = measured
        .breakdowns
        .get(&Experiment::NullSyscall)
        .and_then(|samples| samples.share(&[Region::Loaded]));
    measured.filtered && share.is_none_or(|share| share.value > RUNNING_FILTER_SHARE)
}

/// What the other lines will charge for one such operation. The error of their prices is in their
/// own bounds, so only that of these samples is kept.
fn charged_for(
    prices: &PriceList,
    measured: &Measurements,
    experiment: Experiment,
    entry: Event,
) -> Estimate<Seconds> {
    let charge = |&(event, regions): &(Event, &[Region])| {
        Some(measured.time_in(experiment, regions)? * prices.total(event).value)
    };
    let sampled: Estimate<Seconds> = Region::SAMPLED_EVENTS.iter().filter_map(charge).sum();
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
    reference: Option<&Profile>,
) {
    let beyond_reference = |experiment| {
        let anyway = reference.and_then(|profile| profile.measurements.timing(experiment));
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
