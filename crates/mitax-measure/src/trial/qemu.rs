//! Finds the distribution's QEMU, and builds its command line.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use mitax_host::GuestOptions;
use mitax_model::host::{Host, State};
use mitax_model::mechanism::Mechanism;

use super::files::{find_program, inherited_path};
use super::protocol::INIT;
use super::{Image, TrialError};

struct Board {
    program: &'static str,
    packages: &'static str,
    options: &'static [&'static str],
    cpu: &'static str,
    console: &'static str,
}

const BOARD: Board = if cfg!(target_arch = "aarch64") {
    Board {
        program: "qemu-system-aarch64",
        packages: "qemu-system-arm, or qemu-kvm-core on RHEL",
        options: &["-machine", "virt,gic-version=max"],
        cpu: "host",
        console: "ttyAMA0",
    }
} else {
    Board {
        program: "qemu-system-x86_64",
        packages: "qemu-system-x86, or qemu-kvm-core on RHEL",
        options: &[],
        // Otherwise QEMU hides the features that another host might lack.
        cpu: "host,migratable=off",
        console: "ttyS0",
    }
};
const ON_RHEL: &str = "/usr/libexec/qemu-kvm";

pub struct Qemu {
    pub program: PathBuf,
}

impl Qemu {
    /// Finds QEMU, and fails unless it could use KVM.
    pub fn find() -> Result<Self, TrialError> {
        match File::options().read(true).write(true).open("/dev/kvm") {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(TrialError::NoKvm),
            opened => opened.map_err(TrialError::KvmRefused)?,
        };
        let mut found = [BOARD.program, ON_RHEL]
            .into_iter()
            .filter_map(|it| find_program(Path::new(it)));
        Ok(Self {
            program: found.next().ok_or(TrialError::NoQemu(BOARD.packages))?,
        })
    }

    /// Returns a sentence on the host's features that this QEMU is too old to pass on, if there are any.
    pub fn limitation(&self, host: &Host) -> Option<String> {
        let help = Command::new(&self.program)
            .args(["-cpu", "help"])
            .output()
            .ok()?;
        let hidden = hidden_features(host, &String::from_utf8_lossy(&help.stdout));
        (help.status.success() && !hidden.is_empty()).then(|| {
            format!(
                "This QEMU hides {} from its guests, so they do not run as the host does. A newer QEMU would not.",
                hidden.join(" and ")
            )
        })
    }

    /// The machine's only device is its console. With one accelerator named, QEMU never emulates.
    pub(super) fn command(
        &self,
        image: &Image,
        initramfs: &File,
        options: &GuestOptions,
        memory_mib: u32,
        host: &Host,
    ) -> Command {
        let mut own_options = format!(
            "console={} quiet panic=-1 cryptomgr.notests rdinit={INIT}",
            BOARD.console
        );
        let (mut cpu, mut topology) = (BOARD.cpu.to_owned(), "1");
        if needs_a_sibling(host) {
            // The second thread is never started. Older kernels count it only with `topoext`, and
            // without `nosmt` the kernel would report STIBP, which is not running.
            topology = "2,threads=2";
            cpu += ",topoext=on";
            own_options += " maxcpus=1 nosmt";
        }
        let mut command = Command::new(&self.program);
        command
            .args([
                "-accel",
                "kvm",
                "-cpu",
                &cpu,
                "-smp",
                topology,
                "-m",
                &memory_mib.to_string(),
            ])
            .args(BOARD.options)
            .args(["-no-user-config", "-nodefaults", "-no-reboot"])
            .args(["-nic", "none", "-display", "none", "-serial", "stdio"])
            .args(["-kernel", &inherited_path(&image.file)])
            .args(["-initrd", &inherited_path(initramfs)])
            .args(["-append", &format!("{options} {own_options}")]);
        command
    }
}

/// On Zen 1 and 2, Linux drops Safe RET where a core cannot have a second thread.
fn needs_a_sibling(host: &Host) -> bool {
    let families = ["AuthenticAMD-23-", "HygonGenuine-24-"];
    families.iter().any(|it| host.cpu_id.starts_with(it))
        && matches!(host.smt.as_deref(), Some("on" | "off"))
}

/// QEMU passes on the whole of each CPUID register that it knows, so `help` is searched for one of
/// the first features that it named in that register.
fn hidden_features(host: &Host, help: &str) -> Vec<&'static str> {
    let runs = |mechanism| host.mitigations.active(mechanism).is_some();
    let is_amd = host.cpu_id.starts_with("AuthenticAMD");
    let has_tsa_microcode = host
        .mitigations
        .file("tsa")
        .is_some_and(|it| it.state == State::Mitigated);
    let features = [
        (
            "Automatic IBRS",
            is_amd && runs(Mechanism::Eibrs),
            "auto-ibrs",
        ),
        ("TSA's microcode", has_tsa_microcode, "auto-ibrs"),
        ("BHI_DIS_S", runs(Mechanism::BhiDisS), "mcdt-no"),
    ];
    features
        .into_iter()
        .filter(|&(_, is_used, sign)| is_used && !help.split_whitespace().any(|word| word == sign))
        .map(|(name, ..)| name)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_zen_1_and_2_with_smt_get_a_second_thread() {
        for (cpu_id, smt, expected) in [
            ("AuthenticAMD-23-49-0", "on", true),
            ("AuthenticAMD-23-49-0", "off", true),
            ("AuthenticAMD-23-49-0", "forceoff", false),
            ("AuthenticAMD-25-1-1", "on", false),
        ] {
            let host = Host {
                cpu_id: cpu_id.into(),
                smt: Some(smt.into()),
                ..Host::default()
            };
            assert_eq!(needs_a_sibling(&host), expected, "{cpu_id} {smt}");
        }
    }

    #[test]
    fn a_feature_is_named_if_the_host_uses_it_and_qemu_does_not_know_its_register() {
        let eibrs = "spectre_v2:Mitigation: Enhanced / Automatic IBRS";
        for (cpu_id, status, expected) in [
            ("AuthenticAMD", eibrs, &["Automatic IBRS"][..]),
            (
                "AuthenticAMD",
                "tsa:Mitigation: Clear CPU buffers",
                &["TSA's microcode"],
            ),
            ("GenuineIntel", eibrs, &[]),
            (
                "GenuineIntel",
                &format!("{eibrs}; BHI: BHI_DIS_S"),
                &["BHI_DIS_S"],
            ),
        ] {
            let text = format!("/sys/devices/system/cpu/vulnerabilities/{status}\n");
            let mut reports = mitax_host::report::parse(text.as_bytes()).unwrap();
            let host = Host {
                mitigations: reports.remove(0).mitigations,
                cpu_id: cpu_id.into(),
                ..Host::default()
            };
            assert_eq!(hidden_features(&host, "ibrs-all md-clear"), expected);
            assert!(hidden_features(&host, "auto-ibrs\n  mcdt-no").is_empty());
        }
    }
}
