//! One pass over the cgroup tree.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::label;
use super::service::Service;

/// The service of every cgroup, by id. One that vanishes during the walk is left out.
pub(super) fn services(mount: &Path, depth: usize) -> HashMap<u64, String> {
    let mut found = HashMap::new();
    let Ok(root) = fs::metadata(mount) else {
        return found;
    };
    let mut pending = vec![(mount.to_owned(), root, Service::root(depth))];
    while let Some((path, metadata, service)) = pending.pop() {
        // Two links mean no subdirectory. Most cgroups are leaves, with dozens of files to skip.
        if metadata.nlink() != 2 {
            let children = subdirectories(&path);
            let names: Vec<_> = children.iter().map(|(name, _)| name.as_bytes()).collect();
            let labels = label::for_siblings(&names);
            for ((name, metadata), label) in children.into_iter().zip(labels) {
                pending.push((path.join(name), metadata, service.child(&label)));
            }
        }
        found.insert(metadata.ino(), service.into_name());
    }
    found
}

fn subdirectories(path: &Path) -> Vec<(OsString, Metadata)> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
        .collect()
}
