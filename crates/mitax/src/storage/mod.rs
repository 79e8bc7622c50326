//! Reads and writes files: mitax's own documents, the history, references, result files, and the
//! benchmark tables that `compare` takes from other tools.

mod csv_table;
mod document;
pub mod history;
pub mod hyperfine;
pub mod json;
mod kinds;
mod output;
pub mod references;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use mitax_host::printable;

pub use csv_table::parse_table;
pub use document::{Header, InputFile, Stored, read};
pub use kinds::read_profile;
pub use output::{Kind, Output};

/// Reads no further than the limit, so that a wrong file is refused at once.
pub fn read_text(path: &Path, max_kib: u64) -> anyhow::Result<String> {
    let limit = max_kib * 1024;
    let mut bytes = Vec::new();
    let length = File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(
        length as u64 <= limit,
        "it is over the limit of {max_kib} KiB: is this the right file?"
    );
    let text = str::from_utf8(&bytes).context("it has to be text, saved as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Returns a path in a form that is safe to show.
pub fn name_of(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}
