//! The status as people read it.

use mitax_host::report::Report;
use mitax_model::analysis::advice::Remedy;
use mitax_model::host::{Host, Mitigations, State, Vulnerability};
use mitax_model::mechanism::{ActiveMechanism, Policy, Pricing, Variant};

use crate::render::table::{self, cell};
use crate::render::view::advice::guards_against;
use crate::render::view::tables;

const GUEST_NOTE: &str = "This is a virtual machine. What its host pays for mitigations, \
                          on each exit and in microcode, is invisible from inside.\n";
const REFERENCE_NOTE: &str = "`mitax trial reference` takes a reference with no reboot.\n";
const DOUBTS_HEADING: &str = "Not all of this report was understood, so the host may be \
                              vulnerable to more than is listed:\n";
const REPORT_NOTE: &str = "A report lacks the kernel's command line, so what only that reveals is \
                           not listed, such as KPTI for KASLR on arm64.\n";

pub fn of_host(host: &Host) -> String {
    let facts = [
        (
            "Kernel",
            Some(format!("{} ({})", host.kernel, host.architecture)),
        ),
        ("CPU", Some(format!("{} ({})", host.cpu_model, host.cpu_id))),
        ("Microcode", host.microcode.clone()),
        ("SMT", host.smt.clone()),
        ("Hypervisor", host.hypervisor.clone()),
        (
            "Booted with",
            host.booted_unmitigated
                .then(|| "mitigations=off".to_owned()),
        ),
        ("Fingerprint", Some(host.fingerprint.clone())),
    ];
    let known = facts
        .into_iter()
        .filter_map(|(name, value)| Some([cell(name), vec![value?]]));
    let mut sections = vec![table::render(&known.collect::<Vec<_>>())];
    sections.extend(findings(&host.mitigations, host.hypervisor.is_some()));
    sections.extend(boot_options(host));
    sections.join("\n")
}

fn boot_options(host: &Host) -> Option<String> {
    let row = |it: Remedy| {
        let stopped = it
            .turns_off
            .iter()
            .chain(&it.lessens)
            .map(ToString::to_string);
        [
            it.boot_flags.clone(),
            stopped.collect(),
            it.exposes.iter().cloned().collect(),
        ]
    };
    let remedies = Remedy::all_for(host)
        .into_iter()
        .filter(|it| !it.boot_flags.is_empty());
    let rows: Vec<_> = [["BOOT OPTIONS", "WOULD STOP", "AND REOPEN"].map(cell)]
        .into_iter()
        .chain(remedies.map(row))
        .collect();
    (rows.len() > 1).then(|| {
        table::render(&rows)
            + "`mitax advise` says what each would save, and who could then attack whom.\n"
    })
}

pub fn of_report(report: &Report) -> String {
    let mut sections = findings(&report.mitigations, report.guest);
    if !report.doubts.is_empty() {
        let lines = report.doubts.iter().map(|doubt| format!("- {doubt}\n"));
        sections.insert(
            0,
            lines.fold(DOUBTS_HEADING.to_owned(), |text, line| text + &line),
        );
    }
    sections.push(REPORT_NOTE.to_owned());
    sections.join("\n")
}

fn findings(mitigations: &Mitigations, guest: bool) -> Vec<String> {
    let mut rows = vec![["VULNERABILITY", "STATE", "CVE", "DETAIL"].map(cell)];
    rows.extend(mitigations.vulnerabilities.iter().map(vulnerability_row));
    let mut sections = vec![
        table::render(&rows),
        format!("Mode: {}\n", mitigations.mode),
    ];
    if !mitigations.mechanisms.is_empty() {
        let mut rows = vec![["MECHANISM", "PAID BY", "PRICED BY", "FOR", "WHAT IT DOES"].map(cell)];
        rows.extend(
            mitigations
                .mechanisms
                .iter()
                .map(|&active| mechanism_row(active, mitigations)),
        );
        sections.push(table::render(&rows));
        if (mitigations.mechanisms.iter()).any(|&it| priced_by(it).starts_with("a reference")) {
            sections.push(REFERENCE_NOTE.to_owned());
        }
    }
    let unknown = mitigations
        .vulnerabilities
        .iter()
        .filter(|found| !found.unknown_wording.is_empty());
    let rows: Vec<_> = unknown
        .map(|found| [cell(&found.name), found.unknown_wording.clone()])
        .collect();
    if !rows.is_empty() {
        let heading = "This wording is unknown to mitax, so a mechanism may be missing above:\n";
        sections.push(heading.to_owned() + &table::render(&rows));
    }
    if guest {
        sections.push(GUEST_NOTE.to_owned());
    }
    sections
}

fn vulnerability_row(vulnerability: &Vulnerability) -> table::Row<4> {
    let state = match vulnerability.state {
        State::NotAffected => "not affected",
        State::Mitigated => "mitigated",
        State::Vulnerable => "VULNERABLE",
        State::Unknown => "unknown",
    };
    tables::vulnerability_row(vulnerability, state)
}

fn mechanism_row(active: ActiveMechanism, mitigations: &Mitigations) -> table::Row<5> {
    let payer = match active.policy {
        Policy::Always => "every task",
        Policy::OptIn => "tasks that opt in",
        Policy::Seccomp => "seccomp and opted-in tasks",
        Policy::Guests => "this host's guests",
    };
    let mut action = cell(active.name.row().summary);
    action.extend(active.variant.map(|variant| match variant {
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
        cell(active.name),
        cell(payer),
        cell(priced_by(active)),
        guards_against(active.name, mitigations),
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
