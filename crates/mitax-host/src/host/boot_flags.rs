//! Selects the boot options that someone chose, and that may change what work costs.
//!
//! Stored histories depend on it: an option that comes or goes here makes hosts look updated.

use mitax_model::boot_flags::BootFlags;

use crate::facts::CommandLine;

/// These options locate the system or identify the machine. A final dot marks a prefix.
const IDENTITIES: [&str; 38] = [
    "acpi_rsdp",
    "boot",
    "bootdev",
    "cloud_config_url",
    "cryptdevice",
    "dm",
    "dm_mod.create",
    "ds",
    "elfcorehdr",
    "flatcar.",
    "hostname",
    "ifname",
    "ignition.",
    "init",
    "initrd",
    "ip",
    "kern_guid",
    "luks.",
    "mount.",
    "nameserver",
    "netroot",
    "network_config",
    "nfsroot",
    "ostree",
    "rauc.slot",
    "rd.",
    "resume",
    "resume_offset",
    "root",
    "rootflags",
    "systemd.hostname",
    "systemd.machine_id",
    "systemd.random_seed",
    "systemd.set_credential",
    "systemd.set_credential_binary",
    "systemd.setenv",
    "talos.",
    "virtio_mmio.device",
];
/// A UUID or a hash has at least this many hexadecimal digits.
const IDENTIFIER_DIGITS: usize = 32;

/// Returns the options sorted by name. Repeats keep their order, which matters to the kernel.
pub(super) fn select(command_line: &CommandLine) -> BootFlags {
    let mut options = command_line.0.clone();
    // cloud-init's own settings stand between these two.
    if let Some(start) = options.iter().position(|(name, _)| name.starts_with("cc:")) {
        let length = options[start..]
            .iter()
            .position(|(name, _)| name == "end_cc");
        options.drain(start..length.map_or(options.len(), |length| start + length + 1));
    }
    options.retain(|(name, value)| !name.is_empty() && !is_host_specific(name, value));
    options.sort_by(|(left, _), (right, _)| left.cmp(right));
    let written = |(name, value): (String, String)| match value.as_str() {
        "" => name,
        _ => format!("{name}={value}"),
    };
    options.into_iter().map(written).collect()
}

fn is_host_specific(name: &str, value: &str) -> bool {
    let is_named =
        |&known: &&str| name == known || (known.ends_with('.') && name.starts_with(known));
    let digits = value.replace('-', "");
    let mut runs = digits.split(|character: char| !character.is_ascii_hexdigit());
    IDENTITIES.iter().any(is_named)
        // Upper case marks the boot loader's notes and init's environment.
        || name != name.to_lowercase()
        || value.contains("://")
        || (value.contains(':') && value.contains('@'))
        || runs.any(|run| run.len() >= IDENTIFIER_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> BootFlags {
        select(&CommandLine::parse(text))
    }

    fn flags(text: &str) -> String {
        Vec::from(parsed(text)).join(" ")
    }

    #[test]
    fn what_names_the_host_or_the_image_is_left_out() {
        for text in [
            "BOOT_IMAGE=/vmlinuz-6.12.3 root=UUID=1 ro quiet resume=/dev/sda2",
            "quiet  ro ostree=/ostree/boot.1/rhcos/0 rd.lvm.lv=web17/root ip=10.0.0.17::::",
            "init=/nix/store/abc-system/init ro quiet systemd.machine-id=1 -- single",
            "ro quiet pool.id=0a1b2c3d-0000-4111-8222-333344445555 usrhash=0123456789abcdef0123456789abcdef",
        ] {
            assert_eq!(parsed(text), parsed("quiet ro"), "{text}");
        }
    }

    #[test]
    fn a_credential_is_never_a_flag() {
        let text =
            "join_token=1 sshkey=\"ssh-rsa A\" iscsi.Password=2 config=https://a:b@c/ rootpw=3";
        assert_eq!(flags(text), "");
        let text = "DB=x db.pass=x wg.psk=x passphrase=x api_keys=x proxy=a:b@c cc: x: y end_cc ro";
        assert_eq!(flags(text), "ro");
    }

    #[test]
    fn a_secret_is_hidden_however_it_is_written() {
        for (text, shown) in [
            ("my-vpn=hunter2 ro", "my_vpn=[hidden] ro"),
            ("run=\"login nopti hunter2\" ro", "ro run=[hidden]"),
            ("\"run=login hunter2\" ro", "ro run=[hidden]"),
            ("pti=\"on pin=hunter2", "pti=[hidden]"),
            ("hunter2 hunter2= ro", "ro [hidden] [hidden]"),
            ("ro -- pti=hunter2", "ro"),
        ] {
            assert_eq!(flags(text), shown);
        }
    }

    #[test]
    fn whatever_else_is_a_flag_and_only_repeats_keep_their_order() {
        let chosen = "console=tty0 console=ttyS0 init_on_free=1 iommu.passthrough=1 isolcpus=2-63 slub_debug spec_store_bypass_disable=on";
        let typed = "slub_debug console=tty0 init-on-free=1 isolcpus=2-63 console=ttyS0 iommu.passthrough=1 spec_store_bypass_disable=on";
        assert_eq!(flags(typed), chosen);
        assert_ne!(flags("pti=on pti=off"), flags("pti=off pti=on"));
    }
}
