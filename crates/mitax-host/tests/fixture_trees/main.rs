//! The readers, on procfs and sysfs trees that the tests lay out.

mod cgroups;
mod counters;
mod host;
mod identities;
mod kvm;

use std::fs;
use std::path::PathBuf;

use mitax_host::Roots;
use tempfile::TempDir;

struct FixtureTree {
    directory: TempDir,
    roots: Roots,
}

impl FixtureTree {
    fn with(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        let roots = Roots {
            procfs: directory.path().join("proc"),
            sysfs: directory.path().join("sys"),
            rootfs: directory.path().into(),
        };
        let tree = Self { directory, roots };
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    fn path(&self, path: &str) -> PathBuf {
        self.directory.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
}
