//! Reads a long table, in which each row has a name and one value.

use anyhow::{Context, bail, ensure};
use csv::StringRecord;
use mitax_model::analysis::comparison::{Better, MeasuredSeries};
use mitax_model::tax::without_arguments;

use super::sheet::{SPLIT_NUMBER, Sheet, TableValue, gather, is_named, parse_better, width};
use crate::storage::hyperfine;

const COLUMNS: [&str; 4] = ["name", "value", "unit", "better"];
/// hyperfine has other names for the first two. Its values are seconds.
const HYPERFINE_COLUMNS: [&str; 4] = ["command", "mean", "unit", "better"];

pub fn find_header(sheet: &Sheet) -> Option<usize> {
    let is_header = |record| matches!(places(record), [Some(_), Some(_), ..]);
    sheet.records.iter().position(is_header)
}

pub fn read(sheet: &Sheet, header_place: usize) -> anyhow::Result<Vec<MeasuredSeries>> {
    let header = &sheet.records[header_place];
    for column in columns(header) {
        let count = header.iter().filter(|cell| is_named(cell, column)).count();
        ensure!(count <= 1, "{count} columns are named {column:?}");
    }
    let (header_places, header_width) = (places(header), width(header));
    let is_hyperfines = columns(header) == HYPERFINE_COLUMNS;
    let mut rows = Vec::new();
    for record in &sheet.records[header_place..] {
        // Tables that were joined repeat their header.
        if places(record) != header_places {
            sheet.check(record, header_width)?;
            let line = sheet.line_of(record);
            let cells = header_places.map(|place| record.get(place?).filter(|it| !it.is_empty()));
            rows.push(row(cells, line, is_hyperfines).with_context(|| format!("line {line}"))?);
        }
    }
    let mut series = gather(&rows, sheet.separator)?;
    if is_hyperfines {
        hyperfine::hide_arguments(&mut series);
    }
    Ok(series)
}

fn columns(record: &StringRecord) -> [&'static str; 4] {
    let has = |column| record.iter().any(|cell| is_named(cell, column));
    if has("stddev") && has("command") && !has("value") {
        HYPERFINE_COLUMNS
    } else {
        COLUMNS
    }
}

fn places(record: &StringRecord) -> [Option<usize>; 4] {
    columns(record).map(|column| record.iter().position(|cell| is_named(cell, column)))
}

fn row(cells: [Option<&str>; 4], line: u64, is_hyperfines: bool) -> anyhow::Result<TableValue<'_>> {
    let [name, value, unit, better] = cells;
    let name = name.context("it has no name")?;
    if let Some(unit) = unit.filter(|unit| unit.parse::<f64>().is_ok()) {
        bail!("the unit {unit:?} is a number: {SPLIT_NUMBER}");
    }
    let better = better.map(parse_better).transpose()?;
    let value = match value {
        Some(value) => value,
        None if is_hyperfines => bail!("{:?} has no mean", without_arguments(name)),
        None => bail!("{name:?} has no value"),
    };
    Ok(TableValue {
        line,
        name: name.to_owned(),
        column: None,
        value,
        unit: unit.or(is_hyperfines.then_some("s")),
        better: better.or(is_hyperfines.then_some(Better::Lower)),
    })
}
