//! A private apt for one suite and architecture. It leaves the machine's own state alone.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use nix::fcntl::Flock;

use crate::host::{Arch, INSTALL_HINT, cache, stdout_of};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const DEFAULT_MIRROR: &str = "http://deb.debian.org/debian";

pub(super) struct Apt {
    state: PathBuf,
    _lock: Flock<File>,
}

impl Apt {
    /// Fetches the suite's signed package list.
    pub(super) fn open(suite: &str, arch: Arch) -> Result<Self> {
        ensure!(
            Path::new(KEYRING).exists(),
            "{KEYRING} is missing; {INSTALL_HINT}"
        );
        let name = format!("apt-{suite}-{}", arch.debian_name());
        let apt = Self {
            _lock: cache::lock(&name)?,
            state: cache::directory(&name)?,
        };
        fs::create_dir_all(apt.state.join("lists/partial"))?;
        fs::write(apt.state.join("apt.conf"), configuration(&apt.state, arch))?;
        fs::write(
            apt.state.join("sources.list"),
            format!("deb [signed-by={KEYRING}] {} {suite} main\n", mirror()?),
        )?;
        stdout_of(apt.command("apt-get").arg("update"))?;
        Ok(apt)
    }

    /// The names of the packages that `package` depends on directly.
    pub(super) fn dependencies(&self, package: &str) -> Result<Vec<String>> {
        let listing = stdout_of(self.command("apt-cache").args(["depends", package]))?;
        Ok(listing
            .lines()
            .filter_map(|line| line.trim().strip_prefix("Depends: "))
            .map(String::from)
            .collect())
    }

    pub(super) fn unpack(&self, package: &str, root: &Path) -> Result<()> {
        let archives = tempfile::tempdir_in(&self.state)?;
        stdout_of(
            self.command("apt-get")
                .args(["download", package])
                .current_dir(&archives),
        )?;
        extract_all(archives.path(), root)
    }

    pub(super) fn unpack_with_dependencies(&self, packages: &[&str], root: &Path) -> Result<()> {
        let archives = tempfile::tempdir_in(&self.state)?;
        stdout_of(
            self.command("apt-get")
                .arg(format!(
                    "-oDir::Cache::archives={}",
                    archives.path().display()
                ))
                .args(["install", "--yes", "--download-only"])
                .arg("--no-install-recommends")
                .args(packages),
        )?;
        extract_all(archives.path(), root)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("-c").arg(self.state.join("apt.conf"));
        command
    }
}

/// Read after the machine's configuration, so its proxies apply but its hooks do not.
fn configuration(state: &Path, arch: Arch) -> String {
    let (state, arch) = (state.display(), arch.debian_name());
    format!(
        r#"#clear APT::Architectures;
#clear APT::Update;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::DEP-11;
APT::Architecture "{arch}";
APT::Architectures {{ "{arch}"; }};
APT::Update::Error-Mode "any";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Cache "{state}";
Dir::State "{state}";
Dir::State::status "/dev/null";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "/dev/null";
Debug::NoLocking "true";
"#
    )
}

/// The mirror that this machine uses, if it runs Debian.
fn mirror() -> Result<String> {
    let mirrors = stdout_of(Command::new("apt-get").args([
        "indextargets",
        "--format=$(REPO_URI)",
        "Label: Debian",
    ]))?;
    Ok(mirrors.lines().next().unwrap_or(DEFAULT_MIRROR).to_owned())
}

fn extract_all(archives: &Path, root: &Path) -> Result<()> {
    for entry in fs::read_dir(archives)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "deb") {
            stdout_of(Command::new("dpkg-deb").arg("-x").arg(path).arg(root))?;
        }
    }
    Ok(())
}
