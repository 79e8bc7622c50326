//! Walks the cgroup tree once, and names every cgroup.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::label;
use super::service::{DepthLimit, ServicePath};

#[derive(Default)]
pub(super) struct Tree {
    /// The service of every cgroup, by id.
    pub names: HashMap<u64, String>,
    /// The directory of each service that is one cgroup with all that is below it.
    pub whole_subtrees: BTreeMap<String, PathBuf>,
}

/// A cgroup that vanishes during the walk is left out.
pub(super) fn services(mount: &Path, limit: &DepthLimit) -> Tree {
    let mut tree = Tree::default();
    let Ok(root) = fs::metadata(mount) else {
        return tree;
    };
    let mut split = HashSet::new();
    let mut pending = vec![(mount.to_owned(), root, ServicePath::root(limit))];
    while let Some((path, metadata, service)) = pending.pop() {
        // Two links mean no subdirectory. Most cgroups are leaves, with dozens of files to skip.
        if metadata.nlink() != 2 {
            let children = subdirectories(&path);
            let names: Vec<_> = children.iter().map(|(name, _)| name.as_bytes()).collect();
            let labels = label::for_siblings(&names);
            for ((name, metadata), label) in children.into_iter().zip(labels) {
                let (path, child) = (path.join(name), service.child(&label));
                if child.name() != service.name() {
                    split.insert(service.name().to_owned());
                    let name = child.name().to_owned();
                    if tree
                        .whole_subtrees
                        .insert(name.clone(), path.clone())
                        .is_some()
                    {
                        split.insert(name);
                    }
                }
                pending.push((path, metadata, child));
            }
        }
        tree.names.insert(metadata.ino(), service.name().to_owned());
    }
    tree.whole_subtrees.retain(|name, _| !split.contains(name));
    tree
}

fn subdirectories(path: &Path) -> Vec<(OsString, Metadata)> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
        .collect()
}
