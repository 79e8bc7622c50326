//! Splits a table into records, and gathers their values into series.

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use mitax_model::analysis::comparison::{Better, MeasuredSeries, folded};

use super::number::Notation;

pub const SPLIT_NUMBER: &str = "put quotes around a name or a number that has the separator in it";

#[derive(Debug, PartialEq)]
pub struct CsvTable {
    /// There is one for each name, in the order of their first rows.
    pub series: Vec<MeasuredSeries>,
    /// These columns of a wide table hold neither names nor numbers.
    pub unused_columns: Vec<String>,
}

/// A file's rows, as one separator splits them. Empty ones are left out.
pub struct Sheet<'a> {
    text: &'a str,
    pub separator: u8,
    pub records: Vec<StringRecord>,
    has_odd_quotes: bool,
}

/// One measurement.
pub struct TableValue<'a> {
    pub line: u64,
    pub name: String,
    pub column: Option<&'a str>,
    pub value: &'a str,
    pub unit: Option<&'a str>,
    pub better: Option<Better>,
}

impl<'a> Sheet<'a> {
    pub fn split(text: &'a str, separator: u8) -> Self {
        let mut reader = ReaderBuilder::new();
        reader.has_headers(false).flexible(true).trim(Trim::All);
        let reader = reader.delimiter(separator).from_reader(text.as_bytes());
        let records = reader.into_records().map_while(Result::ok);
        Self {
            text,
            separator,
            records: records.filter(|record| width(record) > 0).collect(),
            has_odd_quotes: text.matches('"').count() % 2 == 1,
        }
    }

    /// Returns the line of a record. Its own position is before any empty lines above it.
    pub fn line_of(&self, record: &StringRecord) -> u64 {
        record.position().map_or(0, |position| {
            let start = usize::try_from(position.byte()).ok();
            let rest = start
                .and_then(|start| self.text.get(start..))
                .unwrap_or_default();
            position.line() + rest.bytes().take_while(|&byte| byte == b'\n').count() as u64
        })
    }

    pub fn check(&self, record: &StringRecord, header_width: usize) -> anyhow::Result<()> {
        // The reader would take all that follows an open quote for one cell.
        ensure!(
            !self.has_odd_quotes || !record.as_slice().contains('\n'),
            "line {}: a quote is not closed",
            self.line_of(record)
        );
        ensure!(
            width(record) <= header_width,
            "line {}: it has {} cells, and the header has {header_width}: {SPLIT_NUMBER}",
            self.line_of(record),
            width(record)
        );
        Ok(())
    }
}

/// Counts the cells of a record, without the empty ones at its end.
pub fn width(record: &StringRecord) -> usize {
    let empty = record.iter().rev().take_while(|cell| cell.is_empty());
    record.len() - empty.count()
}

pub fn parse_better(word: &str) -> anyhow::Result<Better> {
    match folded(word).trim_end_matches(" is better") {
        "higher" => Ok(Better::Higher),
        "lower" => Ok(Better::Lower),
        _ => bail!("\"better\" is {word:?}, not higher or lower"),
    }
}

pub fn is_named(cell: &str, column: &str) -> bool {
    cell.eq_ignore_ascii_case(column)
}

pub fn gather(rows: &[TableValue], separator: u8) -> anyhow::Result<Vec<MeasuredSeries>> {
    ensure!(!rows.is_empty(), "it has no rows under its header");
    let notation = Notation::infer(rows.iter().map(|row| (row.line, row.value)), separator)?;
    let mut all = Vec::new();
    let mut places = HashMap::new();
    for row in rows {
        let place = *places.entry(folded(&row.name)).or_insert_with(|| {
            all.push(MeasuredSeries {
                name: row.name.clone(),
                column: row.column.map(str::to_owned),
                ..MeasuredSeries::default()
            });
            all.len() - 1
        });
        add(&mut all[place], row, notation).with_context(|| format!("line {}", row.line))?;
    }
    Ok(all)
}

/// The unit and the direction need only be on one of a name's rows.
fn add(series: &mut MeasuredSeries, row: &TableValue, notation: Notation) -> anyhow::Result<()> {
    let name = &row.name;
    if let Some(unit) = row.unit {
        let earlier = series.unit.get_or_insert_with(|| unit.to_owned());
        ensure!(
            earlier == unit,
            "{name:?} is in {unit:?} here, and in {earlier:?} above"
        );
    }
    if let Some(better) = row.better {
        let earlier = *series.better.get_or_insert(better);
        ensure!(
            earlier == better,
            "{better} is better for {name:?} here, and {earlier} above"
        );
    }
    series.values.push(notation.parse(row.value)?);
    Ok(())
}
