//! Serves every synthetic host's metrics from one loopback port.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};
use serde_json::json;

use crate::clock::now;
use crate::host::SyntheticHost;
use crate::series;

/// Returns the config of a Prometheus that scrapes them, and itself, and runs the shipped rules.
pub fn serve(hosts: u32, rollout: f64) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // Prometheus may open a connection long before it uses it. `up` shows what failed.
            thread::spawn(move || answer(&stream, rollout));
        }
    });

    let target = |index| {
        let host = SyntheticHost::new(index, rollout);
        let labels = json!({
            "__metrics_path__": format!("/{index}"),
            "instance": format!("synthetic-{index}"),
            "synthetic": "true",
            "pool": host.pool,
            "rollout": host.rollout,
        });
        json!({ "targets": [address], "labels": labels })
    };
    let targets: Vec<_> = (0..hosts).map(target).collect();
    let config = json!({
        "global": { "scrape_interval": "15s" },
        "rule_files": [concat!(env!("CARGO_MANIFEST_DIR"), "/../config/rules/*.yml")],
        "scrape_configs": [
            { "job_name": "mitax", "static_configs": targets },
            { "job_name": "prometheus", "static_configs": [{ "targets": ["OWN_ADDRESS"] }] },
        ],
    });
    Ok(config.to_string())
}

fn answer(mut stream: &TcpStream, rollout: f64) -> Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split([' ', '/']).nth(2));
    let host = SyntheticHost::new(path.context("no path")?.parse()?, rollout);
    let body = series::render(&host, &host.at(now()));
    let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
    Ok(stream.write_all([head, &body].concat().as_bytes())?)
}
