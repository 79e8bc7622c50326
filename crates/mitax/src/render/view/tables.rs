//! The sections on one bill and its host, which the page, `top` and the reports share.

use std::collections::BTreeSet;

use mitax_model::counting::THE_REST;
use mitax_model::host::{Host, Mitigations, State};
use mitax_model::mechanism::Mechanism;
use mitax_model::tax::{Activity, Bill, Part, Why};

use super::activity::per_wake_up;
use super::amounts::{self, BoundsStyle, figures};
use super::plots::Palette;
use crate::render::document::{Cell, Colour, Fold, Section};
use crate::render::figures::figure;
use crate::render::prose::list;

/// A smaller part of a tax would be shown as 0%.
const MIN_PART: f64 = 0.005;
const LACKS_MICROCODE: &str =
    "Full protection needs newer microcode, which in a virtual machine only its host can load.";

/// The services are shown in the style that suits the `whole` host's tax.
pub fn services<'a>(
    services: impl Iterator<Item = (Cell, &'a Bill, &'a Why, &'a Activity)>,
    whole: &Bill,
) -> Section {
    let style = BoundsStyle::suiting(whole.tax_seconds);
    let row = |(name, bill, why, activity): (Cell, &Bill, &Why, &Activity)| {
        let cpus = amounts::known(bill.share()).and(bill.tax_cpus());
        let cause = match why.syscalls.iter().find(|it| it.name != THE_REST) {
            _ if whole.tax_seconds.is_none() => "no price yet".to_owned(),
            Some(part) if cpus.is_some() => syscall_name(part),
            None if cpus.is_some_and(|it| it.upper == 0.0) => "nothing".to_owned(),
            _ => "too few samples".to_owned(),
        };
        [
            name,
            Cell::number(style.cpus(cpus)).bar(cpus.map(figures), Colour::Accent),
            Cell::number(style.share(bill.share())),
            Cell::number(figure(bill.busy_cpus())),
            Cell::number(
                cpus.and(per_wake_up(activity))
                    .unwrap_or(amounts::UNKNOWN.to_owned()),
            ),
            Cell::text(cause),
        ]
    };
    let columns = [
        "Service",
        "Tax in CPUs",
        "Share of its time",
        "Busy CPUs",
        "Tax per wake-up",
        "Taxed most in",
    ];
    Section::table(columns, services.map(row)).titled("Who pays", "by service")
}

/// The most expensive mechanism is first. Those that have no estimate are named in the notes.
pub fn mechanisms(bill: &Bill, host: &Host, palette: &Palette) -> Section {
    let style = BoundsStyle::suiting(bill.tax_seconds);
    let charged = (bill.mechanism_seconds.keys()).filter_map(|&it| Some((it, bill.share_of(it)?)));
    let (mut charged, ceilings): (Vec<_>, Vec<_>) = charged
        .filter(|(_, share)| share.upper > 0.0)
        .partition(|(_, share)| share.value > 0.0 || style == BoundsStyle::Range);
    charged.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
    let rows = charged.iter().map(|&(name, share)| {
        let caveat = bill.unpriced.contains(&name).then_some("priced part only");
        let cost = Cell::number(style.share(Some(share))).and(caveat);
        [
            Cell::text(name),
            cost.bar(Some(figures(share)), palette.colour(name)),
            Cell::text(name.row().summary),
            Cell::text(guards_against(name, &host.mitigations).join(", ")),
        ]
    });
    let shared: BTreeSet<_> = bill.within_boundary(host).collect();
    let is_idle = |it: &Mechanism| {
        let costs_nothing = bill.share_of(*it).is_none_or(|share| share.upper == 0.0);
        costs_nothing && !shared.contains(it) && !bill.unpriced.contains(it)
    };
    let active = host.mitigations.names().into_iter();
    let idle = active.filter(|it| bill.share().is_some() && is_idle(it));
    let ceilings =
        (ceilings.iter()).map(|&(it, share)| format!("{it} {}", amounts::share(Some(share))));
    let notes = [
        list(ceilings).map(|it| format!("Known only by an upper bound: {it}.")),
        list(&shared).map(|it| format!("Counted within boundary: {it}.")),
        list(idle).map(|it| format!("Turned on, but did not run: {it}.")),
    ];
    let columns = [
        "Mechanism",
        "Share of CPU time",
        "What it does",
        "Guards against",
    ];
    let table = Section::table(columns, rows).titled("What for", "by mechanism");
    table.with_notes(notes.into_iter().flatten())
}

/// Returns the vulnerabilities of this host that the mechanism runs for.
pub fn guards_against(mechanism: Mechanism, mitigations: &Mitigations) -> Vec<String> {
    let served = (mechanism.row().serves.iter()).filter_map(|it| mitigations.file(it));
    let present = served.filter(|it| it.state != State::NotAffected);
    present.map(|it| it.name.clone()).collect()
}

pub fn why(why: &Why) -> [Section; 2] {
    let table = |title, subject, parts: &[Part], name: fn(&Part) -> String| {
        let shown = parts.iter().filter(|it| it.share_of_tax.value >= MIN_PART);
        let rows = shown.map(|part| {
            let share = part.share_of_tax;
            let text = BoundsStyle::Brackets.write(share * 100.0, |it| format!("{it:.0}"), "%");
            let share = Cell::number(text).bar(Some(figures(share)), Colour::Accent);
            [Cell::text(name(part)), share]
        });
        Section::table([subject, "Share of the tax"], rows).titled(title, "")
    };
    [
        table(
            "Where it is paid",
            "Syscall or other work",
            &why.syscalls,
            syscall_name,
        ),
        table(
            "Which processes pay",
            "Process",
            &why.processes,
            process_name,
        ),
    ]
}

fn syscall_name(part: &Part) -> String {
    match part.name.as_str() {
        THE_REST => "all the rest".to_owned(),
        "(kernel)" => "other kernel code".to_owned(),
        "(not sampled)" => "too few samples".to_owned(),
        name if name.contains(' ') => name.trim_matches(['(', ')']).to_owned(),
        name => format!("{name}()"),
    }
}

fn process_name(part: &Part) -> String {
    match part.pid {
        Some(pid) => format!("{} (PID {pid})", part.name),
        None if part.name == THE_REST => "all the rest".to_owned(),
        None => part.name.clone(),
    }
}

pub fn vulnerabilities(mitigations: &Mitigations) -> Section {
    let all = mitigations.vulnerabilities.iter();
    let (absent, present): (Vec<_>, Vec<_>) = all.partition(|it| it.state == State::NotAffected);
    let rows = present.iter().map(|found| {
        let state = match found.state {
            State::Vulnerable => Cell::tag("VULNERABLE", Colour::Bad),
            State::Mitigated => Cell::tag(found.state, Colour::Good),
            _ => Cell::tag(found.state, Colour::Neutral),
        };
        let lacks_microcode = found.detail.to_lowercase().contains("no microcode");
        let clauses = Cell::list(found.detail.split("; "))
            .remarks(lacks_microcode.then_some(LACKS_MICROCODE));
        [
            Cell::text(&found.name),
            state,
            Cell::list(&found.cves),
            clauses,
        ]
    });
    let open = present.iter().filter(|it| it.state == State::Vulnerable);
    let count = format!(
        "{} of the {} that affect this CPU are not fully mitigated",
        open.count(),
        present.len()
    );
    let absent = list(absent.iter().map(|it| &it.name)).map(|it| format!("Not affected: {it}."));
    Section::table(["Vulnerability", "State", "CVE", "Detail"], rows)
        .titled("Vulnerabilities", count)
        .with_notes(absent)
        .folded(Fold::Closed)
}
