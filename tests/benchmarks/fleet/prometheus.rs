//! A Prometheus on loopback, and its query API.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use crate::clock::now;

pub struct PrometheusServer {
    process: Child,
    url: String,
}

#[derive(Deserialize)]
pub struct InstantSample {
    pub metric: BTreeMap<String, String>,
    value: (f64, String),
}

impl InstantSample {
    pub fn number(&self) -> Result<f64> {
        Ok(self.value.1.parse()?)
    }
}

impl PrometheusServer {
    /// In `config`, `OWN_ADDRESS` stands for its own.
    pub fn start(directory: &Path, config: &str) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let config = config.replace("OWN_ADDRESS", &address);
        fs::write(directory.join("prometheus.yml"), config)?;
        let log = directory.join("prometheus.log");
        let process = Command::new("prometheus")
            .current_dir(directory)
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .args(["--web.listen-address", &address])
            .stderr(File::create(&log)?)
            .spawn()
            .context("cannot start prometheus; `make fleet` provides it")?;
        let url = format!("http://{address}");
        let mut prometheus = Self { process, url };
        while prometheus.instant("1 + vector(0)", 0.0).is_err() {
            if let Some(status) = prometheus.process.try_wait()? {
                bail!("prometheus ended with {status}: see {}", log.display());
            }
            sleep(Duration::from_millis(500));
        }
        Ok(prometheus)
    }

    /// The series of the answer.
    pub fn ask(&self, endpoint: &str, promql: &str, times: &[(&str, f64)]) -> Result<Value> {
        let times = times.iter().map(|&(name, time)| (name, time.to_string()));
        let request = ureq::post(format!("{}/api/v1/{endpoint}", self.url));
        let response = (request.config().proxy(None).build())
            .send_form(times.chain([("query", promql.to_owned())]))
            .with_context(|| format!("cannot query {promql}"))?;
        let body = std::io::BufReader::new(response.into_body().into_reader());
        let mut answer: Value = serde_json::from_reader(body)?;
        Ok(answer["data"]["result"].take())
    }

    pub fn instant(&self, promql: &str, time: f64) -> Result<Vec<InstantSample>> {
        let series = self.ask("query", promql, &[("time", time)])?;
        Ok(serde_json::from_value(series)?)
    }

    pub fn number(&self, promql: &str) -> Result<f64> {
        let samples = self.instant(promql, now())?;
        let sample = samples.first();
        sample.with_context(|| format!("no {promql}"))?.number()
    }
}

impl Drop for PrometheusServer {
    fn drop(&mut self) {
        // Its write-ahead log has everything, and it may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
