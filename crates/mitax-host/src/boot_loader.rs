//! Builds the commands that add boot options on this host and remove them. mitax only prints them.

use std::fs;
use std::path::Path;

use mitax_model::host::Host;

const GRUB_DROP_INS: &str = "etc/default/grub.d";
const GRUB_FILE_ENDING: &str = "-mitigations.cfg";
const PROXMOX_COMMAND_LINE: &str = "etc/kernel/cmdline";
const PROXMOX_REFRESH: &str = "proxmox-boot-tool refresh";
/// A loader that follows systemd's Boot Loader Interface gives its name here, in UTF-16.
const LOADER_INFO: &str =
    "sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootLoader {
    tool: Tool,
    /// The prefix for commands that need root. Proxmox and a minimal Debian have no `sudo`.
    sudo: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Tool {
    GrubDropIn { file: String, refresh: &'static str },
    ProxmoxSystemdBoot,
    Grubby,
    Pbl,
    RpmOstree,
}

#[derive(Debug, PartialEq, Eq)]
pub struct BootCommands {
    pub apply: String,
    pub undo: String,
}

impl BootLoader {
    /// Returns `None` unless a known tool configures the loader that booted the system at `root`.
    /// A wrong command would succeed, and waste a reboot.
    pub fn detect(root: &Path) -> Option<Self> {
        let has = |program| {
            ["usr/sbin", "sbin", "usr/bin"]
                .iter()
                .any(|it| root.join(it).join(program).exists())
        };
        let text = |path| {
            String::from_utf8_lossy(&fs::read(root.join(path)).unwrap_or_default())
                .replace('\0', "")
        };
        let is_systemd_boot = text(LOADER_INFO).contains("systemd-boot");
        // GRUB adds this option. A hypervisor or firmware that loads the kernel itself does not.
        let is_grub = !is_systemd_boot && text("proc/cmdline").contains("BOOT_IMAGE=");
        let is_proxmox = root.join("etc/kernel/proxmox-boot-uuids").exists();
        let tool = if root.join("run/ostree-booted").exists() {
            has("rpm-ostree").then_some(Tool::RpmOstree)?
        } else if has("pbl") {
            // On a transactional system, the loader's files are in a read-only snapshot.
            ((is_grub || is_systemd_boot) && !has("transactional-update")).then_some(Tool::Pbl)?
        } else if is_proxmox && is_systemd_boot {
            root.join(PROXMOX_COMMAND_LINE)
                .exists()
                .then_some(Tool::ProxmoxSystemdBoot)?
        } else if is_grub
            && has("update-grub")
            && text("usr/sbin/grub-mkconfig").contains("default/grub.d")
        {
            Tool::GrubDropIn {
                file: last_drop_in(root)?,
                refresh: if is_proxmox {
                    PROXMOX_REFRESH
                } else {
                    "update-grub"
                },
            }
        } else {
            (is_grub && has("grubby")).then_some(Tool::Grubby)?
        };
        let sudo = if has("sudo") { "sudo " } else { "" };
        Some(Self { tool, sudo })
    }

    /// Returns `None` if a shell, `sed` or GRUB would not take the options as they are.
    pub fn commands(&self, flags: &[String], host: &Host) -> Option<BootCommands> {
        let name = |flag: &str| flag.split('=').next().map(str::to_owned);
        // grubby and pbl overwrite an option of the same name, so the undo must put it back.
        let mut replaced: Vec<String> = host.boot_flags.iter().flatten().cloned().collect();
        replaced.retain(|old| flags.iter().any(|new| name(new) == name(old)));
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "=,._-".contains(it);
        if flags.is_empty()
            || !flags
                .iter()
                .chain(&replaced)
                .all(|flag| flag.chars().all(is_plain))
        {
            return None;
        }
        let each = |option: &str, flags: &[String]| {
            let words: Vec<_> = flags
                .iter()
                .map(|flag| format!(" {option}{flag}"))
                .collect();
            words.concat()
        };
        let (all, sudo) = (flags.join(" "), self.sudo);
        let [apply, undo] = match &self.tool {
            Tool::GrubDropIn { file, refresh } => [
                format!(r#"echo 'GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT {all}"' | {sudo}tee -a {file}"#),
                format!(r#"{sudo}sed -i '/DEFAULT {all}"$/d' {file}"#),
            ]
            .map(|edit| format!("{edit} && {sudo}{refresh}")),
            // Proxmox reads only the first line.
            Tool::ProxmoxSystemdBoot => [format!("1s/$/ {all}/"), format!(r"1s/(.*) {all}( |$)/\1\2/")]
                .map(|edit| format!("{sudo}sed -Ei '{edit}' /{PROXMOX_COMMAND_LINE} && {sudo}{PROXMOX_REFRESH}")),
            Tool::Grubby => [
                format!("--args='{all}'"),
                match replaced.join(" ").as_str() {
                    "" => format!("--remove-args='{all}'"),
                    old => format!("--remove-args='{all}' --args='{old}'"),
                },
            ]
            .map(|edit| format!("{sudo}grubby --update-kernel=ALL {edit}")),
            Tool::Pbl => [
                each("--add-option ", flags),
                each("--del-option ", flags) + &each("--add-option ", &replaced),
            ]
            .map(|edit| format!("{sudo}pbl{edit} --config")),
            Tool::RpmOstree => ["--append=", "--delete="]
                .map(|option| format!("{sudo}rpm-ostree kargs{}", each(option, flags))),
        };
        Some(BootCommands { apply, undo })
    }
}

/// Returns the path of a drop-in that `grub-mkconfig` reads last, since a hosting provider's may
/// reassign the variable. Its name starts with more z's than any other, in any locale.
fn last_drop_in(root: &Path) -> Option<String> {
    let entries = fs::read_dir(root.join(GRUB_DROP_INS)).ok()?.flatten();
    let needed = entries.map(|entry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let rest = name.trim_start_matches('z');
        name.len() - rest.len() + usize::from(rest != GRUB_FILE_ENDING)
    });
    let prefix = "z".repeat(needed.fold(2, usize::max));
    Some(format!("/{GRUB_DROP_INS}/{prefix}{GRUB_FILE_ENDING}"))
}
