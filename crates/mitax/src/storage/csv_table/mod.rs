//! Reads a CSV table of benchmark results, as a script or a spreadsheet saved it.

mod number;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use anyhow::{Context, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use mitax_model::analysis::comparison::{Better, Series, folded};

use self::number::Notation;

const SEPARATORS: [u8; 4] = *b",;\t|";
const COLUMNS: [&str; 4] = ["name", "value", "unit", "better"];
/// What hyperfine calls the first two. Its values are seconds.
const HYPERFINE_COLUMNS: [&str; 4] = ["command", "mean", "unit", "better"];
const SPLIT_NUMBER: &str = "put quotes around a name or a number that has the separator in it";

struct Header {
    /// Where each of [`COLUMNS`] is.
    places: [Option<usize>; 4],
    width: usize,
    is_hyperfines: bool,
}

struct Row<'a> {
    line: u64,
    name: &'a str,
    value: &'a str,
    unit: Option<&'a str>,
    better: Option<Better>,
}

/// One series for each name, in the order of their first rows.
pub fn parse_table(text: &str) -> anyhow::Result<Vec<Series>> {
    ensure!(!text.trim().is_empty(), "it is empty");
    // The reader counts line feeds only, and one too few after a carriage return.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let has_odd_quotes = text.matches('"').count() % 2 == 1;
    for separator in SEPARATORS {
        let mut reader = ReaderBuilder::new();
        reader.has_headers(false).flexible(true).trim(Trim::All);
        let reader = reader.delimiter(separator).from_reader(text.as_bytes());
        let mut records = reader.into_records().map_while(Result::ok);
        let Some(names) = records.find(is_header) else {
            continue;
        };
        let header = Header::of(&names)?;
        // Tables that were joined repeat their header.
        let records: Vec<_> = (records.filter(|record| width(record) > 0))
            .filter(|record| !(is_header(record) && Header::places(record) == header.places))
            .collect();
        let row = |record| {
            let line = line_of(record, &text);
            // The reader would take all that follows an open quote for one cell.
            ensure!(
                !has_odd_quotes || !record.as_slice().contains('\n'),
                "line {line}: a quote is not closed"
            );
            header
                .row(record, line)
                .with_context(|| format!("line {line}"))
        };
        return gather(
            &records.iter().map(row).collect::<Result<Vec<_>, _>>()?,
            separator,
        );
    }
    bail!("no row has the column names \"name\" and \"value\", separated by , ; | or a tab")
}

/// A record's position is before the empty lines that lead up to it.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(0, |position| {
        let start = usize::try_from(position.byte()).ok();
        let rest = start
            .and_then(|start| text.get(start..))
            .unwrap_or_default();
        position.line() + rest.bytes().take_while(|&byte| byte == b'\n').count() as u64
    })
}

fn is_header(record: &StringRecord) -> bool {
    matches!(Header::places(record), [Some(_), Some(_), ..])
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

impl Header {
    fn places(record: &StringRecord) -> [Option<usize>; 4] {
        Self::columns(record).map(|column| record.iter().position(|cell| is_named(cell, column)))
    }

    fn columns(record: &StringRecord) -> [&'static str; 4] {
        let has = |column| record.iter().any(|cell| is_named(cell, column));
        if has("stddev") && has("command") && !has("value") {
            HYPERFINE_COLUMNS
        } else {
            COLUMNS
        }
    }

    fn of(record: &StringRecord) -> anyhow::Result<Self> {
        for column in Self::columns(record) {
            let count = record.iter().filter(|cell| is_named(cell, column)).count();
            ensure!(count <= 1, "{count} columns are named {column:?}");
        }
        Ok(Self {
            places: Self::places(record),
            width: width(record),
            is_hyperfines: Self::columns(record) == HYPERFINE_COLUMNS,
        })
    }

    fn row<'a>(&self, record: &'a StringRecord, line: u64) -> anyhow::Result<Row<'a>> {
        ensure!(
            width(record) <= self.width,
            "it has {} cells, and the header has {}: {SPLIT_NUMBER}",
            width(record),
            self.width
        );
        let [name, value, unit, better] =
            (self.places).map(|place| record.get(place?).filter(|cell: &&str| !cell.is_empty()));
        let name = name.context("it has no name")?;
        if let Some(unit) = unit.filter(|unit| unit.parse::<f64>().is_ok()) {
            bail!("the unit {unit:?} is a number: {SPLIT_NUMBER}");
        }
        let better = better.map(|word| match folded(word).trim_end_matches(" is better") {
            "higher" => Ok(Better::Higher),
            "lower" => Ok(Better::Lower),
            _ => Err(anyhow!("\"better\" is {word:?}, not higher or lower")),
        });
        Ok(Row {
            line,
            name,
            value: value.with_context(|| format!("{name:?} has no value"))?,
            unit: unit.or(self.is_hyperfines.then_some("s")),
            better: (better.transpose()?).or(self.is_hyperfines.then_some(Better::Lower)),
        })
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
        let place = *places.entry(folded(row.name)).or_insert_with(|| {
            all.push(Series {
                name: row.name.to_owned(),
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
    let name = row.name;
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
