//! Made-up scrapes of daemons, in a real Prometheus.

use std::fmt::Write;
use std::fs;
use std::net::TcpListener;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use mitax_harness::{program, stdout_of};

use crate::daemon::{Process, USERS};

/// 2024-01-01 at midnight, from which the other times count in seconds.
const EPOCH: u32 = 1_704_067_200;
pub const MINUTE: u32 = 60;
pub const HOUR: u32 = 3600;
pub const DAY: u32 = 86_400;

/// One job's scrapes of one run of a daemon, whose host keeps ten CPUs busy.
#[derive(Clone)]
pub struct Scrapes {
    pub target: String,
    pub times: RangeInclusive<u32>,
    pub interval: usize,
    /// When the counters were zero.
    pub started: u32,
    /// In CPUs. `None` if the host has no prices.
    pub tax: Option<f64>,
    /// As factors of the tax.
    pub bounds: (f64, f64),
    pub info: &'static str,
    pub mechanism: &'static str,
    pub spectre_v1: &'static str,
    /// The labels of the service that pays all of the tax.
    pub service: &'static str,
}

impl Scrapes {
    /// Of a host that loses 1.5 CPUs, and whose daemon starts with the first scrape.
    pub fn new(target: &str, times: RangeInclusive<u32>) -> Self {
        Self {
            target: target.to_owned(),
            started: *times.start(),
            times,
            interval: 60,
            tax: Some(1.5),
            bounds: (0.99, 1.01),
            info: "cpu_model='Xeon',kernel='6.12.3',architecture='x86_64'",
            mechanism: "kpti",
            spectre_v1: "unknown",
            service: "cgroup='/db'",
        }
    }

    fn write(&self, text: &mut String) -> Result<()> {
        let Self {
            target,
            info,
            mechanism,
            spectre_v1,
            service,
            ..
        } = self;
        let mode = format!("mitigation_mode='{mechanism}',");
        let line = format!("mechanism='{mechanism}',{mode}");
        let status = |name, detail| {
            format!(
                "vulnerability_info{{vulnerability='{name}',state='mitigated',detail='{detail}',{mode}"
            )
        };
        let mut all = vec![
            (format!("info{{{info},{mode}"), None),
            (
                format!("mechanism_info{{policy='always',priced='true',{line}"),
                None,
            ),
            (status("meltdown", "PTI"), None),
            (status("spectre_v1", spectre_v1), None),
            ("cpu_busy_seconds_total{".to_owned(), Some(10.0)),
            (format!("cgroup_cpu_seconds_total{{{service},"), Some(5.0)),
        ];
        if let Some(tax) = self.tax {
            all.push((format!("tax_seconds_total{{{line}"), Some(tax)));
            all.push((format!("cgroup_tax_seconds_total{{{service},"), Some(tax)));
            for (bound, factor) in [("lower", self.bounds.0), ("upper", self.bounds.1)] {
                let names = [
                    format!("tax_{bound}_seconds_total{{{mode}"),
                    format!("mechanism_tax_{bound}_seconds_total{{{line}"),
                    format!("cgroup_tax_{bound}_seconds_total{{{service},"),
                ];
                all.extend(names.map(|name| (name, Some(tax * factor))));
            }
        }
        for (name, rate) in all {
            let series = format!("mitax_{name}{target}}}").replace('\'', "\"");
            for time in self.times.clone().step_by(self.interval) {
                let value = rate.map_or(1.0, |it| it * f64::from(time - self.started));
                writeln!(text, "{series} {value} {}", EPOCH + time)?;
            }
        }
        Ok(())
    }

    pub fn later_by(self, seconds: u32) -> Self {
        Self {
            times: self.times.start() + seconds..=self.times.end() + seconds,
            started: self.started + seconds,
            ..self
        }
    }
}

/// The time as `--until` takes it.
pub fn moment(time: u32) -> Result<String> {
    let seconds = format!("--date=@{}", EPOCH + time);
    let text = stdout_of(Command::new("date").args(["--utc", &seconds, "+%FT%T"]))?;
    Ok(text.trim().to_owned())
}

/// Gives its URL once it is ready. It wants the password that it leaves in the file `password`.
pub fn start_prometheus(directory: &Path, scrapes: &[Scrapes]) -> Result<(Process, String)> {
    let mut series = String::new();
    scrapes.iter().try_for_each(|it| it.write(&mut series))?;
    for (name, text) in [
        ("series", &*(series + "# EOF\n")),
        ("prometheus.yml", ""),
        ("web.yml", USERS),
        ("password", "secret\r\n"),
    ] {
        fs::write(directory.join(name), text)?;
    }
    let backfill = "tsdb create-blocks-from --max-block-duration=100000h openmetrics series data";
    stdout_of(
        Command::new(program("promtool")?)
            .args(backfill.split(' '))
            .current_dir(directory),
    )?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let options = "--config.file=prometheus.yml --web.config.file=web.yml --storage.tsdb.path=data \
                   --storage.tsdb.retention.time=100y --web.listen-address";
    let mut server = Command::new(program("prometheus")?);
    server
        .args(options.split(' '))
        .arg(&address)
        .current_dir(directory)
        .stderr(Stdio::null());
    let server = Process(server.spawn()?);
    for _ in 0..600 {
        let ready = ureq::get(format!("http://prometheus:secret@{address}/-/ready"));
        if ready.config().proxy(None).build().call().is_ok() {
            return Ok((server, format!("http://{address}/")));
        }
        sleep(Duration::from_millis(100));
    }
    bail!("Prometheus is not ready after a minute")
}
