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

use crate::judge::report::AccuracyReport;
use crate::lab::Lab;
use crate::lab::selection::or_usual;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LabCheck {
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

pub fn run(chosen: &[LabCheck], lab: &Lab, report: &mut AccuracyReport) {
    for check in or_usual(chosen, LabCheck::value_variants()) {
        let run = match check {
            LabCheck::Tax => tax::run,
            LabCheck::Unnamed => unnamed::run,
            LabCheck::Paced => paced::run,
            LabCheck::Off => off::run,
            LabCheck::Exact => exact::run,
            LabCheck::IbpbAlways => exact::ibpb_always,
            LabCheck::Daemon => daemon::run,
            LabCheck::Narrowing => narrowing::run,
            LabCheck::SwitchedOff => switched_off::run,
            LabCheck::Seccomp => disturbed::seccomp,
            LabCheck::Busy => disturbed::busy,
            LabCheck::Foreign => foreign::run,
            LabCheck::Speed => speed::run,
            LabCheck::DearKpti => dear_kpti::run,
            LabCheck::Verw => verw::run,
            LabCheck::Predict => predict::run,
            LabCheck::Update => update::run,
            LabCheck::TrialReference => trial::reference::run,
            LabCheck::TrialChange => trial::change::run,
            LabCheck::TrialCommand => trial::command::run,
            LabCheck::Exits => exits::run,
            LabCheck::Split => split::run,
            LabCheck::Advice => advice::run,
        };
        let name = name_of(check) + &lab.selection.narrowing_options();
        report.check(&name, |report| run(lab, report));
    }
}
