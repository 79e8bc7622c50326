//! One side of a comparison, from whatever the user named.

use std::path::Path;

use anyhow::Context;
use mitax_model::analysis::comparison::Side;
use mitax_model::analysis::history::Entry;

use crate::commands::source::Source;
use crate::storage::{Document, hyperfine, parse_table};

pub struct Operand {
    pub side: Side,
    pub boot: Option<Entry>,
}

impl Operand {
    pub fn read(path: &Path, state_dir: &Path) -> anyhow::Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let (side, boot) = match Source::read(path, state_dir)? {
            Source::Boot(entry) => (Side::of_boot(name, &entry), Some(*entry)),
            Source::File(file) => (side_of(name, &file)?, None),
        };
        Ok(Self { side, boot })
    }
}

fn side_of(name: String, file: &Document) -> anyhow::Result<Side> {
    let cannot_use = || format!("cannot use the table {}", file.name);
    if let Some(export) = hyperfine::start(&file.text) {
        let series = hyperfine::parse(export).with_context(cannot_use)?;
        return Ok(Side::of_table(name, series));
    }
    if file.text.trim_start().starts_with('{') {
        return Ok(Side::of_recording(name, &file.parse()?));
    }
    let table = parse_table(&file.text).with_context(cannot_use)?;
    let warning = |column| {
        format!("In {name}, the column {column:?} does not hold numbers, so it is left out.")
    };
    let warnings = table.unused_columns.iter().map(warning).collect();
    let mut side = Side::of_table(name, table.series);
    side.warnings = warnings;
    Ok(side)
}
