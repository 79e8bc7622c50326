//! Writes the checked-in results into the tables of the manual's page on accuracy.
//!
//! A table follows a line such as `<!-- bench.yml: footprint; serving -->`, which names a file of
//! results and the checks in it that the table shows.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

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
    let results = read_baseline(&Path::new(BASELINES).join(file))?;
    let mut table = "| Target | Result |\n|---|---|".to_owned();
    for check in checks.split("; ") {
        let targets = results.get(check);
        for (target, entry) in targets.with_context(|| format!("{file} lacks `{check}`"))? {
            let miss = if entry.met { "" } else { ", **missed**" };
            write!(table, "\n| {target} | {}{miss} |", entry.figure)?;
        }
    }
    Ok(table)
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
    fn a_stale_table_is_replaced_and_a_check_with_no_result_is_refused() {
        let page = with_tables("<!-- accuracy.yml: tax -->\n\n| stale |\n\nThe end.\n").unwrap();
        assert!(page.contains("| Pure compute") && page.ends_with("|\n\nThe end.\n"));
        assert!(!page.contains("stale"));
        assert!(with_tables("<!-- accuracy.yml: none -->").is_err());
    }
}
