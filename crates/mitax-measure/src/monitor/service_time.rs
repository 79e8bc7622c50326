//! Each service's CPU time in this block, from the scheduler's own accounts. Samples only estimate
//! it, and badly for work that timers wake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mitax_host::Roots;
use mitax_host::cgroups::{self, Account};
use mitax_model::stats::Seconds;

type Directories = BTreeMap<String, PathBuf>;

pub struct ServiceTime {
    /// mitax's own time is in the account of its cgroup, and is no part of the work.
    own_directory: Option<PathBuf>,
    /// Each service's account as the block began, if that was read. One made since began empty.
    at_start: BTreeMap<String, Option<Account>>,
}

impl ServiceTime {
    pub fn new(roots: &Roots) -> Self {
        Self {
            own_directory: cgroups::directory_of(roots, Path::new("/proc/self")),
            at_start: BTreeMap::new(),
        }
    }

    pub fn begin_block(&mut self, services: &Directories, is_wanted: impl Fn(&String) -> bool) {
        let read = |(name, directory): (&String, &PathBuf)| {
            let account = is_wanted(name).then(|| Account::read(directory)).flatten();
            (name.clone(), account)
        };
        self.at_start = services.iter().map(read).collect();
    }

    /// Of those that have run, and whose account covers the whole block.
    pub fn in_block(
        &mut self,
        services: &Directories,
        is_wanted: impl Fn(&String) -> bool,
    ) -> BTreeMap<String, Seconds> {
        let used = |(name, directory): (&String, &PathBuf)| {
            let holds_mitax =
                (self.own_directory.as_ref()).is_some_and(|own| own.starts_with(directory));
            let now = (is_wanted(name) && !holds_mitax).then(|| Account::read(directory))??;
            if !self.at_start.contains_key(name) && !self.could_be_older(name) {
                // Kept so that a restart, which empties the account, shows in its id.
                let empty = Account {
                    cpu_seconds: Seconds::ZERO,
                    ..now
                };
                self.at_start.insert(name.clone(), Some(empty));
            }
            let before = (*self.at_start.get(name)?).filter(|before| before.id == now.id)?;
            let used = now.cpu_seconds - before.cpu_seconds;
            (used > Seconds::ZERO).then(|| (name.clone(), used))
        };
        services.iter().filter_map(used).collect()
    }

    /// A slice whose last service has gone is a whole subtree now, and has that service's past in it.
    fn could_be_older(&self, name: &str) -> bool {
        let below = format!("{name}/");
        let next = self.at_start.range(below.clone()..).next();
        next.is_some_and(|(other, _)| other.starts_with(&below))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use mitax_host::cgroups::Names;

    use super::*;

    #[test]
    fn only_time_that_is_one_services_and_of_this_block_counts() {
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
        time.begin_block(names.whole_subtrees(), |name| !name.ends_with("unread"));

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
        let found = time.in_block(names.whole_subtrees(), |_| true);
        let expected = [("/a.slice/new", 2.0), ("/a.slice/web", 3.0)];
        assert_eq!(
            found,
            expected
                .map(|(name, used)| (name.to_owned(), Seconds(used)))
                .into()
        );

        // The old one is kept so that the new one cannot take its inode.
        fs::rename(mount.join("a.slice/new"), sysfs.path().join("old")).unwrap();
        set("a.slice/new", 1);
        let found = time.in_block(names.whole_subtrees(), |_| true);
        assert_eq!(found.keys().collect::<Vec<_>>(), ["/a.slice/web"]);
    }
}
