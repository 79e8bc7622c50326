//! Names code that was compiled at run time, from the map that its runtime writes for `perf`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use mitax_host::{parse_lossily, printable};
use procfs::process::Status;

const MAX_BYTES: u64 = 256 << 20;
const MAX_NAME_BYTES: usize = 512;

/// A process's perf map, which can be read after the process has ended, when Java writes it.
pub struct PerfMap {
    /// The process's own `/tmp`, which may be that of a container.
    directory: File,
    name: String,
    user: u32,
}

impl PerfMap {
    pub fn for_thread(thread: i32) -> Option<Self> {
        let status: Status = parse_lossily(format!("/proc/{thread}/status")).ok()?;
        let own_pid = status.nstgid.and_then(|all| all.last().copied());
        Some(Self {
            directory: open(&format!("/proc/{thread}/root/tmp"), libc::O_DIRECTORY)?,
            name: format!("perf-{}.map", own_pid.unwrap_or(status.tgid)),
            user: status.euid,
        })
    }

    /// Gives a name to each address that the map has. A later line replaces an earlier one, since
    /// runtimes use their memory again.
    pub fn name(&self, addresses: &mut BTreeMap<u64, Option<String>>) {
        let path = format!("/proc/self/fd/{}/{}", self.directory.as_raw_fd(), self.name);
        // Anyone can write to `/tmp`, so only a plain file of the process's own user is believed.
        let is_its_own = |file: &File| {
            file.metadata()
                .is_ok_and(|it| it.is_file() && it.uid() == self.user)
        };
        let Some(file) = open(&path, libc::O_NONBLOCK).filter(is_its_own) else {
            return;
        };
        for line in BufReader::new(file.take(MAX_BYTES))
            .split(b'\n')
            .map_while(Result::ok)
        {
            let mut fields = line.splitn(3, |&byte| byte == b' ');
            let mut number = || {
                let digits = str::from_utf8(fields.next()?).ok()?;
                u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok()
            };
            if let (Some(start), Some(size), Some(name)) = (number(), number(), fields.next()) {
                for (_, found) in addresses.range_mut(start..start.saturating_add(size)) {
                    *found = Some(printable(&name[..name.len().min(MAX_NAME_BYTES)]));
                }
            }
        }
    }
}

fn open(path: &str, flags: i32) -> Option<File> {
    let flags = flags | libc::O_NOFOLLOW;
    File::options()
        .read(true)
        .custom_flags(flags)
        .open(path)
        .ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_newest_line_names_an_address_and_only_the_users_own_plain_file_is_read() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("map");
        let lines =
            "1000 100 old\nbroken\n0x1000 0x80 int A.b(int, long)\x1b\nffffffffffffffff 9 z\n";
        fs::write(&path, lines).unwrap();
        std::os::unix::fs::symlink(&path, directory.path().join("link")).unwrap();
        let owner = fs::metadata(&path).unwrap().uid();
        let names = |name: &str, user| {
            let (directory, name) = (File::open(&directory).unwrap(), name.to_owned());
            let mut addresses = [0x1010, 0x1090, 0x1100].map(|it| (it, None)).into();
            PerfMap {
                directory,
                name,
                user,
            }
            .name(&mut addresses);
            addresses.into_values().flatten().collect::<Vec<_>>()
        };
        assert_eq!(names("map", owner), [r"int A.b(int, long)\u{1b}", "old"]);
        assert!(names("link", owner).is_empty() && names("map", owner + 1).is_empty());
    }
}
