//! Boots two throwaway KVM guests on one of this host's CPUs, and has them take turns.
//!
//! All that a guest has is in memory that only this process and QEMU hold, so nothing outlasts them.

mod error;
mod files;
mod guest;
mod image;
mod init;
mod initramfs;
mod protocol;
mod qemu;

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use mitax_host::{GuestOptions, Roots};
use mitax_model::analysis::trial::Boot;
use mitax_model::host::Host;

pub use self::error::TrialError;
use self::guest::TrialGuest;
pub use self::image::Image;
pub use self::init::{is_init, run_init};
use self::protocol::{GuestRequest, Job};
pub use self::qemu::Qemu;
use crate::Settings;
use crate::calibration::time_turn;
use crate::sources::cpus::Cpus;

/// The median of three turns ignores one that other load has spoiled.
const BASKET_TURNS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timings {
    None,
    Basket,
    /// The host takes its turns too.
    ForAReference,
}

pub struct Plan<'a> {
    /// The guest that is like the host, and the changed one.
    pub guests: [(&'a Image, GuestOptions); 2],
    pub timings: Timings,
    /// The user's command, which is empty if there is none.
    pub command: &'a [OsString],
    /// What the command needs besides its program, its libraries and the files among its arguments.
    pub files: &'a [PathBuf],
    pub runs: u32,
    /// The memory of each guest.
    pub memory_mib: u32,
    pub timeout: Duration,
}

pub struct Observed {
    pub host: Boot,
    pub guests: [Boot; 2],
    /// A note on the CPU features that QEMU kept from the guests.
    pub limitation: Option<String>,
}

/// Runs a trial. Before each step, `progress` gets its name, the steps done and their total.
pub fn run(
    qemu: &Qemu,
    plan: &Plan,
    (host, settings): (&Host, &Settings),
    progress: &mut dyn FnMut(&str, u32, u32),
) -> Result<Observed, TrialError> {
    let deadline = Instant::now() + plan.timeout;
    let job = Job::new(plan.command).map_err(TrialError::Setup)?;
    let initramfs = initramfs::build(job.as_ref(), plan.files, plan.memory_mib)?;
    let roots = Roots::default();
    let (core, cpus) = Cpus::chosen_by(settings, &roots).by_kind(&roots).remove(0);
    cpus.settle_on_one().map_err(TrialError::Setup)?;

    let turns = if plan.timings == Timings::None {
        0
    } else {
        BASKET_TURNS
    };
    // The first run only warms up.
    let runs = if job.is_some() { plan.runs + 1 } else { 0 };
    let mut done = 0..;
    let mut step = |name| progress(name, done.next().unwrap_or(0), 2 + turns + runs);

    let for_a_reference = |turn| plan.timings == Timings::ForAReference && turn == 0;
    let mut own = Boot {
        host: host.clone(),
        ..Boot::default()
    };
    // The host is timed only before and after its guests. While a guest exists, Zen 5 runs with
    // reduced speculation on the CPUs that it has run on.
    let mut time_host = |turns: Range<u32>| {
        for turn in turns.filter(|_| plan.timings == Timings::ForAReference) {
            let mut measured = time_turn(host, for_a_reference(turn)).map_err(TrialError::Setup)?;
            measured.core.clone_from(&core);
            own.turns.push(measured);
        }
        Ok::<_, TrialError>(())
    };
    time_host(0..1)?;
    let mut boot = |(image, options): &(&Image, GuestOptions)| {
        step("Booting a guest");
        let command = qemu.command(image, &initramfs, options, plan.memory_mib, host);
        TrialGuest::boot(command, format!("{} ({options})", image.name), deadline)
    };
    let mut guests = [boot(&plan.guests[0])?, boot(&plan.guests[1])?];
    for turn in 0..turns {
        step("Timing the basket");
        let for_a_reference = for_a_reference(turn);
        for side in order_in(turn) {
            guests[side].take(GuestRequest::Turn { for_a_reference })?;
        }
    }
    for run in 0..runs {
        step("Running the command");
        for side in order_in(run) {
            guests[side].take(GuestRequest::Run { counts: run > 0 })?;
        }
    }
    let guests = guests.map(TrialGuest::finish);
    time_host(1..turns)?;
    Ok(Observed {
        host: own,
        guests,
        limitation: qemu.limitation(host),
    })
}

/// Alternates which guest goes first, so that a drift in the CPU's speed favours neither.
fn order_in(turn: u32) -> [usize; 2] {
    if turn.is_multiple_of(2) {
        [0, 1]
    } else {
        [1, 0]
    }
}
