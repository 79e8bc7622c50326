//! One way to boot the lab.

use std::fmt;
use std::time::Duration;

use mitax_harness::{Cpu, Guest, Kernel, name_of};

/// Random addresses change how many page tables a process needs, and with that its CPU time.
pub const PRELUDE: &str = "set -e\necho 0 >/proc/sys/kernel/randomize_va_space\n";

const HIDE: &str = "mkdir reported
echo 'Mitigation: Enhanced / Automatic IBRS; BHI: BHI_DIS_S' >reported/spectre_v2
mount --bind reported /sys/devices/system/cpu/vulnerabilities
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuestClock {
    /// An instruction lasts 2^`shift` nanoseconds.
    Instructions { shift: u8 },
    /// The host's time, in which a CR3 write is dear.
    Host { verw_delay_ns: Option<u64> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootMitigations {
    Default,
    Flag(&'static str),
    /// The default ones run, and the kernel seems to report only some that are in hardware.
    Hidden,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabBoot {
    pub cpu: Cpu,
    pub kernel: Kernel,
    pub mitigations: BootMitigations,
    /// A boot option that is no mitigation, and so stays when those are off.
    pub option: Option<&'static str>,
    pub clock: GuestClock,
    pub hosts_guests: bool,
}

impl LabBoot {
    pub fn new(cpu: Cpu) -> Self {
        Self {
            cpu,
            kernel: Kernel::V6_12,
            mitigations: BootMitigations::Default,
            option: None,
            clock: GuestClock::Instructions { shift: 0 },
            hosts_guests: false,
        }
    }

    pub fn hosting_guests(mut self) -> Self {
        self.hosts_guests = true;
        self
    }

    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernel = kernel;
        self
    }

    pub fn option(mut self, option: &'static str) -> Self {
        self.option = Some(option);
        self
    }

    pub fn flag(mut self, flag: &'static str) -> Self {
        self.mitigations = BootMitigations::Flag(flag);
        self
    }

    pub fn hidden(mut self) -> Self {
        self.mitigations = BootMitigations::Hidden;
        self
    }

    /// What a script that runs mitax starts with.
    pub fn prelude(self) -> String {
        let hiding = (self.mitigations == BootMitigations::Hidden).then_some(HIDE);
        format!("{PRELUDE}{}", hiding.unwrap_or_default())
    }

    pub fn off(mut self) -> Self {
        self.mitigations = BootMitigations::Off;
        self
    }

    pub fn clock(mut self, clock: GuestClock) -> Self {
        self.clock = clock;
        self
    }

    pub fn guest(self) -> Guest {
        let guest = Guest::new(self.cpu, self.kernel).timeout(Duration::from_secs(3600));
        let guest = self.option.into_iter().fold(guest, Guest::flags);
        let guest = if self.hosts_guests {
            // A deadlock ends only with the timeout, and a sound boot takes under three minutes.
            let guest = guest.timeout(Duration::from_secs(480));
            guest.hosting_guests().second_try()
        } else {
            guest
        };
        let guest = match self.mitigations {
            BootMitigations::Default | BootMitigations::Hidden => guest,
            BootMitigations::Flag(flag) => guest.flags(flag),
            BootMitigations::Off => guest.unmitigated(),
        };
        match self.clock {
            GuestClock::Instructions { shift } => guest.icount_shift(shift),
            GuestClock::Host { verw_delay_ns } => {
                verw_delay_ns.into_iter().fold(guest, Guest::delay_verw)
            }
        }
    }
}

/// Names only what differs from [`LabBoot::new`], and serves as a directory's name.
impl fmt::Display for LabBoot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = vec![name_of(&self.cpu)];
        if self.kernel != Self::new(self.cpu).kernel {
            parts.push(name_of(&self.kernel));
        }
        parts.extend(self.option.map(str::to_owned));
        parts.extend(self.hosts_guests.then(|| "kvm".to_owned()));
        match self.mitigations {
            BootMitigations::Default => {}
            BootMitigations::Flag(flag) => parts.push(flag.to_owned()),
            BootMitigations::Hidden => parts.push("hidden".to_owned()),
            BootMitigations::Off => parts.push("off".to_owned()),
        }
        match self.clock {
            GuestClock::Instructions { shift: 0 } => {}
            GuestClock::Instructions { shift } => parts.push(format!("shift={shift}")),
            GuestClock::Host { verw_delay_ns } => {
                parts.push("host-time".to_owned());
                parts.extend(verw_delay_ns.map(|delay| format!("verw+{delay}ns")));
            }
        }
        formatter.write_str(&parts.join(","))
    }
}
