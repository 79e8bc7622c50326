//! Who gets the metrics, under each kind of web config.

use std::fs::{self, File};

use anyhow::{Context, Result};

use crate::daemon::{Daemon, Process, TLS, USERS, eventually};

const CLIENT: &str = "--cert client.crt --key client.key";
const STRANGER: &str = "--cert stranger.crt --key stranger.key";

fn checking_clients(policy: &str) -> String {
    format!("{TLS}  client_ca_file: ca.crt\n  client_auth_type: {policy}\n")
}

#[test]
fn prometheus_scrapes_over_tls_with_a_certificate_and_a_password() -> Result<()> {
    let daemon = Daemon::start(&(checking_clients("RequireAndVerifyClientCert") + USERS))?;
    let job = format!(
        "scrape_configs:
  - job_name: mitax
    scrape_interval: 2s
    scheme: https
    tls_config: {{ ca_file: ca.crt, cert_file: client.crt, key_file: client.key }}
    basic_auth: {{ username: prometheus, password: secret }}
    static_configs: [{{ targets: ['{}'] }}]",
        daemon.address
    );
    fs::write(daemon.path("prometheus.yml"), job)?;
    let log = daemon.path("prometheus.log");
    let mut prometheus = daemon.command("prometheus");
    prometheus.args([
        "--web.listen-address=127.0.0.1:0",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
    ]);
    let _prometheus = Process(prometheus.stderr(File::create(&log)?).spawn()?);

    let answer = eventually(|| {
        let log = fs::read_to_string(&log).ok()?;
        let line = log.lines().find(|line| line.contains("Listening on"))?;
        let (_, address) = line.split_once("address=")?;
        let mut query = daemon.command("promtool");
        query.args(["query", "instant", &format!("http://{address}")]);
        let answer = String::from_utf8(query.arg("mitax_info").output().ok()?.stdout).ok()?;
        answer.contains("fingerprint=").then_some(answer)
    });
    let answer = answer.with_context(|| fs::read_to_string(&log).unwrap_or_default())?;
    assert!(answer.contains(&daemon.address), "{answer}");
    Ok(())
}

#[test]
fn only_the_right_password_over_tls_gets_the_metrics_and_the_log_never_has_it() -> Result<()> {
    let headers = "http_server_config:\n  headers:\n    Strict-Transport-Security: max-age=60\n";
    let daemon = Daemon::start(&format!("{TLS}{USERS}{headers}"))?;
    for (scheme, arguments, expected) in [
        ("https", "-u prometheus:secret", Some(200)),
        ("https", "-u prometheus:Secret", Some(401)),
        ("https", "", Some(401)),
        ("http", "-u prometheus:secret", None),
    ] {
        assert_eq!(daemon.status(scheme, arguments)?, expected, "{arguments}");
    }
    let refusal = String::from_utf8(daemon.curl("https", "")?.stdout)?;
    assert!(refusal.contains("www-authenticate: Basic"), "{refusal}");
    assert!(refusal.contains("security: max-age=60"), "{refusal}");
    assert!(!daemon.log()?.contains("secret"));
    Ok(())
}

#[test]
fn a_client_certificate_has_to_come_from_the_named_authority() -> Result<()> {
    for (policy, without_one) in [
        ("RequireAndVerifyClientCert", None),
        ("VerifyClientCertIfGiven", Some(200)),
    ] {
        let daemon = Daemon::start(&checking_clients(policy))?;
        assert_eq!(daemon.status("https", CLIENT)?, Some(200), "{policy}");
        assert_eq!(daemon.status("https", STRANGER)?, None, "{policy}");
        assert_eq!(daemon.status("https", "")?, without_one, "{policy}");
    }
    Ok(())
}

#[test]
fn the_range_of_tls_versions_is_kept() -> Result<()> {
    for (setting, expected) in [
        ("min_version: TLS13", [None, Some(200)]),
        ("max_version: TLS12", [Some(200), None]),
    ] {
        let daemon = Daemon::start(&format!("{TLS}  {setting}\n"))?;
        let old = daemon.status("https", "--tls-max 1.2")?;
        assert_eq!([old, daemon.status("https", "--tlsv1.3")?], expected);
    }
    Ok(())
}

#[test]
fn a_renewed_certificate_is_served_once_its_key_has_come_too() -> Result<()> {
    let daemon = Daemon::start(TLS)?;
    fs::copy(daemon.path("renewal.crt"), daemon.path("server.crt"))?;
    assert_eq!(daemon.status("https", "")?, Some(200));
    daemon.await_log("keeping the old TLS files", 1)?;

    fs::copy(daemon.path("renewal.key"), daemon.path("server.key"))?;
    assert_eq!(daemon.status("https", "")?, None);
    assert_eq!(daemon.status("https", "--cacert other.crt")?, Some(200));
    Ok(())
}

#[test]
fn top_reads_a_daemon_behind_tls_and_a_password() -> Result<()> {
    let daemon = Daemon::start(&format!("{TLS}{USERS}"))?;
    fs::write(daemon.path("right"), "secret\r\n")?;
    fs::write(daemon.path("wrong"), "guess\n")?;
    let binary = mitax_harness::mitax_binary(mitax_harness::Arch::HOST)?;
    for (authority, password, status, said) in [
        ("ca.crt", "right", 0, "VULNERABILITY"),
        ("ca.crt", "wrong", 1, "wants a password"),
        ("other.crt", "right", 1, "certificate"),
    ] {
        let mut top = daemon.command(binary.to_str().context("no text")?);
        top.args(["top", "--daemon", &format!("https://{}", daemon.address)]);
        top.args([
            "--ca-file",
            authority,
            "--user",
            "prometheus",
            "--password-file",
            password,
        ]);
        let output = top.output()?;
        let text = String::from_utf8([output.stdout, output.stderr].concat())?;
        assert!(
            output.status.code() == Some(status) && text.contains(said),
            "{text}"
        );
    }
    Ok(())
}
