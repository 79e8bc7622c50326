//! The fleet's report on one host, from a real Prometheus that is given that host's scrapes.
//!
//! A Prometheus in the guest would scrape at moments of its own, and so cover another span.

use std::fmt::Write;
use std::fs;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use mitax_harness::{Arch, mitax_binary, program, stdout_of};

const END: (&str, f64) = ("2024-01-03T00:00:00", 1_704_240_000.0);

/// `scrapes` has one for each interval of the daemon's first `seconds`.
pub fn report(scrapes: &[&str], seconds: f64) -> Result<String> {
    let directory = tempfile::tempdir()?;
    let path = |name| directory.path().join(name);
    let command = |program, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&directory);
        command
    };
    fs::write(path("series"), open_metrics(scrapes, seconds)?)?;
    fs::write(path("prometheus.yml"), "")?;
    let backfill = "tsdb create-blocks-from openmetrics series data";
    stdout_of(&mut command(program("promtool")?, backfill))?;

    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut mitax = command(mitax_binary(Arch::HOST)?, "report --output fleet.html");
    mitax.args(["--span=1m", "--until", END.0]);
    mitax.arg(format!("--prometheus=http://{address}"));
    let options = format!(
        "--config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address={address}"
    );
    let mut server = (command(program("prometheus")?, &options).stderr(Stdio::null())).spawn()?;
    let is_ready = |_| {
        sleep(Duration::from_millis(200));
        let request = ureq::get(format!("http://{address}/-/ready"));
        request.config().proxy(None).build().call().is_ok()
    };
    let outcome = (0..600).any(is_ready).then(|| stdout_of(&mut mitax));
    server.kill()?;
    server.wait()?;
    outcome.context("Prometheus did not start")??;
    Ok(fs::read_to_string(path("fleet.html"))?)
}

fn open_metrics(scrapes: &[&str], seconds: f64) -> Result<String> {
    let mut text = String::new();
    // The first sample is of the daemon's start, when every counter was zero.
    for (index, scrape) in scrapes[..1].iter().chain(scrapes).enumerate() {
        let time = END.1 - seconds * (1.0 - index as f64 / scrapes.len() as f64);
        for line in scrape.lines().filter(|line| !line.starts_with('#')) {
            let (series, value) = line.rsplit_once(' ').context("a sample has no value")?;
            let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
            let comma = if labels == "}" { "" } else { "," };
            let is_zero = index == 0 && name.ends_with("_total");
            let value = if is_zero { "0" } else { value };
            writeln!(
                text,
                r#"{name}{{instance="a"{comma}{labels} {value} {time:.3}"#
            )?;
        }
    }
    Ok(text + "# EOF\n")
}
