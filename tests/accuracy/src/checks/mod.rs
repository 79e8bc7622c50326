//! The checks that run in the lab, and the choice among them.

mod advice;
mod daemon;
mod dear_kpti;
mod disturbed;
mod exact;
mod exits;
mod foreign;
mod narrowing;
mod off;
mod paced;
mod predict;
mod speed;
mod split;
mod switched_off;
mod tax;
mod trial;
mod unnamed;
mod update;
mod verw;

use clap::ValueEnum;
use mitax_harness::name_of;

use crate::judge::report::Report;
use crate::lab::Lab;
use crate::lab::selection::or_usual;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Check {
    /// The tax of each workload, with and without a reference
    Tax,
    /// The same where the kernel seems to report only mechanisms that are in hardware
    Unnamed,
    /// Work that timers wake: recorded, and as four services at once
    Paced,
    /// A boot with mitigations off
    Off,
    /// `record --exact` against the emulator's counts
    Exact,
    /// The same with an IBPB at every switch between processes
    IbpbAlways,
    /// The daemon's counts and tax over a minute
    Daemon,
    /// The daemon's bounds over 30 minutes, against those over 30 seconds
    Narrowing,
    /// One mechanism turned off
    SwitchedOff,
    /// Calibration under a seccomp filter
    Seccomp,
    /// Calibration on a CPU that four other tasks want
    Busy,
    /// A reference from another kernel build
    Foreign,
    /// A CPU whose speed has changed since calibration, or since the reference
    Speed,
    /// KPTI on the host's clock, where a CR3 write is dear
    DearKpti,
    /// A known delay added to VERW
    Verw,
    /// `predict` from each CPU model to the others
    Predict,
    /// The slowdown after a change of kernel or boot flags, and its cause
    Update,
    /// The tax with a reference from `mitax trial`
    TrialReference,
    /// `trial kernel` and `trial flags`, against really booting them
    TrialChange,
    /// A command measured in a trial's guests
    TrialCommand,
    /// The tax of a KVM guest's exits
    Exits,
    /// The tax by syscall, by process and by stack
    Split,
    /// Each boot option that `advise` offers, really booted
    Advice,
}

pub fn run(chosen: &[Check], lab: &Lab, report: &mut Report) {
    for check in or_usual(chosen, Check::value_variants()) {
        let run = match check {
            Check::Tax => tax::run,
            Check::Unnamed => unnamed::run,
            Check::Paced => paced::run,
            Check::Off => off::run,
            Check::Exact => exact::run,
            Check::IbpbAlways => exact::ibpb_always,
            Check::Daemon => daemon::run,
            Check::Narrowing => narrowing::run,
            Check::SwitchedOff => switched_off::run,
            Check::Seccomp => disturbed::seccomp,
            Check::Busy => disturbed::busy,
            Check::Foreign => foreign::run,
            Check::Speed => speed::run,
            Check::DearKpti => dear_kpti::run,
            Check::Verw => verw::run,
            Check::Predict => predict::run,
            Check::Update => update::run,
            Check::TrialReference => trial::reference::run,
            Check::TrialChange => trial::change::run,
            Check::TrialCommand => trial::command::run,
            Check::Exits => exits::run,
            Check::Split => split::run,
            Check::Advice => advice::run,
        };
        let name = name_of(check) + &lab.selection.narrowing_options();
        report.check(&name, |report| run(lab, report));
    }
}
