//! Keeps the history of boots in a state directory. `file` reads it, and `store` writes it.

pub mod file;
mod key;
mod store;

use anyhow::bail;
use mitax_model::analysis::history::Entry;

pub use self::store::Store;

pub const DEFAULT_DIRECTORY: &str = "/var/lib/mitax";

/// Finds an entry by `current`, `previous`, a kernel release or the first digits of a fingerprint.
pub fn find<'a>(entries: &'a [Entry], name: &str) -> anyhow::Result<&'a Entry> {
    let latest_first = entries.iter().rev();
    let name = name.to_lowercase();
    let is_named =
        |entry: &&Entry| entry.host.kernel.to_lowercase() == name || entry.id.starts_with(&name);
    let found: Vec<_> = match name.as_str() {
        "current" => latest_first.take(1).collect(),
        "previous" => latest_first.skip(1).take(1).collect(),
        // One id can be the start of another.
        _ if entries.iter().any(|it| it.id == name) => {
            latest_first.filter(|it| it.id == name).collect()
        }
        _ => latest_first.filter(is_named).collect(),
    };
    match found[..] {
        [entry] => Ok(entry),
        [] => bail!("the history has no {name:?}: `mitax history` lists what it has"),
        _ => bail!("{name:?} fits several entries: give a fingerprint from `mitax history`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::example;

    #[test]
    fn an_entry_is_found_by_any_name_that_fits_only_one() {
        let mut entries = example::history();
        for (name, index) in [
            ("current", 1),
            ("previous", 0),
            ("6.1.9-amd64", 0),
            ("FEDC", 0),
        ] {
            assert_eq!(find(&entries, name).unwrap(), &entries[index]);
        }
        entries[1].host.kernel = "6.1.9-amd64".into();
        for (name, reason) in [("6.1.9-amd64", "several"), ("6.1", "has no")] {
            assert!(
                find(&entries, name)
                    .unwrap_err()
                    .to_string()
                    .contains(reason)
            );
        }
    }
}
