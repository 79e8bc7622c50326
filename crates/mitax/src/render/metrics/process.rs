//! The metrics that Prometheus's own client libraries give for any process.

use procfs::process::{LimitValue, Process};
use procfs::{ProcResult, WithCurrentSystemInfo};

use super::family::Family;

pub fn families() -> ProcResult<Vec<Family>> {
    let process = Process::myself()?;
    let stat = process.stat()?;
    let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
    let started_at = procfs::boot_time_secs()? as f64 + seconds(stat.starttime);
    let max_descriptors = match process.limits()?.max_open_files.soft_limit {
        LimitValue::Value(limit) => limit as f64,
        LimitValue::Unlimited => f64::INFINITY,
    };
    let gauge = |name, help, level: f64| Family::gauge(name, help, [level]);
    Ok(vec![
        Family::counter(
            "process_cpu_seconds_total",
            "The daemon's user and system CPU time.",
            [seconds(stat.utime + stat.stime)],
        ),
        gauge(
            "process_resident_memory_bytes",
            "Its resident memory.",
            stat.rss_bytes().get() as f64,
        ),
        gauge(
            "process_virtual_memory_bytes",
            "Its virtual memory.",
            stat.vsize as f64,
        ),
        gauge(
            "process_open_fds",
            "Its open file descriptors.",
            process.fd_count()? as f64,
        ),
        gauge(
            "process_max_fds",
            "Its limit on open file descriptors.",
            max_descriptors,
        ),
        gauge(
            "process_start_time_seconds",
            "When it started, as Unix time.",
            started_at,
        ),
    ])
}
