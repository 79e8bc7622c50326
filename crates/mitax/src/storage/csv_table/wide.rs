//! Reads a wide table, as `redis-benchmark --csv` prints: each numeric column is a metric of each
//! row.

use std::collections::HashSet;

use anyhow::{Context, ensure};
use csv::StringRecord;
use mitax_model::analysis::comparison::{Better, folded};

use super::number::is_number;
use super::sheet::{CsvTable, Sheet, TableValue, gather, is_named, parse_better, width};

/// These columns tell repeated runs apart, so they are neither a name nor a metric.
const TIME_COLUMNS: [&str; 2] = ["date", "timestamp"];
/// These columns also tell repeated runs apart, if they hold numbers.
const COUNTER_COLUMNS: [&str; 7] = [
    "#",
    "index",
    "iteration",
    "repeat",
    "run",
    "sample",
    "trial",
];
/// These hold a benchmark's settings, so rows that differ in them are not repeated runs.
const SETTING_COLUMNS: [&str; 11] = [
    "bs",
    "clients",
    "concurrency",
    "connections",
    "cpus",
    "iodepth",
    "jobs",
    "pipeline",
    "size",
    "threads",
    "workers",
];
/// These words of a column's name settle which direction is better.
const DIRECTIONS: [(&[&str], Better); 2] = [
    (
        &["bandwidth", "iops", "qps", "rps", "throughput", "tps"],
        Better::Higher,
    ),
    (&["elapsed", "latency"], Better::Lower),
];
/// With one of these words, the column is about a quantity's spread or limit, and not its size.
const QUALIFIERS: [&str; 9] = [
    "cv", "dev", "error", "limit", "sd", "std", "stddev", "stdev", "target",
];
/// These cells stand for a value that was not measured.
const BLANKS: [&str; 6] = ["", "-", "n/a", "na", "nan", "null"];
/// Each metric repeats its row's and its column's name, so a small file could fill the memory.
const MAX_NAMES_MIB: usize = 16;

/// The indexes of a table's columns, by their role.
#[derive(Default)]
struct Columns {
    labels: Vec<usize>,
    metrics: Vec<usize>,
    unused: Vec<usize>,
    unit: Option<usize>,
    better: Option<usize>,
}

/// Finds the header: the widest row of text right above a row with a number. Returns that width
/// and the header's place.
pub fn find_header(sheet: &Sheet) -> Option<(usize, usize)> {
    let has_values = |record: &StringRecord| {
        let is_value = |cell: &str| is_number(cell) || (!cell.is_empty() && is_blank(cell));
        record.iter().any(is_value)
    };
    let pairs = sheet.records.windows(2).enumerate();
    let candidates = pairs.filter(|(_, pair)| !has_values(&pair[0]) && has_values(&pair[1]));
    candidates
        .map(|(place, pair)| (width(&pair[0]).min(pair[1].len()), place))
        .rev()
        .max_by_key(|&(width, _)| width)
}

pub fn read(sheet: &Sheet, header_place: usize) -> anyhow::Result<CsvTable> {
    let header = &sheet.records[header_place];
    // Tables that were joined repeat their header.
    let records: Vec<_> = sheet.records[header_place..]
        .iter()
        .filter(|&record| record != header)
        .collect();
    for record in &records {
        sheet.check(record, width(header))?;
        ensure!(
            record.len() >= width(header),
            "line {}: it has {} cells, and the header has {}: is the file cut short?",
            sheet.line_of(record),
            record.len(),
            width(header)
        );
    }
    let columns = Columns::classify(header, &records)?;
    let (mut rows, mut names_length) = (Vec::new(), 0);
    for record in records {
        let line = sheet.line_of(record);
        let cell = |place: Option<usize>| record.get(place?).filter(|cell| !cell.is_empty());
        let better = cell(columns.better).map(parse_better).transpose();
        let better = better.with_context(|| format!("line {line}"))?;
        let label = columns.label(header, record);
        for &place in &columns.metrics {
            if is_blank(&record[place]) {
                continue;
            }
            let (column, direction) = split_direction(&header[place]);
            let name = format!("{label} {column}").trim_start().to_owned();
            names_length += name.len();
            ensure!(
                names_length <= MAX_NAMES_MIB << 20,
                "the names of its values are over the limit of {MAX_NAMES_MIB} MiB: split the table"
            );
            rows.push(TableValue {
                line,
                name,
                column: Some(column),
                value: &record[place],
                unit: cell(columns.unit),
                better: direction.or(better).or_else(|| usual_direction(column)),
            });
        }
    }
    let names = columns.unused.iter().map(|&place| header[place].to_owned());
    Ok(CsvTable {
        series: gather(&rows, sheet.separator)?,
        unused_columns: names.collect(),
    })
}

impl Columns {
    fn classify(header: &StringRecord, records: &[&StringRecord]) -> anyhow::Result<Self> {
        let mut columns = Self::default();
        let mut names = HashSet::new();
        let mut has_text_label = false;
        for (place, name) in header.iter().enumerate().take(width(header)) {
            let cells = records.iter().map(|record| &record[place]);
            let (numbers, texts): (Vec<_>, Vec<_>) = cells
                .filter(|cell| !is_blank(cell))
                .partition(|cell| is_number(cell));
            // One stray word among numbers is an error, except in the first column, which often
            // has names such as 512 and 4k.
            let has_words = texts.len() > if place == 0 { 0 } else { numbers.len() };
            // A gate would pass without a result that has a direction, so that is never left out.
            let is_text = has_words && split_direction(name).1.or(usual_direction(name)).is_none();
            ensure!(
                name.is_empty() || names.insert(folded(name)),
                "two columns are named {name:?}"
            );
            let is_empty = numbers.is_empty() && texts.is_empty();
            if is_empty
                || is_among(name, &TIME_COLUMNS)
                || (!is_text && is_among(name, &COUNTER_COLUMNS))
            {
                continue;
            }
            if is_named(name, "unit") {
                columns.unit = Some(place);
            } else if is_named(name, "better") {
                columns.better = Some(place);
            } else if is_among(name, &SETTING_COLUMNS) {
                columns.labels.push(place);
            } else if is_text && has_text_label && !columns.metrics.is_empty() {
                columns.unused.push(place);
            } else if is_text {
                has_text_label = true;
                columns.labels.push(place);
            } else if !name.is_empty() {
                columns.metrics.push(place);
            } else {
                // A data frame is saved with its row numbers in a first column that has no name.
                ensure!(place == 0, "column {} has numbers but no name", place + 1);
            }
        }
        ensure!(!columns.metrics.is_empty(), "it has no column of results");
        Ok(columns)
    }

    /// A setting is named, as in `SET threads=8`, since its number would say little alone.
    fn label(&self, header: &StringRecord, record: &StringRecord) -> String {
        let places = self.labels.iter().filter(|&&it| !record[it].is_empty());
        let words = places.map(|&place| match (&header[place], &record[place]) {
            (name, cell) if is_among(name, &SETTING_COLUMNS) => format!("{name}={cell}"),
            (_, cell) => cell.to_owned(),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// Splits a header such as `score (higher is better)` into a name and a direction.
fn split_direction(header: &str) -> (&str, Option<Better>) {
    let stated = header.strip_suffix(')').and_then(|it| it.rsplit_once('('));
    match stated.map(|(name, words)| (name, parse_better(words))) {
        Some((name, Ok(better))) => (name.trim_end(), Some(better)),
        _ => (header, None),
    }
}

fn usual_direction(column: &str) -> Option<Better> {
    let has_any = |known: &[&str]| {
        let mut words = column.split(|character: char| !character.is_alphanumeric());
        words.any(|word| is_among(word, known))
    };
    match DIRECTIONS.map(|(words, better)| has_any(words).then_some(better)) {
        [Some(better), None] | [None, Some(better)] if !has_any(&QUALIFIERS) => Some(better),
        _ => None,
    }
}

fn is_blank(cell: &str) -> bool {
    is_among(cell, &BLANKS)
}

fn is_among(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| is_named(cell, word))
}
