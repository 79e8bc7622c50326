//! Writes the checked-in results into the tables of the manual's page on accuracy.
//!
//! A table follows a line such as `<!-- bench.yml: footprint; serving -->`, which names a file of
//! results and the checks in it that the table shows. With `, by redis postgres` at its end, targets
//! that differ only in those words share a row.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::BASELINES;
use super::baseline::read_baseline;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/accuracy.md");

pub fn update_manual() -> Result<()> {
    Ok(fs::write(PAGE, with_tables(&fs::read_to_string(PAGE)?)?)?)
}

/// Returns `page` with each of its generated tables made anew.
fn with_tables(page: &str) -> Result<String> {
    let mut blocks = page.trim_end().split("\n\n").peekable();
    let mut written = Vec::new();
    while let Some(block) = blocks.next() {
        written.push(block.to_owned());
        let marker = block.strip_prefix("<!-- ");
        if let Some((file, checks)) =
            marker.and_then(|it| it.strip_suffix(" -->")?.split_once(": "))
        {
            blocks.next_if(|it| it.starts_with('|'));
            written.push(table(file, checks)?);
        }
    }
    Ok(written.join("\n\n") + "\n")
}

fn table(file: &str, checks: &str) -> Result<String> {
    let (checks, columns) = checks.split_once(", by ").unwrap_or((checks, "Result"));
    let columns: Vec<_> = columns.split(' ').collect();
    let results = read_baseline(&Path::new(BASELINES).join(file))?;
    let mut rows = Vec::<(String, Vec<String>)>::new();
    for check in checks.split("; ") {
        let targets = results.get(check);
        for (target, entry) in targets.with_context(|| format!("{file} lacks `{check}`"))? {
            let (column, label) = place(target, &columns);
            let row = rows.iter().position(|it| it.0 == label).unwrap_or_else(|| {
                rows.push((label, vec![String::new(); columns.len()]));
                rows.len() - 1
            });
            let miss = if entry.met { "" } else { ", **missed**" };
            let cell = &mut rows[row].1[column];
            ensure!(cell.is_empty(), "two results for `{target}` in {file}");
            *cell = format!("{}{miss}", entry.figure);
        }
    }
    let rule = "---|".repeat(columns.len());
    let mut table = format!("| Target | {} |\n|---|{rule}", columns.join(" | "));
    for (label, cells) in rows {
        write!(table, "\n| {label} | {} |", cells.join(" | "))?;
    }
    Ok(table)
}

/// Returns the column that a target names, or else the first, and the target without that name.
fn place(target: &str, columns: &[&str]) -> (usize, String) {
    let named = columns.iter().enumerate().find_map(|(column, name)| {
        let split = |joint| target.split_once(&format!("{joint}{name}"));
        let (before, after) = split(", ").or_else(|| split(" of "))?;
        Some((column, format!("{before}{after}")))
    });
    named.unwrap_or_else(|| (0, target.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_shows_the_checked_in_results() {
        let page = fs::read_to_string(PAGE).unwrap();
        assert!(page.contains("<!-- "));
        assert!(
            with_tables(&page).unwrap() == page,
            "the page is stale: run `make accept`"
        );
    }

    #[test]
    fn targets_that_differ_in_a_columns_name_share_a_row() {
        let columns = ["redis", "postgres"];
        let expected = (1, "Syscalls: within 15%".to_owned());
        assert_eq!(place("Syscalls, postgres: within 15%", &columns), expected);
        assert_eq!(
            place("Syscalls of postgres: within 15%", &columns),
            expected
        );
    }

    #[test]
    fn a_stale_table_is_replaced_and_a_check_with_no_result_is_refused() {
        let page = with_tables("<!-- accuracy.yml: tax -->\n\n| stale |\n\nThe end.\n").unwrap();
        assert!(page.contains("| Pure compute") && page.ends_with("|\n\nThe end.\n"));
        assert!(!page.contains("stale"));
        assert!(with_tables("<!-- accuracy.yml: none -->").is_err());
    }
}
