//! `mitax doctor`: what keeps mitax from measuring on this host, what that loses, and the fix.

mod checks;

pub use self::checks::trial;

use std::process::ExitCode;

use self::checks::Check;
use super::paths::Paths;
use super::terminal;
use crate::render::document::{Cell, Document, Section};

pub fn run(paths: &Paths) -> anyhow::Result<ExitCode> {
    let roots = paths.roots();
    let checks = checks::all(&roots, &mitax_measure::try_probes());
    let mut rows: Vec<_> = checks.iter().map(row).collect();
    rows.push(match checks::trial(&roots) {
        Ok(found) => ["ok", "Trial", &found].map(Cell::text),
        Err(obstacle) => ["no", "Trial", &obstacle].map(Cell::text),
    });
    terminal::print(&Document::from_sections([Section::table([""; 3], rows)]).text())?;
    Ok(if checks.iter().all(|check| check.outcome.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn row(check: &Check) -> [Cell; 3] {
    let (verdict, lines) = match &check.outcome {
        Ok(found) => ("ok", Cell::text(found)),
        Err(fix) => {
            let lost = format!("Lost: {}", check.at_stake);
            let lines = fix.lines().map(str::to_owned).chain([lost]);
            ("FIX", Cell::list(lines))
        }
    };
    [Cell::text(verdict), Cell::text(check.name), lines]
}
