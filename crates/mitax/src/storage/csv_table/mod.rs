//! Reads a CSV table of benchmark results, as a script or a spreadsheet saved it.

mod long;
mod number;
#[cfg(test)]
mod tests;
mod wide;

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use mitax_model::analysis::comparison::{Better, Series, folded};

use self::number::Notation;

const SEPARATORS: [u8; 4] = *b",;\t|";
const SPLIT_NUMBER: &str = "put quotes around a name or a number that has the separator in it";

#[derive(Debug, PartialEq)]
pub struct Table {
    /// There is one for each name, in the order of their first rows.
    pub series: Vec<Series>,
    /// These columns of a wide table hold neither names nor numbers.
    pub unused_columns: Vec<String>,
}

/// A file's rows, as one separator splits them. Empty ones are left out.
struct Sheet<'a> {
    text: &'a str,
    separator: u8,
    records: Vec<StringRecord>,
    has_odd_quotes: bool,
}

/// One measurement.
struct Row<'a> {
    line: u64,
    name: String,
    column: Option<&'a str>,
    value: &'a str,
    unit: Option<&'a str>,
    better: Option<Better>,
}

pub fn parse_table(text: &str) -> anyhow::Result<Table> {
    ensure!(!text.trim().is_empty(), "it is empty");
    // The reader counts line feeds only, and one too few after a carriage return.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut widest: Option<(usize, u8, usize)> = None;
    for separator in SEPARATORS {
        let sheet = Sheet::split(&text, separator);
        if let Some(header) = long::find_header(&sheet) {
            return Ok(Table {
                series: long::read(&sheet, header)?,
                unused_columns: Vec::new(),
            });
        }
        if let Some((width, header)) = wide::find_header(&sheet)
            && widest.is_none_or(|(most, ..)| width > most)
        {
            widest = Some((width, separator, header));
        }
    }
    let (_, separator, header) = widest.context(
        "no row has the column names \"name\" and \"value\", or other names above a row of \
         numbers, separated by , ; | or a tab",
    )?;
    wide::read(&Sheet::split(&text, separator), header)
}

impl<'a> Sheet<'a> {
    fn split(text: &'a str, separator: u8) -> Self {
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

    /// A record's position is before the empty lines that lead up to it.
    fn line_of(&self, record: &StringRecord) -> u64 {
        record.position().map_or(0, |position| {
            let start = usize::try_from(position.byte()).ok();
            let rest = start
                .and_then(|start| self.text.get(start..))
                .unwrap_or_default();
            position.line() + rest.bytes().take_while(|&byte| byte == b'\n').count() as u64
        })
    }

    fn check(&self, record: &StringRecord, header_width: usize) -> anyhow::Result<()> {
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

/// Without the empty cells at the end.
fn width(record: &StringRecord) -> usize {
    record.len()
        - record
            .iter()
            .rev()
            .take_while(|cell| cell.is_empty())
            .count()
}

fn parse_better(word: &str) -> anyhow::Result<Better> {
    match folded(word).trim_end_matches(" is better") {
        "higher" => Ok(Better::Higher),
        "lower" => Ok(Better::Lower),
        _ => bail!("\"better\" is {word:?}, not higher or lower"),
    }
}

fn is_named(cell: &str, column: &str) -> bool {
    cell.eq_ignore_ascii_case(column)
}

fn gather(rows: &[Row], separator: u8) -> anyhow::Result<Vec<Series>> {
    ensure!(!rows.is_empty(), "it has no rows under its header");
    let notation = Notation::of(rows.iter().map(|row| (row.line, row.value)), separator)?;
    let mut all = Vec::new();
    let mut places = HashMap::new();
    for row in rows {
        let place = *places.entry(folded(&row.name)).or_insert_with(|| {
            all.push(Series {
                name: row.name.clone(),
                column: row.column.map(str::to_owned),
                ..Series::default()
            });
            all.len() - 1
        });
        add(&mut all[place], row, notation).with_context(|| format!("line {}", row.line))?;
    }
    Ok(all)
}

/// The unit and the direction need only be on one of a name's rows.
fn add(series: &mut Series, row: &Row, notation: Notation) -> anyhow::Result<()> {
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
