//! The boot loaders' commands, on made-up systems.

use std::fs;
use std::process::Command;

use mitax_host::{BootCommands, BootLoader};
use mitax_model::host::Host;
use tempfile::TempDir;

/// Each file is a path and its content.
type Files<'a> = &'a [(&'a str, &'a str)];

const BY_GRUB: Files = &[("proc/cmdline", "BOOT_IMAGE=/vmlinuz ro")];
const BY_SYSTEMD_BOOT: Files = &[(
    "sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f",
    "\x06\0\0\0s\0y\0s\0t\0e\0m\0d\0-\0b\0o\0o\0t\0 \x002\x005\x007\0",
)];
const DEBIAN: Files = &[
    ("usr/sbin/update-grub", ""),
    ("usr/sbin/grub-mkconfig", "/etc/default/grub.d/*.cfg"),
    ("etc/default/grub.d/init-select.cfg", ""),
];
const PROXMOX: Files = &[
    ("etc/kernel/proxmox-boot-uuids", ""),
    ("etc/kernel/cmdline", "root=ZFS=rpool retbleed=ibpb\n\n"),
];
const SUDO: Files = &[("usr/bin/sudo", "")];
const GRUBBY: Files = &[("usr/sbin/grubby", "")];
const PBL: Files = &[("sbin/pbl", "")];
const OSTREE: Files = &[("run/ostree-booted", "")];

fn system(parts: &[Files]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, content) in parts.concat() {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

fn commands(root: &TempDir, flags: &str) -> Option<BootCommands> {
    let host = Host {
        boot_flags: Some("quiet retbleed=ibpb".split(' ').map(String::from).collect()),
        ..Host::default()
    };
    let flags: Vec<_> = flags.split(' ').map(String::from).collect();
    BootLoader::detect(root.path())?.commands(&flags, &host)
}

/// Runs the command on the made-up system, and returns the options that its last step would set.
fn options_after(command: &str, root: &TempDir) -> String {
    let (edit, refresh) = command.rsplit_once(" && ").unwrap();
    let read = match refresh {
        "update-grub" => {
            "for file in etc/default/grub.d/*.cfg; do . ./$file; done; echo $GRUB_CMDLINE_LINUX_DEFAULT"
        }
        _ => "head -n 1 etc/kernel/cmdline",
    };
    let script = format!("{} >/dev/null && {read}", edit.replace(" /etc/", " etc/"));
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", &script])
        .current_dir(root)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Undoing the first of two changes must leave the second, which starts with the same option.
fn assert_applies_and_undoes(root: &TempDir, base: &str) {
    let first = commands(root, "mds=off").unwrap();
    assert_eq!(options_after(&first.apply, root), format!("{base} mds=off"));
    let second = commands(root, "mds=off,x retbleed=off").unwrap();
    options_after(&second.apply, root);
    let left = options_after(&first.undo, root);
    assert_eq!(left, format!("{base} mds=off,x retbleed=off"));
    assert_eq!(options_after(&second.undo, root), base);
}

#[test]
fn grub_gets_the_options_whichever_file_assigns_its_variable() {
    for name in ["50-cloud", "hoster", "zz-site", "zzzz"] {
        let path = format!("etc/default/grub.d/{name}.cfg");
        let assigning = [(path.as_str(), "GRUB_CMDLINE_LINUX_DEFAULT=quiet")];
        assert_applies_and_undoes(&system(&[BY_GRUB, DEBIAN, &assigning]), "quiet");
    }
}

#[test]
fn proxmox_gets_the_options_in_the_file_of_the_loader_that_booted_it() {
    let root = system(&[BY_SYSTEMD_BOOT, DEBIAN, PROXMOX]);
    assert_applies_and_undoes(&root, "root=ZFS=rpool retbleed=ibpb");
    let by_grub = commands(&system(&[BY_GRUB, DEBIAN, PROXMOX]), "mds=off").unwrap();
    let ending = "/etc/default/grub.d/zz-mitigations.cfg && proxmox-boot-tool refresh";
    assert!(by_grub.apply.ends_with(ending), "{by_grub:?}");
}

#[test]
fn an_undo_puts_back_the_option_that_a_tool_overwrote() {
    for (tool, apply, undo) in [
        (
            GRUBBY,
            "sudo grubby --update-kernel=ALL --args='retbleed=off mds=off'",
            "sudo grubby --update-kernel=ALL --remove-args='retbleed=off mds=off' --args='retbleed=ibpb'",
        ),
        (
            PBL,
            "sudo pbl --add-option retbleed=off --add-option mds=off --config",
            "sudo pbl --del-option retbleed=off --del-option mds=off --add-option retbleed=ibpb --config",
        ),
        (
            &[OSTREE[0], ("usr/bin/rpm-ostree", "")],
            "sudo rpm-ostree kargs --append=retbleed=off --append=mds=off",
            "sudo rpm-ostree kargs --delete=retbleed=off --delete=mds=off",
        ),
    ] {
        let given = commands(&system(&[BY_GRUB, SUDO, tool]), "retbleed=off mds=off").unwrap();
        assert_eq!([given.apply, given.undo], [apply, undo]);
    }
}

#[test]
fn a_tool_that_has_no_say_over_the_next_boot_is_not_named() {
    for parts in [
        &[DEBIAN][..],
        &[GRUBBY],
        &[PBL],
        &[BY_GRUB],
        &[BY_GRUB, BY_SYSTEMD_BOOT, DEBIAN],
        &[BY_GRUB, DEBIAN, &[("usr/sbin/grub-mkconfig", "")]],
        &[BY_GRUB, PBL, &[("usr/sbin/transactional-update", "")]],
        &[BY_GRUB, GRUBBY, OSTREE],
    ] {
        assert_eq!(commands(&system(parts), "mds=off"), None, "{parts:?}");
    }
}

#[test]
fn an_option_that_a_shell_or_sed_would_act_on_gets_no_command() {
    let root = system(&[BY_GRUB, DEBIAN]);
    for flag in ["mitigations=auto,$(id)", "a='", "a=/d"] {
        assert_eq!(commands(&root, flag), None, "{flag}");
    }
}
