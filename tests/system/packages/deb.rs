//! What the package holds, unpacked in a directory.

use std::fs;
use std::process::Command;

use anyhow::Result;
use mitax_harness::{Arch, mitax_binary, stdout_of};

use crate::checkout;

#[test]
fn the_package_has_what_its_unit_runs_and_a_man_page_and_completion_for_each_command() -> Result<()>
{
    let (directory, binary) = (tempfile::tempdir()?, mitax_binary(Arch::HOST)?);
    let mut build = Command::new(checkout().join("scripts/build-deb"));
    stdout_of(
        build
            .arg("amd64")
            .args([&binary, &binary])
            .arg(directory.path()),
    )?;
    let mut unpack = Command::new("dpkg-deb");
    stdout_of(
        unpack
            .args(["-R", "mitax_amd64.deb", "root"])
            .current_dir(&directory),
    )?;
    let path = |name: &str| directory.path().join(format!("root/{name}"));
    let read = |name| fs::read_to_string(path(name));

    let listed = read("DEBIAN/conffiles")?;
    assert!(listed.contains("/etc/mitax/mitax.toml\n"), "{listed}");
    for name in listed
        .lines()
        .chain(["usr/share/mitax/dashboards/host.json"])
    {
        assert!(path(name).is_file(), "{name}");
    }

    let help = |command: &[&str]| {
        stdout_of(
            Command::new(path("usr/bin/mitax"))
                .args(command)
                .arg("--help"),
        )
    };
    // The parser refuses a wrong flag before it gets to --help.
    let unit = read("usr/lib/systemd/system/mitax.service")?;
    let start = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart=/usr/bin/mitax "));
    let arguments: Vec<_> = start.unwrap_or("missing").split(' ').collect();
    assert!(help(&arguments)?.contains("Usage: mitax run"));

    let overview = help(&[])?;
    let rows = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    let commands: Vec<_> = rows
        .map_while(|row| row.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(commands.contains(&"doctor"), "{overview}");
    for command in commands {
        assert!(
            path(&format!("usr/share/man/man1/mitax-{command}.1.gz")).is_file(),
            "{command}"
        );
    }
    let complete = ". \"$0\"; COMP_WORDS=(mitax run --web.c); COMP_CWORD=2; _mitax mitax --web.c run; echo $COMPREPLY";
    let script = path("usr/share/bash-completion/completions/mitax");
    assert_eq!(
        stdout_of(Command::new("bash").args(["-c", complete]).arg(script))?,
        "--web.config.file\n"
    );
    Ok(())
}
