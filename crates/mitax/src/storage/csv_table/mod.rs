//! Reads a CSV table of benchmark results, as a script or a spreadsheet saved it.
//!
//! `sheet` splits the text into records, and `long` and `wide` each read one layout.

mod long;
mod number;
mod sheet;
#[cfg(test)]
mod tests;
mod wide;

use anyhow::{Context, ensure};

use self::sheet::{CsvTable, Sheet};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub fn parse_table(text: &str) -> anyhow::Result<CsvTable> {
    ensure!(!text.trim().is_empty(), "it is empty");
    // The reader counts line feeds only, and one too few after a carriage return.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut widest: Option<(usize, Sheet, usize)> = None;
    for separator in SEPARATORS {
        let sheet = Sheet::split(&text, separator);
        if let Some(header) = long::find_header(&sheet) {
            return Ok(CsvTable {
                series: long::read(&sheet, header)?,
                unused_columns: Vec::new(),
            });
        }
        if let Some((width, header)) = wide::find_header(&sheet)
            && widest.as_ref().is_none_or(|(most, ..)| width > *most)
        {
            widest = Some((width, sheet, header));
        }
    }
    let (_, sheet, header) = widest.context(
        "no row has the column names \"name\" and \"value\", or other names above a row of \
         numbers, separated by , ; | or a tab",
    )?;
    wide::read(&sheet, header)
}
