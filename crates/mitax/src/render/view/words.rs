//! The sentences and names that every view gives in the same words.

use std::collections::BTreeSet;

use mitax_model::host::{GUEST_NOTE, Host};
use mitax_model::pricing::UnitCost;
use mitax_model::stats::Seconds;
use mitax_model::tax::Bill;
use mitax_model::tax::snapshot::{OVERFLOW_SERVICE, Snapshot};

use super::amounts::{self, UNKNOWN};
use super::narrowing::{TAKE_A_REFERENCE, how_to_narrow};
use crate::render::document::Headline;
use crate::render::figures::{figure, percent};
use crate::render::prose::list;

/// Doubt about a line that is at most this part of the tax would only distract from the answer.
const MIN_NOTED_PART: f64 = 0.1;

/// Returns the sentence that gives the tax as a share of `whole`.
pub fn headline(bill: &Bill, whole: &str) -> Headline {
    if amounts::known(bill.share()).is_none() {
        return Headline::new("What CPU mitigations cost here is ", UNKNOWN, ".");
    }
    let caveat = priced_part(bill).map(|it| format!(", {it}"));
    Headline::new(
        "CPU mitigations cost ",
        amounts::share(bill.share()),
        format!(" of {whole}{}.", caveat.unwrap_or_default()),
    )
}

pub fn priced_part(bill: &Bill) -> Option<&'static str> {
    (!bill.unpriced.is_empty() && bill.tax_seconds.is_some()).then_some("priced part only")
}

/// Says what the share amounts to.
pub fn in_cpus(bill: &Bill, when: &str) -> Option<String> {
    amounts::known(bill.share())?;
    Some(format!(
        "That tax is {} of the {} CPUs that were busy {when}.",
        amounts::cpus(bill.tax_cpus()),
        figure(bill.busy_cpus()),
    ))
}

/// Writes a stretch of time no more exactly than a reader needs it.
pub fn span(Seconds(seconds): Seconds) -> String {
    match seconds {
        172_800.0.. => format!("{:.0} days", seconds / 86_400.0),
        7200.0.. => format!("{:.0} h", seconds / 3600.0),
        150.0.. => format!("{:.0} min", seconds / 60.0),
        _ => format!("{seconds:.0} s"),
    }
}

/// Writes a count with its noun, whose plural ends in "s".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Says what a service stands for, where its label does not.
pub fn service_name(label: &str) -> &str {
    match label {
        "/" => "kernel and tasks in no service",
        OVERFLOW_SERVICE => "all unlisted services",
        _ => label,
    }
}

pub fn hostname() -> String {
    let name = nix::unistd::gethostname().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

pub fn facts(host: &Host) -> String {
    let facts = [
        Some(format!("Linux {}", host.kernel)),
        Some(host.cpu_model.clone()),
        (host.microcode.as_ref()).map(|microcode| format!("microcode {microcode}")),
        (host.hypervisor.as_ref()).map(|hypervisor| format!("{hypervisor} guest")),
        (host.booted_unmitigated).then(|| "mitigations=off".to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Leaves out the note on virtual machines, which `mitax status` alone gives.
pub fn of_profile(notes: &[String]) -> impl Iterator<Item = String> {
    notes.iter().filter(|it| *it != GUEST_NOTE).cloned()
}

pub fn unpriced(names: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    list(names).map(|it| format!("Unpriced, so missing from the figure in whole or in part: {it}."))
}

/// Says what the bill leaves out, and what else its reader should know.
pub fn notes(bill: &Bill, host: &Host, prices: &[UnitCost]) -> Vec<String> {
    let step = how_to_narrow(bill, host, prices);
    let matters = |name| {
        let both = bill.seconds_of(name).zip(bill.tax_seconds);
        both.is_some_and(|(part, all)| part.upper >= MIN_NOTED_PART * all.value)
    };
    let borrowed = (prices.iter())
        .filter(|it| it.method.lacks_a_reference() && matters(it.mechanism) && step.is_none());
    let borrowed = list(borrowed.map(|it| it.mechanism).collect::<BTreeSet<_>>());
    let vulnerabilities = host.mitigations.vulnerabilities.iter();
    let unknown = vulnerabilities.filter(|it| !it.unknown_wording.is_empty());
    let notes = [
        step.clone(),
        unpriced(bill.unpriced.iter().filter(|_| bill.wall_seconds.0 > 0.0)),
        borrowed.map(|names| {
            format!(
                "The cost that is shown as {names} rests on what a syscall takes on other, unmitigated hosts. \
                 To measure it here, {TAKE_A_REFERENCE}."
            )
        }),
        list(unknown.map(|it| &it.name)).map(|names| {
            format!("The kernel's wording for {names} is new to mitax: a mechanism may be missing.")
        }),
    ];
    notes.into_iter().flatten().collect()
}

pub(super) fn notes_on_daemon(bill: &Bill, snapshot: &Snapshot) -> Vec<String> {
    let down = snapshot.probes.iter().filter(|(_, health)| !health.up);
    let fault = list(down.map(|(probe, _)| probe))
        .map(|names| format!("These probes are down: {names}. `mitax doctor` says why."));
    let unseen = snapshot.unseen_seconds.filter(|it| it.0 > 0.0);
    let unseen = unseen.map(|unseen| {
        let share = percent(unseen / (unseen + snapshot.busy_seconds.unwrap_or_default()));
        format!("The figures leave out the excluded CPUs, which have had {share} of the busy time.")
    });
    let prices = &snapshot.calibration.prices.unit_costs;
    let notes = notes(bill, &snapshot.host, prices);
    fault.into_iter().chain(unseen).chain(notes).collect()
}
