//! Finds a host's reference: one file, or the best of a directory's and of the host's own past.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mitax_host::{Roots, read_host};
use mitax_model::host::Host;
use mitax_model::pricing::Profile;
use tracing::warn;

use super::history::file::is_reference;
use super::{name_of, read_profile};

const MAX_FILES: usize = 1000;

/// Finds the running host's reference in the file or directory that the user named, if any.
pub fn for_this_host(named: Option<&Path>) -> anyhow::Result<Option<Profile>> {
    match named {
        Some(_) => find(named, None, &read_host(&Roots::default())?),
        None => Ok(None),
    }
}

/// A named file is taken as it is, so that whoever uses it can say why it does not fit.
pub fn find(
    named: Option<&Path>,
    state_dir: Option<&Path>,
    host: &Host,
) -> anyhow::Result<Option<Profile>> {
    // The history reports a state directory that cannot be read.
    let mut paths = state_dir
        .and_then(|own| files_in(own).ok())
        .unwrap_or_default();
    paths.retain(|path| is_reference(path));
    match named {
        Some(file) if !file.is_dir() => return read_profile(file).map(Some),
        Some(directory) => paths.extend(
            files_in(directory)
                .with_context(|| format!("cannot use the references in {}", name_of(directory)))?,
        ),
        None => {}
    }
    // One bad file in a fleet's directory must not stop every host.
    let readable = paths.iter().filter_map(|path| {
        read_profile(path)
            .inspect_err(|cause| warn!(cause = format!("{cause:#}"), "passing over a file"))
            .ok()
    });
    let best = Profile::best_reference(readable, host);
    if let Some(directory) = named.filter(|_| best.is_none()) {
        warn!(
            ?directory,
            "no reference there fits this host, so it goes without"
        );
    }
    Ok(best)
}

/// Returns the files that end in `.json`, sorted by name.
fn files_in(directory: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"))
            && path.is_file()
        {
            paths.push(path);
        }
        ensure!(
            paths.len() <= MAX_FILES,
            "it has over {MAX_FILES} JSON files"
        );
    }
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use mitax_model::counting::{Measurements, Round};
    use mitax_model::mechanism::Operation;
    use mitax_model::stored::ProfileFile;

    use super::*;
    use crate::example;

    fn write(path: &Path, host: &Host, kernel: &str, cpu_id: &str) {
        let mut host = Host {
            kernel: kernel.into(),
            cpu_id: cpu_id.into(),
            booted_unmitigated: true,
            ..host.clone()
        };
        host.mitigations.mode = "none".into();
        let measurements = Measurements {
            basket: [(Operation::Yardstick, Round::default())].into(),
            ..Measurements::default()
        };
        let file = ProfileFile::from(Profile::new(host, measurements, None));
        fs::write(path, serde_json::to_vec(&file).unwrap()).unwrap();
    }

    #[test]
    fn each_host_takes_the_nearest_reference_that_fits_it_or_none() {
        let host = Host {
            kernel: "6.12.3".into(),
            ..example::profile().host
        };
        let [fleet, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let chosen = || {
            let found = find(Some(fleet.path()), Some(state.path()), &host).unwrap();
            found.map(|reference| reference.host.kernel)
        };
        fs::write(fleet.path().join("cut-short.json"), "{").unwrap();
        write(
            &fleet.path().join("other-cpu.json"),
            &host,
            "6.12.3",
            "other",
        );
        assert_eq!(chosen(), None);
        for (directory, name, kernel) in [
            (&fleet, "z.json", "6.1.9"),
            (&fleet, "a.JSON", "6.12.1"),
            (&state, "reference-0123.json", "6.12.3"),
        ] {
            write(&directory.path().join(name), &host, kernel, &host.cpu_id);
            assert_eq!(chosen().as_deref(), Some(kernel));
        }
    }

    #[test]
    fn a_named_file_that_cannot_be_read_is_an_error() {
        let error = find(Some(Path::new("missing.json")), None, &Host::default()).unwrap_err();
        assert!(error.to_string().contains("missing.json"), "{error}");
    }
}
