//! What an update did, by cause, service and operation.

use askama::Template;
use mitax_model::analysis::update::{Rise, Update};

use crate::render::html::{Bar, Scale};
use crate::render::view::{RiseRow, Rises};

#[derive(Template)]
#[template(path = "parts/rises.html")]
pub struct RiseTables {
    title: &'static str,
    tables: Vec<(Rises, Vec<Option<Bar>>)>,
}

impl RiseTables {
    pub fn of(update: Option<&Update>) -> Self {
        Self::new(
            "What the update changed",
            update.into_iter().flat_map(Rises::all_of),
        )
    }

    pub fn new(title: &'static str, tables: impl Iterator<Item = Rises>) -> Self {
        let drawn = |table: Rises| {
            let rises = table.rows.iter().filter_map(|row| row.rise);
            let scale = Scale::holding(rises.flat_map(|rise| [rise.lower, rise.upper]));
            let bar = |row: &RiseRow| {
                row.rise
                    .map(|rise| scale.estimate(rise, colour(rise).into()))
            };
            let bars = table.rows.iter().map(bar).collect();
            (table, bars)
        };
        Self {
            title,
            tables: tables.map(drawn).collect(),
        }
    }
}

fn colour(rise: Rise) -> &'static str {
    if rise.lower > 0.0 {
        "var(--worse-bar)"
    } else if rise.upper < 0.0 {
        "var(--better-bar)"
    } else {
        "var(--neutral)"
    }
}
