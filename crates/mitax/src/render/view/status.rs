//! The status as people read it.

use mitax_host::report::Report;
use mitax_model::analysis::advice::Remedy;
use mitax_model::host::{GUEST_NOTE, Host, Mitigations};
use mitax_model::mechanism::{ActiveMechanism, Policy, Pricing, Variant};

use super::tables::{self, guards_against};
use crate::render::document::{Cell, Document, Section};

const DOUBTS_HEADING: &str = "Not all of this report was understood, so the host may be \
                              vulnerable to more than is listed:";
const REPORT_NOTE: &str = "A report lacks the kernel's command line, so what only that reveals is \
                           not listed, such as KPTI for KASLR on arm64.";

pub fn of_host(host: &Host) -> Document {
    let unmitigated = host
        .booted_unmitigated
        .then(|| "mitigations=off".to_owned());
    let facts = [
        (
            "Kernel",
            Some(format!("{} ({})", host.kernel, host.architecture)),
        ),
        ("CPU", Some(format!("{} ({})", host.cpu_model, host.cpu_id))),
        ("Microcode", host.microcode.clone()),
        ("SMT", host.smt.clone()),
        ("Hypervisor", host.hypervisor.clone()),
        ("Booted with", unmitigated),
        ("Fingerprint", Some(host.fingerprint.clone())),
    ];
    let known =
        (facts.into_iter()).filter_map(|(name, it)| Some([Cell::text(name), Cell::text(it?)]));
    let mut sections = vec![Section::table(["", ""], known)];
    sections.extend(findings(&host.mitigations, host.hypervisor.is_some()));
    sections.push(boot_options(host));
    Document::from_sections(sections)
}

fn boot_options(host: &Host) -> Section {
    let mut remedies = Remedy::all_for(host);
    remedies.retain(|it| !it.boot_flags.is_empty());
    let rows = remedies.iter().map(|it| {
        let stopped = Cell::list(it.turns_off.iter().chain(&it.lessens));
        [Cell::list(&it.boot_flags), stopped, Cell::list(&it.exposes)]
    });
    let note = "`mitax advise` says what each would save, and who could then attack whom.";
    Section::table(["Boot options", "Would stop", "And reopen"], rows)
        .with_notes((!remedies.is_empty()).then_some(note))
}

pub fn of_report(report: &Report) -> Document {
    let heading = (!report.doubts.is_empty()).then(|| DOUBTS_HEADING.to_owned());
    let doubts = report.doubts.iter().map(|doubt| format!("- {doubt}"));
    let [rest @ .., last] = findings(&report.mitigations, report.guest);
    Document {
        notes: heading.into_iter().chain(doubts).collect(),
        ..Document::from_sections(rest.into_iter().chain([last.with_notes([REPORT_NOTE])]))
    }
}

fn findings(mitigations: &Mitigations, is_guest: bool) -> [Section; 5] {
    let columns = ["Mechanism", "Paid by", "Priced by", "For", "What it does"];
    let mechanisms = mitigations
        .mechanisms
        .iter()
        .map(|&it| mechanism_row(it, mitigations));
    let unknown = (mitigations.vulnerabilities.iter())
        .filter(|it| !it.unknown_wording.is_empty())
        .map(|it| [Cell::text(&it.name), Cell::list(&it.unknown_wording)]);
    let heading = "This wording is unknown to mitax, so a mechanism may be missing above:";
    [
        tables::vulnerabilities(mitigations).titled("", ""),
        Section::default().with_notes([format!("Mode: {}", mitigations.mode)]),
        Section::table(columns, mechanisms),
        Section::table(["", ""], unknown).titled(heading, ""),
        Section::default().with_notes(is_guest.then_some(GUEST_NOTE)),
    ]
}

fn mechanism_row(active: ActiveMechanism, mitigations: &Mitigations) -> [Cell; 5] {
    let payer = match active.policy {
        Policy::Always => "every task",
        Policy::OptIn => "tasks that opt in",
        Policy::Seccomp => "seccomp and opted-in tasks",
        Policy::Guests => "this host's guests",
    };
    let action =
        Cell::text(active.name.row().summary).and(active.variant.map(|variant| match variant {
            Variant::Lfence => "(with a fence, not a thunk)".to_owned(),
            Variant::Unret => "(the untrained return)".to_owned(),
            Variant::SafeRet => "(the safe return)".to_owned(),
            Variant::BranchLoop(branches) => format!("(with a loop of {branches} branches)"),
            Variant::Instruction => "(with one instruction)".to_owned(),
            Variant::Firmware => "(with a call to firmware)".to_owned(),
            Variant::ExitToUser => "(only on exits to the VMM)".to_owned(),
            Variant::AssignedDevice => "(only for guests that have a device)".to_owned(),
            Variant::SwitchesOnly => "(not on exits from guests)".to_owned(),
        }));
    [
        Cell::text(active.name),
        Cell::text(payer),
        Cell::text(priced_by(active)),
        Cell::list(guards_against(active.name, mitigations)),
        action,
    ]
}

fn priced_by(active: ActiveMechanism) -> &'static str {
    match active.pricing() {
        Pricing::Unpriced => "not in the total",
        _ if active.runs_uncounted() => "a ceiling",
        Pricing::Replay(_) => "timing it",
        Pricing::Sampled(_) => "sampling it",
        Pricing::OptIn(_) | Pricing::Barrier => "timing an opt-in",
        Pricing::KernelEntry { .. } | Pricing::ProcessSwitch => "a reference, or a range",
        Pricing::Bounded(_) if active.policy == Policy::Guests => "a published range",
        Pricing::Bounded(_) => "a reference, or a published range",
    }
}
