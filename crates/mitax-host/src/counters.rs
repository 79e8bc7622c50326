//! Reads the counters that the kernel keeps anyway, in `/proc/stat` and `/proc/vmstat`.
//!
//! The procfs crate would drop the `intr` line, and the CPU numbers, which have gaps after hotplug.

use std::collections::BTreeMap;

use crate::roots::read_text;
use crate::{HostError, Roots};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CpuTime {
    /// The sum of user, nice, system, irq and softirq time. Stolen time is not this host's work.
    pub busy_seconds: f64,
    /// The sum of user and nice time, in which the kernel includes the time of its guests.
    pub user_seconds: f64,
    pub guest_seconds: f64,
    /// The sum of irq and softirq time.
    pub interrupt_seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters {
    /// The online CPUs, by number.
    pub cpus: BTreeMap<usize, CpuTime>,
    pub context_switches: u64,
    /// Device interrupts, local timers and IPIs. x86 adds the last two in `arch_irq_stat_cpu`;
    /// on arm64 they are ordinary per-CPU interrupts, counted by `handle_percpu_devid_irq`.
    pub interrupts: u64,
    pub page_faults: u64,
}

pub fn read(roots: &Roots) -> Result<Counters, HostError> {
    let stat_path = roots.procfs.join("stat");
    let vmstat_path = roots.procfs.join("vmstat");
    let stat = read_text(&stat_path)?;
    let vmstat = read_text(&vmstat_path)?;
    let invalid = |path: &std::path::Path, field| HostError::Field {
        path: path.to_owned(),
        field,
    };
    let total = |text, path, field| first_number(text, field).ok_or_else(|| invalid(path, field));
    Ok(Counters {
        cpus: cpu_times(&stat).ok_or_else(|| invalid(&stat_path, "cpuN"))?,
        context_switches: total(&stat, &stat_path, "ctxt")?,
        interrupts: total(&stat, &stat_path, "intr")?,
        page_faults: total(&vmstat, &vmstat_path, "pgfault")?,
    })
}

impl Counters {
    /// Returns the increase since `earlier`, clamped at zero because `/proc/stat` can step
    /// backwards. A CPU that is missing from either reading is left out, since one that comes back
    /// online brings its whole past with it.
    pub fn since(&self, earlier: &Self) -> Self {
        let cpus = self.cpus.iter().filter_map(|(&cpu, now)| {
            let before = earlier.cpus.get(&cpu)?;
            let growth = |part: fn(&CpuTime) -> f64| (part(now) - part(before)).max(0.0);
            let busy_seconds = growth(|time| time.busy_seconds);
            let time = CpuTime {
                busy_seconds,
                user_seconds: growth(|time| time.user_seconds).min(busy_seconds),
                guest_seconds: growth(|time| time.guest_seconds),
                interrupt_seconds: growth(|time| time.interrupt_seconds),
            };
            Some((cpu, time))
        });
        Self {
            cpus: cpus.collect(),
            context_switches: self
                .context_switches
                .saturating_sub(earlier.context_switches),
            interrupts: growth_across_wraps(earlier.interrupts, self.interrupts),
            page_faults: self.page_faults.saturating_sub(earlier.page_faults),
        }
    }
}

/// The total of interrupts is a sum of 32-bit counters, and falls by 2^32 when one of them wraps.
/// This is exact for a growth of under 2^31. Beyond that, a wrap can go unnoticed.
fn growth_across_wraps(earlier: u64, now: u64) -> u64 {
    const WRAP: u64 = 1 << 32;
    now.checked_sub(earlier).unwrap_or_else(|| {
        let growth = now.wrapping_sub(earlier) % WRAP;
        if growth < WRAP / 2 { growth } else { 0 }
    })
}

fn first_number(text: &str, key: &str) -> Option<u64> {
    let values = text
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))?;
    values.split_ascii_whitespace().next()?.parse().ok()
}

fn cpu_times(stat: &str) -> Option<BTreeMap<usize, CpuTime>> {
    let ticks_per_second = procfs::ticks_per_second() as f64;
    let mut cpus = BTreeMap::new();
    let lines = stat.lines().filter_map(|line| line.strip_prefix("cpu"));
    for line in lines.filter(|line| !line.starts_with(' ')) {
        let mut fields = line.split_ascii_whitespace();
        let cpu = fields.next()?.parse().ok()?;
        let mut ticks = [0.0; 7];
        for field in &mut ticks {
            *field = fields.next()?.parse::<u64>().ok()? as f64;
        }
        let [user, nice, system, _idle, _iowait, irq, softirq] = ticks;
        // Stolen time comes next, and then the two kinds of guest time.
        let guest = fields.flat_map(str::parse::<u64>).skip(1);
        let guest: f64 = guest.map(|ticks| ticks as f64).sum();
        let time = CpuTime {
            guest_seconds: guest / ticks_per_second,
            interrupt_seconds: (irq + softirq) / ticks_per_second,
            busy_seconds: (user + nice + system + irq + softirq) / ticks_per_second,
            user_seconds: (user + nice) / ticks_per_second,
        };
        cpus.insert(cpu, time);
    }
    (!cpus.is_empty()).then_some(cpus)
}
