//! Reads line-based reports: `lscpu`, flat or indented and wrapped, and `grep`, with or without
//! paths.

use super::doubts::is_suspect;
use super::entry::{ReportEntry, is_heading};

const DIRECTORY: &str = "vulnerabilities/";
/// `lscpu`'s values start further right than this. An indented line under a short title does not.
const MIN_VALUE_COLUMN: usize = 16;

pub(super) fn entries(lines: &[String]) -> Vec<ReportEntry> {
    let mut entries = Vec::new();
    let mut heading_indent = None;
    for line in unwrapped(lines) {
        let after_path = line
            .to_ascii_lowercase()
            .find(DIRECTORY)
            .map(|at| at + DIRECTORY.len());
        let Some((key, value)) = line[after_path.unwrap_or(0)..].split_once(':') else {
            entries.push(ReportEntry::unread(&line));
            continue;
        };
        let before_name = &line[..after_path.unwrap_or(0)];
        if is_suspect(before_name) {
            entries.push(ReportEntry::unread(&line));
        }
        heading_indent = heading_indent.filter(|&heading| indent(&line) > heading);
        let entry = ReportEntry {
            key: key.trim().to_owned(),
            value: value.to_owned(),
            listed: after_path.is_some() || heading_indent.is_some(),
        };
        if is_heading(&entry.key) {
            heading_indent = Some(indent(&line));
            entries.push(ReportEntry::unread(&line));
        } else {
            entries.push(entry);
        }
    }
    entries
}

/// Joins wrapped lines. On a terminal, `lscpu` cuts long values anywhere, even inside a word, and
/// continues under the start of the value.
fn unwrapped(lines: &[String]) -> Vec<String> {
    let mut rows: Vec<(Option<usize>, Vec<&str>)> = Vec::new();
    for line in lines
        .iter()
        .map(|line| line.trim_end())
        .filter(|line| !line.is_empty())
    {
        match rows.last_mut() {
            Some((Some(column), pieces)) if (*column..=*column + 1).contains(&indent(line)) => {
                pieces.push(line);
            }
            _ => rows.push((value_column(line), vec![line])),
        }
    }
    let cut_pieces = rows
        .iter()
        .flat_map(|(_, pieces)| &pieces[..pieces.len() - 1]);
    let width = cut_pieces
        .map(|piece| piece.chars().count())
        .max()
        .unwrap_or(0);
    let join = |(column, pieces): &(Option<usize>, Vec<&str>)| {
        let mut line = pieces[0].to_owned();
        for pair in pieces.windows(2) {
            // A cut at a space leaves a short line before it, or more indentation after it.
            if pair[0].chars().count() < width || Some(indent(pair[1])) > *column {
                line.push(' ');
            }
            line.push_str(pair[1].trim_start());
        }
        line
    };
    rows.iter().map(join).collect()
}

fn value_column(line: &str) -> Option<usize> {
    let (key, value) = line.split_once(':')?;
    let column = key.chars().count() + 1 + indent(value);
    (indent(value) > 0 && column >= MIN_VALUE_COLUMN).then_some(column)
}

pub(super) fn indent(line: &str) -> usize {
    line.chars()
        .take_while(|character| character.is_whitespace())
        .count()
}
