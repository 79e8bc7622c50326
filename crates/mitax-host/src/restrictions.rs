//! Finds what the kernel forbids this process, and says what to change.

use procfs::process::Process;

use crate::Roots;
use crate::roots::read_text;

const CAP_SYS_ADMIN: u64 = 1 << 21;
const CAP_SYSLOG: u64 = 1 << 34;
const CAP_PERFMON: u64 = 1 << 38;
const CAP_BPF: u64 = 1 << 39;

/// This process's privileges and the kernel's limits on them. An unreadable setting is `None`.
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// The effective capabilities, as in `/proc/self/status`.
    pub capabilities: u64,
    pub in_user_namespace: bool,
    pub has_seccomp_filter: bool,
    pub is_selinux_container: bool,
    pub lockdown: Option<String>,
    pub perf_event_paranoid: Option<i32>,
    pub kptr_restrict: Option<i32>,
}

impl Restrictions {
    pub fn read(roots: &Roots) -> Self {
        let status = Process::myself().and_then(|own| own.status()).ok();
        let sysctl = |name| {
            let text = read_text(&roots.procfs.join("sys/kernel").join(name));
            text.ok()?.parse().ok()
        };
        let levels = read_text(&roots.sysfs.join("kernel/security/lockdown")).unwrap_or_default();
        let users = read_text("/proc/self/uid_map".as_ref());
        Self {
            capabilities: status.as_ref().map_or(0, |status| status.capeff),
            // Only the first namespace maps every user.
            in_user_namespace: users.is_ok_and(|map| !map.ends_with(&u32::MAX.to_string())),
            has_seccomp_filter: status.is_some_and(|status| status.seccomp > Some(0)),
            is_selinux_container: read_text("/proc/self/attr/current".as_ref())
                .is_ok_and(|label| label.contains(":container_t:")),
            lockdown: levels.split(['[', ']']).nth(1).map(str::to_owned),
            perf_event_paranoid: sysctl("perf_event_paranoid"),
            kptr_restrict: sysctl("kptr_restrict"),
        }
    }

    pub fn on_probes(&self) -> Option<&'static str> {
        if self.in_user_namespace {
            Some("mitax is in a user namespace, whose privileges do not count: use the host's")
        } else if self.is_selinux_container {
            Some(
                "SELinux forbids probes to container_t: run mitax as spc_t, as the chart's selinux.enabled does",
            )
        } else {
            (!self.has(CAP_SYS_ADMIN) && !self.has(CAP_BPF | CAP_PERFMON)).then_some(
                "mitax lacks privileges: run it as root, or grant CAP_BPF and CAP_PERFMON",
            )
        }
    }

    pub fn on_kernel_reads(&self) -> Option<&'static str> {
        (self.lockdown.as_deref() == Some("confidentiality")).then_some(
            "kernel lockdown is in confidentiality mode, which forbids reading the kernel: \
             boot with lockdown=integrity",
        )
    }

    /// Levels above 2 come from a patch of Debian's and Ubuntu's. Other kernels treat them as 2.
    pub fn on_perf_events(&self) -> Option<&'static str> {
        (!self.has(CAP_SYS_ADMIN) && self.perf_event_paranoid > Some(2))
            .then_some("kernel.perf_event_paranoid is above 2: set it to 2, or grant CAP_SYS_ADMIN")
    }

    /// Mirrors `kallsyms_show_value`.
    pub fn on_symbols(&self) -> Option<&'static str> {
        let is_public = self.kptr_restrict == Some(0) && self.perf_event_paranoid <= Some(1);
        if self.kptr_restrict > Some(1) {
            Some("kernel.kptr_restrict hides the kernel's symbols from everyone: set it to 1")
        } else {
            (!is_public && !self.has(CAP_SYSLOG))
                .then_some("the kernel's symbols are hidden: run as root, or grant CAP_SYSLOG")
        }
    }

    fn has(&self, capabilities: u64) -> bool {
        !self.in_user_namespace && self.capabilities & capabilities == capabilities
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hindered(restrictions: &Restrictions) -> [bool; 3] {
        [
            restrictions.on_probes(),
            restrictions.on_perf_events(),
            restrictions.on_symbols(),
        ]
        .map(|obstacle| obstacle.is_some())
    }

    #[test]
    fn each_capability_and_setting_lifts_its_own_obstacle() {
        let least = CAP_BPF | CAP_PERFMON | CAP_SYSLOG;
        for (capabilities, paranoia, kptr_restrict, expected) in [
            (least, 2, 1, [false, false, false]),
            (least & !CAP_BPF, 2, 1, [true, false, false]),
            (least, 3, 0, [false, true, false]),
            (CAP_SYS_ADMIN, 4, 0, [false, false, true]),
            (u64::MAX, 2, 2, [false, false, true]),
            (0, 1, 0, [true, false, false]),
        ] {
            let restrictions = Restrictions {
                capabilities,
                perf_event_paranoid: Some(paranoia),
                kptr_restrict: Some(kptr_restrict),
                ..Restrictions::default()
            };
            assert_eq!(hindered(&restrictions), expected, "{restrictions:?}");
        }
    }

    #[test]
    fn a_container_under_selinux_is_told_of_that_and_of_no_capability() {
        let confined = Restrictions {
            is_selinux_container: true,
            ..Restrictions::default()
        };
        assert!(confined.on_probes().unwrap().contains("spc_t"));
    }

    #[test]
    fn root_in_a_user_namespace_has_no_privileges() {
        let rootless = Restrictions {
            capabilities: u64::MAX,
            in_user_namespace: true,
            perf_event_paranoid: Some(3),
            ..Restrictions::default()
        };
        assert_eq!(hindered(&rootless), [true; 3]);
    }
}
