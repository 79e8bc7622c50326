//! The command that adds boot options on this distribution. mitax only prints it.

use std::fs;
use std::path::Path;

const GRUB_FILE: &str = "/etc/default/grub.d/99-mitigations.cfg";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootLoader {
    UpdateGrub,
    Grubby,
    Pbl,
    RpmOstree,
}

impl BootLoader {
    /// `None` for a distribution that mitax does not know.
    pub fn of_this_host() -> Option<Self> {
        if Path::new("/run/ostree-booted").exists() {
            return Some(Self::RpmOstree);
        }
        Self::named_in(&fs::read_to_string("/etc/os-release").ok()?)
    }

    fn named_in(os_release: &str) -> Option<Self> {
        let values = os_release
            .lines()
            .filter_map(|it| it.strip_prefix("ID=").or(it.strip_prefix("ID_LIKE=")));
        values
            .flat_map(|it| it.split(['"', '\'', ' ']))
            .find_map(|name| match name {
                "debian" | "ubuntu" => Some(Self::UpdateGrub),
                "fedora" | "rhel" => Some(Self::Grubby),
                "suse" => Some(Self::Pbl),
                _ => None,
            })
    }

    /// `None` if a shell would not take the options as they are.
    pub fn command(self, flags: &[String]) -> Option<String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "=,._-".contains(it);
        (!flags.is_empty() && flags.iter().all(|flag| flag.chars().all(is_plain))).then_some(())?;
        let each = |option: &str| {
            flags
                .iter()
                .map(|flag| format!("{option}{flag}"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let all = flags.join(" ");
        Some(match self {
            Self::UpdateGrub => format!(
                r#"echo 'GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT {all}"' | sudo tee -a {GRUB_FILE} && sudo update-grub"#
            ),
            Self::Grubby => format!("sudo grubby --update-kernel=ALL --args='{all}'"),
            Self::Pbl => format!("sudo pbl {} --config", each("--add-option ")),
            Self::RpmOstree => format!("sudo rpm-ostree kargs {}", each("--append=")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_derivative_has_its_parents_boot_loader() {
        for (text, expected) in [
            (
                "ID=pop\nID_LIKE=\"ubuntu debian\"\n",
                Some(BootLoader::UpdateGrub),
            ),
            (
                "ID=\"rocky\"\r\nID_LIKE=\"rhel centos fedora\"\r\n",
                Some(BootLoader::Grubby),
            ),
            ("ID=\"sles\"\nID_LIKE=\"suse\"", Some(BootLoader::Pbl)),
            ("ID=talos\nVERSION_ID=debian", None),
        ] {
            assert_eq!(BootLoader::named_in(text), expected, "{text}");
        }
    }

    #[test]
    fn an_option_that_a_shell_would_run_gets_no_command() {
        let command = |flag: &str| BootLoader::Grubby.command(&["pti=off".into(), flag.into()]);
        assert!(command("mds=off").unwrap().ends_with("'pti=off mds=off'"));
        assert_eq!(command("mitigations=auto,$(id)"), None);
    }
}
