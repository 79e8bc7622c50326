//! Reads each service's CPU time in an interval from its cgroup's `cpu.stat`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mitax_host::Roots;
use mitax_host::cgroups::{self, Account};
use mitax_model::stats::Seconds;

pub struct ServiceTime {
    /// mitax's own cgroup is left out, since its CPU time includes mitax's.
    own_directory: Option<PathBuf>,
    last: BTreeMap<String, Account>,
}

impl ServiceTime {
    pub fn new(roots: &Roots) -> Self {
        Self {
            own_directory: cgroups::directory_of(roots, Path::new("/proc/self")),
            last: BTreeMap::new(),
        }
    }

    /// Returns each cgroup's CPU time since the last call. One that was not read then, or that has
    /// been created anew, is left out.
    pub fn growth<'a>(
        &mut self,
        services: impl Iterator<Item = (&'a String, &'a PathBuf)>,
    ) -> BTreeMap<String, Seconds> {
        let holds_mitax = |directory: &Path| {
            self.own_directory
                .iter()
                .any(|own| own.starts_with(directory))
        };
        let now = services
            .filter(|(_, directory)| !holds_mitax(directory))
            .filter_map(|(name, directory)| Some((name.clone(), Account::read(directory)?)));
        let now = now.collect();
        let before = std::mem::replace(&mut self.last, now);
        let grown = |(name, before): (String, Account)| {
            let now = self.last.get(&name).filter(|now| now.id == before.id)?;
            Some((name, now.cpu_seconds - before.cpu_seconds)).filter(|it| it.1 > Seconds::ZERO)
        };
        before.into_iter().filter_map(grown).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use mitax_host::cgroups::Names;

    use super::*;

    #[test]
    fn only_time_that_is_one_services_and_of_this_interval_counts() {
        let sysfs = tempfile::tempdir().unwrap();
        let mount = sysfs.path().join("fs/cgroup");
        let set = |name: &str, seconds: u64| {
            fs::create_dir_all(mount.join(name)).unwrap();
            let stat = format!("usage_usec {}\nuser_usec 0\n", seconds * 1_000_000);
            fs::write(mount.join(name).join("cpu.stat"), stat).unwrap();
        };
        for name in [
            "a.slice",
            "a.slice/web",
            "a.slice/idle",
            "a.slice/unread",
            "b.slice",
            "b.slice/job",
        ] {
            set(name, 10);
        }
        fs::write(mount.join("cgroup.controllers"), "").unwrap();
        let roots = Roots {
            sysfs: sysfs.path().into(),
            ..Roots::default()
        };
        let (mut names, mut time) = (Names::new(&roots, 2), ServiceTime::new(&roots));
        names.live();
        time.growth(
            names
                .whole_subtrees()
                .iter()
                .filter(|it| !it.0.ends_with("unread")),
        );

        fs::remove_dir_all(mount.join("b.slice/job")).unwrap();
        for (name, seconds) in [
            ("a.slice", 19),
            ("a.slice/web", 13),
            ("a.slice/unread", 14),
            ("a.slice/new", 2),
        ] {
            set(name, seconds);
        }
        names.live();
        let found = time.growth(names.whole_subtrees().iter());
        let expected = [("/a.slice/web", 3.0)];
        assert_eq!(
            found,
            expected
                .map(|(name, used)| (name.to_owned(), Seconds(used)))
                .into()
        );

        // The old one is kept so that the new one cannot take its inode.
        fs::rename(mount.join("a.slice/new"), sysfs.path().join("old")).unwrap();
        set("a.slice/new", 5);
        set("a.slice/web", 14);
        let found = time.growth(names.whole_subtrees().iter());
        assert_eq!(found.keys().collect::<Vec<_>>(), ["/a.slice/web"]);
    }
}
