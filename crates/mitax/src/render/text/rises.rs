//! What an update did, by cause, service and operation.

use mitax_model::analysis::update::Update;

use crate::render::prose;
use crate::render::table::{self, cell};
use crate::render::view::Rises;

pub fn tables(update: &Update) -> Vec<String> {
    drawn(Rises::all_of(update))
}

pub fn drawn(tables: impl Iterator<Item = Rises>) -> Vec<String> {
    let render = |rises: Rises| {
        let header = [rises.subject, rises.measure, ""].map(|it| cell(it.to_uppercase()));
        let rows =
            (rises.rows.into_iter()).map(|row| [cell(row.name), cell(row.size), row.remarks]);
        let rows = [header].into_iter().chain(rows).collect::<Vec<_>>();
        table::align(&table::lines(&rows, prose::escaped))
    };
    tables.map(render).collect()
}
