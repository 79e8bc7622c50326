//! The tables of what an update did or a trial found.

use std::fmt::Display;

use mitax_model::analysis::update::{Effect, Slowdown, Update, UpdateState};
use mitax_model::cost::{Rise, Verdict};
use mitax_model::mechanism::Mechanism;

use super::amounts::{self, figures};
use super::{slowdown, verdict, words};
use crate::render::document::{Cell, Colour, Fold, Section};
use crate::render::figures::change;

/// A smaller change would be shown as 0%.
const MIN_RISE: f64 = 0.0005;

/// The slowdown's figures hold the mitigations' own, so only one of the two is shown.
pub fn of_update(update: &Update) -> [Section; 3] {
    let slowdown = update.slowdown.as_ref().filter(|it| it.ratio.is_some());
    let tables = (slowdown.map(of_slowdown)).or_else(|| update.effect.as_ref().map(of_effect));
    let [causes, services, operations] = tables.unwrap_or_default();
    let account = (update.state != UpdateState::NoBaseline).then(|| verdict::describe(update));
    let basis = "the load from before it, priced on both boots";
    [
        (causes.titled("What the last update changed", basis)).with_notes(account),
        services.folded(Fold::Closed),
        operations.folded(Fold::Closed),
    ]
}

/// Returns the change by cause, by service and by operation.
pub fn of_slowdown(slowdown: &Slowdown) -> [Section; 3] {
    let causes = slowdown.causes.iter().flat_map(|it| {
        let other = row(
            "other causes",
            it.other,
            "what no priced mitigation accounts for",
        );
        it.mechanisms.iter().filter_map(mechanism).chain([other])
    });
    let total = (slowdown.ratio).map(|it| row("in all", it, slowdown.verdict()));
    let services = slowdown.services.iter().map(|it| {
        let [name, size, verdict] = row(words::service_name(&it.name), it.ratio, it.verdict());
        let calls = it.calls.iter().map(slowdown::live_call);
        [name.remarks(calls), size, verdict]
    });
    let operations = slowdown.operations.iter();
    [
        by_cause(causes.chain(total)),
        by_service(services),
        Section::table(
            ["Operation", "Extra time", ""],
            operations.map(|it| row(it.name, it.ratio, "")),
        )
        .titled("The change by operation", "from calibration's own loops"),
    ]
}

/// Returns the tables for the mitigations' part alone, which has no bounds for each service.
fn of_effect(effect: &Effect) -> [Section; 3] {
    let services = effect.services.iter().map(|(name, rise)| {
        let size = Cell::number(change(rise * 100.0, 1) + "%");
        [Cell::text(words::service_name(name)), size, Cell::default()]
    });
    let causes = by_cause(effect.mechanisms.iter().filter_map(mechanism));
    [causes, by_service(services), Section::default()]
}

fn by_cause(rows: impl Iterator<Item = [Cell; 3]>) -> Section {
    Section::table(["Cause", "Extra CPU time", "Meaning"], rows)
}

fn by_service(rows: impl Iterator<Item = [Cell; 3]>) -> Section {
    let columns = ["Service", "Extra CPU time for its work", "Verdict"];
    Section::table(columns, rows).titled("The change by service", "")
}

fn mechanism((name, &rise): (&Mechanism, &Rise)) -> Option<[Cell; 3]> {
    (rise.upper.max(-rise.lower) >= MIN_RISE).then(|| row(name, rise, name.row().summary))
}

fn row(name: impl Display, rise: Rise, meaning: impl Display) -> [Cell; 3] {
    let colour = match Verdict::of(rise) {
        Verdict::Slower => Colour::Bad,
        Verdict::Faster => Colour::Good,
        _ => Colour::Neutral,
    };
    let size = Cell::number(amounts::rise(rise)).bar(Some(figures(rise)), colour);
    [Cell::text(name), size, Cell::text(meaning)]
}
