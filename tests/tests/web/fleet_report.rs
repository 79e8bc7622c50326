//! `mitax report --prometheus`, on a real Prometheus that holds two made-up days.

use std::fmt::Write;
use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use mitax_lab::{Arch, Browser, mitax_binary, program, stdout_of};

use crate::daemon::{Process, USERS};

/// 2024-01-03, at midnight.
const END: u32 = 1_704_240_000;
const DAY: u32 = 86_400;

/// Each host is busy on ten CPUs, and restarts its daemon once. The last has no prices.
fn series() -> Result<String> {
    let mut text = String::new();
    for (instance, cpu, tax) in [
        ("a", "Xeon <b>", Some(2.0)),
        ("b", "Xeon <b>", Some(1.0)),
        ("c", "EPYC", Some(0.5)),
        ("d", "EPYC", None),
    ] {
        let mut all = vec![
            (format!(r#"info{{cpu_model="{cpu}",kernel="6.12.3","#), None),
            (r#"mechanism_info{mechanism="kpti",policy="always",priced="true","#.to_owned(), None),
            (r#"vulnerability_info{vulnerability="meltdown",state="mitigated",detail="PTI","#.to_owned(), None),
            (r#"vulnerability_info{vulnerability="spectre_v1",state="mitigated",detail="swapgs barriers","#.to_owned(), None),
            ("cpu_busy_seconds_total{".to_owned(), Some(10.0)),
            (r#"cgroup_cpu_seconds_total{cgroup="/db","#.to_owned(), Some(5.0)),
        ];
        for (bound, times) in [("_lower", 0.8), ("", 1.0), ("_upper", 1.4)]
            .into_iter()
            .filter(|_| tax.is_some())
        {
            let line = if bound.is_empty() {
                "tax".to_owned()
            } else {
                format!("mechanism_tax{bound}")
            };
            let names = [
                Some(format!(r#"{line}_seconds_total{{mechanism="kpti","#)),
                Some(format!(r#"cgroup_tax{bound}_seconds_total{{cgroup="/db","#)),
                (!bound.is_empty()).then(|| format!("tax{bound}_seconds_total{{")),
            ];
            all.extend(
                names
                    .into_iter()
                    .flatten()
                    .map(|name| (name, tax.map(|it| it * times))),
            );
        }
        for (name, rate) in all {
            for age in (0..=2 * DAY).step_by(120) {
                let value = rate.map_or(1.0, |it: f64| {
                    it * f64::from(if age > DAY { age - DAY } else { age })
                });
                writeln!(
                    text,
                    r#"mitax_{name}instance="{instance}",mitigation_mode="kpti"}} {value} {}"#,
                    END - 2 * DAY + age
                )?;
            }
        }
    }
    Ok(text + "# EOF\n")
}

fn start_prometheus(directory: &Path) -> Result<(Process, String)> {
    for (name, text) in [
        ("series", &*series()?),
        ("prometheus.yml", ""),
        ("web.yml", USERS),
        ("password", "secret\r\n"),
    ] {
        fs::write(directory.join(name), text)?;
    }
    let backfill = "tsdb create-blocks-from --max-block-duration=1000h openmetrics series data";
    stdout_of(
        Command::new(program("promtool")?)
            .args(backfill.split(' '))
            .current_dir(directory),
    )?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let options = "--config.file=prometheus.yml --web.config.file=web.yml --storage.tsdb.path=data --web.listen-address";
    let mut server = Command::new(program("prometheus")?);
    server
        .args(options.split(' '))
        .arg(&address)
        .current_dir(directory)
        .stderr(Stdio::null());
    Ok((Process(server.spawn()?), format!("http://{address}/")))
}

#[test]
fn the_fleets_tax_is_added_up_by_kind_mechanism_and_service_and_priced() -> Result<()> {
    const ACCESS: &str = "--user prometheus --password-file password --until 2024-01-03T00:00:00";
    let directory = tempfile::tempdir()?;
    let (_server, url) = start_prometheus(directory.path())?;
    let report = |options: &str| -> Result<Output> {
        let mut mitax = Command::new(mitax_binary(Arch::HOST)?);
        mitax
            .args(["report", "--output", "fleet.html", "--prometheus", &url])
            .args(options.split_whitespace());
        Ok(mitax.current_dir(&directory).output()?)
    };
    let priced = format!("{ACCESS} --span 2d --price 0.05 --price epyc=0.1");
    for _ in 0..240 {
        if report(&priced)?.status.success() {
            break;
        }
        sleep(Duration::from_millis(250));
    }
    let mut browser = Browser::start("chromium")?;
    let mut assert_shows = |parts: &[&str]| {
        browser.open_file(&directory.path().join("fleet.html"))?;
        if let Ok(pictures) = std::env::var("MITAX_PICTURES") {
            fs::copy(
                directory.path().join("fleet.html"),
                format!("{pictures}/fleet.html"),
            )?;
        }
        let text = browser.text()?;
        assert!(
            parts.iter().all(|it| text.contains(it)),
            "{parts:?} in {text}"
        );
        anyhow::Ok(())
    };
    assert_shows(&[
        "cost this fleet 3.5 (2.8 to 4.9) CPUs",
        "of the 30.0 CPUs that 3 hosts kept busy",
        "it cost 10 (8 to 13)",
        "leaves out 1 host whose tax is unknown",
        "Xeon <b>",
        "3.0 (2.4 to 4.2)",
        "23% (19 to 33)",
        "On 3 hosts, it saves 3.5 (2.8 to 4.9) CPUs",
        "pti=off",
        "CVE-2017-5754",
    ])?;
    assert!(report(ACCESS)?.status.success());
    assert_shows(&["of the 7 days that were asked for", "cost this fleet 3.5"])?;

    for (options, reason) in [
        ("", "--password-file"),
        (&format!("{ACCESS} --price opteron=1"), "opteron"),
        (&ACCESS.replace("2024", "2020"), "no series"),
    ] {
        let refusal = String::from_utf8(report(options)?.stderr)?;
        assert!(refusal.contains(reason), "{refusal}");
    }
    Ok(())
}
